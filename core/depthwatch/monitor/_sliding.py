"""Run rows through a window: report it every `step` rows, and feed D1 and D2 to their charts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.monitor._columns import in_units
from depthwatch.monitor._filter import WILD
from depthwatch.monitor._scores import Singles
from depthwatch.monitor._window import Frame, Window, judge, push, weigh

NEVER = 1 << 62


class WindowChart(NamedTuple):
    """The charts of one window length."""

    stride: int  # they are judged once in this many rows
    places: Ints  # of D1, D2 upwards and D2 downwards among the statistics, or -1
    centres: Floats  # the angles from which each of those three counts


class Reporting(NamedTuple):
    """How a window's moments return to the columns' own units."""

    step: int
    centre: Floats
    unit: Floats
    constant: Bools
    full_weight: float
    unbiasing: float


class Reports(NamedTuple):
    """Room for the windows of some rows."""

    counts: Ints  # [0] the last row's index, [1] D1, [2] D2, [3] wild rows, [4] missing cells, [5] regime
    marks: Floats  # [0] time, [1] alarm score
    location: Floats
    scatter: Floats


def stride_for(length: int, step: int) -> int:
    """Return how often D1 and D2 are judged: windows that share nine rows in ten add nothing."""
    return step * max(1, length // (10 * step))


def empty_reports(count: int, d: int) -> Reports:
    """Return room for `count` windows."""
    return Reports(
        np.empty((6, count), np.int64), np.empty((2, count)), np.empty((count, d)), np.empty((count, d, d))
    )


def windows_up_to(rows: int, length: int, step: int) -> int:
    """Return how many windows the first `rows` rows make."""
    return max(0, (rows - length) // step + 1)


@kernel
def angles(frame: Frame, length: int, d1: float, d2: float) -> tuple[float, float]:
    """Return D1 and D2 as the angles whose squared sines are their shares: evenly noisy over their range."""
    m = len(frame.ranking)
    return np.arcsin(np.sqrt(d1 / (length + m))), np.arcsin(np.sqrt((d2 - frame.own_ranks) / (length * m)))


@kernel
def slide(
    frame: Frame,
    chart: WindowChart,
    reporting: Reporting,
    window: Window,
    count: int,
    points: Floats,
    raw: Floats,
    verdicts: NDArray[np.int8],
    statistics: Singles,
    reports: Reports,
    made: int,
) -> None:
    """Take in rows that follow `count` others.

    Windows go to `reports` from place `made` on, for as long as it has room.
    """
    (length, d), held = window.points.shape, window.held
    for t in range(len(points)):
        slot, beyond = (count + t) % length, count + t + 1 - length
        push(frame, window, points[t], slot)
        window.wild[slot] = verdicts[t] == WILD
        for j in range(d):
            window.values[j, slot] = in_units(raw[t, j], reporting.centre[j], reporting.unit[j])
        charted = beyond >= 0 and beyond % chart.stride == 0
        reported = beyond >= 0 and beyond % reporting.step == 0 and made < len(reports.location)
        if charted or reported:
            d1, d2 = judge(frame, window)
            if charted:
                first, second = angles(frame, length, float(d1), float(d2))
                held[0] = max(first - chart.centres[0], 0.0) ** 2
                held[1] = max(second - chart.centres[1], 0.0) ** 2
                held[2] = min(second - chart.centres[2], 0.0) ** 2
            if reported:
                reports.counts[0, made], reports.counts[1, made], reports.counts[2, made] = count + t, d1, d2
                _report(reporting, window, reports, made)
                made += 1
        for side in range(3):
            if chart.places[side] >= 0:
                statistics[t, chart.places[side]] = held[side]


@kernel
def _report(reporting: Reporting, window: Window, reports: Reports, at: int) -> None:
    d, length = window.values.shape
    location, scatter = reports.location[at], reports.scatter[at]
    weigh(window, reporting.full_weight, location, scatter)
    wild = missing = 0
    for i in range(length):
        wild += window.wild[i]
    for j in range(d):
        absent = still = 0
        for i in range(length):
            absent += window.values[j, i] != window.values[j, i]
            still += window.values[j, i] == 0.0
        missing += absent
        # A constant column has no say in the weights, so they would not keep its outliers out.
        if reporting.constant[j] and 2 * still > length - absent:
            location[j] = 0.0
            for k in range(d):
                scatter[j, k] = scatter[k, j] = 0.0
    for j in range(d):
        location[j] = reporting.centre[j] + reporting.unit[j] * location[j]
        for k in range(d):
            scatter[j, k] *= reporting.unit[j] * reporting.unit[k] * reporting.unbiasing
    reports.counts[3, at], reports.counts[4, at] = wild, missing
