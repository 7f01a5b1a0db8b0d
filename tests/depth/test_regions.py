import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import Delaunay

from depthwatch import InputError, data_depth
from depthwatch.depth import KINDS, bagplot, central_region, depth_contours, depth_curves, depth_median


def normal(n, p, seed=0):
    return np.random.default_rng(seed).normal(size=(n, p))


def within(polygon, points):
    return Delaunay(polygon).find_simplex(points, tol=1e-7) >= 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("p", [1, 2, 4])
def test_no_row_is_deeper_than_the_median(kind, p):
    x = normal(25, p, p) * 3 + 100
    median = depth_median(x, kind=kind)
    assert median.depth >= data_depth(x, kind=kind).depth.max() - 1e-9


@pytest.mark.parametrize("kind", ["projection", "halfspace", "oja", "simplicial"])
@pytest.mark.parametrize(("n", "p"), [(40, 2), (400, 3)])
def test_medians_are_affine_equivariant_and_resist_outliers(kind, n, p):
    x, matrix = normal(n, p), normal(p, p, 1)
    x[: n // 10] *= 30
    location = depth_median(x, kind=kind).location
    assert np.abs(location).max() < 0.6
    assert_allclose(depth_median(x[::-1] @ matrix + 5, kind=kind).location, location @ matrix + 5, atol=1e-5)


def test_the_spatial_median_can_be_a_row():
    x = [[0, 0]] * 3 + [[1, 0], [0, 2], [5, 5]]
    assert depth_median(x, kind="spatial").location.tolist() == [0, 0]


def test_the_median_of_collinear_rows_is_on_their_line():
    x = [[t, 2 * t + 1] for t in (0, 1, 2, 7, 50)]
    assert_allclose(depth_median(x, kind="halfspace").location, [2, 5])


@pytest.mark.parametrize("kind", ["projection", "zonoid", "oja", "spatial", "mahalanobis", "euclidean"])
def test_a_contour_runs_where_the_depth_has_its_level(kind):
    x = normal(60, 2) @ [[2, 1], [0, 1]] + 10
    inner, outer = depth_contours(x, kind=kind, shares=[0.3, 0.8])
    assert (inner.share, outer.share) == (0.3, 0.8)
    assert within(outer.vertices, inner.vertices).all()
    across, up = outer.vertices.T
    assert outer.area == pytest.approx(abs(across @ np.roll(up, 1) - up @ np.roll(across, 1)) / 2)
    misses = np.abs(data_depth(inner.vertices, x, kind=kind).depth - inner.depth)
    assert np.median(misses) < 1e-4
    assert misses.max() < (1 / 60 if kind == "spatial" else 2e-4)  # spatial depth jumps by 1 / n at a row


@pytest.mark.parametrize("n", [50, 3_000])
def test_a_halfspace_contour_holds_its_share_of_the_rows(n):
    x = normal(n, 2)
    (contour,) = depth_contours(x, shares=[0.5])
    assert contour.exact == (n == 50)
    assert within(contour.vertices, x).mean() == pytest.approx(contour.share, abs=0.005)


@pytest.mark.parametrize("n", [60, 2_000])
def test_the_bag_holds_half_of_the_rows_and_the_fence_marks_the_outliers(n):
    x = normal(n, 2) @ [[1, 3], [0, 1]]
    x[:3] = [[6, 0], [-5, 5], [1e9, 0]]
    plot = bagplot(np.vstack([x, [np.nan, 1]]))
    assert within(plot.bag, x).mean() == pytest.approx(0.5, abs=0.1 if n == 60 else 0.01)
    assert plot.outliers[:3].all()
    assert plot.outliers[:n].tolist() == (~within(plot.fence, x)).tolist()
    assert within(plot.loop, x[~plot.outliers[:n]]).all()
    assert plot.left_out.tolist() == [n + 1]


def test_small_and_coarse_tables_give_a_bagplot_or_a_reason():
    rng = np.random.default_rng(0)
    drawn = 0
    for _ in range(60):
        try:
            plot = bagplot(rng.integers(0, rng.integers(2, 9), size=(rng.integers(3, 30), 2)))
        except InputError as error:
            assert "line" in str(error)
        else:
            drawn += 1
            assert np.isfinite(plot.loop).all()
            assert plot.outliers.mean() <= 0.75
    assert drawn > 30


def test_the_central_half_of_a_normal_sample():
    region = central_region(normal(3_000, 2) * [1, 5], share=0.5)
    assert region.inside.sum() == 1_500
    assert region.volume == pytest.approx(5 * np.pi * 2 * np.log(2), rel=0.1)
    assert_allclose(region.upper, np.sqrt(2 * np.log(2)) * np.array([1, 5]), rtol=0.1)


@pytest.mark.parametrize("p", [2, 3, 6])
def test_the_scale_curve_grows_with_the_determinant(p):
    x = normal(300, p)
    curves = depth_curves(x)
    assert (np.diff(curves.volume) >= 0).all()
    assert_allclose(depth_curves(2 * x + 1).volume, 2**p * curves.volume, rtol=1e-6)


def test_the_curves_tell_skewed_and_heavy_tailed_samples_from_normal_ones():
    rng = np.random.default_rng(0)
    gaussian, skewed, heavy, flat = (
        depth_curves(x, kind="halfspace")
        for x in (
            rng.normal(size=(2_000, 2)),
            rng.exponential(size=(2_000, 2)),
            rng.standard_t(2, (2_000, 2)),
            rng.random((2_000, 2)),
        )
    )
    assert gaussian.skewness[-2] < 0.1 < 0.2 < skewed.skewness[-2]
    assert abs(flat.kurtosis[15]) < 0.15 < gaussian.kurtosis[15] < heavy.kurtosis[15]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bagplot(normal(9, 3)), "two columns, not 3"),
        (lambda: bagplot([[t, 1] for t in range(9)]), "'x2' is constant"),
        (lambda: depth_contours(normal(9, 2), shares=[50]), "shares must be"),
        (lambda: bagplot([[0, 0], [1, 0], [0, 1], [1, 2], [1e18, 1e18]]), "gross outliers"),
        (lambda: depth_curves(np.ones((9, 2))), "every column is constant"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
