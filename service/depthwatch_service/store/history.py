"""Read a stream's stored rows, outliers and windows."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import orjson

from depthwatch.errors import InputError
from depthwatch_service.problems import NoSuchStream
from depthwatch_service.store.connection import Connection
from depthwatch_service.store.entries import Entry, Rows, decode_outliers, decode_rows, decode_windows
from depthwatch_service.store.records import StreamRecord

_PAGE_BYTES = 2 * 2**20
_Items = TypeVar("_Items")


@dataclass(frozen=True, slots=True)
class Span:
    """Which items to read: up to `limit`, past the row `after` in the direction of reading."""

    limit: int
    after: int | None = None
    descending: bool = False

    def holds(self, row: Any, first_kept: int) -> Any:
        """Say whether a row number, or each of an array of them, is kept and lies past `after`."""
        past = True if self.after is None else row < self.after if self.descending else row > self.after
        return past & (row >= first_kept)


@dataclass(frozen=True, slots=True)
class Page(Generic[_Items]):
    """Items in the order asked for, and whether others follow."""

    record: StreamRecord
    items: _Items
    more: bool


class History:
    """Pages of a stream's logs."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def _entries(
        self, name: str, log: str, span: Span
    ) -> tuple[StreamRecord, list[str], list[Entry], bool]:
        if span.descending:
            start = None if span.after is None else max(span.after - 1, 0)
        else:
            start = (span.after or 0) + 1
        args = {
            "log": log,
            "start": start,
            "descending": span.descending,
            "limit": span.limit,
            "bytes": _PAGE_BYTES,
        }
        reply = await self._connection.on_stream("page", name, args)
        if reply is None:
            raise NoSuchStream(name)
        record, columns, entries, cut_short = reply
        in_order = entries[::-1] if span.descending else entries
        return StreamRecord.parse(record), orjson.loads(columns or b"[]"), in_order, bool(cut_short)

    async def rows(self, name: str, span: Span, *, log: Literal["rows", "outliers"] = "rows") -> Page[Rows]:
        """Return a page of all rows, or of the wild ones."""
        record, columns, entries, cut_short = await self._entries(name, log, span)
        rows = (decode_rows if log == "rows" else decode_outliers)(entries, record.width, columns)
        places = np.flatnonzero(span.holds(rows.numbers, record.stored_from))[:: -1 if span.descending else 1]
        return Page(record, rows[places[: span.limit]], cut_short or len(places) > span.limit)

    async def windows(self, name: str, span: Span, *, scatter: bool = True) -> Page[list[dict[str, Any]]]:
        """Return a page of windows."""
        record, _, entries, cut_short = await self._entries(name, "windows", span)
        decoded = (
            window for entry in entries for window in decode_windows(entry, record.width, scatter=scatter)
        )
        windows = [window for window in decoded if span.holds(window["row"], record.windows_from)][
            :: -1 if span.descending else 1
        ]
        return Page(record, windows[: span.limit], cut_short or len(windows) > span.limit)

    async def row_range(self, name: str, first: int, last: int) -> Rows:
        """Return exactly the rows from `first` to `last`."""
        parts: list[Rows] = []
        wanted = first
        while wanted <= last:
            page = await self.rows(name, Span(last - wanted + 1, after=wanted - 1))
            if last > page.record.received or not len(page.items) or page.items.numbers[0] != wanted:
                stored = (
                    f"{page.record.stored_from} to {page.record.received}" if page.record.received else "none"
                )
                raise InputError(f"rows {first} to {last} are not all stored; the stream keeps {stored}")
            parts.append(page.items)
            wanted += len(page.items)
        return _joined(parts)

    async def last_rows(self, name: str, count: int) -> Rows:
        """Return the latest `count` rows, or all that are stored, oldest first."""
        parts: list[Rows] = []
        after, more = None, True
        while more and (count > 0 or not parts):
            page = await self.rows(name, Span(count, after=after, descending=True))
            parts.insert(0, page.items[::-1])
            more = page.more and len(page.items) > 0
            count, after = count - len(page.items), int(page.items.numbers[-1]) if more else None
        return _joined(parts)


def _joined(parts: list[Rows]) -> Rows:
    numbers, values, times = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("numbers", "values", "times")
    )
    return Rows(numbers, values, times, parts[0].columns)
