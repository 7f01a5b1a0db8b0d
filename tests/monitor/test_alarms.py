"""What alarms say, and when they open and end."""

import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks.processes import arma, with_outliers
from depthwatch import Monitor


@pytest.fixture(scope="module")
def fitted():
    reference = 50 + 2 * np.random.default_rng(0).normal(size=(1500, 4))
    return Monitor.fit(
        reference, columns=["flow", "heat", "load", "speed"], false_alarm_every=1_000_000
    ).state()


@pytest.fixture
def monitor(fitted):
    return Monitor.from_state(fitted)


def changed(change, *, lasting=1000, after=0, seed=1):
    """Rows like the reference, with `change` made to their standard values from row 501 on."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(500 + lasting + after, 4))
    rows[500 : 500 + lasting] = change(rows[500 : 500 + lasting], rng)
    return 50 + 2 * rows


CHANGES = {
    "location": lambda x, rng: x + np.array([0, 0, 2, 0]),
    "scale": lambda x, rng: x * np.array([1, 1, 2.5, 1]),
    "correlation": lambda x, rng: np.column_stack([x[:, :3], 0.9 * x[:, 2] + 0.436 * x[:, 3]]),
    "dynamics": lambda x, rng: np.column_stack([x[:, :2], lfilter([0.436], [1, 0.9], x[:, 2]), x[:, 3]]),
    "burst": lambda x, rng: (
        x + (np.arange(len(x)) % 5 < 2)[:, None] * rng.normal(0, 20, x.shape) * [0, 0, 1, 0]
    ),
    "missing": lambda x, rng: x * np.array([1, 1, np.nan, 1]),
    "frozen": lambda x, rng: x * np.array([1, 1, 0, 1]) + np.array([0, 0, 2, 0]),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_one_lasting_change_is_one_incident_of_its_kind(monitor, kind):
    rows = changed(CHANGES[kind], after=600)
    update = monitor.update(rows, timestamps=1000 + 2.0 * np.arange(len(rows)))
    (alarm,), (resolved,) = update.alarms, update.resolved
    assert alarm.change == kind
    assert alarm.columns[0].name == "load"
    assert "load" in alarm.summary
    assert 500 < alarm.row < (650 if kind == "dynamics" else 580)
    assert abs(alarm.since_row - 501) <= 15
    assert (alarm.time, alarm.since_time) == (998 + 2 * alarm.row, 998 + 2 * alarm.since_row)
    assert resolved.key == alarm.key
    assert 1500 < resolved.resolved_row < 1900
    assert not monitor.open_alarms


@pytest.mark.parametrize("size", [0.6, 1.0, 5.0, 1e6])
def test_steps_of_any_size_do_not_flap_among_outliers(monitor, size):
    rows = with_outliers(
        np.random.default_rng(2), changed(lambda x, rng: x + np.array([size, 0, 0, 0]), lasting=4000)
    )
    update = monitor.update(rows)
    (alarm,) = update.alarms
    assert not update.resolved
    assert (alarm.change, alarm.columns[0].name, alarm.columns[0].measure) == ("location", "flow", "level")
    assert alarm.columns[0].before == pytest.approx(50, abs=0.2)
    assert alarm.columns[0].after == pytest.approx(50 + 2 * size, abs=2)


def test_a_clear_change_that_keeps_coming_back_is_an_incident_each_time(monitor):
    rows = 50 + 2 * np.random.default_rng(1).normal(size=(12_000, 4))
    rows[np.arange(12_000) % 600 >= 400, 1] += 12
    assert [alarm.row // 600 for alarm in monitor.update(rows).alarms] == list(range(20))


def test_a_gradual_fall_is_told_as_a_move():
    rng = np.random.default_rng(0)
    rows = arma(2, ma=[-0.4])(rng, 1100)
    rows[1000:, 0] -= 0.2 * np.arange(100)
    (alarm,) = Monitor.fit(rows[:800]).update(rows[800:]).alarms
    assert (alarm.change, alarm.columns[0].index) == ("location", 0)
    assert alarm.columns[0].after < alarm.columns[0].before - 1


def test_a_single_wild_row_is_counted_and_opens_nothing(monitor):
    update = monitor.update(changed(lambda x, rng: x + 1e8, lasting=1, after=300))
    assert not update.alarms
    assert 501 in update.outlier_rows
    assert monitor.counts["outliers"] == len(update.outlier_rows) <= 3
    assert np.abs(update.windows.location - 50).max() < 1


@pytest.mark.parametrize("share", [0.1, 0.5, 1.0])
def test_missing_cells_neither_alarm_the_charts_nor_blind_them(share):
    rng = np.random.default_rng(3)
    rows = arma(3, [0.8], correlation=0.6)(rng, 4200)
    monitor = Monitor.fit(rows[:1000])
    live = rows[1000:]
    live[rng.random(len(live)) < share, 0] = np.nan
    live[3000:, 1] += 5
    alarms = monitor.update(live).alarms
    assert [alarm.change for alarm in alarms] == ["missing"] * (share == 1) + ["location"]
    assert 3000 < alarms[-1].row < 3050
    assert alarms[-1].columns[0].index == 1
    assert monitor.counts["missing_by_column"] == {"x1": np.isnan(live).sum(), "x2": 0, "x3": 0}


def test_a_constant_column_alarms_when_it_moves_but_not_on_outliers():
    rng = np.random.default_rng(0)
    rows = with_outliers(rng, np.column_stack([rng.normal(size=3000), np.full(3000, 3.0)]))
    rows[2500:, 1] += 0.5
    monitor = Monitor.fit(rows[:500])
    (alarm,) = monitor.update(rows[500:]).alarms
    assert (alarm.change, alarm.columns[0].before, alarm.columns[0].after) == ("unfrozen", 3.0, 3.5)
    assert 2000 < alarm.row < 2015


@pytest.mark.parametrize(("step", "slope", "within"), [(10, 0, 8), (0, 0.5, 150), (0, -2, 15)])
def test_a_wandering_column_alarms_on_a_step_or_a_climb(step, slope, within):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3300, 2))
    rows[:, 1] = rows[:, 1].cumsum()
    rows[3000:, 1] += step + slope * np.arange(300)
    monitor = Monitor.fit(rows[:1000])
    (alarm,) = monitor.update(rows[1000:]).alarms
    assert monitor.summary.wandering == ("x2",)
    assert (alarm.change, alarm.columns[0].index) == ("location", 1)
    assert 2000 < alarm.row <= 2000 + within
    assert np.sign(alarm.columns[0].after - alarm.columns[0].before) == np.sign(step + slope)


@pytest.mark.parametrize(("persistence", "missing"), [(0.7, 0), (0.9, 0), (0.9, 0.05)])
def test_breaking_a_tie_between_columns_alarms_though_each_looks_normal(persistence, missing):
    rng = np.random.default_rng(0)
    rows = arma(3, [persistence])(rng, 1900)
    rows = np.column_stack([rows, rows.sum(axis=1) + 0.05 * (np.arange(1900) >= 1800)])
    rows[rng.random(rows.shape) < missing] = np.nan
    (alarm,) = Monitor.fit(rows[:1000]).update(rows[1000:]).alarms
    assert 800 < alarm.row <= 820


@pytest.mark.parametrize("wanders", [False, True])
def test_a_column_that_reports_in_few_rows_is_watched_at_its_own_pace(wanders):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(6000, 2))
    rows[:, 1] = rows[:, 1].cumsum() / 3 if wanders else rows[:, 1]
    rows[5700:, 1] += 15 if wanders else 2.5
    rows[np.arange(6000) % 10 > 0, 1] = np.nan
    (alarm,) = Monitor.fit(rows[:2000]).update(rows[2000:]).alarms
    assert (alarm.change, alarm.columns[0].index) == ("location", 1)
    assert 3700 < alarm.row <= 3850


def test_outliers_in_the_reference_do_not_hide_a_step_in_wandering_columns():
    rng = np.random.default_rng(0)
    rows = with_outliers(rng, rng.normal(size=(1400, 1)).cumsum(axis=0) + 0.3 * rng.normal(size=(1400, 3)))
    rows[1300:, 2] += 25
    (alarm,) = Monitor.fit(rows[:1000]).update(rows[1000:]).alarms
    assert 300 < alarm.row <= 310


def test_charts_can_be_restricted_to_the_depth_statistics():
    monitor = Monitor.fit(changed(CHANGES["location"])[:500], charts=["d1", "d2"])
    update = monitor.update(changed(CHANGES["location"], seed=2))
    (alarm,) = update.alarms
    assert set(alarm.charts) <= {"d1", "d2"}
    assert (alarm.change, alarm.columns[0].index) == ("location", 2)
    at, summary = np.flatnonzero(update.windows.row == alarm.row)[0], monitor.summary
    assert update.windows.d1[at] > summary.d1_limit or update.windows.d2[at] > summary.d2_limits[1]


def test_a_longer_window_sees_a_fainter_change():
    rng = np.random.default_rng(0)
    reference, live = rng.normal(size=(4000, 2)), 1.35 * rng.normal(size=(1200, 2))
    short, both = (
        Monitor.fit(reference, window=10, charts=["d2"], extra_windows=extra) for extra in ((), (400,))
    )
    assert np.mean(short.update(live).windows.regime[50:] == -1) < 0.5
    assert np.all(both.update(live).windows.regime[50:] == -1)


@pytest.mark.parametrize(("size", "alarms"), [(0.7, 0), (2.5, 1)])
def test_changes_below_the_least_size_are_let_pass(size, alarms):
    rng = np.random.default_rng(0)
    monitor = Monitor.fit(rng.normal(size=(1000, 2)), min_change=1.5)
    assert len(monitor.update(rng.normal(size=(5000, 2)) + size).alarms) == alarms


@pytest.mark.parametrize("period", [48, "1d"])
def test_a_cycle_is_removed_before_judging(period):
    rng = np.random.default_rng(0)
    ticks = np.arange(5000) if period == 48 else np.cumsum(rng.choice([1, 1, 1, 2, 5], 5000))
    daily = np.column_stack([10 * np.sin(2 * np.pi * ticks / 48), 6.0 * (ticks % 48 > 15)])
    rows, times = daily + rng.normal(size=(5000, 2)), 1.7e9 // 86400 * 86400 + 1800.0 * ticks
    rows[4800:, 0] += 1.5
    monitor = Monitor.fit(rows[:1000], timestamps=times[:1000], period=period)
    (alarm,) = monitor.update(rows[1000:], timestamps=times[1000:]).alarms
    assert 3800 < alarm.row < 3840
    assert alarm.columns[0].after - alarm.columns[0].before == pytest.approx(1.5, abs=0.8)


def test_the_summary_describes_the_reference():
    rng = np.random.default_rng(0)
    plain = Monitor.fit(with_outliers(rng, rng.normal(size=(1000, 2)))).summary
    assert plain.outlier_share == pytest.approx(0.05, abs=0.02)
    assert (plain.dependence, plain.order, plain.too_short, plain.holds_change, plain.notes) == (
        "none",
        0,
        False,
        False,
        (),
    )
    dependent = Monitor.fit(arma(2, [0.5, 0.3])(rng, 2000)).summary
    assert (dependent.dependence, dependent.holds_change) == ("diagonal", False)
    assert Monitor.fit(rng.normal(size=(60, 2))).summary.too_short
    for change in (lambda x: x + 2, lambda x: 3 * x):
        rows = rng.normal(size=(600, 2))
        rows[400:, 1] = change(rows[400:, 1])
        summary = Monitor.fit(rows).summary
        assert summary.holds_change
        assert "x2" in summary.notes[-1]


def test_regimes_label_windows_and_unusual_transitions_alarm():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [4, 0], [0, 4], [9, 9]])

    def visit(order, stay=300):
        return np.vstack([centres[k] + rng.normal(size=(stay, 2)) for k in order])

    monitor = Monitor.fit(visit([0], 800), regimes={"busy": visit([1], 800), "hot": visit([2], 800)})
    update = monitor.update(visit([0, 1, 2] * 12))
    assert not update.alarms
    assert np.mean(update.windows.regime == (update.windows.row - 1) // 300 % 3) > 0.95
    assert monitor.transitions["regimes"] == ["reference", "busy", "hot", "none"]
    counts = np.array(monitor.transitions["counts"])
    assert (counts[0, 1], counts[1, 2], counts[2, 0], counts[1, 0]) == (12, 12, 11, 0)

    (alarm,) = monitor.update(visit([1, 0, 2] * 8)).alarms
    assert alarm.change == "transitions"
    strange = monitor.update(visit([3]))
    assert [alarm.change for alarm in strange.alarms] == ["location"]
    assert strange.windows.regime[-1] == -1
