"""Small batches that share a round trip keep their own answers and their own failures."""

import asyncio
import signal

import pytest
from numpy.testing import assert_array_equal
from redis.asyncio import Redis
from redis.exceptions import ResponseError

from depthwatch_service.problems import Problem, Unavailable
from depthwatch_service.settings import Settings
from depthwatch_service.store import open_store
from depthwatch_service.store.convoy import Convoy
from depthwatch_service.store.entries import Batch
from tests.processes import RedisServer
from tests.service.helpers import noise


@pytest.fixture
def redis(start):
    return start(RedisServer)


@pytest.fixture
async def client(redis):
    async with Redis.from_url(redis.url) as opened:
        await opened.ping()
        yield opened


async def test_commands_that_come_during_a_trip_share_the_next(client):
    convoy, before = Convoy(client, seconds=30), (await client.info("stats"))["total_reads_processed"]
    replies = await asyncio.gather(*(convoy.execute_command("INCR", "n") for _ in range(600)))
    assert replies == list(range(1, 601))
    assert (await client.info("stats"))["total_reads_processed"] - before < 20


async def test_a_refused_command_fails_alone(client):
    convoy = Convoy(client, seconds=30)
    commands = [("INCR", "n"), ("INCR", "n"), ("HGET", "n", "field"), ("INCR", "n")]
    replies = await asyncio.gather(*(convoy.execute_command(*c) for c in commands), return_exceptions=True)
    assert isinstance(replies.pop(2), ResponseError)
    assert replies == [1, 2, 3]


async def test_a_command_cancelled_while_it_waits_is_not_sent(client):
    convoy = Convoy(client, seconds=30)
    first, left, last = (asyncio.create_task(convoy.execute_command("RPUSH", "sent", n)) for n in "abc")
    await asyncio.sleep(0)
    left.cancel()
    await asyncio.gather(first, last)
    assert await client.lrange("sent", 0, -1) == [b"a", b"c"]


async def test_a_trip_that_hangs_is_given_up_and_the_next_gets_its_own_replies(client):
    convoy = Convoy(client, seconds=1)
    hanging = asyncio.create_task(convoy.execute_command("BLPOP", "nothing", 0))
    await asyncio.sleep(0.05)
    assert await convoy.execute_command("INCR", "n") == 1
    with pytest.raises(TimeoutError):
        await hanging


async def test_each_sender_gets_its_own_receipt_even_if_redis_forgot_its_scripts(store):
    rows = noise(200)
    await store.streams.append("s", Batch(rows[:1]))
    await store.streams._connection.client.script_flush()
    receipts = await asyncio.gather(*(store.streams.append("s", Batch(row[None])) for row in rows))
    stored = (await store.history.last_rows("s", 1000)).values
    assert len(stored) == 201
    assert_array_equal(stored[[receipt.last_row - 1 for receipt in receipts]], rows)


async def test_every_sender_hears_of_a_hung_redis_in_time_and_can_send_again(redis, monkeypatch):
    async def send_all():
        batches = (store.streams.append("s", Batch(noise(1, seed=i)), key=str(i)) for i in range(100))
        return await asyncio.gather(*batches, return_exceptions=True)

    async with open_store(Settings(redis_url=redis.url)) as store:
        await store.streams.append("s", Batch(noise(1)))
        redis.process.send_signal(signal.SIGSTOP)
        try:
            with monkeypatch.context() as patch:
                patch.setattr("depthwatch_service.store.connection._DEADLINE_SECONDS", 0.3)
                assert all(isinstance(reply, Unavailable) for reply in await send_all())
        finally:
            redis.process.send_signal(signal.SIGCONT)
        assert not any(isinstance(reply, Problem) for reply in await send_all())
        assert (await store.streams.get("s")).record.received == 101
