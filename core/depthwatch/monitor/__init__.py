"""Watch a multivariate stream for changes."""

from typing import TYPE_CHECKING, Any

from depthwatch.monitor.results import Alarm, BaselineSummary, ColumnChange, Update, Windows
from depthwatch.monitor.settings import MonitorSettings

if TYPE_CHECKING:
    from depthwatch.monitor._monitor import Monitor
    from depthwatch.monitor._watcher import Watcher, warm_up

__all__ = [
    "Alarm",
    "BaselineSummary",
    "ColumnChange",
    "Monitor",
    "MonitorSettings",
    "Update",
    "Watcher",
    "Windows",
    "warm_up",
]


def __getattr__(name: str) -> Any:
    # Code that only handles settings and results should not pay for importing numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from depthwatch.monitor import _watcher

    return getattr(_watcher, name)
