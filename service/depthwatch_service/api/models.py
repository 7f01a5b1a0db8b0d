"""Request bodies other than rows."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from depthwatch.monitor.settings import CHARTS, D2_DEPTHS, MIN_REFERENCE_ROWS, MIN_WINDOW
from depthwatch_service.store.config import StreamConfig

_DEFAULTS = StreamConfig().flat()

Duration = Annotated[str, Field(max_length=30)]
Count = Annotated[int, Field(le=10**12)]


def _setting(name: str, description: str, **rules: Any) -> Any:
    return Field(_DEFAULTS[name], description=description, **rules)


class Body(BaseModel):
    """A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class StreamSettings(Body):
    """Settings that are left out keep their values."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"reference_rows": 400, "false_alarm_every": 100_000}]}
    )

    columns: list[str] | None = Field(None, description="The columns' names. They cannot change once set.")
    reference_rows: Count = _setting("reference_rows", "How many rows to learn from.", ge=MIN_REFERENCE_ROWS)
    window: Count = _setting("window", "The rows in a window.", ge=MIN_WINDOW)
    step: Count = _setting("step", "The rows from one window to the next.", ge=1)
    extra_windows: list[Count] = _setting("extra_windows", "Further window lengths to watch.", max_length=8)
    false_alarm_every: Count | Duration = _setting(
        "false_alarm_every", 'Rows between false alarms, or a duration such as "30d" if rows have timestamps.'
    )
    charts: list[Literal[CHARTS]] = _setting("charts", "The charts that may open an alarm.", max_length=50)  # type: ignore[valid-type]
    d2_depth: Literal[D2_DEPTHS] = _setting("d2_depth", "The depth that D2 ranks by.")  # type: ignore[valid-type]
    directions: int | None = _setting(
        "directions", "How many directions depths are taken over.", ge=2, le=2048
    )
    d1_threshold: float = _setting("d1_threshold", "How far off the DD-plot's diagonal a point counts in D1.")
    min_change: float = _setting("min_change", "The smallest change worth an alarm, in standard deviations.")
    period: Count | Duration | None = _setting(
        "period", 'A cycle to remove, in rows or as a duration such as "1d".'
    )
    relearn: bool = _setting(
        "relearn", "Take a change as the new normal once it has lasted as long as the reference."
    )
    silence_timeout: float | Duration | None = _setting(
        "silence_timeout", 'Seconds, or a duration such as "5m", without rows before a silence alarm.'
    )
    retention_rows: Count = _setting("retention_rows", "Judged rows to keep.", ge=0)
    retention_windows: Count = _setting("retention_windows", "Windows to keep.", ge=1)
    retention_alarms: Count = _setting("retention_alarms", "Resolved alarms to keep.", ge=0)
    buffer_rows: Count = _setting("buffer_rows", "Rows that may wait to be judged.", ge=1)


class RowRange(Body):
    """Rows that the stream has stored."""

    first_row: Count = Field(ge=1)
    last_row: Count = Field(ge=1)


class Mute(Body):
    """How long to hold back a stream's webhooks."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"duration": "2h"}]})

    duration: float | Duration = Field(description='Seconds, or a duration such as "2h".')


class Acknowledgement(Body):
    """A note for whoever looks at the alarm next."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"note": "bearing replaced"}]})

    note: str | None = Field(None, max_length=2000)
