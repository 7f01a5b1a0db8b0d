"""A monitor's settings, checked once."""

import math
import re
from dataclasses import dataclass
from numbers import Integral, Real

from depthwatch._inputs import check_choice
from depthwatch.errors import InputError

CHARTS = ("d1", "d2", "location", "column", "level", "scale", "correlation", "dynamics", "burst")
D2_DEPTHS = ("auto", "projection", "halfspace", "oja")
MIN_REFERENCE_ROWS = 30
MIN_WINDOW = 10
MIN_FALSE_ALARM_EVERY = 100

_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0, "d": 86_400.0, "w": 604_800.0}
_DURATION = re.compile(rf"\s*(\d+(?:\.\d+)?)\s*({'|'.join(_SECONDS)})\s*")


def duration_seconds(text: str, *, name: str = "duration") -> float:
    """Read a duration such as "90s", "15m", "12h", "30d" or "2w"."""
    match = _DURATION.fullmatch(text)
    if match is None or not 0 < float(match[1]) < math.inf:
        raise InputError(f'{name} must be a duration such as "90s", "12h" or "30d", not {text[:40]!r}')
    return float(match[1]) * _SECONDS[match[2]]


@dataclass(frozen=True, slots=True, kw_only=True)
class MonitorSettings:
    """How a stream is watched.

    Attributes
    ----------
    window, step : the rows in a window, and the rows from one window to the next.
    extra_windows : further window lengths at which D1 and D2 are watched, under the same budget.
    false_alarm_every : rows between false alarms, or a duration such as "30d" if rows have timestamps.
    charts : the charts that may open an alarm.
    d2_depth : the depth that D2 ranks by; "auto" is halfspace up to three columns, else projection.
    directions : how many directions depths are taken over; by default 8 a column, from 32 to 256.
    d1_threshold : how far from the DD-plot's diagonal a point must lie to count in D1.
    min_change : the smallest change worth an alarm, in standard deviations of a column.
    period : a cycle to remove before judging, in rows or as a duration such as "1d".
    relearn : take a lasting change as the new normal, once it has lasted as long as the reference.
    """

    window: int = 100
    step: int = 10
    extra_windows: tuple[int, ...] = ()
    false_alarm_every: int | str = 50_000
    charts: tuple[str, ...] = CHARTS
    d2_depth: str = "auto"
    directions: int | None = None
    d1_threshold: float = 0.03
    min_change: float = 0.0
    period: int | str | None = None
    relearn: bool = False

    def __post_init__(self) -> None:
        charts = (self.charts,) if isinstance(self.charts, str) else tuple(self.charts)
        for chart in charts:
            check_choice(chart, CHARTS, name="each of charts")
        if not charts:
            raise InputError("charts must name at least one chart")
        check_choice(self.d2_depth, D2_DEPTHS, name="d2_depth")
        window = _whole(self.window, "window", MIN_WINDOW)
        extra = {_whole(length, "each of extra_windows", MIN_WINDOW) for length in self.extra_windows}
        checked = {
            "window": window,
            "step": _whole(self.step, "step", 1),
            "extra_windows": tuple(sorted(extra - {window})),
            "false_alarm_every": _span(self.false_alarm_every, "false_alarm_every", MIN_FALSE_ALARM_EVERY),
            "charts": tuple(chart for chart in CHARTS if chart in charts),
            "directions": None if self.directions is None else _whole(self.directions, "directions", 2),
            "d1_threshold": _number(self.d1_threshold, "d1_threshold", below=1.0),
            "min_change": _number(self.min_change, "min_change", below=math.inf),
            "period": None if self.period is None else _span(self.period, "period", 2),
            "relearn": bool(self.relearn),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _whole(value: object, name: str, least: int) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) < 2**53:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def _span(value: int | str, name: str, least: int) -> int | str:
    if not isinstance(value, str):
        return _whole(value, name, least)
    if value.strip().isdecimal():
        return _whole(int(value), name, least)
    duration_seconds(value, name=name)
    return value.strip()


def _number(value: object, name: str, *, below: float) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < below:
        bound = "" if below == math.inf else f" and below {below:g}"
        raise InputError(f"{name} must be a number of at least 0{bound}, not {value!r}")
    return float(value)
