"""List, fetch and acknowledge alarms. They leave the store as JSON documents."""

import asyncio
import hashlib
from typing import Literal

import orjson

from depthwatch_service.problems import NoSuchStream, Problem
from depthwatch_service.store.connection import Connection
from depthwatch_service.store.cursors import decode_cursor, encode_cursor
from depthwatch_service.store.records import StreamRecord

_HIGHEST_RANK = 2**53


def alarm_id(stream: StreamRecord, key: str) -> str:
    """Return an alarm's id, which names its stream and is not reused when the stream is created anew."""
    return f"{stream.name}:{hashlib.sha256(f'{stream.uid}{key}'.encode()).hexdigest()[:12]}"


class Alarms:
    """The alarm history."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def page(
        self,
        name: str | None,
        *,
        status: Literal["all", "open", "resolved"] = "all",
        after: str | None = None,
        limit: int = 100,
        descending: bool = False,
    ) -> tuple[list[bytes], str | None]:
        """Return one stream's alarms or those of all, in the order of opening, and the next cursor."""
        connection = self._connection
        partitions = connection.partitions if name is None else [connection.partition_of(name)]
        ranks = [_HIGHEST_RANK * descending] * len(partitions)
        if after is not None:
            ranks = decode_cursor(after, lengths=[len(partitions)])
        args = {"name": name, "status": status, "limit": limit + 1, "descending": descending}
        each = await asyncio.gather(
            *(
                connection.script("list_alarms", key, {**args, "after": str(rank)})
                for key, rank in zip(partitions, ranks, strict=True)
            )
        )
        if name is not None and each[0] is None:
            raise NoSuchStream(name)
        found = [(rank, index, document) for index, alarms in enumerate(each) for rank, document in alarms]
        shown = sorted(found, reverse=descending)[:limit]
        for rank, index, _ in shown:
            ranks[index] = rank
        return [document for _, _, document in shown], encode_cursor(ranks) if len(found) > limit else None

    async def get(self, id: str) -> bytes:
        """Return one alarm."""
        return await self._one(id, note=None)

    async def acknowledge(self, id: str, note: str | None) -> bytes:
        """Mark an alarm as seen, tell the subscribers, and return it."""
        return await self._one(id, note=orjson.dumps(note).decode())

    async def _one(self, id: str, *, note: str | None) -> bytes:
        name = id.rpartition(":")[0]
        document: bytes | None = await self._connection.on_stream("alarm", name, {"id": id, "note": note})
        if document is None:
            raise Problem(404, "there is no alarm with that id")
        return document
