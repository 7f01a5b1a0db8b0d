"""Streams: their settings, their state, and what is normal for them."""

from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Request, Response

from depthwatch.errors import InputError
from depthwatch.monitor.settings import MIN_REFERENCE_ROWS
from depthwatch_service.api import schemas
from depthwatch_service.api.batches import BatchReader, checked_columns
from depthwatch_service.api.bodies import read_model, read_rows, validated
from depthwatch_service.api.models import Mute, RowRange, StreamSettings
from depthwatch_service.api.parameters import Limit, RegimeName, StreamName, store_of
from depthwatch_service.api.responses import json_response
from depthwatch_service.problems import check_limit
from depthwatch_service.store.config import wait_ms
from depthwatch_service.store.entries import Batch
from depthwatch_service.store.records import Change
from depthwatch_service.store.streams import StreamView

router = APIRouter(prefix="/streams", tags=["streams"])

_RESERVED_REGIMES = ("reference", "none")
_QUEUED: dict[str, Any] = {"response_model": schemas.Stream, "status_code": 202}


@router.get("", response_model=schemas.Page[schemas.StreamBrief])
async def list_streams(
    request: Request,
    after: Annotated[str | None, Query(max_length=200, description="The last page's `next`.")] = None,
    limit: Limit = 1000,
) -> Response:
    """List the streams by name."""
    views, next_name = await store_of(request).streams.page(after=after, limit=limit)
    return json_response({"items": [_brief(view) for view in views], "next": next_name})


@router.get("/{name}", response_model=schemas.Stream)
async def get_stream(request: Request, name: StreamName) -> Response:
    """Show a stream's state, settings and baseline."""
    return await _stream_response(request, name)


@router.put("/{name}", response_model=schemas.Stream, openapi_extra=schemas.model_body(StreamSettings))
async def configure_stream(request: Request, name: StreamName) -> Response:
    """Create a stream, or change the settings that are named. Changing the monitor's refits the baseline."""
    given = (await read_model(request, StreamSettings)).model_dump(exclude_unset=True)
    columns = given.pop("columns", None)
    if columns is not None:
        checked_columns(columns, request.app.state.settings)
    await store_of(request).streams.configure(name, given, columns)
    return await _stream_response(request, name)


@router.delete("/{name}", status_code=204)
async def delete_stream(request: Request, name: StreamName) -> None:
    """Delete a stream with its rows, windows and alarms."""
    await store_of(request).streams.delete(name)


@router.put("/{name}/reference", **_QUEUED, openapi_extra=schemas.rows_body(or_range=True))
async def set_reference(request: Request, name: StreamName) -> Response:
    """Say what is normal: with rows, or with `first_row` and `last_row` of stored ones."""
    batch, last_row = await _reference_rows(request, name)
    await store_of(request).streams.set_reference(name, batch, last_row=last_row)
    return await _stream_response(request, name, 202)


@router.put("/{name}/regimes/{regime}", **_QUEUED, openapi_extra=schemas.rows_body(or_range=True))
async def set_regime(request: Request, name: StreamName, regime: RegimeName) -> Response:
    """Add or replace a further normal state. Each window is labelled with the closest one."""
    if regime in _RESERVED_REGIMES:
        raise InputError(f"{regime!r} is a label of its own; give the regime another name")
    batch, _ = await _reference_rows(request, name)
    await store_of(request).streams.set_reference(name, batch, regime=regime)
    return await _stream_response(request, name, 202)


@router.delete("/{name}/regimes/{regime}", **_QUEUED)
async def delete_regime(request: Request, name: StreamName, regime: RegimeName) -> Response:
    """Stop counting a regime as normal."""
    await store_of(request).streams.change(name, Change(kind="drop_regime", regime=regime))
    return await _stream_response(request, name, 202)


@router.post("/{name}/accept", **_QUEUED)
async def accept_new_normal(request: Request, name: StreamName) -> Response:
    """Resolve the open alarms, and learn from the rows since the latest of them."""
    await store_of(request).streams.change(name, Change(kind="accept"))
    return await _stream_response(request, name, 202)


@router.post("/{name}/retry", **_QUEUED)
async def retry_stream(request: Request, name: StreamName) -> Response:
    """Try a stream in the `error` state again, from where it stopped."""
    streams = store_of(request).streams
    if (await streams.get(name)).record.phase == "failed":
        await streams.change(name, Change(kind="retry"))
    return await _stream_response(request, name, 202)


@router.put(
    "/{name}/mute", response_model=schemas.Stream, openapi_extra=schemas.model_body(Mute, required=True)
)
async def mute_stream(request: Request, name: StreamName) -> Response:
    """Send no webhooks for alarms that open in this time. One still open at its end is sent then."""
    mute = await read_model(request, Mute)
    await store_of(request).streams.mute(name, ms=wait_ms(mute.duration, name="duration"))
    return await _stream_response(request, name)


@router.delete("/{name}/mute", response_model=schemas.Stream)
async def unmute_stream(request: Request, name: StreamName) -> Response:
    """End a mute now."""
    await store_of(request).streams.mute(name, ms=None)
    return await _stream_response(request, name)


async def _reference_rows(request: Request, name: str) -> tuple[Batch, int]:
    """Return the rows that a body holds or names and, if it names them, the last one's number."""
    settings, last_row = request.app.state.settings, 0
    reader = BatchReader(settings, "max_reference_rows")
    batch = await read_rows(request, reader)
    if isinstance(batch, dict) and batch.keys() & RowRange.model_fields.keys():
        span = validated(RowRange, batch)
        count, last_row = span.last_row - span.first_row + 1, span.last_row
        _check_enough(count)
        check_limit(count, settings.max_reference_rows, of="rows", setting="max_reference_rows")
        rows = await store_of(request).history.row_range(name, span.first_row, last_row)
        batch = Batch(rows.values, rows.times)
    elif not isinstance(batch, Batch):
        batch = reader.from_document(batch)
    _check_enough(len(batch.values))
    return batch, last_row


def _check_enough(count: int) -> None:
    if count < MIN_REFERENCE_ROWS:
        raise InputError(f"a reference needs at least {MIN_REFERENCE_ROWS} rows, not {max(count, 0)}")


async def _stream_response(request: Request, name: str, status: int = 200) -> Response:
    view = await store_of(request).streams.get(name)
    record = view.record
    details = {
        "columns": orjson.Fragment(view.columns or b"null"),
        "settings": orjson.Fragment(view.config or b"null"),
        "regimes": sorted(record.regimes),
        "pending_changes": record.changes,
        "baseline": orjson.Fragment(view.summary or b"null"),
        "watching_from_row": record.first_row,
        **(orjson.loads(view.progress) if view.progress else {"counts": None, "transitions": None}),
    }
    return json_response(_brief(view) | details, status)


def _brief(view: StreamView) -> dict[str, Any]:
    record, learning = view.record, None
    if record.phase == "learning":
        needed = record.learn_until - record.learn_from + 1 if record.learn_from else record.reference_length
        short = max(record.learn_until - record.received, 0)
        learning = {"rows": max(needed - short, 0), "needed": needed, "fitting": not short}
    muted = record.muted_until_ms is not None and record.muted_until_ms > view.now_ms
    return {
        "name": record.name,
        "state": record.state,
        "width": record.width,
        "created_at": record.created_ms / 1000,
        "rows_received": record.received,
        "rows_processed": record.processed,
        "lag": record.received - record.processed,
        "rate": round(record.rows_per_second(view.now_ms), 3),
        "last_received_at": _seconds(record.received_ms),
        "learning": learning,
        "error": record.error,
        "open_alarms": record.open,
        "last_alarm": record.last_alarm,
        "muted_until": _seconds(record.muted_until_ms if muted else None),
    }


def _seconds(ms: int | None) -> float | None:
    return None if ms is None else ms / 1000
