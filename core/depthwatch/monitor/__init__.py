"""Watch a multivariate stream for changes."""

from depthwatch.monitor.results import Alarm, BaselineSummary, ColumnChange, Update, Windows
from depthwatch.monitor.settings import MonitorSettings

__all__ = ["Alarm", "BaselineSummary", "ColumnChange", "MonitorSettings", "Update", "Windows"]
