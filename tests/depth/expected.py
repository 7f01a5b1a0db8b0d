"""Samples with their expected depths; each case carries its credit."""

import json
from pathlib import Path

_STORED = json.loads(Path(__file__).with_name("expected.json").read_text())
CASES, WINDOWS, RANK_TESTS = _STORED["cases"], _STORED["windows"], _STORED["rank_tests"]
