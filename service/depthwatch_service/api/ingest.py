"""Rows in, over HTTP and WebSocket."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response, WebSocket
from fastapi.routing import APIRoute

from depthwatch.errors import InputError
from depthwatch_service import packed
from depthwatch_service.api import schemas, sockets
from depthwatch_service.api.batches import LONGEST_KEY, BadCell, BatchReader, checked_key, parse_json
from depthwatch_service.api.bodies import read_file, read_rows
from depthwatch_service.api.parameters import NAME_PATTERN, checked_name, store_of
from depthwatch_service.api.responses import json_response
from depthwatch_service.problems import Problem
from depthwatch_service.store import Store
from depthwatch_service.store.entries import Batch


class _DirectRoute(APIRoute):
    """Hands the request straight to the endpoint, which reads its own parameters for less."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


router = APIRouter(tags=["rows"], route_class=_DirectRoute)

_PARAMETERS = [
    {
        "name": "name",
        "in": "path",
        "required": True,
        "schema": {"type": "string", "pattern": NAME_PATTERN},
        "example": "pump",
    },
    {
        "name": "Idempotency-Key",
        "in": "header",
        "schema": {"type": "string", "maxLength": LONGEST_KEY},
        "description": "A batch that is sent again with the same key is stored once.",
    },
    {
        "name": "ignore",
        "in": "query",
        "schema": {"type": "string"},
        "description": "A CSV body's columns to leave out.",
    },
]


@router.post(
    "/streams/{name}/rows",
    response_model=schemas.Receipt,
    openapi_extra={"parameters": _PARAMETERS, **schemas.rows_body(or_range=False)},
)
async def send_rows(request: Request) -> Response:
    """Store a batch, whole or not at all. The first one creates the stream."""
    name, key = checked_name(request.path_params["name"]), request.headers.get("idempotency-key")
    reader: BatchReader = request.app.state.batches
    try:
        batch = await read_rows(request, reader)
        if not isinstance(batch, Batch):
            key = key or _key_in(batch)
            batch = reader.from_document(batch)
    except BadCell as error:
        raise await _with_column_name(error, store_of(request), name) from None
    return json_response(await store_of(request).streams.append(name, batch, key=checked_key(key)))


@router.websocket("/streams/{name}/ingest")
async def ingest(socket: WebSocket) -> None:
    """Store each message as a batch, and answer each in order."""
    await sockets.accept(socket)
    try:
        name, text_format = (
            checked_name(socket.path_params["name"]),
            socket.query_params.get("format", "json"),
        )
        if text_format not in ("json", "ndjson", "csv"):
            raise InputError("format must be json, ndjson or csv")
    except InputError as error:
        return await sockets.refuse(socket, error)
    with suppress(*sockets.GONE):
        while (message := await socket.receive())["type"] == "websocket.receive":
            if not await _answer(socket, name, message, text_format):
                break
    return None


async def _answer(socket: WebSocket, name: str, message: Any, text_format: str) -> bool:
    """Store one message's batch and answer. Returns whether the socket stays open."""
    state, key = socket.app.state, None
    reader: BatchReader = state.batches
    try:
        if message.get("bytes") is not None:
            header, numbers = packed.unpack_header(message["bytes"])
            key = checked_key(_key_in(header))
            batch = reader.from_packed(header, numbers)
        elif text_format == "json":
            document = parse_json(message["text"], what="the message")
            key = checked_key(_key_in(document))
            batch = reader.from_document(document)
        elif text_format == "ndjson":
            batch = reader.from_lines(message["text"])
        else:
            batch = await read_file(message["text"].encode(), socket.query_params, reader)
        receipt = await state.store.streams.append(name, batch, key=key)
        facts = {"first_row": receipt.first_row, "last_row": receipt.last_row, "duplicate": receipt.duplicate}
        answer = orjson.dumps({"type": "ack", **facts, "key": key}).decode()
    except (InputError, Problem) as error:
        if isinstance(error, Problem) and error.retry_after is not None:
            # Batches sent behind this one must not overtake it.
            await sockets.refuse(socket, error, key=key)
            return False
        named = await _with_column_name(error, state.store, name) if isinstance(error, BadCell) else error
        answer = sockets.error_message(named, key=key)
    await socket.send_text(answer)
    return True


async def _with_column_name(error: BadCell, store: Store, name: str) -> BadCell:
    """Give a cell of unnamed rows the name that the stream has for its column."""
    if error.column is None:
        with suppress(Problem):
            columns = (await store.streams.get(name)).columns
            return BadCell(error.i, error.j, orjson.loads(columns or b"null"), error.what)
    return error


def _key_in(document: Any) -> Any:
    return document.get("key") if isinstance(document, dict) else None
