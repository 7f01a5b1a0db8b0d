import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from depthwatch.forecast import (
    _autoregression,
    _cleaning,
    _growth,
    _leaf,
    _numbers,
    _paths,
    _period,
    _prepare,
    _season,
    _smoothers,
)
from tests.forecast import naive, series

EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_text())
PRIORS = {"classic": _leaf.CLASSIC, "level": _leaf.LEVEL, "difference": _leaf.DIFFERENCE}


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-9)


def fitted(rows, prior):
    return _leaf.posterior(rows.T @ rows, prior.ridge(rows.shape[1] - 2), prior.dof_per_regressor)


@pytest.mark.parametrize("case", EXPECTED["leaves"], ids=lambda case: case["name"])
def test_a_leaf_gives_the_expected_values(case):
    prior, order = PRIORS[case["prior"]["name"]], case["p"]
    rows = naive.cases(case["z"], order)
    assert_close(_growth.grow(rows, _growth.Growth(prior)).score, case["log_marginal_likelihood"])
    leaf = fitted(rows, prior)
    assert_close([*leaf.coef, leaf.squares, leaf.dof], [*case["beta"], case["s_n"], case["nu_n"]])
    in_turn = [
        fitted(rows[:t], prior).predictive(rows[t : t + 1, :-1]).log_density(rows[t, -1])[0]
        for t in range(len(rows))
    ]
    assert_close(in_turn, case["sequential_log_densities"])
    law = leaf.predictive(naive.cases([*case["z"], 0], order)[-1:, :-1])
    quantile = stats.t.ppf(0.975, law.dof, law.location, law.scale)
    assert_close(
        np.ravel([law.location, law.scale, quantile, law.log_density(0.25)]), [*case["next"].values()]
    )


@pytest.mark.parametrize("case", EXPECTED["trees"], ids=lambda case: case["prior"])
def test_a_tree_gives_the_expected_values(case):
    z, prior = stats.zscore(EXPECTED["y"]), PRIORS[case["prior"]]
    growth = _growth.Growth(prior, classic=case["first_leaf_charged"])
    scores = _growth.score_orders(naive.cases(z, case["p_max"]), growth)
    assert_close(scores, case["score_by_p_on_common_cases"])
    assert scores.argmax() == case["chosen_p"]
    root, expected = _growth.grow(naive.cases(z, case["chosen_p"]), growth), case["refit_tree"]
    assert_close(root.score - growth.classic * _growth.leaf_cost(1), case["refit_score"])
    assert_close(
        [root.column, root.threshold, root.gain], [expected[k] for k in ("lag", "threshold", "gain")]
    )
    for tip, leaf in ((root.below, expected["below"]), (root.above, expected["at_or_above"])):
        coef = _leaf.posterior(tip.gram, prior.ridge(1), prior.dof_per_regressor).coef
        assert_close(
            [tip.gram[0, 0], tip.score, *coef],
            [leaf["n_cases"], leaf["log_marginal_likelihood"], *leaf["beta"]],
        )


def splits(node):
    if isinstance(node, _growth.Tip):
        return []
    return [(node.column, node.threshold), *splits(node.below), *splits(node.above)]


@pytest.mark.parametrize("name", PRIORS)
def test_growth_matches_a_search_on_raw_cases_with_ties(name):
    rng, prior = np.random.default_rng(1), PRIORS[name]
    x = rng.normal(size=(110, 2)).round(1)
    z = np.where(x[:, 1] < 0.3, 2 * x[:, 0], np.where(x[:, 0] < 0, -9, 6)) + 0.2 * rng.normal(size=110)
    rows = np.column_stack([np.ones(110), x, z])
    root = _growth.grow(rows, _growth.Growth(prior, classic=name == "classic"))
    score, expected = naive.tree(rows, prior.ridge(2), 4 if name == "classic" else 2, name != "classic")
    assert expected
    assert_close(splits(root), expected)
    assert_allclose(root.score, score, atol=1e-7)


def test_a_large_leaf_finds_the_exact_threshold():
    rng = np.random.default_rng(2)
    x = rng.normal(size=30_000)
    rows = np.column_stack([np.ones(len(x)), x, 4 * (x > 0.123) + 0.1 * rng.normal(size=len(x))])
    root = _growth.grow(rows, _growth.Growth(_leaf.LEVEL))
    assert_close(splits(root), [(1, (x[x <= 0.123].max() + x[x > 0.123].min()) / 2)])


def test_smoothing_matches_its_recursion_across_gaps():
    rng = np.random.default_rng(3)
    values = rng.normal(size=60).cumsum()
    values[[7, 30, 31]] = np.nan
    gains, state = rng.random((3, 9)), np.vstack([rng.normal(size=(2, 9)), np.zeros((2, 9))])
    expected = [naive.smooth(values, *gains[:, c], *state[:2, c]) for c in range(9)]
    _smoothers.smooth(values, gains, state)
    assert_close(state.T, expected)


def test_the_running_median_matches_its_definition_with_ties():
    values = np.random.default_rng(4).integers(0, 6, 400).astype(float)
    assert_close(_cleaning._median_of_five(values), naive.running_median(values))


@pytest.mark.parametrize("period", [2, 3, 4, 7, 12, 13, 50])
def test_harmonic_evidence_matches_least_squares(period):
    regression = _period._Regression(series.linear(200, np.random.default_rng(5)) + series.wave(200, 12) ** 3)
    assert_allclose(regression.evidence(period), naive.harmonic_evidence(regression.cases, period), atol=1e-5)


@pytest.mark.parametrize("links", [[[0, 0]], [[1, 1], [0, 0], [2, 3], [0, 1], [0, 2]]], ids=["leaf", "tree"])
def test_paths_match_a_step_by_step_simulation(links):
    rng = np.random.default_rng(6)
    paths = rng.normal(size=(2, 12, 8))
    variables = np.array(
        [
            [1, 0, 1, 0.1, 0.02, 0.7, 0, 0],
            [1, 1, 1, 0.1, 0.02, 0.7, -1, 1],
            [0, 3, 0, -0.3, 0.1, 2.0, -9, 0.2],
        ]
    )
    model = (variables, np.array(links), 0.2 * rng.normal(size=len(links)), rng.normal(size=(3, 4, 8)))
    noise = rng.normal(size=(6, 4))
    expected = naive.advance(paths, 6, noise, *model)
    _paths.advance(paths, 6, noise, *model)
    assert_close(paths, expected)


@pytest.mark.parametrize("level", [0.0, 1e6])
def test_the_line_and_the_spread_match_numpy(level):
    rng = np.random.default_rng(1)
    times = np.sort(rng.choice(500, 60, replace=False)).astype(float)
    noise = 0.1 * times + rng.standard_normal(60)
    slope, intercept = np.polyfit(times, noise, 1)
    assert_close(_numbers.fit_line(times, noise + level), [intercept + level, slope])
    assert_close(_numbers.spread(noise + level), noise.std())


@pytest.mark.parametrize(("period", "n"), [(2, 4), (3, 6), (4, 9), (7, 60), (12, 24), (12, 100)])
def test_the_moving_average_and_the_phase_test_match_their_definitions(period, n):
    values = np.random.default_rng(n).standard_normal(n).cumsum()
    assert_close(_season.moving_average(values, period), naive.moving_average(values, period))
    values[1] = np.nan
    table = _season.by_cycle(values, period)
    groups = [phase[~np.isnan(phase)] for phase in table.T]
    assert_close(_season.phase_f(table), [stats.f_oneway(*groups).statistic, n - 1 - period])


def test_cases_hold_the_lags_and_the_target():
    z, cases = np.random.default_rng(2).standard_normal(20), np.empty((17, 5))
    _autoregression._fill_own_columns(z, np.arange(3, 20), 3, cases)
    assert_close(cases, naive.cases(z, 3))


@pytest.mark.parametrize("is_theta", [True, False])
def test_a_smoothers_forecast_matches_its_formulas(is_theta):
    gains = [0.4, 0.0, 1.0] if is_theta else [0.4, 0.1, 0.9]
    law = _smoothers.Smoother(np.array(gains), 5.0, 0.3, 26.0, 1.0, 30, is_theta).forecast(9)
    reach, growth = naive.look_ahead(*gains, 9, drift_points=30 if is_theta else np.inf)
    assert_close([law.location, law.scale**2], [5 + 0.3 * reach, 26 / (28 if is_theta else 26) * growth])


@pytest.mark.parametrize("logged", [True, False])
def test_restoring_adds_the_seasons_and_keeps_within_the_floats(logged):
    cycles, times = (np.array([1.0, -1.0]), np.array([0.5, 0.0, -0.5])), np.arange(-4, 3)
    transform = _prepare.Transform(4.0, logged, _season.Season(cycles), origin=6, non_negative=True)
    adjusted = np.array([0.2, -9.0, np.nan, 1.0, 2.0, 3.0, 1e308])
    scaled = adjusted + cycles[0][times % 2] + cycles[1][times % 3]
    with np.errstate(over="ignore"):
        expected = np.clip(4 * (np.exp(scaled) if logged else scaled), 0, np.finfo(float).max)
    assert_allclose(transform.restore(adjusted, 2), expected, rtol=1e-14)
