"""Scatter, depth, comparison and projection give the library's results through HTTP and the command line."""

import csv
import json
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import depthwatch
from depthwatch.depth import KINDS, bagplot
from depthwatch.scatter import METHODS
from depthwatch_service.analyses import multivariate, running, scatter
from depthwatch_service.cli import main

ROWS = np.random.default_rng(6).normal(size=(60, 3)).round(4)
ROWS[:, 1] += 3 * ROWS[:, 0]
ROWS[9] = [-1.5, 4.5, 0]  # ordinary in each column, but against the others' pattern
ROWS[19, 2] = 12
ROWS[4, 1] = np.nan
OTHER = 2 * np.random.default_rng(7).normal(size=(50, 3)).round(4) + 1


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("rows.csv", ROWS, delimiter=",", header="flow,power,heat", comments="")
    np.savetxt("other.csv", OTHER[:, ::-1], delimiter=",", header="heat,power,flow", comments="")


def run(line, code=0):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def saved(line):
    run(f"{line} --csv out.csv")
    return list(csv.DictReader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines()))


def inline(rows):
    return np.where(np.isnan(rows), None, rows).tolist()


def floats(values):
    return np.array(values, dtype=float)


def test_the_options_offer_what_the_library_has():
    assert get_args(multivariate.DepthKind) == KINDS
    assert get_args(scatter.Options.model_fields["method"].annotation) == METHODS


def test_the_endpoints_give_the_library_results(service):
    def post(name, **options):
        response = service.http.post(f"/v1/{name}", json={"data": inline(ROWS), **options}, timeout=300)
        assert response.status_code == 200, response.text
        return response.json()

    answer, fit = post("scatter"), depthwatch.robust_scatter(ROWS)
    assert_allclose(answer["scatter"], fit.scatter)
    assert (answer["outlier_rows"], answer["left_out"]) == (fit.outlier_rows.tolist(), [5])
    depth = post("depth", reference=OTHER.tolist(), kind="halfspace")["depth"]
    assert_allclose(floats(depth), depthwatch.data_depth(ROWS, OTHER, kind="halfspace").depth)
    assert (
        post("compare", reference=OTHER.tolist())["p_values"]
        == depthwatch.compare_samples(ROWS, OTHER).p_values
    )
    assert_allclose(floats(post("projection")["coordinates"]), depthwatch.project(ROWS).coordinates)


def test_the_endpoints_refuse_with_a_reason(service):
    few = service.http.post("/v1/scatter", json={"data": ROWS[:4].tolist()}, timeout=300)
    assert (few.status_code, "too few rows" in few.json()["detail"]) == (422, True)
    request = {"data": np.tile(OTHER, (40, 1)).tolist(), "kind": "simplicial", "exact": True}
    assert service.http.post("/v1/depth", json=request, timeout=300).status_code == 413


def test_scatter_names_the_odd_rows_and_their_columns():
    assert "Left out for missing cells: 1 of 60 rows (5)" in run("scatter rows.csv")
    rows = saved("scatter rows.csv")
    assert [rows[i]["outlier"] for i in (4, 9, 19)] == ["", "true", "true"]
    assert (
        sum(row["outlier"] == "false" for row in rows) == 59 - depthwatch.robust_scatter(ROWS).outliers.sum()
    )
    assert rows[9]["oddest_column"] in ("flow", "power")
    assert (rows[19]["row"], rows[19]["oddest_column"]) == ("20", "heat")


def test_scatter_reports_an_exact_fit():
    Path("tied.csv").write_text("level\n" + "2\n" * 7 + "3\n5\n9\n")
    assert "level = 2 in 7 of 10 rows" in run("scatter tied.csv")
    answer = json.loads(run("scatter tied.csv --json"))
    assert (answer["rank"], answer["exact_fit"]["offsets"], answer["outlier_rows"]) == (0, [2], [8, 9, 10])


def test_depth_gives_what_a_picture_needs():
    line = "depth rows.csv --ignore heat --median --region 0.5 --curves --contours 0.5,0.9 --bagplot"
    assert "Rows beyond the bagplot's fence" in run(line)
    answer = json.loads(run(f"{line} --json"))
    assert_allclose(answer["bagplot"]["bag"], bagplot(ROWS[:, :2]).bag)
    assert answer["contours"][0]["area"] < answer["contours"][1]["area"]
    assert (len(answer["points"]), sum(answer["region"]["inside"])) == (60, 30)
    assert "two columns, not 3" in run("depth rows.csv --bagplot", code=2)


def test_compare_matches_columns_by_name():
    line = "compare rows.csv other.csv --permutations 19"
    assert "Liu-Singh index" in run(line)
    expected = depthwatch.compare_samples(ROWS, OTHER, permutations=0).depth_in_reference
    assert_allclose([float(row["depth_in_reference"]) for row in saved(line)], expected)


@pytest.mark.parametrize(
    ("method", "heading"),
    [
        ("pca", "component_2"),
        ("robust_pca", "orthogonal_distance"),
        ("pursuit", "component_2"),
        ("sammon", "component_2"),
        ("andrews", "t=0.0000"),
        ("profiles", "heat"),
    ],
)
def test_project_writes_a_line_for_every_input_row(method, heading):
    assert "59 rows" in run(f"project rows.csv --method {method}")
    rows = saved(f"project rows.csv --method {method} --scale sd")
    assert [row[heading] == "" for row in rows] == [i == 4 for i in range(60)]


@pytest.mark.parametrize("name", ["scatter", "depth", "compare", "projection"])
def test_a_counter_is_left_out_unless_it_is_named(name):
    def ask(counters, **options):
        tables = [{**counter, "a": OTHER[:, 0].tolist(), "b": OTHER[:, 1].tolist()} for counter in counters]
        second = {"reference": tables[1]} if name in ("depth", "compare") else {}
        return running.answer(name, {"data": tables[0], **second, **options})

    counters = [{"time": [46106 + i / 4 for i in range(first, first + 50)]} for first in (0, 50)]
    counted, plain = ask(counters), ask([{}, {}])
    assert counted["input"]["unused"] == ["time"]
    assert counted | {"input": None} == plain | {"input": None}
    assert ask(counters, columns=["time", "a"])["input"]["used"] == ["time", "a"]


@pytest.mark.parametrize(
    "tables",
    [
        {"data": {"time": OTHER[:, 0].tolist(), "a": OTHER[:, 1].tolist()}},
        {"data": {"year": list(range(1950, 2000)), "a": OTHER[:, 1].tolist()}},
        {"data": {"time": sorted(OTHER[:, 0].tolist())}},
        {
            "data": {"time": [1, 2, 3], "a": [0, 1, 0]},
            "reference": {"time": OTHER[:, 0].tolist(), "a": OTHER[:, 1].tolist()},
        },
    ],
    ids=["it falls too", "a year", "the only column", "a few rows that rise by chance"],
)
def test_a_measurement_named_like_a_counter_is_used(tables):
    assert running.answer("depth", tables)["input"]["unused"] == []
