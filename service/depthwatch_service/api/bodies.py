"""Read request bodies, to a limit, and by their content type."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, ValidationError
from starlette.datastructures import QueryParams
from starlette.formparsers import MultiPartException, MultiPartParser

from depthwatch.errors import InputError
from depthwatch_service import packed
from depthwatch_service.api.batches import BatchReader, parse_json
from depthwatch_service.api.responses import first_mistake
from depthwatch_service.problems import Problem, check_limit
from depthwatch_service.store.entries import Batch
from depthwatch_service.tables import ReadOptions

NDJSON_TYPES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines")

_FILE_TYPES = (
    "text/csv",
    "text/tab-separated-values",
    "application/gzip",
    "application/vnd.",
    "multipart/form-data",
)
_LONGEST_SMALL_BODY = 256 * 1024
_Model = TypeVar("_Model", bound=BaseModel)


async def read_body(request: Request) -> bytes:
    """Return the body, refusing one past the limit as soon as that is known."""
    limit = request.app.state.settings.max_body_bytes
    announced = request.headers.get("content-length", "")
    size, chunks = int(announced) if announced.isdecimal() else 0, []
    check_limit(size, limit, of="bytes", setting="max_body_bytes")
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        check_limit(size, limit, of="bytes", setting="max_body_bytes")
        if chunk:
            chunks.append(chunk)
    return b"".join(chunks)


def validated(model: type[_Model], value: Any) -> _Model:
    """Return a model from JSON text or plain values."""
    try:
        return model.model_validate_json(value) if isinstance(value, bytes) else model.model_validate(value)
    except ValidationError as error:
        raise InputError(first_mistake(error)) from None


async def read_model(request: Request, model: type[_Model]) -> _Model:
    """Read a small JSON body whatever its content type, as `curl -d` sends a form's. None means {}."""
    body = await read_body(request)
    if len(body) > _LONGEST_SMALL_BODY:
        raise Problem(413, f"this body can have at most {_LONGEST_SMALL_BODY:,} bytes")
    return validated(model, body or b"{}")


async def read_rows(request: Request, reader: BatchReader) -> Batch | Any:
    """Return the batch in a body or, for JSON, the parsed document."""
    body = await read_body(request)
    content_type = request.headers.get("content-type", "").lower()
    if content_type.startswith(packed.CONTENT_TYPE):
        return reader.from_packed(*packed.unpack_header(body))
    if content_type.startswith(NDJSON_TYPES):
        return reader.from_lines(body)
    if not content_type.startswith(_FILE_TYPES) or "+json" in content_type:
        return parse_json(body)
    if content_type.startswith("multipart/"):
        body = await _uploaded_file(request, body)
    return await read_file(body, request.query_params, reader)


async def read_file(content: bytes, query: QueryParams, reader: BatchReader) -> Batch:
    """Read a table off the event loop, with the reading options in the query."""
    options = validated(
        ReadOptions, {name: query[name] for name in ReadOptions.model_fields if name in query}
    )
    ignore = [name for names in query.getlist("ignore") for name in names.split(",") if name]
    return await asyncio.to_thread(reader.from_file, content, options, ignore)


async def _uploaded_file(request: Request, body: bytes) -> bytes:
    async def chunks() -> AsyncGenerator[bytes, None]:
        yield body

    try:
        form = await MultiPartParser(request.headers, chunks(), max_files=1, max_fields=0).parse()
    except (MultiPartException, ValueError):
        raise InputError("a form must hold one file and nothing else; options go in the query") from None
    try:
        upload = next(iter(form.values()), None)
        if upload is None or isinstance(upload, str):
            raise InputError("the form holds no file")
        return await upload.read()
    finally:
        await form.close()
