import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depthwatch import InputError, robust_scatter
from depthwatch.scatter import METHODS, summarise_columns
from depthwatch.scatter.columns import QN_FACTOR
from tests.scatter import naive

every_method = pytest.mark.parametrize("method", METHODS)
ROBUST = ["mcd", "mve", "s", "depth", "bacon"]


def contaminated(n, p, share=0.15, seed=0, spread=1.0):
    x = np.random.default_rng(seed).normal(size=(n, p))
    x[: int(share * n)] = 10 + spread * x[: int(share * n)]
    return x


@pytest.mark.parametrize("method", ["mcd", "mve", "s", "m", "depth", "classical"])
@pytest.mark.parametrize(("n", "p"), [(60, 2), (150, 5), (2_500, 3)])
def test_affine_equivariance(method, n, p):
    rng = np.random.default_rng(n)
    x, matrix, shift = contaminated(n, p, seed=n), rng.normal(size=(p, p)), 100 * rng.normal(size=p)
    plain, mapped = robust_scatter(x, method=method), robust_scatter(x @ matrix + shift, method=method)
    assert_allclose(mapped.location, plain.location @ matrix + shift, atol=1e-5)
    assert_allclose(mapped.scatter, matrix.T @ plain.scatter @ matrix, atol=1e-4)
    assert_array_equal(mapped.outliers, plain.outliers)


@every_method
@pytest.mark.parametrize("n", [80, 2_500])
def test_row_order_does_not_matter(method, n):
    x = contaminated(n, 4).round(1)
    order = np.random.default_rng(1).permutation(n)
    plain, shuffled = robust_scatter(x, method=method), robust_scatter(x[order], method=method)
    assert_allclose(shuffled.distances, plain.distances[order], rtol=1e-7)


@pytest.mark.parametrize(
    ("method", "n", "p"),
    [("bacon", 20, 1), ("mcd", 20, 2), ("mcd", 21, 5), ("mcd", 50, 7), ("mcd", 200, 1)]
    + [(m, 35, 3) for m in METHODS[1:]],
)
def test_clean_rows_are_seldom_flagged_and_scatter_is_unbiased(method, n, p):
    samples = np.random.default_rng(11).normal(size=(6_000 // n, n, p))
    results = [robust_scatter(x, method=method) for x in samples]
    assert np.mean([result.outliers.mean() for result in results]) <= 0.05
    variance = np.mean([result.scatter.diagonal() for result in results])
    assert variance / samples.var(axis=1, ddof=1).mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("spread", [1.0, 0.01], ids=["distant", "tight"])
@pytest.mark.parametrize(("p", "share"), [(5, 0.3), (10, 0.4), (20, 0.3), (20, 0.4)])
def test_heavy_contamination_does_not_capture_the_default(p, share, spread):
    for seed in range(3):
        result = robust_scatter(contaminated(200, p, share, seed, spread))
        assert result.outliers[: int(share * 200)].all()
        assert np.abs(result.location).max() < 0.5


def test_turning_down_a_lower_determinant_is_reported():
    assert "tight cluster" in robust_scatter(contaminated(200, 5, 0.4, spread=0.01)).notes[0]


@pytest.mark.parametrize("spread", [1.0, 0.01])
def test_a_large_table_with_nearly_half_outliers(spread):
    result = robust_scatter(contaminated(30_000, 6, 0.47, spread=spread))
    assert result.outliers[:14_100].all()
    assert result.outliers[14_100:].mean() < 0.03


@pytest.mark.parametrize("depth", ["halfspace", "spatial", "simplicial"])
def test_other_depths_weight_the_rows_too(depth):
    x = np.random.default_rng(2).normal(size=(300, 2))
    x[:6] *= 1_000
    result = robust_scatter(x, method="depth", depth=depth)
    assert result.outliers[:6].all()
    assert_allclose(result.scatter, np.eye(2), atol=0.35)


def test_depth_weights_when_nearly_all_rows_tie_at_the_top():
    result = robust_scatter([0, 1] * 20 + [9], method="depth", depth="halfspace", calibrate=False)
    assert result.location[0] == pytest.approx(0.5, abs=0.05)


def test_support_sets_the_subset_and_level_the_cutoff():
    x = contaminated(200, 3)
    for method in ("mcd", "mve"):
        assert robust_scatter(x, method=method, support=0.75).raw.subset.sum() == 150
    assert robust_scatter(x, level=0.999, calibrate=False).cutoff == pytest.approx(16.26624**0.5)


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize("size", [1e12, 1e300])
def test_a_gross_value_changes_nothing_else(method, size):
    x = contaminated(100, 3, 0)
    x[4], x[9, 1] = size, -size
    result = robust_scatter(x, method=method)
    assert result.outliers[[4, 9]].all()
    assert result.outliers.sum() < 10
    assert result.exact_fit is None
    assert np.abs(result.scatter).max() < 3


@every_method
def test_units_and_offsets_do_not_matter(method):
    x = contaminated(100, 3)
    scaled = robust_scatter(x * 1e-6 + [0, 1e3, -1], method=method)
    assert_array_equal(scaled.outliers, robust_scatter(x, method=method).outliers)


@every_method
def test_constant_and_dependent_columns_are_named_and_the_rest_is_judged(method):
    x = contaminated(100, 2, 0.05)
    frame = pd.DataFrame({"a": x[:, 0], "idle": 0.3, "b": x[:, 1], "total": x.sum(axis=1)})
    frame.loc[7, "idle"] = 0.1 + 0.2
    result, plain = robust_scatter(frame, method=method), robust_scatter(x, method=method)
    assert result.exact_fit.columns == ("idle", "total")
    assert "idle = 0.3 and total = 1 a + 1 b in every row" in result.notes[-1]
    assert_allclose(result.distances, plain.distances, rtol=1e-6)
    assert np.isfinite(result.correlation).all()


@pytest.mark.parametrize("method", ["mcd", "mve", "s", "depth"])
def test_mostly_tied_values_are_an_exact_fit(method):
    result = robust_scatter([2] * 7 + [3, 5, 9], method=method)
    assert (result.location[0], result.scatter[0, 0], result.rank) == (2, 0, 0)
    assert result.outlier_rows.tolist() == [8, 9, 10]


def test_outliers_within_an_exact_fit_are_still_found():
    x = contaminated(400, 6, 0.05)
    x[:260, 2] = 1.5
    result = robust_scatter(x)
    assert result.exact_fit.on_plane.tolist() == [True] * 260 + [False] * 140
    assert result.outliers[:20].all()
    assert result.outliers[20:260].mean() < 0.06


@every_method
def test_coarse_data_never_give_nan(method):
    rng = np.random.default_rng(5)
    for _ in range(25):
        p = rng.integers(1, 5)
        x = rng.poisson(rng.choice([0.05, 0.5, 2]), (rng.integers(3 * p + 2, 60), p))
        result = robust_scatter(x, method=method)
        for values in (result.location, result.scatter, result.correlation, result.distances):
            assert not np.isnan(values).any()
        assert np.isinf(result.distances).mean() < 0.5


def test_rows_with_missing_cells_keep_their_numbers():
    x = contaminated(60, 3, 0)
    x[2, 1] = x[30, 0] = np.nan
    x[40] = 50
    result = robust_scatter(x)
    assert result.left_out.tolist() == [3, 31]
    assert 41 in result.outlier_rows
    assert np.isnan(result.distances[[2, 30]]).all()
    assert not result.outliers[[2, 30]].any()
    assert_allclose(result.scatter, robust_scatter(np.delete(x, [2, 30], axis=0)).scatter)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.eye(4)[:, :3], {}, "3 columns need at least 5"),
        (np.eye(9)[:, :3], {"method": "bacon"}, "more than 10 rows"),
        (np.eye(8)[:, :3], {"method": "s"}, "at least 9 rows"),
        ([[0, 0], [1, 0], [0, 1]] * 4, {"method": "depth"}, "every row has depth 0"),
        ([[1, np.nan]] * 9, {}, "column 'x2' is missing in 9 of 9"),
        ([[1, np.inf]] * 9, {}, "row 1, column 'x2' is infinite"),
        (np.zeros((300, 201)), {}, "limit is 200"),
        (np.arange(9.0) * 1e200, {}, "does not fit in a float"),
        (np.arange(9.0), {"method": "ogk"}, "method must be one of"),
        (np.arange(9.0), {"level": 97.5}, "level"),
        (np.arange(9.0), {"support": 0.2}, "support"),
        (np.arange(9.0), {"method": "s", "support": 0.8}, "applies to mcd and mve"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises(InputError, match=message):
        robust_scatter(x, **options)


def test_column_summaries_use_the_cells_that_each_column_has():
    summary = summarise_columns(np.column_stack([[1, 2, 3, 4, 5, 6, 7, 8, 10, 100], [np.nan] * 9 + [4]]))
    assert summary.count.tolist() == [10, 1]
    assert_allclose(summary.trimmed_mean, [45 / 8, 4])
    assert_allclose(summary.winsorised_mean, [5.7, 4])
    assert_allclose(summary.iqr, [4.5, 0])


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_qn_matches_its_definition(decimals):
    x = np.random.default_rng(decimals).standard_cauchy((41, 6)).round(decimals)
    assert_allclose(summarise_columns(x, qn=True).qn / QN_FACTOR, [naive.qn_gap(column) for column in x.T])
