"""The blocking client: the asynchronous one, run on a thread of its own so that it works in notebooks too."""

import asyncio
import threading
import weakref
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from depthwatch_service.client.asynchronous import AsyncClient

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(method(self._client, *args, **kwargs))

    return call


def _iterating(
    method: Callable[Concatenate[AsyncClient, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate["Client", P], Generator[T, None, None]]:
    @wraps(method)
    def iterate(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        items = method(self._client, *args, **kwargs)

        async def following() -> list[T]:
            async for item in items:
                return [item]
            return []

        # Once abandoned, the generator is closed by the loop's own hook for that.
        while batch := self._run(following()):
            yield batch[0]

    return iterate


class Client:
    """A connection to a service, with the methods and parameters of `AsyncClient`."""

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 30.0,
        retry_seconds: float = 60.0,
    ) -> None:
        self._client = AsyncClient(url, token=token, timeout=timeout, retry_seconds=retry_seconds)
        self._loop = asyncio.new_event_loop()
        stop = asyncio.Event()
        self._thread = threading.Thread(
            target=_serve, args=(self._loop, self._client, stop), name="depthwatch-client", daemon=True
        )
        self._thread.start()
        self._stop = weakref.finalize(self, self._loop.call_soon_threadsafe, stop.set)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections and end the thread."""
        self._stop()
        self._thread.join()

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        if not self._stop.alive or not self._thread.is_alive():
            work.close()
            raise RuntimeError("the client is closed, or was made before a fork")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            with suppress(RuntimeError):  # the loop has closed
                future.cancel()  # after Ctrl-C

    check = _blocking(AsyncClient.check)
    send = _blocking(AsyncClient.send)
    configure = _blocking(AsyncClient.configure)
    stream = _blocking(AsyncClient.stream)
    streams = _blocking(AsyncClient.streams)
    wait = _blocking(AsyncClient.wait)
    delete = _blocking(AsyncClient.delete)
    set_reference = _blocking(AsyncClient.set_reference)
    accept = _blocking(AsyncClient.accept)
    mute = _blocking(AsyncClient.mute)
    alarms = _blocking(AsyncClient.alarms)
    acknowledge = _blocking(AsyncClient.acknowledge)
    windows = _blocking(AsyncClient.windows)
    rows = _blocking(AsyncClient.rows)
    analyse = _blocking(AsyncClient.analyse)
    cursor = _blocking(AsyncClient.cursor)
    follow = _iterating(AsyncClient.follow)
    events = _iterating(AsyncClient.events)


def _serve(loop: asyncio.AbstractEventLoop, client: AsyncClient, stop: asyncio.Event) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(stop.wait())
        runner.run(client.close())
