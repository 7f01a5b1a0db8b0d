import numpy as np
import pytest
from numpy.testing import assert_allclose

from depthwatch import robust_scatter
from depthwatch.scatter import _kernels
from depthwatch.scatter._ellipsoid import Ellipsoid
from depthwatch.scatter._search import Fits
from tests.scatter import naive


def correlated(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_t(4, (n, p)) @ rng.normal(size=(p, p))


@pytest.mark.parametrize("distinct", [1, 2, 7, 10_000])
def test_selection_matches_sorting_with_ties(distinct):
    values = np.random.default_rng(distinct).integers(distinct, size=201).astype(float)
    assert [_kernels.kth_smallest(values.copy(), k) for k in range(201)] == sorted(values)


def test_nearest_rows_takes_exactly_as_many_as_asked_among_ties():
    rows = np.empty(4, dtype=np.uint32)
    _kernels.nearest_rows(np.array([2.0, 9, 2, 1, 2, 2, 0]), rows, np.empty(7))
    assert sorted(rows) == [0, 2, 3, 6]


@pytest.mark.parametrize(("n", "p"), [(9, 1), (256, 4), (700, 5), (300, 11)])
def test_moments_and_distances_match_their_definitions(n, p):
    x = correlated(n, p) + 1e6
    rows = np.arange(1, n, 2)
    fit = Ellipsoid.of_rows(x.T.copy(), rows)
    assert_allclose(fit.location, x[rows].mean(axis=0), rtol=1e-13)
    assert_allclose(fit.scatter, np.cov(x[rows].T), rtol=1e-8)
    assert fit.log_determinant() == pytest.approx(naive.log_determinant(x[rows]), abs=1e-6)
    expected = naive.squared_distances(x, fit.location, fit.scatter)
    assert_allclose(fit.squared_distances(x.T.copy()), expected, rtol=1e-8)


def test_concentration_matches_its_definition():
    x = correlated(400, 6)
    mean, covariance = x[:7].mean(axis=0), np.cov(x[:7].T)
    fits = Fits.of([Ellipsoid(mean, covariance)]).concentrated(x.T.copy(), 0.6, 3)
    for _ in range(3):
        mean, covariance = naive.concentration_step(x, mean, covariance, 240)
    assert_allclose(fits.covariances[0], covariance)
    assert fits.objectives[0] == pytest.approx(np.linalg.slogdet(covariance)[1])


@pytest.mark.parametrize("seed", range(3))
def test_the_exchange_is_the_best_single_swap(seed):
    x = correlated(24, 3, seed)
    z, rows = x.T.copy(), np.arange(14, dtype=np.uint32)
    fit = Ellipsoid.of_rows(z, rows)
    expected = naive.best_after_one_swap(x, rows.tolist())
    assert _kernels.exchange_row(
        z, fit.location, fit.whitener(), fit.squared_distances(z), rows, np.empty(24)
    )
    assert naive.log_determinant(x[rows]) == pytest.approx(expected)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_search_finds_the_optimum_of_a_complete_search(p):
    x = correlated(13, p, p)
    assert robust_scatter(x).objective == pytest.approx(naive.least_log_determinant(x, (14 + p) // 2))
