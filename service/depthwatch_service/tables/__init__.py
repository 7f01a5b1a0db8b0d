"""Users' files and request bodies as named columns: the one reader behind every command and upload."""

from depthwatch_service.tables.table import Column, Kind, Table, iso_time

__all__ = ["Column", "Kind", "Table", "iso_time"]
