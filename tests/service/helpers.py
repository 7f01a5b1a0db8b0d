"""Rows with known changes, ways to send them, and the library's results to hold the service's against."""

import itertools
import json

import numpy as np
import orjson
from websockets.sync.client import connect

from depthwatch.monitor import Watcher
from depthwatch_service.packed import CONTENT_TYPE, pack_rows
from depthwatch_service.store.keys import partition_index
from tests.processes import PATIENCE

# Short references keep fits quick, and a rare false alarm keeps the planted changes the only ones.
QUICK = {"reference_rows": 200, "window": 40, "false_alarm_every": 1_000_000}


def noise(count, *, width=3, seed=0, shifted=()):
    """Return Gaussian rows; in each (first, last) span of `shifted`, column 2 is 6 higher."""
    rows = np.random.default_rng(seed).standard_normal((count, width))
    for first, last in shifted:
        rows[first - 1 : last, 1] += 6
    return rows


def configure(service, name, **settings):
    response = service.http.put(f"/v1/streams/{name}", json=settings)
    assert response.status_code == 200, response.text
    return response.json()


def post(service, name, rows, *, key=None, **packing):
    headers = {"content-type": CONTENT_TYPE} | ({"idempotency-key": key} if key else {})
    return service.http.post(f"/v1/streams/{name}/rows", content=pack_rows(rows, **packing), headers=headers)


def send(service, name, rows, *, batch=None, timestamps=None, columns=None):
    for start in range(0, len(rows), batch or len(rows)):
        part = slice(start, start + (batch or len(rows)))
        times = None if timestamps is None else timestamps[part]
        response = post(service, name, rows[part], timestamps=times, columns=columns)
        assert response.status_code == 200, response.text


def watched(service, name, rows, **settings):
    """Create a stream with quick settings, send it rows, and return it once they are judged."""
    configure(service, name, **QUICK | settings)
    send(service, name, rows)
    return service.settled(name)


def open_socket(service, path, **options):
    # With a bounded queue, closing on unread messages waits out a timeout.
    options = {"proxy": None, "open_timeout": PATIENCE, "max_size": None, "max_queue": None} | options
    return connect(f"{service.ws_url}/v1{path}", **options)


def receive(socket, kind=None):
    """Return the next message, or the next of a kind."""
    while True:
        message = json.loads(socket.recv(PATIENCE))
        if message["type"] == kind or (kind is None and message["type"] != "heartbeat"):
            return message


def as_json(value):
    return orjson.loads(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY))


def library_results(rows, *, timestamps=None, **settings):
    """Return the windows and alarms that `scan` would find, in the shape of `stored_results`."""
    watcher = Watcher(**settings)
    update = watcher.update(rows, timestamps=timestamps)
    labels = [*watcher.monitor.summary.regimes, None]
    names = ("row", "time", "d1", "d2", "score", "outliers", "missing", "location", "scatter")
    windows = [
        {name: getattr(update.windows, name)[i].tolist() for name in names}
        | {"regime": labels[regime], "spread": np.sqrt(update.windows.scatter[i].diagonal())}
        for i, regime in enumerate(update.windows.regime)
    ]
    alarms = {alarm.key: alarm.to_dict() for alarm in (*update.alarms, *update.resolved)}
    return as_json(windows), as_json(list(alarms.values()))


def stored_results(service, name):
    """Return a stream's windows and alarms, without what only the service adds."""
    service.settled(name)
    own = {"id", "stream", "status", "opened_at", "resolved_at", "acknowledged", "muted"}
    alarms = service.items(f"/streams/{name}/alarms")
    return service.items(f"/streams/{name}/windows"), [
        {k: alarm[k] for k in alarm.keys() - own} for alarm in alarms
    ]


def stored_rows(service, name):
    return np.array([row["values"] for row in service.items(f"/streams/{name}/rows")], dtype=float)


def name_in(store, partition):
    """Return a stream's name that falls in the partition."""
    index, partitions = store.partitions.index(partition), len(store.partitions)
    names = (f"s{i}" for i in itertools.count())
    return next(name for name in names if partition_index(name, partitions) == index)
