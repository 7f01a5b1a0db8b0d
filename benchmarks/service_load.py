"""1,000 streams at a row a second each: lag, memory, and the delay from a deciding row to 100 subscribers.

In the second half, another stream keeps fitting its baseline and a large regression keeps running.
"""

import asyncio
import gc
import multiprocessing
import resource
import time
import timeit
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Event

import httpx
import numpy as np
import orjson
import uvloop
from websockets.asyncio.client import ClientConnection, connect

from benchmarks._service import Deployment, Poster, cpu_used, deployment, gaussian_rows, resident_bytes
from benchmarks._timing import arguments, print_table
from depthwatch_service.store.entries import Batch
from depthwatch_service.store.turns import to_json
from tests.processes import Process

SUBSCRIBERS = 100


@dataclass
class Timeline:
    """When each row was acknowledged, and when each subscriber heard of the alarm that a row opened."""

    acknowledged: dict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))
    heard: list[tuple[float, bytes]] = field(default_factory=list)

    def delays_ms(self, start: float, end: float) -> list[float]:
        delays = []
        for moment, message in self.heard:
            event = orjson.loads(message)
            if event["type"] == "alarm.opened" and start <= moment < end:
                sent = self.acknowledged[event["alarm"]["stream"]].get(event["alarm"]["row"])
                delays += [] if sent is None else [1000 * (moment - sent)]
        return delays


async def feed(
    door: Poster | ClientConnection, name: str, rows: np.ndarray, start: float, timeline: Timeline
) -> None:
    for second, row in enumerate(rows):
        await asyncio.sleep(start + second - time.monotonic())
        body = to_json({"rows": [row]})
        if isinstance(door, Poster):
            answer = await door.post(f"/v1/streams/{name}/rows", body)
        else:
            await door.send(body, text=True)
            answer = await door.recv(decode=False)
        timeline.acknowledged[name][orjson.loads(answer)["last_row"]] = time.monotonic()


async def listen(socket: ClientConnection, timeline: Timeline) -> None:
    while True:
        message = await socket.recv(decode=False)
        timeline.heard.append((time.monotonic(), message))


async def keep_fitting(running: Deployment, done: list[str]) -> None:
    streams = running.store.streams
    while True:
        await streams.set_reference("fitting", Batch(gaussian_rows(2000, seed=len(done))))
        while True:
            await asyncio.sleep(0.2)
            record = (await streams.get("fitting")).record
            if record.phase == "watching" and not record.changes:
                break
        done.append("fit")


def keep_regressing(url: str, begin: Event, done: Synchronized) -> None:
    """Runs in a process of its own: in a thread, it would delay the clock that times the alarms."""
    table = gaussian_rows(100_000, seed=1)
    body = to_json({"x": table[:, 1:].copy(), "y": table[:, 0].copy()})
    with httpx.Client(trust_env=False, timeout=60, headers={"content-type": "application/json"}) as client:
        begin.wait()
        while True:
            pieces = (body[start : start + 2**18] for start in range(0, len(body), 2**18))
            client.post(f"{url}/v1/regression", content=pieces).raise_for_status()
            done.value += 1


async def observe(running: Deployment, worker: Process, seconds: float) -> list[object]:
    parts = (running.api, worker, running.redis)
    start, before, lags = time.monotonic(), [cpu_used(part) for part in parts], []
    while time.monotonic() < start + seconds:
        lags.append(await running.lag())
        await asyncio.sleep(0.5)
    end = time.monotonic()
    cores = " / ".join(
        f"{(cpu_used(part) - used) / (end - start):.2f}" for part, used in zip(parts, before, strict=True)
    )
    return [start, end, max(lags), cores, megabytes(running, worker)]


def megabytes(running: Deployment, worker: Process) -> str:
    sizes = (resident_bytes(running.api), resident_bytes(worker), running.redis_bytes())
    return " / ".join(f"{size / 1e6:.0f}" for size in sizes)


def planted_rows(index: int, seconds: int) -> np.ndarray:
    """Return a stream's rows. Each second, one more stream shifts for good."""
    rows = gaussian_rows(seconds, seed=10_000 + index)
    rows[index:, :3] += 2.5
    return rows


async def main(streams: int, seconds: int, over_http: bool) -> None:
    names, timeline, done = [f"s{i}" for i in range(streams)], Timeline(), []
    spawning = multiprocessing.get_context("spawn")
    analyse, regressions = spawning.Event(), spawning.Value("i")
    async with deployment() as running, AsyncExitStack() as stack:
        analyst = spawning.Process(target=keep_regressing, args=(running.api.url, analyse, regressions))
        analyst.start()
        stack.callback(analyst.kill)
        await running.add_fitted_streams(names)
        (worker,) = running.start_workers()
        without_monitors = megabytes(running, worker)
        for index, name in enumerate(names):  # fills the windows, and loads the monitors
            await running.store.streams.append(name, Batch(gaussian_rows(100, seed=index + 1)))
        await running.await_no_lag()

        listing_ms = 1000 * min(timeit.repeat(lambda: running.api.http.get("/v1/streams"), number=1))

        async def socket_to(path: str) -> ClientConnection:
            opening = connect(
                f"{running.api.ws_url}/v1{path}", proxy=None, ping_interval=None, max_queue=None
            )
            return await stack.enter_async_context(opening)

        port = running.api.port
        doors = [
            await (Poster().connect(port) if over_http else socket_to(f"/streams/{name}/ingest"))
            for name in names
        ]
        tasks = [
            asyncio.create_task(listen(await socket_to("/events"), timeline)) for _ in range(SUBSCRIBERS)
        ]
        rows = [planted_rows(index, seconds) for index in range(streams)]
        at_start = megabytes(running, worker)
        gc.disable()  # the load generator's own pauses are not the service's
        start = time.monotonic() + 0.5
        phases = np.random.default_rng(0).random(streams)
        feeding = asyncio.gather(
            *(feed(*each, timeline) for each in zip(doors, names, rows, start + phases, strict=True))
        )

        results = {"alone": await observe(running, worker, seconds / 2)}
        tasks.append(asyncio.create_task(keep_fitting(running, done)))
        analyse.set()
        results["beside fits and regressions"] = await observe(running, worker, seconds / 2)
        assert analyst.is_alive()
        await feeding
        overrun = time.monotonic() - start - seconds
        for task in tasks:
            if not task.cancel():
                task.result()

    lines = []
    for label, (begin, end, *figures) in results.items():
        delays = timeline.delays_ms(begin, end)
        p50, p99 = np.percentile(delays, [50, 99]).tolist()
        lines.append((label, len(delays) // SUBSCRIBERS, p50, p99, "at most 50", *figures))
    header = [
        "Load",
        "Alarms",
        "p50 ms",
        "p99 ms",
        "Target",
        "Most lag, rows",
        "Cores: API / worker / Redis",
        "MB at end",
    ]
    door = "HTTP" if over_http else "WebSocket"
    print_table(f"{streams:,} streams at a row a second over {door}, for {seconds} s", header, lines)
    print(f"\nMB before the monitors were loaded: {without_monitors}; at the start: {at_start}.")
    print(f"Fits: {len(done)}; regressions: {regressions.value}.")
    print(f"Listing the streams took {listing_ms:.0f} ms.")
    print(f"The senders ended {max(overrun, 0):.1f} s late.")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--http", action="store_true", help="send each row as an HTTP request")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    uvloop.run(main(options.streams, 40 if options.quick else 300, options.http))
