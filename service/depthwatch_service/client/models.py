"""What the client returns. Times are seconds since the Unix epoch; rows count from 1."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict


class _Answer(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)  # a newer service may say more


class ColumnChange(_Answer):
    """One column's part in a change."""

    index: int
    name: str
    before: float | None
    after: float | None
    measure: str


class Alarm(_Answer):
    """An incident. `columns` has the most affected first."""

    id: str
    stream: str
    status: Literal["open", "resolved"]
    change: str
    summary: str
    row: int
    time: float | None
    since_row: int
    since_time: float | None
    columns: list[ColumnChange]
    resolved_row: int | None
    resolved_time: float | None
    resolution: str | None
    opened_at: float
    resolved_at: float | None
    acknowledged: dict[str, Any] | None
    muted: bool


class Learning(_Answer):
    """How far a stream is with its reference."""

    rows: int
    needed: int
    fitting: bool


class Stream(_Answer):
    """A stream's state. In a list of streams, the fields from `columns` on are left out."""

    name: str
    state: Literal["learning", "watching", "alarm", "error"]
    rows_received: int
    rows_processed: int
    lag: int
    rate: float
    open_alarms: int
    learning: Learning | None
    error: str | None
    columns: list[str] | None = None
    settings: dict[str, Any] | None = None
    baseline: dict[str, Any] | None = None
    pending_changes: int = 0


class Event(_Answer):
    """Any message of a subscription. Pass its `cursor` as `after` to go on from it."""

    type: str
    cursor: str
    alarm: Alarm | None = None
    stream: str | None = None
    window: dict[str, Any] | None = None
    detail: str | None = None


@dataclass(frozen=True, slots=True)
class AlarmEvent:
    """An alarm that has opened or resolved."""

    type: Literal["alarm.opened", "alarm.resolved"]
    cursor: str
    alarm: Alarm


@dataclass(frozen=True, slots=True)
class Receipt:
    """The numbers that sent rows were given. Another sender's rows may lie between the two."""

    rows: int
    first_row: int
    last_row: int


class Columns(dict[str, NDArray[Any]]):
    """Arrays of one length by name, which any data frame library accepts."""

    def to_pandas(self) -> Any:
        """Return a pandas data frame. This alone needs pandas."""
        import pandas

        return pandas.DataFrame(self)
