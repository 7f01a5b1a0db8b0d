"""Fit the model of a reference, without being misled by its outliers and missing cells."""

from typing import NamedTuple

import numpy as np

from depthwatch._inputs import Bools, Floats
from depthwatch.monitor._columns import Columns, robust_spread
from depthwatch.monitor._filter import (
    BLANK,
    FOLLOWED,
    LAGS,
    SLOTS,
    SLOW_WEIGHTS,
    WILD,
    Filtered,
    Model,
    filter_afresh,
    memories,
)
from depthwatch.monitor._structure import NOTHING, Structure, choose_structure, term_values, typical_climb

_LEAST_CELL_CUT = 4.5
# No innovation is taken as finer than this share of a discrete column's step, or of any column's moves.
_QUANTUM_SHARE = 0.4
_FINEST = 1e-3


class Fit(NamedTuple):
    """A model, and the reference as it sees it."""

    structure: Structure
    model: Model
    floors: Floats
    filtered: Filtered
    mended: Floats  # the rows, with outliers and missing cells replaced


def fit_model(rows: Floats, columns: Columns, patience: int) -> Fit:
    """Alternate between fitting the rows that look ordinary and judging the rows by the fit."""
    missing = np.isnan(rows)
    suspect = _suspect_rows(rows)
    mended = _carry_forward(np.where(suspect[:, None], np.nan, rows))
    moves = np.sqrt(np.mean(np.diff(mended, axis=0) ** 2, axis=0))
    floors = np.maximum(_QUANTUM_SHARE * columns.quantum, _FINEST * np.clip(moves, 1e-6, 1.0))
    floors[columns.constant] = 1.0
    wild = replaced = suspect
    for _ in range(3):
        usable = _usable(missing | columns.constant, wild, replaced)
        structure = choose_structure(mended, usable, columns.constant)
        model = estimate(structure, mended, usable, floors)
        model, filtered = _with_cuts(model, rows, patience, columns.constant)
        wild, replaced = filtered.verdicts == WILD, passing_outliers(filtered)
        mended = _carry_forward(np.where(missing | replaced[:, None], filtered.forecasts, rows))
    return Fit(structure, model, floors, filtered, mended)


def refit_model(fit: Fit, rows: Floats, constant: Bools, patience: int) -> Fit:
    """Estimate the same terms from other rows, which the fitted model is close enough to vet."""
    vetted = filter_afresh(fit.model, rows, patience)
    wild, replaced = vetted.verdicts == WILD, passing_outliers(vetted)
    mended = np.where(replaced[:, None] & ~np.isnan(vetted.forecasts), vetted.forecasts, rows)
    usable = _usable(np.broadcast_to(constant, rows.shape), wild, replaced)
    model = estimate(fit.structure, mended, usable, fit.floors)._replace(cuts=fit.model.cuts)
    return Fit(fit.structure, model, fit.floors, filter_afresh(model, rows, patience), mended)


def passing_outliers(filtered: Filtered) -> Bools:
    """Return the wild rows that left no trace in the row after them."""
    passing: Bools = (filtered.verdicts == WILD) & np.append(filtered.verdicts[1:] != FOLLOWED, True)
    return passing


def estimate(structure: Structure, rows: Floats, usable: Bools, floors: Floats) -> Model:
    """Fit each column's equation by least squares on its usable rows."""
    d = rows.shape[1]
    drift = typical_climb(rows, structure.wandering)
    table = memories(rows, drift)
    coefficients, intercept, sd = np.zeros((d, SLOTS * d)), np.zeros(d), floors.copy()
    for j in range(d):
        terms = slice(structure.starts[j], structure.starts[j + 1])
        plus = np.append(j, structure.plus[terms])
        minus = np.append(d + j if structure.wandering[j] else NOTHING, structure.minus[terms])
        values = term_values(table, plus, minus).compress(usable[:, j], axis=1)
        n, size = values.shape[1], len(plus)
        if n <= size:
            sd[j] = max(sd[j], 1.0)
            continue
        means = values.mean(axis=1)
        values -= means[:, None]
        gram = values @ values.T
        ridge = np.diag(1e-12 * np.diag(gram)[1:] + 1e-30)
        combination = np.append(-1.0, np.linalg.solve(gram[1:, 1:] + ridge, gram[1:, 0]))
        # New rows fit worse than the ones fitted, by this factor on average.
        optimism = (n + size) / (n - size)
        sd[j] = max(sd[j], np.sqrt(np.mean((combination @ values) ** 2) * optimism))
        intercept[j] = -combination @ means
        np.add.at(coefficients[j], plus[1:], combination[1:])
        np.subtract.at(coefficients[j], minus[minus != NOTHING], combination[minus != NOTHING])
    return assemble(coefficients, intercept, sd, drift)


def assemble(coefficients: Floats, intercept: Floats, sd: Floats, drift: Floats) -> Model:
    """Build a model, as yet without cuts, from its [column][source] coefficients."""
    d = len(sd)
    equations, sources = np.nonzero(coefficients)
    by_slot = coefficients.reshape(d, SLOTS, d)
    now = ((np.eye(d) - by_slot[:, 0]) / sd[:, None]).T
    previous = by_slot[:, 1] + np.tensordot(SLOW_WEIGHTS, by_slot[:, LAGS + 1 :], axes=(0, 1))
    shocks = np.linalg.inv(now.T)
    own_past = np.diag(shocks @ (by_slot[:, 1:].sum(axis=1) / sd[:, None]))
    slot_in_use = np.any(by_slot != 0, axis=0) * np.minimum(np.arange(SLOTS), LAGS)[:, None]
    # A column's forecast also waits for the columns that it is computed from.
    reach = np.max(np.any(by_slot != 0, axis=2) * np.minimum(np.arange(SLOTS), LAGS), axis=1)
    return Model(
        starts=np.searchsorted(equations, np.arange(d + 1)),
        sources=np.ascontiguousarray(sources),
        weights=coefficients[equations, sources],
        intercept=intercept,
        sd=sd,
        now=np.ascontiguousarray(now),
        before=np.ascontiguousarray((previous / sd[:, None]).T),
        precision=now @ now.T,
        spread=np.linalg.norm(shocks, axis=1),
        persistence=np.minimum(own_past**2, 1.0),
        drift=drift,
        warm_up=np.maximum(slot_in_use.max(axis=0), reach),
        cuts=np.full(2, np.inf),
    )


def coefficients_of(model: Model) -> Floats:
    """Return the model's weights as [column][slot][column]."""
    d = len(model.sd)
    coefficients = np.zeros((d, SLOTS * d))
    coefficients[np.repeat(np.arange(d), np.diff(model.starts)), model.sources] = model.weights
    return coefficients.reshape(d, SLOTS, d)


def lasting_effects(model: Model, wandering: Bools) -> Floats:
    """Return [j]: the innovations' mean once column j is one unit higher or, if it wanders, climbs by one."""
    d = len(model.sd)
    response = -coefficients_of(model)
    response[:, 0] += np.eye(d)
    rows_back = np.concatenate([np.arange(LAGS + 1), 1 / np.array(SLOW_WEIGHTS)])
    effects: Floats = np.where(
        wandering, -np.tensordot(rows_back, response, axes=(0, 1)), response.sum(axis=1)
    )
    return np.ascontiguousarray((effects / model.sd[:, None]).T)


def _usable(unknown: Bools, wild: Bools, replaced: Bools) -> Bools:
    """Targets are known cells of ordinary rows, with a past and a real row just before."""
    rows = ~wild & np.append(False, ~replaced[:-1])
    rows[: min(LAGS, len(rows) // 10)] = False
    return rows[:, None] & ~unknown


def _with_cuts(model: Model, rows: Floats, patience: int, constant: Bools) -> tuple[Model, Filtered]:
    """Set where rows turn wild: first as for normal innovations, then from the innovations seen."""
    d = max(1, int(np.sum(~constant)))
    least_radius = np.sqrt(d - 0.6) + 2.3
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
    held = _carry_forward(rows)
    padded = np.pad(held, ((2, 2), (0, 0)), mode="reflect")
    neighbours = np.median([padded[:-4], padded[1:-3], padded[3:-1], padded[4:]], axis=0)
    spikes = held - neighbours
    spikes /= [robust_spread(column) or 1.0 for column in spikes.T]
    suspect = np.zeros(len(rows), dtype=bool)
    for deviations in (held, spikes):
        radii = np.linalg.norm(np.where(np.isnan(rows), 0.0, deviations), axis=1)
        suspect |= radii > max(_gross(radii), _LEAST_CELL_CUT)
    return suspect


def _carry_forward(rows: Floats) -> Floats:
    """Fill each missing cell from the last value above it, or else the first below it."""
    known = ~np.isnan(rows)
    last = np.maximum.accumulate(np.where(known, np.arange(len(rows))[:, None], known.argmax(axis=0)), axis=0)
    return np.nan_to_num(np.take_along_axis(rows, last, axis=0))
