"""The bytes of a file, a request body or a pipe, unpacked if they are gzipped."""

import gzip
import io
import select
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Self, TypeAlias, cast

from depthwatch.errors import InputError

Source: TypeAlias = str | Path | bytes  # a path, "-" for standard input, or the content itself

BLOCK_BYTES = 1 << 22
_PIPE_PATIENCE_SECONDS = 1.0


class TooLarge(InputError):
    """The table, once unpacked, is past the caller's limit."""


class Bytes:
    """An open source. `size` is None for a pipe; `position` counts the stored bytes read so far."""

    def __init__(self, source: Source, max_bytes: int | None) -> None:
        self._closing = ExitStack()
        if isinstance(source, bytes):
            stored = io.BytesIO(source)
        elif source == "-":
            stored = cast(io.BytesIO, sys.stdin.buffer)
        else:
            stored = cast(io.BytesIO, self._closing.enter_context(Path(source).open("rb")))  # noqa: SIM115
        self._stored = stored
        self.size: int | None = None
        if stored.seekable():
            start = stored.tell()
            self.size = stored.seek(0, io.SEEK_END)
            stored.seek(start)
        self._buffered = stored if isinstance(stored, io.BufferedReader) else io.BufferedReader(stored)
        if not isinstance(stored, io.BufferedReader):
            self._closing.callback(self._buffered.detach)  # or collecting it would close standard input
        self._packed = self._buffered.peek(2).startswith(b"\x1f\x8b")
        self._stream = gzip.GzipFile(fileobj=self._buffered) if self._packed else self._buffered
        self._max_bytes = max_bytes
        self._unpacked = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @property
    def position(self) -> int:
        return self._unpacked if self.size is None else self._stored.tell()

    def check_size(self, unpacked_bytes: int) -> None:
        """Refuse a table that would unpack to more than the limit."""
        if self._max_bytes is not None and unpacked_bytes > self._max_bytes:
            raise TooLarge(f"the table unpacks to more than the limit of {self._max_bytes:,} bytes")

    def chunks(self) -> Iterator[bytes]:
        """Yield the content in pieces; from a slow pipe, whatever each second brings."""
        while True:
            try:
                chunk = (
                    self._stream.read(BLOCK_BYTES)
                    if self.size is not None or self._packed
                    else self._arrived()
                )
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"the gzip data are damaged or cut short: {error}") from None
            if not chunk:
                return
            self._unpacked += len(chunk)
            self.check_size(self._unpacked)
            yield chunk

    def seekable(self, first: bytes, rest: Iterator[bytes]) -> IO[bytes]:
        """Return the content as a file to seek in, given the chunks; a plain file stays on disk."""
        if self.size is None or self._packed:
            return io.BytesIO(b"".join([first, *rest]))
        self._buffered.seek(0)
        return self._buffered

    def _arrived(self) -> bytes:
        chunk = bytearray(self._buffered.read1(BLOCK_BYTES))
        deadline = time.monotonic() + _PIPE_PATIENCE_SECONDS
        while chunk and len(chunk) < BLOCK_BYTES and (left := deadline - time.monotonic()) > 0:
            if not select.select([self._buffered], [], [], left)[0]:
                break
            if not (more := self._buffered.read1(BLOCK_BYTES)):
                break
            chunk += more
        return bytes(chunk)
