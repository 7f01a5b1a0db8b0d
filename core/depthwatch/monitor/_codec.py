"""Stored state: a version, a JSON tree and the arrays that it points to. Nothing in it is executed."""

import json
import math
import struct
import zlib
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from depthwatch.errors import InputError

VERSION = 1
_MAGIC = b"DWMS"
_HEAD = struct.Struct("<4sHIIQ")  # magic, version, checksum of the rest, length of the JSON, and of the rest


def pack(tree: Any) -> bytes:
    """Store nested named tuples, lists, dicts, arrays and plain values."""
    blobs: list[bytes] = []
    size = 0

    def encode(node: Any) -> Any:
        nonlocal size
        if isinstance(node, np.ndarray):
            blobs.append(node.tobytes())
            size += node.nbytes
            return {"@": [node.dtype.str, node.shape, size - node.nbytes]}
        if hasattr(node, "_asdict"):
            node = node._asdict()
        if isinstance(node, dict):
            return {key: encode(value) for key, value in node.items()}
        if isinstance(node, list | tuple) and node and not isinstance(node[0], str | float | int):
            return [encode(value) for value in node]
        return node.item() if isinstance(node, np.generic) else node

    text = json.dumps(encode(tree), separators=(",", ":")).encode()
    body = b"".join([text, *blobs])
    return _HEAD.pack(_MAGIC, VERSION, zlib.crc32(body), len(text), len(body)) + body


def split(state: bytes) -> tuple[bytes, bytes]:
    """Return the first packed state in `state`, and what follows it."""
    if (
        not isinstance(state, bytes | bytearray | memoryview)
        or state[:4] != _MAGIC
        or len(state) < _HEAD.size
    ):
        raise InputError("this is not a monitor's state")
    _, version, _, _, size = _HEAD.unpack_from(state)
    if version != VERSION:
        raise InputError(
            f"this state has format {version}; this release of depthwatch reads format {VERSION}"
        )
    return bytes(state[: _HEAD.size + size]), bytes(state[_HEAD.size + size :])


def unpack(state: bytes) -> Any:
    """Undo `pack`; named tuples come back as dicts, for `rebuild` or `fill`."""
    body = memoryview(split(state)[0])[_HEAD.size :]
    _, _, stored_checksum, length, _ = _HEAD.unpack_from(state)
    if zlib.crc32(body) != stored_checksum:
        raise InputError("this monitor's state is damaged or cut short")

    def decode(node: dict[str, Any]) -> Any:
        if "@" not in node:
            return node
        dtype, shape, offset = node["@"]
        return np.frombuffer(body, dtype, math.prod(shape), length + offset).reshape(shape).copy()

    return json.loads(bytes(body[:length]), object_hook=decode)


def checksum(state: bytes) -> int:
    """Return the number by which a packed state is recognised."""
    return int(_HEAD.unpack_from(state)[2])


def rebuild(kind: Any, node: Any) -> Any:
    """Turn unpacked dicts and lists back into the named tuples and tuples that `kind` describes."""
    if hasattr(kind, "_fields"):
        return kind(**{name: rebuild(hint, node[name]) for name, hint in _hints(kind).items()})
    if get_origin(kind) is tuple:
        return tuple(rebuild(get_args(kind)[0], item) for item in node)
    return node


def fill(target: Any, node: Any) -> None:
    """Copy unpacked arrays into those of the tree that they were packed from, or one like it."""
    if isinstance(target, np.ndarray):
        target[...] = node
        return
    if hasattr(target, "_asdict"):
        target = target._asdict()
    for key, value in target.items() if isinstance(target, dict) else enumerate(target):
        fill(value, node[key])


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)
