"""The alarm history, acknowledgements, and how webhooks are faring."""

from typing import Annotated, Literal

import orjson
from fastapi import APIRouter, Path, Query, Request, Response

from depthwatch_service.api import schemas
from depthwatch_service.api.bodies import read_model
from depthwatch_service.api.models import Acknowledgement
from depthwatch_service.api.parameters import AfterCursor, Order, StreamName, store_of
from depthwatch_service.api.responses import json_response

router = APIRouter(tags=["alarms"])

Status = Annotated[Literal["all", "open", "resolved"], Query(description="Which alarms to list.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items in a page.")]
AlarmId = Annotated[str, Path(max_length=200, examples=["pump:5be1c07a92d4"])]


@router.get("/alarms", response_model=schemas.Page[schemas.Alarm])
async def list_alarms(
    request: Request,
    status: Status = "all",
    after: AfterCursor = None,
    limit: Limit = 100,
    order: Order = "asc",
) -> Response:
    """List the alarms of all streams, in the order in which they opened."""
    alarms = store_of(request).alarms
    return _listing(
        *await alarms.page(None, status=status, after=after, limit=limit, descending=order == "desc")
    )


@router.get("/streams/{name}/alarms", response_model=schemas.Page[schemas.Alarm])
async def list_stream_alarms(
    request: Request,
    name: StreamName,
    status: Status = "all",
    after: AfterCursor = None,
    limit: Limit = 100,
    order: Order = "asc",
) -> Response:
    """List one stream's alarms."""
    alarms = store_of(request).alarms
    return _listing(
        *await alarms.page(name, status=status, after=after, limit=limit, descending=order == "desc")
    )


@router.get("/alarms/{id}", response_model=schemas.Alarm)
async def get_alarm(request: Request, id: AlarmId) -> Response:
    """Show one alarm."""
    return json_response(orjson.Fragment(await store_of(request).alarms.get(id)))


@router.post(
    "/alarms/{id}/acknowledge",
    response_model=schemas.Alarm,
    openapi_extra=schemas.model_body(Acknowledgement),
)
async def acknowledge_alarm(request: Request, id: AlarmId) -> Response:
    """Mark an alarm as seen. It stays open while the change lasts."""
    note = (await read_model(request, Acknowledgement)).note
    return json_response(orjson.Fragment(await store_of(request).alarms.acknowledge(id, note)))


@router.get("/webhooks", response_model=schemas.Page[schemas.Receiver])
async def list_webhooks(request: Request) -> Response:
    """Show each configured receiver's counts and latest attempts."""
    receivers = store_of(request).receivers
    items = [
        {
            "name": hook.name,
            "format": hook.format,
            "streams": hook.streams,
            **await receivers.report(hook.name),
        }
        for hook in request.app.state.settings.receivers()
    ]
    return json_response({"items": items, "next": None})


def _listing(documents: list[bytes], cursor: str | None) -> Response:
    return json_response({"items": [orjson.Fragment(document) for document in documents], "next": cursor})
