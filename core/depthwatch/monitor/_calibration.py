"""Limits by simulation: one false-alarm budget, shared by all statistics."""

from typing import NamedTuple

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.monitor._charts import PEAK, WINDOW
from depthwatch.monitor._filter import filter_afresh
from depthwatch.monitor._panel import Design, fit_panel, statistics_of
from depthwatch.monitor._replicas import Replicas
from depthwatch.monitor._scores import STANDARDISED, families, fit_scoring, slow_variances

BLOCK = 50
_DRAWS = 32
_LIVE_ROWS = 2500
_PILOT_DRAWS = 12
_RESTLESS = 1.25
# Alarms are counted at this rate, where the simulation has plenty; rarer ones follow the tail's slope.
_COUNTED_EVERY = 800
# The limits are themselves estimates, and their errors add alarms on average.
_MARGIN = 1.2
# Far out, statistics pass their limits together less often, so each step up saves fewer alarms.
_STEEPNESS = 1.1
# Beyond what is simulated, the tails of D1, D2 and jumps are heavier than their visible part,
# and the few unlucky references among short ones bring most of the alarms.
_HEAVIER_TAILS = 0.7
_UNLUCKY_ROWS, _IN_SPELLS = 60, 8
_CALM_EVERY = 300


class Limits(NamedTuple):
    """Per statistic: above `alarm` an incident opens, and it ends once all stay below `calm`."""

    alarm: Floats
    calm: Floats


def score_weights(design: Design, replicas: Replicas) -> Floats:
    """Weigh down the scores that swing more than their family's, in simulation.

    A family shares its limits, which one hard column would otherwise raise for all.
    """
    variances = []
    for draw in range(_PILOT_DRAWS):
        fit, reference, live = replicas.draw(_LIVE_ROWS // 2, design.patience, outliers=draw % 4 > 0)
        scoring = fit_scoring(fit, reference, design.patience, design.tails)
        filtered = filter_afresh(fit.model, live, design.patience)
        variances.append(slow_variances(scoring, live, filtered, design.patience, BLOCK))
    variance = np.mean(variances, axis=0)
    weights = np.ones(len(variance))
    for name, place in families(len(design.tails[0])).items():
        if name in STANDARDISED and place.stop > place.start:
            usual = _RESTLESS * max(1.0, np.quantile(variance[place], 0.25))
            # More than evening the variance out, because such scores have the heavier tails too.
            weights[place] = np.maximum(variance[place] / usual, 1.0) ** -0.75
    return weights


def calibrate(design: Design, replicas: Replicas, false_alarm_every: int, rng: np.random.Generator) -> Limits:
    """Find limits at which streams like the reference alarm once in `false_alarm_every` rows."""
    peaks = _simulate(design, replicas, rng)
    location, scale = _fit_tails(peaks)
    scale = np.maximum(scale, [line.least_tail_scale for line in design.table])
    shares = np.array([line.share for line in design.table])
    # At height h a statistic is passed by a share * exp(-h) of the blocks.
    location = location - scale * np.log(shares / shares.sum())
    heights = np.max((peaks - location) / scale, axis=2)
    calm = float(np.quantile(heights, 1 - BLOCK / _CALM_EVERY))
    counted = min(false_alarm_every, _COUNTED_EVERY)
    height = _height_for(heights, calm, counted) + _STEEPNESS * np.log(_MARGIN * false_alarm_every / counted)
    heavy = np.array([line.method in (WINDOW, PEAK) for line in design.table])
    # A short reference can also fall within a calm spell.
    unlucky = _UNLUCKY_ROWS * (1 + _IN_SPELLS * replicas.volatility.chance) / replicas.reference_rows
    steeper = _HEAVIER_TAILS * heavy + min(1.5, unlucky)
    alarm = location + scale * (height + steeper * beyond_sight(false_alarm_every))
    return Limits(alarm, location + scale * min(calm, height - 0.5))


def beyond_sight(false_alarm_every: int) -> float:
    """Return the log of how much rarer the alarms asked for are than a simulated stream is long."""
    return max(0.0, float(np.log(false_alarm_every / _LIVE_ROWS)))


def _simulate(design: Design, replicas: Replicas, rng: np.random.Generator) -> Floats:
    """Return each statistic's peaks as [draw][block][statistic]."""
    settings = design.settings
    blocks = max(_LIVE_ROWS, 4 * max((settings.window, *settings.extra_windows))) // BLOCK
    peaks = []
    for draw in range(_DRAWS):
        fit, reference, live = replicas.draw(blocks * BLOCK, design.patience, outliers=draw % 4 > 0)
        panel = fit_panel(design, fit, reference, rng)
        peaks.append(statistics_of(panel, live).reshape(blocks, BLOCK, -1).max(axis=1))
    return np.array(peaks, dtype=np.float64)


def _fit_tails(peaks: Floats) -> tuple[Floats, Floats]:
    """Fit a Gumbel law to the upper part of each statistic's peaks: its location and scale."""
    # A draw that stays high throughout is one long incident, not hundreds, so the highest is left out.
    by_level = np.argsort(np.quantile(peaks, 0.75, axis=1), axis=0)
    peaks = np.take_along_axis(peaks, by_level[:-1, None], axis=0).reshape(-1, peaks.shape[2])
    chances = np.geomspace(0.2, 0.004, 24)
    standard = -np.log(-np.log1p(-chances))
    scale, location = np.polyfit(standard, np.quantile(peaks, 1 - chances, axis=0), 1)
    return location, np.maximum(scale, 0.04 * np.abs(location))


def _height_for(heights: Floats, calm: float, every: int) -> float:
    """Return the height at which incidents open once in `every` rows outside incidents."""
    candidates = np.quantile(heights, 1 - np.geomspace(0.7, 0.004, 60))[:, None]
    is_open = np.zeros((len(candidates), len(heights)), dtype=bool)
    opened, exposed = np.zeros((2, len(candidates)))
    for block in heights.T:
        opens = ~is_open & (block > candidates)
        opened += opens.sum(axis=1)
        exposed += np.sum(~is_open, axis=1) - opens.sum(axis=1) / 2
        is_open = opens | (is_open & (block > np.minimum(calm, candidates)))
    rates = np.minimum.accumulate(np.maximum(opened, 0.5) / (BLOCK * exposed))
    return float(np.interp(np.log(every), -np.log(rates), candidates[:, 0]))
