"""Expected values from other implementations; reference.json credits each."""

import json
from pathlib import Path

import numpy as np

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())


def scores_and_labels(dataset, score):
    columns = REFERENCE["datasets"][dataset]
    return np.array(columns[score], dtype=float), np.array(columns["label"])


def group(dataset, score, name):
    scores, labels = scores_and_labels(dataset, score)
    return scores[labels == (name == "positives")]
