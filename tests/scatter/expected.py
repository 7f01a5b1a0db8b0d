"""Published data sets with their expected values; each case carries its credit."""

import json
from pathlib import Path

_STORED = json.loads(Path(__file__).with_name("expected.json").read_text())
CASES, SPECIAL = _STORED["cases"], _STORED["special"]
