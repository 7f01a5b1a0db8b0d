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
    """Column j is intercept[j] + lean[j] + sum of weights * memory[sources] + sd[j] * innovation j.

    Its terms are starts[j]:starts[j + 1], and may use the current values of earlier columns. So
    innovations are uncorrelated, and near-exact relations between columns are kept. The lean is the
    echo of past errors: what the terms leave out often moves slowly.
    """

    starts: Ints
    sources: Ints
    weights: Floats
    intercept: Floats
    sd: Floats
    now: Floats  # [j]: how the innovations move with column j's current value
    precision: Floats  # now @ now.T
    spread: Floats  # the standard deviation of each column's one-step forecast error
    persistence: Floats  # the share of an error's variance that is left a row later
    drift: Floats  # a wandering column's climb per row
    echo: (
        Floats  # [0] the share of the lean that lasts a row, [1] of an error that joins it, [2] its variance
    )
    unsettled: Floats  # the error variance of a column's slow averages when they start
    sparse: Bools  # these columns report in few rows, and their past is their own last reports
    warm_up: Ints  # the rows needed before a column can be forecast
    cuts: Floats  # a row is wild beyond this squared radius, or with one innovation beyond this size


class FilterState(NamedTuple):
    """The filter's memory."""

    tracks: Floats  # [0] has wild rows replaced by forecasts, [1] keeps them, in case they were real
    doubts: Floats  # the error variance of each value in the tracks
    lean: Floats  # [0] its value and [1] its error variance, or -1 before the first row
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
    return FilterState(
        np.zeros((2, SLOTS * d)),
        np.zeros((2, SLOTS * d)),
        np.array([np.zeros(d), np.full(d, -1.0)]),
        *counters,
    )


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
    starts, sources, weights, _, sd = model[:5]
    tracks, doubts, lean, age, gap, apart = state
    d = rows.shape[1]
    work = np.zeros((5, d))
    intercept, scratch, rival, no_shock, variances = work[0], work[1], work[2], work[3], work[4]
    absent, resting = np.empty(d, np.int64), np.empty(d, np.bool_)
    factor = np.empty((d, d))
    for t in range(len(rows)):
        row, z, forecast, solid = rows[t], out.innovations[t], out.forecasts[t], out.solid[t]
        n_absent = 0
        for j in range(d):
            if row[j] == row[j] and gap[j] > LAGS:
                age[j] = 0
            resting[j] = model.sparse[j] and row[j] != row[j]
            intercept[j] = model.intercept[j] + lean[0, j]
            lean[1, j] = lean[1, j] if lean[1, j] >= 0 else model.echo[2, j]
            solid[j] = row[j] == row[j] and age[j] >= model.warm_up[j]
            absent[n_absent] = j
            n_absent += not solid[j]

        verdict = WILD
        for track in range(2 if apart[0] else 1):
            memory, trial = tracks[track], rival if track else z
            _next_row(starts, sources, weights, intercept, sd, memory, no_shock)
            for j in range(d):
                forecast[j] = forecast[j] if track else memory[j]
                memory[j] = row[j] if solid[j] else memory[j]
            for j in range(d):
                error, variance = memory[j] - intercept[j], sd[j] ** 2 + lean[1, j]
                for term in range(starts[j], starts[j + 1]):
                    error -= weights[term] * memory[sources[term]]
                    variance += weights[term] ** 2 * doubts[track, sources[term]]
                trial[j], variances[j] = error / np.sqrt(variance), variance
            if n_absent:
                _explain_by_absent(
                    model.now, model.precision, absent[:n_absent], factor, trial, memory, scratch
                )
            radius = largest = 0.0
            for j in range(d):
                radius += trial[j] ** 2
                largest = max(largest, abs(trial[j]))
            if radius <= model.cuts[0] and largest <= model.cuts[1]:
                verdict = FOLLOWED if track else ORDINARY
                break
        out.verdicts[t] = BLANK if n_absent == d else verdict

        # Track 0 believes only ordinary rows. If neither track fits for long, both start again.
        if n_absent < d:
            apart[0] = 0 if verdict == ORDINARY else apart[0] + 1
        is_new = apart[0] == 1 and verdict != ORDINARY
        restart = apart[0] >= 2 * patience
        for i in range(d, SLOTS * d if is_new else 0):
            tracks[1, i], doubts[1, i] = tracks[0, i], doubts[0, i]
        for j in range(d):
            present = row[j] == row[j]
            if verdict == FOLLOWED:
                z[j] = rival[j]
            lasting, joining = model.echo[0, j], model.echo[1, j]
            if joining and not resting[j]:
                # A Kalman step, so that the lean is found quickly after a start or a gap.
                pull = (
                    (joining * sd[j] ** 2 + lasting * lean[1, j]) / np.sqrt(variances[j])
                    if verdict != WILD and solid[j]
                    else 0.0
                )
                lean[0, j] = lasting * lean[0, j] + pull * z[j]
                lean[1, j] = min(
                    max(lasting**2 * lean[1, j] + (joining * sd[j]) ** 2 - pull**2, 0.0), model.echo[2, j]
                )
            if restart and present:
                age[j], lean[0, j], lean[1, j] = 0, 0.0, -1.0
            for track in range(2):
                if present and (track or restart or verdict == ORDINARY or not solid[j]):
                    tracks[track, j], doubts[track, j] = row[j], 0.0
                else:
                    tracks[track, j] = (
                        tracks[track, j] if verdict == (FOLLOWED if track else ORDINARY) else forecast[j]
                    )
                    doubts[track, j] = model.spread[j] ** 2 + model.persistence[j] * doubts[track, d + j]
            if present and (not solid[j] or (gap[j] and model.warm_up[j])):
                forecast[j] = np.nan
            forecast[j] = forecast[j] if present else tracks[0, j]
            gap[j] = 0 if present or resting[j] else gap[j] + 1
        for i in range(n_absent if verdict == ORDINARY else 0):
            # What other columns tell of an absent cell narrows the doubt about it, and spoils their scale.
            j = absent[i]
            doubts[0, j] = (
                max(0.0, doubts[0, j] - model.spread[j] ** 2 + factor[i, i] ** -2) if gap[j] else 0.0
            )
            for k in range(d):
                solid[k] &= model.now[j, k] ** 2 < 0.05 * model.precision[j, j]
        for track in range(2 if apart[0] else 1):
            remember(tracks[track], age, resting, model.drift)
            _remember_doubts(doubts[track], age, resting, model.unsettled)
        for j in range(d):
            age[j] += (age[j] > 0 and not resting[j]) or row[j] == row[j]
        if restart or (verdict == FOLLOWED and apart[0] >= patience):
            for i in range(SLOTS * d):
                tracks[0, i], doubts[0, i] = tracks[1, i], doubts[1, i]
            apart[0] = 0


@kernel
def generate_rows(model: Model, memory: Floats, innovations: Floats) -> Floats:
    """Run the model forwards from `memory`, which it updates."""
    starts, sources, weights, _, sd = model[:5]
    intercept = model.intercept.copy()
    rows = np.empty_like(innovations)
    age, resting = np.full(len(sd), 1 << 30, np.int64), np.zeros(len(sd), np.bool_)
    for t in range(len(rows)):
        _next_row(starts, sources, weights, intercept, sd, memory, innovations[t])
        for j in range(len(sd)):
            rows[t, j] = memory[j]
            lean = (
                model.echo[0, j] * (intercept[j] - model.intercept[j])
                + model.echo[1, j] * sd[j] * innovations[t, j]
            )
            intercept[j] = model.intercept[j] + lean
        remember(memory, age, resting, model.drift)
    return rows


@kernel
def memories(rows: Floats, drift: Floats) -> Floats:
    """Return the memory at each of the rows as [source][row]. A column rests where it is NaN."""
    n, d = rows.shape
    table = np.empty((SLOTS * d, n))
    memory = np.zeros(SLOTS * d)
    age, resting = np.full(d, -1, np.int64), np.empty(d, np.bool_)
    for t in range(n):
        for j in range(d):
            resting[j] = rows[t, j] != rows[t, j]
            memory[j] = memory[j] if resting[j] else rows[t, j]
            age[j] += not resting[j]
        for i in range(len(memory)):
            table[i, t] = memory[i]
        remember(memory, age, resting, drift)
    return table


@kernel
def remember(memory: Floats, age: Ints, resting: Bools, drift: Floats) -> None:
    """Move the current row into the past."""
    d = len(age)
    for j in range(d):
        if resting[j]:
            continue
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
def _remember_doubts(doubts: Floats, age: Ints, resting: Bools, unsettled: Floats) -> None:
    """Move error variances into the past, as `remember` moves the values."""
    d = len(age)
    for j in range(d):
        if resting[j]:
            doubts[j] = 0.0
            continue
        for lag in range(LAGS, 0, -1):
            doubts[lag * d + j] = doubts[(lag - 1) * d + j]
        for slow in range(len(SLOW_WEIGHTS)):
            at, weight = (LAGS + 1 + slow) * d + j, SLOW_WEIGHTS[slow]
            faded = (1.0 - weight) ** 2 * doubts[at] if doubts[at] > 1e-30 else 0.0
            doubts[at] = (
                unsettled[j] * (1.0 - weight) ** (2 * LAGS)
                if age[j] < LAGS
                else faded + weight**2 * doubts[j]
            )
        doubts[j] = 0.0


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
