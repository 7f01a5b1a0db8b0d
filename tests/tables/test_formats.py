"""JSON, NDJSON, workbooks and Parquet; reading in blocks; writing CSV."""

import csv
import gzip
import io
import subprocess
import sys
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from depthwatch.errors import InputError
from depthwatch_service.tables import ReadOptions, read_blocks, read_table, source, table_from_json, write_csv

FRAME = pd.DataFrame(
    {
        "when": pd.to_datetime(["2026-03-12 00:00", "2026-03-13 06:30"]),
        "flow": [1.5, None],
        "site": ["a", "b"],
    }
)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


SHEET = [
    ["Report"],
    [],
    list(FRAME),
    [date(2026, 3, 12), 1.5, "a"],
    [datetime(2026, 3, 13, 6, 30), None, "b"],
]
FORMS = {
    "records": FRAME.to_json(orient="records", date_format="iso").encode(),
    "indented records": FRAME.to_json(orient="records", date_format="iso", indent=2).encode("utf-8-sig"),
    "split": FRAME.to_json(orient="split", date_format="iso").encode(),
    "keyed by index": FRAME.to_json(date_format="iso").encode(),
    "columns": b'{"when": ["2026-03-12", "2026-03-13T06:30"], "flow": ["1.5", null], "site": ["a", "b"]}',
    "ndjson": FRAME.to_json(orient="records", date_format="iso", lines=True).encode(),
    "parquet": FRAME.to_parquet(),
    "parquet with an index and categories": FRAME.astype({"site": "category"}).set_index("when").to_parquet(),
    "gzipped parquet": gzip.compress(FRAME.to_parquet()),
    "xlsx": workbook(cover=[["Read me"], ["Exported in March"]], data=SHEET),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_table(form):
    for table in (read_table(FORMS[form]), *read_blocks(FORMS[form])):
        assert set(table.names) == set(FRAME)
        assert table.times().tolist() == [1773273600, 1773383400]
        assert_array_equal(table.numbers("flow"), [1.5, np.nan])
        assert table.labels("site").tolist() == ["a", "b"]


def test_sheets_are_chosen_by_name_and_strays_named_by_row():
    book = workbook(first=SHEET, second=[["v"], [1], ["oops"], [2.5]])
    assert "--sheet" in read_table(book).notes[0]
    with pytest.raises(InputError, match="row 3, column 'v': 'oops'"):
        read_table(book, ReadOptions(sheet="Second")).numbers("v")
    with pytest.raises(InputError, match="no sheet 'third'"):
        read_table(book, ReadOptions(sheet="third"))


def test_a_sheets_own_numbers_are_not_reread_when_one_cell_is_text():
    book = workbook(data=[["v"], [1.234], ["2,5"], ["3,5"], [4.125]])
    assert read_table(book).numbers("v").tolist() == [1.234, 2.5, 3.5, 4.125]


def test_nested_objects_become_columns_and_absent_keys_missing_cells():
    table = table_from_json([{"pump": {"flow": 1, "heat": 2}}, {"pump": {"flow": 3}}])
    assert_array_equal(table.matrix(["pump.flow", "pump.heat"]), [[1, 2], [3, np.nan]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[[1, 2], [3]]", "row 2 has 1 values"),
        (b'{"a": [1, 2], "b": [1]}', "column 'b' has 1 values"),
        (b'{"a": [1, NaN]}', "line 1.*null"),
        (b'{"a": 1}\n\n{"a": 2\n', "line 3"),
        (b'[[1, 2], [3, "x"], [4, 5]]', "row 2, column 'x2': 'x'"),
        (b"[[]]", "no rows"),
        (b"[]", "no rows"),
    ],
)
def test_bad_json_names_its_place(content, message):
    with pytest.raises(InputError, match=message):
        table = read_table(content)
        table.matrix(table.names)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"a\n" + b"0\n" * 60_000, mtime=0),
        pd.DataFrame({"a": np.zeros(60_000)}).to_parquet(),
        workbook(a=[[0]] * 4000),
    ],
    ids=["gzip", "parquet", "xlsx"],
)
def test_a_small_file_that_unpacks_past_the_limit_is_refused(content):
    assert len(content) < 50_000
    with pytest.raises(InputError, match="limit of 100,000 bytes"):
        read_table(content, max_bytes=100_000)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 701)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_blocks_join_up_to_the_whole_table(small_blocks, encoding):
    """The date order and the decimal mark show only late in the file, and cells straddle the cuts."""
    lines = [f'{1 + i // 10:02}/03/2026;{1 + i},{125 if i < 150 else 5};"é\r\n{i}"' for i in range(200)]
    content = "\r\n".join(["Title", "day;v;note", *lines]).encode(encoding)
    blocks = list(read_blocks(content))
    assert len(blocks) > 5
    assert np.concatenate([b.numbers("v") for b in blocks]).tolist() == [
        1 + i + (0.125 if i < 150 else 0.5) for i in range(200)
    ]
    assert np.concatenate([b.times() for b in blocks]).tolist() == [
        1772323200 + 86400 * (i // 10) for i in range(200)
    ]
    assert np.concatenate([b.labels("note") for b in blocks]).tolist() == [f"é\n{i}" for i in range(200)]


def test_a_stray_in_a_late_block_has_its_line(small_blocks):
    content = ("a,b\n" + "1.5,2\n\n" * 500 + "3,oops\n").encode()
    with pytest.raises(InputError, match="line 1002, column 'b'"):
        for block in read_blocks(content):
            block.matrix(["a", "b"])


def test_a_slow_pipe_gives_its_rows_as_they_come():
    program = "import depthwatch_service.tables as t\nfor b in t.read_blocks('-'): print(len(b), flush=True)"
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        child.stdin.write(b"a,b\n" + b"1,2\n" * 8 + b"3,")
        assert child.stdout.readline() == b"8\n"
        child.stdin.write(b"4\n")
        assert child.stdout.readline() == b"1\n"


def test_written_text_never_becomes_a_formula_and_numbers_keep_every_digit():
    output = io.StringIO()
    texts = ["=1+1", "+x", "-y", "@z", " =a", "\t=b", "plain\r=c", None]
    numbers = np.array([-1.5, 0.1 + 0.2, np.nan, 1e-300, 0, 1, 2, 3])
    write_csv(output, [("=name", texts), ("v", numbers)])
    header, *rows = csv.reader(io.StringIO(output.getvalue()))
    assert header == ["'=name", "v"]
    assert [row[0] for row in rows] == ["'=1+1", "'+x", "'-y", "'@z", "' =a", "'\t=b", "plain\n=c", ""]
    assert_array_equal([float(row[1] or "nan") for row in rows], numbers)


@pytest.mark.parametrize("numbers", [[0.5, 2.5, 7.0], [0, 1, 1]])
@pytest.mark.parametrize("flag", [True, False])
def test_a_boolean_among_json_numbers_is_not_taken_for_one(numbers, flag):
    assert_array_equal(table_from_json({"a": numbers * 20}).numbers("a"), numbers * 20)
    with pytest.raises(InputError, match="row 61"):
        table_from_json({"a": [*numbers * 20, flag]}).numbers("a")


@pytest.mark.parametrize(
    "above", ["```json\n", "\n// pump 7\n\n// raw\n", "# pump 7\n", "/* pump 7,\n raw */ "]
)
@pytest.mark.parametrize(
    "body", ['{"a": 1, "b": 2}\n' * 9, '{\n"a": [1, 2],\n"b": [3, 4]\n}', "[1, 2]\n" * 9]
)
def test_json_under_a_comment_or_a_fence_is_not_taken_for_csv(above, body):
    with pytest.raises(InputError, match="comments or Markdown fences"):
        read_table((above + body).encode())
    assert read_table(f"{above}\na,b\n1,2\n3,4\n5,6\n".encode()).numbers("b").tolist() == [2, 4, 6]


def test_the_fence_that_ends_a_csv_is_named():
    with pytest.raises(InputError, match="line 6 is a Markdown fence"):
        read_table(b"```csv\na,b\n1,2\n3,4\n5,6\n```\n")


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ({"b": 4, "a": 3}, {"a": [1, 3], "b": [2, 4]}),
        ({"a": 3, "c": 4}, {"a": [1, 3], "b": [2, np.nan], "c": [np.nan, 4]}),
        ({"a": 3, "b": 4, "c": 5}, {"a": [1, 3], "b": [2, 4], "c": [np.nan, 5]}),
        ({"b": 4}, {"a": [1, np.nan], "b": [2, 4]}),
    ],
)
def test_objects_are_read_by_key_whatever_keys_they_have(second, expected):
    table = table_from_json([{"a": 1, "b": 2}, second])
    assert table.names == tuple(expected)
    assert_array_equal(table.matrix(table.names).T, list(expected.values()))


@pytest.mark.parametrize(
    "rows", [[dict.fromkeys(map(str, range(10_001)), 1)] * 2, [{str(j): 1} for j in range(10_001)]]
)
def test_objects_with_too_many_keys_are_refused_for_that(rows):
    with pytest.raises(InputError, match="10,001 columns; the limit is 10,000"):
        table_from_json(rows)
