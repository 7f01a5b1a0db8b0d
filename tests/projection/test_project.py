import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from depthwatch import InputError, project
from depthwatch.projection import METHODS, _principal, _pursuit, _sammon, andrews_curves, profiles
from tests.projection import naive
from tests.scatter.expected import CASES, SPECIAL

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
every_index = pytest.mark.parametrize("index", _pursuit.INDICES)
WAYS = [{"method": method} for method in METHODS] + [
    {"method": "robust_pca", "estimator": estimator} for estimator in ("spherical", "pursuit")
]


def stretched(n, p, seed=0):
    return np.random.default_rng(seed).normal(size=(n, p)) * np.r_[8, 4, np.ones(p - 2)]


@every_case
def test_robust_components_match_the_expected_values(case):
    x, expected = np.array(case["X"], dtype=float), case["pca"]
    options = {"method": "robust_pca", "components": x.shape[1]}
    mcd = project(x, estimator="mcd", calibrate=False, **options)
    assert_allclose(mcd.variances, expected["mcd_eigenvalues"], rtol=1e-6)
    assert_allclose(mcd.components, expected["mcd_components"], atol=1e-6)
    assert_allclose(_principal.sign_axes(x)[1], expected["spherical_eigenvalues"], atol=1e-6)
    assert_allclose(
        project(x, estimator="spherical", **options).components, expected["spherical_components"], atol=1e-6
    )
    pursuit = project(x, estimator="pursuit", **options)
    assert np.sqrt(pursuit.variances[0]) >= 0.99 * expected["pursuit_first_mad"]
    assert_allclose(pursuit.components @ pursuit.components.T, np.eye(x.shape[1]), atol=1e-9)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "sammon" in case])
def test_sammon_reaches_the_expected_stress(name):
    x, expected = np.array(CASES[name]["X"]), CASES[name]["sammon"]
    result = project(x, method="sammon")
    distinct = np.unique(x, axis=0, return_index=True)[1]
    assert len(np.unique(result.coordinates, axis=0)) == expected["distinct_rows"]
    assert result.start_stress == pytest.approx(expected["start_stress"], rel=1e-8)
    assert result.stress <= 1.001 * expected["stress"]
    assert result.stress == pytest.approx(naive.stress(x[distinct], result.coordinates[distinct]))


def test_the_slope_of_the_stress_matches_its_definition():
    x, points, slopes = stretched(9, 4), stretched(9, 2, 1), np.zeros((2, 9))
    _sammon._stress(points.T.copy(), pdist(x), slopes, np.empty(9))
    nudge = 1e-7 * stretched(9, 2, 2)
    change = naive.stress(x, points + nudge) - naive.stress(x, points - nudge)
    assert change == pytest.approx(2 * (slopes.T * nudge).sum() / pdist(x).sum(), rel=1e-5)


@pytest.mark.parametrize("shape", [(80, 5), (6, 40)])
def test_pca_is_the_eigenbasis_of_the_covariance(shape):
    x = stretched(*shape) + 1e4
    result = project(x, components=3)
    variances = np.linalg.eigvalsh(np.cov(x.T))[::-1]
    assert_allclose(np.cov(result.coordinates.T), np.diag(variances[:3]), atol=1e-8)
    assert_allclose(result.explained, variances[:3] / variances.sum())


@pytest.mark.parametrize(
    ("estimator", "shape"), [("mcd", (200, 6)), ("spherical", (60, 100)), ("pursuit", (60, 100))]
)
def test_robust_components_ignore_outliers_and_map_them(estimator, shape):
    x = stretched(*shape) * np.r_[3, 3, np.ones(shape[1] - 2)]
    x[:6, 4] += 500
    assert abs(project(x).components[0, 4]) > 0.99
    result = project(x, method="robust_pca", estimator=estimator)
    assert abs(result.components[0, 4]) < 0.3
    assert result.outlier_map.outliers[:6].all()
    assert result.outlier_map.outliers[6:].mean() < 0.2


@every_index
def test_pursuit_finds_clusters_that_pca_misses(index):
    case = SPECIAL["two_clusters_hidden_from_pca"]
    separating = np.array(case["X"]) @ case["separating_direction"]
    result = project(case["X"], method="pursuit", index=index)
    # The density index values a sharp peak as much as two groups, and here puts one first.
    telling = result.coordinates[:, 1 if index == "density" else 0]
    assert abs(np.corrcoef(telling, separating)[0, 1]) > 0.95
    assert abs(np.corrcoef(project(case["X"]).coordinates[:, 0], separating)[0, 1]) < 0.1
    assert_allclose(np.cov(result.coordinates.T), np.eye(2), atol=1e-9)
    scores = result.coordinates[:, 0]
    expected = naive.neighbour_index(scores) if index == "neighbours" else naive.density_index(scores, index)
    assert result.index_values[0] == pytest.approx(expected, rel=0.03)


@every_index
def test_pursuit_finds_one_telling_direction_among_ten_in_any_basis(index):
    rng = np.random.default_rng(3)
    x, groups = rng.normal(size=(600, 10)), np.arange(600) % 2
    x[:, 0] += 8 * groups
    scores = project(x @ rng.normal(size=(10, 10)), method="pursuit", index=index).coordinates[:, 0]
    assert abs(np.corrcoef(scores, groups)[0, 1]) > 0.93


@pytest.mark.parametrize("options", WAYS, ids=str)
def test_row_order_missing_rows_and_a_constant_column_change_nothing(options):
    x = stretched(61, 3)
    altered = np.column_stack([np.vstack([[1, np.nan, 1], x[::-1]]), np.full(62, 0.1)])
    result = project(altered, **options)
    assert result.left_out.tolist() == [1]
    assert np.isnan(result.coordinates[0]).all()
    assert_allclose(project(altered[::-1], **options).coordinates[::-1], result.coordinates, atol=1e-5)
    if options.get("estimator") != "pursuit":  # its random directions are drawn for four columns
        assert_allclose(result.coordinates[:0:-1], project(x, **options).coordinates, atol=1e-3)


@pytest.mark.parametrize("options", WAYS, ids=str)
def test_coarse_data_never_give_nan(options):
    for rate in (0.15, 1):
        result = project(np.random.default_rng(0).poisson(rate, (40, 3)), scale="mad", **options)
        assert np.isfinite(result.coordinates).all()
        assert result.outlier_map is None or np.isfinite(result.outlier_map.score_distances).all()


@pytest.mark.parametrize("center", [True, False])
def test_the_result_holds_what_it_takes_to_project_new_rows(center):
    x = np.exp(stretched(50, 4) / 4)
    result = project(x, method="robust_pca", transform="log", scale="mad", center=center)
    assert_allclose(
        (np.log(x) - result.center) / result.scale @ result.components.T, result.coordinates, atol=1e-12
    )


def test_ranks_undo_any_rising_function():
    x = stretched(50, 4).round()
    assert_allclose(
        project(np.exp(x), transform="rank").coordinates, project(x, transform="rank").coordinates
    )


def test_andrews_curves_keep_distances():
    x = stretched(5, 6)
    curves = andrews_curves(x, center="none", scale="none")
    assert curves.values[0, 50] == pytest.approx(x[0, 0] / np.sqrt(2) + x[0, 2] + x[0, 4])
    gap = np.trapezoid((curves.values[0] - curves.values[1]) ** 2, curves.positions)
    assert gap == pytest.approx(np.pi * np.sum((x[0] - x[1]) ** 2))


def test_profiles_are_standardised_rows():
    result = profiles([[1, 10, 5], [2, 30, 5], [3, 50, 5]], center="mean", scale="sd")
    assert_allclose(result.values, [[-1, -1, 0], [0, 0, 0], [1, 1, 0]])


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (
            [[np.nan, 1], [1, 2], [3, 0], [2, 2]],
            {"transform": "log"},
            "row 3, column 'x2': 0 is not positive",
        ),
        (np.ones((9, 3)), {}, "every column is constant"),
        (stretched(9, 3), {"components": 4}, "components must be 1 to 3"),
        (stretched(9, 5), {"method": "pursuit"}, "two rows for each"),
        (stretched(5_001, 3), {"method": "sammon"}, "5,000 distinct rows"),
        (stretched(9, 3) * 1e200, {}, "too large to square"),
        (stretched(9, 3), {"method": "umap"}, "method must be one of"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises(InputError, match=message):
        project(x, **options)


def test_a_column_that_is_mostly_one_value_is_not_lost_on_robust_components():
    x = stretched(200, 3)
    x[:110, 0] = 0
    assert project(x, method="robust_pca").estimator == "spherical"
    assert "in 110 of 200 rows: 'x1'" in project(x, method="robust_pca", estimator="mcd").notes[0]
