"""The store's rules, with the test in the part of workers that race, die or come late."""

import asyncio

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from depthwatch_service.problems import Problem
from depthwatch_service.settings import Settings
from depthwatch_service.store import keys, open_store
from depthwatch_service.store.entries import Batch
from depthwatch_service.store.turns import Commit
from tests.service.helpers import name_in, noise


def partition_of(store, name):
    return store.partitions[keys.partition_index(name, len(store.partitions))]


async def make_watched(store, name, consumer="first"):
    await store.streams.configure(name, {"reference_rows": 30})
    await store.streams.append(name, Batch(noise(30)))
    (fit,) = await store.work.take([partition_of(store, name)], "fits", consumer)
    await store.work.commit([Commit(fit, record={"phase": "watching", "position": 30})])


async def claimed_turn(store, consumer="first"):
    """Make stream "s" a watched one with 10 rows waiting, and claim its turn."""
    partition = partition_of(store, "s")
    await make_watched(store, "s", consumer)
    await store.streams.append("s", Batch(noise(10)))
    (turn,) = await store.work.take([partition], "ready", consumer)
    return partition, turn


async def take_over(store, partition, consumer):
    await asyncio.sleep(0.01)
    return await store.work.take_over([partition], "ready", consumer, idle_seconds=0.001)


def judged(turn):
    return [Commit(turn, record={"position": int(turn.rows().numbers[-1])})]


async def test_of_two_workers_on_one_turn_only_the_first_commits(store):
    partition, turn = await claimed_turn(store)
    (same,) = await take_over(store, partition, "second")
    await store.streams.append("s", Batch(noise(5)))
    assert await store.work.take([partition], "ready", "third") == []
    assert await store.work.commit(judged(same)) == [True]
    assert await store.work.commit(judged(turn)) == [False]
    (following,) = await store.work.take([partition], "ready", "third")
    assert following.rows().numbers.tolist() == [41, 42, 43, 44, 45]


async def test_a_late_worker_cannot_touch_a_recreated_stream(store):
    _, old = await claimed_turn(store)
    await store.streams.delete("s")
    assert await store.work.commit(judged(old)) == [False]
    _, new = await claimed_turn(store, "second")
    assert await store.work.commit(judged(old)) == [False]
    assert await store.work.commit(judged(new)) == [True]


async def test_rows_renumbered_by_a_failover_are_judged_again(store):
    partition, turn = await claimed_turn(store)
    turn.entries[-1][4] = b"the hash of rows that a failover lost"
    assert await store.work.commit(judged(turn)) == [False]
    assert len(await store.work.take([partition], "ready", "first")) == 1


async def test_a_stream_that_kills_three_workers_is_set_aside(store):
    partition, _ = await claimed_turn(store)
    assert [len(await take_over(store, partition, name)) for name in ("second", "third", "fourth")] == [
        1,
        1,
        0,
    ]
    record = (await store.streams.get("s")).record
    assert (record.state, record.queue, record.received - record.processed) == ("error", "", 10)
    assert (await store.health.counters())["state:error"] == 1


async def test_a_busy_stream_gives_way_to_the_others(store):
    partition, turn = await claimed_turn(store)
    await store.streams.append("s", Batch(noise(50_000)))
    await store.work.commit(judged(turn))
    (long,) = await store.work.take([partition], "ready", "first")
    assert len(long.rows()) <= 5000


@pytest.mark.parametrize(("width", "batch"), [(1, 20_000), (3, 7), (3, 4_999), (200, 30), (256, 1_000)])
async def test_a_backlog_is_handed_out_whole_and_in_order(store, width, batch):
    partition, rows = partition_of(store, "s"), noise(30 + 40_000 // width, width=width)
    times = np.arange(len(rows), dtype=float)
    await store.streams.configure("s", {"reference_rows": 30})
    for start in range(0, len(rows), batch):
        await store.streams.append("s", Batch(rows[start : start + batch], times[start : start + batch]))
    (fit,) = await store.work.take([partition], "fits", "first")
    await store.work.commit([Commit(fit, record={"phase": "watching", "position": 30})])
    handed = []
    while turns := await store.work.take([partition], "ready", "first"):
        handed.append(turns[0].rows())
        assert await store.work.commit(judged(turns[0])) == [True]
    assert_array_equal(np.concatenate([part.values for part in handed]), rows[30:])
    assert_array_equal(np.concatenate([part.times for part in handed]), times[30:])


async def test_a_stream_deleted_between_its_claim_and_the_reading_of_its_rows_gives_no_turn(store):
    partition, turn = await claimed_turn(store)
    await store.streams.append("s", Batch(noise(9_000)))
    await store.work.commit(judged(turn))
    read = store.work._entries_up_to

    async def too_late(*arguments):
        await store.streams.delete("s")
        return await read(*arguments)

    store.work._entries_up_to = too_late
    assert await store.work.take([partition], "ready", "first") == []


async def test_a_commit_is_stored_while_its_worker_waits_for_the_next_rows(store):
    partition, turn = await claimed_turn(store)
    waiting = asyncio.create_task(store.work.next_turns([partition], "first", after=judged(turn), wait=1))
    while (await store.streams.get("s")).record.position != 40:
        assert not waiting.done()
    await store.streams.append("s", Batch(noise(2)))
    (following,) = await waiting or await store.work.next_turns([partition], "first", wait=1)
    assert following.rows().numbers.tolist() == [41, 42]


@pytest.mark.parametrize("wait", [1, 0])
async def test_a_commit_and_claim_outlive_redis_forgetting_its_scripts(store, wait):
    partition, turn = await claimed_turn(store)
    await store.streams.append("s", Batch(noise(2)))
    await store.work._connection.client.script_flush()
    (following,) = await store.work.next_turns([partition], "first", after=judged(turn), wait=wait)
    assert following.rows().numbers.tolist() == [41, 42]
    assert (await store.health.counters())["lag"] == 2


async def test_a_helper_gets_a_turn_only_once_it_is_late(store):
    partition, turn = await claimed_turn(store)
    await store.streams.append("s", Batch(noise(5)))
    await store.work.commit(judged(turn))
    assert await store.work.take([partition], "ready", "helper", late_ms=60_000) == []
    await asyncio.sleep(0.03)
    assert len(await store.work.take([partition], "ready", "helper", late_ms=20)) == 1


async def watched_in_each(store, partitions):
    """Make a watched stream in each partition, and return their names."""
    names = [name_in(store, partition) for partition in partitions]
    for name in names:
        await make_watched(store, name)
    return names


async def test_bundles_hold_every_partition_once_and_one_each_on_a_cluster(store, request):
    bundles = store.work.bundles()
    assert [partition for bundle in bundles for partition in bundle] == store.partitions
    assert len(bundles) == (16 if request.config.getoption("redis") == "cluster" else 2)


async def test_one_call_claims_and_commits_across_a_bundle(store):
    bundle = store.work.bundles()[0]
    names = await watched_in_each(store, bundle)
    for count, name in enumerate(names, 1):
        await store.streams.append(name, Batch(noise(count)))
    turns = await store.work.next_turns(bundle, "first", wait=1)
    assert [(turn.stream.name, len(turn.rows())) for turn in turns] == [
        (name, count) for count, name in enumerate(names, 1)
    ]
    assert not any(turn.fills_claim for turn in turns)
    commits = [commit for turn in reversed(turns) for commit in judged(turn)]
    assert await store.work.next_turns(bundle, "first", after=commits) == []
    for partition in bundle:  # each kept its own books
        assert await store.work._connection.client.hget(partition, "lag") == b"0"


async def test_what_a_wait_has_read_is_claimed_even_if_the_claim_is_full(store):
    bundle = store.work.bundles()[0]
    names = await watched_in_each(store, bundle)
    for name in names:
        await store.streams.append(name, Batch(noise(20_000)))
    turns = await store.work.next_turns(bundle, "first", wait=1)
    assert [turn.stream.name for turn in turns] == names
    assert [len(turn.rows()) for turn in turns] == [5000] + [1000] * (len(names) - 1)
    assert all(turn.fills_claim for turn in turns)


async def test_only_the_latest_keys_are_remembered(redis_url):
    async with open_store(Settings(redis_url=redis_url, idempotency_keys=2)) as store:
        receipts = [await store.streams.append("s", Batch(noise(1)), key=key) for key in "abcba"]
    assert [receipt.duplicate for receipt in receipts] == [False, False, False, True, False]


async def test_history_is_bounded_in_bytes_too(redis_url):
    async with open_store(
        Settings(redis_url=redis_url, max_history_bytes=3200, max_buffer_bytes=6400)
    ) as store:
        _, turn = await claimed_turn(store)
        with pytest.raises(Problem, match="buffer of 200"):
            await store.streams.append("s", Batch(noise(201)))
        await store.streams.append("s", Batch(noise(190)))
        await store.work.commit([Commit(turn, record={"position": 230, "keep_from": 231})])
        assert (await store.history.last_rows("s", 1000)).numbers.tolist() == list(range(131, 231))


async def test_the_stored_partition_count_wins(store, redis_url):
    await store.streams.append("s", Batch(noise(1)))
    async with open_store(Settings(redis_url=redis_url, partitions=3)) as other:
        assert (await other.streams.get("s")).record.received == 1
