"""Keep a worker's loops going through Redis's absences and their own faults."""

import asyncio
import logging
import os
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from depthwatch_service.problems import Unavailable
from depthwatch_service.store import Store
from depthwatch_service.store.records import new_id

_PAUSE_SECONDS = 0.25
_LOG_EVERY_SECONDS = 10.0

log = logging.getLogger(__name__)


def process_name() -> str:
    """Return a name for this process that no other has had, in any container."""
    return f"{socket.gethostname()}-{os.getpid()}-{new_id()[:6]}"


class Persistence:
    """Runs loops again when they fail, and logs an outage once and not for each of them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._logged_at = self._prepared_at = -_LOG_EVERY_SECONDS

    async def keep_going(self, loop: Callable[[], Awaitable[None]]) -> None:
        """Run `loop` until it returns."""
        while True:
            try:
                return await loop()
            except Exception as error:
                self._report(error)
            await asyncio.sleep(_PAUSE_SECONDS)
            if time.monotonic() - self._prepared_at > 1:
                self._prepared_at = time.monotonic()
                with suppress(Unavailable):
                    await self._store.prepare()  # Redis may have come back empty

    def _report(self, error: Exception) -> None:
        if time.monotonic() - self._logged_at < _LOG_EVERY_SECONDS:
            return
        self._logged_at = time.monotonic()
        if isinstance(error, Unavailable):
            log.warning(error.detail, extra={"reason": repr(error.__cause__)})
        else:
            log.error("a loop failed and starts again", exc_info=error)
