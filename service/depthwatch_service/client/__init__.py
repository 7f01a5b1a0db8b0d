"""A typed client for a running service. `Client` blocks; `AsyncClient` has the same methods to await."""

from depthwatch_service.client.asynchronous import AsyncClient
from depthwatch_service.client.blocking import Client
from depthwatch_service.client.errors import EventsMissed, ServiceError, Unreachable
from depthwatch_service.client.models import Alarm, AlarmEvent, Columns, Event, Receipt, Stream

__all__ = [
    "Alarm",
    "AlarmEvent",
    "AsyncClient",
    "Client",
    "Columns",
    "Event",
    "EventsMissed",
    "Receipt",
    "ServiceError",
    "Stream",
    "Unreachable",
]
