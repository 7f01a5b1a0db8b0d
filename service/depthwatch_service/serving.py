"""Run the API, alone or with everything that it needs."""

import asyncio
import contextlib
import gc
import resource
import socket
from collections.abc import Callable, Iterator

import uvicorn
from pydantic import SecretStr

from depthwatch.errors import InputError
from depthwatch_service.analyses.warming import warm_up_aside
from depthwatch_service.api.access import with_token
from depthwatch_service.api.app import create_app
from depthwatch_service.api.protocol import WebSocketProtocol
from depthwatch_service.problems import Unavailable
from depthwatch_service.settings import Settings
from depthwatch_service.store import Store, open_store
from depthwatch_service.store.private import private_redis
from depthwatch_service.supervision import python_child, stop_signal

_DRAIN_SECONDS = 3
_REUSED_BYTES = 16 << 20


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        # uvicorn would raise the signal again when it is done, before the other parts have stopped.
        yield


async def run_service(
    settings: Settings, *, alone: bool, demo: bool = False, say: Callable[[str], None]
) -> None:
    """Serve until SIGTERM. Unless `alone`, run workers too, and Redis if no URL is set."""
    settings = with_token(settings)
    _allow_many_sockets()
    _reuse_memory_of_bodies()
    async with contextlib.AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings))
        if settings.redis_url is None and not alone:
            url = await stack.enter_async_context(private_redis(settings))
            settings = settings.model_copy(update={"redis_url": SecretStr(url)})
            say(f"Data are kept in {settings.data_dir}")
        store = await stack.enter_async_context(open_store(settings))
        stop = stop_signal()
        workers = [
            python_child("worker", [__package__, "worker"], settings, grace_seconds=5)
            for _ in range(0 if alone else settings.workers)
        ]
        working = asyncio.gather(*(worker.run_until(stop) for worker in workers))
        stack.push_async_callback(asyncio.wait, [working])
        stack.callback(stop.set)

        server = _Server(_uvicorn_config(create_app(settings, store), settings))
        serving = asyncio.create_task(server.serve([listener]))
        serving.add_done_callback(lambda _: stop.set())
        if not alone:
            stack.callback(asyncio.create_task(_warm_analyses(store)).cancel)
        if demo:
            from depthwatch_service.demo import run_demo

            stack.callback(asyncio.create_task(run_demo(store)).cancel)
        # A JSON batch is thousands of short-lived lists, and the default would scan them all as they come.
        gc.freeze()
        gc.set_threshold(10_000, 1, 50)  # the middle generation stays small, and so does its pause
        for line in _greeting(settings, listener, demo=demo):
            say(line)
        await stop.wait()
        server.should_exit = True
        await serving


async def _warm_analyses(store: Store) -> None:
    """Wait for a worker, whose kernels are more urgent and partly the same."""
    while True:
        with contextlib.suppress(Unavailable):
            if await store.health.workers():
                break
        await asyncio.sleep(1)
    await warm_up_aside()


def _uvicorn_config(app: Callable[..., object], settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="on",
        ws=WebSocketProtocol,
        ws_max_size=settings.max_body_bytes,
        ws_per_message_deflate=False,  # it costs half as much again as parsing a batch
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"cannot listen on {settings.host} port {settings.port}: {reason}; try --port"
        ) from None


def _reuse_memory_of_bodies() -> None:
    """glibc keeps freed heap up to twice the largest block yet freed, and else faults it in for each body."""
    bytes(_REUSED_BYTES)


def _allow_many_sockets() -> None:
    # The usual soft limit, 1,024 or 256, is below the limit on subscribers.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))


def _greeting(settings: Settings, listener: socket.socket, *, demo: bool) -> Iterator[str]:
    host, port = listener.getsockname()[:2]
    shown = {"0.0.0.0": "localhost", "::": "localhost"}.get(host, f"[{host}]" if ":" in host else host)
    yield f"Dashboard: http://{shown}:{port}/   API reference: http://{shown}:{port}/docs"
    if (file := settings.token_file) is not None:
        yield f"The token is in {file}; with compose: docker compose exec api cat {file}"
    if demo:
        yield "The stream 'demo' raises an alarm within a minute. To follow it: depthwatch alarms --follow"
