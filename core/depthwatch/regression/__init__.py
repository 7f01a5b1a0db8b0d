"""Linear regression that outliers cannot spoil, and the diagnostics that go with it."""

from depthwatch.regression._fit import (
    METHODS,
    compare_regressions,
    regression_depth,
    robust_regression,
    sensitivity_curve,
)
from depthwatch.regression._results import (
    Comparison,
    OutlierMap,
    RegressionDepth,
    RegressionResult,
    SensitivityCurve,
)

__all__ = [
    "METHODS",
    "Comparison",
    "OutlierMap",
    "RegressionDepth",
    "RegressionResult",
    "SensitivityCurve",
    "compare_regressions",
    "regression_depth",
    "robust_regression",
    "sensitivity_curve",
]
