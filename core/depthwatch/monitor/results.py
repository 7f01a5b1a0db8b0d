"""What a monitor returns. Rows count from 1; times are seconds since the Unix epoch."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from depthwatch._inputs import Floats, Ints

Change: TypeAlias = Literal[
    "location",  # columns moved to another level, or are climbing or falling
    "scale",  # they vary more or less than before
    "correlation",  # they move together differently
    "dynamics",  # they depend on their past differently
    "burst",  # wild rows come far more often
    "missing",  # a column has stopped arriving
    "frozen",  # a column repeats one value
    "unfrozen",  # a column that was constant moves
    "transitions",  # the named regimes follow each other in an unusual way
    "silence",  # no rows arrive; raised by the service, which has the clock
]


@dataclass(frozen=True, slots=True)
class ColumnChange:
    """One column's part in a change. `measure` says what `before` and `after` are, such as "level"."""

    index: int
    name: str
    before: float
    after: float
    measure: str
    score: float


@dataclass(frozen=True, slots=True)
class Alarm:
    """An incident. It opens at `row`, and is returned once more, with `resolved_row`, when it ends.

    `key` tells it from the monitor's other incidents. `columns` has the most affected first.
    """

    key: str
    row: int
    since_row: int
    change: Change
    summary: str
    columns: tuple[ColumnChange, ...] = ()
    charts: tuple[str, ...] = ()
    time: float | None = None
    since_time: float | None = None
    resolved_row: int | None = None
    resolved_time: float | None = None
    resolution: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the alarm as plain values that JSON can hold."""
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Alarm":
        """Undo `to_dict`."""
        columns = tuple(ColumnChange(**column) for column in fields["columns"])
        return cls(**{**fields, "columns": columns, "charts": tuple(fields["charts"])})


@dataclass(frozen=True, slots=True, eq=False)
class Windows:
    """The statistics of k windows of d columns; each array has one entry per window.

    Attributes
    ----------
    row, time : the window's last row, and its timestamp or NaN.
    d1, d2 : the depth statistics.
    location, scatter : robust estimates in the columns' own units, shapes (k, d) and (k, d, d).
    score : the highest alarm score since the previous window, as a share of the limit: above 1 alarms.
    outliers, missing : the wild rows and the empty cells in the window.
    regime : the index in `summary.regimes` of the closest regime, or -1 for none.
    """

    row: Ints
    time: Floats
    d1: Ints
    d2: Ints
    location: Floats
    scatter: Floats
    score: Floats
    outliers: Ints
    missing: Ints
    regime: Ints

    def __len__(self) -> int:
        return len(self.row)

    @classmethod
    def none(cls, d: int) -> "Windows":
        """Return no windows of d columns."""
        whole, real = np.empty(0, np.int64), np.empty(0)
        return cls(
            whole, real, whole, whole, np.empty((0, d)), np.empty((0, d, d)), real, whole, whole, whole
        )


@dataclass(frozen=True, slots=True, eq=False)
class Update:
    """What a batch of rows brought: windows, alarms opened, alarms resolved and the wild rows' numbers."""

    windows: Windows
    alarms: tuple[Alarm, ...]
    resolved: tuple[Alarm, ...]
    outlier_rows: Ints


@dataclass(frozen=True, slots=True)
class BaselineSummary:
    """What the reference looks like. All but `notes` is for programs; `notes` are sentences for people.

    `centre`, `spread` and `correlation` are robust and in the columns' own units. `d1_limit` and
    `d2_limits` (lower, upper) are where those statistics alarm. `dependence` is "none", "diagonal"
    or "full", over `order` lags. `false_alarm_every` is in rows.
    """

    reference_rows: int
    columns: tuple[str, ...]
    centre: tuple[float, ...]
    spread: tuple[float, ...]
    correlation: tuple[tuple[float, ...], ...]
    constant: tuple[str, ...]
    discrete: tuple[str, ...]
    collinear: tuple[str, ...]
    wandering: tuple[str, ...]
    empty: tuple[str, ...]
    outlier_share: float
    missing_share: float
    dependence: str
    order: int
    too_short: bool
    holds_change: bool
    false_alarm_every: int
    charts: tuple[str, ...]
    d2_depth: str
    d1_limit: float
    d2_limits: tuple[float, float]
    regimes: tuple[str, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as plain values that JSON can hold."""
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "BaselineSummary":
        """Undo `to_dict`."""
        return cls(**{name: _tuples(value) for name, value in fields.items()})


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value
