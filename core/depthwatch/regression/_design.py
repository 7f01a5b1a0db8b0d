"""The standardised, well-conditioned problem that the estimators solve, and the way back from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from depthwatch._inputs import Bools, Floats
from depthwatch.errors import InputError
from depthwatch.regression._steps import SCALE_FLOOR, fill_equations, solve_equations

_EPSILON = float(np.finfo(np.float64).eps)
_SAMPLE_ROWS = 255  # centres and spreads only condition the problem, so a sample will do
_CHUNK_ROWS = 4096
_FARTHEST = 1e100  # in spreads; sums of squares stay finite below it
_WELL_CONDITIONED = 1e-4  # the least unexplained share of a column's squares for safe normal equations
_COLLINEAR = 1e-7  # the share of a column's length that the columns before it must leave unexplained


@dataclass(frozen=True, slots=True, eq=False)
class Design:
    """A regression problem with a row per variable: ones, the predictors, the response.

    `standard` is centred and scaled. The estimators work on `data`, which is the same array unless
    near-dependent columns had to be made orthogonal; `basis` then maps its coefficients back.
    `tied` marks the variables that hold one value in about half of the rows or more, as dummies do.
    """

    terms: tuple[str, ...]
    standard: Floats
    centre: Floats
    spread: Floats
    tied: Bools
    data: Floats
    basis: Floats

    @property
    def n(self) -> int:
        """The number of rows."""
        return int(self.data.shape[1])

    @property
    def p(self) -> int:
        """The number of coefficients, the intercept included."""
        return len(self.data) - 1

    @property
    def unit(self) -> float:
        """What a residual of 1 is in the response's own unit."""
        return float(self.spread[-1])

    def original_coef(self, coef: Floats) -> Floats:
        """Return coefficients in the units of the user's columns."""
        original = self.to_original() @ coef
        original[0] += self.centre[-1]
        return original

    def to_original(self) -> Floats:
        """Return the linear part of the map from fitted coefficients to the user's."""
        scaling = np.diag(self.unit / self.spread[:-1])
        scaling[0, 1:] = -self.centre[1:-1] * scaling.diagonal()[1:]
        return scaling @ self.basis

    def rounding(self, coef: Floats) -> float:
        """Return the size of residual that rounding alone gives a typical row under this fit."""
        size = 1.0 + np.abs(self.centre) / self.spread
        return 4 * SCALE_FLOOR + 8 * _EPSILON * float(size[-1] + np.abs(self.basis @ coef) @ size[:-1])

    def rounding_by_row(self, coef: Floats) -> Floats:
        """Return the same for each row: it grows with the row's distance from the centre."""
        sizes = np.abs(self.standard[-1])
        for slope, column in zip(self.basis @ coef, self.standard, strict=False):
            sizes += np.abs(slope * column)
        by_row: Floats = self.rounding(coef) + 4 * SCALE_FLOOR * sizes
        return by_row

    def for_equal_weights(self) -> "Design":
        """Return the design in a basis in which unweighted normal equations are accurate."""
        if _is_well_conditioned(self.standard, self.standard[0]):
            return self.unconditioned()
        triangle = _triangle(self.standard, self.standard[0])
        swamped = np.abs(triangle.diagonal()) <= 1e-13 * np.linalg.norm(triangle, axis=0)
        if swamped.any():
            name = self.terms[int(np.argmax(swamped)) - 1]
            message = (
                f"column {name!r} has values so far out that least squares loses every digit; use mm or lts"
            )
            raise InputError(message, column=name)
        return self._in_basis(triangle)

    def unconditioned(self) -> "Design":
        """Return the design with the standardised columns as its basis."""
        return replace(self, data=self.standard, basis=np.eye(self.p))

    def _in_basis(self, triangle: Floats) -> "Design":
        basis = np.linalg.inv(triangle / triangle[0, 0])
        data = np.empty_like(self.standard)
        np.matmul(basis.T, self.standard[:-1], out=data[:-1])
        data[0], data[-1] = 1.0, self.standard[-1]
        return replace(self, data=data, basis=basis)


def make_design(x: Floats, y: Floats, terms: Sequence[str]) -> Design:
    """Standardise complete rows, and refuse too few of them or columns that depend on each other."""
    n, p = len(y), x.shape[1] + 1
    if n <= p + 1:
        raise InputError(f"{p} coefficients need at least {p + 2} complete rows, and there are {n}")
    standard = np.empty((p + 1, n))
    standard[0], standard[-1] = 1.0, y
    for start in range(0, n, _CHUNK_ROWS):
        standard[1:-1, start : start + _CHUNK_ROWS] = x[start : start + _CHUNK_ROWS].T
    with np.errstate(over="ignore", invalid="ignore"):
        centre, spread, tied = _centres_and_spreads(standard, terms)
        standard -= centre[:, None]
        standard /= spread[:, None]
        lengths = np.einsum("ji,ji->i", standard[:-1], standard[:-1])
    if not (lengths.max() < _FARTHEST**2 and np.abs(standard[-1]).max() < _FARTHEST):
        name = ["", *terms, "y"][1 + int(np.argmax(np.abs(standard[1:]).max(axis=1)))]
        raise InputError(f"column {name!r} holds a value over 1e100 times its usual spread", column=name)

    design = Design(tuple(terms), standard, centre, spread, tied, standard, np.eye(p))
    weights = bounded_weights(lengths, p)
    if _is_well_conditioned(standard, weights):
        return design
    triangle = _triangle(standard, weights)
    _check_rank(design, triangle)
    return design._in_basis(triangle)


def bounded_weights(squared_lengths: Floats, p: int) -> Floats:
    """Return weights that pull far rows in: the rank is kept, yet no row can swamp the others."""
    return 1.0 / np.maximum(squared_lengths, 4.0 * p)


def _centres_and_spreads(variables: Floats, terms: Sequence[str]) -> tuple[Floats, Floats, Bools]:
    n = variables.shape[1]
    # Steps of the golden ratio cover the rows evenly and share no period with them.
    rows = (np.arange(_SAMPLE_ROWS) * 0.6180339887498949 % 1.0 * n).astype(np.int64)
    sample = np.sort(variables if n <= _SAMPLE_ROWS else variables[:, rows], axis=1)
    middle = sample.shape[1] // 2
    centre = sample[:, middle].copy()
    spread = np.sort(np.abs(sample - centre[:, None]), axis=1)[:, middle].copy()
    tied = (spread == 0) | (np.count_nonzero(sample[:, 1:] != sample[:, :-1], axis=1) < 2)
    centre[0], spread[0], tied[0] = 0.0, 1.0, False
    # A spread that is mere rounding of the centre would make real differences look enormous.
    for j in np.flatnonzero(spread <= 16 * _EPSILON * np.abs(centre)).tolist():
        gaps = np.abs(variables[j] - centre[j])
        gaps = gaps[gaps > 16 * _EPSILON * abs(centre[j])]
        if not len(gaps) and j <= len(terms):
            name = terms[j - 1]
            message = f"column {name!r} is constant, so it is collinear with the intercept; leave it out"
            raise InputError(message, column=name)
        spread[j] = np.partition(gaps, len(gaps) // 4)[len(gaps) // 4] if len(gaps) else abs(centre[j]) or 1.0
        tied[j] = True
    return centre, spread, tied


def _is_well_conditioned(variables: Floats, weights: Floats) -> bool:
    p = len(variables) - 1
    equations = np.empty((p + 1, p))
    fill_equations(variables, weights, weights, equations)
    squares = equations.diagonal().copy()
    # The solver leaves one over the root of each pivot on the diagonal.
    full_rank = solve_equations(equations, np.empty(p))
    return full_rank and bool((squares * equations.diagonal() ** 2).max() < 1 / _WELL_CONDITIONED)


def _triangle(variables: Floats, weights: Floats) -> Floats:
    """Return R of the weighted predictors' QR decomposition, taking a chunk of rows at a time."""
    triangle = np.empty((0, len(variables) - 1))
    for start in range(0, len(weights), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        chunk = variables[:-1, rows] * np.sqrt(weights[rows])
        triangle = cast(Floats, np.linalg.qr(np.vstack([triangle, chunk.T]), mode="r"))
    return triangle


def _check_rank(design: Design, triangle: Floats) -> None:
    lengths = np.linalg.norm(triangle, axis=0)
    rounding = 8 * _EPSILON * np.cumsum(np.abs(design.centre) / design.spread)[:-1]
    dependent = np.abs(triangle.diagonal()) <= (_COLLINEAR + np.minimum(rounding, 1e-4)) * lengths
    if not dependent.any():
        return
    j = int(np.argmax(dependent))
    shares = np.abs(np.linalg.solve(triangle[:j, :j], triangle[:j, j])) * lengths[:j] / lengths[j]
    others = [repr(term) for term, share in zip(design.terms, shares[1:], strict=False) if share > 1e-5]
    name = design.terms[j - 1]
    message = (
        f"column {name!r} is collinear with {', '.join(others) or 'the intercept'}; leave one of them out"
    )
    raise InputError(message, column=name)
