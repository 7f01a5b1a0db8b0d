"""A stream's settings: what users may set, the defaults, and the limits on them."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

import orjson

from depthwatch.errors import InputError
from depthwatch.monitor.settings import MonitorSettings, duration_seconds
from depthwatch_service.problems import check_limit
from depthwatch_service.settings import Settings
from depthwatch_service.store.records import Plan

_MONITOR_FIELDS = frozenset(entry.name for entry in fields(MonitorSettings))
_KEPT = ("retention_rows", "retention_windows", "retention_alarms", "buffer_rows")
_LONGEST_WAIT_SECONDS = 3650 * 86_400


def wait_ms(duration: float | str, *, name: str) -> int:
    """Read seconds, or a duration such as "5m", as whole milliseconds."""
    seconds = duration_seconds(duration, name=name) if isinstance(duration, str) else duration
    if not 0.001 <= seconds <= _LONGEST_WAIT_SECONDS:
        raise InputError(f"{name} must be between a millisecond and ten years")
    return round(seconds * 1000)


@dataclass(frozen=True, slots=True, kw_only=True)
class StreamConfig:
    """The monitor's settings, and the service's own beside them."""

    monitor: MonitorSettings = field(default_factory=MonitorSettings)
    reference_rows: int = 1_000
    silence_timeout: float | str | None = None
    retention_rows: int = 20_000
    retention_windows: int = 2_000
    retention_alarms: int = 1_000
    buffer_rows: int = 200_000

    @classmethod
    def default(cls, settings: Settings) -> Self:
        """Return the defaults, lowered where the operator's limits are below them."""
        usual = cls()
        limits = dict.fromkeys(_KEPT, settings.max_retention)
        limits |= {"window": settings.max_window, "reference_rows": settings.max_reference_rows}
        values = usual.flat()
        return usual.updated({name: min(values[name], limit) for name, limit in limits.items()})

    def updated(self, given: dict[str, Any]) -> Self:
        """Return these settings with some replaced; `given` is flat, as users write it."""
        monitor = replace(self.monitor, **{name: given[name] for name in given.keys() & _MONITOR_FIELDS})
        return replace(
            self, monitor=monitor, **{name: given[name] for name in given.keys() - _MONITOR_FIELDS}
        )

    def flat(self) -> dict[str, Any]:
        """Return every setting under its own name."""
        own = asdict(self)
        return {**own.pop("monitor"), **own}

    def check_limits(self, settings: Settings) -> None:
        """Refuse settings past the operator's limits."""
        longest = max(self.monitor.window, *self.monitor.extra_windows, 0)
        check_limit(longest, settings.max_window, of="rows in a window", setting="max_window")
        check_limit(
            self.reference_rows,
            settings.max_reference_rows,
            of="reference rows",
            setting="max_reference_rows",
        )
        kept = max(getattr(self, name) for name in _KEPT)
        check_limit(kept, settings.max_retention, of="items kept", setting="max_retention")

    def plan(self) -> Plan:
        """Return the part of the settings that results depend on."""
        return Plan(settings=asdict(self.monitor), reference_rows=self.reference_rows)

    def for_scripts(self, uid: str) -> dict[str, Any]:
        """Return what a script needs to create a stream with these settings, or to apply them."""
        limits = {
            "buffer": self.buffer_rows,
            "rows": self.retention_rows,
            "windows": self.retention_windows,
            "alarms": self.retention_alarms,
        }
        if self.silence_timeout is not None:
            limits["silence_ms"] = wait_ms(self.silence_timeout, name="silence_timeout")
        return {
            "uid": uid,
            "config": orjson.dumps(self.flat()).decode(),
            "plan": self.plan().dump().decode(),
            "reference_rows": self.reference_rows,
            "limits": limits,
        }
