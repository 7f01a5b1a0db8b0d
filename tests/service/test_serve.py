"""The commands' lives: starting, refusing to start, stopping, and being killed."""

import json
import os
import signal
import socket
import subprocess
import time

import pytest

from tests.processes import PATIENCE, RedisServer, depthwatch_command, environment, eventually
from tests.service.helpers import (
    QUICK,
    library_results,
    noise,
    open_socket,
    post,
    receive,
    send,
    stored_results,
    watched,
)


def refusal(*arguments, env):
    """Run a command that must refuse to start, and return its message."""
    command = depthwatch_command(*map(str, arguments))
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 2, result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr


def children(service):
    """Return the latest pid of each kind of process that a service has started."""
    lines = [json.loads(line) for line in service.log.splitlines() if "started a process" in line]
    return {line["child"]: line["pid"] for line in lines}


def is_running(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout.strip()
    return state[:1] not in ("", "Z")


def test_serve_survives_kills_and_stops_cleanly(start_service, tmp_path):
    folder = tmp_path / ("a folder whose path is too long for a socket " + "." * 60)
    service, rows = start_service(data_dir=folder, log_level="debug"), noise(600, shifted=[(351, 420)])
    watched(service, "s", rows[:300])
    assert "warming the kernels" in service.log
    service.await_log("the analyses are warm")
    assert "another depthwatch is using" in refusal(
        "serve", "--port", 0, "--data-dir", folder, env=environment()
    )

    before = children(service)
    os.kill(before["redis"], signal.SIGKILL)
    eventually(lambda: post(service, "s", rows[300:400], key="once").status_code == 200)

    before = children(service)
    service.kill()
    service.start()
    eventually(lambda: not any(map(is_running, before.values())))
    send(service, "s", rows[400:])
    assert stored_results(service, "s") == library_results(rows, **QUICK)

    running = eventually(lambda: len(children(service)) == 3 and children(service))
    with (
        open_socket(service, "/events") as subscriber,
        socket.create_connection(("127.0.0.1", service.port)) as slow,
    ):
        receive(subscriber)
        slow.sendall(b"POST /v1/streams/s/rows HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n[")
        asked_at = time.monotonic()
        assert service.stop() == 0
        assert time.monotonic() - asked_at < 10
    assert not any(map(is_running, running.values()))


def test_sigterm_lets_a_request_in_hand_finish(start_service, redis_url):
    api, body = start_service(role="api", redis_url=redis_url), b"[[1, 2]]"
    with socket.create_connection(("127.0.0.1", api.port), timeout=PATIENCE) as client:
        head = f"POST /v1/streams/s/rows HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        client.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        assert b"100" in client.recv(1000)
        api.process.terminate()
        time.sleep(0.3)
        client.sendall(body)
        assert client.recv(1000).startswith(b"HTTP/1.1 200")
    assert api.process.wait(10) == 0


def test_the_demo_raises_an_alarm(start_service):
    service = start_service("--demo")
    with open_socket(service, "/events?streams=demo&after=earliest") as subscriber:
        alarm = receive(subscriber, "alarm.opened")["alarm"]
    assert alarm["time"] - service.get("/streams/demo")["created_at"] < 60


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["serve", "--host", "0.0.0.0"], {}, "needs a token"),
        (["api"], {"read_token": "reader"}, "needs DEPTHWATCH_TOKEN"),
        (["worker"], {}, "DEPTHWATCH_REDIS_URL"),
        (["worker"], {"redis_url": "localhost:secret"}, "must be a redis://"),
        (["worker"], {"max_streams": "many"}, "DEPTHWATCH_MAX_STREAMS"),
        (["worker"], {"webhooks": "secret"}, "JSON list"),
        (["worker"], {"webhook_url": "secret"}, "http://"),
    ],
)
def test_unsafe_or_mistaken_settings_are_refused(arguments, settings, message):
    said = refusal(*arguments, env=environment(**settings))
    assert message in said
    assert "secret" not in said


def test_without_a_redis_server_serve_says_how_to_get_one(tmp_path):
    env = environment(port=0, data_dir=tmp_path) | {"PATH": str(tmp_path)}
    assert "apt-get install redis-server" in refusal("serve", env=env)


def test_an_unsuitable_redis_is_refused(start):
    redis = start(RedisServer, maxmemory_policy="allkeys-lru")
    env = environment(redis_url=redis.url)
    assert "noeviction" in refusal("worker", env=env)
    client = redis.client()
    client.config_set("maxmemory-policy", "noeviction")
    client.hset("depthwatch:layout", "format", 99)
    assert "needs a later depthwatch" in refusal("worker", env=env)
    client.config_set("requirepass", "other")
    assert "cannot use Redis" in refusal("worker", env=env)
