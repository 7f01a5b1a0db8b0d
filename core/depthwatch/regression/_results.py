"""What the regression functions return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.errors import InputError
from depthwatch.regression._estimators import OUTLIER_CUTOFF
from depthwatch.regression._problem import Problem, listed

INTERCEPT = "(intercept)"
_KINDS = np.array(["regular", "vertical", "good_leverage", "bad_leverage", "missing"], dtype=object)


@dataclass(frozen=True, slots=True, eq=False)
class OutlierMap:
    """Each row's standardised residual against its robust distance in the continuous predictors.

    `kinds` holds "regular", "vertical" (a large residual), "good_leverage" (a large distance),
    "bad_leverage" (both) or "missing". `columns` names the predictors that the distances use.
    """

    standardised_residuals: Floats
    distances: Floats
    residual_cutoff: float
    distance_cutoff: float
    kinds: NDArray[np.object_]
    columns: tuple[str, ...]
    notes: tuple[str, ...]

    def rows(self, kind: str) -> Ints:
        """Return the numbers of the rows of one kind, counting from 1."""
        if kind not in _KINDS:
            raise InputError(f"kind must be one of {', '.join(_KINDS)}, not {kind!r}")
        return np.flatnonzero(self.kinds == kind) + 1


@dataclass(frozen=True, slots=True, eq=False)
class RegressionResult:
    """A fitted linear model. Per-row arrays follow the input's rows, those left out included.

    Attributes
    ----------
    names, coef : the intercept first, then each predictor or dummy.
    scale : the errors' standard deviation, estimated robustly; 0 for an exact fit.
    objective : what the method minimises, or for `deepest` the depth that it maximises.
    fitted, residuals, weights : NaN, NaN and 0 in rows that were left out.
    outliers : True where the residual exceeds 2.5 scales, or the row is off an exact fit.
    covariance : of `coef`; None where the method or the data give no valid one.
    raw_coef, raw_scale : the first stage of `lts` (before reweighting) and `mm` (the S fit), else None.
    notes : sentences on anything that needs care.
    """

    method: str
    names: tuple[str, ...]
    coef: Floats
    scale: float
    objective: float
    fitted: Floats = field(repr=False)
    residuals: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    outliers: Bools = field(repr=False)
    raw_coef: Floats | None
    raw_scale: float | None
    exact_fit: bool
    converged: bool
    notes: tuple[str, ...]
    # A root of the covariance: bands from it keep their digits when a predictor is far from zero.
    _root: Floats | None = field(repr=False)
    _problem: Problem = field(repr=False)

    @property
    def coefficients(self) -> dict[str, float]:
        """The coefficients by name."""
        return dict(zip(self.names, self.coef.tolist(), strict=True))

    @property
    def n_rows(self) -> int:
        """The number of rows that were fitted."""
        return self._problem.design.n

    @property
    def rows_left_out(self) -> Ints:
        """The numbers of the rows with missing cells, counting from 1."""
        return np.flatnonzero(~self._problem.complete) + 1

    @property
    def levels(self) -> Mapping[str, tuple[str, ...]]:
        """The levels of each categorical predictor, the baseline first."""
        return self._problem.encoding.levels

    @property
    def covariance(self) -> Floats | None:
        """The covariance matrix of `coef`, where there is a valid one."""
        return None if self._root is None else self._root @ self._root.T

    @property
    def standard_errors(self) -> Floats | None:
        """The standard errors of `coef`, where they are valid."""
        return None if self._root is None else np.hypot.reduce(self._root, axis=1)

    @property
    def p_values(self) -> Floats | None:
        """Two-sided p-values for each coefficient being 0, where standard errors are valid."""
        errors = self.standard_errors
        return (
            None if errors is None else 2 * stdtr(self.n_rows - len(self.coef), -np.abs(self.coef / errors))
        )

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the lower and upper confidence limits of the coefficients."""
        return self._limits(np.eye(len(self.coef)), level)

    def predict(self, x: Any) -> Floats:
        """Return the fit at new rows, given like the rows that were fitted; NaN where a cell is missing."""
        return float(self.coef[0]) + self._problem.encoding.encode(x) @ self.coef[1:]

    def confidence_band(self, x: Any, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the lower and upper confidence limits of the fit, not of a single response, at new rows."""
        return self._limits(np.insert(self._problem.encoding.encode(x), 0, 1.0, axis=1), level)

    def outlier_map(self, *, calibrate: bool = True) -> OutlierMap:
        """Class each row by its residual and its leverage (Rousseeuw and van Zomeren, 1990).

        `calibrate=False` gives the textbook distances, which in small samples mark many clean rows.
        """
        leverage = self._problem.leverage(calibrate=calibrate)
        cutoff = leverage.cutoff
        distances = self._problem.on_input_rows(leverage.distances, np.nan)
        if self.exact_fit:
            standardised = np.where(self.outliers, np.copysign(np.inf, self.residuals), 0 * self.residuals)
        else:
            standardised = self.residuals / self.scale
        kinds = _KINDS[np.where(self._problem.complete, self.outliers + 2 * (distances > cutoff), 4)]
        return OutlierMap(
            standardised, distances, OUTLIER_CUTOFF, cutoff, kinds, leverage.columns, leverage.notes
        )

    def summary(self, level: float = 0.95) -> str:
        """Return the coefficients, the scale, the outliers and the notes as text."""
        columns: dict[str, Sequence[object] | Floats] = {"": self.names, "estimate": self.coef}
        if (errors := self.standard_errors) is not None and (p_values := self.p_values) is not None:
            lower, upper = self.interval(level)
            share = f"{100 * level:g}%"
            columns |= {"std. error": errors, f"{share} from": lower, "to": upper}
            columns["p"] = [f"{p:.2g}" for p in p_values]
        flagged = np.flatnonzero(self.outliers) + 1
        numbers = listed([str(row) for row in flagged[:11]])
        rows = f" (row{'s' * (len(flagged) > 1)} {numbers})" if numbers else ""
        heading = f"Regression by {self.method} on {self.n_rows:,} rows"
        return "\n".join(
            [
                heading,
                *_aligned(columns),
                f"Scale {self.scale:.5g}. Outliers: {len(flagged):,}{rows}.",
                *self.notes,
            ]
        )

    def _limits(self, rows: Floats, level: float) -> tuple[Floats, Floats]:
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, not {level!r}")
        if self._root is None:
            raise InputError(f"this {self.method} fit has no valid standard errors, and so no intervals")
        quantile = stdtrit(self.n_rows - len(self.coef), (1 + level) / 2)
        centre, margin = rows @ self.coef, quantile * np.hypot.reduce(rows @ self._root, axis=1)
        return centre - margin, centre + margin


@dataclass(frozen=True, slots=True, eq=False)
class Comparison:
    """Several methods' fits to the same rows, by method."""

    fits: Mapping[str, RegressionResult]

    def summary(self) -> str:
        """Return a table with a column for each method."""
        names = next(iter(self.fits.values())).names
        columns: dict[str, Sequence[object] | Floats] = {"": [*names, "scale", "outliers"]}
        for method, fit in self.fits.items():
            columns[method] = [*fit.coef, fit.scale, int(fit.outliers.sum())]
        notes = dict.fromkeys(note for fit in self.fits.values() for note in fit.notes)
        return "\n".join([*_aligned(columns), *notes])


@dataclass(frozen=True, slots=True)
class RegressionDepth:
    """The fewest rows to remove before a fit can be tilted to vertical. If not `exact`, an upper bound."""

    depth: int
    n_rows: int
    exact: bool


@dataclass(frozen=True, slots=True, eq=False)
class SensitivityCurve:
    """`change[i]` is n + 1 times the change in the coefficients when the i-th point alone is added."""

    method: str
    names: tuple[str, ...]
    change: Floats


def _aligned(columns: Mapping[str, Sequence[object] | Floats]) -> list[str]:
    padded = []
    for heading, values in columns.items():
        cells = [heading, *(f"{value:.6g}" if isinstance(value, float) else str(value) for value in values)]
        width = max(map(len, cells))
        padded.append([cell.rjust(width) if heading else cell.ljust(width) for cell in cells])
    return ["  ".join(row) for row in zip(*padded, strict=True)]
