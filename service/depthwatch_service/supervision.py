"""Child processes that are restarted when they die, and that never outlive their parent."""

import asyncio
import contextlib
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence

from depthwatch_service.settings import ENV_PREFIX, Settings

# The shell's `read` ends when the parent's end of the pipe closes, which even SIGKILL brings about.
_WATCHDOG = ("/bin/sh", "-c", 'read _; kill "$0"')
_LONGEST_PAUSE_SECONDS = 10.0
_POLL_SECONDS = 0.05

log = logging.getLogger(__name__)


def stop_signal() -> asyncio.Event:
    """Return an event that SIGTERM and SIGINT set."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def sleep_unless_stopped(seconds: float, stop: asyncio.Event) -> None:
    """Return after `seconds`, or as soon as `stop` is set."""
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)


class Child:
    """A program kept running. It has a process group of its own, so Ctrl-C reaches the parent alone."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
        grace_seconds: float = 5.0,
    ) -> None:
        self._name, self._command, self._env, self._pass_fds = name, command, env, pass_fds
        self._grace_seconds = grace_seconds
        self._start()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            self._command, env=self._env, stdin=subprocess.DEVNULL, pass_fds=self._pass_fds, process_group=0
        )
        self._watchdog = subprocess.Popen(
            [*_WATCHDOG, str(self._process.pid)], stdin=subprocess.PIPE, process_group=0
        )
        log.debug("started a process", extra={"child": self._name, "pid": self._process.pid})

    @property
    def has_exited(self) -> bool:
        """Whether the latest start has ended."""
        return self._process.poll() is not None

    async def _await_exit(self, seconds: float = float("inf"), *, every: float = _POLL_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not self.has_exited and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(every)

    def _clear_away(self) -> None:
        if self._watchdog.returncode is not None:
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._watchdog.kill()
        self._watchdog.communicate()

    async def _keep_alive(self) -> None:
        pause = _POLL_SECONDS
        while True:
            started = time.monotonic()
            await self._await_exit(every=4 * _POLL_SECONDS)
            self._clear_away()
            log.error(
                "a process died; restarting it",
                extra={"child": self._name, "status": self._process.returncode},
            )
            lasted = time.monotonic() - started > 1
            pause = _POLL_SECONDS if lasted else min(2 * pause, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause)
            self._start()

    @contextlib.asynccontextmanager
    async def supervised(self) -> AsyncIterator[None]:
        """Restart the program while the block runs; then ask it to stop, and after the grace insist."""
        keeper = asyncio.create_task(self._keep_alive())
        try:
            yield
        finally:
            keeper.cancel()
            self._process.terminate()
            await self._await_exit(self._grace_seconds)
            self._clear_away()

    async def run_until(self, stop: asyncio.Event) -> None:
        """Keep the program running until `stop` is set."""
        async with self.supervised():
            await stop.wait()


def python_child(name: str, arguments: Sequence[str], settings: Settings, *, grace_seconds: float) -> Child:
    """Start `python -m ...` with this process's settings, those that came as flags included."""
    assert settings.redis_url is not None
    passed = {"REDIS_URL": settings.redis_url.get_secret_value(), "FITTERS": str(settings.fitters)}
    passed |= {"LOG_LEVEL": settings.log_level, "LOG_FORMAT": settings.log_format}
    env = {**os.environ, **{ENV_PREFIX + name: value for name, value in passed.items()}}
    # -P keeps a stray numpy.py in the current folder from being imported.
    return Child(name, [sys.executable, "-P", "-m", *arguments], env=env, grace_seconds=grace_seconds)
