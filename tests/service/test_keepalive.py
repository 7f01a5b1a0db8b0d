"""Pings, heartbeats and peers that stop reading, on a server in this process whose clocks are shortened."""

import asyncio
import json
import socket
import time
from contextlib import asynccontextmanager, suppress

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed
from websockets.frames import Opcode

from depthwatch_service import serving
from depthwatch_service.api import events, protocol
from depthwatch_service.api.app import create_app
from depthwatch_service.settings import Settings
from depthwatch_service.store import open_store
from tests.service.helpers import QUICK, configure, noise, send


@asynccontextmanager
async def served(store, **settings):
    """Give the server and the root of its WebSockets."""
    settings = Settings(**settings)
    server = serving._Server(serving._uvicorn_config(create_app(settings, store), settings))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield server, f"ws://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            server.should_exit = True
            await running


async def until(condition):
    async with asyncio.timeout(15):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def message(subscriber):
    return json.loads(await asyncio.wait_for(subscriber.recv(), 15))


class NotesFirstPing(ClientConnection):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.opened, self.pinged = time.monotonic(), asyncio.get_running_loop().create_future()

    def process_event(self, event):
        super().process_event(event)
        if getattr(event, "opcode", None) is Opcode.PING and not self.pinged.done():
            self.pinged.set_result(time.monotonic() - self.opened)


async def test_each_socket_is_pinged_at_a_pace_of_its_own(store, monkeypatch):
    monkeypatch.setattr(protocol, "_PING_SECONDS", (0.1, 1.5))
    async with served(store) as (_, root):
        url = f"{root}/streams/s/ingest"
        sockets = [await connect(url, proxy=None, create_connection=NotesFirstPing) for _ in range(30)]
        async with asyncio.timeout(15):  # less than uvicorn's own interval
            waits = [await each.pinged for each in sockets]
        await asyncio.gather(*(each.close() for each in sockets))
    assert max(waits) - min(waits) > 0.5


async def test_heartbeats_carry_the_cursor_past_other_streams_alarms(store, monkeypatch):
    monkeypatch.setattr(events, "_HEARTBEAT_SECONDS", 0.1)
    async with served(store) as (_, root), connect(f"{root}/events?streams=a", proxy=None) as subscriber:
        first = (await message(subscriber))["cursor"]
        assert await message(subscriber) == {"type": "heartbeat", "cursor": first}
        await store.streams.configure("b", {"silence_timeout": 0.001})
        await asyncio.sleep(0.01)
        for partition in store.partitions:
            await store.work.sweep(partition)
        now = await store.events.now()
        assert now != first
        async with asyncio.timeout(15):
            while (beat := await message(subscriber))["cursor"] == first:
                assert beat["type"] == "heartbeat"
        assert beat == {"type": "heartbeat", "cursor": now}


async def test_a_subscriber_that_pauses_keeps_its_socket_and_a_true_cursor(
    service, shared_redis, stream_name, monkeypatch
):
    monkeypatch.setattr(events, "_HEARTBEAT_SECONDS", 0.05)
    async with (
        open_store(Settings(redis_url=shared_redis.url)) as store,
        served(store, send_timeout=3) as (server, root),
        connect(f"{root}/events?streams={stream_name}&windows=true", proxy=None, max_queue=None) as reader,
    ):
        await message(reader)
        reader.transport.pause_reading()
        configure(service, stream_name, **QUICK, step=1)
        send(service, stream_name, noise(600, width=20))  # 3 MB of windows
        (connection,) = server.server_state.connections
        await until(connection.transport.get_write_buffer_size)
        await asyncio.sleep(0.3)
        reader.transport.resume_reading()
        rows, promised = [], set()
        while 600 not in rows:
            heard = await message(reader)
            if heard["type"] == "window":
                assert heard["cursor"] not in promised, "a heartbeat's cursor ran ahead of the windows"
                rows.append(heard["window"]["row"])
            else:
                promised.add(heard["cursor"])
        assert rows == list(range(240, 601))
        await asyncio.sleep(3)
        assert server.server_state.connections == {connection}


async def test_a_sender_that_never_reads_its_answers_is_let_go(store):
    async with served(store, send_timeout=0.2) as (server, root):
        sender = await connect(f"{root}/streams/s/ingest", proxy=None)
        sender.transport.pause_reading()
        with suppress(ConnectionClosed):
            for _ in range(10_000):  # the answers are over a megabyte
                await sender.send("not JSON")
        await until(lambda: not server.server_state.connections)
        sender.transport.abort()
