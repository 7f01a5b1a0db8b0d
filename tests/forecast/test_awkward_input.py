import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from depthwatch import InputError, art_forecast
from depthwatch.forecast import backtest


@pytest.mark.parametrize("value", [0.0, -3.5, 1e300])
def test_a_constant_series_gets_its_constant(value):
    result = art_forecast([value] * 30, horizon=3)
    assert_array_equal([result.median, *result.interval()], np.full((3, 3), value))
    assert (result.model, result.tree) == ("constant", None)
    assert "constant" in result.warnings[0]


@pytest.mark.parametrize("y", [[4], [1, 4], [3, 1, np.nan, 2, 4, np.nan], [1, np.nan] * 20 + [4]])
def test_too_few_values_get_the_last_one(y):
    result = art_forecast(y, horizon=2)
    assert (result.model, result.median.tolist()) == ("last value", [4, 4])
    assert "last one is repeated" in result.warnings[0]


def test_sparse_counts_are_flagged_and_not_erased():
    rng = np.random.default_rng(0)
    result = art_forecast(rng.poisson(5, 200) * (rng.random(200) < 0.2), horizon=5)
    lower, upper = result.interval(0.95)
    assert not len(result.cleaned)
    assert (lower == 0).all()
    assert (upper > 3).all()
    assert "often zero" in result.warnings[0]


def test_a_horizon_beyond_the_history_is_flagged_and_stays_finite():
    result = art_forecast(2.0 ** np.arange(40), horizon=10_000)
    assert np.isfinite(result.interval(0.99)).all()
    assert "only 40 steps" in result.warnings[0]


def test_a_period_too_long_to_use_is_flagged():
    result = art_forecast(np.random.default_rng(1).normal(size=20), horizon=2, period=12)
    assert result.period == 1
    assert "two cycles of 12" in result.warnings[0]


def test_a_data_frame_keeps_its_names_and_each_column_gets_its_own_model():
    frame = pd.DataFrame({"flat": 1.0, "line": np.arange(40.0), "new": [None] * 38 + [5, 6]})
    result = art_forecast(frame, horizon=2)
    assert result.model == ("constant", "tree", "last value")
    assert result["line"].median == pytest.approx([40, 41])
    assert art_forecast(frame["line"], horizon=1).tree.series == "line"


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([], {}, "no rows"),
        ([np.nan] * 9, {}, "has no values"),
        ([1, np.inf], {}, "row 2.*infinite"),
        ([1, "a"], {}, "row 2.*not a number"),
        *(
            ([1, 2], {"horizon": bad}, "horizon must be")
            for bad in (0, 1.5, 10**9, 10**400, True, "3", np.nan)
        ),
        *(([1, 2], {"period": bad}, "period must be") for bad in (0, 2.5, "12", [7, -1])),
        ([1, 2], {"method": "arima"}, "method must be"),
        ([1, 2], {"timestamps": [1]}, "1 timestamps for 2 rows"),
        ([1, 2], {"timestamps": [1, None]}, "row 2 has no timestamp"),
        ([1, 2], {"timestamps": ["soon", "later"]}, "timestamps must be dates"),
        (np.zeros((9, 101)), {}, "limits are 100 series"),
        (np.eye(9), {"horizon": 10_000}, "too long for 9 series"),
        (np.append(np.arange(9), np.full(40_000, np.nan)), {}, "no value in its last 40,000"),
    ],
)
def test_unusable_input_is_refused_by_name(y, options, message):
    with pytest.raises(InputError, match=message):
        art_forecast(y, **{"horizon": 3} | options)


@pytest.mark.parametrize("level", [0, 1, 100, -0.5, np.nan])
def test_an_impossible_level_is_refused(level):
    with pytest.raises(InputError, match="level must be"):
        art_forecast(range(20), horizon=1).interval(level)


def awkward_table(rng):
    n = int(rng.choice([8, 9, 12, 17, 25, 50, 130, 400]))
    shapes = [
        lambda: rng.standard_cauchy(n),
        lambda: rng.integers(0, 2, n),
        lambda: np.arange(n) >= rng.integers(n),
        lambda: np.arange(n) == rng.integers(n),
        lambda: np.exp(rng.normal(size=n) * rng.choice([0.1, 30])),
        lambda: np.resize(rng.integers(1, 9, rng.integers(2, 30)), n),
        lambda: 1 + 1e-15 * rng.normal(size=n),
        lambda: np.arange(n) ** rng.choice([1, 2]),
        lambda: rng.normal(size=n).cumsum().round() + 50 * (np.arange(n) > n // 2),
    ]
    table = np.column_stack([shapes[k]() for k in rng.integers(len(shapes), size=rng.choice([1, 1, 3]))])
    table = table * rng.choice([1, 1e-150, 1e150, -1])
    table[1:][rng.random(table[1:].shape) < rng.choice([0, 0, 0.1, 0.5])] = np.nan
    return table


def check_awkward_table(seed):
    rng = np.random.default_rng(seed)
    table = awkward_table(rng)
    options = {
        "horizon": int(rng.integers(1, 9)),
        "period": [None, None, 2, 4, 7, 24][rng.integers(6)],
        "method": str(rng.choice(["auto", "auto", "auto", "tree", "classic", "ar"])),
        "timestamps": rng.exponential(60, len(table)).cumsum() if rng.random() < 0.2 else None,
    }
    result = art_forecast(table, **options)
    quantiles = np.array([result.quantile(share) for share in (0.01, 0.3, 0.5, 0.7, 0.99)])
    assert np.isfinite(quantiles).all()
    assert (quantiles[1:] >= quantiles[:-1]).all()
    assert all("nan" not in str(tree) for tree in result.tree)
    if len(table) >= 50:
        assert len(backtest(table, origins=1, **options).series) == table.shape[1]


def test_awkward_tables_get_finite_ordered_quantiles():
    for seed in range(400):
        check_awkward_table(seed)
