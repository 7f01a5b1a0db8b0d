"""Where a table starts: its names, and the lines around them that are not data."""

import pytest

from depthwatch.errors import InputError
from depthwatch_service.tables import read_table

VALUES = [1200.5, 1310.25, 1420.75, 1530.5]
FORMS = ["{} kg", "{}°C", "{} m³/h", "¥{}", "({} kW)", "{}\u00a0‰"]


def read(*lines):
    return read_table("".join(f"{line}\n" for line in lines).encode())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("width", [1, 2, 3])
def test_amounts_without_a_header_keep_their_first_row(form, width):
    table = read(*(";".join([form.format(value)] * width) for value in VALUES))
    assert table.names == ("x1", "x2", "x3")[:width]
    assert abs(table.numbers("x1")).tolist() == VALUES


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("names", [("a", "b"), ("1M", "10Y")])
def test_amounts_keep_their_header(form, names):
    table = read(";".join(names), *(";".join([form.format(value)] * 2) for value in VALUES))
    assert table.names == names
    assert abs(table.numbers(names[1])).tolist() == VALUES


def test_curly_apostrophes_and_month_names_make_no_header():
    table = read(*(f"{day} Mar 2026;1\u2019{day}0.5" for day in (25, 26, 27)))
    assert table.numbers("x2").tolist() == [1250.5, 1260.5, 1270.5]


@pytest.mark.parametrize("cell", ["?", "--", "n.a.", "missing", "-inf", "#DIV/0!", "#NAME?"])
def test_a_failed_first_cell_makes_no_header(cell):
    table = read(f"{cell},2.5", "1.5,3.5", "2.5,4.5")
    assert table.numbers("x2").tolist() == [2.5, 3.5, 4.5]


@pytest.mark.parametrize("names", [("inf",), ("missing",), ("inf", "missing"), ("gdp", "inf")])
def test_names_may_read_like_failed_cells(names):
    assert read(",".join(names), *[",".join(["1.5"] * len(names))] * 3).names == names


@pytest.mark.parametrize("name", ["time", "Timestamp", "Date/Time", "Time (UTC)", "Datum"])
@pytest.mark.parametrize(
    "details",
    [["Station,North"], ["Station,North", "Operator,Night shift"], ["Site:,Mill", "Serial:,12", "Rate:,60"]],
)
def test_details_as_wide_as_the_table_are_not_its_header(name, details):
    table = read(*details, f"{name},flow", *(f"2026-03-{day},{day}.5" for day in range(13, 23)))
    assert table.names == (name, "flow")
    assert table.numbers("flow").tolist() == [day + 0.5 for day in range(13, 23)]


@pytest.mark.parametrize("head", [("ts,v", "timestamp,double"), ("time,v", "date,m"), ("batch,v", "t,kg")])
def test_units_that_speak_of_time_stay_units(head):
    assert read(*head, "1,2.5", "2,3.5", "3,4.5").names == tuple(head[0].split(","))


@pytest.mark.parametrize(
    "head",
    [
        ["TOA5,Site,CR1000,12,Std.32,CPU:a,5,Min", "TIMESTAMP,BattV,AirT", "TS,Volts,Deg C", ",Avg,Avg"],
        ["Price,Close,High", "Ticker,ACME,ACME", "Date,,"],
    ],
    ids=["a data logger", "a data frame with two levels of names"],
)
def test_a_header_may_have_three_lines(head):
    table = read(*head, *(f"2026-03-{day},{day}.5,2" for day in range(13, 23)))
    assert table.numbers(table.names[1]).tolist() == [day + 0.5 for day in range(13, 23)]
    assert len(table.times()) == 10
    assert f"Line {len(head)} was taken as more of the header and left out." in table.notes


def test_a_third_line_that_could_be_the_header_is_not_guessed_at():
    table = read("Station,North", "Operator,Night", "flow,level", *["1.5,2.5"] * 9)
    with pytest.raises(InputError, match="give --header-row 3"):
        table.numbers("North")


@pytest.mark.parametrize("beside", [",2.5", ",2.5 kg"])
def test_labels_that_look_like_amounts_make_no_header(beside):
    assert len(read(*(label + beside for label in ["2b", "1a", "3c", "2a", "3a", "4b"]))) == 6


@pytest.mark.parametrize("cell", ["?", "--", "n.a."])
@pytest.mark.parametrize("row", [0, 1])
def test_a_missing_cell_beside_a_label_makes_no_header(cell, row):
    assert len(read(*(f"pump,{cell if place == row else 2.5}" for place in range(6)))) == 6
