"""The monitor's contract: batches, stored state, awkward references and bad input."""

import copy
import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.processes import var, with_outliers
from depthwatch import InputError, Monitor
from depthwatch.monitor import Alarm, Watcher, Windows


def gather(updates):
    windows = {f.name: np.concatenate([getattr(u.windows, f.name) for u in updates]) for f in fields(Windows)}
    events = [[alarm for u in updates for alarm in getattr(u, name)] for name in ("alarms", "resolved")]
    return windows, events, np.concatenate([u.outlier_rows for u in updates])


def assert_same(one, other):
    for name, values in one[0].items():
        assert_array_equal(values, other[0][name], err_msg=name)
    assert one[1] == other[1]
    assert_array_equal(one[2], other[2])


def eventful_rows(rng):
    rows = np.column_stack([var(rng, 2600), rng.normal(size=2600).cumsum(), np.zeros(2600)])
    rows = with_outliers(rng, rows, 0.02)
    rows[900:1100, 0] += 4
    rows[1500:1600, 1] = rows[1500, 1]
    rows[1800:1900, 2] = np.nan
    rows[2100:, :2] *= 2
    rows[2400:, 3] += rng.normal(size=200)
    return np.where(rng.random(rows.shape) < 0.02, np.nan, rows)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"window": 30, "step": 1, "extra_windows": (90,), "min_change": 0.5, "d2_depth": "oja"},
        {"period": "24s", "d2_depth": "halfspace"},
        {"regimes": {"high": eventful_rows(np.random.default_rng(2))[:500] + np.array([4, 0, 0, 0])}},
    ],
    ids=["default", "tuned", "period", "regimes"],
)
def test_results_depend_on_neither_batches_nor_restarts(settings):
    rows, times = eventful_rows(np.random.default_rng(1)), 1.7e9 + np.arange(2600.0)
    state = Monitor.fit(rows[:600], timestamps=times[:600], **settings).state()

    def run(size, restart):
        monitor, updates = Monitor.from_state(state), []
        for start in range(600, 2600, size):
            updates.append(monitor.update(rows[start : start + size], timestamps=times[start : start + size]))
            if restart:
                monitor = Monitor.from_state(monitor.baseline_state(), monitor.running_state())
        return gather(updates), monitor.state()

    whole, final = run(2000, False)
    assert {alarm.change for alarm in whole[1][0]} >= {"frozen", "missing", "unfrozen"}
    for size, restart in ((1, False), (7, False), (1000, False), (13, True)):
        results, state_after = run(size, restart)
        assert_same(results, whole)
        assert state_after == final


def test_fit_is_repeatable_and_leaves_its_input_alone():
    rows = eventful_rows(np.random.default_rng(1))[:300]
    before = rows.copy()
    assert Monitor.fit(rows).state() == Monitor.fit(rows).state() != Monitor.fit(rows, rng=1).state()
    assert_array_equal(rows, before)


@pytest.fixture(scope="module")
def state():
    return Monitor.fit(np.random.default_rng(0).normal(size=(500, 3)), columns=["a", "b", "c"]).state()


def test_state_does_not_grow_with_the_stream(state):
    monitor, rng = Monitor.from_state(state), np.random.default_rng(1)
    monitor.update(rng.normal(size=(50_000, 3)))
    monitor.close("done")
    assert len(monitor.state()) < len(state) + 50


def test_damaged_and_mismatched_states_are_refused(state):
    flipped = bytearray(state)
    flipped[1000] ^= 1
    newer = state[:4] + b"\x09" + state[5:]
    for bad, message in (
        (state[:-9], "damaged"),
        (bytes(flipped), "damaged"),
        (b"junk", "not a"),
        (newer, "format 9"),
    ):
        with pytest.raises(InputError, match=message):
            Monitor.from_state(bad)
    other = Monitor.fit(np.random.default_rng(5).normal(size=(50, 3)))
    with pytest.raises(InputError, match="another baseline"):
        other.restore(Monitor.from_state(state).running_state())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2]], "2 columns where 3"),
        ([[1, 2, 3], [1, 2]], "row 2 has 2 values"),
        ([[1, 2, 3], [1, np.inf, 3]], "row 2, column 'b' is infinite"),
        ([[1, 2, "high"]], "row 1, column 'c' is not a number"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "b", "z"]), "no column 'c'"),
    ],
)
def test_bad_rows_are_refused_whole(state, rows, message):
    monitor = Monitor.from_state(state)
    with pytest.raises(InputError, match=message):
        monitor.update(rows)
    assert monitor.state() == state


def test_data_frames_are_matched_by_name(state):
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(150, 3)), columns=["a", "b", "c"])
    results = [gather([Monitor.from_state(state).update(rows)]) for rows in (frame, frame[["c", "a", "b"]])]
    assert_same(*results)


def test_timestamps_are_kept_in_arrival_order_and_counted(state):
    monitor = Monitor.from_state(state)
    times = np.datetime64("2026-01-01") + np.arange(100) * np.timedelta64(1, "s")
    times[10], times[20] = times[3], times[19]
    windows = monitor.update(np.random.default_rng(1).normal(size=(100, 3)), timestamps=times).windows
    assert windows.time.tolist() == [1767225600 + 99]
    assert (monitor.counts["late_timestamps"], monitor.counts["repeated_timestamps"]) == (1, 1)


@pytest.mark.parametrize(
    ("reference", "settings", "message"),
    [
        (np.ones((10, 2)), {}, "at least 30"),
        (np.full((50, 2), np.nan), {}, "0 rows with values"),
        (np.ones((50, 2)), {"false_alarm_every": "30d"}, "timestamps"),
        (np.ones((50, 2)), {"false_alarm_every": "soon"}, "duration"),
        (np.ones((50, 2)), {"period": 40}, "two whole cycles"),
        (np.ones((50, 2)), {"charts": ["d3"]}, "charts"),
        (np.ones((50, 2)), {"window": 2}, "window"),
        (np.ones((50, 1)), {"charts": ["correlation"]}, "two columns"),
    ],
)
def test_unusable_references_and_settings_name_the_cause(reference, settings, message):
    with pytest.raises(InputError, match=message):
        Monitor.fit(reference, **settings)


def test_a_duration_becomes_rows():
    rows = np.random.default_rng(0).normal(size=(200, 1))
    monitor = Monitor.fit(rows, timestamps=np.arange(200) * 60.0, false_alarm_every="30d")
    assert monitor.summary.false_alarm_every == 30 * 24 * 60


AWKWARD = {
    "constant": lambda x, rng: np.full(len(x), 7.0),
    "discrete": lambda x, rng: (rng.random(len(x)) < 0.1) * 1.0,
    "collinear": lambda x, rng: x[:, 1] + x[:, 2],
    "wandering": lambda x, rng: np.arange(len(x)) + 1e12,
    "empty": lambda x, rng: np.full(len(x), np.nan),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_an_awkward_column_is_named_and_the_others_stay_watched(kind):
    rng = np.random.default_rng(4)
    rows = rng.normal(size=(1700, 3))
    rows[1500:, 0] += 2
    rows = np.column_stack([rows, AWKWARD[kind](rows, rng)])
    monitor = Monitor.fit(rows[:700])
    update = monitor.update(rows[700:])
    assert "x4" in getattr(monitor.summary, kind)
    assert [(alarm.change, alarm.columns[0].index) for alarm in update.alarms] == [("location", 0)]
    assert 800 < update.alarms[0].row < 830
    known = slice(3 if kind == "empty" else 4)
    assert np.isfinite(update.windows.location[:, known]).all()
    assert np.isfinite(update.windows.scatter[:, known, known]).all()


@pytest.mark.parametrize("seed", range(12))
def test_any_finite_rows_give_finite_results(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([30, 45, 200]))
    makers = [
        lambda: np.zeros(2 * n),
        lambda: rng.standard_cauchy(2 * n) ** 3,
        lambda: rng.normal(size=2 * n) * 10.0 ** rng.integers(-100, 100),
        lambda: np.sin(np.arange(2 * n) / 3),
        lambda: 1.05 ** np.arange(2 * n),
        lambda: np.arange(2 * n) % 2,
        lambda: np.repeat(rng.normal(size=2 * n), 20)[: 2 * n],
        lambda: rng.exponential(size=2 * n) * (rng.random(2 * n) < 0.2),
    ]
    rows = np.column_stack([makers[i]() for i in rng.integers(len(makers), size=rng.choice([1, 2, 4, 35]))])
    rows[-3, 0] = 1e300
    monitor = Monitor.fit(rows[:n], window=10)
    update = monitor.update(rows[n:])
    assert np.isfinite(update.windows.location).all()
    assert np.isfinite(update.windows.score).all()
    assert all(Alarm.from_dict(alarm.to_dict()) == alarm for alarm in update.alarms)


def test_a_single_column_with_strong_spells_gets_finite_limits():
    rows = np.random.default_rng(0).normal(size=400) * 1.05 ** (np.arange(400) % 200)
    assert np.isfinite(Monitor.fit(rows).update(rows).windows.score).all()


@pytest.mark.parametrize("d", [1, 2, 10])
def test_scatter_is_unbiased_and_location_resists_outliers(d):
    rng = np.random.default_rng(d)
    monitor = Monitor.fit(5 + 3 * rng.normal(size=(300, d)), step=100)
    windows = monitor.update(5 + 3 * rng.normal(size=(60_000, d))).windows
    assert np.trace(windows.scatter.mean(axis=0)) / d == pytest.approx(9, rel=0.02)
    dirty = 5 + 3 * rng.normal(size=(20_000, d)) + 1000 * (rng.random((20_000, 1)) < 0.05)
    assert_allclose(monitor.update(dirty).windows.location.mean(axis=0), 5, atol=0.1)


def test_a_watcher_numbers_rows_from_the_first_and_relearns():
    rows = np.random.default_rng(0).normal(size=(2200, 2))
    rows[700:] += 3
    rows[1800:] *= 3
    results = []
    for size in (2200, 77):
        watcher = Watcher(reference_rows=400, relearn=True)
        results.append(gather([watcher.update(rows[start : start + size]) for start in range(0, 2200, size)]))
    assert_same(*results)
    (first, second), (resolved,) = results[0][1]
    assert 700 < first.row < 712
    assert (resolved.resolution, resolved.resolved_row) == ("relearned", first.row + 399)
    assert 1800 < second.row < 1812


def test_later_rows_may_have_any_layout_and_type():
    rng = np.random.default_rng(3)
    plain = Monitor.fit(rng.standard_normal((200, 3)), window=20, step=1)
    varied = Monitor.from_state(plain.state())
    layouts = (
        np.array,
        np.asfortranarray,
        lambda a: a.repeat(2, axis=-1)[..., ::2],
        lambda a: a.astype(">f8"),
    )
    layouts += (np.float32, lambda a: np.broadcast_to(a, a.shape), lambda a: a[::-1].copy()[::-1])
    for step, layout in enumerate(layouts):
        rows, times = np.float64(np.float32(rng.standard_normal((30, 3)))), 30.0 * step + np.arange(30)
        plain.update(rows, timestamps=times)
        varied.update(layout(rows), timestamps=layout(times))
    assert varied.state() == plain.state()


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda monitor: pickle.loads(pickle.dumps(monitor))])
def test_a_copy_carries_on_by_itself(copied):
    rows = np.random.default_rng(4).standard_normal((500, 2))
    monitor = Monitor.fit(rows[:200])
    monitor.update(rows[200:350])
    twin = copied(monitor)
    for each in (monitor, twin):
        each.update(rows[350:])
    assert (twin.next_row, twin.state()) == (301, monitor.state())
