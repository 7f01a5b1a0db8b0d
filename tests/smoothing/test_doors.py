"""The CDF, density and ROC analyses as requests and as commands."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from depthwatch.errors import InputError
from depthwatch.smoothing import kernel_cdf, kernel_density
from depthwatch_service.analyses.running import answer
from depthwatch_service.cli import main
from tests.smoothing.reference import REFERENCE

ASAH = REFERENCE["datasets"]["asah"]
WAITS = [0, 0, 0.1, 0.2, 0.4, 0.5, 0.9, 1.3, 1.8, 2.6]


def command(*arguments, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == exit_code, result.output
    return result.output


@pytest.fixture
def patients(tmp_path):
    rows = zip(ASAH["label"], ASAH["s100b"], ASAH["wfns"], strict=True)
    path = tmp_path / "patients.csv"
    path.write_text("outcome,s100b,wfns\n" + "".join(f"{['Good', 'Poor'][y]},{a},{b}\n" for y, a, b in rows))
    return path


def test_cdf_gives_the_library_s_values_and_draws_its_jump():
    result = answer("cdf", {"x": WAITS, "lower": 0, "at": [2, 0], "quantiles": [0.1, 0.5]})
    cdf = kernel_cdf(WAITS, lower=0)
    assert result["at"] == {"x": [2, 0], "cdf": cdf([2, 0]).tolist(), "empirical": [0.9, 0.2]}
    assert result["quantiles"]["x"] == [0, cdf.quantile(0.5)]
    assert result["point_masses"] == {"x": [0], "probability": [0.2]}
    assert result["curve"]["cdf"][:2] == [0, 0.2]
    assert result["curve"]["cdf"][-1] == 1


@pytest.mark.parametrize("options", [{"lower": 0, "upper": 2.6}, {"method": "empirical"}])
def test_every_jump_of_the_curve_has_a_point_just_before_it(options):
    result = answer("cdf", {"x": WAITS, **options})
    curve, masses = (
        dict(zip(result["curve"]["x"], result["curve"]["cdf"], strict=True)),
        result["point_masses"],
    )
    jumps = [curve[x] - curve[np.nextafter(x, -1)] for x in masses["x"]]
    assert len(jumps) >= 2
    assert_allclose(jumps, masses["probability"])


def test_density_curve_and_point_masses_add_up_to_one():
    result = answer("density", {"data": WAITS, "lower": 0, "at": [0.3]})
    assert result["at"]["density"] == [kernel_density(WAITS, lower=0)(0.3)]
    assert np.trapezoid(result["curve"]["density"], result["curve"]["x"]) == pytest.approx(0.8, abs=1e-3)


def test_a_gap_is_refused_or_left_out_and_later_rows_keep_their_numbers():
    with pytest.raises(InputError, match="row 2, column 'wait' is missing"):
        answer("cdf", {"data": {"wait": [1, None, 2, -3]}})
    request = {"data": {"wait": [1, None, 2, -3]}, "drop_missing": True}
    result = answer("cdf", request)
    assert (result["n"], "1 of 4 rows" in result["notes"][0]) == (3, True)
    with pytest.raises(InputError, match="wait: row 4 is -3") as caught:
        answer("cdf", {**request, "lower": 0})
    assert caught.value.row == 4


def test_a_paired_comparison_drops_a_case_from_both_scores():
    request = {"scores": "s100b", "labels": "label", "compare": ["ndka"]}
    gapped = answer(
        "roc", {**request, "data": {**ASAH, "ndka": [None, *ASAH["ndka"][1:]]}, "drop_missing": True}
    )
    shorter = answer("roc", {**request, "data": {name: values[1:] for name, values in ASAH.items()}})
    assert (gapped["auc"], gapped["comparisons"]) == (shorter["auc"], shorter["comparisons"])


def test_a_second_table_gives_the_unpaired_test():
    ckbb = REFERENCE["datasets"]["ckbb"]
    other = {"label": ckbb["label"], "s100b": ckbb["ckbb"]}
    (found,) = answer("roc", {"data": ASAH, "scores": "s100b", "other": other})["comparisons"]
    assert not found["paired"]
    assert found["p_value"] == pytest.approx(REFERENCE["comparisons"][3]["expected"]["p_two_sided"])


@pytest.mark.parametrize(("labels", "positive"), [([True, False], False), ([1, 2], 2), (["a", "b"], "b")])
def test_the_positive_class_may_be_any_json_value(labels, positive):
    assert answer("roc", {"scores": [1, 3, 2, 4], "labels": labels * 2, "positive": positive})["auc"] == 1


def test_a_long_curve_is_thinned_without_changing_its_shape():
    rng = np.random.default_rng(1)
    labels = rng.random(5000) < 0.3
    scores = np.maximum(rng.normal(labels), 0)
    result = answer("roc", {"scores": scores.tolist(), "labels": labels.tolist(), "curve_points": 200})
    curve = result["empirical"]
    assert len(curve["fpr"]) <= 200
    assert np.trapezoid(curve["tpr"], curve["fpr"]) == pytest.approx(result["auc"], abs=2e-4)
    assert "lists" in result["notes"][0]


def test_roc_command_matches_proc(patients):
    flags = ["--scores", "s100b", "--positive", "Poor", "--compare", "wfns", "--partial-specificity", "0.8,1"]
    result, expected = (
        json.loads(command("roc", patients, *flags, "--json")),
        REFERENCE["empirical"][0]["expected"],
    )
    assert (result["labels"], result["positive"], result["direction"]) == ("outcome", "Poor", "higher")
    assert_allclose(result["auc_interval"], expected["ci95"])
    assert result["partial_auc"][0]["area"] == pytest.approx(expected["pauc_specificity_80_100"])
    assert result["youden"] == [pytest.approx(expected["youden"][0])]
    printed = command("roc", patients, *flags)
    for fact in (
        "AUC 0.7314 (95% interval 0.6301 to 0.8326)",
        "outcome = Poor",
        "higher",
        "0.205",
        "0.027176",
    ):
        assert fact in printed


def test_commands_ask_instead_of_guessing(patients):
    assert "one of 's100b', 'wfns'" in command("cdf", patients, exit_code=2)
    assert "one of 's100b', 'wfns'" in command("roc", patients, exit_code=2)
    assert "which of 'Good' and 'Poor'" in command("roc", patients, "--scores", "s100b", exit_code=2)


@pytest.mark.parametrize("name", ["cdf", "density"])
def test_distribution_commands_print_and_write_csv(name, patients, tmp_path):
    flags = ["--x", "s100b", "--lower", 0, "--bandwidth", 0.1]
    assert "113 values with lower bound 0; method corrected, bandwidth 0.1" in command(name, patients, *flags)
    command(name, patients, *flags, "--at", "0.5,0.1", "--csv", tmp_path / "out.csv")
    written = np.genfromtxt(tmp_path / "out.csv", delimiter=",", skip_header=1)
    estimate = {"cdf": kernel_cdf, "density": kernel_density}[name](ASAH["s100b"], lower=0, bandwidth=0.1)
    assert_allclose(written[:, 1], estimate([0.5, 0.1]))


@pytest.mark.parametrize("name", ["cdf", "density"])
def test_a_constant_column_gets_an_answer_that_says_so(name, tmp_path):
    (tmp_path / "flat.csv").write_text("level\n" + "7\n" * 10)
    assert "fewer than two distinct values" in command(name, tmp_path / "flat.csv")


def test_endpoints_answer_and_refuse(service):
    body = {"scores": ASAH["s100b"], "labels": ASAH["label"], "lower": 0}
    result = service.http.post("/v1/roc", json=body).json()
    assert result["auc"] == pytest.approx(REFERENCE["empirical"][0]["expected"]["auc"])
    assert result["smoothed"]["auc"] == pytest.approx(REFERENCE["smooth"][2]["expected"]["auc"])
    for name in ("cdf", "density"):
        request = {"x": WAITS, "lower": 0}
        assert service.http.post(f"/v1/{name}", json=request).json() == answer(name, request)
        refused = service.http.post(f"/v1/{name}", json={"x": WAITS, "upper": 2})
        assert refused.status_code == 422
        assert "row 10" in refused.json()["detail"]
