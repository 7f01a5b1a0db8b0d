"""Opaque cursors: one position for each partition, because partitions share no order."""

import base64
import struct
from collections.abc import Collection, Sequence

from depthwatch.errors import InputError


def encode_cursor(positions: Sequence[int]) -> str:
    """Write positions as text that is safe in a URL."""
    return base64.urlsafe_b64encode(struct.pack(f">{len(positions)}Q", *positions)).rstrip(b"=").decode()


def decode_cursor(cursor: str, *, lengths: Collection[int]) -> list[int]:
    """Undo `encode_cursor`, for a cursor with one of the given numbers of positions."""
    try:
        packed = base64.urlsafe_b64decode(cursor + "==")
    except ValueError:
        packed = b""
    if len(packed) / 8 not in lengths:
        raise InputError("`after` is not a cursor that this list gave out")
    return list(struct.unpack(f">{len(packed) // 8}Q", packed))
