"""Sockets that opened together are not pinged together."""

import asyncio
import socket
import time

from websockets.asyncio.client import ClientConnection, connect
from websockets.frames import Opcode

from depthwatch_service import serving
from depthwatch_service.api import protocol
from depthwatch_service.api.app import create_app
from depthwatch_service.settings import Settings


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
    server = serving._Server(serving._uvicorn_config(create_app(Settings(), store), Settings()))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = asyncio.create_task(server.serve([listener]))
        url = f"ws://127.0.0.1:{listener.getsockname()[1]}/v1/streams/s/ingest"
        sockets = [await connect(url, proxy=None, create_connection=NotesFirstPing) for _ in range(30)]
        async with asyncio.timeout(15):  # less than uvicorn's own interval
            waits = [await each.pinged for each in sockets]
        await asyncio.gather(*(each.close() for each in sockets))
        server.should_exit = True
        await running
    assert max(waits) - min(waits) > 0.5
