"""The workers' side of the store: claim turns from the partitions' queues, and commit them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import orjson

from depthwatch_service.packed import unpack_header, unpack_numbers
from depthwatch_service.problems import NoSuchStream
from depthwatch_service.store import keys
from depthwatch_service.store.connection import Connection, ScriptCall, Step
from depthwatch_service.store.entries import Batch, Entry, decode_rows
from depthwatch_service.store.records import Change, Plan, StreamRecord
from depthwatch_service.store.turns import Commit, Snapshot, Turn

Queue: TypeAlias = Literal["ready", "fits"]

_GROUP = "workers"
_AWAIT_FIT_MS = 3_000
# Few, so that a call carries many short turns; more than one, so that a worker computes while it waits.
_BUNDLES = 2
# One claim holds about this much, so that a busy stream cannot starve the others.
_CLAIM = {"turns": 32, "rows": 5_000, "bytes": 400 * 1024}
# More rows than this are read apart from the claim, because Redis hashes every byte that a script sees.
_INLINE_BYTES = 64 * 1024


class Work:
    """Queues and commits. The partitions or turns of one call must lie in one of the `bundles`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def bundles(self) -> list[list[str]]:
        """Return the partitions in groups that can share a call to Redis."""
        partitions = self._connection.partitions
        size = math.ceil(len(partitions) / _BUNDLES) if self._connection.spans_partitions else 1
        return [partitions[start : start + size] for start in range(0, len(partitions), size)]

    def partition_of(self, turn: Turn) -> str:
        """Return the partition that a turn came from."""
        return self._connection.partition_of(turn.stream.name)

    async def next_turns(
        self, partitions: list[str], consumer: str, *, after: Sequence[Commit] = (), wait: float = 0
    ) -> list[Turn]:
        """Commit some turns, wait up to `wait` seconds for a stream with work, and claim the next ones.

        It is one round trip, because a busy Redis answers each only after writing to its disk.
        """
        steps: list[Step] = [self._commit_call(after)] if after else []
        if block_ms := round(1000 * wait):
            queues = [*(f"{partition}:ready" for partition in partitions), *">" * len(partitions)]
            options = ["COUNT", 1, "BLOCK", block_ms, "STREAMS", *queues]
            steps.append(["XREADGROUP", "GROUP", _GROUP, consumer, *options])
        args = {"queue": "ready", "consumer": consumer, **_CLAIM}
        steps.append(ScriptCall("take", partitions, {**args, "inline_bytes": _INLINE_BYTES}))
        return await self._turns(partitions, await self._connection.in_one_trip(steps, block=block_ms), args)

    async def await_fit(self, partition: str, seen: bytes) -> bytes:
        """Wait a little for a fit queued after `seen`, and return the latest one's id. Claims nothing."""
        connection = self._connection
        reply = await connection.call(
            connection.client.xread, {f"{partition}:fits": seen}, block=_AWAIT_FIT_MS
        )
        return reply[0][1][-1][0] if reply else seen

    async def take(
        self, partitions: list[str], queue: Queue, consumer: str, *, late_ms: int | None = None
    ) -> list[Turn]:
        """Claim several short turns, or one fit. With `late_ms`, only from queues that are so far behind."""
        size = _CLAIM if queue == "ready" else {**_CLAIM, "turns": 1}
        args = {"queue": queue, "consumer": consumer, **size}
        options = {"late_ms": late_ms, "inline_bytes": _INLINE_BYTES}
        claimed = await self._connection.run(ScriptCall("take", partitions, args | options))
        return await self._turns(partitions, claimed, args)

    async def take_over(
        self, partitions: list[str], queue: Queue, consumer: str, *, idle_seconds: float
    ) -> list[Turn]:
        """Claim at most one turn whose holder has been silent for `idle_seconds`."""
        args = {
            "queue": queue,
            "consumer": consumer,
            "idle_ms": round(idle_seconds * 1000),
            **_CLAIM,
            "turns": 1,
        }
        return await self._claim(partitions, args)

    async def _claim(self, partitions: list[str], args: dict[str, Any]) -> list[Turn]:
        claimed = await self._connection.run(ScriptCall("take", partitions, args))
        return await self._turns(partitions, claimed, args)

    async def _turns(self, partitions: list[str], claimed: list[Any], args: dict[str, Any]) -> list[Turn]:
        """Complete what take.lua returned. `args` claim the same turns again, with all their rows."""
        turns = []
        for record, change, entries, full in claimed:
            stream = StreamRecord.parse(record)
            if isinstance(entries, int):
                entries = await self._entries_up_to(entries, stream)
                if not entries:  # the stream was deleted after the claim, or Redis failed over
                    return await self._claim(partitions, args)
            turns.append(Turn(stream, change and Change(**orjson.loads(change)), entries, bool(full)))
        return turns

    async def _entries_up_to(self, last_row: int, stream: StreamRecord) -> list[Entry]:
        connection = self._connection
        key = keys.stream_key(connection.partition_of(stream.name), stream.name, "rows")
        found = await connection.call(connection.client.xrange, key, stream.position + 1, last_row)
        return [
            [int(id_.partition(b"-")[0]), int(at[b"n"]), at[b"data"], at[b"extra"], at[b"hash"], at[b"at"]]
            for id_, at in found
        ]

    async def renew(self, stream: StreamRecord, consumer: str) -> None:
        """Keep a long turn from being taken over."""
        args = {"queue": stream.queue, "entry": stream.entry, "consumer": consumer}
        await self._connection.on_stream("renew", stream.name, args)

    async def commit(self, commits: Sequence[Commit]) -> list[bool]:
        """Store each turn's results unless its stream has moved on, and say which were stored."""
        return [bool(stored) for stored in await self._connection.run(self._commit_call(commits))]

    def _commit_call(self, commits: Sequence[Commit]) -> ScriptCall:
        blobs: list[bytes] = []
        turns = [commit.for_script(blobs) for commit in commits]
        homes = [self.partition_of(commit.turn) for commit in commits]
        return ScriptCall("commit", homes, {"turns": turns}, blobs)

    async def sweep(self, partition: str) -> None:
        """Open the silence alarms and end the mutes that are due."""
        while await self._connection.script("sweep", partition, {}):
            pass

    async def snapshot(self, name: str, *, known_baseline: str | None = None, last_rows: int = 0) -> Snapshot:
        """Return a stream's plan and monitor, with the rows to replay and at least the `last_rows` judged."""
        args = {"known_baseline": known_baseline, "last_rows": last_rows}
        reply = await self._connection.on_stream("snapshot", name, args)
        if reply is None:
            raise NoSuchStream(name)
        record, columns, plan, running, baseline, entries = reply
        stream = StreamRecord.parse(record)
        rows = decode_rows(entries, stream.width)
        return Snapshot(stream, orjson.loads(columns or b"[]"), Plan.parse(plan), running, baseline, rows)

    async def plan(self, name: str) -> Plan:
        """Return what a stream's next fit is to be made from."""
        connection = self._connection
        key = keys.stream_key(connection.partition_of(name), name)
        plan = await connection.call(connection.client.hget, key, "plan")
        if plan is None:
            raise NoSuchStream(name)
        return Plan.parse(plan)

    async def references(self, name: str, ids: Iterable[str]) -> dict[str, Batch]:
        """Return stored references by id."""
        connection, found = self._connection, {}
        key = keys.stream_key(connection.partition_of(name), name, "references")
        for reference in ids:
            packed = await connection.call(connection.client.hget, key, reference)
            if packed is None:
                raise NoSuchStream(name)
            found[reference] = Batch(*unpack_numbers(*unpack_header(packed)))
        return found
