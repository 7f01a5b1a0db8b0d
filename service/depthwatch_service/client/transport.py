"""Requests and subscriptions that outlast a restart, a full buffer or a dropped connection."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncGenerator, Mapping
from typing import Any
from urllib.parse import urlencode

import httpx
import orjson

from depthwatch.errors import InputError
from depthwatch_service.client.errors import ServiceError, Unreachable

log = logging.getLogger("depthwatch.client")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_GATEWAY_STATUSES = (502, 503, 504)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Backoff:
    """Pauses that double, with jitter, until `seconds` have passed."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._pause = _FIRST_PAUSE

    async def wait_or_raise(self, error: ServiceError, asked: float | None = None) -> None:
        """Pause before the next try, for as long as the service `asked` if it did."""
        pause = self._pause * random.uniform(0.5, 1.0) if asked is None else asked
        if time.monotonic() + pause > self._deadline:
            raise error from None
        log.info("%s; trying again in %.1f s", error, pause)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        await asyncio.sleep(pause)


class Transport:
    """The connection to one service."""

    def __init__(self, url: str, token: str | None, timeout: float, retry_seconds: float) -> None:
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
            raise InputError("the service's address must look like http://localhost:8000")
        if token and not (token.isascii() and token.isprintable()):
            raise InputError("the token must be printable ASCII")
        self.retry_seconds = retry_seconds
        self._base = str(address).rstrip("/") + "/v1"
        self._shown = str(address.copy_with(userinfo=b""))
        self._timeout = timeout
        self._headers = {"authorization": f"Bearer {token.strip()}"} if token else {}
        # Loading the certificates takes longer than a small request, so only where they are needed.
        self._http = httpx.AsyncClient(
            headers=self._headers, timeout=timeout, verify=address.scheme == "https"
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def request(
        self,
        method: str,
        path: str,
        *,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, Any] | None = None,
        repeatable: bool = True,
        patient: bool = False,
    ) -> Any:
        """Return the answer's JSON. What is not `repeatable` is retried only if it cannot have been done."""
        backoff = Backoff(self.retry_seconds)
        while True:
            try:
                response = await self._http.request(
                    method,
                    self._base + path,
                    content=body,
                    headers={"content-type": "application/json", **(headers or {})},
                    params={key: value for key, value in (query or {}).items() if value is not None},
                    timeout=httpx.Timeout(self._timeout, read=None if patient else self._timeout),
                )
            except httpx.TransportError as failure:
                if not (repeatable or isinstance(failure, _NEVER_SENT)):
                    raise self._unreachable(failure) from None
                await backoff.wait_or_raise(self._unreachable(failure))
                continue
            document = _json_or_none(response.content)
            if response.is_success and (document is not None or not response.content):
                return document
            problem = document if isinstance(document, dict) and "detail" in document else None
            foreign = {"detail": f"{self._shown} answered {response.status_code}, and not as depthwatch does"}
            error = ServiceError.from_problem(problem or foreign, response.status_code)
            if (asked := response.headers.get("retry-after", "")).isdecimal():
                await backoff.wait_or_raise(error, float(asked))
            elif repeatable and problem is None and response.status_code in _GATEWAY_STATUSES:
                await backoff.wait_or_raise(error)
            else:
                raise error

    async def subscribe(
        self, query: Mapping[str, str], after: str | None
    ) -> AsyncGenerator[dict[str, Any], None]:
        """Yield messages. Once subscribed, reconnect from the last one's cursor for as long as it takes."""
        from websockets.asyncio.client import connect
        from websockets.exceptions import InvalidStatus, WebSocketException

        backoff = Backoff(self.retry_seconds)
        while True:
            address = (
                f"ws{self._base[4:]}/events?{urlencode({**query, **({'after': after} if after else {})})}"
            )
            asked = None
            try:
                async with connect(
                    address,
                    additional_headers=self._headers,
                    max_size=None,
                    open_timeout=self._timeout,
                    close_timeout=1,
                ) as socket:
                    while (message := orjson.loads(await socket.recv()))["type"] != "error":
                        backoff, after = Backoff(float("inf")), message["cursor"]
                        yield message
                error = ServiceError.from_problem(message, message["status"])
                if (asked := message.get("retry_after")) is None:
                    raise error
            except InvalidStatus as refusal:
                status = refusal.response.status_code
                error = ServiceError(f"{self._shown} refused the subscription with {status}", status=status)
                if status not in _GATEWAY_STATUSES:
                    raise error from None
            except (OSError, EOFError, WebSocketException) as failure:
                error = self._unreachable(failure)
            await backoff.wait_or_raise(error, asked)

    def _unreachable(self, failure: Exception) -> Unreachable:
        return Unreachable(f"no answer from {self._shown} ({str(failure) or type(failure).__name__})")


def _json_or_none(content: bytes) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError:
        return None
