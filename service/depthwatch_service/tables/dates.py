"""Dates and times as epoch seconds. A time without a zone is taken as UTC, wherever the program runs."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from depthwatch._inputs import Floats
from depthwatch_service.tables.cells import Cells, blank, coded, distinct, flags, floats
from depthwatch_service.tables.table import years_as_times

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
# dateutil would make a date of "12" or "May", so only cells of these shapes are given to it.
_SHAPE = (
    r"(?i)^([a-z]{3,9},? )?("
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|\d{4}[-/]\d\d?$"
    r"|\d\d?/\d{4}$|\d{8}[T ]\d{2}:?\d{2}"
    rf"|(\d\d?(st|nd|rd|th|\.)?[-/ ]?)?{_MONTH}[-/., ]+\d|\d\d?{_MONTH}\d|\d{{4}}[-/ ]{_MONTH}|{_CLOCK}$)"
)
# A cell of any other form, whose first colon may be its zone's, is read whole.
_PARTS = (
    r"^(?P<day>|[^:]*[^\d:.+-]|[\w./-]{8,11}[-:])(?P<hour>\d\d?):(?P<minute>[0-5]?\d)"
    r"(?::(?P<second>[0-5]?\d(?:[.,]\d+)?))?(?P<rest>|[^\d.,].*)$"
)
_YEAR_NOT_FIRST = re.compile(r"(?:[A-Za-z]+,? )?(\d\d?)([-/.])(\d\d?)[-/.](\d+)")
_YEAR = r"(?:[12]\d)?\d\d"
# What stands before and after the day of the month in a whole date, and the orders in which that is so.
_DAY_PLACES = (
    (r"[12]\d{3}[-/.]\d\d?[-/.]", "", ("dmy", "mdy", "ymd", None)),
    ("", rf"[-/.]\d\d?[-/.]{_YEAR}", ("dmy",)),
    (r"\d\d?[-/.]", rf"[-/.]{_YEAR}", ("mdy",)),
    ("", rf"[-/ ]{_MONTH}[-/ ]{_YEAR}", ("dmy", "mdy", None)),
    (f"{_MONTH} ", rf",? {_YEAR}", ("dmy", "mdy", None)),
)
_LAST_COMMON_DAY = 28  # every month has it, and it cannot be a month
_EPOCH = datetime(1970, 1, 1)
_ZONE_HOURS = {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "JST": 9}

_TIME_WORDS = {"time", "timestamp", "date", "datetime", "epoch", "unix", "ts", "t", "at", "zeit", "datum"}
_EPOCH_SECONDS = (1e8, 4.2e9)  # 1973 to 2103
_SERIAL_DAYS = (20_000, 80_000)  # a spreadsheet's 1954 to 2119
_SERIAL_OF_EPOCH = 25_569
DAY = 86_400.0


def count_dates(cells: Cells) -> int:
    """Return how many cells look like dates or times."""
    return int(flags(pc.match_substring_regex(cells, _SHAPE)).sum())


def is_clock(cells: Cells) -> bool:
    """Say whether the cells are times of day without a date."""
    return bool(flags(pc.match_substring_regex(pc.drop_null(cells)[:20], f"(?i)^{_CLOCK}$")).all())


def date_order(cells: Cells) -> tuple[str | None, int | None]:
    """Return the order that the cells prove, or else the index of a cell that could be read two ways."""
    heads = pc.extract_regex(cells, r"^(?P<day>(?:[A-Za-z]+,? )?\d\d?[-/.]\d\d?[-/.]\d+)")
    days, places = distinct(pc.struct_field(heads, "day"))
    doubtful = None
    for index, day in enumerate(days):
        if not (match := _YEAR_NOT_FIRST.match(day or "")):
            continue
        first, second, may_start_with_year = (
            int(match[1]),
            int(match[3]),
            match[2] == "-" and len(match[4]) == 2,
        )
        if second > 12:
            return "mdy", None
        if not may_start_with_year and (first > 12 or match[2] == "."):  # nobody writes month.day.year
            return "dmy", None
        if doubtful is None and (first != second or may_start_with_year):
            doubtful = int(np.argmax(places == index))
    return None, doubtful


def read_iso(cells: Cells) -> Floats | None:
    """The quick way, for a column wholly in ISO 8601; None for any other."""
    for zone in (None, "UTC"):
        try:
            pc.cast(cells[:20], pa.timestamp("ns", zone))
            return from_timestamps(pc.cast(cells, pa.timestamp("ns", zone)))
        except pa.ArrowInvalid:
            continue
    return None


def read_dates(cells: Cells, order: str | None) -> Floats:
    """Return epoch seconds, with NaN for each cell that is not a date in this order."""
    # dateutil is slow, so it reads each month and each ending, such as PM or a zone, once.
    parts = pc.extract_regex(cells, _PARTS)
    hour, minute, second = _numbers(parts, "hour", "minute", "second")
    days, day_places = coded(pc.coalesce(pc.struct_field(parts, "day"), cells))
    rests, rest_places = distinct(pc.struct_field(parts, "rest"))
    # Hours count evenly from 0 up to 11 PM, or else to 23. What a later one means is for dateutil to say.
    limits = np.array([12 if re.search("(?i)[ap]", rest or "") else 24 for rest in rests])
    start = np.where(hour < limits[rest_places], 0, hour).astype(np.int64)
    keys, clock_places = np.unique(100 * rest_places + start, return_inverse=True)
    clocks = [
        "" if (rest := rests[key // 100]) is None else f"{key % 100:02}:00:00{rest}" for key in keys.tolist()
    ]
    starts = np.append(_midnights(days, order), np.nan)[day_places]
    if not np.isnan(starts).all():
        starts += np.array([_parse(f"1970-01-01 {clock}", None) for clock in clocks])[clock_places]
    if (unread := np.isnan(starts) & (day_places < len(days))).any():
        # In other forms the ending may hold a part of the date, so the two are read together.
        pairs, places = np.unique((day_places * len(clocks) + clock_places)[unread], return_inverse=True)
        names, shaped = days.to_pylist(), re.compile(_SHAPE)
        written = (names[pair // len(clocks)] + clocks[pair % len(clocks)] for pair in pairs.tolist())
        read = [_parse(text, order) if shaped.match(text) else np.nan for text in written]
        starts[unread] = np.array(read)[places]
    seconds: Floats = starts + 3600 * (hour - start) + (60 * minute + second)
    return seconds


def from_timestamps(cells: Cells) -> Floats:
    """Return typed dates or timestamps as epoch seconds, to the microsecond."""
    zone = getattr(cells.type, "tz", None)
    return floats(pc.cast(pc.cast(cells, pa.timestamp("us", zone), safe=False), pa.int64())) / 1e6


def mentions_time(name: str) -> bool:
    """Say whether a column's name has a word such as "date" or "ts" in it."""
    return not _TIME_WORDS.isdisjoint(_words(name))


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def numeric_time_format(name: str, values: Floats, *, chosen: bool) -> str | None:
    """Say how a numeric column counts time, if its name and range say that it does, or it was `chosen`."""
    if not (chosen or mentions_time(name)) or not len(present := values[np.isfinite(values)]):
        return None
    words, steps = _words(name), np.diff(present)
    in_order = max(np.sum(steps >= 0), np.sum(steps <= 0)) >= 0.9 * len(steps)
    if not (chosen or in_order or _TIME_WORDS.issuperset(words)):  # "response time" is a measurement
        return None
    low, high = present.min(), present.max()
    for unit, per_second in _PER_SECOND.items():
        if _EPOCH_SECONDS[0] <= low / per_second and high / per_second <= _EPOCH_SECONDS[1]:
            return unit
    if low >= 19_000_101 and high <= 21_001_231 and not np.isnan(from_numbers(present, "yyyymmdd")).any():
        return "yyyymmdd"
    in_serial_range = _SERIAL_DAYS[0] <= low and high <= _SERIAL_DAYS[1]
    if in_serial_range and ({"date", "datetime", "datum"}.intersection(words) or _are_parts_of_days(present)):
        return "spreadsheet days"
    if chosen and {"year", "yr", "jahr"}.intersection(words) and years_as_times(values) is not None:
        return "years"
    return "seconds" if chosen else None


def _are_parts_of_days(values: Floats) -> bool:
    """Tell days from seconds of the same size: their decimals are long, yet make round clock times."""
    if np.sum(np.abs(values - values.round(3)) > 1e-9) < 3:
        return False
    seconds = values * DAY
    # Five decimals, which spreadsheets often save, place a time to within half a second.
    for unit, slack in ((1, 0.005), (60, 0.5)):
        rounded = unit * np.round(seconds / unit)
        if np.abs(seconds - rounded).max() < slack:
            beat = int(np.gcd.reduce(np.diff(rounded).astype(np.int64)))
            # Seconds sampled at 30 Hz would be days every 48 minutes, which no logger is set to.
            return beat % 3600 == 0 or 3600 % beat == 0 or (beat < 3600 and DAY % beat != 0)
    return False


def from_numbers(values: Floats, time_format: str) -> Floats:
    """Return numbers that count time, as `numeric_time_format` named it, in epoch seconds."""
    if time_format == "spreadsheet days":
        return np.round((values - _SERIAL_OF_EPOCH) * DAY, 3)
    if time_format == "years":
        return values * np.nan if (times := years_as_times(values)) is None else times
    if time_format == "yyyymmdd":
        days, places = np.unique(values, return_inverse=True)
        written = [f"{day // 10_000:.0f}-{day // 100 % 100:02.0f}-{day % 100:02g}" for day in days.tolist()]
        return np.array([_parse(day, None) for day in written])[places]
    return values / _PER_SECOND[time_format]


_PER_SECOND = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}


def _numbers(parts: Cells, *names: str) -> Iterator[Floats]:
    """The named groups of a pattern's matches, with 0 where there is none."""
    for name in names:
        digits = pc.utf8_lpad(pc.replace_substring(pc.struct_field(parts, name), ",", "."), 1, "0")
        yield np.nan_to_num(floats(pc.cast(digits, pa.float64())))


def _midnights(days: Cells, order: str | None) -> Floats:
    """Count days from one that dateutil reads in each month. NaN for any not in the first day's form."""
    forms = (
        rf"(?i)^(?P<before>{before})(?P<day>\d\d?)(?P<after>{after})(?:,? +)?$"
        for before, after, orders in _DAY_PLACES
        if order in orders and len(days)
    )
    if (form := next((form for form in forms if re.match(form, days[0].as_py())), None)) is None:
        return np.full(len(days), np.nan)
    parts = pc.extract_regex(days, form)
    (day,) = _numbers(parts, "day")
    anchors = pc.replace_substring_regex(days, form, rf"\1{_LAST_COMMON_DAY}\3")
    months, places = distinct(blank(anchors, pc.is_null(parts)))
    anchored = np.array([_parse(month, order) if month else np.nan for month in months])[places]
    midnights: Floats = anchored + DAY * (day - _LAST_COMMON_DAY)
    midnights[_month_of(midnights) != _month_of(anchored)] = np.nan
    return midnights


def _month_of(seconds: Floats) -> NDArray[np.datetime64]:
    return seconds.astype("datetime64[s]").astype("datetime64[M]")


def _parse(text: str, order: str | None) -> float:
    fields = _YEAR_NOT_FIRST.match(text)
    if fields and int(fields[1 if order == "mdy" else 3]) > 12:
        return np.nan  # dateutil would quietly swap day and month
    try:
        moment: datetime = parser.parse(
            re.sub(r"(GMT|UTC)(?=[-+])| \(.*\)$", "", text),  # dateutil takes GMT+2 as two hours west
            default=_EPOCH,
            dayfirst=bool(fields) and order == "dmy",
            yearfirst=order == "ymd",
            tzinfos=_zone_offset,
        )
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, KeyError):
        return np.nan


def _zone_offset(name: str | None, offset: int | None) -> int:
    if offset is None and name is not None:
        return 3600 * _ZONE_HOURS[name]
    return offset or 0
