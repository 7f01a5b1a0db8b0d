"""Limits by simulation: one false-alarm budget, shared by all statistics."""

from typing import NamedTuple

import numpy as np

from depthwatch._inputs import Bools, Floats
from depthwatch.monitor._model import Fit, refit_model
from depthwatch.monitor._panel import Design, Panel, fit_panel, statistics_of
from depthwatch.monitor._replicas import Replicas

BLOCK = 50
_DRAWS = 32
_LIVE_ROWS = 2500
# A longer reference is simulated as one of this length, which errs on the safe side.
_LONGEST_REFERENCE = 4000
# Alarms are counted at this rate, where the simulation has plenty; rarer ones follow the tail's slope.
_COUNTED_EVERY = 800
# The limits are themselves estimates, and their errors add alarms on average.
_MARGIN = 1.15
_CALM_EVERY = 300


class Limits(NamedTuple):
    """Per statistic: above `alarm` an incident opens, and it ends once all stay below `calm`."""

    alarm: Floats
    calm: Floats


def calibrate(
    design: Design,
    fit: Fit,
    panel: Panel,
    rows: Floats,
    constant: Bools,
    false_alarm_every: int,
    rng: np.random.Generator,
) -> Limits:
    """Find limits at which streams like the reference alarm once in `false_alarm_every` rows."""
    peaks = _simulate(design, fit, constant, rng)
    location, scale = _fit_tails(peaks.reshape(-1, peaks.shape[2]))
    shares = np.array([line.share for line in design.table])
    # At height h a statistic is passed by a share * exp(-h) of the blocks.
    location = location - scale * np.log(shares / shares.sum())
    heights = np.max((peaks - location) / scale, axis=2)
    calm = float(np.quantile(heights, 1 - BLOCK / _CALM_EVERY))
    counted = min(false_alarm_every, _COUNTED_EVERY)
    height = _height_for(heights, calm, counted) + _MARGIN * np.log(_MARGIN * false_alarm_every / counted)
    return Limits(location + scale * height, location + scale * min(calm, height - 0.5))


def _simulate(design: Design, fit: Fit, constant: Bools, rng: np.random.Generator) -> Floats:
    """Return each statistic's peaks as [draw][block][statistic].

    Every draw is refitted on a reference of its own, so that the limits pay for a short reference.
    """
    replicas = Replicas(fit, constant, rng)
    settings = design.settings
    longest = max((settings.window, *settings.extra_windows))
    blocks = max(_LIVE_ROWS, 4 * longest) // BLOCK
    peaks = []
    for draw in range(_DRAWS):
        reference, live = replicas.draw(
            min(len(fit.mended), _LONGEST_REFERENCE), blocks * BLOCK, outliers=draw % 4 > 0
        )
        panel = fit_panel(design, refit_model(fit, reference, constant, design.patience), reference, rng)
        peaks.append(statistics_of(panel, live).reshape(blocks, BLOCK, -1).max(axis=1))
    return np.array(peaks, dtype=np.float64)


def _fit_tails(peaks: Floats) -> tuple[Floats, Floats]:
    """Fit a Gumbel law to the upper part of each column of peaks: its location and scale."""
    chances = np.geomspace(0.2, 0.004, 24)
    standard = -np.log(-np.log1p(-chances))
    scale, location = np.polyfit(standard, np.quantile(peaks, 1 - chances, axis=0), 1)
    return location, np.maximum(scale, 0.04 * np.abs(location) + 1e-3)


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
