"""Signs of life, and the counters that scripts keep."""

import asyncio
from collections import Counter

from depthwatch_service.store import keys
from depthwatch_service.store.connection import Connection

_ALIVE_MS = 10_000


class Health:
    """What /readyz and /metrics report."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def check_writable(self) -> None:
        """Raise `Unavailable` unless every partition would take a write."""
        await self._connection.on_each_partition("writable", {})

    async def workers(self, *, alive: str | None = None, leaving: str | None = None) -> list[str]:
        """Note a worker's heartbeat or departure, if given, and return the living ones' names."""
        args = {"alive": alive, "leaving": leaving, "for_ms": _ALIVE_MS}
        return [name.decode() for name in await self._connection.script("workers", keys.WORKERS, args)]

    async def counters(self) -> Counter[str]:
        """Return the partitions' counters, summed."""
        connection, totals = self._connection, Counter[str]()
        reads = (connection.call(connection.client.hgetall, key) for key in connection.partitions)
        for fields in await asyncio.gather(*reads):
            totals.update({name.decode(): int(value) for name, value in fields.items() if value.isdigit()})
        return totals
