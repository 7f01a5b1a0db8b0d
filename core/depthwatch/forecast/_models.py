"""The models that can answer for a series, and the gate that chooses among them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import stdtrit

from depthwatch._inputs import Floats
from depthwatch.forecast._autoregression import SEARCH_CASES, Autoregression
from depthwatch.forecast._growth import count_leaves
from depthwatch.forecast._leaf import StudentT
from depthwatch.forecast._numbers import TINY, interpolate, sorted_quantile
from depthwatch.forecast._prepare import Prepared
from depthwatch.forecast._smoothers import Smoother, fit_smoothers

_GATE = 5.0
_BLEND_STRETCH = 1.1  # the members' own intervals leave out the doubt about which is right


class Model(Protocol):
    """A fitted model's view of the steps after the history, in the series' units."""

    def quantile(self, share: float) -> Floats: ...

    def log_densities(self, later: Floats) -> Floats:
        """Score this series in `later`, the table's next rows, each step from its true past."""


class RandomWalk:
    """The last value, with the spread of past changes: the naive forecast."""

    def __init__(self, history: Floats, index: int, horizon: int) -> None:
        times = np.flatnonzero(~np.isnan(history))
        values = history[times]
        changes = np.diff(values / 2) / np.sqrt(np.diff(times))  # halved, so as not to overflow
        self._index = index
        self._last = float(values[-1])
        self._scale = 2 * float(np.hypot.reduce(changes, initial=0.0)) / math.sqrt(max(len(changes), 1))
        self._dof = max(len(changes), 1)
        self._ahead = np.arange(horizon) + len(history) - times[-1]
        self._floor = 0.0 if values.min() >= 0 else -math.inf

    def quantile(self, share: float) -> Floats:
        distance = stdtrit(self._dof, share) if share != 0.5 else 0.0
        return np.asarray(np.maximum(self._last + distance * self._scale * np.sqrt(self._ahead), self._floor))

    def log_densities(self, later: Floats) -> Floats:
        values = later[:, self._index]
        if self._scale == 0:
            return np.full(len(values), np.nan)
        previous = np.append(self._last if self._ahead[0] == 1 else np.nan, values[:-1])
        return StudentT(previous, np.array(self._scale), self._dof).log_density(values)


@dataclass(frozen=True, eq=False)
class Blend:
    """A tree's simulated paths, averaged quantile by quantile with any smoothers' forecasts."""

    table: Mapping[int, Prepared]
    tree: Autoregression
    paths: Floats
    smoothers: tuple[Smoother, ...]

    @property
    def _series(self) -> Prepared:
        return self.table[self.tree.target.series]

    @property
    def _stretch(self) -> float:
        return _BLEND_STRETCH if self.smoothers else self._series.transform.season.optimism

    @cached_property
    def _sums(self) -> tuple[Floats, Floats, Floats | float]:
        """The paths' median, the sum of all members' centres, and that of the smoothers' scales."""
        silence = len(self._series.adjusted) - self._series.stop
        laws = [smoother.forecast(silence + len(self.paths)) for smoother in self.smoothers]
        median = sorted_quantile(self.paths, 0.5)
        centre = sum((law.location[silence:] for law in laws), median)
        return median, centre, sum(law.scale[silence:] for law in laws)

    def quantile(self, share: float) -> Floats:
        series, (median, total, scale) = self._series, self._sums
        if share != 0.5:
            distance = sorted_quantile(self.paths, share) - median
            if self.smoothers:  # fitted to the same points, so with the same degrees of freedom
                distance += stdtrit(self.smoothers[0].dof, share) * scale
            total = total + self._stretch * distance
        return series.transform.restore(total / (1 + len(self.smoothers)), len(series.adjusted))

    def log_densities(self, later: Floats) -> Floats:
        series, index = self._series, self.tree.target.series
        n = len(series.adjusted)
        used = {index, *(regressor.variable.series for regressor in self.tree.regressors)}
        longer = {
            j: np.append(self.table[j].adjusted, self.table[j].transform.adjust(later[:, j], n)) for j in used
        }
        law = self.tree.one_step({j: interpolate(u) for j, u in longer.items()}, n + np.arange(len(later)))
        laws = [smoother.one_step(longer[index][series.stop :]) for smoother in self.smoothers]
        location = (law.location + sum(other.location[n - series.stop :] for other in laws)) / (1 + len(laws))
        scale = self._stretch * (law.scale + sum(other.scale for other in laws)) / (1 + len(laws))
        scores = StudentT(location, scale, law.dof).log_density(longer[index][n:])
        scores[np.isnan(longer[index][n - 1 : -1])] = np.nan
        if not series.transform.logged:
            return scores - math.log(series.transform.unit)
        return np.asarray(scores - np.log(np.where(later[:, index] > 0, later[:, index], np.nan)))


def companions(table: Mapping[int, Prepared], tree: Autoregression) -> tuple[Smoother, ...]:
    """Return the smoothers to blend with a tree: none if it is clearly better than both."""
    if tree.is_line:  # both smoothers would flatten it
        return ()
    series = table[tree.target.series]
    # On a long series the tree is scored on its latest stretch, so the smoothers are fitted there too.
    start = series.start if len(tree.scored) < SEARCH_CASES else int(tree.scored[0])
    smoothers = fit_smoothers(np.where(series.observed, series.adjusted, np.nan)[start : series.stop])
    variance = max(min(smoother.squares / smoother.n_points for smoother in smoothers), TINY**2)
    n = len(tree.scored)
    if tree.score + n / 2 * (math.log(2 * math.pi * variance) + 1) + math.log(n) <= _GATE:
        return smoothers
    if (n_leaves := count_leaves(tree.root)) > 1:
        # Splits that only fence off a few jumps raise the score without forecasting any better.
        law = tree.one_step({index: other.adjusted for index, other in table.items()}, tree.scored)
        error = np.abs(series.adjusted[tree.scored] - law.location).mean()
        optimism = math.exp(n_leaves * (len(tree.regressors) + 1) / n)
        if error * optimism >= min(smoother.mean_error for smoother in smoothers):
            return smoothers
    return ()
