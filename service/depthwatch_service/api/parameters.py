"""Path and query parameters that several routes take."""

import re
from typing import Annotated, Literal

from fastapi import Path, Query
from pydantic import AfterValidator
from starlette.requests import HTTPConnection

from depthwatch.errors import InputError
from depthwatch_service.store import Store

NAME_PATTERN = r"^\w[\w.:@-]{0,127}$"
NAME_RULE = "a name has up to 128 letters, digits and _ . : @ -, and starts with a letter, a digit or _"

_NAME = re.compile(NAME_PATTERN)


def checked_name(name: str) -> str:
    """Return the name of a stream or a regime."""
    if not _NAME.fullmatch(name):
        raise InputError(NAME_RULE)
    return name


def store_of(connection: HTTPConnection) -> Store:
    """Return the app's store. A dependency would cost each request more than this is worth."""
    store: Store = connection.app.state.store
    return store


def _name_in_path(example: str) -> object:
    return Path(
        description=f"{NAME_RULE.capitalize()}.",
        examples=[example],
        json_schema_extra={"pattern": NAME_PATTERN},
    )


StreamName = Annotated[str, _name_in_path("pump"), AfterValidator(checked_name)]
RegimeName = Annotated[str, _name_in_path("idle"), AfterValidator(checked_name)]
Limit = Annotated[int, Query(ge=1, le=10_000, description="The most items in a page.")]
Order = Annotated[Literal["asc", "desc"], Query(description="`desc` starts from the latest.")]
AfterRow = Annotated[int | None, Query(ge=0, le=10**14, description="The last page's `next`: a row number.")]
AfterCursor = Annotated[str | None, Query(max_length=10_000, description="The last page's `next`.")]
