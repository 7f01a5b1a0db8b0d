"""Each webhook receiver's lease, cursor and latest attempts."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import orjson

from depthwatch_service.store import keys
from depthwatch_service.store.connection import Connection

Outcome: TypeAlias = Literal["delivered", "retried", "failed"]


@dataclass(frozen=True, slots=True)
class Attempt:
    """One try at a delivery. `detail` is a status code or a kind of error, and never holds the address."""

    id: str
    type: str
    alarm: str | None
    at: float
    outcome: Outcome
    detail: str
    retry_at: float | None = None


class Receivers:
    """One worker at a time delivers to a receiver, so its notices keep their order."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def lease(self, name: str, holder: str, *, seconds: float, first_cursor: str) -> str | None:
        """Take or renew the lease and return the cursor, which for a new receiver is `first_cursor`."""
        args = {"holder": holder, "for_ms": round(seconds * 1000), "first_cursor": first_cursor}
        cursor: bytes | None = await self._connection.script("lease", keys.receiver_key(name), args)
        return None if cursor is None else cursor.decode()

    async def record(
        self, name: str, holder: str, *, cursor: str | None, attempt: Attempt | None = None
    ) -> bool:
        """Store progress and an attempt's outcome. Returns False if the lease has passed to another."""
        args: dict[str, Any] = {"holder": holder, "cursor": cursor}
        if attempt is not None:
            args |= {"outcome": attempt.outcome, "attempt": orjson.dumps(attempt).decode()}
        return bool(await self._connection.script("delivery", keys.receiver_key(name), args))

    async def report(self, name: str) -> dict[str, Any]:
        """Return the count of each outcome, and the latest attempts, newest first."""
        connection, key, outcomes = self._connection, keys.receiver_key(name), get_args(Outcome)
        counts = await connection.call(connection.client.hmget, key, outcomes)
        attempts = await connection.call(connection.client.lrange, f"{key}:attempts", 0, -1)
        return {
            **{outcome: int(count or 0) for outcome, count in zip(outcomes, counts, strict=True)},
            "attempts": [orjson.loads(attempt) for attempt in attempts],
        }
