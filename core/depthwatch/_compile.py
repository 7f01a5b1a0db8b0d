"""The one way in which kernels are compiled."""

import logging
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

from numba import njit
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Serial and without the GIL, so that threads run kernels side by side; dividing by zero gives inf or NaN.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}


class _Notice(event.Listener):
    """Logs the first kernel that the cache does not have."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith(f"{__package__}."):
            self.given = True
            logging.getLogger("depthwatch.compile").info("Compiling for this machine; later runs skip this.")

    def on_end(self, ended: Any) -> None:
        """Nothing is left to say."""


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]


def kernel(function: _Function) -> _Function:
    """Compile with strict floating-point rules."""
    return cast(_Function, njit(**_OPTIONS)(function))


def summing_kernel(function: _Function) -> _Function:
    """Compile so that sums may be reordered and vectorised. NaN and infinity keep their meaning."""
    return cast(_Function, njit(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))


class Direct(Generic[_Function]):
    """Calls a kernel whose arguments keep their types, and has numba check those only the first time.

    Working out the types of named tuples takes longer than judging a row. Later arrays must have the
    first call's element type and layout, as those from `as_matrix` do.
    """

    __slots__ = ("_kernel", "call")

    def __init__(self, compiled: _Function) -> None:
        self._kernel: Any = compiled
        self.call = cast(_Function, self._checked)

    def _checked(self, *arguments: object) -> Any:
        result, signatures = self._kernel(*arguments), self._kernel.signatures
        self.call = self._kernel.get_overload(signatures[0]) if len(signatures) == 1 else self._kernel
        return result
