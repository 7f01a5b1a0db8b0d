"""Bytes into whole lines of text."""

import codecs
import io
from collections.abc import Iterable, Iterator

import chardet
import numpy as np

from depthwatch.errors import InputError

# Among all encodings, a file of digits with "Temp °C" from Windows is taken for Big5 or Thai.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_NOT_ASCII = bytes(range(128, 256))
_MAX_LINE_CHARACTERS = 1 << 26
_CHARACTERS_IN_CACHE = 1 << 16


def find_encoding(start: bytes) -> str:
    """Return the encoding of a text from its first bytes."""
    sample = start.rstrip(_NOT_ASCII) if len(start) > 1 << 16 else start  # a block may end inside a character
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1)["encoding"]
    return "utf-8" if found in (None, "ascii") else codecs.lookup(found).name


def count_lines(text: str) -> int:
    """Return the number of line feeds, several times as fast as `str.count`."""
    parts = (
        text[start : start + _CHARACTERS_IN_CACHE] for start in range(0, len(text), _CHARACTERS_IN_CACHE)
    )
    codes = (np.frombuffer(part.encode(errors="replace"), np.uint8) for part in parts)
    return sum(int(np.count_nonzero(part == ord("\n"))) for part in codes)


def decoded(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Yield the text in pieces, with every kind of line end as a line feed and no byte-order mark."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    lines, first = 0, True
    try:
        for chunk in chunks:
            text = decoder.decode(chunk).replace("\0", " ")  # padding, as fixed-width exports leave
            yield text.removeprefix("\ufeff") if first else text
            lines, first = lines + count_lines(text), False
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            lines += error.object.count(b"\n", 0, error.start)
        message = f"line {lines + 1} is not {encoding} text; if the file is a table, give --encoding"
        raise InputError(message, row=lines + 1) from None


def whole_lines(pieces: Iterable[str], *, quoted: bool) -> Iterator[str]:
    """Regroup text so that each piece ends a line, and with `quoted` not inside a quoted cell."""
    held = ""
    for piece in pieces:
        held += piece
        end = held.rfind("\n") + 1
        if quoted and '"' in held and held.count('"', 0, end) % 2:
            end = _before_open_quote(held, end)
        if end:
            yield held[:end]
            held = held[end:]
        if len(held) > _MAX_LINE_CHARACTERS:
            raise InputError(f"a line is longer than the limit of {_MAX_LINE_CHARACTERS:,} characters")
    if held:
        yield held if held.endswith("\n") else held + "\n"


def _before_open_quote(text: str, end: int) -> int:
    """The last line end with paired quotes before it; `end` if none is near, as after an inch mark."""
    cut, unpaired = end, True
    for _ in range(200):
        previous = text.rfind("\n", 0, cut - 1) + 1
        unpaired ^= bool(text.count('"', previous, cut) % 2)
        cut = previous
        if not unpaired:
            return cut
    return end
