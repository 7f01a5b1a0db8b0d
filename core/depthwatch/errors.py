"""The errors that the library raises."""


class InputError(ValueError):
    """The data or an option cannot be used. `row` counts from 1; `column` is a name."""

    def __init__(self, message: str, *, row: int | None = None, column: str | None = None) -> None:
        super().__init__(message)
        self.row = row
        self.column = column
