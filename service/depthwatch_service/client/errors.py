"""What the client raises. Data that it refuses before sending raise the library's `InputError`."""

from collections.abc import Mapping
from typing import Any


class ServiceError(Exception):
    """The service refused. `row` and `column` name the place, if it is about one.

    After a failed `send`, `rows_sent` is how many of the call's rows were acknowledged before it.
    """

    def __init__(
        self, detail: str, *, status: int | None = None, row: int | None = None, column: str | None = None
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.row = row
        self.column = column
        self.rows_sent = 0

    @classmethod
    def from_problem(cls, problem: Mapping[str, Any], status: int) -> "ServiceError":
        """Return the error that a problem document describes."""
        detail = str(problem.get("detail") or f"the service answered {status}")
        return cls(detail, status=status, row=problem.get("row"), column=problem.get("column"))


class Unreachable(ServiceError):
    """No answer came, for as long as the client was told to retry."""


class EventsMissed(ServiceError):
    """Events after the cursor are no longer kept. List the alarms to catch up, and go on from `cursor`."""

    cursor: str = ""
