"""Fit the model of a reference, without being misled by its outliers and missing cells."""

from typing import Any, NamedTuple

import numpy as np

from depthwatch._compile import kernel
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
# Real columns that wander also change their slope, which should not pass for a change of scale or dynamics.
_TRACKING = np.array([[1.0], [0.12]])
# The echoes tried for the other columns, as (lasting, joining); the first is none.
_ECHOES = np.array(
    [(0.0, 0.0)]
    + [(a, a * share) for a in (0.5, 0.8, 0.9, 0.97) for share in (0.06, 0.12, 0.25, 0.45, 0.7, 1.0)]
).T.copy()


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
    echo = np.zeros((3, d))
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
        combination = _least_squares(values)
        echo[:, j], variance = _fit_echo(combination @ values, bool(structure.wandering[j]), floors[j])
        for _ in range(2 if echo[1, j] and not structure.wandering[j] else 0):
            # Errors that last mislead plain least squares, so fit again on what the echo leaves.
            combination = _least_squares(_without_echo(values, echo[0, j], echo[1, j]))
            echo[:, j], variance = _fit_echo(combination @ values, False, floors[j])
        # New rows fit worse than the ones fitted, by this factor on average.
        optimism = (n + size) / (n - size)
        sd[j] = max(sd[j], np.sqrt(variance * optimism))
        intercept[j] = -combination @ means
        np.add.at(coefficients[j], plus[1:], combination[1:])
        np.subtract.at(coefficients[j], minus[minus != NOTHING], combination[minus != NOTHING])
    unsettled = np.var(table[:d] - table[-d:], axis=1) / 2
    return _assemble(coefficients, intercept, sd, drift, echo, unsettled)


def _least_squares(values: Floats) -> Floats:
    """Return the weights, -1 for the first of the centred `values`, whose weighted sum is smallest."""
    gram = values @ values.T
    ridge = np.diag(1e-12 * np.diag(gram)[1:] + 1e-30)
    return np.append(-1.0, np.linalg.solve(gram[1:, 1:] + ridge, gram[1:, 0]))


@kernel
def _without_echo(values: Floats, lasting: float, joining: float) -> Floats:
    errors = np.empty_like(values)
    for i in range(len(values)):
        lean = 0.0
        for t in range(values.shape[1]):
            errors[i, t] = values[i, t] - lean
            lean = lasting * lean + joining * errors[i, t]
    return errors


def _fit_echo(residuals: Floats, wandering: bool, floor: float) -> tuple[tuple[float, float, float], float]:
    """Return the echo that BIC chooses for an equation's residuals, and the variance that it leaves."""
    n = len(residuals)
    echoes = _TRACKING if wandering else _ECHOES
    variances = _echo_errors(residuals, echoes)
    if wandering:
        return (*echoes[:, 0], 0.1 * variances[0]), variances[0]
    costs = n * np.log(np.maximum(variances, floor**2)) + (np.log(n) + 3) * (echoes[1] > 0)
    best = costs.argmin()
    return (*echoes[:, best], 2 * (variances[0] - variances[best])), variances[best]


@kernel
def _echo_errors(residuals: Floats, echoes: Floats) -> Floats:
    leans, totals = np.zeros(echoes.shape[1]), np.zeros(echoes.shape[1])
    for residual in residuals:
        for i in range(len(leans)):
            error = residual - leans[i]
            totals[i] += error * error / len(residuals)
            leans[i] = echoes[0, i] * leans[i] + echoes[1, i] * error
    return totals


def _assemble(
    coefficients: Floats, intercept: Floats, sd: Floats, drift: Floats, echo: Floats, unsettled: Floats
) -> Model:
    """Build a model, as yet without cuts, from its [column][source] coefficients."""
    d = len(sd)
    by_slot = coefficients.reshape(d, SLOTS, d)
    now = ((np.eye(d) - by_slot[:, 0]) / sd[:, None]).T
    shocks = np.linalg.inv(now.T)
    own_past = np.diag(shocks @ (by_slot[:, 1:].sum(axis=1) / sd[:, None]))
    slot_in_use = np.any(by_slot != 0, axis=0) * np.minimum(np.arange(SLOTS), LAGS)[:, None]
    # A column's forecast also waits for the columns that it is computed from.
    reach = np.max(np.any(by_slot != 0, axis=2) * np.minimum(np.arange(SLOTS), LAGS), axis=1)
    return Model(
        **sparse_terms(coefficients),
        intercept=intercept,
        sd=sd,
        now=np.ascontiguousarray(now),
        precision=now @ now.T,
        spread=np.linalg.norm(shocks, axis=1),
        persistence=np.minimum(own_past**2, 1.0),
        drift=drift,
        echo=echo,
        unsettled=unsettled,
        warm_up=np.maximum(slot_in_use.max(axis=0), reach),
        cuts=np.full(2, np.inf),
    )


def sparse_terms(coefficients: Floats) -> dict[str, Any]:
    """Return the fields of a model that hold [column][source] coefficients."""
    equations, sources = np.nonzero(coefficients)
    starts = np.searchsorted(equations, np.arange(len(coefficients) + 1))
    return {
        "starts": starts,
        "sources": np.ascontiguousarray(sources),
        "weights": coefficients[equations, sources],
    }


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
    lasting, joining = model.echo[:2] * ~wandering
    kept = (1 - lasting) / (1 - lasting + joining)
    return np.ascontiguousarray((effects * (kept / model.sd)[:, None]).T)


def _usable(unknown: Bools, wild: Bools, replaced: Bools) -> Bools:
    """Targets are known cells of ordinary rows, with a past and a real row just before."""
    rows = ~wild & np.append(False, ~replaced[:-1])
    rows[: min(3 * LAGS, len(rows) // 10)] = False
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
