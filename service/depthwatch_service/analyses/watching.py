"""What `scan` and `send` have in common: the monitor's settings as options, and the columns to watch."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from pydantic import Field

from depthwatch._inputs import Floats
from depthwatch.monitor.settings import CHARTS, MIN_REFERENCE_ROWS, MonitorSettings
from depthwatch_service.analyses.base import AnalysisOptions, ColumnNames
from depthwatch_service.tables import Table

_WindowLength = Annotated[int, Field(le=100_000)]
_RowsOrTime = Annotated[int | str, Field(union_mode="left_to_right")]
_DEFAULTS = MonitorSettings()


def _setting(name: str, description: str, **checks: Any) -> Any:
    return Field(default=getattr(_DEFAULTS, name), description=description, **checks)


class WatchOptions(AnalysisOptions):
    """The monitor checks these values; here they only get their types and their help."""

    columns: ColumnNames | None = Field(
        default=None, description="The columns to watch. By default all numeric ones."
    )
    ignore: list[str] = Field(default=[], description="Columns to leave out.")
    reference_rows: int | None = Field(
        default=None, ge=MIN_REFERENCE_ROWS, description="How many of the first rows show what is normal."
    )
    false_alarm_every: _RowsOrTime = _setting(
        "false_alarm_every", 'Rows between false alarms, or a time such as "30d".'
    )
    window: _WindowLength = _setting("window", "The rows in a window.")
    step: int = _setting("step", "The rows from one window to the next.")
    extra_windows: tuple[_WindowLength, ...] = _setting(
        "extra_windows", "Further window lengths to watch.", max_length=16
    )
    charts: tuple[str, ...] = Field(
        default=_DEFAULTS.charts, description="The charts that may open an alarm.", examples=[CHARTS[:2]]
    )
    min_change: float = _setting("min_change", "The smallest change worth an alarm, in standard deviations.")
    period: _RowsOrTime | None = _setting(
        "period", 'A cycle to remove first, in rows or as a time such as "1d".'
    )
    relearn: bool = _setting("relearn", "Take a lasting change as the new normal.")
    d2_depth: Literal["auto", "projection", "halfspace", "oja"] = _setting(
        "d2_depth", "The depth that D2 ranks by."
    )
    directions: int | None = _setting("directions", "The directions that depths are taken over.", le=10_000)
    d1_threshold: float = _setting("d1_threshold", "How far off the DD-plot's diagonal a point counts in D1.")

    def monitor_settings(self) -> MonitorSettings:
        """Return the monitor's share of the options, checked."""
        return MonitorSettings(**{entry.name: getattr(self, entry.name) for entry in fields(MonitorSettings)})


@dataclass(frozen=True, slots=True)
class Inputs:
    """The columns to watch, chosen from a table's first block."""

    columns: tuple[str, ...]
    timed: bool

    @classmethod
    def of(cls, table: Table, options: WatchOptions) -> "Inputs":
        """Choose the columns named, or else all numeric ones but those that only count the rows."""
        counters = [] if options.columns else table.counters(also=["year"])
        columns = table.select(options.columns, ignore=[*options.ignore, *counters])
        return cls(columns, table.time_column not in (None, *map(table.find, options.ignore)))

    def read(self, table: Table) -> tuple[Floats, Floats | None]:
        """Return a block's values, and its timestamps if it has any."""
        return table.matrix_like(self.columns), table.times() if self.timed else None
