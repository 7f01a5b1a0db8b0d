"""Numbers as people write them: either decimal mark, grouped thousands, and one unit for a column."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from depthwatch._inputs import Floats
from depthwatch_service.tables.cells import (
    Cells,
    all_bytes,
    blank,
    chosen,
    coded,
    end_in_digits,
    flags,
    floats,
    from_bytes,
    from_flags,
)

_SAMPLE = 200
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_SHAPE_OF_DIGITS = bytes.maketrans(b"23456789", b"1" * 8)  # no group of thousands starts with 0
_SUPERSCRIPTS = str.maketrans("23", "²³")
_CURRENCY = "[$€£¥₹]"
_UNIT = rf"(?![eE]\d)(?:[%‰°]|{_CURRENCY}|[^\W\d_])[^\s\d.,()]{{0,7}}(?:(?<=[ms])[23])?(?:/[a-z]+)?"
_WITH_UNIT = re.compile(rf"[-+(]?({_CURRENCY})? ?[-+]?[\d.,' ]{{0,40}}\d ?({_UNIT})?\)?")


def _pattern(mark: str) -> str:
    other = "," if mark == "." else r"\."
    groups = [rf"[1-9]\d{{0,2}}({separator}\d{{3}})+" for separator in (other, " ", "'")]
    if mark == ".":
        groups.append(r"[1-9]\d?(,\d\d)+,\d{3}")  # lakhs and crores
    number = rf"({'|'.join(groups)}|\d+)([{mark}]\d*)?|[{mark}]\d+"
    return rf"^[-+]?(({number})([eE][-+]?\d+)?|(?i:inf|infinity))$"


_NUMBER = {mark: _pattern(mark) for mark in ".,"}


@dataclass(frozen=True, slots=True)
class Survey:
    """What a column's cells show of their format.

    `mark` is the decimal mark that they prove, if any. Otherwise `doubtful` is the index of a cell, such
    as 1,234, whose value depends on the mark. `count` is how many cells are numbers.
    """

    count: int
    mark: str | None = None
    doubtful: int | None = None
    unit: str = ""


def survey(cells: Cells) -> Survey:
    """Find the number format of cells that are trimmed, and null where missing."""
    present = len(cells) - cells.null_count
    for mark in ".,":
        if _plain(cells, mark) is not None:
            if lack_marks(cells):
                return Survey(present)
            for some in (cells[:_SAMPLE], cells):
                if not flags(pc.match_substring_regex(pc.drop_null(some), _NUMBER[_other(mark)])).all():
                    return Survey(present, mark)
            return Survey(present, doubtful=int(flags(pc.match_substring(cells, mark)).argmax()))
    cells, unit = without_common_unit(cells)
    cells = _signed(cells)
    point, comma = (flags(pc.match_substring_regex(cells, _NUMBER[mark])) for mark in ".,")
    if point.sum() != comma.sum():
        return Survey(
            int(max(point.sum(), comma.sum())), "." if point.sum() > comma.sum() else ",", unit=unit
        )
    marked = np.flatnonzero((point | comma) & flags(pc.match_substring_regex(cells, "[.,]")))
    return Survey(int(point.sum()), doubtful=int(marked[0]) if len(marked) else None, unit=unit)


def without_common_unit(cells: Cells) -> tuple[Cells, str]:
    """Return the cells in ordinary characters and without the unit that most carry, and that unit."""
    cells = _ordinary_characters(cells)
    unit = _common_unit(cells)
    return _without(cells, unit), unit


def lack_marks(cells: Cells) -> bool:
    """Say whether the cells have nothing that could be a decimal mark, in any script."""
    content = all_bytes(cells)
    return content.isascii() and b"." not in content and b"," not in content


def read_numbers(cells: Cells, mark: str, unit: str) -> Floats:
    """Return the cells' values, with NaN for each that is not a number in this format.

    Patterns cost many times as much as a cast, so they get only the cells that the quick way leaves.
    """
    if not unit and b" " in all_bytes(cells[:_SAMPLE]):
        cells = pc.ascii_trim(cells, " ")
    values = _read_plain(cells, mark)
    if count := np.count_nonzero(unread := np.isnan(values)) - cells.null_count:
        read = _read_by_shape if count > _SAMPLE else _read_by_pattern
        values[unread] = read(chosen(cells, unread), mark, unit)
    return values


def _read_plain(cells: Cells, mark: str) -> Floats:
    """Cast the cells that end in a digit, which "NA" and its kin do not. If one fails, all are NaN."""
    likely = end_in_digits(cells)
    plain = _plain(chosen(cells, likely), mark)
    if plain is None:
        return np.full(len(cells), np.nan)
    if likely.all():
        return floats(plain)
    values = np.full(len(cells), np.nan)
    values[likely] = floats(plain)
    return values


def _read_by_shape(cells: Cells, mark: str, unit: str) -> Floats:
    """Ask the patterns once for each shape, such as ($1,111.10), and cast what is numeric in its cells."""
    if (raised := unit.translate(_SUPERSCRIPTS)) != unit:  # the 3 of m3 is no part of the number
        cells = pc.replace_substring(cells, unit, raised)
    shapes, places = coded(_translated(cells, _SHAPE_OF_DIGITS))
    meant = np.append(_read_by_pattern(shapes, mark, unit), np.nan)
    values = np.full(len(cells), np.nan)
    if np.isnan(meant).all():
        return values

    kept = f"0123456789{mark}" + "".join(sign for sign in "eE+-" if sign not in unit)
    bare = pc.replace_substring_regex(blank(shapes, from_flags(np.isnan(meant[:-1]))), f"[^{kept}]", "")
    stripped = np.append(_read_bare(bare, mark), np.nan)
    signs = np.where(np.signbit(meant) == np.signbit(stripped), 1.0, -1.0)
    # Stripping must not change a shape's size, and past 2^53 rounding could hide that it did.
    fits = (meant == signs * stripped) & (np.abs(meant) < 2**53)
    fitting, odd = fits[places], (~fits & ~np.isnan(meant))[places]
    places = places[fitting]
    lengths = np.nan_to_num(floats(pc.binary_length(bare))).astype(np.int32)
    values[fitting] = signs[places] * _cast_kept(chosen(cells, fitting), kept, lengths[places])
    if odd.any():
        values[odd] = _read_by_pattern(chosen(cells, odd), mark, unit)
    return values


def _cast_kept(cells: Cells, kept: str, lengths: NDArray[np.int32]) -> Floats:
    """Cast the cells with only these characters left in them, which makes them this long."""
    dropped = bytes(range(256)).translate(None, kept.encode())
    content = all_bytes(cells).translate(bytes.maketrans(b",", b"."), dropped)
    return floats(from_bytes(content, lengths))


def _read_by_pattern(cells: Cells, mark: str, unit: str) -> Floats:
    return _read_bare(_signed(_without(_ordinary_characters(cells), unit)), mark)


def _read_bare(cells: Cells, mark: str) -> Floats:
    cells = blank(cells, pc.invert(pc.match_substring_regex(cells, _NUMBER[mark])))
    content = all_bytes(cells)
    for old, new in ((_other(mark), ""), (" ", ""), ("'", ""), (",", ".")):
        if old.encode() in content:
            cells = pc.replace_substring(cells, old, new)
    return floats(pc.cast(cells, pa.float64()))


def _plain(cells: Cells, mark: str) -> Cells | None:
    """The quick way, for a column with nothing but digits, signs and the mark."""

    def read(cells: Cells) -> Cells:
        return _translated(cells, _SWAP_MARKS) if mark == "," else cells

    try:
        # A cast that fails is slow, so let it fail on a few cells.
        pc.cast(read(cells[:_SAMPLE]), pa.float64())
        return pc.cast(read(cells), pa.float64())
    except pa.ArrowInvalid:
        return None


def _translated(cells: Cells, table: bytes) -> Cells:
    if isinstance(cells, pa.ChunkedArray):
        return pa.chunked_array([_translated(chunk, table) for chunk in cells.chunks], cells.type)
    *layout, characters = pa.concat_arrays([cells]).buffers()  # a slice alone, without the rest of its buffer
    changed = pa.py_buffer(bytes(characters or b"").translate(table))
    return pa.Array.from_buffers(cells.type, len(cells), [*layout, changed])


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _ordinary_characters(cells: Cells) -> Cells:
    if not all_bytes(cells).isascii():
        cells = pc.utf8_normalize(cells, "NFKC")  # full-width digits, no-break spaces
        cells = pc.replace_substring(pc.replace_substring(cells, "\u2019", "'"), "\u2212", "-")
    return pc.utf8_trim_whitespace(cells)


def _common_unit(cells: Cells) -> str:
    """The currency sign or unit that most of the first cells carry. Another unit stays a stray cell."""
    head = pc.drop_null(cells)[:_SAMPLE].to_pylist()
    units = Counter(match[1] or match[2] or "" for cell in head if (match := _WITH_UNIT.fullmatch(cell)))
    return units.most_common(1)[0][0] if units else ""


def _without(cells: Cells, unit: str) -> Cells:
    if not unit:
        return cells
    return pc.replace_substring_regex(cells, rf"^([-+(]?)\Q{unit}\E *| *\Q{unit}\E(\)?)$", r"\1\2")


def _signed(cells: Cells) -> Cells:
    """Rewrite the accountant's (12) and 12- as -12."""
    if not flags(pc.or_(pc.ends_with(cells, ")"), pc.ends_with(cells, "-"))).any():
        return cells
    return pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
