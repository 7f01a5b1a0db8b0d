"""A turn of work on one stream: what the worker is given, and what it hands back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import orjson

from depthwatch._inputs import Floats
from depthwatch_service.packed import FLOAT
from depthwatch_service.store.alarms import alarm_id
from depthwatch_service.store.entries import (
    Entry,
    Rows,
    decode_rows,
    entry_slices,
    outlier_matrix,
    window_matrix,
)
from depthwatch_service.store.records import Change, Plan, StreamRecord, new_id

if TYPE_CHECKING:
    from depthwatch.monitor import Alarm, Monitor, Windows


def to_json(value: object) -> bytes:
    """Write JSON, numpy's values included; NaN and infinity become null."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


@dataclass(frozen=True, slots=True)
class Turn:
    """A claimed stream, with the change that is due or else its next rows.

    If it `fills_claim`, there was no room for further turns, which may be waiting.
    """

    stream: StreamRecord
    change: Change | None
    entries: Sequence[Entry]
    fills_claim: bool

    def rows(self) -> Rows:
        """Return the rows past the stream's position."""
        return decode_rows(self.entries, self.stream.width).from_row(self.stream.position + 1)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A stream at one moment. `baseline` is None if there is none, or if the caller has it."""

    stream: StreamRecord
    columns: list[str]
    plan: Plan
    running: bytes | None
    baseline: bytes | None
    rows: Rows

    def monitor(self, known: Monitor | None = None) -> Monitor:
        """Rebuild the monitor at the stream's position, in `known` if that has the same baseline."""
        from depthwatch.monitor import Monitor

        assert self.running is not None
        if self.baseline is not None:
            monitor = Monitor.from_state(self.baseline, self.running)
        else:
            assert known is not None
            monitor = known
            monitor.restore(self.running)
        replay = self.rows.from_row(self.stream.checkpoint + 1, self.stream.position)
        if len(replay):
            monitor.update(replay.values, timestamps=replay.times)
        return monitor


def dd_plot(snapshot: Snapshot, window: int) -> dict[str, Any]:
    """Return the DD-plot of the `window` rows that end at a snapshot's position."""
    position = snapshot.stream.position
    rows = snapshot.rows.from_row(position - window + 1, position)
    names = ("depth_in_reference", "depth_in_window", "from_window")
    depths = snapshot.monitor().dd_plot(rows.values)
    return {"row": position, **{name: values.tolist() for name, values in zip(names, depths, strict=True)}}


@dataclass(slots=True)
class Commit:
    """A turn's results. In `record`, `fields` and `references`, None removes an entry.

    `resolve_all` is the resolution of the open alarms that no monitor is left to close.
    """

    turn: Turn
    stamp: str = field(default_factory=new_id)
    record: dict[str, Any] = field(default_factory=dict)
    fields: dict[str, bytes | None] = field(default_factory=dict)
    references: dict[str, bytes | None] = field(default_factory=dict)
    change_done: bool = False
    resolve_all: str | None = None
    _logs: dict[str, tuple[Floats, str]] = field(default_factory=dict)
    _alarms: list[dict[str, Any]] = field(default_factory=list)

    def add_windows(self, windows: Windows, regimes: Sequence[str]) -> None:
        """Store the turn's windows."""
        if len(windows):
            self._logs["windows"] = window_matrix(windows), orjson.dumps(regimes).decode()

    def add_outliers(self, rows: Rows) -> None:
        """Store the turn's wild rows."""
        self._logs["outliers"] = outlier_matrix(rows), ""

    def add_alarms(self, opened: Iterable[Alarm], resolved: Iterable[Alarm]) -> None:
        """Store and publish openings and resolutions, in an order that no batching alters."""
        steps = [((alarm.row, 1), alarm, False) for alarm in opened]
        steps += [
            ((alarm.resolved_row or 0, 2 * (alarm.resolved_row == alarm.row)), alarm, True)
            for alarm in resolved
        ]
        stream = self.turn.stream
        for (row, _), alarm, ends in sorted(steps, key=lambda step: (step[0], step[1].key)):
            body = {"id": alarm_id(stream, alarm.key), "stream": stream.name, **alarm.to_dict()}
            _, time, resolution = body.pop("resolved_row"), body.pop("resolved_time"), body.pop("resolution")
            step = {"id": body["id"], "body": to_json(body).decode(), "row": int(row), "change": alarm.change}
            if ends:
                step |= {"resolution": resolution or "resolved", "time": to_json(time).decode()}
            self._alarms.append(step)

    def alarm_steps(self) -> list[dict[str, Any]]:
        """Return the brief facts of each opening and resolution."""
        return [{name: step[name] for name in step if name not in ("body", "time")} for step in self._alarms]

    def for_script(self, blobs: list[bytes]) -> dict[str, Any]:
        """Return the commit as commit.lua reads it, adding its binary parts to `blobs`."""

        def refer(blob: bytes | None) -> int | bool:
            if blob is None:
                return False
            blobs.append(blob)
            return len(blobs) + 1  # Lua counts from 1, and the JSON comes first

        stream, entries = self.turn.stream, self.turn.entries
        args: dict[str, Any] = {
            "name": stream.name,
            "queue": stream.queue,
            "entry": stream.entry,
            "stamp": stream.stamp,
            "new_stamp": self.stamp,
            "record": {name: False if value is None else value for name, value in self.record.items()},
            "fields": {name: refer(blob) for name, blob in self.fields.items()},
            "references": {name: refer(blob) for name, blob in self.references.items()},
            "alarms": self._alarms,
            "change_done": self.change_done,
            "resolve_all": self.resolve_all or False,
        }
        if entries:
            args |= {"tail": entries[-1][0], "tail_hash": entries[-1][4].decode()}
            if "position" in self.record:
                args["arrived_ms"] = int(entries[0][5])
        for log, (matrix, extra) in self._logs.items():
            parts = (matrix[part].astype(FLOAT, copy=False) for part in entry_slices(matrix))
            args[log] = [
                {"last": int(part[-1, 0]), "n": len(part), "data": refer(part.tobytes()), "extra": extra}
                for part in parts
            ]
        if "windows" in self._logs:
            args["first_window"] = int(self._logs["windows"][0][0, 0])
        return args
