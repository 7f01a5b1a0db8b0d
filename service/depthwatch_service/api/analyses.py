"""The analyses' endpoints, generated from their declarations. Bodies pass unparsed to the pool."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from depthwatch.errors import InputError
from depthwatch_service.analyses import CATALOGUE, load
from depthwatch_service.analyses.pool import AnalysisPool
from depthwatch_service.analyses.running import StreamRows, StreamsNeeded
from depthwatch_service.analyses.schema import answer_model, request_body
from depthwatch_service.analyses.uploads import Call, respond
from depthwatch_service.analyses.views import Format
from depthwatch_service.problems import Problem, check_limit
from depthwatch_service.settings import Settings
from depthwatch_service.tables import Column, Table
from depthwatch_service.tables.table import distinct_names

_MEDIA_TYPES = {"csv": "text/csv", "text": "text/plain"}
_BYTES_PER_SEND = 1 << 20
_UPLOAD_PATIENCE_SECONDS = 60

router = APIRouter(tags=["analyses"])


@asynccontextmanager
async def analysis_pool(settings: Settings) -> AsyncIterator[AnalysisPool]:
    """Provide the pool for as long as the app runs."""
    pool = AnalysisPool(
        processes=settings.analysis_processes,
        queue=settings.analysis_queue,
        seconds=settings.analysis_timeout,
    )
    try:
        yield pool
    finally:
        await pool.close()


def _endpoint(name: str) -> Callable[..., Awaitable[Response]]:
    async def analyse(
        request: Request,
        form: Annotated[Format, Query(alias="format", description="The answer's form.")] = "json",
    ) -> Response:
        settings: Settings = request.app.state.settings
        call = Call(
            name=name,
            content_type=request.headers.get("content-type", ""),
            query={key: request.query_params.getlist(key) for key in request.query_params if key != "format"},
            form=form,
            max_seconds=settings.analysis_timeout,
            max_bytes=settings.max_upload_bytes,
        )
        with request.app.state.analyses.place():
            body = await _body(request, settings.max_upload_bytes)
            content = await _unless_abandoned(request, _compute(request, call, body))
        return _response(content, _MEDIA_TYPES.get(form, "application/json"))

    return analyse


async def _body(request: Request, limit: int) -> bytearray:
    declared = request.headers.get("content-length", "")
    check_limit(int(declared) if declared.isdecimal() else 0, limit, of="bytes", setting="max_upload_bytes")
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_PATIENCE_SECONDS) as patience:
            async for chunk in request.stream():
                body += chunk
                check_limit(len(body), limit, of="bytes", setting="max_upload_bytes")
                patience.reschedule(asyncio.get_running_loop().time() + _UPLOAD_PATIENCE_SECONDS)
    except TimeoutError:
        raise Problem(408, f"the upload stalled for {_UPLOAD_PATIENCE_SECONDS} s") from None
    return body


async def _compute(request: Request, call: Call, body: bytearray) -> bytes:
    pool: AnalysisPool = request.app.state.analyses
    try:
        return await pool.run_in_place(respond, call, body, expected=(StreamsNeeded,))
    except StreamsNeeded as needed:
        streams = {rows: await _stream_table(request, rows) for rows in needed.args}
    return await pool.run_in_place(respond, replace(call, streams=streams), body)


async def _stream_table(request: Request, wanted: StreamRows) -> Table:
    rows = await request.app.state.store.history.last_rows(wanted.stream, wanted.last or 2**53)
    if not len(rows.values):
        raise InputError(f"the stream {wanted.stream!r} has no rows yet")
    columns = [Column(name, "number", rows.values[:, j]) for j, name in enumerate(rows.columns)]
    if not np.isnan(rows.times).all():
        columns.append(Column(distinct_names([*rows.columns, "timestamp"])[-1], "time", rows.times))
    first, last = int(rows.numbers[0]), int(rows.numbers[-1])
    return Table(
        columns, notes=[f"These are rows {first} to {last} of {wanted.stream!r}, numbered here from 1."]
    )


async def _unless_abandoned(request: Request, work: Awaitable[bytes]) -> bytes:
    """Await the work, but stop it if the caller hangs up."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise Problem(400, "the caller left before the answer")
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


def _response(content: bytes, media_type: str) -> Response:
    view = memoryview(content)
    if len(view) <= _BYTES_PER_SEND:
        return Response(bytes(view), media_type=media_type)

    async def pieces() -> AsyncIterator[memoryview]:
        for start in range(0, len(view), _BYTES_PER_SEND):
            yield view[start : start + _BYTES_PER_SEND]
            await asyncio.sleep(0)

    return StreamingResponse(pieces(), media_type=media_type, headers={"content-length": str(len(view))})


for _name, _entry in CATALOGUE.items():
    _analysis = load(_name)
    router.add_api_route(
        f"/{_name}",
        _endpoint(_name),
        methods=["POST"],
        name=_name,
        summary=_entry.summary.removesuffix("."),
        description=_analysis.description,
        response_model=answer_model(_name, _analysis),
        responses={200: {"content": {"text/csv": {}, "text/plain": {}}}},
        openapi_extra={"requestBody": request_body(_analysis)},
    )
