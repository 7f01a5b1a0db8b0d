"""A bounded pool of low-priority processes. Unlike concurrent.futures, it can kill one call alone."""

import asyncio
import os
import pickle
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np

from depthwatch.errors import InputError
from depthwatch_service.analyses import process
from depthwatch_service.analyses.process import LENGTH, frames
from depthwatch_service.problems import Problem

T = TypeVar("T")

_BYTES_PER_TURN = 1 << 20  # moved between turns of the event loop
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # glibc: reuse freed arrays, where mapping them afresh costs as much as a quick analysis.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


class _Process:
    def __init__(self, child: asyncio.subprocess.Process, channel: socket.socket) -> None:
        self.child = child
        self._channel = channel

    async def call(self, message: tuple[object, ...]) -> list[Any]:
        loop = asyncio.get_running_loop()
        for part in frames(message):
            for start in range(0, len(part), _BYTES_PER_TURN):
                if start:
                    await asyncio.sleep(0)
                await loop.sock_sendall(self._channel, part[start : start + _BYTES_PER_TURN])
        (count,) = LENGTH.unpack(await self._receive(LENGTH.size))
        sizes = LENGTH.iter_unpack(await self._receive(count * LENGTH.size))
        head, *buffers = [await self._receive(size) for (size,) in sizes]
        reply: list[Any] = pickle.loads(head, buffers=buffers)
        return reply

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self.child.kill()
        self._channel.close()

    async def _receive(self, size: int) -> memoryview:
        content, filled = np.empty(size, np.uint8).data, 0  # unlike a bytearray, not zeroed first
        while filled < size:
            if filled:
                await asyncio.sleep(0)
            room = content[filled : filled + _BYTES_PER_TURN]
            if not (count := await asyncio.get_running_loop().sock_recv_into(self._channel, room)):
                raise ConnectionResetError
            filled += count
        return content


class AnalysisPool:
    """Runs up to `processes` calls at once, each for at most `seconds`. Processes start when first needed."""

    def __init__(self, *, processes: int, queue: int, seconds: float) -> None:
        self._free = asyncio.Semaphore(processes)
        self._places = processes + queue
        self._admitted = 0
        self._seconds = seconds
        self._idle: list[_Process] = []
        self._all: set[_Process] = set()

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold a place in the queue, or refuse. Taken before a body is read, it bounds their memory."""
        if self._admitted >= self._places:
            detail = f"{self._places} analyses are under way, the limit (DEPTHWATCH_ANALYSIS_QUEUE)"
            raise Problem(429, detail, retry_after=2)
        self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1

    async def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Return `function(*arguments)` from another process. Cancelling this kills that process."""
        with self.place():
            return await self.run_in_place(function, *arguments)

    async def run_in_place(
        self, function: Callable[..., T], *arguments: object, expected: tuple[type, ...] = ()
    ) -> T:
        """Like `run`, for a caller that holds a place. Exceptions of `expected` types cross back too."""
        async with self._free:
            worker = await self._take()
            try:
                async with asyncio.timeout(self._seconds):
                    failure, value = await worker.call((function, *arguments))
            except BaseException as error:
                self._discard(worker)
                if isinstance(error, TimeoutError):
                    limit = f"the limit of {self._seconds:g} s (DEPTHWATCH_ANALYSIS_TIMEOUT)"
                    raise Problem(504, f"the analysis was stopped at {limit}") from None
                if isinstance(error, ConnectionError):
                    raise Problem(503, "the analysis process died, perhaps for lack of memory") from None
                raise
            self._idle.append(worker)
        if failure is not None:
            raise _rebuilt(*failure, expected=(InputError, Problem, *expected))
        result: T = value
        return result

    async def close(self) -> None:
        """Kill every process."""
        workers = list(self._all)
        for worker in workers:
            self._discard(worker)
        await asyncio.gather(*(worker.child.wait() for worker in workers))

    async def _take(self) -> _Process:
        while self._idle:
            worker = self._idle.pop()  # the latest used, whose kernels are loaded
            if worker.child.returncode is None:
                return worker
            self._discard(worker)
        ours, theirs = socket.socketpair()
        for end in (ours, theirs):  # a full buffer costs both processes a wake-up
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BYTES_PER_TURN)
        with theirs:
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", process.__name__, str(theirs.fileno()), str(self._seconds)),
                stdin=asyncio.subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**_ENVIRONMENT, **os.environ},
            )
        ours.setblocking(False)
        worker = _Process(child, ours)
        self._all.add(worker)
        return worker

    def _discard(self, worker: _Process) -> None:
        self._all.discard(worker)
        worker.kill()


def _rebuilt(
    kind: type[Exception],
    args: tuple[object, ...],
    fields: dict[str, Any],
    trace: str,
    *,
    expected: tuple[type, ...],
) -> Exception:
    if issubclass(kind, MemoryError):
        return Problem(413, "the analysis needs more memory than the machine has")
    if not issubclass(kind, expected):
        return RuntimeError(f"an analysis failed:\n{trace}")
    error = kind.__new__(kind, *args)
    vars(error).update(fields)
    return error
