"""The batch analyses. Each is declared once, in its own module; its endpoint and command are generated."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from depthwatch_service.analyses.base import Analysis


class Entry(NamedTuple):
    """What is known of an analysis without importing it."""

    command: str
    summary: str


# The key is both the module here and the endpoint under /v1.
CATALOGUE = {
    "regression": Entry("regress", "Fit a regression that outliers cannot bend."),
    "scatter": Entry("scatter", "Estimate location and scatter robustly, and flag odd rows."),
    "depth": Entry("depth", "Measure how central each row is."),
    "compare": Entry("compare", "Test whether two samples differ, by depth."),
    "projection": Entry("project", "Project many columns onto a few."),
    "cdf": Entry("cdf", "Estimate a distribution function and quantiles, right at the bounds."),
    "density": Entry("density", "Estimate a density, right at the bounds."),
    "roc": Entry("roc", "Judge scores against labels: ROC curve, AUC and thresholds."),
    "forecast": Entry("forecast", "Forecast series with autoregressive trees."),
    "scan": Entry("scan", "Find the changes in a table; no stream needed."),
    "columns": Entry("columns", "Show how a table is read: its columns and their kinds."),
}


def load(name: str) -> "Analysis[Any, Any]":
    """Return the `ANALYSIS` that the module `name` declares."""
    analysis: Analysis[Any, Any] = import_module(f"{__name__}.{name}").ANALYSIS
    return analysis
