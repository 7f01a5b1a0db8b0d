"""Create, feed, change, inspect and delete streams."""

import asyncio
import heapq
from binascii import crc32
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import orjson

from depthwatch_service.packed import pack_rows
from depthwatch_service.problems import NoSuchStream, Problem, check_limit
from depthwatch_service.settings import Settings
from depthwatch_service.store import keys
from depthwatch_service.store.config import StreamConfig
from depthwatch_service.store.connection import Connection
from depthwatch_service.store.entries import Batch
from depthwatch_service.store.records import Change, StreamRecord, new_id

MOST_REGIMES = 16

_SMALL_BATCH_BYTES = 16 * 1024
_DETAILS = ("config", "columns", "summary", "progress")


@dataclass(frozen=True, slots=True)
class Receipt:
    """The numbers that a batch's rows were given."""

    first_row: int
    last_row: int
    duplicate: bool


@dataclass(frozen=True, slots=True)
class StreamView:
    """A record as of Redis's `now_ms`. The other fields are JSON, or None where the stream has none yet."""

    now_ms: int
    record: StreamRecord
    config: bytes | None = None
    columns: bytes | None = None
    summary: bytes | None = None
    progress: bytes | None = None


class Streams:
    """The API's side of the store."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._connection = connection
        self._settings = settings
        self._default = StreamConfig.default(settings)
        self._creating = asyncio.Lock()

    async def append(self, name: str, batch: Batch, *, key: str | None = None) -> Receipt:
        """Store a batch, creating the stream if it is new."""
        count, blobs = len(batch.values), batch.blobs()
        checksum = crc32(orjson.dumps(batch.columns))
        for blob in blobs:
            checksum = crc32(blob, checksum)
        args = {"rows": count, "key": key, "digest": f"{count:x}.{checksum:x}"}
        outcome, *facts = await self._write_rows("append", name, args, batch, blobs)
        if outcome == b"key_reused":
            raise Problem(409, "this idempotency key was already used for other rows")
        if outcome == b"too_large":
            bounds = "buffer_rows, DEPTHWATCH_MAX_BUFFER_BYTES"
            raise Problem(413, f"{count:,} rows is more than the stream's buffer of {facts[0]:,} ({bounds})")
        if outcome == b"full":
            why = f"; the stream has stopped: {facts[1].decode()}" if len(facts) > 1 else ""
            raise Problem(
                429, f"the buffer of {facts[0]:,} rows waiting to be judged is full{why}", retry_after=1
            )
        return Receipt(facts[0] - count + 1, facts[0], outcome == b"duplicate")

    async def set_reference(
        self, name: str, batch: Batch, *, regime: str | None = None, last_row: int = 0
    ) -> None:
        """Queue new rows for the reference or a regime, creating the stream if it is new."""
        change = Change(
            kind="reference" if regime is None else "regime",
            reference=new_id(),
            regime=regime,
            length=len(batch.values),
            last_row=last_row,
        )
        args = {"change": _without_nulls(change), "most_regimes": MOST_REGIMES}
        outcome, *_ = await self._write_rows("change", name, args, batch, _packed(batch))
        _check_change(outcome, name)

    async def _write_rows(
        self, script: str, name: str, args: dict[str, Any], batch: Batch, blobs: list[bytes]
    ) -> list[Any]:
        """Run a script that brings rows. It says if the stream is missing or has other columns."""
        small = batch.values.nbytes <= _SMALL_BATCH_BYTES
        while True:
            args |= _column_args(batch.columns, batch.values.shape[1])
            reply: list[Any] = await self._connection.on_stream(script, name, args, *blobs, small=small)
            if reply[0] == b"missing":
                async with self._creating:
                    await self._check_room(name)
                    new = self._default.for_scripts(new_id())
                    reply = await self._connection.on_stream(script, name, {**args, "new": new}, *blobs)
            if reply[0] != b"columns":
                return reply
            batch = batch.arranged_as(orjson.loads(reply[1]))
            blobs = batch.blobs() if script == "append" else _packed(batch)

    async def change(self, name: str, change: Change) -> None:
        """Queue a change that brings no rows."""
        outcome, *_ = await self._connection.on_stream("change", name, {"change": _without_nulls(change)})
        _check_change(outcome, name)

    async def configure(self, name: str, given: dict[str, Any], columns: Sequence[str] | None = None) -> None:
        """Replace the settings that are given, creating the stream if it is new."""
        connection = self._connection
        key = keys.stream_key(connection.partition_of(name), name)
        while True:
            async with self._creating:
                stored = await connection.call(connection.client.hget, key, "config")
                before = self._default.updated(orjson.loads(stored) if stored else {})
                config = before.updated(given)
                config.check_limits(self._settings)
                if stored is None:
                    await self._check_room(name)
                args = {
                    "expected": stored and stored.decode(),
                    "new": config.for_scripts(new_id()),
                    "replan": config.plan() != before.plan(),
                    **_column_args(columns, len(columns or ())),
                }
                outcome, *_ = await connection.on_stream("configure", name, args)
            if outcome == b"columns":
                raise Problem(409, "a stream's columns cannot change; delete it, or use another name")
            if outcome != b"raced":
                return _check_change(outcome, name)

    async def _check_room(self, name: str) -> None:
        connection = self._connection
        counts = (connection.call(connection.client.zcard, f"{key}:streams") for key in connection.partitions)
        total = sum(await asyncio.gather(*counts))
        if total >= self._settings.max_streams:
            key = keys.stream_key(connection.partition_of(name), name)
            is_new = not await connection.call(connection.client.exists, key)
            check_limit((total + 1) * is_new, self._settings.max_streams, of="streams", setting="max_streams")

    async def mute(self, name: str, *, ms: int | None) -> None:
        """Hold back a stream's webhooks for a time, or with None stop doing so."""
        outcome, *_ = await self._connection.on_stream("mute", name, {"ms": ms})
        _check_change(outcome, name)

    async def delete(self, name: str) -> None:
        """Free all of a stream's keys."""
        outcome, *_ = await self._connection.on_stream("delete", name, {})
        _check_change(outcome, name)

    async def get(self, name: str) -> StreamView:
        """Return a stream with its details."""
        views = await self._views(self._connection.partition_of(name), [name], _DETAILS)
        if not views:
            raise NoSuchStream(name)
        return views[0]

    async def page(self, *, after: str | None, limit: int) -> tuple[list[StreamView], str | None]:
        """Return records in the order of their names, and the name to go on after if there are more."""
        connection, start = self._connection, "-" if after is None else f"({after}"
        each = await asyncio.gather(
            *(
                connection.call(connection.client.zrangebylex, f"{key}:streams", start, "+", 0, limit + 1)
                for key in connection.partitions
            )
        )
        names = [name.decode() for name in islice(heapq.merge(*each), limit + 1)]
        by_partition = defaultdict(list)
        for name in names[:limit]:
            by_partition[connection.partition_of(name)].append(name)
        found = await asyncio.gather(*(self._views(key, own, ()) for key, own in by_partition.items()))
        views = sorted((view for views in found for view in views), key=lambda view: view.record.name)
        return views, names[limit - 1] if len(names) > limit else None

    async def _views(self, partition: str, names: list[str], fields: Sequence[str]) -> list[StreamView]:
        now_ms, found = await self._connection.script(
            "records", partition, {"names": names, "fields": fields}
        )
        return [StreamView(now_ms, StreamRecord.parse(record), *rest) for record, *rest in found]


def _column_args(columns: Sequence[str] | None, width: int) -> dict[str, Any]:
    # The names travel as JSON text, which scripts store and compare without reading it.
    return {"width": width, "columns": None if columns is None else orjson.dumps(columns).decode()}


def _packed(batch: Batch) -> list[bytes]:
    return [pack_rows(batch.values, timestamps=batch.timestamps)]


def _without_nulls(change: Change) -> dict[str, Any]:
    return {field: value for field, value in asdict(change).items() if value is not None}


def _check_change(outcome: bytes, name: str) -> None:
    if outcome == b"missing":
        raise NoSuchStream(name)
    if outcome == b"no_regime":
        raise Problem(404, "the stream has no regime of that name")
    if outcome == b"regimes":
        raise Problem(413, f"a stream can have at most {MOST_REGIMES} regimes")
    if outcome == b"busy":
        raise Problem(429, "too many changes to this stream are waiting to take effect", retry_after=1)
