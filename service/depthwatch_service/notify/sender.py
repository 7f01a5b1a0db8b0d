"""Deliver one receiver's notices in order, at least once."""

import asyncio
import logging
import time
from contextlib import suppress
from itertools import count

import httpx

from depthwatch_service.notify.notices import Notice, headers_for, notice_for
from depthwatch_service.notify.retries import pause_before_retry
from depthwatch_service.problems import Unavailable
from depthwatch_service.settings import Settings, Webhook
from depthwatch_service.store import Store
from depthwatch_service.store.events import Event
from depthwatch_service.store.receivers import Attempt
from depthwatch_service.supervision import sleep_unless_stopped

_REQUEST_SECONDS = 15.0

log = logging.getLogger(__name__)


class Sender:
    """Each worker has one for each receiver; the one that holds the receiver's lease delivers."""

    def __init__(
        self, store: Store, settings: Settings, receiver: Webhook, holder: str, first_cursor: str
    ) -> None:
        self._store, self._receiver, self._holder, self._first_cursor = store, receiver, holder, first_cursor
        self._lease_seconds = settings.takeover_seconds
        self._give_up_seconds = settings.webhook_give_up_seconds
        self._http = httpx.AsyncClient(timeout=None)

    async def lease(self, seconds: float) -> str | None:
        """Hold the receiver for that long if no other worker does, and return its cursor."""
        receivers = self._store.receivers
        return await receivers.lease(
            self._receiver.name, self._holder, seconds=seconds, first_cursor=self._first_cursor
        )

    async def serve(self, stop: asyncio.Event) -> None:
        """Deliver whenever the lease is ours, until told to stop."""
        delivering: asyncio.Task[None] | None = None
        try:
            while not stop.is_set():
                cursor = await self.lease(self._lease_seconds)
                if delivering is not None and (cursor is None or delivering.done()):
                    ended, delivering = delivering, None
                    if not ended.cancel():
                        ended.result()
                elif delivering is None and cursor is not None:
                    delivering = asyncio.create_task(self._deliver_from(cursor))
                await sleep_unless_stopped(self._lease_seconds / 5, stop)
        finally:
            if delivering is not None:
                delivering.cancel()
        with suppress(Unavailable):
            await self.lease(0)

    async def _deliver_from(self, cursor: str) -> None:
        async with self._store.events.subscribe(cursor) as subscription:
            still_ours = True
            while still_ours:
                event = await subscription.next()
                outcome = None
                if event.type == "gap":
                    detail = "events were trimmed before they could be sent (DEPTHWATCH_RETENTION_EVENTS)"
                    outcome = Attempt("", "gap", None, time.time(), "failed", detail)
                elif notice := notice_for(self._receiver, event):
                    outcome = await self._deliver(notice, event)
                still_ours = await self._record(outcome, cursor=subscription.cursor)

    async def _deliver(self, notice: Notice, event: Event) -> Attempt:
        """Try until the notice is delivered or given up, and return that last attempt."""
        for tries in count(1):
            status, retry_after, detail = await self._post(notice)
            now, about = time.time(), (notice.id, notice.type, notice.alarm)
            if status is not None and 200 <= status < 300:
                return Attempt(*about, now, "delivered", detail)
            pause = pause_before_retry(tries, status, retry_after, now)
            if pause is None or now - event.time > self._give_up_seconds:
                break
            await self._record(Attempt(*about, now, "retried", detail, now + pause), cursor=None)
            await asyncio.sleep(pause)
        return Attempt(*about, now, "failed", detail)

    async def _post(self, notice: Notice) -> tuple[int | None, str | None, str]:
        """Return the status, the Retry-After header, and a description that gives no address away."""
        url, headers = self._receiver.url.get_secret_value(), headers_for(self._receiver, notice, time.time())
        try:
            # Streamed, so that the answer's body is never read.
            async with (
                asyncio.timeout(_REQUEST_SECONDS),
                self._http.stream("POST", url, content=notice.body, headers=headers) as response,
            ):
                return (
                    response.status_code,
                    response.headers.get("retry-after"),
                    f"HTTP {response.status_code}",
                )
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, UnicodeError) as error:
            return None, None, type(error).__name__

    async def _record(self, attempt: Attempt | None, *, cursor: str | None) -> bool:
        name = self._receiver.name
        if attempt is not None and attempt.outcome != "delivered":
            facts = {
                "receiver": name,
                "alarm": attempt.alarm,
                "outcome": attempt.outcome,
                "detail": attempt.detail,
            }
            log.warning("a webhook was not delivered", extra=facts)
        return await self._store.receivers.record(name, self._holder, cursor=cursor, attempt=attempt)


async def start_senders(store: Store, settings: Settings, holder: str) -> list[Sender]:
    """Return a sender for each receiver. One that Redis has not seen gets the alarms from now on."""
    now = await store.events.now()
    senders = [Sender(store, settings, receiver, holder, now) for receiver in settings.receivers()]
    for sender in senders:
        await sender.lease(settings.takeover_seconds)
    return senders
