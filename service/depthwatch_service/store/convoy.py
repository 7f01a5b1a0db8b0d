"""Small commands that share round trips, so that a busy API gets cheaper per request."""

import asyncio
from typing import Any, NamedTuple

_MOST_RIDERS = 256


class _Rider(NamedTuple):
    command: tuple[Any, ...]
    reply: asyncio.Future[Any]


class Convoy:
    """One trip is under way at a time, and the commands that come meanwhile take the next together.

    They lose little by waiting, since Redis reads nothing while it writes the earlier ones to its disk.
    """

    def __init__(self, client: Any, *, seconds: float) -> None:
        self._client, self._seconds = client, seconds
        self._waiting: list[_Rider] = []
        self._driver: asyncio.Task[None] | None = None

    async def execute_command(self, *command: Any) -> Any:
        """Like the client's method. A command that is cancelled before it leaves is never sent."""
        self._waiting.append(rider := _Rider(command, asyncio.get_running_loop().create_future()))
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())
        return await rider.reply

    async def _drive(self) -> None:
        while waiting := [rider for rider in self._waiting if not rider.reply.cancelled()]:
            riders, self._waiting = waiting[:_MOST_RIDERS], waiting[_MOST_RIDERS:]
            for rider, reply in zip(riders, await self._replies(riders), strict=True):
                if rider.reply.cancelled():
                    continue
                if isinstance(reply, Exception):
                    rider.reply.set_exception(reply)
                else:
                    rider.reply.set_result(reply)

    async def _replies(self, riders: list[_Rider]) -> list[Any]:
        """Return each command's reply or its error."""
        pipeline = self._client.pipeline(transaction=False)
        for rider in riders:
            pipeline.execute_command(*rider.command)
        try:
            async with asyncio.timeout(self._seconds):
                return list(await pipeline.execute(raise_on_error=False))
        except Exception as error:
            return [error] * len(riders)
