"""Data depth: how central points are, the regions and curves that follow from it, and two-sample tests."""

from depthwatch.depth.compare import Comparison, compare_samples
from depthwatch.depth.costs import KINDS
from depthwatch.depth.points import DepthResult, data_depth

__all__ = ["KINDS", "Comparison", "DepthResult", "compare_samples", "data_depth"]
