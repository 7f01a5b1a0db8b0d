"""Fit the model of a reference, without being misled by its outliers and missing cells."""

from typing import NamedTuple

import numpy as np

from depthwatch._inputs import Bools, Floats
from depthwatch.monitor._columns import Columns, robust_spread
from depthwatch.monitor._equations import estimate, optimism_of
from depthwatch.monitor._filter import (
    BLANK,
    FOLLOWED,
    LAGS,
    WILD,
    Filtered,
    Model,
    filter_afresh,
)
from depthwatch.monitor._structure import Structure, choose_structure

_LEAST_CELL_CUT = 4.5
# No innovation is taken as finer than this share of a discrete column's step, or of any column's moves.
_QUANTUM_SHARE = 0.4
_FINEST = 1e-3
_FEW_TERMS = 8
_FOLDS = 4
# A column missing from more than this share of the reference reports at a slower pace of its own.
_SPARSE = 0.4
_ENOUGH_COMPLETE = 0.3


class Fit(NamedTuple):
    """A model, and the reference as it sees it."""

    structure: Structure
    model: Model
    floors: Floats
    filtered: Filtered
    mended: Floats  # the rows, with outliers and missing cells replaced
    optimism: Floats  # how much larger each squared innovation will be on new rows


def fit_model(rows: Floats, columns: Columns, patience: int) -> Fit:
    """Alternate between fitting the rows that look ordinary and judging the rows by the fit."""
    resting = np.isnan(rows) & (np.isnan(rows).mean(axis=0) > _SPARSE)
    suspect = _suspect_rows(rows)
    mended = carry_forward(np.where(suspect[:, None], np.nan, rows))
    moves = np.sqrt(np.mean(np.diff(mended, axis=0) ** 2, axis=0))
    floors = np.maximum(_QUANTUM_SHARE * columns.quantum, _FINEST * np.clip(moves, 1e-6, 1.0))
    floors[columns.constant] = 1.0
    # Guessed cells blur the ties between columns, so rows with any are left out if enough others remain.
    gappy = np.any(np.isnan(rows) & ~resting, axis=1)
    gappy &= np.mean(~gappy[1:] & ~gappy[:-1]) > _ENOUGH_COMPLETE
    wild = replaced = suspect
    for _ in range(3):
        usable = _usable(np.isnan(rows) | columns.constant, wild | gappy, replaced | gappy)
        timed = np.where(resting, np.nan, mended)
        structure = choose_structure(timed, usable, columns.constant)
        model, filtered = _with_cuts(
            estimate(structure, timed, usable, floors), rows, patience, columns.constant
        )
        wild, replaced = filtered.verdicts == WILD, passing_outliers(filtered)
        mended = _mend(rows, filtered, resting)
    optimism = optimism_of(structure, usable)
    if len(structure.plus) > _FEW_TERMS:
        optimism = np.maximum(optimism, _searched_optimism(timed, usable, columns.constant, floors, patience))
    return Fit(structure, model, floors, filtered, mended, optimism)


def refit_model(fit: Fit, rows: Floats, constant: Bools, patience: int) -> Fit:
    """Estimate the same terms from other rows, which the fitted model is close enough to vet.

    Only sparse columns may have missing cells.
    """
    vetted, resting = filter_afresh(fit.model, rows, patience), np.isnan(rows)
    mended = _mend(rows, vetted, resting)
    usable = _usable(resting | constant, vetted.verdicts == WILD, passing_outliers(vetted))
    model = estimate(fit.structure, np.where(resting, np.nan, mended), usable, fit.floors)
    model = model._replace(cuts=fit.model.cuts)
    filtered = filter_afresh(model, rows, patience)
    return Fit(fit.structure, model, fit.floors, filtered, mended, optimism_of(fit.structure, usable))


def _mend(rows: Floats, filtered: Filtered, resting: Bools) -> Floats:
    """Put forecasts in place of outliers and missing cells; a sparse column holds its last value."""
    unknown = np.isnan(rows) | passing_outliers(filtered)[:, None]
    mended = np.where(resting, np.nan, np.where(unknown, filtered.forecasts, rows))
    return carry_forward(mended) if np.isnan(mended).any() else mended


def passing_outliers(filtered: Filtered) -> Bools:
    """Return the wild rows that left no trace in the row after them."""
    passing: Bools = (filtered.verdicts == WILD) & np.append(filtered.verdicts[1:] != FOLLOWED, True)
    return passing


def _searched_optimism(rows: Floats, usable: Bools, constant: Bools, floors: Floats, patience: int) -> Floats:
    """Cross-validate the whole search: terms picked from many flatter the fit more than their number says."""
    fold = np.arange(len(rows))[:, None] * _FOLDS // len(rows)
    held_out, fitted = np.full((2, rows.shape[1]), 1e-9)
    for part in range(_FOLDS):
        training = usable & (fold != part)
        model = estimate(choose_structure(rows, training, constant), rows, training, floors)
        squares = np.minimum(filter_afresh(model, rows, patience).innovations ** 2, _LEAST_CELL_CUT**2)
        held_out += np.sum(squares, axis=0, where=usable & ~training) * model.sd**2
        fitted += np.sum(squares, axis=0, where=training) * model.sd**2 / (_FOLDS - 1)
    # The full fit has more rows than a fold's.
    factors: Floats = 1 + (np.minimum(held_out / fitted, 2.0) - 1) * (_FOLDS - 1) / _FOLDS
    return factors


def _usable(unknown: Bools, wild: Bools, replaced: Bools) -> Bools:
    """Targets are known cells of ordinary rows, with a past and a real row just before."""
    rows = ~wild & np.append(False, ~replaced[:-1])
    rows[: min(3 * LAGS, len(rows) // 10)] = False
    usable: Bools = rows[:, None] & ~unknown
    return usable


def _with_cuts(model: Model, rows: Floats, patience: int, constant: Bools) -> tuple[Model, Filtered]:
    """Set where rows turn wild: first as for normal innovations, then from the innovations seen."""
    d = max(1, int(np.sum(~constant)))
    # With more columns gross outliers lie further out, so the cut can let more of a wider spread through.
    least_radius = np.sqrt(d - 0.6) + 2.3 + 0.8 * min(1.0, (d - 1) / 8)
    model = model._replace(cuts=np.array([(least_radius + 1) ** 2, np.inf]))
    filtered = filter_afresh(model, rows, patience)
    z = filtered.innovations[filtered.verdicts != BLANK]
    if len(z):
        radius = max(_gross(np.linalg.norm(z, axis=1)), least_radius)
        model = model._replace(
            cuts=np.array([radius**2, max(_gross(np.abs(z).max(axis=1)), _LEAST_CELL_CUT)])
        )
    return model, filter_afresh(model, rows, patience)


def _gross(sizes: Floats) -> float:
    median, upper = np.quantile(sizes, [0.5, 0.8])
    return float(median + 4 * (upper - median))


def _suspect_rows(rows: Floats) -> Bools:
    """Without a model yet, suspect the rows far from the centre and those far from their neighbours."""
    held = carry_forward(rows)
    padded = np.pad(held, ((2, 2), (0, 0)), mode="reflect")
    neighbours = np.median([padded[:-4], padded[1:-3], padded[3:-1], padded[4:]], axis=0)
    spikes = held - neighbours
    spikes /= [robust_spread(column) or 1.0 for column in spikes.T]
    suspect = np.zeros(len(rows), dtype=bool)
    for deviations in (held, spikes):
        radii = np.linalg.norm(np.where(np.isnan(rows), 0.0, deviations), axis=1)
        suspect |= radii > max(_gross(radii), _LEAST_CELL_CUT)
    return suspect


def carry_forward(rows: Floats) -> Floats:
    """Fill each missing cell from the last value above it, or else the first below it."""
    known = ~np.isnan(rows)
    last = np.maximum.accumulate(np.where(known, np.arange(len(rows))[:, None], known.argmax(axis=0)), axis=0)
    return np.nan_to_num(np.take_along_axis(rows, last, axis=0))
