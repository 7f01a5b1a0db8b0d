"""The private Redis that `serve` runs on a socket in its data folder."""

import asyncio
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import IO
from urllib.parse import quote

from depthwatch.errors import InputError
from depthwatch_service.settings import Settings
from depthwatch_service.supervision import Child

_LONGEST_SOCKET_PATH = 100
_PATIENCE_SECONDS = 30.0
_NO_SERVER = """no redis-server or valkey-server (version 7 or later) is on the PATH. Install one:
  Debian, Ubuntu:  sudo apt-get install redis-server
  Fedora:          sudo dnf install valkey
  macOS:           brew install redis
  conda:           conda install -c conda-forge redis-server
or set DEPTHWATCH_REDIS_URL to a running one."""


def find_server() -> str:
    """Return the path of a Redis server, or say how to get one."""
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    if server is None:
        raise InputError(_NO_SERVER)
    return server


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _command(server: str, folder: Path, socket: Path, max_memory: int | None) -> list[str]:
    half_of_memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
    options = {
        "port": 0,
        "unixsocket": socket,
        "unixsocketperm": 600,
        "dir": folder,
        "logfile": "redis.log",
        "loglevel": "warning",
        "appendonly": "yes",
        "appendfsync": "always",  # with everysec, a kill can lose rows that were acknowledged
        "auto-aof-rewrite-min-size": "1gb",  # a rewrite holds up writes, so it should be rare
        "rdbcompression": "no",  # floats hardly compress, and trying makes a rewrite take a core for longer
        "save": "",
        "maxmemory": half_of_memory if max_memory is None else int(max_memory),
        "maxmemory-policy": "noeviction",
    }
    return [server, *(part for name, value in options.items() for part in (f"--{name}", str(value)))]


@asynccontextmanager
async def private_redis(settings: Settings) -> AsyncIterator[str]:
    """Run Redis on the data folder while the block runs, and give its URL."""
    server, folder = find_server(), settings.data_dir.expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    async with AsyncExitStack() as stack:
        if not _try_lock(stack.enter_context((folder / "serve.lock").open("w"))):
            raise InputError(f"another depthwatch is using {folder}; stop it, or pass another --data-dir")
        # Redis inherits this lock, so one left by a killed `serve` has closed its files before ours starts.
        files_lock = stack.enter_context((folder / "redis.lock").open("w"))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not _try_lock(files_lock):
            if time.monotonic() > deadline:
                raise InputError(f"an earlier Redis still has {folder} open; stop it first")
            await asyncio.sleep(0.1)

        socket = folder / "redis.sock"
        if len(bytes(socket)) > _LONGEST_SOCKET_PATH:
            socket = (
                Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="depthwatch-"))) / socket.name
            )
        socket.unlink(missing_ok=True)
        command = _command(server, folder, socket, settings.redis_max_memory)
        redis = Child("redis", command, pass_fds=[files_lock.fileno()], grace_seconds=3)
        await stack.enter_async_context(redis.supervised())
        while not socket.exists():
            if redis.has_exited:
                raise InputError(f"Redis did not start; see {folder / 'redis.log'}")
            await asyncio.sleep(0.01)
        yield f"unix://{quote(bytes(socket))}"
