"""Choose which past and present values predict each column, and which columns wander."""

from typing import NamedTuple

import numpy as np

from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.monitor._filter import LAGS, SLOTS, SLOW_WEIGHTS, memories

# A Dickey-Fuller t above this does not rule out a random walk.
_UNIT_ROOT_T = -3.4
# A missed first lag costs many false alarms and a needless one costs little, so it enters easily.
_FIRST_LAG_PENALTY = 4.0
_NEGATIVE_SLOW_FACTOR = 3.0
_MOST_TERMS = 12
# The independent values that a column must be worth, going by its first autocorrelation, to have a level.
_LEAST_SWINGS = 4
_ROWS_PER_TERM = 12
NOTHING = -1


class Structure(NamedTuple):
    """Column j's regressors are terms starts[j]:starts[j + 1], each memory[plus] - memory[minus].

    `minus` may be NOTHING. A wandering column appears only in differences, also as a target.
    """

    starts: Ints
    plus: Ints
    minus: Ints
    wandering: Bools


def term_values(table: Floats, plus: Ints, minus: Ints) -> Floats:
    """Return [term][row] from a table of memories."""
    values = table[plus]
    differenced = minus != NOTHING
    values[differenced] -= table[minus[differenced]]
    return values


def typical_climb(rows: Floats, wandering: Bools) -> Floats:
    """Return each wandering column's mean change per row, and 0 for the others."""
    climbs = np.zeros(rows.shape[1])
    for j in np.flatnonzero(wandering):
        values = rows[~np.isnan(rows[:, j]), j]
        few = min(5, len(values) // 2)
        climbs[j] = (np.median(values[-few:]) - np.median(values[:few])) / (len(values) - few)
    return climbs


def choose_structure(rows: Floats, usable: Bools, constant: Bools) -> Structure:
    """Select terms for each column by BIC, from rows in which only sparse columns are NaN.

    `usable` cells may be targets. Sparse columns take no part in each other's equations or the rest's.
    """
    d, sparse = rows.shape[1], np.isnan(rows).sum(axis=0) > 0
    table = memories(rows, np.zeros(d))
    wandering = np.array([not constant[j] and _wanders(table, j, d, usable[:, j]) for j in range(d)])
    table = memories(rows, typical_climb(rows, wandering))

    shared_plus, shared_minus = _shared_terms(wandering, constant | sparse)
    anywhere = usable.any(axis=1)
    shared = _centred(term_values(table, shared_plus, shared_minus)[:, anywhere])
    shared_gram = shared @ shared.T
    chosen_plus, chosen_minus = [], []
    for j in range(d):
        plus, minus = _own_terms(j, d, bool(wandering[j]))
        kept = usable[anywhere, j]
        own = _centred(term_values(table, plus, minus)[:, anywhere])
        gram = np.block([[own @ own.T, (cross := own @ shared.T)], [cross.T, shared_gram]])
        if not kept.all():
            dropped = np.vstack([own[:, ~kept], shared[:, ~kept]])
            total = dropped.sum(axis=1)
            gram -= dropped @ dropped.T + np.outer(total, total) / max(1, kept.sum())

        # Of the current row only earlier columns are known; a column's own past is in `own` already.
        n = int(kept.sum())
        allowed = ~sparse[j] & (shared_plus % d != j) & ((shared_plus >= d) | (shared_plus < j))
        search_cost = np.log(max(n, 2)) + 2 * np.log(max(1.0, allowed.sum() / 3))
        penalty = np.concatenate([_own_penalty(len(plus), n), np.where(allowed, search_cost, np.inf)])
        plus, minus = np.concatenate([plus, shared_plus]), np.concatenate([minus, shared_minus])
        # Taking out the mean makes a slow average of plain noise look like a negative predictor, which
        # would then magnify the error in that mean. So such a term must be clearer than the others.
        slow = slice(len(own) - len(SLOW_WEIGHTS), len(own))
        penalty[slow] *= np.where((gram[0, slow] < 0) & ~wandering[j], _NEGATIVE_SLOW_FACTOR, 1.0)
        # Starting from its own past, a column tied to the others' levels would never find that tie.
        tie, _ = _select(gram, np.where((plus < d) & (minus == NOTHING), penalty, np.inf), n, [])
        tried = [_select(gram, penalty, n, start) for start in ([[], tie] if tie else [[]])]
        chosen = [] if constant[j] else min(tried, key=lambda found: found[1])[0]
        chosen_plus.append(plus[chosen])
        chosen_minus.append(minus[chosen])
    starts = np.cumsum([0, *map(len, chosen_plus)])
    return Structure(starts, np.concatenate(chosen_plus), np.concatenate(chosen_minus), wandering)


def _own_terms(j: int, d: int, wandering: bool) -> tuple[Ints, Ints]:
    """Return the column's target, then the terms from its own past."""
    sources = np.arange(SLOTS) * d + j
    if wandering:
        return np.delete(sources, 1), np.full(SLOTS - 1, d + j)
    return sources, np.full(SLOTS, NOTHING)


def _shared_terms(wandering: Bools, apart: Bools) -> tuple[Ints, Ints]:
    """Return what a column offers the others: its present and previous change and, if it has one, level."""
    d = len(wandering)
    moving, steady = np.flatnonzero(~apart), np.flatnonzero(~apart & ~wandering)
    plus = np.concatenate([steady, steady + d, moving, moving + d])
    minus = np.concatenate([np.full(2 * len(steady), NOTHING), moving + d, moving + 2 * d])
    return plus, minus


def _own_penalty(count: int, n: int) -> Floats:
    penalty = np.full(count, np.log(max(n, 2)) + 1.0)
    penalty[:2] = np.inf, _FIRST_LAG_PENALTY
    return penalty


def _wanders(table: Floats, j: int, d: int, usable: Bools) -> bool:
    """The augmented Dickey-Fuller test, on those of the column's own terms that BIC keeps."""
    n = int(usable.sum())
    if n <= LAGS:
        return False
    moves, spread = np.var(table[j, usable] - table[d + j, usable]), np.var(table[j, usable])
    # A level that drifts less than the column jitters is still a level worth watching.
    if moves > spread:
        return False
    # One smooth dip and recovery can pass the test, but shows too few swings to promise another return.
    if n * moves < 4 * _LEAST_SWINGS * spread:
        return True
    own = _centred(table[j::d][:, usable])
    gram = own @ own.T
    chosen, _ = _select(gram, _own_penalty(SLOTS, n), n, [])
    if not chosen:
        return False
    inverse = np.linalg.pinv(gram[np.ix_(chosen, chosen)], hermitian=True)
    coefficients = inverse @ gram[chosen, 0]
    variance = max(gram[0, 0] - coefficients @ gram[chosen, 0], 1e-10 * gram[0, 0]) / (n - len(chosen))
    return bool(coefficients.sum() - 1 > _UNIT_ROOT_T * np.sqrt(variance * max(inverse.sum(), 0.0)))


def _centred(values: Floats) -> Floats:
    centred: Floats = values - values.sum(axis=1, keepdims=True) / max(1, values.shape[1])
    return centred


def _select(gram: Floats, penalty: Floats, n: int, start: list[int]) -> tuple[list[int], float]:
    """Regress variable 0 stepwise on the others, from cross-products over n rows. Return them and the BIC."""
    negligible = 1e-10 * np.diag(gram) + 1e-300
    chosen = list(start)
    for _ in range(2 * _MOST_TERMS):
        rows = gram[chosen]
        inverse = np.linalg.inv(rows[:, chosen] + np.diag(negligible[chosen] / 100))
        fits = inverse @ rows
        unexplained = np.diag(gram) - np.sum(rows * fits, axis=0)
        error = max(unexplained[0], 0.0) + negligible[0]
        loss = n * np.log1p(fits[:, 0] ** 2 / np.diag(inverse) / error) - penalty[chosen]
        if chosen and loss.min() < -1e-6:
            del chosen[int(loss.argmin())]
            continue
        if len(chosen) >= min(_MOST_TERMS, n // _ROWS_PER_TERM):
            break
        useful = unexplained > 100 * negligible
        explained = (gram[0] - fits[:, 0] @ rows) ** 2 / np.where(useful, unexplained, np.inf)
        gain = -n * np.log(np.maximum(error - explained, negligible[0]) / error) - penalty
        if gain.max() <= 0:
            break
        chosen.append(int(gain.argmax()))
    return sorted(chosen), float(n * np.log(error) + penalty[chosen].sum())
