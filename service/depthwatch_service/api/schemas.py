"""The shapes of answers and of row bodies, for the OpenAPI document. Tests hold the answers to them."""

from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from depthwatch.monitor import BaselineSummary
from depthwatch.monitor.results import Change
from depthwatch_service import packed
from depthwatch_service.api.bodies import NDJSON_TYPES
from depthwatch_service.api.models import RowRange, StreamSettings
from depthwatch_service.api.responses import PROBLEM_TYPE
from depthwatch_service.store.receivers import Attempt

_Item = TypeVar("_Item")
Cell = float | None


class ProblemDocument(BaseModel):
    """An error, as RFC 9457 has it."""

    title: str
    status: int
    detail: str
    row: int | None = Field(None, description="Counted from 1 within the batch.")
    column: str | None = None
    retry_after: int | None = Field(None, description="Seconds after which the same request may succeed.")


class Page(BaseModel, Generic[_Item]):
    """Part of a list."""

    items: list[_Item]
    next: str | None = Field(description="Pass it as `after`; null at the end.")


class Receipt(BaseModel):
    """The numbers that the batch's rows were given."""

    first_row: int
    last_row: int
    duplicate: bool = Field(description="The key was seen before, and nothing was stored again.")


class Learning(BaseModel):
    """How much of the reference has arrived."""

    rows: int
    needed: int
    fitting: bool


class LastAlarm(BaseModel):
    """The alarm that opened last."""

    id: str
    row: int
    change: Change
    opened_at: float


class StreamBrief(BaseModel):
    """A stream's state."""

    name: str
    state: Literal["learning", "watching", "alarm", "error"]
    width: int = Field(description="The number of columns; 0 until they are known.")
    created_at: float
    rows_received: int
    rows_processed: int
    lag: int = Field(description="Rows waiting to be judged.")
    rate: float = Field(description="Rows a second, over about half a minute.")
    last_received_at: float | None
    learning: Learning | None
    error: str | None
    open_alarms: int
    last_alarm: LastAlarm | None
    muted_until: float | None


class Stream(StreamBrief):
    """A stream with its settings and its baseline."""

    columns: list[str] | None
    settings: StreamSettings
    regimes: list[str]
    pending_changes: int = Field(description="Changes that have not taken effect yet.")
    baseline: BaselineSummary | None
    watching_from_row: int | None
    counts: dict[str, Any] | None = Field(
        description="Rows, outliers, missing cells and odd timestamps since the fit."
    )
    transitions: dict[str, Any] | None = Field(
        description="How often each regime's window followed each other's."
    )


class Row(BaseModel):
    """A stored row."""

    row: int
    time: Cell
    values: list[Cell]


class RowPage(Page[Row]):
    """Rows, with the names of their values."""

    columns: list[str]


class Window(BaseModel):
    """The statistics of the window that ends at `row`."""

    row: int
    time: Cell
    d1: int
    d2: int
    score: Cell = Field(description="The highest alarm score since the last window; above 1 alarms.")
    outliers: int
    missing: int
    regime: str | None
    location: list[Cell]
    spread: list[Cell] = Field(description="The square roots of the scatter's diagonal.")
    scatter: list[list[Cell]] | None = None


class DDPlot(BaseModel):
    """Each point's depth in the reference and in the window that ends at `row`."""

    row: int
    depth_in_reference: list[Cell]
    depth_in_window: list[Cell]
    from_window: list[bool]


class ColumnChange(BaseModel):
    """One column's part in a change, in its own units."""

    index: int
    name: str
    before: Cell
    after: Cell
    measure: str
    score: Cell


class Acknowledged(BaseModel):
    """When an alarm was acknowledged."""

    at: float
    note: str | None


class Alarm(BaseModel):
    """An incident. `*time` fields are the rows' timestamps; `*_at` fields are the service's clock."""

    id: str
    stream: str
    status: Literal["open", "resolved"]
    key: str
    change: Change
    summary: str
    row: int
    time: Cell
    since_row: int = Field(description="The estimated onset.")
    since_time: Cell
    columns: list[ColumnChange] = Field(description="The most affected first.")
    charts: list[str]
    resolved_row: int | None
    resolved_time: Cell
    resolution: str | None
    opened_at: float
    resolved_at: float | None
    acknowledged: Acknowledged | None
    muted: bool = Field(description="It opened under a mute, and webhooks have not been told of it.")


class Receiver(BaseModel):
    """A webhook receiver's deliveries. Its address and secrets are never shown."""

    name: str
    format: str
    streams: list[str]
    delivered: int
    retried: int
    failed: int
    attempts: list[Attempt] = Field(description="The latest, newest first.")


class RowsBody(BaseModel):
    """Rows as lists, or as objects keyed by column."""

    rows: list[list[Cell]] | list[dict[str, Cell | str]]
    columns: list[str] | None = None
    timestamps: list[Cell | str] | None = None


PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {
        "description": description,
        "content": {PROBLEM_TYPE: {"schema": ProblemDocument.model_json_schema()}},
    }
    for status, description in {"4XX": "Refused.", "5XX": "Not possible at present."}.items()
}


def model_body(model: type[BaseModel], *, required: bool = False) -> dict[str, Any]:
    """Describe a JSON body that a route reads itself."""
    schema = model.model_json_schema()
    content = {"application/json": {"schema": schema, "example": schema["examples"][0]}}
    return {"requestBody": {"required": required, "content": content}}


def rows_body(*, or_range: bool) -> dict[str, Any]:
    """Describe a body of rows in each of its forms."""
    count = 40 if or_range else 2
    rows = [[round(3 + i * 7 % 11 / 20, 2), round(60 + i * 5 % 13 / 4, 2)] for i in range(count)]
    schema = RowsBody.model_json_schema()
    text = {"type": "string"}
    content = {
        "application/json": {
            "schema": {"anyOf": [schema, RowRange.model_json_schema()]} if or_range else schema,
            "example": {"columns": ["flow", "heat"], "rows": rows},
        },
        NDJSON_TYPES[0]: {
            "schema": {**text, "description": 'One row a line: `{"flow": 3.1, "heat": 61.0}`.'}
        },
        "text/csv": {"schema": text, "example": "flow,heat\n" + "".join(f"{a},{b}\n" for a, b in rows)},
        packed.CONTENT_TYPE: {"schema": {"type": "string", "format": "binary"}},
    }
    return {"requestBody": {"required": True, "content": content}}
