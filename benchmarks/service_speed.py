"""The service against MDFocus, its API against a bare route, two workers against one, and memory."""

import asyncio
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from statistics import median

import numpy as np
import orjson
import uvloop
from websockets.asyncio.client import connect

from benchmarks._service import WIDTH, Deployment, Poster, cpu_used, deployment, gaussian_rows
from benchmarks._timing import arguments, cpu_seconds, print_table
from depthwatch_service.packed import pack_rows
from depthwatch_service.store.entries import Batch
from tests.processes import Process, free_port

SENDERS = 4
BATCH_ROWS = 1000


def mdfocus_rows_per_second(count: int) -> float:
    from changepoint_online import MDFocus, MDGaussian, get_2d_pruning_dimentions

    rows = gaussian_rows(count, seed=1)

    def run() -> None:
        detector = MDFocus(MDGaussian(), pruning_dimensions=get_2d_pruning_dimentions(WIDTH))
        for row in rows:
            detector.update(row)
            detector.statistic()

    return count / cpu_seconds(run, repeats=3)


def json_body(count: int, seed: int) -> bytes:
    return orjson.dumps({"rows": gaussian_rows(count, seed).tolist()})


async def send_json(port: int, name: str, bodies: list[bytes]) -> None:
    poster = await Poster().connect(port)
    for body in bodies:
        await poster.post(f"/v1/streams/{name}/rows", body)
    poster.close()


async def send_packed(port: int, name: str, bodies: list[bytes]) -> None:
    async with connect(f"ws://127.0.0.1:{port}/v1/streams/{name}/ingest", proxy=None) as socket:
        for body in bodies:
            await socket.send(body)
            if orjson.loads(answer := await socket.recv())["type"] != "ack":
                raise RuntimeError(answer)


async def throughput(batches: int, peer: float) -> None:
    """Time from the first row sent to the last one judged, with the senders on the same cores."""
    seeds = range(1, batches + 1)
    doors: dict[str, tuple[Callable[..., Awaitable[None]], list[bytes], int]] = {
        "HTTP, JSON": (send_json, [json_body(BATCH_ROWS, seed) for seed in seeds], 4),
        "WebSocket, packed": (send_packed, [pack_rows(gaussian_rows(BATCH_ROWS, seed)) for seed in seeds], 8),
    }
    names, lines = [f"s{i}" for i in range(SENDERS)], []
    async with deployment() as running:
        await running.add_fitted_streams(names)
        parts = (running.api, *running.start_workers(), running.redis)
        for door, (send, bodies, target) in doors.items():
            before, started = [cpu_used(part) for part in parts], time.perf_counter()
            await asyncio.gather(*(send(running.api.port, name, bodies) for name in names))
            await running.await_no_lag()
            rows = SENDERS * batches * BATCH_ROWS
            rate = rows / (time.perf_counter() - started)
            costs = [1e6 * (cpu_used(part) - used) / rows for part, used in zip(parts, before, strict=True)]
            lines.append((door, rate, peer, rate / peer, f"at least {target}", *costs))
    header = ["Batches of 1,000", "Rows/s", "MDFocus", "Ratio", "Target", "API µs/row", "Worker", "Redis"]
    print_table("Rows stored and judged, d = 10", header, lines)


async def request_cost(server: Process, port: int, name: str, body: bytes, requests: int) -> float:
    before = cpu_used(server)
    await asyncio.gather(*(send_json(port, f"{name}-{i}", [body] * requests) for i in range(SENDERS)))
    return 1e6 * (cpu_used(server) - before) / (SENDERS * requests)


async def api_cost(requests: int) -> None:
    lines = []
    async with deployment() as running:
        port = free_port()
        command = [sys.executable, "-m", "benchmarks._bare_route", running.redis.url, port]
        bare = Process(command, running.folder / "bare.log")
        running.stack.callback(bare.stop)
        bare.await_log("Uvicorn running")
        for size in (1, 100, 1000):
            body, count = json_body(size, seed=size), requests // (1 + size // 250)
            rounds = [  # in turn, so that a change in the machine's load meets both; the first warms up
                [
                    await request_cost(server, own_port, f"rows{size}", body, count)
                    for server, own_port in ((running.api, running.api.port), (bare, port))
                ]
                for _ in range(6)
            ]
            ours, theirs = (median(costs) for costs in zip(*rounds[1:], strict=True))
            lines.append((size, ours, theirs, ours / theirs, "at most 1.5"))
    print_table(
        "API CPU per JSON request, µs", ["Rows", "depthwatch", "Bare route", "Ratio", "Target"], lines
    )


async def clear_backlog(
    running: Deployment, names: list[str], rows: int, workers: list[Process]
) -> list[float]:
    """Build a backlog while the workers are paused. Returns rows a second, and their and Redis's µs a row."""
    for worker in workers:
        worker.process.send_signal(signal.SIGSTOP)
    await asyncio.sleep(1.2)  # their blocking reads lapse, so no turn goes to a paused worker
    batches = [Batch(gaussian_rows(rows, seed)) for seed in range(1, len(names) + 1)]
    await asyncio.gather(*map(running.store.streams.append, names, batches))
    before, redis_before, started = sum(map(cpu_used, workers)), cpu_used(running.redis), time.perf_counter()
    for worker in workers:
        worker.process.send_signal(signal.SIGCONT)
    await running.await_no_lag()
    total = rows * len(names)
    return [
        total / (time.perf_counter() - started),
        1e6 * (sum(map(cpu_used, workers)) - before) / total,
        1e6 * (cpu_used(running.redis) - redis_before) / total,
    ]


async def backlog_figures(count: int, rows: int) -> list[float]:
    names = [f"s{i}" for i in range(64)]
    # A Redis each, or later runs would pay for rewriting the append-only file of earlier ones.
    async with deployment() as running:
        await running.add_fitted_streams(names)
        workers = running.start_workers(count)
        await clear_backlog(running, names, 300, workers)
        return await clear_backlog(running, names, rows, workers)


async def two_workers(rows: int, rounds: int) -> None:
    pairs = np.array([[await backlog_figures(count, rows) for count in (1, 2)] for _ in range(rounds)])
    (one, two), ratios = np.median(pairs, axis=0).tolist(), pairs[:, 1, 0] / pairs[:, 0, 0]
    spread = f"{ratios.min():.2f} to {ratios.max():.2f}"
    lines = [(1, *one, 1.0, "", ""), (2, *two, float(np.median(ratios)), spread, "at least 1.6")]
    header = ["Workers", "Rows/s", "Workers' µs/row", "Redis's", "Ratio", "Range", "Target"]
    print_table(f"A backlog on 64 streams, medians of {rounds} rounds", header, lines)


async def single_rows(rounds: int) -> None:
    """A worker that keeps no monitors stands for one that has more streams than its cache holds."""
    names, lines = [f"s{i}" for i in range(200)], []
    for label, count, cache_bytes in (("one", 1, "2GiB"), ("two", 2, "2GiB"), ("one, with no cache", 1, 1)):
        async with deployment() as running:
            await running.add_fitted_streams(names)
            workers = running.start_workers(count, worker_cache_bytes=cache_bytes)
            parts = (running.api, running.redis, *workers)
            await asyncio.sleep(2.5)  # a heartbeat, by which the workers learn of each other
            for seed, name in enumerate(names, 1):
                await running.store.streams.append(name, Batch(gaussian_rows(300, seed)))
            await running.await_no_lag()
            before, poster = [cpu_used(part) for part in parts], await Poster().connect(running.api.port)
            for seed, name in enumerate(names * rounds):
                await poster.post(f"/v1/streams/{name}/rows", json_body(1, seed))
            await running.await_no_lag()
            rows = rounds * len(names)
            costs = [1e3 * (cpu_used(part) - used) / rows for part, used in zip(parts, before, strict=True)]
            lines.append((label, *costs[:2], sum(costs[2:])))
    print_table("CPU for a batch of one row over HTTP, ms", ["Workers", "API", "Redis", "Workers'"], lines)


async def memory(widths: tuple[int, ...]) -> None:
    lines = []
    for width in widths:
        names = [f"s{i}" for i in range(max(1, 100 // width))]
        async with deployment() as running:
            empty = running.redis_bytes()
            await running.add_fitted_streams(names, width)
            sizes = [running.redis_bytes()]
            running.start_workers()
            for seed in (1, 2):
                batch = Batch(gaussian_rows(22_000, seed, width))
                for name in names:
                    await running.store.streams.append(name, batch)
                await running.await_no_lag()
                await asyncio.sleep(3)  # Redis shrinks its idle clients' buffers
                sizes.append(running.redis_bytes())
        lines.append((width, *((size - empty) / len(names) / 1e6 for size in sizes)))
    header = ["Columns", "Just fitted", "After 22,000 rows", "After 44,000"]
    print_table("Redis memory per stream at the default retention, MB", header, lines)


async def main(quick: bool, parts: list[str]) -> None:
    if "throughput" in parts:
        await throughput(40 if quick else 180, mdfocus_rows_per_second(5_000 if quick else 20_000))
    if "api" in parts:
        await api_cost(40 if quick else 150)
    if "workers" in parts:
        await two_workers(4_000 if quick else 20_000, 1 if quick else 7)
    if "single" in parts:
        await single_rows(3 if quick else 10)
    if "memory" in parts:
        await memory((10,) if quick else (2, 10, 50, 200))


if __name__ == "__main__":
    parser, every_part = arguments(__doc__), ["throughput", "api", "workers", "single", "memory"]
    parser.add_argument("--only", nargs="+", choices=every_part, default=every_part)
    options = parser.parse_args()
    uvloop.run(main(options.quick, options.only))
