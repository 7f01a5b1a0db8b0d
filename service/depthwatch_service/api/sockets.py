"""What the two WebSockets share: the handshake and refusing."""

import json
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from depthwatch_service.api.responses import problem_document

SUBPROTOCOL = "depthwatch"
POLICY_VIOLATION = 1008
TRY_AGAIN_LATER = 1013
# Starlette raises RuntimeError for a send after the close.
GONE = (WebSocketDisconnect, RuntimeError)


async def accept(socket: WebSocket) -> None:
    """Accept, answering a browser's list of subprotocols with the one that is not its token."""
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope.get("subprotocols", ()) else None)


def error_message(error: Exception, **facts: Any) -> str:
    """Return an error as a message."""
    return json.dumps({"type": "error", **problem_document(error), **facts})


async def refuse(socket: WebSocket, error: Exception, **facts: Any) -> None:
    """Say why an accepted socket is being closed, and close it."""
    document = problem_document(error)
    with suppress(*GONE):
        await socket.send_text(error_message(error, **facts))
        await socket.close(
            TRY_AGAIN_LATER if "retry_after" in document else POLICY_VIOLATION, document["title"]
        )
