import numpy as np
import pytest
from numpy.testing import assert_allclose

from depthwatch import compare_samples, data_depth
from depthwatch.depth import _simplices, depth_contours, depth_median
from tests.depth import naive
from tests.depth.expected import CASES, RANK_TESTS, WINDOWS
from tests.scatter.expected import CASES as SCATTER_CASES

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
with_medians = pytest.mark.parametrize("case", [case for case in CASES.values() if "medians" in case])


def depth(case, kind, **options):
    return data_depth(case["queries"], reference=case["X"], kind=kind, **options).depth


@every_case
def test_counts_are_exact(case):
    assert_allclose(depth(case, "halfspace") * len(case["X"]), case["halfspace_count"], rtol=1e-14)
    assert_allclose(depth(case, "simplicial") * case["simplices"], case["simplicial_count"], rtol=1e-14)


@every_case
def test_exact_depths(case):
    tolerances = {"oja": 1e-9, "spatial": 1e-9, "mahalanobis": 1e-9, "euclidean": 1e-9}
    for kind, tolerance in (tolerances | {"zonoid": 1e-7, "projection": 1e-7}).items():
        if kind in case:
            assert_allclose(depth(case, kind), case[kind], rtol=0, atol=tolerance, err_msg=kind)
    if "spatial_affine" in case:
        assert_allclose(depth(case, "spatial", whiten="classical"), case["spatial_affine"], rtol=0, atol=1e-9)
    volumes = _simplices.mean_simplex_volume(np.transpose(case["X"]), np.transpose(case["queries"]), None, 0)
    assert_allclose(volumes, case["oja_mean_volume"], rtol=1e-9, atol=1e-9)


@every_case
def test_sampled_projection_depth_lies_just_above_the_exact(case):
    expected = np.array(case.get("projection", case.get("projection_upper_bound")))
    excess = depth(case, "projection", directions=10_000) - expected
    least, mean, most = (-1e-9, 0.003, 0.003) if "projection" in case else (-0.002, 0.015, 0.06)
    assert excess.min() >= least
    assert excess[expected > 0].mean() <= mean
    assert excess[expected > 0].max() <= most


@with_medians
def test_medians(case):
    x, expected = np.array(case["X"], dtype=float), case["medians"]
    halfspace = depth_median(x, kind="halfspace")
    assert_allclose(halfspace.location, expected["halfspace"]["center"], rtol=1e-6)
    assert halfspace.depth == expected["halfspace"]["max_count"] / len(x)
    assert depth_median(x, kind="projection").depth == pytest.approx(
        expected["projection"]["depth"], rel=1e-6
    )
    volume = naive.mean_volume(depth_median(x, kind="oja").location, x)
    assert volume == pytest.approx(expected["oja"]["mean_volume"], rel=1e-6)
    assert_allclose(depth_median(x, kind="spatial").location, expected["spatial"]["center"], rtol=1e-6)


@pytest.mark.parametrize("case", SCATTER_CASES.values(), ids=SCATTER_CASES)
def test_spatial_medians(case):
    centre = depth_median(case["X"], kind="spatial").location
    assert_allclose(centre, case["spatial_median"]["center"], rtol=1e-6)
    assert np.linalg.norm(case["X"] - centre, axis=1).sum() == pytest.approx(
        case["spatial_median"]["objective"]
    )


@with_medians
def test_halfspace_regions(case):
    areas = case["medians"]["halfspace"]["region_areas"]
    contours = depth_contours(case["X"], depths=np.arange(1, len(areas) + 2) / len(case["X"]))
    assert_allclose([contour.area for contour in contours[:-1]], areas, rtol=1e-6, atol=1e-6)
    assert len(contours[-1].vertices) == 0


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_windows(window):
    result = compare_samples(
        window["X"], reference=window["Y"], directions=window["directions"], permutations=0
    )
    assert_allclose(result.depth_in_sample, window["depth_in_X"], rtol=0, atol=1e-9)
    assert_allclose(result.depth_in_reference, window["depth_in_Y"], rtol=0, atol=1e-9)
    assert result.d1 == window["count_abs_difference_above_0.03"]


@pytest.mark.parametrize("kind", ["halfspace", "mahalanobis"])
@pytest.mark.parametrize("case", RANK_TESTS.values(), ids=RANK_TESTS)
def test_rank_tests(case, kind):
    expected = case.get(kind) or case["halfspace_count"]
    n, m = (len(case[name]) if kind == "halfspace" else 1 for name in "XY")
    result = compare_samples(case["Y"], reference=case["X"], kind=kind, permutations=0)
    assert_allclose(np.roll(result.depth_in_reference, len(case["X"])) * n, expected["depth_in_X"], atol=1e-9)
    assert_allclose(np.roll(result.depth_in_sample, len(case["X"])) * m, expected["depth_in_Y"], atol=1e-9)
    assert result.rank_sum == expected["rank_sum_of_Y"]
    assert result.p_values["rank_sum"] == pytest.approx(expected["p_value"], abs=1e-9)
    assert result.liu_singh == pytest.approx(expected["quality_index"], abs=1e-9)
