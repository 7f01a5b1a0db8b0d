"""Split cases into positives and negatives by their labels, without guessing."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from depthwatch._inputs import Bools
from depthwatch.errors import InputError

Label: TypeAlias = str | bool | int | float

# Pairs that say by themselves which is the positive, the second of each.
_SELF_EVIDENT = ((0.0, 1.0), (-1.0, 1.0), ("no", "yes"), ("negative", "positive"))


def split_labels(labels: ArrayLike, positive: Label | None, n: int, name: str) -> tuple[Bools, Label, Label]:
    """Return which of the n cases are positive, the positive label and the negative label."""
    cells = _as_cells(labels, n, name)
    is_first = np.asarray(cells == cells[0])
    first = _plain(cells[0])
    if is_first.all():
        raise InputError(f"{name}: every row is {first!r}, but a ROC curve needs two classes", column=name)
    second = _plain(cells[is_first.argmin()])
    known = is_first | (cells == cells[is_first.argmin()])
    if not known.all():
        row = int(known.argmin()) + 1
        message = (
            f"{name}: row {row} is {_plain(cells[row - 1])!r}, a third class after {first!r} and {second!r}"
        )
        raise InputError(message, row=row, column=name)
    if _is_first_positive(first, second, positive, name):
        return is_first, first, second
    return ~is_first, second, first


def _as_cells(labels: Any, n: int, name: str) -> NDArray[Any]:
    try:
        cells = np.asarray(labels)
    except ValueError:
        raise InputError(f"{name} must hold one label for each score") from None
    if cells.dtype.kind in "US" and not isinstance(labels, np.ndarray):
        cells = np.asarray(labels, dtype=object)  # or a NaN among text would become the label "nan"
    if cells.shape not in ((n,), (n, 1)):
        raise InputError(f"{name} must hold one label for each of the {n:,} scores, not shape {cells.shape}")
    cells = cells.reshape(n)
    missing = np.asarray(labels.isna() if hasattr(labels, "isna") else cells != cells).reshape(n)
    if isinstance(labels, np.ma.MaskedArray):
        missing = missing | np.ma.getmaskarray(labels).reshape(n)
    if cells.dtype.kind in "OUT" and not missing.any():
        missing = (cells == "") | (cells == None)  # noqa: E711 (cell by cell)
    if missing.any():
        row = int(missing.argmax()) + 1
        raise InputError(f"{name}: row {row} is missing", row=row, column=name)
    return cells


def _is_first_positive(first: Label, second: Label, positive: Label | None, name: str) -> bool:
    meanings = (_meaning(first), _meaning(second))
    if positive is None:
        for pair in _SELF_EVIDENT:
            if set(meanings) == set(pair):
                return meanings[0] == pair[1]
        raise InputError(f"{name}: say which of {first!r} and {second!r} is the positive class", column=name)
    if positive in (first, second):
        return positive == first
    if meanings.count(_meaning(positive)) == 1:
        return meanings[0] == _meaning(positive)
    raise InputError(
        f"{name}: the positive class {positive!r} is neither {first!r} nor {second!r}", column=name
    )


def _meaning(label: Label) -> str | float:
    """Read a label so that 1, 1.0, "1", True and "TRUE" agree: options and files spell them as text."""
    text = str(label).strip().lower()
    try:
        return float({"false": "0", "true": "1"}.get(text, text))
    except ValueError:
        return text


def _plain(cell: Any) -> Label:
    label: Label = cell.item() if isinstance(cell, np.generic) else cell
    return label
