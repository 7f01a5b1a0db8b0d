"""Find where a table starts among titles, export details and a row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse

from depthwatch.errors import InputError
from depthwatch_service.tables.cells import MISSING_MARKS, NO_VALUE, check_width, from_texts
from depthwatch_service.tables.dates import mentions_time
from depthwatch_service.tables.numbers import without_common_unit

HEAD_ROWS = 1_100  # what a reader should pass: the furthest header, and rows below it

_VALUE = re.compile(r"[-+(\u2212$€£ ]*[.,]?\d([\d\s.,:/'+()%$€£-]|[eET][-+]?\d|Z$)*|true|false", re.I)
_STARTS_AS_AMOUNT = re.compile(r"\W{0,3}\d")
_ABSENT = {mark.casefold() for mark in MISSING_MARKS} | {"none"}
_DASHES = re.compile("[-\u2013\u2014]+")
_FAILED = re.compile(f"{NO_VALUE}|[-+]?inf(inity)?|#[a-z/0]+[!?]")  # or a name, unless beside a value
_TIME_NAME = re.compile(r"((date|time|stamp|datum|zeit)[ _/]?)+([(\[].*)?", re.I)
_ROWS_THAT_MAKE_A_BODY = 3


@dataclass(frozen=True, slots=True)
class Layout:
    """The column names, empty where there are none, and the index of the first row of data."""

    names: list[str]
    start: int
    notes: list[str]


def find_layout(head: Sequence[Sequence[str]], header_row: int | None) -> Layout:
    """Lay out a table from its first rows. `header_row` counts from 1, and 0 says that there is none."""
    rows = [[cell.strip() for cell in row] for row in head]
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("the file is empty")
    if header_row and header_row - 1 not in filled:
        raise InputError(f"--header-row is {header_row}, but that line is empty")
    below = [rows[index] for index in filled if index >= (header_row or 0)] or [rows[filled[-1]]]
    body = below[len(below) // 2 :][:100]
    width = Counter(len(row) for row in body).most_common(1)[0][0]
    check_width(width)
    body = [row for row in body if len(row) == width]
    plain, value_columns = rows, [j for j in range(width) if _mostly_values([row[j] for row in body])]
    if not value_columns:
        plain, value_columns = _without_units(rows, body)

    if header_row is None:
        header = _header_index(plain, width, value_columns)
    else:
        header = header_row - 1 if header_row else None
    if header is None:
        start = (
            filled[0]
            if header_row == 0
            else next(i for i in filled if _fills(plain[i], width) or i == filled[-1])
        )
        notes = [*_skipped(rows[:start]), "There is no header, so the columns are called x1, x2, ..."]
        return Layout([""] * width, start, notes)

    names, notes, start = rows[header], _skipped(rows[:header]), header + 1
    if start < len(rows) and _is_units(plain[start], value_columns):
        notes.append(f"Line {start + 1} was taken as a row of units and left out.")
        start += 1
        # A logger adds Avg,Avg and a data frame its index's name. But a row as full as the header may
        # be the true one, and so may any where details such as Station,North are as wide as the table.
        following = plain[start] if start < len(rows) and width > 2 else []
        if _is_units(following, value_columns) and _count_words(following) < _count_words(names):
            notes.append(f"Line {start + 1} was taken as more of the header and left out.")
            start += 1
    if len(names) < width and any(any(row[len(names) :]) for row in body):
        raise InputError(
            f"line {header + 1} has {len(names)} column names, but the rows below have {width} cells; "
            "name every column, or give --header-row or --delimiter",
            row=header + 1,
        )
    width = max(width, max(j for j, name in enumerate(names, 1) if name))
    return Layout([*names, *[""] * width][:width], start, notes)


def _without_units(rows: list[list[str]], body: list[list[str]]) -> tuple[list[list[str]], list[int]]:
    """Return the rows with 2.5 for 2.5 kg, and the columns that hold such amounts."""
    plain, amounts = [list(row) for row in rows], []
    for j, cells in enumerate(zip(*body, strict=True)):
        if not any(map(_STARTS_AS_AMOUNT.match, cells)):
            continue
        reaching = [row for row in plain if j < len(row)]
        bare = without_common_unit(from_texts([*cells, *(row[j] for row in reaching)]))[0].to_pylist()
        if _are_data(bare[: len(cells)]):  # all of them, or labels such as 1a, 2a and 2b would pass
            amounts.append(j)
            for row, cell in zip(reaching, bare[len(cells) :], strict=True):
                row[j] = cell if _VALUE.fullmatch(cell) else row[j]
    return plain, amounts


def _is_absent(cell: str) -> bool:
    return cell.casefold() in _ABSENT or (not cell.isalpha() and bool(re.match(NO_VALUE, cell)))


def _is_word(cell: str) -> bool:
    return not (_VALUE.fullmatch(cell) or _is_absent(cell))


def _count_words(row: list[str]) -> int:
    return len(set(filter(_is_word, row)))


def _first_to_name_time(row: list[str], earlier: list[str]) -> bool:
    """Whether a row such as time,flow is the header, and one such as Station,North only a detail."""
    all_words = all(map(_is_word, row))
    return all_words and any(map(_TIME_NAME.fullmatch, row)) and not any(map(mentions_time, earlier))


def _mostly_values(cells: list[str]) -> bool:
    others = list(filterfalse(_VALUE.fullmatch, cells))
    return len(cells) - len(others) >= max(1, sum(map(_is_word, others)))


def _are_data(cells: list[str]) -> bool:
    """Whether cells are values or stand in for them, and so are not names."""
    if not (words := list(filter(_is_word, cells))):
        return any(cells)
    return all(map(_FAILED.fullmatch, words)) and any(map(_VALUE.fullmatch, cells))


def _fills(row: list[str], width: int) -> bool:
    """Whether a row is wide enough to belong to the table, which a title is not."""
    count = sum(map(bool, row))
    return 2 * count > width or (len(row) == width and any(_VALUE.fullmatch(cell) for cell in row))


def _header_index(rows: list[list[str]], width: int, value_columns: list[int]) -> int | None:
    """The row with the most distinct words above the first few rows of values."""
    best, best_words, data_rows = None, 0, 0
    for index, row in enumerate(rows):
        if not any(row):
            continue
        over_values = [row[j] for j in value_columns if j < len(row)]
        if len(row) == width and _are_data(over_values):
            if (
                best is None
                and not data_rows
                and _numbers_the_columns(over_values, rows[index + 1 :][:20], row)
            ):
                return index
            data_rows += 1
            if data_rows == min(width + 1, _ROWS_THAT_MAKE_A_BODY) or width == 1:
                break
            continue
        words = _count_words(row[:width])
        after_gap = index > 0 and not any(rows[index - 1]) and bool(value_columns)
        wide_enough = 2 * sum(map(bool, row)) >= len(value_columns) and 2 * len(row) > width
        below_title = (
            width == 1 and best is not None and len(rows[best][0].split()) > max(2, len(row[0].split()))
        )
        below_details = best is not None and _first_to_name_time(row, rows[best])
        may_be_data = data_rows > 0 and not all(map(_is_word, over_values))
        if (
            (words > best_words or (words == best_words and (after_gap or below_title or below_details)))
            and wide_enough
            and not may_be_data
        ):
            best, best_words = index, words
            if not value_columns and sum(map(bool, row)) >= max(2, width - 1):
                break  # every row is words, so the first full one is the header
    return best


def _numbers_the_columns(over_values: list[str], below: list[list[str]], row: list[str]) -> bool:
    """Whether a row such as 0,1,2 or 2024,2025 is a header: evenly spaced whole numbers over fractions."""
    cells = [cell for cell in over_values if cell]
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    counts_up = [int(cell) for cell in cells] == list(range(int(cells[0]), int(cells[0]) + len(cells)))
    place = row.index(cells[-1])
    return (
        counts_up and bool(below) and not any(cell.isdecimal() for line in below for cell in line[place:][:1])
    )


def _is_units(row: list[str], value_columns: list[int]) -> bool:
    if len(value_columns) > 1 and _DASHES.fullmatch("".join(row)):  # a rule, or the unit of pure numbers
        return True
    cells = [row[j] for j in value_columns if j < len(row) and not _is_absent(row[j])]
    if not cells or not all(map(_is_word, cells)):
        return False
    return len(value_columns) > 1 or cells[0][0] in "[(°%"  # alone, a word is more likely a stray cell


def _skipped(rows: list[list[str]]) -> list[str]:
    lines = [" ".join(filter(None, row)) for row in rows if any(row)]
    if not lines:
        return []
    more = f" and {len(lines) - 1} more line{'s' * (len(lines) > 2)}" if len(lines) > 1 else ""
    return [f"Left out above the table: {lines[0][:60]!r}{more}."]
