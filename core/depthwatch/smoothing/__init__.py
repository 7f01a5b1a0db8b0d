"""Distribution functions, densities and ROC curves that respect the bounds of the data."""

from depthwatch.smoothing._fit import CDF_METHODS, DENSITY_METHODS, Bandwidth
from depthwatch.smoothing.cdf import KernelCdf, kernel_cdf
from depthwatch.smoothing.comparison import RocComparison, compare_roc
from depthwatch.smoothing.density import KernelDensity, kernel_density
from depthwatch.smoothing.empirical_roc import EmpiricalRoc, OperatingPoint, PartialAuc
from depthwatch.smoothing.roc import RocCurve, roc_curve
from depthwatch.smoothing.smoothed_roc import SmoothedRoc

__all__ = [
    "CDF_METHODS",
    "DENSITY_METHODS",
    "Bandwidth",
    "EmpiricalRoc",
    "KernelCdf",
    "KernelDensity",
    "OperatingPoint",
    "PartialAuc",
    "RocComparison",
    "RocCurve",
    "SmoothedRoc",
    "compare_roc",
    "kernel_cdf",
    "kernel_density",
    "roc_curve",
]
