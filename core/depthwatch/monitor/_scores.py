"""Scores: bounded numbers per row that average 0 while nothing changes. The charts accumulate them.

A row's scores lie side by side in one vector, family after family.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats
from depthwatch.monitor._equations import lasting_effects
from depthwatch.monitor._filter import BLANK, WILD, Filtered
from depthwatch.monitor._model import Fit

Singles: TypeAlias = NDArray[np.float32]

_CLIP = 2.8
# Up to this many columns, dynamics looks at every pair; above, at each column and its own past.
_CROSS_LAGS_UP_TO = 12
_TAIL_DEGREES = (30.0, 10.0, 6.0, 4.0, 3.0, 2.0)
# The log likelihood by which tails must fit better than the lightest, which no reference can rule out.
_HEAVIER_TAILS_COST = 1.5
# A score that hardly moved in the reference is not magnified beyond these spreads.
_LEAST_SPREAD = {"shift": 0.6, "innovation": 0.6, "size": 0.7, "radius": 0.7, "pair": 0.25, "lag": 0.25}
STANDARDISED = tuple(_LEAST_SPREAD)


class Scoring(NamedTuple):
    """How innovations become scores."""

    directions: Floats  # [innovation][column]: unit directions in which a shift of each column shows
    climb_unit: Floats  # a wandering column's shift is its move from row to row in this unit; else 0
    drift: Floats
    sparse: Bools
    tail_scale: Floats  # each column's forecast errors as a Student t: its scale
    tail_degrees: Floats  # and its degrees of freedom
    mean: Singles
    inverse_spread: Singles


class ScoreState(NamedTuple):
    """What the scores need from earlier rows."""

    previous: Singles  # the previous row's innovations, NaN where uninformative
    recent: Floats  # [value, forecast, or rows since an ordinary one][rows back][column]


@cache
def families(d: int) -> dict[str, slice]:
    """Return where each family lies in a row's scores."""
    sizes = {
        "shift": d,  # the evidence that one column moved
        "innovation": d,
        "size": d,  # squared innovations
        "radius": 1,
        "pair": d * (d - 1) // 2,  # products of two innovations
        "lag": d * d if d <= _CROSS_LAGS_UP_TO else d,  # products with the previous row's
        "jump": d,  # minus the log chance of the step that the last few rows all kept to
        "wild": 1,
    }
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}


def score_width(d: int) -> int:
    """Return the number of scores per row."""
    return int(families(d)["wild"].stop)


def chunk_rows(d: int) -> int:
    """Return how many rows to take at once, so that their scores stay in the processor's cache."""
    return int(np.clip(100_000 // score_width(d), 16, 1024))


def fresh_score_state(d: int, patience: int) -> ScoreState:
    """Return the state before any row."""
    return ScoreState(np.full(d, np.nan, np.float32), np.full((3, patience + 2, d), np.nan))


def fit_scoring(fit: Fit, rows: Floats, patience: int, tails: tuple[Floats, Floats]) -> Scoring:
    """Centre and scale each score by what it did in the reference."""
    model, filtered, wandering, d = fit.model, fit.filtered, fit.structure.wandering, rows.shape[1]
    places, width = families(d), score_width(d)
    effects = lasting_effects(model, wandering)
    lengths = np.linalg.norm(effects, axis=1)
    directions = np.ascontiguousarray(effects.T / np.maximum(lengths, 1e-300))
    # Noise on top of a wandering column does not make its slope any surer than a random walk's would be.
    move_sd = np.zeros(d)
    for j in np.flatnonzero(wandering):
        values = np.where(filtered.verdicts == WILD, np.nan, rows[:, j])
        moves = np.diff(values[~np.isnan(rows[:, j])] if model.sparse[j] else values) - model.drift[j]
        move_sd[j] = np.sqrt(np.nansum(moves**2) / max(np.sum(~np.isnan(moves)), 1))
    climb_unit = wandering * np.maximum(move_sd, 1 / np.maximum(lengths, 1e-3))
    unscaled = np.zeros(width, np.float32), np.ones(width, np.float32)
    raw = Scoring(directions, climb_unit, model.drift, model.sparse, *tails, *unscaled)

    sums = np.zeros((3, width))
    for scores in scores_in_chunks(raw, rows, filtered, patience, np.nan, chunk_rows(d)):
        _add_moments(scores, sums)
    mean, square = sums[1:] / np.maximum(sums[0], 1.0)
    spread = np.sqrt(np.maximum(square - mean**2, 0.0))
    if sums[0, places["radius"]] < len(rows) / 4:
        # Few rows are complete, so the columns' own figures must stand for their sum.
        sizes = places["size"]
        mean[places["radius"]] = mean[sizes].sum() / np.sqrt(d)
        spread[places["radius"]], sums[0, places["radius"]] = np.sqrt(np.mean(spread[sizes] ** 2)), len(rows)
    for name, place in places.items():
        if name in STANDARDISED:
            spread[place] = np.where(
                sums[0, place] < 10, np.inf, np.maximum(spread[place], _LEAST_SPREAD[name])
            )
        else:
            mean[place], spread[place] = 0.0, 1.0

    growth = mean[places["size"]] * (fit.optimism - 1)
    mean[places["size"]] += growth
    mean[places["radius"]] += growth.sum() / np.sqrt(d)
    # Rows that swing back and forth do not make a level surer than independent rows would.
    own_gain = np.maximum(np.diag(effects) * model.sd, 1.0)
    mean[places["shift"]] *= ~wandering
    spread[places["shift"]] = np.where(wandering, 1.0, spread[places["shift"]] * own_gain)
    return raw._replace(mean=mean.astype(np.float32), inverse_spread=(1 / spread).astype(np.float32))


def scores_in_chunks(
    scoring: Scoring, rows: Floats, filtered: Filtered, patience: int, blank: float, chunk: int
) -> Iterator[Singles]:
    """Yield the scores of rows that follow nothing, each chunk overwriting the last."""
    n, d = rows.shape
    state, scores = fresh_score_state(d, patience), np.empty((chunk, score_width(d)), np.float32)
    for start in range(0, n, chunk):
        part = slice(start, start + chunk)
        score_rows(
            scoring, state, rows[part], Filtered._make(field[part] for field in filtered), blank, scores
        )
        yield scores[: n - start]


def slow_variances(scoring: Scoring, rows: Floats, filtered: Filtered, patience: int, span: int) -> Floats:
    """Return each score's variance as sums of `span` rows show it: 1 if it is independent, with mean 0."""
    width, blocks = len(scoring.mean), len(rows) // span
    total = np.zeros(width)
    chunk = span * max(1, chunk_rows(rows.shape[1]) // span)
    for scores in scores_in_chunks(scoring, rows, filtered, patience, 0.0, chunk):
        whole = scores[: len(scores) // span * span].reshape(-1, span, width)
        total += np.sum(whole.sum(axis=1) ** 2, axis=0)
    return total / (span * max(blocks, 1))


def lasting_errors(rows: Floats, filtered: Filtered, spread: Floats) -> Floats:
    """Return the forecast errors, with NaN for the large ones that the next rows did not keep to."""
    errors = rows - filtered.forecasts
    errors[1:][filtered.verdicts[:-1] == WILD] = np.nan
    for error, column, forecasts, usual in zip(errors.T, rows.T, filtered.forecasts.T, spread, strict=True):
        known = np.flatnonzero(~np.isnan(column))
        for t in np.flatnonzero(np.abs(error) > 3 * usual):
            following = column[known[np.searchsorted(known, t) + 1 :][:3]]
            if len(following) < 3 or np.min((following - forecasts[t]) / error[t]) < 0.4:
                error[t] = np.nan
    return errors


def fit_tails(errors: Floats, least_scale: Floats) -> tuple[Floats, Floats]:
    """Fit a Student t to each column of forecast errors (NaN where unknown): its scale and degrees."""
    from scipy.special import gammaln

    known = np.maximum(np.sum(~np.isnan(errors), axis=0), 1)
    squares = np.nan_to_num(errors) ** 2
    scales, fits = [], []
    for degrees in _TAIL_DEGREES:
        variance = np.maximum(squares.sum(axis=0) / known, least_scale**2)
        for _ in range(8):
            weighted = squares * (degrees + 1) / (degrees + squares / variance)
            variance = np.maximum(weighted.sum(axis=0) / known, least_scale**2)
        height = gammaln((degrees + 1) / 2) - gammaln(degrees / 2) - np.log(degrees * variance) / 2
        scales.append(np.sqrt(variance))
        fits.append(known * height - (degrees + 1) / 2 * np.log1p(squares / degrees / variance).sum(axis=0))
    choice = np.argmax(np.array(fits) - _HEAVIER_TAILS_COST * (np.arange(len(fits)) > 0)[:, None], axis=0)
    return np.array(scales)[choice, np.arange(len(choice))], np.array(_TAIL_DEGREES)[choice]


@kernel
def score_rows(
    scoring: Scoring, state: ScoreState, rows: Floats, filtered: Filtered, blank: float, out: Singles
) -> None:
    """Write each row's scores to `out`, and `blank` where the row says nothing about a score."""
    d = rows.shape[1]
    previous, recent = state
    depth = recent.shape[1]
    shift = np.empty(d)
    now = np.empty(d, np.float32)
    nothing, softness = np.float32(blank), np.float32(2.0)
    for t in range(len(rows)):
        z, score = filtered.innovations[t], out[t]
        ordinary = filtered.verdicts[t] != WILD and filtered.verdicts[t] != BLANK
        for j in range(d):
            shift[j] = 0.0
        for k in range(d):
            for j in range(d):
                shift[j] += z[k] * scoring.directions[k, j]
        for j in range(d):
            if scoring.climb_unit[j]:
                move = rows[t, j] - recent[0, 0, j] - scoring.drift[j]
                shift[j] = move / scoring.climb_unit[j] if recent[2, 0, j] == 0 else np.nan
        radius, solid = 0.0, 0
        for j in range(d):
            known = ordinary and filtered.solid[t, j]
            clipped = min(max(z[j], -_CLIP), _CLIP)
            now[j] = clipped if known else np.nan
            score[j] = (
                min(max(shift[j], -_CLIP), _CLIP)
                if ordinary and not np.isnan(rows[t, j] + shift[j])
                else np.nan
            )
            score[d + j] = now[j]
            score[2 * d + j] = now[j] ** 2
            radius += clipped**2 if known else 0.0
            solid += known
        # With cells missing, how the others compare with their usual size is unknown without its mean.
        usual = 0.0
        for j in range(d if solid < d else 0):
            usual += scoring.mean[2 * d + j] if now[j] != now[j] else 0.0
        informative = solid == d or (solid > 0 and blank == blank)
        score[3 * d] = (radius + usual) / np.sqrt(d) if informative else np.nan

        at = 3 * d + 1
        for j in range(1, d):
            _products(now[j], now[:j], softness, score[at : at + j])
            at += j
        for j in range(d):
            first, last = (0, d) if d <= _CROSS_LAGS_UP_TO else (j, j + 1)
            _products(now[j], previous[first:last], softness, score[at : at + last - first])
            at += last - first

        for j in range(d):
            previous[j], score[at + j] = now[j], 0.0
            if scoring.sparse[j] and rows[t, j] != rows[t, j]:
                continue
            for back in range(depth - 1, 0, -1):
                for layer in range(3):
                    recent[layer, back, j] = recent[layer, back - 1, j]
            recent[2, 0, j] = 0.0 if ordinary else recent[2, 1, j] + 1.0 if recent[2, 1, j] > 0 else 1.0
            recent[0, 0, j], recent[1, 0, j] = rows[t, j], filtered.forecasts[t, j]
            # The rows must keep away from the first one's forecast, and from a row before its lags.
            low, high = np.inf, -np.inf
            for back in range(depth - 2):
                value = recent[0, back, j]
                low, high = (min(low, value), max(high, value)) if value == value else (-np.inf, np.inf)
            forecast, earlier = recent[1, depth - 3, j], recent[0, depth - 1, j]
            step = max(min(low - forecast, 2 * (low - earlier)), min(forecast - high, 2 * (earlier - high)))
            # A forecast made across wild rows looks further ahead, and is that much less sure.
            ratio = step / (scoring.tail_scale[j] * np.sqrt(1.0 + recent[2, depth - 2, j]))
            degrees = scoring.tail_degrees[j]
            clear = ratio > 1.0 and forecast == forecast and earlier == earlier
            score[at + j] = degrees / 2 * np.log1p(ratio**2 / degrees) if clear else 0.0
        score[at + d] = np.nan if filtered.verdicts[t] == BLANK else filtered.verdicts[t] == WILD

        for i in range(len(score)):
            value = (score[i] - scoring.mean[i]) * scoring.inverse_spread[i]
            score[i] = value if value == value else nothing


@kernel
def _products(value: np.float32, others: Singles, softness: np.float32, out: Singles) -> None:
    """Products divided by the pair's size: bounded, and little moved by a change of scale."""
    for k in range(len(out)):
        out[k] = softness * value * others[k] / (softness + value * value + others[k] * others[k])


@kernel
def _add_moments(scores: Singles, sums: Floats) -> None:
    for t in range(len(scores)):
        for i in range(scores.shape[1]):
            known = scores[t, i] == scores[t, i]
            value = np.float64(scores[t, i]) if known else 0.0
            sums[0, i] += known
            sums[1, i] += value
            sums[2, i] += value * value
