import json
import math
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from depthwatch import art_forecast
from depthwatch.forecast import Split, backtest
from tests.forecast import series


def test_three_regimes_are_recovered():
    rng = np.random.default_rng(0)
    trees = [art_forecast(series.three_regimes(500, rng), horizon=1).tree for _ in range(200)]
    assert np.mean([series.recovers_three_regimes(tree) for tree in trees]) >= 0.85


def test_a_linear_series_is_not_split():
    rng = np.random.default_rng(1)
    trees = [art_forecast(series.linear(500, rng), horizon=1).tree for _ in range(300)]
    assert np.mean([tree.n_leaves > 1 for tree in trees]) <= 0.01
    assert np.mean([tree.order == 2 for tree in trees]) > 0.8


@pytest.mark.parametrize("method", ["auto", "tree"])
def test_sunspots_are_forecast_better_than_by_a_linear_model(method):
    y = json.loads(Path(__file__).with_name("sunspots.json").read_text())["values"]
    ours, linear = (backtest(y, horizon=1, origins=68, method=m)[0].forecast for m in (method, "ar"))
    assert ours.rmse <= 0.9 * linear.rmse
    assert ours.log_score > linear.log_score


def test_the_classic_method_gives_the_expected_tree_in_the_series_units():
    expected = json.loads(Path(__file__).with_name("expected.json").read_text())
    y, split = np.array(expected["y"]), expected["trees"][0]["refit_tree"]
    root = art_forecast(y, horizon=1, method="classic").tree.root
    intercept, slope = split["below"]["beta"]
    assert root.threshold == pytest.approx(y.mean() + y.std() * split["threshold"], abs=1e-9)
    assert root.below.terms[0].coefficient == pytest.approx(slope, abs=1e-9)
    assert root.below.intercept == pytest.approx(y.std() * intercept + y.mean() * (1 - slope), abs=1e-9)


def test_plain_ar_never_splits():
    result = art_forecast(series.three_regimes(1_000, np.random.default_rng(2)), horizon=1, method="ar")
    assert (result.model, result.tree.n_leaves) == ("ar", 1)


@pytest.mark.parametrize(
    ("shape", "form", "logged"),
    [
        (lambda x: 1_000 + 50 * x, "level", False),
        (lambda x: 30 * np.exp(x), "level", True),
        (lambda x: 7 * x.cumsum() - 3_000, "difference", False),
        (lambda x: np.exp(x.cumsum() / 40), "difference", True),
        (lambda x: 3 * x + 0.1 * np.arange(len(x)) - 50, "trend", False),
    ],
)
def test_the_rules_as_written_give_the_next_value(shape, form, logged):
    y = shape(series.three_regimes(1_500, np.random.default_rng(3)))
    result = art_forecast(y, horizon=1, period=1, clean=False)
    tree = result.tree
    assert (tree.form, result[0].logged, result.model) == (form, logged, "tree")
    names = {"y": [None, *y, result.median[0]], "t": len(y) + 1, "ln": math.log, "exp": math.exp}
    for definition in tree.definitions:
        line = definition.split(" = ")[1].split(",")[0]
        names["trend_y"] = [eval(line, names | {"t": t}) for t in range(len(y) + 2)]
    rules = [rule.removeprefix("if ").split(": ") for rule in tree.rules()[: tree.n_leaves]]
    (equation,) = [equation for condition, equation in rules if eval(condition, names)]
    left, right = equation.split(" (noise sd ")[0].split(" = ")
    noise_sd = float(equation.split("noise sd ")[1].split(",")[0])
    assert eval(left, names) == pytest.approx(eval(right, names), abs=0.01 * noise_sd)
    assert json.loads(json.dumps(tree.to_dict()))["root"]["threshold"] == tree.root.threshold


def test_several_steps_ahead_follow_the_true_nonlinear_law():
    rng = np.random.default_rng(4)
    y = series.three_regimes(5_000, rng)
    x, result = np.full(50_000, y[-1]), art_forecast(y, horizon=4)
    for step in range(4):
        x = np.select([x < -1, x <= 1], [-0.8 * x - 0.5, 0.8 * x + 0.3], -0.6 * x + 0.5)
        x += 0.6 * rng.normal(size=len(x))
        shares = [0.1, 0.5, 0.9]
        assert_allclose([result.quantile(share)[step] for share in shares], np.quantile(x, shares), atol=0.15)


def leader_and_follower(rng, effect, n=200, d=6):
    x = rng.normal(size=(n, d))
    x[2:, 0] += effect * x[:-2, 3]
    return x


def others_used(tree):
    node = tree.root
    while isinstance(node, Split):
        node = node.below
    return [(term.series, term.lag) for term in node.terms if term.series != tree.series]


@pytest.mark.parametrize(("effect", "expected"), [(0.5, [("x4", 2)]), (0, [])])
def test_only_the_lag_that_acts_is_taken_from_other_series(effect, expected):
    rng = np.random.default_rng(5)
    trees = [art_forecast(leader_and_follower(rng, effect), horizon=1)[0].tree for _ in range(30)]
    assert np.mean([others_used(tree) == expected for tree in trees]) >= 0.9


def test_series_are_simulated_in_step():
    x = leader_and_follower(np.random.default_rng(6), effect=10, n=1_000, d=4)
    result = art_forecast(x, horizon=4)
    lower, upper = result.interval(0.95)
    assert result.median.shape == lower.shape == (4, 4)
    assert_allclose(result.median[:2, 0], 10 * x[-2:, 3], atol=0.3)
    assert_allclose((upper - lower)[:, 0] / 3.92, [1, 1, 10, 10], rtol=0.15)
    assert others_used(art_forecast(x, horizon=1, cross_lags=False)[0].tree) == []


def test_another_series_can_be_what_switches_the_regime():
    x = np.random.default_rng(7).normal(size=(800, 8))
    for t in range(1, 800):
        x[t, 0] += (0.8 if x[t - 1, 5] > 0 else -0.8) * x[t - 1, 0]
    root = art_forecast(x, horizon=2)[0].tree.root
    assert (root.series, root.lag) == ("x6", 1)
    assert abs(root.threshold) < 0.1


def test_a_series_that_ends_early_uses_what_its_leader_did_since():
    x = leader_and_follower(np.random.default_rng(8), effect=10, n=500, d=4)
    x[-5:, 0] = np.nan
    x[:100, 1] = np.nan
    assert_allclose(art_forecast(x, horizon=2).median[:, 0], 10 * x[-2:, 3], atol=0.4)
