"""Named columns of numbers, times and text, as every reader returns them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from depthwatch._inputs import Floats
from depthwatch.errors import InputError

Kind: TypeAlias = Literal["number", "boolean", "time", "text", "empty"]

_NAMES_SHOWN = 12
_CELLS_IN_CACHE = 1 << 15
_COUNTER_NAMES = (
    "t",
    "time",
    "timestamp",
    "seconds",
    "time(s)",
    "time[s]",
    "id",
    "index",
    "row",
    "step",
    "sample",
)
_YEAR_NAMES = ("year", "yr", "jahr", "année", "año")


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    """One column. Text is an object array with None for missing; the rest are floats with NaN.

    Times are seconds since the Unix epoch. `problem` says why the column cannot be read, such as a
    stray word; it is raised only if the column is used. `cells` are then the cells as written.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    problem: InputError | None = None
    cells: NDArray[np.object_] | None = None


def name_key(name: str) -> str:
    """Return what is left of a name once letter case, spaces and underscores are set aside."""
    return "".join(normalize("NFKC", name).replace("_", " ").split()).casefold()


def distinct_names(names: Sequence[str]) -> list[str]:
    """Tidy the spaces in names, call unnamed columns x1, x2, ..., and number repeats."""
    seen: Counter[str] = Counter()
    result = []
    for place, written in enumerate(names, 1):
        name = stem = " ".join(normalize("NFC", written).split()) or f"x{place}"
        while seen[name]:
            seen[stem] += 1
            name = f"{stem} ({seen[stem]})"
        seen[name] += 1
        result.append(name)
    return result


def quoted(names: Sequence[str]) -> str:
    """List names in a message, briefly."""
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(repr(name[:60]) for name in names[:_NAMES_SHOWN]) + more


def find_name(name: str, names: Sequence[str]) -> str:
    """Return the one of `names` that is meant by `name`."""
    if name in names:
        return name
    matches = [own for own in names if name_key(own) == name_key(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{name!r} could be any of the columns {quoted(matches)}", column=name)
    close = get_close_matches(name[:60], names, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"the columns are {quoted(names)}"
    raise InputError(f"there is no column {name[:60]!r}; {hint}", column=name[:60])


class Table:
    """Columns of one length. It remembers which were read, so that the others can be listed.

    `named` is False where the source had no header and the names are x1, x2, ...
    `notes` are sentences about how the source was read. `label` opens its error messages, if set.
    """

    def __init__(
        self,
        columns: Iterable[Column],
        *,
        time_column: str | None = None,
        named: bool = True,
        notes: Sequence[str] = (),
    ) -> None:
        self.columns = {column.name: column for column in columns}
        self.names = tuple(self.columns)
        self.named = named
        self.notes = tuple(notes)
        self.label: str | None = None
        times = (column.name for column in self.columns.values() if column.kind == "time")
        self.time_column = next(times, None) if time_column is None else self.find(time_column)
        self._read: set[str] = set()

    def __len__(self) -> int:
        return len(self.columns[self.names[0]].values) if self.names else 0

    @property
    def used(self) -> tuple[str, ...]:
        """The columns whose values have been read."""
        return tuple(name for name in self.names if name in self._read)

    @property
    def unused(self) -> tuple[str, ...]:
        """The other columns."""
        return tuple(name for name in self.names if name not in self._read)

    def find(self, name: str) -> str:
        """Return the table's own spelling of a name that may differ in case and spaces."""
        try:
            return name if name in self.columns else find_name(name, self.names)
        except InputError as error:
            raise self._labelled(error) from None

    def kind(self, name: str) -> Kind:
        """Return a column's kind."""
        return self.columns[self.find(name)].kind

    def select(
        self,
        names: Sequence[str] | None = None,
        *,
        ignore: Sequence[str] | None = None,
        kinds: Sequence[Kind] = ("number", "boolean"),
    ) -> tuple[str, ...]:
        """Return the columns named, or else all of the given kinds, less those ignored. Never none."""
        ignored = {self.find(name) for name in ignore or ()}
        if names:
            wanted = list(dict.fromkeys(self.find(name) for name in names))
        else:
            wanted = [name for name, column in self.columns.items() if column.kind in kinds]
        chosen = tuple(name for name in wanted if name not in ignored)
        if not chosen:
            found = [f"{name} ({column.kind})" for name, column in self.columns.items()]
            raise InputError(f"no column of numbers is left to use; the columns are {quoted(found)}")
        return chosen

    def counters(self, *, also: Sequence[str] = ()) -> list[str]:
        """Return the columns that only count rows or time: named like `id` or `t`, and never falling."""
        return [
            name
            for name, column in self.columns.items()
            if column.kind == "number"
            and name_key(name) in (*_COUNTER_NAMES, *also)
            and len(self) > 2
            and np.all(np.diff(column.values) >= 0)
        ]

    def numbers(self, name: str) -> Floats:
        """Return a column as floats, with NaN for missing cells. Times are epoch seconds."""
        column = self._take(name)
        values = self._values(column)
        if column.kind == "text":
            row, cell = next((i, cell) for i, cell in enumerate(values, 1) if cell is not None)
            message = f"column {column.name!r} holds text, not numbers: row {row} is {cell[:40]!r}"
            raise self._labelled(InputError(message, row=row, column=column.name))
        return np.ascontiguousarray(values)

    def matrix(self, names: Sequence[str]) -> Floats:
        """Return columns side by side as a new C-ordered matrix, with NaN for missing cells."""
        columns = [self.numbers(name) for name in names]
        matrix = np.empty((len(self), len(names)))
        step = max(256, _CELLS_IN_CACHE // max(len(names), 1))
        for start in range(0, len(self), step):
            for j, values in enumerate(columns):
                matrix[start : start + step, j] = values[start : start + step]
        return matrix

    def matrix_like(self, names: Sequence[str]) -> Floats:
        """Return the counterparts of another table's columns: by name, or by place if these have none."""
        if not self.named and not set(names) <= set(self.names):
            own = [name for name in self.names if name != self.time_column]
            names = own if len(own) == len(names) else names
        return self.matrix(names)

    def labels(self, name: str) -> NDArray[np.object_]:
        """Return any column as text, with None for missing cells: 1.0 is "1", booleans "true" or "false"."""
        column = self._take(name)
        if column.kind == "text":
            return column.values
        if column.cells is not None:
            return column.cells
        distinct, places = np.unique(self._values(column), return_inverse=True)
        return np.array([_label(value, column.kind) for value in distinct.tolist()], dtype=object)[places]

    def times(self) -> Floats | None:
        """Return the time column in epoch seconds, or None if there is none."""
        return None if self.time_column is None else self.numbers(self.time_column)

    def take_years_as_time(self) -> None:
        """If there is no time column, let one named "year" be it. Elsewhere a year is a plain number."""
        for name, column in self.columns.items():
            is_year = column.kind == "number" and name_key(name) in _YEAR_NAMES
            if self.time_column is None and is_year and (times := years_as_times(column.values)) is not None:
                self.columns[name], self.time_column = Column(name, "time", times), name

    def _values(self, column: Column) -> NDArray[Any]:
        if column.problem is not None:
            raise self._labelled(column.problem)
        return column.values

    def _labelled(self, error: InputError) -> InputError:
        return (
            InputError(f"{self.label}: {error}", row=error.row, column=error.column) if self.label else error
        )

    def _take(self, name: str) -> Column:
        column = self.columns[self.find(name)]
        self._read.add(column.name)
        return column


def years_as_times(values: Floats) -> Floats | None:
    """Return the first of January of each year, or None if the values are not all years."""
    if not np.all((values % 1 == 0) & (values >= 1000) & (values < 3000)):
        return None
    return (values - 1970).astype(np.int64).astype("datetime64[Y]").astype("datetime64[s]").astype(np.float64)


def iso_time(seconds: float) -> str:
    """Write epoch seconds as ISO 8601 in UTC, with a fraction only where there is one."""
    text = str(np.datetime64(round(seconds * 1e6), "us"))
    return text.rstrip("0").removesuffix(".") + "Z"


def _label(value: float, kind: Kind) -> str | None:
    if np.isnan(value):
        return None
    if kind == "boolean":
        return "true" if value else "false"
    return iso_time(value) if kind == "time" else repr(value).removesuffix(".0")
