"""The kernels that run the model: rows to innovations, robustly, and innovations to rows.

The model's memory is one flat vector, [slot][column]. Slot 0 is the current row, the next `LAGS`
slots are the rows before it, and the last ones are slowly moving averages.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats, Ints

LAGS = 8
SLOW_WEIGHTS = (0.25, 0.06)
SLOTS = 1 + LAGS + len(SLOW_WEIGHTS)

# What the filter made of a row. FOLLOWED is ordinary, given that the wild row before it was real.
ORDINARY, WILD, FOLLOWED, BLANK = 0, 1, 2, 3


class Model(NamedTuple):
    """Column j is intercept[j] + sum of weights * memory[sources] + sd[j] * innovation j.

    Its terms are starts[j]:starts[j + 1], and may use the current values of earlier columns. So
    innovations are uncorrelated, and near-exact relations between columns are kept.
    """

    starts: Ints
    sources: Ints
    weights: Floats
    intercept: Floats
    sd: Floats
    now: Floats  # [j]: how the innovations move with column j's current value
    before: Floats  # [j]: how they move with its previous value
    precision: Floats  # now @ now.T
    spread: Floats  # the standard deviation of each column's one-step forecast error
    persistence: Floats  # the share of an error's variance that is left a row later
    drift: Floats  # a wandering column's climb per row
    warm_up: Ints  # the rows needed before a column can be forecast
    cuts: Floats  # a row is wild beyond this squared radius, or with one innovation beyond this size


class FilterState(NamedTuple):
    """The filter's memory."""

    tracks: Floats  # [0] has wild rows replaced by forecasts, [1] keeps them, in case they were real
    doubt: Floats  # the error variance of each column's previous value
    age: Ints  # rows since the column's memory was started
    gap: Ints  # rows since it last had a value
    apart: Ints  # [0]: rows for which the tracks have differed


class Filtered(NamedTuple):
    """Per row and column: the innovation, whether it is informative, and the forecast or NaN."""

    innovations: Floats
    solid: Bools
    forecasts: Floats
    verdicts: NDArray[np.int8]


def fresh_state(d: int) -> FilterState:
    """Return the state before any row."""
    counters = (np.zeros(size, dtype=np.int64) for size in (d, d, 1))
    return FilterState(np.zeros((2, SLOTS * d)), np.zeros(d), *counters)


def empty_filtered(n: int, d: int) -> Filtered:
    """Return room for the results of n rows."""
    return Filtered(np.empty((n, d)), np.empty((n, d), np.bool_), np.empty((n, d)), np.empty(n, np.int8))


def filter_afresh(model: Model, rows: Floats, patience: int) -> Filtered:
    """Filter rows that follow nothing."""
    filtered = empty_filtered(*rows.shape)
    filter_rows(model, fresh_state(rows.shape[1]), rows, patience, filtered)
    return filtered


@kernel
def filter_rows(model: Model, state: FilterState, rows: Floats, patience: int, out: Filtered) -> None:
    """Turn rows into innovations. A new level is believed once `patience` rows have kept to it."""
    starts, sources, weights, intercept, sd = model[:5]
    tracks, doubt, age, gap, apart = state
    d = rows.shape[1]
    work = np.zeros((3, d))
    filled, rival, no_shock = work[0], work[1], work[2]
    absent = np.empty(d, np.int64)
    factor = np.empty((d, d))
    for t in range(len(rows)):
        row, z, forecast = rows[t], out.innovations[t], out.forecasts[t]
        n_absent = 0
        for j in range(d):
            if row[j] == row[j] and gap[j] > LAGS:
                age[j] = 0
            out.solid[t, j] = row[j] == row[j] and age[j] >= model.warm_up[j]
            if not out.solid[t, j]:
                absent[n_absent] = j
                n_absent += 1

        best, verdict = 0, WILD
        for track in range(2 if apart[0] else 1):
            memory = tracks[track]
            trial = rival if track else z
            _next_row(starts, sources, weights, intercept, sd, memory, no_shock)
            for j in range(d):
                if track == 0:
                    forecast[j] = memory[j]
                if out.solid[t, j]:
                    memory[j] = row[j]
            for j in range(d):
                error = memory[j] - intercept[j]
                for term in range(starts[j], starts[j + 1]):
                    error -= weights[term] * memory[sources[term]]
                trial[j] = error / sd[j]
            if n_absent:
                _explain_by_absent(
                    model.now, model.precision, absent[:n_absent], factor, trial, memory, filled
                )
            radius = largest = 0.0
            for j in range(d):
                if doubt[j] > 0.0 and (track == 0 or gap[j] > 0):
                    _discount(model.before[j], doubt[j], trial)
            for j in range(d):
                radius += trial[j] ** 2
                largest = max(largest, abs(trial[j]))
            if radius <= model.cuts[0] and largest <= model.cuts[1]:
                best, verdict = track, FOLLOWED if track else ORDINARY
                break
        if best:
            for j in range(d):
                z[j] = rival[j]
        out.verdicts[t] = BLANK if n_absent == d else verdict

        # Believe the row on track 0 only if it was ordinary there.
        apart[0] = 0 if verdict == ORDINARY else apart[0] + 1
        restart = apart[0] >= 2 * patience
        for j in range(d):
            present, trusted = row[j] == row[j], out.solid[t, j]
            doubted = verdict != ORDINARY and trusted
            if doubted or not present:
                doubt[j] = model.spread[j] ** 2 + model.persistence[j] * doubt[j]
                tracks[1, j] = row[j] if present else tracks[best, j]
                tracks[0, j] = tracks[0, j] if verdict == ORDINARY else forecast[j]
            else:
                doubt[j] = 0.0
                tracks[0, j] = tracks[1, j] = row[j]
            if not trusted or (gap[j] > 0 and model.warm_up[j] > 0):
                forecast[j] = forecast[j] if not present else np.nan
            gap[j] = 0 if present else gap[j] + 1
            if restart and present:
                age[j], doubt[j], tracks[0, j] = 0, 0.0, row[j]
        for i in range(n_absent):
            # What the other columns tell of an absent cell narrows the doubt about it, and spoils their scale.
            j = absent[i]
            doubt[j] = max(0.0, doubt[j] - model.spread[j] ** 2 + 1.0 / factor[i, i] ** 2) if gap[j] else 0.0
            for k in range(d):
                if model.now[j, k] ** 2 > 0.05 * model.precision[j, j]:
                    out.solid[t, k] = False
        if apart[0] == 1:
            for i in range(d, tracks.shape[1]):
                tracks[1, i] = tracks[0, i]
        for track in range(2 if apart[0] else 1):
            remember(tracks[track], age, model.drift)
        for j in range(d):
            age[j] += age[j] > 0 or row[j] == row[j]
        if restart:
            apart[0] = 0
        elif verdict == FOLLOWED and apart[0] >= patience:
            for i in range(tracks.shape[1]):
                tracks[0, i] = tracks[1, i]
            for j in range(d):
                doubt[j] = doubt[j] if gap[j] else 0.0
            apart[0] = 0


@kernel
def generate_rows(model: Model, memory: Floats, innovations: Floats) -> Floats:
    """Run the model forwards from `memory`, which it updates."""
    starts, sources, weights, intercept, sd = model[:5]
    rows = np.empty_like(innovations)
    age = np.full(len(sd), 1 << 30, np.int64)
    for t in range(len(rows)):
        _next_row(starts, sources, weights, intercept, sd, memory, innovations[t])
        for j in range(len(sd)):
            rows[t, j] = memory[j]
        remember(memory, age, model.drift)
    return rows


@kernel
def memories(rows: Floats, drift: Floats) -> Floats:
    """Return the memory at each of the rows, which have no missing cells, as [source][row]."""
    n, d = rows.shape
    table = np.empty((SLOTS * d, n))
    memory = np.zeros(SLOTS * d)
    age = np.zeros(d, np.int64)
    for t in range(n):
        for j in range(d):
            memory[j] = rows[t, j]
            age[j] = t
        for i in range(len(memory)):
            table[i, t] = memory[i]
        remember(memory, age, drift)
    return table


@kernel
def remember(memory: Floats, age: Ints, drift: Floats) -> None:
    """Move the current row into the past."""
    d = len(age)
    for j in range(d):
        value = memory[j]
        for lag in range(LAGS, 0, -1):
            memory[lag * d + j] = memory[(lag - 1) * d + j] if age[j] else value
        if age[j] == LAGS - 1:
            value = _settle(memory, d, j, drift[j])
        for slow in range(len(SLOW_WEIGHTS)):
            at = (LAGS + 1 + slow) * d + j
            weight = 1.0 if age[j] < LAGS else max(SLOW_WEIGHTS[slow], 1.0 / age[j])
            memory[at] = (1.0 - weight) * (memory[at] + drift[j]) + weight * value


@kernel
def _settle(memory: Floats, d: int, j: int, drift: float) -> float:
    """Return the level of a column's first rows. No forecast has vetted them, so outliers are mended here."""
    ordered = np.empty(LAGS)
    for lag in range(LAGS):
        value, at = memory[(lag + 1) * d + j] + lag * drift, lag
        while at and ordered[at - 1] > value:
            ordered[at] = ordered[at - 1]
            at -= 1
        ordered[at] = value
    level = (ordered[LAGS // 2 - 1] + ordered[LAGS // 2]) / 2
    for lag in range(LAGS):
        if abs(memory[(lag + 1) * d + j] + lag * drift - level) > 4 * (ordered[-2] - ordered[1]):
            memory[(lag + 1) * d + j] = level - lag * drift
    return float(level)


@kernel
def _next_row(
    starts: Ints, sources: Ints, weights: Floats, intercept: Floats, sd: Floats, memory: Floats, shock: Floats
) -> None:
    for j in range(len(sd)):
        value = intercept[j] + sd[j] * shock[j]
        for term in range(starts[j], starts[j + 1]):
            value += weights[term] * memory[sources[term]]
        memory[j] = value


@kernel
def _discount(direction: Floats, variance: float, z: Floats) -> None:
    """Shrink z along the direction in which a doubtful past value adds `variance`."""
    length = along = 0.0
    for k in range(len(z)):
        length += direction[k] ** 2
        along += direction[k] * z[k]
    if length > 0.0:
        shrink = (1.0 - 1.0 / np.sqrt(1.0 + variance * length)) * along / length
        for k in range(len(z)):
            z[k] -= shrink * direction[k]


@kernel
def _explain_by_absent(
    loadings: Floats, precision: Floats, absent: Ints, factor: Floats, z: Floats, row: Floats, step: Floats
) -> None:
    """Move the absent cells of `row` to where z is shortest: their expected values given the others."""
    for i in range(len(absent)):
        pull = 0.0
        for k in range(len(z)):
            pull -= loadings[absent[i], k] * z[k]
        step[i] = pull
    solve_among(precision, absent, factor, step)
    for i in range(len(absent)):
        row[absent[i]] += step[i]
        for k in range(len(z)):
            z[k] += loadings[absent[i], k] * step[i]


@kernel
def solve_among(precision: Floats, chosen: Ints, factor: Floats, vector: Floats) -> None:
    """Solve the system of the `chosen` rows and columns in place, leaving its Cholesky `factor`."""
    m = len(chosen)
    for i in range(m):
        for k in range(i + 1):
            value = precision[chosen[i], chosen[k]]
            for inner in range(k):
                value -= factor[i, inner] * factor[k, inner]
            least = 1e-14 * precision[chosen[i], chosen[i]]
            factor[i, k] = value / factor[k, k] if k < i else np.sqrt(max(value, least))
        for k in range(i):
            vector[i] -= factor[i, k] * vector[k]
        vector[i] /= factor[i, i]
    for i in range(m - 1, -1, -1):
        for k in range(i + 1, m):
            vector[i] -= factor[k, i] * vector[k]
        vector[i] /= factor[i, i]
