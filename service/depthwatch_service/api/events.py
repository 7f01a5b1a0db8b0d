"""The WebSocket on which alarms and windows go out."""

import asyncio
import time
from typing import Any

import orjson
from fastapi import APIRouter, WebSocket
from pydantic import BaseModel

from depthwatch.errors import InputError
from depthwatch_service.api import sockets
from depthwatch_service.api.bodies import validated
from depthwatch_service.api.parameters import checked_name, store_of
from depthwatch_service.problems import NoSuchStream, Problem
from depthwatch_service.store.events import Event, Subscription
from depthwatch_service.store.history import Span
from depthwatch_service.store.turns import to_json

router = APIRouter()

_HEARTBEAT_SECONDS = 15.0


class _Query(BaseModel):
    after: str | None = None
    windows: bool = False
    scatter: bool = True


@router.websocket("/events")
async def events(socket: WebSocket) -> None:
    """Send events from a cursor on, until the subscriber leaves or stalls."""
    state = socket.app.state
    await sockets.accept(socket)
    state.subscribers += 1
    try:
        if state.subscribers > (limit := state.settings.max_subscribers):
            raise Problem(
                429, f"there are {limit:,} subscribers already (DEPTHWATCH_MAX_SUBSCRIBERS)", retry_after=5
            )
        query = validated(_Query, dict(socket.query_params))
        listed = ",".join(socket.query_params.getlist("streams")).split(",")
        streams = {checked_name(name.strip()) for name in listed if name.strip()}
        async with store_of(socket).events.subscribe(
            query.after or None, windows=query.windows
        ) as subscription:
            feed = _Feed(socket, subscription, streams, query.scatter)
            await _until_one_ends(feed.run(), feed.beat(), _drain(socket))
    except (InputError, Problem) as error:
        await sockets.refuse(socket, error)
    except sockets.GONE:
        pass
    finally:
        state.subscribers -= 1


async def _drain(socket: WebSocket) -> None:
    # Pongs wait behind unread messages, and only reading shows that the subscriber has left.
    while (await socket.receive())["type"] == "websocket.receive":
        pass


async def _until_one_ends(*jobs: Any) -> None:
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*done)
    finally:
        for task in tasks:
            task.cancel()


class _Feed:
    def __init__(
        self, socket: WebSocket, subscription: Subscription, streams: set[str], scatter: bool
    ) -> None:
        self._socket, self._subscription = socket, subscription
        self._streams, self._scatter = streams, scatter
        self._idle_since: float | None = None

    async def run(self) -> None:
        await self._send("subscribed")
        while True:
            self._idle_since = time.monotonic()
            event = await self._next_wanted()
            self._idle_since = None
            if event.type == "gap":
                await self._send("gap", detail="events around this cursor are no longer kept")
            elif event.type == "window":
                await self._send_windows(event)
            else:
                await self._send(event.type, alarm=orjson.Fragment(event.data))

    async def beat(self) -> None:
        """Send heartbeats, but only between events: within one, the cursor is ahead of what was sent."""
        while True:
            since = self._idle_since
            await asyncio.sleep(_HEARTBEAT_SECONDS - (0 if since is None else time.monotonic() - since))
            if since is not None and since == self._idle_since:
                self._idle_since = time.monotonic()
                await self._send("heartbeat")

    async def _next_wanted(self) -> Event:
        while True:
            event = await self._subscription.next()
            if not self._streams or event.stream in self._streams or event.type == "gap":
                return event

    async def _send_windows(self, event: Event) -> None:
        """Send the windows that an event points to; the stream's own log holds their one copy."""
        uid, *numbers = event.data.decode().split()
        first_row, count = map(int, numbers)
        history, after, handled = store_of(self._socket).history, first_row - 1, 0
        while handled < count:
            try:
                page = await history.windows(
                    event.stream, Span(count - handled, after), scatter=self._scatter
                )
            except NoSuchStream:
                return
            if page.record.uid != uid:
                return
            if not page.items or (not handled and page.items[0]["row"] != first_row):
                await self._send(
                    "gap", detail=f"windows of {event.stream} from row {after + 1} are no longer kept"
                )
                return
            for window in page.items:
                handled, after = handled + 1, window["row"]
                if handled > event.handled:
                    partway = self._subscription.cursor_within(event, handled) if handled < count else None
                    await self._send("window", partway, stream=event.stream, window=window)

    async def _send(self, kind: str, cursor: str | None = None, **fields: Any) -> None:
        message = {"type": kind, "cursor": cursor or self._subscription.cursor, **fields}
        await self._socket.send_text(to_json(message).decode())
