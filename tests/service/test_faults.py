"""Kills, freezes and a full Redis: every acknowledged row is judged exactly once."""

import contextlib
import itertools
import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from websockets.exceptions import WebSocketException

from depthwatch_service.packed import pack_rows
from depthwatch_service.store.keys import partition_index
from tests.processes import RedisServer, eventually
from tests.service.helpers import (
    QUICK,
    configure,
    library_results,
    noise,
    open_socket,
    post,
    receive,
    send,
    stored_results,
    stored_rows,
    watched,
)

KEEP_ALL = {"retention_rows": 1_000_000, "retention_windows": 1_000_000}
BATCH = 13


def over_http(api, name, rows, key):
    return post(api, name, rows, key=key).status_code == 200


def over_websocket(api, name, rows, key):
    with open_socket(api, f"/streams/{name}/ingest") as socket:
        socket.send(pack_rows(rows, key=key))
        return receive(socket)["type"] == "ack"


def feed(api, name, rows, deliver, stop):
    """Send keyed batches, each until it is acknowledged. Returns the rows sent."""
    for start in itertools.count(QUICK["reference_rows"], BATCH):
        if stop.is_set() or start >= len(rows):
            return rows[:start]
        while True:
            time.sleep(0.01)
            try:
                if deliver(api, name, rows[start : start + BATCH], f"batch-{start}"):
                    break
            except (httpx.TransportError, OSError, WebSocketException):
                time.sleep(0.05)
    raise AssertionError


@pytest.mark.timeout(3000)
@pytest.mark.parametrize("kills", [1, pytest.param(20, marks=pytest.mark.soak)])
def test_killing_any_part_during_ingest_changes_no_result(
    start, make_redis, start_service, start_worker, kills
):
    redis = start(make_redis)
    worker = start_worker(redis_url=redis.url, takeover_seconds=2)
    api = start_service(role="api", redis_url=redis.url)
    doors = {"by-http": over_http, "by-socket": over_websocket}
    rows = noise(400_000, shifted=[(first, first + 60) for first in range(300, 400_000, 700)])
    for name in doors:
        watched(api, name, rows[: QUICK["reference_rows"]], **KEEP_ALL)

    def await_progress():
        for name in doors:
            goal = api.wait_for(name, bool)["rows_received"] + 3 * BATCH
            api.wait_for(name, lambda stream, goal=goal: stream["rows_processed"] > goal)

    stop, nodes = threading.Event(), itertools.cycle(getattr(redis, "nodes", [redis]))
    with open_socket(api, "/events") as socket:
        cursor = receive(socket)["cursor"]
    with ThreadPoolExecutor() as threads:
        feeders = {name: threads.submit(feed, api, name, rows, door, stop) for name, door in doors.items()}
        try:
            for victim in (victim for _ in range(kills) for victim in (api, worker, next(nodes))):
                await_progress()
                victim.kill()
                victim.start()
            await_progress()
        finally:
            stop.set()

    for name, feeder in feeders.items():
        assert_array_equal(stored_rows(api, name), feeder.result())
        windows, alarms = stored_results(api, name)
        assert (windows, alarms) == library_results(feeder.result(), **QUICK)
        with open_socket(api, f"/events?streams={name}&after={cursor}") as socket:
            heard = [receive(socket, "alarm.opened")["alarm"]["key"] for _ in alarms]
        assert heard == [alarm["key"] for alarm in alarms] != []


def test_a_frozen_workers_streams_are_taken_over_within_15_seconds(
    service, shared_redis, start_worker, stream_name
):
    rows = noise(600, shifted=[(301, 360)])
    # One in each worker's share of the partitions.
    names = list(
        {partition_index(name, 2): name for name in (f"{stream_name}-{i}" for i in range(20))}.values()
    )
    second = start_worker(redis_url=shared_redis.url)
    for name in names:
        watched(service, name, rows[:250])
    second.await_ready().process.send_signal(signal.SIGSTOP)
    frozen_at = time.monotonic()
    # Its blocking reads are still open for a moment, and Redis hands them turns.
    for start in range(250, 400, 5):
        for name in names:
            send(service, name, rows[start : start + 5])
    for name in names:
        service.settled(name)
    assert time.monotonic() - frozen_at < 15
    assert f'"took over a stream", "stream": "{stream_name}' in service.log

    second.process.send_signal(signal.SIGCONT)
    for start in range(400, 600, 5):  # it gets its stream back, from the other's checkpoint
        for name in names:
            send(service, name, rows[start : start + 5])
    expected = library_results(rows, **QUICK)
    assert [stored_results(service, name) for name in names] == [expected] * len(names)


async def test_a_dead_fitters_fit_is_done_by_another(store, redis_url, start_service, start_worker):
    api, rows = start_service(role="api", redis_url=redis_url), noise(300)
    configure(api, "s", **QUICK)
    send(api, "s", rows)
    assert sum([len(await store.work.take([key], "fits", "about to die")) for key in store.partitions]) == 1
    start_worker(redis_url=redis_url, takeover_seconds=1)
    assert stored_results(api, "s") == library_results(rows, **QUICK)


def test_redis_away_or_full_gives_503_and_the_service_recovers(start, start_service):
    redis = start(RedisServer)
    service = start_service(redis_url=redis.url)
    rows = noise(600)
    watched(service, "kept", rows[:300])
    configure(service, "ballast", reference_rows=50_000)
    send(service, "ballast", noise(40_000, width=20))

    def assert_unavailable(reason):
        for response in (post(service, "kept", rows[300:]), service.http.get("/readyz")):
            assert (response.status_code, response.headers["retry-after"]) == (503, "1")
            assert reason in response.json()["detail"]
        assert service.http.get("/healthz").status_code == 200

    redis.kill()
    assert_unavailable("not available")
    redis.start()
    eventually(lambda: service.http.get("/readyz").status_code == 200)

    client = redis.client()
    client.config_set("maxmemory", client.info()["used_memory"] - 3_000_000)
    assert_unavailable("out of memory")
    assert service.get("/streams/kept")["rows_received"] == 300
    assert service.http.delete("/v1/streams/ballast").status_code == 204
    eventually(lambda: post(service, "kept", rows[300:]).status_code == 200)
    assert stored_results(service, "kept") == library_results(rows, **QUICK)

    client.flushall()
    assert watched(service, "afresh", rows)["state"] == "watching"


def test_a_full_buffer_gives_429_and_keeps_the_order(start_service, redis_url):
    api = start_service(role="api", redis_url=redis_url)
    configure(api, "s", reference_rows=30, buffer_rows=100)
    send(api, "s", noise(120), batch=60)
    assert post(api, "s", noise(5), key="stored").status_code == 200
    refused = post(api, "s", noise(6))
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert post(api, "s", noise(5), key="stored").json()["duplicate"]
    assert post(api, "s", noise(101)).status_code == 413
    with open_socket(api, "/streams/s/ingest") as socket:
        socket.send(pack_rows(noise(6), key="too many"))
        with contextlib.suppress(WebSocketException):
            socket.send(pack_rows(noise(1), key="would fit"))
        error = receive(socket)
        with pytest.raises(WebSocketException, match="1013"):
            receive(socket)
    assert (error["status"], error["key"], error["retry_after"]) == (429, "too many", 1)
    assert api.get("/streams/s")["rows_received"] == 125


@pytest.mark.parametrize("way_out", ["retry", "accept"])
def test_a_failing_stream_shows_its_error_and_stalls_no_other(service, shared_redis, stream_name, way_out):
    rows, client = noise(700, shifted=[(251, 700)]), shared_redis.client()
    watched(service, stream_name, rows[:300])
    (key,) = client.scan_iter(f"*:stream:{stream_name}")
    record, running = client.hmget(key, "record", "running")
    client.hset(
        key, mapping={"running": b"damaged", "record": json.dumps(json.loads(record) | {"stamp": "other"})}
    )
    send(service, stream_name, rows[300:])
    assert "judging from row 301 failed" in service.settled(stream_name)["error"]
    assert watched(service, f"{stream_name}-other", rows)["rows_processed"] == 700

    if way_out == "retry":
        client.hset(key, "running", running)
    service.http.post(f"/v1/streams/{stream_name}/{way_out}").raise_for_status()
    results = stored_results(service, stream_name)
    if way_out == "retry":
        assert results == library_results(rows, **QUICK)
    else:
        assert [alarm["resolution"] for alarm in results[1]] == ["accepted"]
        assert service.get(f"/streams/{stream_name}")["state"] == "watching"


def test_deleting_frees_every_key_and_a_namesake_inherits_nothing(service, shared_redis, stream_name):
    client, rows = shared_redis.client(), noise(700, shifted=[(301, 340), (650, 700)])
    rows[400] = 50
    service.http.put(f"/v1/streams/{stream_name}/regimes/far", json={"rows": (noise(50) - 90).tolist()})
    watched(service, stream_name, rows, silence_timeout="1h")
    post(service, stream_name, noise(1), key="used")
    service.http.put(f"/v1/streams/{stream_name}/mute", json={"duration": "1h"})
    assert len(list(client.scan_iter(f"*{stream_name}*"))) > 10

    assert service.http.delete(f"/v1/streams/{stream_name}").status_code == 204
    assert list(client.scan_iter(f"*{stream_name}*")) == []
    for key in client.scan_iter(_type="zset"):
        assert not list(client.zscan_iter(key, f"*{stream_name}*")), key
    assert service.http.delete(f"/v1/streams/{stream_name}").status_code == 404

    other_rows = np.ones((1, 2))
    assert post(service, stream_name, other_rows, key="used").json()["first_row"] == 1
    stream = service.get(f"/streams/{stream_name}")
    assert (stream["settings"]["window"], stream["regimes"], stream["muted_until"]) == (100, [], None)
    assert stored_results(service, stream_name) == ([], [])
