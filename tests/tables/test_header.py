"""Where a table starts: its names, and the lines around them that are not data."""

import pytest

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
