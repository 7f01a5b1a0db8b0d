"""A deployment on loopback for the service's benchmarks, and a client that costs little. Needs Linux."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depthwatch.monitor import Monitor
from depthwatch_service.settings import Settings
from depthwatch_service.store import Store, open_store
from depthwatch_service.store.entries import Batch
from depthwatch_service.store.turns import Commit
from depthwatch_service.worker.outcomes import watch_with
from tests.processes import Process, RedisServer, Service, Worker

WIDTH = 10
REFERENCE_ROWS = 1000


def gaussian_rows(count: int, seed: int, width: int = WIDTH) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((count, width))


def cpu_used(process: Process) -> float:
    """Return the CPU seconds of a process's own threads so far."""
    tasks = Path(f"/proc/{process.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def resident_bytes(process: Process) -> int:
    return int(Path(f"/proc/{process.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@dataclass
class Deployment:
    """Redis, with the durability that `serve` and compose give it, and an API. Workers start on request."""

    folder: Path
    redis: RedisServer
    api: Service
    store: Store
    stack: AsyncExitStack

    def start_workers(self, count: int = 1, **settings: object) -> list[Worker]:
        folders = (tempfile.mkdtemp(dir=self.folder) for _ in range(count))
        workers = [
            Worker(folder, redis_url=self.redis.url, log_level="debug", **settings) for folder in folders
        ]
        for worker in workers:
            self.stack.callback(worker.stop)
        for worker in workers:
            worker.await_log('"role": "fitter", "message": "ready"')
        return workers

    async def add_fitted_streams(self, names: list[str], width: int = WIDTH) -> None:
        """Create watched streams with default settings, before any worker runs. One fit serves them all."""
        reference = gaussian_rows(REFERENCE_ROWS, seed=0, width=width)
        monitor, work = Monitor.fit(reference, first_row=REFERENCE_ROWS + 1), self.store.work
        for name in names:
            await self.store.streams.append(name, Batch(reference))
        for partition in self.store.partitions:
            while turns := await work.take([partition], "fits", "benchmark"):
                commit = Commit(turns[0])
                watch_with(commit, monitor)
                await work.commit([commit])

    async def lag(self) -> int:
        return (await self.store.health.counters())["lag"]

    async def await_no_lag(self) -> None:
        # Asking takes CPU from the workers, so ask seldom while the end is far off.
        while lag := await self.lag():  # noqa: ASYNC110
            await asyncio.sleep(0.02 + lag / 2e6)

    def redis_bytes(self) -> int:
        return self.redis.client().info("memory")["used_memory"]


@asynccontextmanager
async def deployment() -> AsyncIterator[Deployment]:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis = RedisServer(folder / "redis", auto_aof_rewrite_min_size="1gb", rdbcompression="no")
        stack.callback(redis.stop)
        api = Service(folder, role="api", redis_url=redis.url)
        stack.callback(api.stop)
        store = await stack.enter_async_context(open_store(Settings(redis_url=redis.url)))
        yield Deployment(folder, redis, api, store, stack)


class Poster:
    """One keep-alive HTTP connection. httpx would take more CPU than the service that it measures."""

    async def connect(self, port: int) -> "Poster":
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", port)
        return self

    async def post(self, path: str, body: bytes, content_type: str = "application/json") -> bytes:
        """Return the answer's body, after waiting out any 429."""
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {content_type}\r\n"
        while True:
            self._writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            headers = await self._reader.readuntil(b"\r\n\r\n")
            length = int(headers.partition(b"content-length: ")[2].partition(b"\r")[0])
            answer = await self._reader.readexactly(length)
            if headers.startswith(b"HTTP/1.1 200"):
                return answer
            if not headers.startswith(b"HTTP/1.1 429"):
                raise RuntimeError(answer.decode())
            await asyncio.sleep(0.05)

    def close(self) -> None:
        self._writer.close()
