"""Robust monitoring and analysis of multivariate data: arrays in, frozen results out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from depthwatch.depth import compare_samples as compare_samples
    from depthwatch.depth import data_depth as data_depth
    from depthwatch.errors import InputError as InputError
    from depthwatch.forecast import art_forecast as art_forecast
    from depthwatch.monitor import Monitor as Monitor
    from depthwatch.projection import project as project
    from depthwatch.regression import robust_regression as robust_regression
    from depthwatch.scatter import robust_scatter as robust_scatter
    from depthwatch.smoothing import compare_roc as compare_roc
    from depthwatch.smoothing import kernel_cdf as kernel_cdf
    from depthwatch.smoothing import kernel_density as kernel_density
    from depthwatch.smoothing import roc_curve as roc_curve

# Names load on first use: importing numba and scipy would cost every command a second.
_HOME = {
    "InputError": "errors",
    "Monitor": "monitor",
    "art_forecast": "forecast",
    "compare_roc": "smoothing",
    "compare_samples": "depth",
    "data_depth": "depth",
    "kernel_cdf": "smoothing",
    "kernel_density": "smoothing",
    "project": "projection",
    "robust_regression": "regression",
    "robust_scatter": "scatter",
    "roc_curve": "smoothing",
}
_PACKAGES = {*_HOME.values(), "simulate"}

__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"depthwatch.{name}")
    if name in _HOME:
        return getattr(import_module(f"depthwatch.{_HOME[name]}"), name)
    raise AttributeError(f"module 'depthwatch' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*_HOME, *_PACKAGES})
