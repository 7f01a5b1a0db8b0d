"""A user's regression problem, prepared once for any number of methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtri

from depthwatch._inputs import Bools, Floats, as_generator
from depthwatch.regression._design import Design, make_design
from depthwatch.regression._levels import Level, levels_of
from depthwatch.regression._predictors import Encoding, read_rows
from depthwatch.regression._reweighting import NORMAL_MAD
from depthwatch.scatter import robust_scatter

_RARE_LEVEL_ROWS = 5
_ROWS_PER_COEFFICIENT = 5
_SCATTER_ROWS = 20_000  # more would cost more than the fit, and hardly change a distance


@dataclass(frozen=True, slots=True, eq=False)
class Leverage:
    """Each row's robust distance in the continuous predictors, which `columns` names."""

    distances: Floats
    cutoff: float
    columns: tuple[str, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Problem:
    """The design of the complete rows, and which of the input's rows those are."""

    encoding: Encoding
    design: Design
    complete: Bools

    def on_input_rows(self, values: Any, missing: object) -> Any:
        """Spread one value per complete row over the input's rows."""
        if len(values) == len(self.complete):
            return values
        spread = np.full(len(self.complete), missing, dtype=values.dtype)
        spread[self.complete] = values
        return spread

    def leverage(self, *, calibrate: bool) -> Leverage:
        """Return MCD distances. They can cost more than a fit, so they wait until they are asked for."""
        design = self.design
        continuous = [j for j in range(1, design.p) if not design.tied[j]]
        names = tuple(design.terms[j - 1] for j in continuous)
        if not continuous:
            return Leverage(np.zeros(design.n), 1.0, names)
        rows = np.sort(as_generator(None).choice(design.n, min(design.n, _SCATTER_ROWS), replace=False))
        sample = design.standard[np.ix_(np.array(continuous), rows)].T
        found = robust_scatter(sample, calibrate=calibrate)
        centre, cutoff, notes = found.location, found.cutoff, []
        if found.exact_fit:
            notes.append("Most rows' predictors lie on one plane, so leverage is measured column by column.")
            centre, cutoff = np.median(sample, axis=0), float(np.sqrt(chdtri(len(names), 0.025)))
            whitening = np.diag(NORMAL_MAD / np.maximum(np.median(np.abs(sample - centre), axis=0), 1e-3))
        else:
            whitening = np.linalg.inv(np.linalg.cholesky(found.scatter))
        distances = np.empty(design.n)
        for start in range(0, design.n, _SCATTER_ROWS):
            chunk = design.standard[continuous, start : start + _SCATTER_ROWS] - centre[:, None]
            distances[start : start + _SCATTER_ROWS] = np.linalg.norm(whitening @ chunk, axis=0)
        return Leverage(distances, cutoff, names, tuple(notes))

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about the data, whatever the method."""
        design, notes = self.design, []
        if left_out := len(self.complete) - design.n:
            rows = listed([str(row + 1) for row in np.flatnonzero(~self.complete)[:11]])
            count = (
                "1 row with a missing cell was"
                if left_out == 1
                else f"{left_out:,} rows with missing cells were"
            )
            notes.append(f"{count} left out: {rows}.")
        if design.n < _ROWS_PER_COEFFICIENT * design.p:
            notes.append(
                f"{design.n} rows are few for {design.p} coefficients: the outlier flags are unsure."
            )
        if rare := [self._name(level) for level in levels_of(design) if len(level.rows) < _RARE_LEVEL_ROWS]:
            notes.append(
                f"Levels with fewer than {_RARE_LEVEL_ROWS} rows, where an outlier may pass for the level's "
                f"effect: {listed(rare)}."
            )
        return tuple(notes)

    def _name(self, level: Level) -> str:
        if not level.is_baseline:
            return level.term
        baselines = {
            f"{name}={found[1]}": f"{name}={found[0]}" for name, found in self.encoding.levels.items()
        }
        return baselines.get(level.term, f"the baseline of {level.term}")


def prepare(x: Any, y: Any, *, columns: Sequence[str] | None, categorical: Sequence[str]) -> Problem:
    """Encode the input, leave out incomplete rows and standardise the others."""
    return from_numbers(*read_rows(x, y, columns=columns, categorical=categorical))


def from_numbers(encoding: Encoding, x: Floats, y: Floats) -> Problem:
    """Prepare rows that are already encoded."""
    complete = ~np.isnan(y)
    if np.isnan(x).any():
        complete &= ~np.isnan(x).any(axis=1)
    if not complete.all():
        x, y = x[complete], y[complete]
    return Problem(encoding, make_design(x, y, encoding.terms), complete)


def listed(names: Sequence[str]) -> str:
    """Join the first ten names."""
    return ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
