"""Robust location and scatter, outlier flags, and summaries of single columns."""

from depthwatch.scatter.columns import ColumnSummary, summarise_columns
from depthwatch.scatter.estimate import METHODS, robust_scatter
from depthwatch.scatter.results import ExactFit, RawFit, ScatterResult

__all__ = [
    "METHODS",
    "ColumnSummary",
    "ExactFit",
    "RawFit",
    "ScatterResult",
    "robust_scatter",
    "summarise_columns",
]
