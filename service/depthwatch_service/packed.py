"""The packed form of a batch: a header's length, a JSON header, float64 values, float64 timestamps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from depthwatch.errors import InputError

CONTENT_TYPE = "application/octet-stream"
FLOAT = np.dtype("<f8")
_LENGTH_BYTES = 4


def pack_rows(
    values: NDArray[np.float64],
    *,
    columns: Sequence[str] | None = None,
    timestamps: NDArray[np.float64] | None = None,
    key: str | None = None,
) -> bytes:
    """Pack a matrix of rows. `key` is the idempotency key of a WebSocket message."""
    header: dict[str, Any] = {"width": values.shape[1]} if columns is None else {"columns": list(columns)}
    blocks = [values]
    if timestamps is not None:
        header["timestamps"] = True
        blocks.append(timestamps)
    if key is not None:
        header["key"] = key
    text = orjson.dumps(header)
    numbers = (np.asarray(block, dtype=FLOAT).tobytes() for block in blocks)
    return b"".join([len(text).to_bytes(_LENGTH_BYTES, "little"), text, *numbers])


def unpack_header(body: bytes) -> tuple[dict[str, Any], memoryview]:
    """Return a packed batch's header and the bytes after it."""
    end = _LENGTH_BYTES + int.from_bytes(body[:_LENGTH_BYTES], "little")
    try:
        header = orjson.loads(body[_LENGTH_BYTES:end]) if end <= len(body) else None
    except orjson.JSONDecodeError:
        header = None
    if not isinstance(header, dict):
        raise InputError(
            "a packed batch starts with a 4-byte length and a JSON header of that length; "
            "for another format, set the Content-Type"
        )
    return header, memoryview(body)[end:]


def unpack_numbers(
    header: dict[str, Any], numbers: memoryview
) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
    """Return the values and the timestamps, as read-only views."""
    columns, timed = header.get("columns"), header.get("timestamps", False)
    width = len(columns) if isinstance(columns, list) else header.get("width")
    if type(width) is not int or width < 1 or not isinstance(timed, bool):
        raise InputError("the header needs 'columns' or a positive 'width'; 'timestamps' is true or false")
    row_bytes = FLOAT.itemsize * (width + timed)
    n_rows, left_over = divmod(len(numbers), row_bytes)
    if left_over or not n_rows:
        raise InputError(f"{len(numbers)} bytes follow the header: not one or more rows of {row_bytes} bytes")
    flat = np.frombuffer(numbers, dtype=FLOAT)
    return flat[: n_rows * width].reshape(n_rows, width), flat[n_rows * width :] if timed else None
