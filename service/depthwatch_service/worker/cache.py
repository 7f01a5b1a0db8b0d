"""Monitors kept between turns, so that most turns load nothing."""

import time
from collections import OrderedDict
from dataclasses import dataclass

from depthwatch.monitor import Monitor
from depthwatch_service.store.records import Plan

_IDLE_SECONDS = 900.0
_TURN_SECONDS = 0.025


@dataclass(slots=True)
class Loaded:
    """A stream's monitor. It is at the stream's position only while `stamp` is the stream's."""

    monitor: Monitor
    plan: Plan
    baseline: str
    stamp: str | None = None
    used_at: float = 0.0
    rows_per_turn: int = 200

    def note_pace(self, rows: int, seconds: float) -> None:
        """Keep turns short whatever the width and the settings, which alter a row's cost a thousandfold."""
        if rows >= self.rows_per_turn or seconds > _TURN_SECONDS:
            self.rows_per_turn = max(1, round(rows * _TURN_SECONDS / max(seconds, 1e-4)))

    @property
    def size(self) -> int:
        """Roughly the memory that it holds: the baseline packed and unpacked, and working arrays."""
        return 5 * len(self.monitor.baseline_state())


class MonitorCache:
    """Drops the least recently used monitors once they are too many bytes, or long unused."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._bytes = max_bytes, 0
        self._entries: OrderedDict[str, Loaded] = OrderedDict()

    def pop(self, name: str) -> Loaded | None:
        """Take a stream's monitor out, so that a turn that fails leaves none behind."""
        loaded = self._entries.pop(name, None)
        if loaded is not None:
            self._bytes -= loaded.size
        return loaded

    def put(self, name: str, loaded: Loaded) -> None:
        """Keep a monitor for the stream's next turn."""
        self.pop(name)
        loaded.used_at = time.monotonic()
        self._entries[name] = loaded
        self._bytes += loaded.size
        while len(self._entries) > 1:
            oldest_name, oldest = next(iter(self._entries.items()))
            if self._bytes <= self._max_bytes and loaded.used_at - oldest.used_at < _IDLE_SECONDS:
                break
            self.pop(oldest_name)
