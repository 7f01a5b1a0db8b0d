"""One analysis process: run the calls that arrive on a socket until it closes."""

import gc
import os
import pickle
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress

LENGTH = struct.Struct("<Q")
_NICENESS = 10
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Python's 700 walks a parsed table again and again
_APART_FROM_BYTES = 1 << 16


def frames(values: tuple[object, ...]) -> Iterator[bytes | memoryview]:
    """Yield a message's parts: a count, the frames' lengths, the frames. Large buffers are not copied."""
    large = (bytes, bytearray)
    wrapped = [
        pickle.PickleBuffer(v) if isinstance(v, large) and len(v) > _APART_FROM_BYTES else v for v in values
    ]
    buffers: list[pickle.PickleBuffer] = []
    head, views = pickle.dumps(wrapped, 5, buffer_callback=buffers.append), [b.raw() for b in buffers]
    yield b"".join([*map(LENGTH.pack, (1 + len(views), len(head), *map(len, views))), head])
    yield from views


def _receive(channel: socket.socket, size: int) -> bytearray:
    content = bytearray(size)
    view = memoryview(content)
    while view:
        if not (count := channel.recv_into(view)):
            raise EOFError
        view = view[count:]
    return content


def _serve_one(channel: socket.socket, seconds: float) -> None:
    (count,) = LENGTH.unpack(_receive(channel, LENGTH.size))
    sizes = LENGTH.iter_unpack(_receive(channel, count * LENGTH.size))
    head, *buffers = (_receive(channel, size) for (size,) in sizes)
    signal.alarm(int(seconds) + 5)  # ends this process even if the API was killed and cannot
    try:
        function, *arguments = pickle.loads(head, buffers=buffers)
        reply: tuple[object, ...] = (None, function(*arguments))
    except Exception as error:
        # Not pickled whole: an exception with arguments of its own does not survive that.
        reply = ((type(error), error.args, vars(error), traceback.format_exc()), None)
    for part in frames(reply):
        channel.sendall(part)
    signal.alarm(0)


if __name__ == "__main__":
    os.nice(_NICENESS)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the API stops this process
    with socket.socket(fileno=int(sys.argv[1])) as api, suppress(EOFError, ConnectionError):
        while True:
            _serve_one(api, float(sys.argv[2]))
