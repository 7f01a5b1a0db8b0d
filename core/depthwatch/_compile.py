"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Serial and without the GIL, so that threads run kernels side by side; dividing by zero gives inf or NaN.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: _Function) -> _Function:
    """Compile with strict floating-point rules."""
    return cast(_Function, njit(**_OPTIONS)(function))


def summing_kernel(function: _Function) -> _Function:
    """Compile so that sums may be reordered and vectorised. NaN and infinity keep their meaning."""
    return cast(_Function, njit(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))
