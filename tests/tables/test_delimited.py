"""Text files as people save them give the clean file's table, or a message that names the cause."""

import gzip
from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from depthwatch.errors import InputError
from depthwatch_service.tables import ReadOptions, read_table
from depthwatch_service.tables.text import count_lines

ROWS = [
    ("2026-03-12", "1.5", "1200", "Köln"),
    ("2026-03-13", "-2.25", "35", "Oslo"),
    ("2026-03-14", "", "7", "Oslo"),
]
HEADER = ("Day", "Flow °C", "Count", "Site")


def written(delimiter=",", mark=".", rows=(HEADER, *ROWS), cell="{}"):
    return "".join(delimiter.join(cell.format(c.replace(".", mark)) for c in row) + "\n" for row in rows)


def read(text, **options):
    return read_table(text.encode() if isinstance(text, str) else text, ReadOptions(**options))


def column(cells, **options):
    text = "name;v\n" + "".join(f"r{i};{cell}\n" for i, cell in enumerate(cells))
    return read(text, **options).numbers("v")


def epoch(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


CLEAN, GERMAN = written(), written(";", ",")
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs and decimal commas": written("\t", ","),
    "pipes": written("|"),
    "quoted decimal commas": written(",", ",", cell='"{}"'),
    "space after the comma": written(", "),
    "space before the quote": written(", ", cell='"{}"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": written("\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": written("\t").encode("utf-16-le"),
    "utf-8 that windows could have written": ("\u22121\n" + CLEAN).encode(),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(GERMAN.encode(), mtime=0),
    "title": "Plant 3, March\n" + GERMAN,
    "padded title and gap": "Plant 3;;;\n;;;\n" + GERMAN,
    "export details": "Exported,2026-04-01\nBy,logger 7\n\n" + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "group names": ",Readings,,Place\n" + CLEAN,
    "units": written(rows=[HEADER, ("", "l/s", "pcs", ""), *ROWS]),
    "empty rows": CLEAN.replace("\n2026-03-13", "\n\n  \n,,,\n2026-03-13") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": written(rows=[HEADER, *[(*row, "") for row in ROWS]]),
    "total": CLEAN + "Total,-0.75,1242,\n",
    "frame index": written(rows=[("", *HEADER), *[(str(i), *row) for i, row in enumerate(ROWS)]]),
    "names in other case and spacing": CLEAN.replace("Flow °C,Count", " FLOW  °c ,count "),
    "NA": CLEAN.replace("14,,", "14,NA,"),
    "dash for nothing": CLEAN.replace("14,,", "14, - ,"),
    "grouped thousands": GERMAN.replace("1200", "1.200"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(how):
    table = read(SAVED[how])
    assert len(table.names) == 4
    assert_array_equal(table.times(), [epoch(2026, 3, day) for day in (12, 13, 14)])
    assert_array_equal(table.matrix(["flow °C", "COUNT"]), [[1.5, 1200], [-2.25, 35], [np.nan, 7]])
    assert table.labels("Site").tolist() == ["Köln", "Oslo", "Oslo"]


@pytest.mark.parametrize("how", ["title", "export details", "units", "total", "frame index", "windows"])
def test_whatever_is_left_out_or_assumed_is_noted(how):
    assert len(read(SAVED[how]).notes) == 1


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,5", "7"], [1234.5, 7]),
        (["1,234.5", "1,000"], [1234.5, 1000]),
        (["1\xa0234,5", "2"], [1234.5, 2]),
        (["1'234.5", "2"], [1234.5, 2]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["\u22121,5", "(2,5)", "3-", "+4"], [-1.5, -2.5, -3, 4]),
        (["1,5E-3", "2e2"], [0.0015, 200]),
        (["$1,200.50", "-$3.00"], [1200.5, -3]),
        (["12,5 %", "7 %"], [12.5, 7]),
        (["3.5 m3/h", "4 m3/h"], [3.5, 4]),
        (["TRUE", "false", ""], [1, 0, np.nan]),
        (["#N/A", "null", "2.5", "nan"], [np.nan, np.nan, 2.5, np.nan]),
    ],
)
def test_number_formats(cells, expected):
    assert_array_equal(column(cells), expected)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2026-03-25T14:05:06.25Z", (14, 5, 6, 250_000)),
        ("2026-03-25 16:05:06+02:00", (14, 5, 6)),
        ("2026-03-25 14:05:06,5", (14, 5, 6, 500_000)),
        ("2026-03-25 14:05:06 UTC", (14, 5, 6)),
        ("2026-03-25 19:35:06 +0530", (14, 5, 6)),
        ("25.03.2026 14:05", (14, 5)),
        ("25/03/26 14:05:06", (14, 5, 6)),
        ("3/25/2026 2:05:06 PM", (14, 5, 6)),
        ("3/25/2026 12:05 AM", (0, 5)),
        ("2026/3/25", ()),
        ("25-Mar-2026", ()),
        ("March 25, 2026", ()),
        ("Wed, 25 Mar 2026 14:05:06 GMT", (14, 5, 6)),
        ("Wed Mar 25 2026 16:05:06 GMT+0200 (Eastern European Time)", (14, 5, 6)),
        ("Wed Mar 25 15:05:06 CET 2026", (14, 5, 6)),
        ("20260325T140506", (14, 5, 6)),
    ],
)
def test_date_spellings(cell, expected):
    assert_array_equal(
        column([cell, "", cell]), [epoch(2026, 3, 25, *expected), np.nan, epoch(2026, 3, 25, *expected)]
    )


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("ts", "1774396800"),
        ("Time", "1774396800000"),
        ("createdAt", "1774396800000000000"),
        ("date", "46106"),
        ("date", "20260325"),
    ],
)
def test_times_written_as_numbers(name, cell):
    assert read(f"{name},v\n{cell},1\n{cell},2\n").times().tolist() == [epoch(2026, 3, 25)] * 2


@pytest.mark.parametrize(("step", "decimals"), [(3600, 10), (3600, 5), (600, 6), (1, 10), (37, 9)])
def test_day_numbers_are_known_by_their_clock_times(step, decimals):
    table = read("time,v\n" + "".join(f"{46106 + i * step / 86400:.{decimals}f},{i}\n" for i in range(20)))
    assert table.times() == pytest.approx(epoch(2026, 3, 25) + step * np.arange(20), abs=0.5, rel=0)


@pytest.mark.parametrize("rate", [1, 10, 16, 30, 60, 128, 400, 1000, 10_000, 7.3, 7.5])
def test_seconds_are_not_taken_for_day_numbers(rate):
    seconds = 46106 + np.arange(20) / rate
    table = read("time,v\n" + "".join(f"{second:.10f},1\n" for second in seconds), time="time")
    assert table.times() == pytest.approx(seconds, abs=1e-6, rel=0)


def test_dashes_under_the_header_are_units():
    table = read("time,a,b\n,-,-\n2026-03-25,1,2\n2026-03-26,-,-\n2026-03-27,3,4\n")
    assert np.array_equal(table.numbers("a"), [1, np.nan, 3], equal_nan=True)
    assert "Line 2 was taken as a row of units and left out." in table.notes


def test_large_numbers_are_times_only_by_name_or_by_choice():
    text = "sales,v\n1774396800,1\n1774396900,2\n"
    assert read(text).times() is None
    assert read(text, time="sales").times()[0] == epoch(2026, 3, 25)


def test_years_are_numbers_until_they_are_wanted_as_time():
    table = read("Year,v\n2025,1\n2026,2\n")
    assert table.numbers("year").tolist() == [2025, 2026]
    table.take_years_as_time()
    chosen = read("Year,v\n2025,1\n2026,2\n", time="year")
    assert table.times().tolist() == chosen.times().tolist() == [epoch(2025, 1, 1), epoch(2026, 1, 1)]


def test_a_date_column_and_a_clock_column_make_one_time():
    table = read("Date,Time,v\n25.03.2026,14:05:06,1\n26.03.2026,01:00:00,2\n")
    assert table.times().tolist() == [epoch(2026, 3, 25, 14, 5, 6), epoch(2026, 3, 26, 1)]


@pytest.mark.parametrize(
    ("cells", "option", "values"),
    [
        (["1,234", "5,678"], "decimal", {"comma": 1.234, "point": 1234}),
        (["1.234", "15"], "decimal", {"comma": 1234, "point": 1.234}),
        (["03/04/2026", "05/04/2026"], "dates", {"dmy": epoch(2026, 4, 3), "mdy": epoch(2026, 3, 4)}),
        (["26-03-04", "26-03-05"], "dates", {"ymd": epoch(2026, 3, 4), "dmy": epoch(2004, 3, 26)}),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(cells, option, values):
    with pytest.raises(InputError, match=f"line 2, column 'v': '{cells[0]}'.*--{option}"):
        column(cells)
    for choice, value in values.items():
        assert column(cells, **{option: choice})[0] == value


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        (["1.5", "oops", "2"], "oops"),
        (["1.5", "2,5", "2.25"], "2,5"),
        (["1 kg", "300 g", "2 kg"], "300 g"),
        (["1.5", "#DIV/0!", "2"], "#DIV/0!"),
        (["13/01/2026", "01/14/2026", "15/01/2026"], "01/14/2026"),
        (["2026-02-27", "2026-02-30", "2026-03-01"], "2026-02-30"),
        (["2026-02-27", "May", "2026-03-01"], "May"),
    ],
)
def test_a_stray_cell_is_reported_with_its_line(cells, stray):
    with pytest.raises(InputError, match=f"line 3, column 'v': '{stray}' is not"):
        column(cells)


def test_a_stray_word_neither_removes_its_column_nor_spoils_the_others():
    table = read('Title\n\na,b,note\n1,2,"two\nlines"\n\n3,oops,x\n5,6,y\n')
    assert table.select() == ("a", "b")
    assert table.numbers("a").tolist() == [1, 3, 5]
    assert table.unused == ("b", "note")
    with pytest.raises(InputError, match="line 7, column 'b'") as error:
        table.numbers("b")
    assert (error.value.row, error.value.column) == (7, "b")


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("1,2.5\n3,4\n", ("x1", "x2"), [[1, 2.5], [3, 4]]),
        ("Run 7\n1.5,2,3\n4,5,6\n", ("x1", "x2", "x3"), [[1.5, 2, 3], [4, 5, 6]]),
        ("0,1\n0.5,2.5\n3.5,4.5\n", ("0", "1"), [[0.5, 2.5], [3.5, 4.5]]),
        ("v\n1,5\n2\n3,25\n", ("v",), [[1.5], [2], [3.25]]),
        ("Report\n\nv\n1,5\n2,5\n", ("v",), [[1.5], [2.5]]),
        ("Report for March\nv\n1.5\n2.5\n", ("v",), [[1.5], [2.5]]),
        ("a,b\n1,5\n2,5\n", ("a", "b"), [[1, 5], [2, 5]]),
        ("a, b\n1,5\n2,5\n", ("a", "b"), [[1, 5], [2, 5]]),
        ("1st,2nd\n1,5\n2,5\n", ("1st", "2nd"), [[1, 5], [2, 5]]),
        ("400nm,410nm\n1,5\n2,5\n", ("400nm", "410nm"), [[1, 5], [2, 5]]),
        ('v\n1\n""\n\n3\n', ("v",), [[1], [np.nan], [3]]),
        ("a,a\n1,2\n", ("a", "a (2)"), [[1, 2]]),
        ("a,b\n,\n1,\n2,3\n", ("a", "b"), [[1, np.nan], [2, 3]]),
        ("Site,Oslo\nRows,2\n\na,b\n1,2\n3,4\n", ("a", "b"), [[1, 2], [3, 4]]),
    ],
)
def test_the_header_is_found(text, names, values):
    table = read(text)
    assert table.names == names
    assert_array_equal(table.matrix(names), values)


def test_the_header_and_the_delimiter_can_be_given():
    table = read("x\n 2025  2026\n 10    20\n 30    40\n", header_row=2, delimiter="space")
    assert table.matrix(["2025", "2026"]).tolist() == [[10, 20], [30, 40]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3\n4,5\n6,7\n", "line 3 has 1 cell where the table has 2"),
        ("a,b\n1,2\n3,4,5\n4,5\n6,7\n", "line 3 has 3 cells"),
        ('a,b\n1,x\n2,x\n3,x\n4,x\n5,"y\n6,z\n7,z\n', "line 6 has a quote"),
        ("a,b\n1,2\n3,inf\n", "line 3, column 'b': the value is infinite"),
        ("a,b\nr1,1,2\nr2,3,4\n", "line 1 has 2 column names"),
        ("a,b\noops,1\n2,3\n4,5\n", "line 2, column 'a'"),
        ("v\n1\noops\n2\n3\n4\n", "line 3, column 'v'"),
        (gzip.compress(b"a,b\n1,2\n" * 9, mtime=0)[:-9], "cut short"),
        (b"PK\x03\x04rubbish", "not a workbook"),
        (b"PAR1\x15rubbish", "not a Parquet"),
    ],
)
def test_a_broken_file_gets_a_message(content, message):
    with pytest.raises(InputError, match=message):
        table = read(content)
        table.matrix(table.names)


def test_damaged_files_never_raise_anything_else():
    rng = np.random.default_rng(5)
    originals = [text.encode() if isinstance(text, str) else text for text in SAVED.values()]
    originals += [
        b'[{"a": 1, "t": "2026-01-02"}, {"a": 2.5}]',
        b'{"a": 1}\n{"a": [2]}\n',
        b'{"rows": [[1, 2]]}',
    ]
    readable = 0
    for _ in range(400):
        content = bytearray(originals[rng.integers(len(originals))])
        for place in rng.integers(len(content), size=3):
            content[place : place + rng.integers(2)] = bytes([rng.choice(list(b'\0\n",;.-:/ 09e([{\xff'))])
        try:
            table = read(bytes(content))
            readable += len(table.matrix(table.select())) > 0
        except InputError:
            pass
    assert readable > 20


@pytest.mark.parametrize("length", [5, 30_000])
def test_line_numbers_count_the_breaks_in_a_header_and_in_long_files(length):
    text = 'Export\n\n"Flow\nin m³",Site\n' + "1.5,Köln\n" * length + "oops,Oslo\n"
    with pytest.raises(InputError, match=f"line {length + 5},"):
        read(text).numbers("Flow in m³")
    assert count_lines(text) == text.count("\n")


def test_an_unclosed_quote_has_its_line_below_a_cell_of_several_lines():
    text = 'note,v\n"one\ntwo\nthree",1\n"open,2\n' + "some words to fill the cell,3\n" * 10_000
    with pytest.raises(InputError, match="line 5 has a quote that is never closed"):
        read(text)
