"""The client against a real service, directly and through a proxy that breaks connections."""

import asyncio
import inspect
from contextlib import aclosing, asynccontextmanager

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from depthwatch.errors import InputError
from depthwatch_service.client import AsyncClient, Client, EventsMissed, ServiceError, Unreachable
from tests.processes import free_port

QUICK = {"reference_rows": 200, "window": 20, "false_alarm_every": 5000}


def noise(n, *, seed=0, shift=0.0):
    return np.random.default_rng(seed).standard_normal((n, 2)) + shift


def stored(columns):
    return np.column_stack([values for name, values in columns.items() if name not in ("row", "time")])


@pytest.fixture
def client(service):
    with Client(service.url) as connection:
        yield connection


class Proxy:
    """Passes bytes to the service. It can swallow the next answers, or cut every connection."""

    def __init__(self, port):
        self.port, self.swallow, self.writers = port, 0, []

    async def serve(self, reader, writer):
        service_reader, service_writer = await asyncio.open_connection("127.0.0.1", self.port)
        self.writers += [writer, service_writer]
        await asyncio.gather(
            self.pump(reader, service_writer, False), self.pump(service_reader, writer, True)
        )

    async def pump(self, reader, writer, answers):
        try:
            while data := await reader.read(1 << 16):
                if answers and self.swallow:
                    self.swallow -= 1
                    break
                writer.write(data)
        except ConnectionError:
            pass
        writer.close()

    def cut(self):
        for writer in self.writers:
            writer.transport.abort()


@asynccontextmanager
async def proxied(service):
    proxy = Proxy(service.port)
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
    async with AsyncClient(f"127.0.0.1:{server.sockets[0].getsockname()[1]}") as client:
        yield proxy, client
    proxy.cut()
    server.close()


def test_the_blocking_client_has_every_method_of_the_asynchronous_one():
    def signatures(kind):
        return {name: inspect.signature(getattr(kind, name)) for name in vars(kind) if name[0] != "_"}

    assert signatures(Client) == signatures(AsyncClient)


TIMES = pd.to_datetime(["2026-03-01 10:00:00", "2026-03-01 10:00:01"])
FRAME = pd.DataFrame({"flow": [1.5, None], "heat": pd.array([3, 4], dtype="Int64")})


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (FRAME.set_index(TIMES), {}),
        (FRAME.assign(when=TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo")), {}),
        (FRAME.assign(site="a"), {"columns": ["flow", "heat"], "timestamps": TIMES}),
        ([[1.5, 3], [None, 4]], {"columns": ["flow", "heat"], "timestamps": [1772359200, 1772359201]}),
        ({"flow": np.array([1.5, np.nan]), "heat": [3, 4]}, {"timestamps": list(TIMES.to_pydatetime())}),
        (
            [
                {"flow": 1.5, "heat": 3, "time": "2026-03-01T10:00:00Z"},
                {"heat": 4, "time": "2026-03-01T10:00:01Z"},
            ],
            {},
        ),
    ],
)
def test_frames_arrays_and_dictionaries_arrive_alike(client, stream_name, rows, options):
    receipt = client.send(stream_name, rows, **options)
    assert (receipt.rows, receipt.first_row, receipt.last_row) == (2, 1, 2)
    frame = client.rows(stream_name).to_pandas()
    assert list(frame) == ["row", "time", "flow", "heat"]
    assert_array_equal(frame[["flow", "heat"]], [[1.5, 3], [np.nan, 4]])
    assert list(frame["time"]) == list(TIMES)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.vstack([noise(20), [[0, np.inf]]]), "row 21, column 'x2' is infinite"),
        (FRAME.assign(site="a"), "'site' holds text"),
        ([[1, 2], [3]], "row 2 has 1 values"),
        ([1, 2], "one row or one column"),
        ([], "no rows"),
    ],
)
def test_bad_rows_are_refused_before_any_is_sent(client, stream_name, rows, message):
    with pytest.raises(InputError, match=message):
        client.send(stream_name, rows, batch_rows=5)
    with pytest.raises(ServiceError) as error:
        client.stream(stream_name)
    assert error.value.status == 404


@pytest.mark.parametrize("name", ["a/rows", "..", "a?b=c", "a#b"])
def test_a_name_cannot_change_the_address(client, name):
    with pytest.raises((InputError, ServiceError), match="name"):
        client.configure(name)


def test_a_repeated_call_with_a_key_stores_nothing_twice(client, stream_name):
    receipts = [client.send(stream_name, noise(25), batch_rows=10, key="export 7") for _ in range(2)]
    assert receipts[0] == receipts[1]
    assert client.stream(stream_name).rows_received == 25


async def test_a_batch_whose_answer_is_lost_is_stored_once(service, stream_name):
    async with proxied(service) as (proxy, client):
        proxy.swallow = 2
        receipt = await client.send(stream_name, noise(30), batch_rows=10)
        assert (proxy.swallow, receipt.first_row, receipt.last_row) == (0, 1, 30)
        assert_array_equal(stored(await client.rows(stream_name)), noise(30))


def test_a_small_buffer_slows_the_sender_and_loses_nothing(service, stream_name):
    with Client(service.url, retry_seconds=180) as client:
        client.configure(stream_name, **QUICK, buffer_rows=400)
        client.send(stream_name, noise(1200))
        assert client.wait(stream_name).rows_processed == 1200
        assert_array_equal(stored(client.rows(stream_name)), noise(1200))
        windows = client.windows(stream_name, scatter=True).to_pandas()
    served = service.items(f"/streams/{stream_name}/windows")
    assert list(windows["row"]) == list(range(220, 1201, 10))
    assert list(windows["location.x2"]) == [window["location"][1] for window in served]
    assert list(windows["scatter.x1.x2"]) == [window["scatter"][0][1] for window in served]


async def test_alarms_come_once_and_in_order_across_cut_connections(service, stream_name):
    async with proxied(service) as (proxy, follower), AsyncClient(service.url) as sender:
        await sender.configure(stream_name, **QUICK)
        seen = []
        async with aclosing(follower.follow(stream_name, after=await follower.cursor(stream_name))) as events:
            for round_ in range(2):
                for part, shift in enumerate((0, 8, 0)):
                    await sender.send(stream_name, noise(400, seed=3 * round_ + part, shift=shift))
                await sender.wait(stream_name)
                listed = await sender.alarms(stream_name)
                while len(seen) < sum(1 + (alarm.status == "resolved") for alarm in listed):
                    event = await anext(events)
                    seen.append((event.type, event.alarm.id))
                    proxy.cut()
    assert len(listed) >= 2
    assert [identity for kind, identity in seen if kind == "alarm.opened"] == [alarm.id for alarm in listed]
    assert len(set(seen)) == len(seen)


def test_acting_on_an_alarm(client, stream_name):
    client.configure(stream_name, **QUICK)
    client.set_reference(stream_name, noise(200))
    client.send(stream_name, noise(300, seed=1, shift=8))
    event = next(client.follow(stream_name, after="earliest"))
    assert client.acknowledge(event.alarm.id, "seen").acknowledged["note"] == "seen"
    client.mute(stream_name, "1h")
    assert client.stream(stream_name).muted_until
    client.accept(stream_name)
    assert client.wait(stream_name).state == "watching"
    later = list(client.follow(stream_name, after=event.cursor, quiet_seconds=2))
    assert [(e.type, e.alarm.resolution) for e in later] == [("alarm.resolved", "accepted")]
    assert stream_name in [stream.name for stream in client.streams()]
    client.delete(stream_name)
    assert stream_name not in [stream.name for stream in client.streams()]


def test_an_analysis_takes_a_frame(client):
    result = client.analyse("columns", FRAME.assign(site="a", when=TIMES, ok=True))
    assert [column["kind"] for column in result["columns"]] == ["number", "number", "text", "time", "boolean"]


async def test_sending_and_following_outlast_a_restart(start_service, stream_name):
    service = await asyncio.to_thread(start_service, token="secret-enough-for-a-test", retention_events=2)
    async with AsyncClient(service.url) as stranger:
        for call in (stranger.check, stranger.cursor):
            with pytest.raises(ServiceError) as refusal:
                await call()
            assert refusal.value.status == 401
    async with AsyncClient(service.url, token=service.token, retry_seconds=180) as client:
        await client.configure(stream_name, **QUICK)
        await client.send(stream_name, noise(300))
        start = await client.cursor(stream_name)
        async with aclosing(client.follow(stream_name, after=start)) as events:
            alarm = asyncio.ensure_future(anext(events))
            await asyncio.to_thread(service.stop)
            sending = asyncio.ensure_future(client.send(stream_name, noise(100, seed=1, shift=8)))
            await asyncio.to_thread(service.start)
            assert (await sending).first_row == 301
            assert 300 < (await alarm).alarm.row <= 400

        for part in range(8):
            await client.send(stream_name, noise(400, seed=part + 2, shift=8 * (part % 2)))
        await client.wait(stream_name)
        with pytest.raises(EventsMissed):
            await anext(client.follow(stream_name, after=start))


def test_an_absent_service_is_reported_after_the_retries():
    with Client(f"127.0.0.1:{free_port()}", retry_seconds=0.3) as client:
        with pytest.raises(Unreachable, match="no answer from") as error:
            client.send("pump", noise(3))
        assert error.value.rows_sent == 0
        with pytest.raises(Unreachable):
            next(client.follow())
