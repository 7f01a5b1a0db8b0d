import numpy as np
import pytest
from numpy.testing import assert_allclose

from depthwatch import data_depth, robust_scatter
from depthwatch.scatter import summarise_columns
from depthwatch.scatter._estimators import bisquare_constant
from depthwatch.scatter.columns import QN_FACTOR
from tests.scatter.expected import CASES, SPECIAL

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def textbook(case, method, **options):
    return robust_scatter(case["X"], method=method, calibrate=False, **options)


def assert_fit(result, expected, tolerance):
    scatter = np.array(expected.get("cov", expected.get("scatter")))
    scales = np.sqrt(scatter.diagonal())
    assert_allclose((result.location - expected["center"]) / scales, 0, atol=tolerance)
    assert_allclose((result.scatter - scatter) / np.outer(scales, scales), 0, atol=tolerance)
    if "flagged" in expected:
        assert np.flatnonzero(result.outliers).tolist() == expected["flagged"]


def median_objective(case, method):
    return np.median([textbook(case, method, rng=seed).objective for seed in range(9)])


@every_case
def test_classical_m_and_bacon(case):
    assert_fit(textbook(case, "classical"), case["classical"], 1e-8)
    assert_fit(textbook(case, "m"), case["m_t3"], 1e-6)
    bacon = textbook(case, "bacon")
    assert_fit(bacon, case["bacon"], 1e-6)
    assert bacon.cutoff == pytest.approx(case["bacon"]["cutoff"], rel=1e-8)


@every_case
def test_mcd(case):
    expected = case["mcd"]
    assert median_objective(case, "mcd") <= expected["raw_logdet"] + 1e-6
    result = textbook(case, "mcd", starts=3_000)
    assert result.objective == pytest.approx(expected["raw_logdet"], abs=1e-6)
    x = np.array(case["X"])
    assert sorted(x[result.raw.subset].tolist()) == sorted(x[expected["subset"]].tolist())
    assert_allclose(result.raw.location, expected["raw_center"], rtol=1e-8)
    assert_allclose(result.raw.scatter, expected["consistency_factor"] * np.cov(x[expected["subset"]].T))
    assert np.flatnonzero(result.weights == 0).tolist() == expected["reweight_dropped"]
    assert_fit(result, expected, 1e-6)
    assert_allclose(result.distances, expected["distances"], rtol=1e-6)


@every_case
def test_s(case):
    expected = case["s"]
    assert np.sqrt(bisquare_constant(len(expected["center"]))) == pytest.approx(expected["c"], rel=1e-8)
    assert median_objective(case, "s") <= expected["logdet"] + 1e-6
    assert_fit(textbook(case, "s"), expected, 1e-4)


@every_case
def test_mve(case):
    expected = case["mve"]
    result = textbook(case, "mve")
    assert result.objective <= min(expected["log_volume"], expected["peer_default_log_volume"])
    offsets = case["X"] - result.raw.location
    distances = np.sort(np.sum(offsets @ np.linalg.inv(result.raw.scatter) * offsets, axis=1))
    log_volume = np.linalg.slogdet(result.raw.scatter)[1] + offsets.shape[1] * np.log(
        distances[expected["h"] - 1]
    )
    assert result.objective == pytest.approx(log_volume / 2)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "stahel_donoho" in case])
def test_stahel_donoho(name):
    expected = CASES[name]["stahel_donoho"]
    assert_allclose(
        (1 / data_depth(CASES[name]["X"]).depth - 1) / 1.4826, expected["outlyingness"], rtol=1e-6
    )
    assert_fit(textbook(CASES[name], "depth"), expected, 1e-6)


@every_case
def test_columns(case):
    summary, expected = summarise_columns(case["X"], qn=True), case["columnwise"]
    assert_allclose(summary.median, expected["median"], rtol=1e-8)
    assert_allclose(summary.mad, expected["mad"], rtol=1e-8)
    assert_allclose(summary.qn / QN_FACTOR, expected["qn_raw"], rtol=1e-8)


@pytest.mark.parametrize("calibrate", [True, False])
def test_an_exact_fit_gives_its_plane_and_flags_the_other_rows(calibrate):
    case = SPECIAL["exact_fit"]
    result = robust_scatter(case["X"], calibrate=calibrate)
    assert np.flatnonzero(result.outliers).tolist() == case["flagged"]
    assert_allclose(result.exact_fit.normals, [[-2, 1, 1]])
    assert_allclose(result.exact_fit.offsets, [5])
    assert result.rank == 2
    assert "x3 = 2 x1 - 1 x2 + 5 in 28 of 40 rows" in result.notes[-1]


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("hbk_x", range(1, 15)),
        ("starsCYG", [11, 20, 30, 34]),
        ("log_animals", [6, 16, 26]),
        ("wood_x", [4, 6, 8, 19]),
    ],
)
def test_the_defaults_find_the_well_known_outliers(name, known):
    flagged = set(robust_scatter(CASES[name]["X"]).outlier_rows)
    assert set(known) <= flagged
    assert len(flagged) <= len(known) + 3
