"""Estimate the model's equations, and read off what they imply."""

from typing import Any

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats
from depthwatch.monitor._filter import LAGS, SLOTS, SLOW_WEIGHTS, Model, memories
from depthwatch.monitor._structure import NOTHING, Structure, term_values, typical_climb

# Real columns that wander also change their slope, which should not pass for a change of scale or dynamics.
_TRACKING = np.array([[1.0], [0.12]])
# The echoes tried for the other columns, as (lasting, joining); the first is none.
_ECHOES = np.array(
    [(0.0, 0.0)]
    + [(a, a * share) for a in (0.5, 0.8, 0.9, 0.97) for share in (0.06, 0.12, 0.25, 0.45, 0.7, 1.0)]
).T.copy()


def estimate(structure: Structure, rows: Floats, usable: Bools, floors: Floats) -> Model:
    """Fit each column's equation by least squares on its usable rows."""
    d = rows.shape[1]
    drift = typical_climb(rows, structure.wandering)
    table = memories(rows, drift)
    coefficients, intercept, sd = np.zeros((d, SLOTS * d)), np.zeros(d), floors.copy()
    echo, optimism = np.zeros((3, d)), optimism_of(structure, usable)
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
            combination = _least_squares(without_echo(values, echo[0, j], echo[1, j]))
            echo[:, j], variance = _fit_echo(combination @ values, False, floors[j])
        sd[j] = max(sd[j], np.sqrt(variance * optimism[j]))
        intercept[j] = -combination @ means
        np.add.at(coefficients[j], plus[1:], combination[1:])
        np.subtract.at(coefficients[j], minus[minus != NOTHING], combination[minus != NOTHING])
    unsettled = np.var(table[:d] - table[-d:], axis=1) / 2
    return _assemble(coefficients, intercept, sd, drift, echo, unsettled, np.isnan(rows).sum(axis=0) > 0)


def optimism_of(structure: Structure, usable: Bools) -> Floats:
    """Return by what factor each equation's variance on new rows exceeds that on the rows fitted."""
    n, size = usable.sum(axis=0), np.diff(structure.starts) + 1
    factors: Floats = np.where(n > size, (n + size) / np.maximum(n - size, 1), 1.0)
    return factors


def _least_squares(values: Floats) -> Floats:
    """Return the weights, -1 for the first of the centred `values`, whose weighted sum is smallest."""
    gram = values @ values.T
    ridge = np.diag(1e-12 * np.diag(gram)[1:] + 1e-30)
    return np.append(-1.0, np.linalg.solve(gram[1:, 1:] + ridge, gram[1:, 0]))


@kernel
def without_echo(values: Floats, lasting: float, joining: float) -> Floats:
    """Return what is left of each row of `values` once the echo of its past is taken off."""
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
    coefficients: Floats,
    intercept: Floats,
    sd: Floats,
    drift: Floats,
    echo: Floats,
    unsettled: Floats,
    sparse: Bools,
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
        sparse=sparse,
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
