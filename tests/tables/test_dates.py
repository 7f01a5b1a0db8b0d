"""Dates that are read a column at a time equal those read a cell at a time."""

import itertools
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depthwatch_service.tables import dates, read_table

DAYS = ["", "25.03.2026 ", "25/3/26, ", "2026-03-25T", "2026-03-25-", "Wed, 25 Mar 2026 ", "31.02.2026 "]
DAYS += ["25.03.2026_", "25/Mar/2026:", "25-Mar-2026 @", "20260325T1405-", "2026/3/25 "]
CLOCKS = ["{}:05", "{:02}:59:07", "{}:5:3", "{}:05:07.25", "{}:60", "{}:05:60", "{}:05.5", "{}:059"]
ENDINGS = ["", " AM", "pm", " p.m.", "Z", "+05:30", " -0330", " PST", " PM GMT+2", " ?", ":25"]


@pytest.mark.parametrize("day", DAYS)
def test_a_column_reads_as_its_cells_do_alone(day):
    hours = (0, 1, 11, 12, 13, 23, 24, 99)
    cells = [day + clock.format(hour) + end for hour, clock, end in itertools.product(hours, CLOCKS, ENDINGS)]
    cells = [cell for cell in cells if dates.count_dates(pa.array([cell]))]
    assert len(cells) > 100
    alone = [dates._parse(cell, "dmy") for cell in cells]
    found = dates.read_dates(pa.array([*cells, None]), "dmy")
    assert_allclose(found, [*alone, float("nan")], rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("25.03.2026 14:5:30", "2026-03-25T14:05:30Z"),
        ("2026/3/25 9:7:1", "2026-03-25T09:07:01Z"),
        ("20260325T140500+05:30", "2026-03-25T08:35:00Z"),
        ("25 Mar 2026 2 PM +05:30", "2026-03-25T08:30:00Z"),
        ("3/25/2026 12:05 AM", "2026-03-25T00:05:00Z"),
        ("3/25/2026 12:05 PM", "2026-03-25T12:05:00Z"),
        ("Wed Mar 25 23:05:00 2026", "2026-03-25T23:05:00Z"),
    ],
)
def test_a_clock_is_not_confused_with_its_seconds_or_its_zone(cell, expected):
    table = read_table(f"when;v\n{cell};1\n{cell};2\n".encode())
    assert table.times().tolist() == [datetime.fromisoformat(expected).timestamp()] * 2


FORMS = ["{d}.{m}.{y}", "{m}/{d}/{y}", "{y}/{m}/{d}", "{d}-{name}-{y}", "{name} {d}, {y}", "{d}.{m}/{y}"]


@pytest.mark.parametrize("order", ["dmy", "mdy", "ymd", None])
@pytest.mark.parametrize("form", FORMS)
def test_days_counted_in_their_month_are_those_that_dateutil_reads(form, order):
    months = (("1", "Jan"), ("02", "February"), ("9", "SEPT"), ("13", "Marz"), ("0", "Mayo"))
    fields = itertools.product(("2024", "1900", "24", "00"), months, ("1", "0", "05", "13", "29", "31", "32"))
    days = [form.format(y=y, m=m, name=name, d=d) for y, (m, name), d in fields]
    days = [day for day in days if dates.count_dates(pa.array([day]))]
    assert_array_equal(dates.read_dates(pa.array(days), order), [dates._parse(day, order) for day in days])


@pytest.mark.parametrize("form", ["%d.%m.%Y", "%m/%d/%y %I:%M %p", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y"])
def test_every_day_of_a_leap_year_and_its_neighbours(form):
    days = [datetime(2023, 1, 1, tzinfo=UTC) + timedelta(i) for i in range(1096)]
    table = read_table(("when;v\n" + "".join(f"{day:{form}};1\n" for day in days)).encode())
    assert table.times().tolist() == [day.timestamp() for day in days]
