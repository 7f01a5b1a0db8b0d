"""The client's one implementation."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from hashlib import sha256
from typing import Any, Literal, Self
from urllib.parse import quote
from uuid import uuid4

from depthwatch.errors import InputError
from depthwatch_service.analyses.views import to_json
from depthwatch_service.client.errors import EventsMissed, ServiceError
from depthwatch_service.client.models import Alarm, AlarmEvent, Columns, Event, Receipt, Stream
from depthwatch_service.client.rows import as_request_table, as_rows, rows_as_columns, windows_as_columns
from depthwatch_service.client.transport import Transport
from depthwatch_service.packed import CONTENT_TYPE

DEFAULT_URL = "http://localhost:8000"
_BATCH_BYTES = 1 << 21
_PAGE = 1_000


class AsyncClient:
    """A connection to a service; use it in a `with` block, or close it.

    Parameters
    ----------
    url, token : by default DEPTHWATCH_URL (else http://localhost:8000) and DEPTHWATCH_TOKEN.
    timeout : the seconds that one try may take.
    retry_seconds : for how long a request is tried again while the service is away or its buffer is full.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 30.0,
        retry_seconds: float = 60.0,
    ) -> None:
        url = url or os.environ.get("DEPTHWATCH_URL") or DEFAULT_URL
        self._transport = Transport(url, token or os.environ.get("DEPTHWATCH_TOKEN"), timeout, retry_seconds)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connections."""
        await self._transport.close()

    async def check(self) -> None:
        """Raise unless the service answers and accepts the token."""
        await self._transport.request("GET", "/streams", query={"limit": 1})

    async def send(
        self,
        stream: str,
        rows: Any,
        *,
        columns: Sequence[str] | None = None,
        timestamps: Any = None,
        batch_rows: int = 5_000,
        key: str | None = None,
    ) -> Receipt:
        """Send an array, a data frame, a dictionary of columns, or rows as dictionaries, each row once.

        `columns` names an array's columns or picks a frame's. A frame's dates, in its index or a column,
        are the timestamps. A call repeated with the same `key` and rows stores nothing twice.
        """
        if batch_rows < 1:
            raise InputError("batch_rows must be at least 1")
        checked = as_rows(rows, columns, timestamps)
        count, width = checked.values.shape
        size = min(batch_rows, max(1, _BATCH_BYTES // (8 * width + 8)))
        stem = uuid4().hex if key is None else sha256(key.encode()).hexdigest()[:32]
        answers, done = [], 0
        while done < count:
            end = min(done + size, count)
            headers = {"content-type": CONTENT_TYPE, "idempotency-key": f"{stem}-{done}"}
            try:
                body = checked.packed(done, end)
                answers.append(
                    await self._transport.request("POST", _at(stream, "/rows"), body=body, headers=headers)
                )
                done = end
            except ServiceError as error:
                if error.status != 413 or end - done == 1:
                    error.rows_sent = done
                    raise
                size = (end - done) // 2  # this service takes smaller batches
        return Receipt(count, answers[0]["first_row"], answers[-1]["last_row"])

    async def configure(self, /, stream: str, **settings: Any) -> Stream:
        """Create a stream, or change the settings named, such as `reference_rows` or `false_alarm_every`."""
        return Stream(**await self._transport.request("PUT", _at(stream), body=to_json(settings)))

    async def stream(self, stream: str) -> Stream:
        """Return a stream's state."""
        return Stream(**await self._transport.request("GET", _at(stream)))

    async def streams(self) -> list[Stream]:
        """Return every stream."""
        return [Stream(**item) for item in await self._list("/streams")]

    async def wait(self, stream: str, *, seconds: float = 120.0) -> Stream:
        """Return the stream once it has dealt with all that it was sent, or raise `TimeoutError`."""
        deadline, pause = time.monotonic() + seconds, 0.02
        target = (status := await self.stream(stream)).rows_received
        while status.state != "error":
            collecting = status.learning is not None and status.learning.rows < status.learning.needed
            fitting = status.learning is not None and (status.learning.fitting or not collecting)
            if not (fitting or status.pending_changes) and (collecting or status.rows_processed >= target):
                return status
            if time.monotonic() > deadline:
                raise TimeoutError(f"{stream!r} is still {status.lag:,} rows behind after {seconds:g} s")
            await asyncio.sleep(pause := min(1.5 * pause, 0.5))
            status = await self.stream(stream)
        raise ServiceError(f"the stream {stream!r} has stopped: {status.error}")

    async def delete(self, stream: str) -> None:
        """Delete a stream, with its rows and alarms."""
        await self._transport.request("DELETE", _at(stream), repeatable=False)

    async def set_reference(
        self,
        stream: str,
        rows: Any,
        *,
        columns: Sequence[str] | None = None,
        timestamps: Any = None,
        regime: str | None = None,
    ) -> Stream:
        """Say what is normal: rows as for `send`, or a `range` of stored rows' numbers.

        With `regime`, they become a further normal state of that name.
        """
        path = _at(stream, "/reference" if regime is None else f"/regimes/{_segment(regime)}")
        if isinstance(rows, range):
            body, headers = to_json({"first_row": rows.start, "last_row": rows.stop - 1}), {}
        else:
            body, headers = as_rows(rows, columns, timestamps).packed(), {"content-type": CONTENT_TYPE}
        return Stream(
            **await self._transport.request("PUT", path, body=body, headers=headers, repeatable=False)
        )

    async def accept(self, stream: str) -> Stream:
        """Take the stream's present state as its new normal."""
        return Stream(**await self._transport.request("POST", _at(stream, "/accept"), repeatable=False))

    async def mute(self, stream: str, duration: str | float | None) -> None:
        """Hold back a stream's webhooks for some seconds or a time such as "2h"; None ends that."""
        method, body = ("DELETE", None) if duration is None else ("PUT", to_json({"duration": duration}))
        await self._transport.request(method, _at(stream, "/mute"), body=body)

    async def alarms(
        self, stream: str | None = None, *, status: Literal["open", "resolved"] | None = None
    ) -> list[Alarm]:
        """Return the alarms kept, of one stream or of all, oldest first."""
        path = "/alarms" if stream is None else _at(stream, "/alarms")
        return [Alarm(**item) for item in await self._list(path, status=status)]

    async def acknowledge(self, alarm_id: str, note: str = "") -> Alarm:
        """Mark an alarm as seen."""
        path, body = f"/alarms/{_segment(alarm_id)}/acknowledge", to_json({"note": note} if note else {})
        return Alarm(**await self._transport.request("POST", path, body=body))

    async def windows(self, stream: str, *, after: int | None = None, scatter: bool = False) -> Columns:
        """Return the windows kept, or those after a row. `.to_pandas()` makes them a data frame."""
        items = await self._list(_at(stream, "/windows"), after=after, scatter=scatter)
        return windows_as_columns(items, (await self.stream(stream)).columns or [])

    async def rows(self, stream: str, *, after: int | None = None, only_outliers: bool = False) -> Columns:
        """Return the rows kept, or those after a row."""
        items = await self._list(_at(stream, "/outliers" if only_outliers else "/rows"), after=after)
        return rows_as_columns(items, (await self.stream(stream)).columns or [])

    async def analyse(self, /, analysis: str, data: Any = None, **options: Any) -> dict[str, Any]:
        """Run a batch analysis, such as "regression", on a table or on `{"stream": name, "last": n}`."""
        request = {
            key: as_request_table(value)
            for key, value in {"data": data, **options}.items()
            if value is not None
        }
        path = f"/{_segment(analysis)}"
        result: dict[str, Any] = await self._transport.request(
            "POST", path, body=to_json(request), patient=True
        )
        return result

    async def cursor(self, streams: str | Sequence[str] = ()) -> str:
        """Return the present position, so that a later `follow` of the same streams starts from now."""
        async with aclosing(self.events(streams)) as events:
            return (await anext(events)).cursor

    async def follow(
        self,
        streams: str | Sequence[str] = (),
        *,
        after: str | None = None,
        quiet_seconds: float | None = None,
    ) -> AsyncGenerator[AlarmEvent, None]:
        """Yield alarms as they open and resolve, across reconnects, with none missed or repeated.

        It starts when iteration does, or `after` a cursor or "earliest". It ends only after `quiet_seconds`
        without an alarm, if that is given. Raises `EventsMissed` if the service has dropped unread events.
        """
        async with aclosing(self.events(streams, after=after)) as events:
            event = await anext(events)  # the quiet time starts once subscribed
            while True:
                try:
                    async with asyncio.timeout(quiet_seconds):
                        while (event := await anext(events)).type not in (
                            "alarm.opened",
                            "alarm.resolved",
                            "gap",
                        ):
                            pass
                except TimeoutError:
                    return
                if event.alarm is None:
                    missed = EventsMissed(event.detail or "events were missed")
                    missed.cursor = event.cursor
                    raise missed
                kind: Any = event.type
                yield AlarmEvent(kind, event.cursor, event.alarm)

    async def events(
        self, streams: str | Sequence[str] = (), *, after: str | None = None, windows: bool = False
    ) -> AsyncGenerator[Event, None]:
        """Yield every message of a subscription, across reconnects, heartbeats and gaps included."""
        query = {
            "streams": streams if isinstance(streams, str) else ",".join(streams),
            "windows": "true" * windows,
        }
        messages = self._transport.subscribe({key: value for key, value in query.items() if value}, after)
        async with aclosing(messages):
            async for message in messages:
                yield Event(**message)

    async def _list(self, path: str, **query: Any) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        while True:
            page = await self._transport.request("GET", path, query={**query, "limit": _PAGE})
            items += page["items"]
            if page["next"] is None:
                return items
            query["after"] = page["next"]


def _at(stream: str, rest: str = "") -> str:
    return f"/streams/{_segment(stream)}{rest}"


def _segment(name: str) -> str:
    """A name as one step of a path. Servers undo %2F before routing, so a slash cannot be escaped."""
    if not name.strip(".") or "/" in name:
        raise InputError(f"{name[:60]!r} is not a name: it has a slash, or nothing but dots")
    return quote(name, safe="")
