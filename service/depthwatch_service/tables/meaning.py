"""Give each column of cells its kind and its values, and keep them the same from block to block."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from depthwatch._inputs import Floats
from depthwatch.errors import InputError
from depthwatch_service.tables import dates, numbers
from depthwatch_service.tables.cells import (
    Cells,
    RawBlock,
    blank,
    chosen,
    distinct,
    flags,
    floats,
    in_one_piece,
    texts,
    tidy,
    values_only,
)
from depthwatch_service.tables.options import ReadOptions
from depthwatch_service.tables.table import Column, Kind, Table, distinct_names, find_name

_MARKS = {"point": ".", "comma": ",", None: None}
_MOST_NOTES = 50
_TRUE, _FALSE = "(?i)^(true|wahr|vrai)$", "(?i)^(false|falsch|faux)$"


@dataclass(slots=True)
class _Format:
    """What is settled about a column."""

    name: str
    kind: Kind = "empty"
    mark: str | None = None
    unit: str = ""
    order: str | None = None
    counted_in: str | None = None  # set for times written as numbers
    clock: bool = False


class Interpreter:
    """Turns the blocks of one source into tables.

    `again` reads the source anew, to look ahead when the rows so far leave a format open.
    """

    def __init__(self, options: ReadOptions, again: Callable[[], Iterable[RawBlock]] | None = None) -> None:
        self._options = options
        self._again = again
        self._formats: list[_Format] = []
        self._time: str | None = None
        self._kept: list[int] = []
        self._blank: set[int] = set()
        self._searched: set[int] = set()
        self._joined = False
        self._notes: list[str] = []

    def table(self, block: RawBlock) -> Table:
        """Return the block's columns with their kinds and values."""
        first = not self._formats
        block.columns = [_text_or_typed(cells) for cells in block.columns]
        if first:
            self._formats = [_Format(name) for name in distinct_names(block.names)]
            self._kept = self._worth_keeping(block)
            empty = {j for j, cells in enumerate(block.columns) if cells.null_count == len(cells)}
            self._blank = empty - set(self._kept)
            names = [self._formats[j].name for j in self._kept]
            if self._options.time is not None:
                self._time = find_name(self._options.time, names)
            elif block.time is not None:
                self._time = self._formats[block.time].name
        for j, cells in enumerate(block.columns):
            if not first and j in self._blank and cells.null_count < len(cells):
                self._notes.append(f"Column {j + 1} has no name and starts empty; it was left out.")
        pairs = [(self._formats[j], block.columns[j]) for j in self._kept]
        for found, cells in pairs:
            if found.kind == "empty":
                self._settle_kind(found, cells)
        columns = [self._column(j, block, first) for j in self._kept]
        columns = self._with_time_of_day(columns, first)
        named = any(name for j, name in enumerate(block.names) if j != block.time)
        self._notes = notes = list(dict.fromkeys([*block.notes, *self._notes]))[:_MOST_NOTES]
        return Table(columns, time_column=self._time, named=named, notes=notes)

    def _worth_keeping(self, block: RawBlock) -> list[int]:
        """All but the unnamed columns that a trailing separator or a data frame's index leaves."""
        if not any(name for j, name in enumerate(block.names) if j != block.time):
            last = len(block.columns) - 1
            trailing = last > 0 and block.delimiter and block.columns[last].null_count == len(block.places)
            return list(range(last + (not trailing)))
        kept = []
        for j, (name, cells) in enumerate(zip(block.names, block.columns, strict=True)):
            if name.strip() not in ("", "Unnamed: 0"):
                kept.append(j)
            elif _counts_rows(cells):
                self._notes.append(f"Column {j + 1} has no name and only numbers the rows; it was left out.")
            elif cells.null_count < len(cells):
                kept.append(j)
        return kept

    def _settle_kind(self, found: _Format, cells: Cells) -> None:
        if cells.null_count == len(cells):
            return
        if not pa.types.is_string(cells.type):
            is_time = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
            found.kind = "time" if is_time else "boolean" if pa.types.is_boolean(cells.type) else "number"
            return
        # A sample decides, so that a long column of dates or words is not tried as numbers.
        sample = pc.drop_null(cells)
        if len(sample) > 1000:
            step = len(sample) // 10
            sample = pa.concat_arrays([in_one_piece(sample.slice(i * step, 100)) for i in range(10)])
        sample = pc.drop_null(values_only(sample))
        if not len(sample):
            found.kind = "empty" if values_only(cells).null_count == len(cells) else "number"
            return
        survey = numbers.survey(sample)
        half = len(sample) / 2
        only_numbers = survey.count == len(sample) and not survey.unit
        if not only_numbers and dates.count_dates(sample) >= half:
            found.kind, found.clock = "time", dates.is_clock(sample)
        elif survey.count >= half or (survey.count and _few_words_many_numbers(sample, survey)):
            found.kind, found.mark, found.unit = "number", survey.mark, survey.unit
            if survey.unit:
                self._notes.append(f"Column {found.name!r} was read as numbers of {survey.unit!r}.")
        elif flags(pc.match_substring_regex(sample, f"{_TRUE}|{_FALSE}")).sum() > half:
            found.kind = "boolean"
        else:
            found.kind = "text"

    def _column(self, j: int, block: RawBlock, first: bool) -> Column:
        found, cells = self._formats[j], block.columns[j]
        if found.kind == "text":
            return Column(found.name, "text", texts(cells))
        try:
            values = self._values(j, block, first)
        except InputError as problem:
            return Column(found.name, found.kind, np.full(len(cells), np.nan), problem, texts(cells))
        if found.kind == "number":
            is_time = found.name == self._time
            if not found.unit and (first or is_time):
                found.counted_in = dates.numeric_time_format(found.name, values, chosen=is_time)
            if found.counted_in:
                found.kind = "time"
                self._notes.append(f"Column {found.name!r} was read as times, in {found.counted_in}.")
        if found.counted_in:
            values = dates.from_numbers(values, found.counted_in)
        return Column(found.name, found.kind, values)

    def _values(self, j: int, block: RawBlock, first: bool) -> Floats:
        found, cells = self._formats[j], block.columns[j]
        if found.kind == "empty":
            return np.full(len(cells), np.nan)
        if not pa.types.is_string(cells.type):
            is_time = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
            values, expected = dates.from_timestamps(cells) if is_time else floats(cells), ""
        elif found.kind == "boolean":
            truths, places = distinct(cells, _truths)
            values, expected = np.array(truths, dtype=np.float64)[places], "true or false"
        elif found.kind == "time" and not found.counted_in:
            values, expected = self._times(j, block), "a date"
        else:
            mark = self._mark(j, block)
            values, expected = numbers.read_numbers(cells, mark, found.unit), "a number"
            if mark == ",":
                expected += " with a decimal comma"
        if expected and np.count_nonzero(unread := np.isnan(values)) > cells.null_count:
            strays = np.flatnonzero(unread)[flags(pc.is_valid(values_only(chosen(cells, unread))))]
            if len(strays):
                more = f" (nor are {len(strays) - 1:,} more cells)" if len(strays) > 1 else ""
                what = f"{cells[int(strays[0])].as_py()[:40]!r} is not {expected}{more}"
                advice = "correct it, empty it or leave the column out"
                if first and block.grid and strays.tolist() == [0]:  # a title may have passed for the header
                    advice = f"if it is the column's name, give --header-row {block.places[0]}; else {advice}"
                raise block.problem(strays[0], found.name, f"{what}; {advice}")
        if np.isinf(values).any():
            raise block.problem(int(np.argmax(np.isinf(values))), found.name, "the value is infinite")
        return values

    def _mark(self, j: int, block: RawBlock) -> str:
        """The column's decimal mark: as told, as its own cells prove, or as the other columns' do."""
        found, cells = self._formats[j], block.columns[j]
        if mark := _MARKS[self._options.decimal] or found.mark:
            return mark
        if numbers.lack_marks(cells):
            return "."
        survey = numbers.survey(values_only(cells))
        if survey.doubtful is None:
            found.mark = survey.mark
            return survey.mark or "."
        others = {other.mark for other in self._formats} - {None}
        cell = cells[survey.doubtful].as_py()
        if len(others) == 1:
            found.mark = others.pop()
        elif "," not in cell and "," not in others and block.delimiter != ";":
            found.mark = "."  # 1.234 is plain unless something hints at decimal commas
        else:
            found.mark = self._look_ahead(j, lambda cells: numbers.survey(values_only(cells)).mark)
        if found.mark is None:
            what = f"{cell[:40]!r} may hold a decimal mark or group thousands; give --decimal point or comma"
            raise block.problem(survey.doubtful, found.name, what)
        return found.mark

    def _times(self, j: int, block: RawBlock) -> Floats:
        found = self._formats[j]
        if (values := dates.read_iso(block.columns[j])) is not None:
            return values
        cells = values_only(block.columns[j])
        if (values := dates.read_iso(cells)) is not None:
            return values
        found.order = self._options.dates or found.order
        if found.order is None:
            found.order, doubtful = dates.date_order(cells)
            if doubtful is not None:
                found.order = self._look_ahead(j, lambda cells: dates.date_order(tidy(cells))[0])
                if found.order is None:
                    what = f"{cells[doubtful].as_py()[:40]!r} can be read in more than one order"
                    raise block.problem(doubtful, found.name, f"{what}; give --dates dmy, mdy or ymd")
        return dates.read_dates(cells, found.order)

    def _look_ahead(self, j: int, proof: Callable[[Cells], str | None]) -> str | None:
        if self._again is None or j in self._searched:
            return None
        self._searched.add(j)
        later = (_text_or_typed(block.columns[j]) for block in self._again())
        return next(filter(None, (proof(cells) for cells in later if pa.types.is_string(cells.type))), None)

    def _with_time_of_day(self, columns: list[Column], first: bool) -> list[Column]:
        """Join a column of dates and a column of clock times, as data loggers write them."""
        clocks = {found.name for found in self._formats if found.clock}
        clock = next((column for column in columns if column.name in clocks), None)
        day = next(
            (column for column in columns if column.kind == "time" and column.name not in clocks), None
        )
        if clock is None or day is None or (first and np.nansum(day.values % dates.DAY)):
            return columns
        if first:
            self._joined = True
            self._time = day.name if self._time in (None, clock.name) else self._time
            self._notes.append(
                f"The times of day in {clock.name!r} were joined to the dates in {day.name!r}."
            )
        if not self._joined:
            return columns
        joined = replace(day, values=day.values + clock.values, problem=day.problem or clock.problem)
        return [joined if column is day else column for column in columns if column is not clock]


def _text_or_typed(cells: Cells) -> Cells:
    """Keep numbers, booleans and moments as they are; anything else is read from its text."""
    kinds = pa.types
    if kinds.is_dictionary(cells.type):
        cells = pc.cast(cells, cells.type.value_type)
    if kinds.is_decimal(cells.type):
        return pc.cast(cells, pa.string())
    typed = (
        kinds.is_integer,
        kinds.is_floating,
        kinds.is_boolean,
        kinds.is_timestamp,
        kinds.is_date,
        kinds.is_string,
    )
    if any(test(cells.type) for test in typed):
        return cells
    if kinds.is_null(cells.type) or kinds.is_large_string(cells.type):
        return pc.cast(cells, pa.string())
    return pa.array([None if value is None else str(value) for value in cells.to_pylist()], pa.string())


def _truths(cells: Cells) -> Cells:
    cells = tidy(cells)
    true, false = (pc.match_substring_regex(cells, word) for word in (_TRUE, _FALSE))
    return blank(true, pc.invert(pc.or_(true, false)))


def _few_words_many_numbers(sample: Cells, survey: numbers.Survey) -> bool:
    """A sensor that mostly reports "Bad input" still gives a column of numbers."""
    values = numbers.read_numbers(pc.unique(sample), survey.mark or ".", survey.unit)
    return bool(np.sum(~np.isnan(values)) >= 3 * np.sum(np.isnan(values)))


def _counts_rows(cells: Cells) -> bool:
    if pa.types.is_string(cells.type):
        values = numbers.read_numbers(cells, ".", "")
    elif pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        values = floats(cells)
    else:
        return False
    return bool(np.all(values % 1 == 0) and np.all(np.diff(values) > 0) and values[-1] < 1e8)
