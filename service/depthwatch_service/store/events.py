"""Follow the partitions' event logs from a cursor, with no gap or else a report of it.

One blocking read per log feeds every subscription of the process. That is only a short cut: a subscription
that meets an event whose predecessor it has not seen reads the log itself.
"""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from depthwatch_service.problems import Unavailable
from depthwatch_service.store.connection import Connection
from depthwatch_service.store.cursors import decode_cursor, encode_cursor

EARLIEST = "earliest"

_LOGS = ("alarms", "windows")
_BLOCK_MS = 4_000
_READ_AT_ONCE = 100
_INBOX_EVENTS = 1_000
_SEQUENCE_BITS = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Event:
    """An entry of an event log. A lane is one log of one partition.

    `data` is an alarm's document; for windows, the stream's uid, the first window's row and their number.
    `handled` is how many of those windows the reader had before it resumed.
    """

    lane: int
    position: int
    previous: int
    stream: str
    type: str
    data: bytes
    handled: int = 0

    @property
    def time(self) -> float:
        """When it was published, in epoch seconds."""
        return (self.position >> _SEQUENCE_BITS) / 1000


def _position(entry_id: bytes) -> int:
    ms, sequence = entry_id.split(b"-")
    return int(ms) << _SEQUENCE_BITS | int(sequence)


def _entry_id(position: int) -> str:
    return f"{position >> _SEQUENCE_BITS}-{position % 2**_SEQUENCE_BITS}"


def _event(lane: int, entry: Any) -> Event:
    entry_id, fields = entry
    stream, kind = fields[b"stream"].decode(), fields[b"type"].decode()
    return Event(lane, _position(entry_id), _position(fields[b"previous"]), stream, kind, fields[b"data"])


class Subscription:
    """One reader's place in the logs."""

    def __init__(self, events: "Events", positions: list[int], handled: list[int]) -> None:
        self._events = events
        self._positions = positions
        self._handled = handled  # of each window lane's next event
        self._behind = set(range(len(positions)))  # covers what was published before the first offer
        self._inbox: deque[Event] = deque()
        self._backlog: deque[Event] = deque()
        self._stirred = asyncio.Event()

    @property
    def cursor(self) -> str:
        """Where to resume after the last event returned."""
        return encode_cursor(self._positions + self._handled)

    def cursor_within(self, event: Event, handled: int) -> str:
        """Return where to resume after some of the windows of the last event returned."""
        places = self._positions + self._handled
        places[event.lane], places[event.lane + len(self._handled)] = event.previous, handled
        return encode_cursor(places)

    def rewind(self, lane: int, head: int) -> None:
        """Report a gap if the cursor lies beyond a log's end, as after Redis was restored from a backup."""
        if self._positions[lane] > head:
            self._backlog.append(Event(lane, head, self._positions[lane], "", "gap", b""))

    def offer(self, event: Event) -> None:
        """Take a live event without ever waiting; a slow reader goes back to the log instead."""
        if len(self._inbox) < _INBOX_EVENTS:
            self._inbox.append(event)
        else:
            self._behind.add(event.lane)
        self._stirred.set()

    async def next(self) -> Event:
        """Wait for the next event; one of type "gap" stands for any that are lost. Safe to cancel."""
        while True:
            if self._backlog:
                event = self._backlog[0]
                if event.previous != self._positions[event.lane]:
                    return self._advance(
                        replace(event, position=event.previous, type="gap", stream="", data=b"")
                    )
                return self._advance(self._backlog.popleft())
            if self._behind:
                await self._catch_up()
            elif self._inbox:
                event = self._inbox.popleft()
                if event.previous == self._positions[event.lane]:
                    return self._advance(event)
                if event.position > self._positions[event.lane]:
                    self._behind.add(event.lane)
            else:
                self._stirred.clear()
                await self._stirred.wait()

    def _advance(self, event: Event) -> Event:
        self._positions[event.lane] = event.position
        window_lane = event.lane - len(self._handled)
        if self._handled and window_lane >= 0 and self._handled[window_lane]:
            event = replace(event, handled=self._handled[window_lane])
            self._handled[window_lane] = 0
        return event

    async def _catch_up(self) -> None:
        lanes, self._behind = self._behind, set()
        try:
            each = await asyncio.gather(*(self._events.read(lane, self._positions[lane]) for lane in lanes))
        except BaseException as error:
            self._behind |= lanes
            if not isinstance(error, Unavailable):
                raise
            await asyncio.sleep(0.5)
            return
        self._behind |= {events[0].lane for events in each if len(events) == _READ_AT_ONCE}
        self._backlog.extend(sorted((event for events in each for event in events), key=lambda e: e.position))


class Events:
    """The process's subscriptions, and the reads that feed them while there are any."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lanes = [(partition, kind) for kind in _LOGS for partition in connection.partitions]
        self._readers: list[set[Subscription]] = [set() for _ in self._lanes]
        self._tails: dict[int, asyncio.Task[None]] = {}

    async def now(self) -> str:
        """Return a cursor from which only alarms yet to come are read."""
        return encode_cursor(await self._heads(len(self._connection.partitions)))

    async def _heads(self, lanes: int) -> list[int]:
        connection = self._connection
        reads = (
            connection.call(connection.client.hget, key, f"head:{kind}") for key, kind in self._lanes[:lanes]
        )
        return [_position(head or b"0-0") for head in await asyncio.gather(*reads)]

    @asynccontextmanager
    async def subscribe(self, after: str | None, *, windows: bool = False) -> AsyncIterator[Subscription]:
        """Follow alarms, and windows if asked, from a cursor, from `EARLIEST` or from now."""
        partitions = len(self._connection.partitions)
        heads = await self._heads(partitions * (1 + windows))
        places = ([0] * len(heads) if after == EARLIEST else heads) + [0] * (partitions * windows)
        if after not in (None, EARLIEST):
            given = decode_cursor(str(after), lengths=[partitions, 3 * partitions])[: len(places)]
            places[: len(given)] = given
        subscription = Subscription(self, places[: len(heads)], places[len(heads) :])
        for lane, head in enumerate(heads):
            subscription.rewind(lane, head)
            self._readers[lane].add(subscription)
            if lane not in self._tails:
                self._tails[lane] = asyncio.create_task(self._tail(lane, head))
        try:
            yield subscription
        finally:
            for lane in range(len(heads)):
                self._readers[lane].discard(subscription)

    def _key(self, lane: int) -> str:
        return "{}:events:{}".format(*self._lanes[lane])

    async def read(self, lane: int, after: int) -> list[Event]:
        """Return a lane's next events."""
        connection = self._connection
        start = _entry_id(after + 1)
        entries = await connection.call(connection.client.xrange, self._key(lane), start, count=_READ_AT_ONCE)
        return [_event(lane, entry) for entry in entries]

    async def _tail(self, lane: int, position: int) -> None:
        connection = self._connection
        try:
            while self._readers[lane]:
                start = {self._key(lane): _entry_id(position)}
                try:
                    reply = await connection.call(
                        connection.client.xread, start, count=_READ_AT_ONCE, block=_BLOCK_MS
                    )
                except Exception as error:  # if this ended, subscribers would hear nothing and not know
                    if not isinstance(error, Unavailable):
                        log.exception("reading an event log failed")
                    await asyncio.sleep(0.25)
                    continue
                for entry in reply[0][1] if reply else ():
                    event = _event(lane, entry)
                    position = event.position
                    for subscription in self._readers[lane]:
                        subscription.offer(event)
        finally:
            del self._tails[lane]

    async def close(self) -> None:
        """Stop reading."""
        tails = list(self._tails.values())
        for tail in tails:
            tail.cancel()
        await asyncio.gather(*tails, return_exceptions=True)
