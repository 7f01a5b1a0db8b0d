"""A stream's stored rows, outliers and windows, and its DD-plot."""

from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Query, Request, Response

from depthwatch_service.api import schemas
from depthwatch_service.api.parameters import AfterRow, Limit, Order, StreamName, store_of
from depthwatch_service.api.responses import json_response
from depthwatch_service.problems import Problem
from depthwatch_service.store.history import Span
from depthwatch_service.store.turns import dd_plot

router = APIRouter(prefix="/streams/{name}", tags=["history"])


@router.get("/rows", response_model=schemas.RowPage)
async def list_rows(
    request: Request, name: StreamName, after: AfterRow = None, limit: Limit = 1000, order: Order = "asc"
) -> Response:
    """List the stored rows."""
    return await _rows_response(request, name, "rows", Span(limit, after, order == "desc"))


@router.get("/outliers", response_model=schemas.RowPage)
async def list_outliers(
    request: Request, name: StreamName, after: AfterRow = None, limit: Limit = 1000, order: Order = "asc"
) -> Response:
    """List the wild rows among them. One alone opens no alarm."""
    return await _rows_response(request, name, "outliers", Span(limit, after, order == "desc"))


@router.get("/windows", response_model=schemas.Page[schemas.Window])
async def list_windows(
    request: Request,
    name: StreamName,
    after: AfterRow = None,
    limit: Limit = 1000,
    order: Order = "asc",
    scatter: Annotated[bool, Query(description="Whether to include each window's scatter matrix.")] = True,
) -> Response:
    """List the windows' depth statistics, alarm scores, and robust location and scatter."""
    page = await store_of(request).history.windows(name, Span(limit, after, order == "desc"), scatter=scatter)
    return json_response(_listing(page.items, page.more))


@router.get("/dd-plot", response_model=schemas.DDPlot)
async def get_dd_plot(request: Request, name: StreamName) -> Response:
    """Give the depths of the latest window's and the reference's rows, in each of the two."""
    store = store_of(request)
    config = (await store.streams.get(name)).config
    window = orjson.loads(config or b"{}")["window"]
    snapshot = await store.work.snapshot(name, last_rows=window)
    stream = snapshot.stream
    if stream.first_row is None or stream.position - stream.first_row + 1 < window:
        raise Problem(409, "the stream has no window yet")
    # In the analyses' processes, so that numba never loads into this one.
    return json_response(await request.app.state.analyses.run(dd_plot, snapshot, window))


async def _rows_response(
    request: Request, name: str, log: Literal["rows", "outliers"], span: Span
) -> Response:
    page = await store_of(request).history.rows(name, span, log=log)
    rows = page.items
    items = [
        {"row": number, "time": time, "values": values}
        for number, time, values in zip(
            rows.numbers.tolist(), rows.times.tolist(), rows.values.tolist(), strict=True
        )
    ]
    return json_response({"columns": rows.columns, **_listing(items, page.more)})


def _listing(items: list[dict[str, Any]], more: bool) -> dict[str, Any]:
    return {"items": items, "next": str(items[-1]["row"]) if more and items else None}
