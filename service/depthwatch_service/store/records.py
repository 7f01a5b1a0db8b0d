"""What the store keeps about a stream, as Python values."""

import math
import secrets
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import orjson

from depthwatch_service.store.scripts import RATE_MS


def new_id() -> str:
    """Return a random name for a stamp, a baseline or a reference."""
    return secrets.token_hex(8)


@dataclass(slots=True, kw_only=True)
class StreamRecord:
    """Where a stream stands. Scripts read and write it whole, as JSON.

    Attributes
    ----------
    uid : tells the stream from an earlier one of the same name.
    stamp : changes at every commit.
    position : rows up to here are done with.
    learn_from, learn_until : the rows that become the reference; `learn_from` is 0 if it is stored already.
    baseline, first_row : the id of the fitted baseline, and the first row that it judged.
    reference_length : the rows in the stored reference.
    checkpoint : the row at which the monitor's running state was stored.
    keep_from, stored_from : the first row that a worker may still need, and the first that is listed.
    windows, windows_from : how many windows are stored, and the row of the first that is listed.
    queue, entry : the stream's one queue entry, if it has work waiting.
    takeovers : how often that entry was taken from a silent worker.
    changes, change_row : the changes that wait, and the rows received before the first of them.
    rate : rows received, fading with time.
    silence : the id of the open silence alarm.
    """

    name: str
    uid: str
    stamp: str
    created_ms: int
    limits: dict[str, int]
    width: int
    received: int
    position: int
    phase: Literal["learning", "watching", "failed"]
    learn_from: int
    learn_until: int
    keep_from: int
    stored_from: int
    windows: int
    open: int
    changes: int
    rate: float
    regimes: dict[str, bool]
    baseline: str | None = None
    first_row: int | None = None
    checkpoint: int = 0
    windows_from: int = 0
    reference_length: int = 0
    error: str | None = None
    queue: str = ""
    entry: str = ""
    takeovers: int = 0
    change_row: int | None = None
    received_ms: int | None = None
    last_alarm: dict[str, Any] | None = None
    silence: str | None = None
    muted_until_ms: int | None = None

    @classmethod
    def parse(cls, text: bytes) -> Self:
        """Read a record as a script returns it."""
        return cls(**orjson.loads(text))

    @property
    def processed(self) -> int:
        """Rows judged or set aside as the reference."""
        return max(self.position, min(self.received, self.learn_until))

    @property
    def state(self) -> str:
        """The state that users see."""
        if self.phase == "watching":
            return "alarm" if self.open else "watching"
        return "error" if self.phase == "failed" else "learning"

    def rows_per_second(self, now_ms: int) -> float:
        """Return the recent rate, allowing for a stream younger than the span that it is averaged over."""
        if self.received_ms is None:
            return 0.0
        faded = self.rate * math.exp(-max(now_ms - self.received_ms, 0) / RATE_MS)
        span_ms = -RATE_MS * math.expm1(-max(now_ms - self.created_ms, 1000) / RATE_MS)
        return 1000 * faded / span_ms


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """What a fit is made from. `reference` and the values of `regimes` are ids of stored references."""

    settings: dict[str, Any]
    reference_rows: int
    reference: str | None = None
    regimes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: bytes | str) -> Self:
        """Undo `dump`."""
        return cls(**orjson.loads(text))

    def dump(self) -> bytes:
        """Return the plan as JSON."""
        return orjson.dumps(self)

    @property
    def reference_ids(self) -> set[str]:
        """The stored references that the plan needs."""
        return {*self.regimes.values(), *filter(None, [self.reference])}


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """A user's change, which takes effect once the rows up to `row` are judged.

    A reference has `length` rows; `last_row` is the end of one that was copied from the stream's own rows.
    """

    kind: Literal["settings", "reference", "regime", "drop_regime", "accept", "retry"]
    row: int = 0
    plan: str | None = None
    reference: str | None = None
    regime: str | None = None
    length: int = 0
    last_row: int = 0
