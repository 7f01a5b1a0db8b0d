"""The quick ways to read cells agree with the plain ones, and a gap changes no other cell."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from depthwatch.errors import InputError
from depthwatch_service.tables import numbers, read_table
from depthwatch_service.tables.cells import all_bytes, end_in_digits

GAPS = ["", "NA", "NaN", "nan", "-nan", " NaN ", "n.a.", "-", "null"]
FORMS = ["{:.0f}", "{:.3f}", "{:,.2f}", "{:9.1f}", "{:.1f} ", "{:.2e}", "{:.1f} kg", "kg{:+.2f}", "{:.0f}."]
ODD = [*GAPS, None, "inf", "12 g", "5kgkg", "-kg5", "7  kg", "kg", "(4)", "4-", "1 234", "\u22123", "0x10"]


def table(**columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return read_table("".join("\t".join(row) + "\n" for row in rows).encode())


@pytest.mark.parametrize("gap", GAPS)
def test_a_gap_does_not_settle_a_doubtful_comma(gap):
    counts = ["980", gap, "1,242", "17"]
    assert_array_equal(table(n=counts, v=["0.5"] * 4).numbers("n"), [980, np.nan, 1242, 17])
    assert_array_equal(table(n=counts, v=["0,5"] * 4).numbers("n"), [980, np.nan, 1.242, 17])
    with pytest.raises(InputError, match="line 4, column 'n': '1,242' may hold a decimal mark"):
        table(n=counts, v=["1"] * 4).numbers("n")


@pytest.mark.parametrize("gap", GAPS)
def test_a_gap_does_not_settle_a_doubtful_point(gap):
    found = table(n=["980", gap, "1.242", "17"], v=["0,5"] * 4)
    assert_array_equal(found.numbers("n"), [980, np.nan, 1242, 17])


def test_one_late_cell_settles_a_long_doubtful_column():
    found = table(n=["21.345"] * 3000 + ["21.5", "21.345"], v=["0,5"] * 3002)
    assert_array_equal(found.numbers("n")[-2:], [21.5, 21.345])


@pytest.mark.parametrize("gap", GAPS)
def test_a_gap_among_times_and_truths_is_missing(gap):
    found = table(t=["1970-01-02T00:00Z", gap, " 1970-01-01T02:00+01:00"], b=["TRUE ", gap, "false"], v="123")
    assert_array_equal(found.times(), [86_400, np.nan, 3600])
    assert_array_equal(found.numbers("b"), [1, np.nan, 0])


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("form", FORMS)
def test_the_quick_ways_read_what_the_pattern_reads(form, mark):
    rng = np.random.default_rng(FORMS.index(form))
    spelling = str.maketrans(".,", ",." if mark == "," else ".,")
    unit = "kg" if "kg" in form else ""
    for odd in ODD:
        written = [form.format(value).translate(spelling) for value in rng.normal(0, 900, 300)]
        for place in rng.integers(0, 300, 3):
            written[place] = odd
        whole = pa.array(written, pa.string())
        expected = numbers._read_by_pattern(whole, mark, unit)
        assert np.isnan(expected).sum() <= 3
        pieces = pa.chunked_array([whole[:7], whole[:0], whole[7:]])
        assert_array_equal(numbers.read_numbers(pieces, mark, unit), expected)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("unit", ["", "$", "€", "m3", "m2/s", "EUR", "sec"])
def test_reading_by_shape_agrees_with_the_pattern_on_any_cell(unit, mark):
    rng = np.random.default_rng(len(unit))
    spelling = str.maketrans(".,", ",." if mark == "," else ".,")
    bodies = [
        "{:,.2f}",
        "{:,.0f}",
        "{:.17f}",
        "{:.2e}",
        "{:.1E}",
        "{:09,.0f}",
        "{:017.0f}e5",
        "{:.0f}e\u22120",
    ]
    dresses = ["{n}", "{u}{n}", "-{u} {n}", "({n} {u})", " {n}\xa0{u}", "\u2212{n}{u}", "{n}{u}-", "{u}-{n}"]
    slips = ["", "", "", "", "0", "7", "\uff17", " ", ",", ".", "e", "-", "'", unit]
    written = [None, "", "inf", "NA"]
    for value in rng.choice([0, 1, 1, 1, 1], 5000) * 10 ** rng.uniform(-3, 18, 5000):
        cell = rng.choice(dresses).format(n=rng.choice(bodies).format(value).translate(spelling), u=unit)
        place = rng.integers(len(cell) + 1)
        written.append(cell[:place] + rng.choice(slips) + cell[place:])
    cells = pa.array(written, pa.string())
    expected = numbers._read_by_pattern(cells, mark, unit)
    assert 0.3 < np.isnan(expected).mean() < 0.7
    assert_array_equal(numbers._read_by_shape(cells, mark, unit), expected)


@pytest.mark.parametrize("written", [[], [""], [None, ""], ["1", "", None, "é", "x2", "3%", "/", ":", "0"]])
def test_the_bytes_of_sliced_and_empty_cells(written):
    for start in (0, 1):
        cells, kept = pa.array(written, pa.string())[start:], [cell or "" for cell in written[start:]]
        assert end_in_digits(cells).tolist() == [cell[-1:].isdecimal() for cell in kept]
        assert all_bytes(cells) == "".join(kept).encode()
