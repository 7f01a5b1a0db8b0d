from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.processes import var
from depthwatch import Monitor, compare_samples
from depthwatch.monitor import MonitorSettings, _charts, _equations, _filter, _scores, _volatility, _window
from depthwatch.monitor._columns import describe_columns
from depthwatch.monitor._diagnosis import medians
from depthwatch.monitor._frame import depth_points, fit_frame, frame_of
from depthwatch.monitor._model import fit_model
from depthwatch.scatter._depth_weights import full_weight_outlyingness, weighted_moments
from tests.monitor import naive


@pytest.mark.parametrize("length", [10, 11, 13, 32])
@pytest.mark.parametrize("d", [1, 2, 5])
@pytest.mark.parametrize("levels", [2, 5, 200])
@pytest.mark.parametrize("rank_by", [_window.PROJECTION, _window.HALFSPACE])
def test_sliding_window_matches_the_definitions_with_ties(length, d, levels, rank_by):
    # Whole numbers project exactly, so ties are the same on both sides.
    rng = np.random.default_rng([length, d, levels])
    rows = rng.integers(levels, size=(120, d)).astype(float)
    directions = rng.integers(-3, 4, size=(d, 19)).astype(float)
    sample, live = rows[:25], rows[25:]
    frame = frame_of(sample, directions, np.zeros((d + 1, 0)), rank_by, 0.03)
    window = _window.fresh_window(frame, length)
    depth = naive.projection_depth if rank_by == _window.PROJECTION else naive.halfspace_count
    y = sample @ directions
    for t, row in enumerate(live):
        _window.push(frame, window, row, t % length)
        if t + 1 >= length:
            x = live[t + 1 - length : t + 1] @ directions
            d1, d2 = _window.judge(frame, window)
            low, high = naive.d1_bounds(x, y, 0.03)
            assert low <= d1 <= high
            assert d2 == naive.d2(
                depth(x, y).astype(np.float32).round(6), depth(y, y).astype(np.float32).round(6)
            )
            assert_array_equal(window.ordered[:length], np.sort(x, axis=0))


@pytest.mark.parametrize("d", [1, 2, 3])
def test_oja_ranks_follow_the_volumes_of_all_simplices(d):
    rng = np.random.default_rng(d)
    reference, live = rng.normal(size=(2, 24, d))
    settings = MonitorSettings(d2_depth="oja")
    lens, frame = fit_frame(
        reference, np.zeros(d, bool), np.zeros(d, bool), rng.normal(size=(d, 8)), settings, rng
    )
    window = _window.fresh_window(frame, 24)
    for slot, row in enumerate(live - lens.origin):
        _window.push(frame, window, row, slot)
    volumes = naive.oja_volume(live, reference), naive.oja_volume(reference, reference)
    assert _window.judge(frame, window)[1] == naive.d2(-volumes[0].round(9), -volumes[1].round(9))


@pytest.mark.parametrize("d", [1, 3, 10])
def test_windows_of_a_monitor_match_the_definitions(d):
    rng = np.random.default_rng(d)
    rows = rng.standard_t(4, size=(400, d)) @ rng.normal(size=(d, d)) + 1e9
    monitor = Monitor.fit(rows[:200], window=50, step=7, d2_depth="projection")
    windows = monitor.update(rows[200:]).windows
    baseline = monitor._knowledge.baselines[0]
    lens, directions = baseline.panel.lens, baseline.panel.frame.directions
    assert_array_equal(windows.row, np.arange(50, 201, 7))
    y = lens.stand_ins @ directions
    for i, end in enumerate(windows.row):
        part = rows[200 + end - 50 : 200 + end]
        points = baseline.columns.scaled(part) - lens.origin
        x = points @ directions
        low, high = naive.d1_bounds(x, y, 0.03)
        assert low <= windows.d1[i] <= high
        assert windows.d2[i] == naive.d2(naive.projection_depth(x, y), naive.projection_depth(y, y))
        location, scatter = naive.weighted_moments(part - 1e9, x)
        assert_allclose(windows.location[i] - 1e9, location, atol=1e-4)
        assert_allclose(windows.scatter[i], scatter * baseline.reporting.unbiasing, rtol=1e-4, atol=1e-4)
    batch = compare_samples(
        points, reference=lens.stand_ins, d2_kind="projection", directions=directions.T, permutations=0
    )
    assert (batch.d1, batch.d2) == (windows.d1[-1], windows.d2[-1])


def test_weighted_moments_use_the_rows_that_have_each_cell():
    rng = np.random.default_rng(0)
    columns, weights = rng.normal(size=(3, 40)), rng.random(40)
    columns[0, :15] = columns[2] = np.nan
    location, scatter = np.empty(3), np.empty((3, 3))
    weighted_moments(columns, weights, location, scatter)
    expected = np.average(columns[0, 15:], weights=weights[15:]), np.average(columns[1], weights=weights)
    assert_allclose(location[:2], expected)
    products = (columns[0] - expected[0]) * (columns[1] - expected[1])
    assert_allclose(scatter[0, 1], np.average(products[15:], weights=weights[15:]))
    assert np.isnan(location[2])
    assert full_weight_outlyingness(2) == pytest.approx(1.4826 * np.sqrt(5.9915), rel=1e-4)


@pytest.fixture(scope="module")
def fitted():
    rows = var(np.random.default_rng(3), 1500)
    columns = describe_columns(rows)
    scaled = columns.scaled(rows)
    assert_allclose(scaled, (rows - columns.centre) / columns.unit)
    return fit_model(scaled, columns, 5), scaled


def test_filter_inverts_the_model(fitted):
    model = fitted[0].model._replace(cuts=np.full(2, np.inf))
    shocks = np.random.default_rng(0).normal(size=(200, 2))
    rows = _filter.generate_rows(model, np.zeros(_filter.SLOTS * 2), shocks)
    expected = naive.innovations(
        rows, _equations.coefficients_of(model), model.intercept, model.sd, _filter.LAGS
    )
    assert_allclose(expected, shocks[_filter.LAGS :], atol=1e-9)
    assert_allclose(_filter.filter_afresh(model, rows, 5).innovations[_filter.LAGS :], expected, atol=1e-9)


def test_memories_hold_lags_and_slow_averages():
    rows = np.random.default_rng(0).normal(size=(400, 2))
    last = _filter.memories(rows, np.zeros(2))[:, -1].reshape(_filter.SLOTS, 2)
    assert_array_equal(last[: _filter.LAGS + 1], rows[::-1][: _filter.LAGS + 1])
    for slow, weight in zip(last[_filter.LAGS + 1 :], _filter.SLOW_WEIGHTS, strict=True):
        assert_allclose(slow, weight * (1 - weight) ** np.arange(399) @ rows[-2::-1], atol=1e-9)


def test_one_spike_makes_one_wild_row(fitted):
    fit, rows = fitted
    spiked = rows[:60].copy()
    spiked[30] += 20
    verdicts = _filter.filter_afresh(fit.model, spiked, 5).verdicts
    assert_array_equal(np.flatnonzero(verdicts == _filter.WILD), [30])


def test_absent_cells_take_their_expected_values():
    rng = np.random.default_rng(0)
    reference = rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4))
    lens, _ = fit_frame(reference, np.zeros(4, bool), np.zeros(4, bool), np.eye(4), MonitorSettings(), rng)
    row, point = np.array([[1.0, np.nan, -2.0, np.nan]]), np.empty((1, 4))
    depth_points(lens, np.zeros(4), row, 0, point)
    covariance, here, gone = np.cov(reference, rowvar=False), [0, 2], [1, 3]
    offset = (row[0] - lens.origin - lens.stand_ins[0])[here]
    expected = covariance[np.ix_(gone, here)] @ np.linalg.solve(covariance[np.ix_(here, here)], offset)
    assert_allclose(point[0, gone], lens.stand_ins[0, gone] + expected)


def test_scores_match_their_definitions():
    rng = np.random.default_rng(0)
    d, n, patience = 3, 80, 3
    z, directions = 2 * rng.normal(size=(n, d)), rng.normal(size=(d, d))
    rows, places, width = z + 4 * (np.arange(n) > 50)[:, None], _scores.families(d), _scores.score_width(d)
    unscaled = np.zeros(width, np.float32), np.ones(width, np.float32)
    scoring = _scores.Scoring(
        directions, np.zeros(d), np.zeros(d), np.zeros(d, bool), np.ones(d), np.full(d, 5.0), *unscaled
    )
    filtered = _filter.Filtered(z, np.ones((n, d), bool), np.zeros((n, d)), np.zeros(n, np.int8))
    (scores,) = _scores.scores_in_chunks(scoring, rows, filtered, patience, 0.0, n)
    c = np.clip(z, -2.8, 2.8)

    def product(a, b):
        return 2 * a * b / (2 + a * a + b * b)

    pairs = sorted(combinations(range(d), 2), key=lambda pair: pair[::-1])
    runs = np.lib.stride_tricks.sliding_window_view(rows, patience, axis=0)[2:]
    earlier = rows[: len(runs)]
    low, high = runs.min(axis=2), runs.max(axis=2)
    step = np.maximum(np.minimum(low, 2 * (low - earlier)), np.minimum(-high, 2 * (earlier - high)))
    expected = {
        "shift": np.clip(z @ directions, -2.8, 2.8),
        "innovation": c,
        "size": c**2,
        "radius": np.sum(c**2, axis=1, keepdims=True) / np.sqrt(d),
        "pair": np.column_stack([product(c[:, i], c[:, j]) for i, j in pairs]),
        "lag": product(c[1:, :, None], c[:-1, None, :]).reshape(n - 1, -1),
        "jump": np.where(step > 1, 2.5 * np.log1p(step**2 / 5), 0),
    }
    for name, values in expected.items():
        assert_allclose(scores[-len(values) :, places[name]], values, atol=1e-5, err_msg=name)


def test_accumulators_match_their_definitions():
    rng = np.random.default_rng(0)
    d = 7
    table = [
        line for line in _charts.statistics(MonitorSettings(), d, 500, 0.0) if line.method != _charts.WINDOW
    ]
    plan = _charts.plan_for(table, d)
    plan.slack[:], plan.caps[:] = 0.1, 6.0
    scores = rng.normal(0.2, 1.5, size=(300, len(plan.slack))).astype(np.float32)
    scores[:, _scores.families(d)["jump"]] **= 2
    blank = rng.random(300) < 0.1
    scores[blank] = 0
    out = np.empty((300, len(table)), np.float32)
    _charts.accumulate(plan, _charts.fresh_sums(plan), scores, out)
    for line, found in zip(table, out.T, strict=True):
        own, paces = (
            scores[:, _scores.families(d)[line.family]],
            np.where(blank & (line.family != "wild"), 0.03, 1),
        )
        signed = {_charts.DOWN: -own, _charts.EITHER: np.hstack([own, -own])}.get(line.method, own)
        if line.method == _charts.PEAK:
            expected = own.max(axis=1)
        elif line.method == _charts.LENGTH:
            expected = naive.ewma_length(own, line.tuning, 0.1, paces)
        else:
            expected = naive.cusum(signed, line.tuning + 0.1, 6.0, paces)
        assert_allclose(found, expected, atol=1e-4, err_msg=str(line))


def test_echo_and_volatility_recursions():
    values = np.random.default_rng(0).standard_t(3, size=(1, 300))
    errors = naive.echo_errors(values[0], 0.9, 0.3)
    assert_allclose(_equations.without_echo(values, 0.9, 0.3)[0], errors)
    assert_allclose(_equations._echo_errors(values[0], np.array([[0.9], [0.3]])), np.mean(errors**2))
    variances = np.empty(300)
    _volatility._follow(values[0] ** 2, 0.1, 0.8, False, variances)
    assert_allclose(variances, naive.garch_variances(values[0] ** 2, 0.1, 0.8))


@pytest.mark.parametrize("n", [0, 1, 2, 5, 40])
def test_medians_pass_over_missing_cells(n):
    rng = np.random.default_rng(n)
    rows = np.where(rng.random((n, 6)) < np.linspace(0, 1, 6), np.nan, rng.normal(size=(n, 6)))
    known = [column[~np.isnan(column)] for column in rows.T]
    expected = [np.median(values) if len(values) else -7.0 for values in known]
    assert medians(rows, np.full(6, -7.0)).tolist() == expected
