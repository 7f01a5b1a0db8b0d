"""Regression through JSON, HTTP and the command line."""

import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from depthwatch.errors import InputError
from depthwatch.regression import METHODS, robust_regression
from depthwatch_service.analyses.running import answer
from depthwatch_service.cli import main
from tests.regression.cases import CASES, EDGE_CASES, assert_matches

PILOT = CASES["pilot_bad_vertical"]


@pytest.fixture
def plant():
    """A table with names, dates, a factor, a missing cell in row 4 and an outlier in row 7."""
    rng = np.random.default_rng(0)
    load, shift = rng.uniform(0, 10, 28), np.resize(["day", "night"], 28)
    power = 3 + 2 * load + 5 * (shift == "night") + rng.uniform(-0.1, 0.1, 28)
    power[6] += 40
    return {
        "date": [f"2026-03-{day:02}" for day in range(1, 29)],
        "batch": [f"B-{i}" for i in range(28)],
        "load": [None if i == 3 else value for i, value in enumerate(load.tolist())],
        "power": power.tolist(),
        "shift": shift.tolist(),
    }


def as_csv(path, table):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([list(table), *zip(*table.values(), strict=True)])
    return str(path)


def test_bare_arrays_give_the_librarys_fits_side_by_side():
    result = answer("regression", {"x": PILOT["X"], "y": PILOT["y"], "compare": list(METHODS), "level": 90})
    assert_matches(result["coef"], PILOT["expected"]["mm"]["coef"], 1e-4)
    assert_allclose(
        [result["lower"], result["upper"]], robust_regression(PILOT["X"], PILOT["y"]).interval(0.9)
    )
    assert result["outlier_rows"] == [1, 6]
    assert [result["outlier_map"]["kinds"][row] for row in (0, 1, 5)] == [
        "vertical",
        "regular",
        "bad_leverage",
    ]
    assert {fit["method"] for fit in result["comparison"]} == set(METHODS)
    for fit in result["comparison"]:
        assert_allclose(fit["coef"], robust_regression(PILOT["X"], PILOT["y"], method=fit["method"]).coef)


def test_by_default_factors_are_used_and_names_and_dates_are_not(plant):
    new = [{"shift": "night", "load": 1}, {"shift": "day", "load": None}]
    result = answer("regression", {"data": plant, "predict": new})
    assert result["coefficients"] == pytest.approx({"(intercept)": 3, "load": 2, "shift=night": 5}, abs=0.1)
    assert (result["response"], result["input"]["unused"]) == ("power", ["date", "batch"])
    assert (result["rows_left_out"], result["outlier_rows"], result["fitted"][3]) == ([4], [7], None)
    assert result["prediction"]["values"] == [pytest.approx(10, abs=0.1), None]


def test_depth_and_sensitivity_curves():
    pilot = CASES["pilot"]
    request = {
        "x": pilot["X"],
        "y": pilot["y"],
        "compare": ["ls"],
        "depth_of": pilot["expected"]["ls"]["coef"],
    }
    result = answer("regression", request | {"sensitivity": "y"})
    assert result["depth"] == {"depth": 6, "exact": True}
    change = {name: np.array(curve)[:, 0] for name, curve in result["sensitivity"]["change"].items()}
    assert_allclose(np.diff(change["ls"], 2), 0, atol=1e-8)
    assert change["ls"][-1] > 10
    assert change["mm"][0] == pytest.approx(change["mm"][-1], abs=1e-6)


def test_an_exact_fit_has_valid_json():
    case = EDGE_CASES["exact_fit"]
    result = answer("regression", {"x": case["X"], "y": case["y"]})
    assert (result["exact_fit"], result["scale"], result["standard_errors"]) == (True, 0, None)
    assert result["outlier_rows"] == [row + 1 for row in case["flagged"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "shift"}, "'shift' holds text"),
        ({"y": "power", "x": ["power"]}, "both the response and a predictor"),
        ({"x": ["batch"], "y": "power"}, "'batch' has 28 levels"),
        ({"ignore": ["load", "shift"]}, "no column is left to predict 'power'"),
        ({"sensitivity": "shift"}, "the response or a numeric predictor"),
        ({"predict": {"load": [1], "shift": ["noon"]}}, "has not seen the level 'noon'"),
    ],
)
def test_what_cannot_be_done_is_named(plant, options, message):
    with pytest.raises(InputError, match=message):
        answer("regression", {"data": plant, **options})


def test_the_command_prints_a_summary_and_writes_each_row(plant, tmp_path):
    source, rows = as_csv(tmp_path / "plant.csv", plant), tmp_path / "rows.csv"
    options = ["--y", "power", "--compare", "ls,lts", "--sensitivity", "load"]
    printed = CliRunner().invoke(main, ["regress", source, *options]).output
    for part in ("shift=night", "vertical outliers 1,", "Methods side by side", "along load", "left out: 4."):
        assert part in printed
    assert CliRunner().invoke(main, ["regress", source, "--csv", str(rows)]).exit_code == 0
    kinds = [row["kind"] for row in csv.DictReader(rows.read_text().splitlines())]
    assert (len(kinds), kinds[3], kinds[6]) == (28, "missing", "vertical")


def test_the_endpoint_and_the_command_agree(plant, tmp_path, service):
    command = CliRunner().invoke(main, ["regress", as_csv(tmp_path / "plant.csv", plant), "--json"])
    response = service.http.post("/v1/regression", json={"data": plant}, timeout=120)
    assert response.json()["coefficients"] == pytest.approx(json.loads(command.stdout)["coefficients"])
    collinear = EDGE_CASES["collinear"]
    refusal = service.http.post(
        "/v1/regression", json={"x": collinear["X"], "y": collinear["y"]}, timeout=120
    )
    assert refusal.status_code == 422
    assert "collinear" in refusal.json()["detail"]
