"""Users' files and request bodies as named columns: the one reader behind every command and upload."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from depthwatch_service.tables.options import ReadOptions
from depthwatch_service.tables.table import Column, Kind, Table, iso_time
from depthwatch_service.tables.writing import write_csv

if TYPE_CHECKING:
    from depthwatch_service.tables.reading import read_blocks, read_table, table_from_frame, table_from_json

__all__ = [
    "Column",
    "Kind",
    "ReadOptions",
    "Table",
    "iso_time",
    "read_blocks",
    "read_table",
    "table_from_frame",
    "table_from_json",
    "write_csv",
]


def __getattr__(name: str) -> Any:
    if name in __all__:  # the readers load pyarrow, which not every user of a Table needs
        return getattr(import_module(f"{__name__}.reading"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
