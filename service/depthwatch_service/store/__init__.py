"""The only code that knows Redis. docs/architecture.md gives the protocol."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from depthwatch_service.settings import Settings
from depthwatch_service.store.alarms import Alarms
from depthwatch_service.store.connection import Connection
from depthwatch_service.store.events import Events
from depthwatch_service.store.health import Health
from depthwatch_service.store.history import History
from depthwatch_service.store.receivers import Receivers
from depthwatch_service.store.streams import Streams
from depthwatch_service.store.work import Work


class Store:
    """Everything stored, by subject."""

    def __init__(self, connection: Connection, settings: Settings) -> None:
        self.partitions = connection.partitions
        self.prepare = connection.prepare
        self.streams = Streams(connection, settings)
        self.history = History(connection)
        self.alarms = Alarms(connection)
        self.events = Events(connection)
        self.work = Work(connection)
        self.receivers = Receivers(connection)
        self.health = Health(connection)


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[Store]:
    """Connect to `settings.redis_url`. Raises `InputError` if that Redis stays away or is unsuitable."""
    connection = await Connection.open(settings)
    store = Store(connection, settings)
    try:
        yield store
    finally:
        await store.events.close()
        await connection.close()
