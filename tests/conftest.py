"""Real Redis servers and real depthwatch processes, for any test."""

import itertools
import uuid
from contextlib import ExitStack

import pytest

from tests.processes import RedisCluster, RedisServer, Service, Worker, redis_with_tls

DEPLOYMENTS = {"plain": RedisServer, "cluster": RedisCluster, "tls": redis_with_tls}


def pytest_addoption(parser):
    parser.addoption(
        "--redis", choices=list(DEPLOYMENTS), default="plain", help="the kind of Redis to test on"
    )


@pytest.fixture(scope="session")
def make_redis(request):
    return DEPLOYMENTS[request.config.getoption("--redis")]


@pytest.fixture(scope="session")
def shared_redis(make_redis, tmp_path_factory):
    """The Redis behind `service`."""
    server = make_redis(tmp_path_factory.mktemp("redis"))
    yield server
    server.stop()


@pytest.fixture(scope="session")
def service(shared_redis, tmp_path_factory):
    """One `depthwatch serve` for the whole run. Use streams of your own, named by `stream_name`."""
    running = Service(tmp_path_factory.mktemp("service"), redis_url=shared_redis.url)
    yield running
    running.stop()


@pytest.fixture
def stream_name():
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture
def start(tmp_path):
    """Start a kind of process in a folder of its own, and stop it after the test."""
    folders = (tmp_path / str(number) for number in itertools.count())
    with ExitStack() as stack:

        def start_one(kind, *flags, **settings):
            started = kind(next(folders), *flags, **settings)
            stack.callback(started.stop)
            return started

        yield start_one


@pytest.fixture
def redis_url(start, make_redis):
    """An empty Redis for this test alone."""
    return start(make_redis).url


@pytest.fixture
def start_service(start):
    """Start `depthwatch serve` with its private Redis: `start_service("--demo", token="x")`.

    `role="api", redis_url=...` starts no worker, which is much quicker.
    """
    return lambda *flags, **settings: start(Service, *flags, **settings)


@pytest.fixture
def start_worker(start):
    return lambda **settings: start(Worker, **settings)
