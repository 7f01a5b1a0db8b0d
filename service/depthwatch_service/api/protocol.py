"""The server's end of a WebSocket connection: when it pings, and when it gives up on a peer."""

import asyncio
import random
from typing import Any, cast

from fastapi import FastAPI
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

_PING_SECONDS = (15, 25)


class WebSocketProtocol(WebSocketsSansIOProtocol):
    """Drops a peer that has stopped reading, which would otherwise block a send for ever."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Clients that reconnected together would be pinged in one burst for ever.
        self.ping_interval = random.uniform(*_PING_SECONDS)
        self._stall: asyncio.TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        seconds = cast(FastAPI, self.config.app).state.settings.send_timeout
        self._stall = self.loop.call_later(seconds, self.transport.abort)  # close() would wait to flush

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._stall is not None:
            self._stall.cancel()
