"""Workers keep to their own partitions, and help with another's only when it is behind."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager

import pytest

from depthwatch.monitor import Monitor
from depthwatch_service.settings import Settings
from depthwatch_service.store.entries import Batch
from depthwatch_service.store.turns import Commit
from depthwatch_service.worker.dispatch import Dispatcher
from depthwatch_service.worker.outcomes import watch_with
from depthwatch_service.worker.share import Share
from tests.processes import PATIENCE
from tests.service.helpers import name_in, noise

NAMES = [f"s{i}" for i in range(8)]


def share_of(name, workers, partitions):
    share = Share(partitions, name)
    share.divide_among(workers)
    return share


@pytest.mark.parametrize("count", [1, 2, 3, 16, 21, 40])
def test_every_partition_has_a_worker_and_every_worker_an_even_share(count):
    partitions, workers = [f"p{i}" for i in range(16)], [f"w{i}" for i in range(count)]
    shares = [share_of(name, workers[::-1], partitions) for name in workers]
    sizes = [sum(partition in share for partition in partitions) for share in shares]
    owners = [sum(partition in share for share in shares) for partition in partitions]
    assert sum(sizes) == max(count, 16)
    for spread in (sizes, owners):
        assert 1 <= min(spread) <= max(spread) <= min(spread) + 1


@asynccontextmanager
async def judging(store, running, *, listed, names=NAMES):
    """Run the workers named in `running` on fitted streams, and count each stream's loads from Redis."""
    monitor, loads, snapshot = Monitor.fit(noise(200), first_row=201), Counter(), store.work.snapshot
    for name in names:
        await store.streams.configure(name, {"reference_rows": 200})
        await store.streams.append(name, Batch(noise(200)))
    for partition in store.partitions:
        while turns := await store.work.take([partition], "fits", "test"):
            watch_with(commit := Commit(turns[0]), monitor)
            await store.work.commit([commit])

    async def counted(name, **options):
        loads[name] += 1
        return await snapshot(name, **options)

    store.work.snapshot, stop = counted, asyncio.Event()
    workers = [
        Dispatcher(store, Settings(), name, share_of(name, listed, store.partitions)) for name in running
    ]
    loops = asyncio.gather(*(each.serve(bundle, stop) for each in workers for bundle in store.work.bundles()))
    await asyncio.sleep(0.3)  # past the first claims, before which a worker counts as behind
    try:
        yield loads
    finally:
        stop.set()
        await loops


async def send_and_await(store, rows, names=NAMES):
    for name in names:
        await store.streams.append(name, Batch(rows))
    async with asyncio.timeout(PATIENCE):
        while (await store.health.counters())["lag"]:  # noqa: ASYNC110
            await asyncio.sleep(0.002)


async def test_a_stream_stays_with_one_of_two_workers(store, monkeypatch):
    monkeypatch.setattr("depthwatch_service.worker.dispatch._LATE_MS", 60_000)  # however slow this machine is
    async with judging(store, ["a", "b"], listed=["a", "b"]) as loads:
        for row in noise(30, seed=1):
            await send_and_await(store, row[None])
    assert loads == dict.fromkeys(NAMES, 1)


async def test_the_share_of_a_worker_that_is_listed_but_dead_is_served(store):
    async with judging(store, ["a"], listed=["a", "b"]):
        await send_and_await(store, noise(12_000, seed=1))
    assert [(await store.streams.get(name)).record.position for name in NAMES] == [12_200] * len(NAMES)


async def lags(store, names):
    records = [(await store.streams.get(name)).record for name in names]
    return [record.received - record.position for record in records]


@pytest.mark.parametrize("listed", [["a"], ["a", "b"]], ids=["own", "helped"])
async def test_a_backlog_in_one_partition_does_not_hold_up_the_next(store, listed):
    share = share_of("a", listed, store.partitions)
    served = [key for key in store.partitions if (key in share) == (len(listed) == 1)]
    flooded, quiet = (name_in(store, key) for key in served[:2])
    async with judging(store, ["a"], listed=listed, names=[flooded, quiet]):
        await store.streams.append(flooded, Batch(noise(100_000, seed=1)))
        await store.streams.append(quiet, Batch(noise(1)))
        async with asyncio.timeout(PATIENCE):
            while (lag := await lags(store, [quiet, flooded]))[0]:
                pass
    assert lag[1] > 0


async def test_a_worker_with_a_backlog_of_its_own_leaves_the_others_alone(store):
    own, other = (name_in(store, key) for key in (store.partitions[0], store.partitions[-1]))
    async with judging(store, ["a"], listed=["a", "b"], names=[own, other]):
        await store.streams.append(own, Batch(noise(100_000, seed=1)))
        await store.streams.append(other, Batch(noise(1)))
        async with asyncio.timeout(PATIENCE):
            while (lag := await lags(store, [other, own]))[0]:
                pass
    assert lag[1] == 0


async def test_a_helper_that_has_begun_on_a_backlog_does_not_wait_for_it_to_be_late_again(store, monkeypatch):
    name, take = name_in(store, store.partitions[1]), store.work.take

    async def never_late_again(*arguments, **options):
        if turns := await take(*arguments, **options):
            monkeypatch.setattr("depthwatch_service.worker.dispatch._LATE_MS", 10**9)
        return turns

    async with judging(store, ["a"], listed=["a", "b"], names=[name]):
        store.work.take = never_late_again
        await send_and_await(store, noise(30_000, seed=1), names=[name])
    assert await lags(store, [name]) == [0]
