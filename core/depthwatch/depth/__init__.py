"""Data depth: how central points are, the regions and curves that follow from it, and two-sample tests."""

from depthwatch.depth.compare import Comparison, compare_samples
from depthwatch.depth.contours import Bagplot, Contour, bagplot, depth_contours
from depthwatch.depth.costs import KINDS
from depthwatch.depth.medians import DepthMedian, depth_median
from depthwatch.depth.points import DepthResult, data_depth
from depthwatch.depth.regions import CentralRegion, DepthCurves, central_region, depth_curves

__all__ = [
    "KINDS",
    "Bagplot",
    "CentralRegion",
    "Comparison",
    "Contour",
    "DepthCurves",
    "DepthMedian",
    "DepthResult",
    "bagplot",
    "central_region",
    "compare_samples",
    "data_depth",
    "depth_contours",
    "depth_curves",
    "depth_median",
]
