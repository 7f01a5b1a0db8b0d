"""The delimiter is found whatever signs the cells hold."""

import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from depthwatch.errors import InputError
from depthwatch_service.tables import ReadOptions, read_table


def saved(rows, delimiter, title=""):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return (title + file.getvalue()).encode()


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "cell", ["2026-03-25 10:00:00,123", "Mar 25, 2026", "Doe, J", "a;b;c", "a|b", "a,\nb"]
)
@pytest.mark.parametrize("title", ["", "Pump 3, March\n\n"])
@pytest.mark.parametrize("n", [2, 300])
def test_a_sign_in_a_cell_of_every_row_is_not_the_delimiter(delimiter, cell, title, n):
    table = read_table(saved([("note", "v"), *[(cell, i + 0.5) for i in range(n)]], delimiter, title))
    assert list(table.names) == ["note", "v"]
    assert_array_equal(table.numbers("v"), np.arange(n) + 0.5)


def test_commas_before_spaces_separate_cells_that_hold_other_signs():
    table = read_table(b"tags, v\n" + b"a;b, 1.5\n" * 30)
    assert table.numbers("v").tolist() == [1.5] * 30


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v\n242,58 €\n1.007,5 €\n3,25 €\n", [242.58, 1007.5, 3.25]),
        ("v\n1,234.50\n345.25\n1,234,567.00\n", [1234.5, 345.25, 1234567]),
        ('v\n2,5\nNA\n""\nNA\n7,25\n', [2.5, np.nan, np.nan, np.nan, 7.25]),
        ('"v"\n"39,08"\n"71,14"\n', [39.08, 71.14]),
        ('v\n"1,234.50"\n"2,000.25"\n', [1234.5, 2000.25]),
        ('"Flow, net"\n1.5\n2.5\n', [1.5, 2.5]),
        ("Pump 3, March\nv\n1.5\n2.5\n", [1.5, 2.5]),
        ("2026 data\n\nv\n1,5\n2,5\n", [1.5, 2.5]),
        ("# 2026\n\nv\n1,5\n2,5\n", [1.5, 2.5]),
    ],
)
def test_a_single_column_is_not_split(text, expected):
    table = read_table(text.encode())
    (name,) = table.names
    assert_array_equal(table.numbers(name), expected)


@pytest.mark.parametrize(
    "form", ["{}", "{}%", "{} kg", "{}kg", "{}°C", "{}$", "{} m3/h", "{}\xa0€", "€{}", "€ {}", "{}E+00"]
)
@pytest.mark.parametrize("number", ["1234,5", "1.234,5", "1 234,5", "1\u202f234,5", "1'234,5", "1,234.5"])
@pytest.mark.parametrize(("sign", "factor"), [("{}", 1), ("-{}", -1), ("\u2212{}", -1), ("({})", -1)])
def test_no_form_of_number_splits_a_single_column(form, number, sign, factor):
    cell = sign.format(form.format(number))
    assert read_table(f"v\n{cell}\n{cell}\n".encode()).numbers("v").tolist() == [factor * 1234.5] * 2


@pytest.mark.parametrize(
    ("text", "decimal"), [(b"Pump\n1,5\n2,7\n", "point"), (b"Pump\n1,5.0\n2,7.0\n", None)]
)
def test_two_columns_under_a_title_stay_two(text, decimal):
    table = read_table(text, ReadOptions(decimal=decimal))
    assert table.matrix(table.names).tolist() == [[1, 5], [2, 7]]


@pytest.mark.parametrize("text", [b"Pump 3, March\nsite,v\na,1.5\nb,2.5\n", b"Pump 3\nv\n1,5\n2,5\n"])
def test_a_title_as_wide_as_the_table_gets_the_option_that_settles_it(text):
    table = read_table(text)
    with pytest.raises(InputError, match="if it is the column's name, give --header-row 2"):
        table.numbers(table.names[-1])
    assert read_table(text, ReadOptions(header_row=2)).numbers("v").tolist() == [1.5, 2.5]


@pytest.mark.parametrize("delimiter", ";\t|")
def test_the_comma_of_a_title_is_not_the_delimiter(delimiter):
    table = read_table(saved([("who", "v"), *[("Doe, J", 1.5)] * 30], delimiter, "Pump 3, March\n"))
    assert table.numbers("v").tolist() == [1.5] * 30


@pytest.mark.parametrize(
    "text",
    [
        "1, 2\n",
        "\n" * 230 + "a;b\n1;2\n",
        ",".join(letter * 100_000 for letter in "abcdefghi") + "\n1,2,3,4,5,6,7,8,9\n",
    ],
    ids=["one line", "blank lines first", "a vast header"],
)
def test_the_first_line_decides_where_no_other_is_in_view(text):
    table = read_table(text.encode())
    assert table.matrix(table.names[:2]).tolist() == [[1, 2]]


def test_a_word_after_a_tab_is_no_unit():
    assert read_table(b"Pump\n1,5\tok\n2,5\tbad\n3,5\tok\n").numbers("x1").tolist() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a;b\n1;2\n3;4\nEnd of export\nby logger\n", 4),
        ("a,b\n1,2\n3\n4\n5\n", 3),
        ("at;v\n" + "10:00:00,123;1\n" * 20 + "10:00:00,123;1;9\n" + "10:00:00,123;1\n" * 20, 22),
    ],
)
def test_a_ragged_table_is_refused_and_not_read_by_another_sign(text, line):
    with pytest.raises(InputError, match=f"line {line} has . cells? where the table has 2"):
        read_table(text.encode())
