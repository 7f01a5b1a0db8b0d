"""Small seeded versions of the studies in benchmarks/alarms.py."""

import numpy as np
import pytest

from benchmarks import alarm_studies as studies
from benchmarks.processes import FURTHER, STANDARD


@pytest.mark.parametrize(
    ("name", "reference_rows"),
    [
        ("normal, d = 2", 400),
        ("VAR, outliers in both", 2000),
        ("VAR, live outliers", 400),
        ("GARCH", 2000),
        ("AR(1) 0.95", 2000),
    ],
)
def test_false_alarms_come_at_about_the_rate_asked(name, reference_rows):
    per_alarm, _ = studies.run_lengths(
        STANDARD[name], reference_rows, asked=2000, references=8, live_rows=20_000
    )
    assert 1400 <= per_alarm <= 5000


@pytest.mark.parametrize("name", ["moving average", "coded columns", "random walks with noise"])
def test_other_processes_alarm_no_more_often(name):
    per_alarm, _ = studies.run_lengths(FURTHER[name], 1000, asked=2000, references=5, live_rows=20_000)
    assert per_alarm >= 1400


@pytest.mark.parametrize("name", studies.DELAY_CASES)
def test_delays_meet_their_targets(name):
    case, targets = studies.DELAY_CASES[name]
    found = studies.first_alarms(case, list(targets), asked=2000, references=4, runs=25)
    for alarms, target in zip(found, targets.values(), strict=True):
        assert studies.mean_delay(alarms) <= target


def test_the_moved_column_ranks_first_and_the_change_is_named():
    (alarms,) = studies.first_alarms(
        studies.TEN_COLUMNS, [studies.shift(2, 6)], asked=2000, references=2, runs=60
    )
    assert np.mean([alarm.columns[0].index == 6 for alarm in alarms]) >= 0.95
    assert np.mean([alarm.change == "location" for alarm in alarms]) >= 0.9
