"""What the two WebSockets share: the handshake, sending to a deadline, and refusing."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from depthwatch_service.api.responses import problem_document

SUBPROTOCOL = "depthwatch"
POLICY_VIOLATION = 1008
TRY_AGAIN_LATER = 1013
# Starlette raises RuntimeError for a send after the close.
GONE = (WebSocketDisconnect, TimeoutError, RuntimeError)


async def accept(socket: WebSocket) -> None:
    """Accept, answering a browser's list of subprotocols with the one that is not its token."""
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope.get("subprotocols", ()) else None)


async def send(socket: WebSocket, text: str, seconds: float) -> None:
    """Send, or raise TimeoutError: a peer that stopped reading would otherwise block this for ever."""
    async with asyncio.timeout(seconds):
        await socket.send_text(text)


def error_message(error: Exception, **facts: Any) -> str:
    """Return an error as a message."""
    return json.dumps({"type": "error", **problem_document(error), **facts})


async def refuse(socket: WebSocket, error: Exception, **facts: Any) -> None:
    """Say why an accepted socket is being closed, and close it."""
    document = problem_document(error)
    with suppress(*GONE):
        async with asyncio.timeout(5):
            await socket.send_text(error_message(error, **facts))
            await socket.close(
                TRY_AGAIN_LATER if "retry_after" in document else POLICY_VIOLATION, document["title"]
            )
