"""Fit a tree to a prepared series: its form, its order and the other series' lags that help."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.forecast._growth import Fork, Growth, Tip, grow, score_orders
from depthwatch.forecast._leaf import CLASSIC, DIFFERENCE, LEVEL, Posterior, StudentT, posterior
from depthwatch.forecast._numbers import TINY, fit_line, mean_square, present, spread
from depthwatch.forecast._prepare import Prepared

Form: TypeAlias = Literal["level", "difference", "trend"]

MAX_LAG = 8
_OTHER_LAGS = (1, 2, 3)
_MAX_OTHERS = 3
_SHORTLIST = 6
SEARCH_CASES = 10_000  # the form, order and other series are chosen on this many of the latest cases
_FORM_MARGIN = 3.0
_STEEP = 8.0  # a line's rise over the history, in standard deviations of its noise


@dataclass(frozen=True, slots=True, eq=False)
class Variable:
    """A standardised view of series number `series`: (u[t] - carry * u[t-1] - offset - slope * t) / scale."""

    series: int
    form: Form
    offset: float
    slope: float
    scale: float

    def baseline(self, adjusted: Floats) -> Floats:
        """Return what is subtracted from each value."""
        if self.form == "difference":
            return np.concatenate([[np.nan], adjusted[:-1]])
        return self.offset + self.slope * np.arange(len(adjusted), dtype=np.float64)

    def standardise(self, adjusted: Floats) -> Floats:
        return (adjusted - self.baseline(adjusted)) / self.scale


@dataclass(frozen=True, slots=True, eq=False)
class Regressor:
    """A lag of a variable, and the range to which it is clipped in prediction."""

    variable: Variable
    lag: int
    low: float
    high: float


@dataclass(frozen=True, slots=True, eq=False)
class Autoregression:
    """A fitted tree. `score` is its log evidence, in adjusted units, for the targets at `scored`."""

    target: Variable
    regressors: tuple[Regressor, ...]
    order: int
    growth: Growth
    root: Tip | Fork
    score: float
    scored: Ints
    is_line: bool  # the series is a steep straight line plus noise without memory

    def posterior(self, tip: Tip) -> Posterior:
        ridge = self.growth.prior.ridge(self.order, len(self.regressors) - self.order)
        return posterior(tip.gram, ridge, self.growth.prior.dof_per_regressor)

    def one_step(self, adjusted: Mapping[int, Floats], times: Ints) -> StudentT:
        """Predict the adjusted series at `times`, each from the true past of all the series."""
        rows = np.ones((len(times), len(self.regressors) + 1))
        for column, regressor in enumerate(self.regressors, start=1):
            z = regressor.variable.standardise(adjusted[regressor.variable.series])
            rows[:, column] = np.nan_to_num(z[times - regressor.lag]).clip(regressor.low, regressor.high)
        laws = np.empty((3, len(times)))
        pending = [(self.root, np.arange(len(times)))]
        while pending:
            node, cases = pending.pop()
            if isinstance(node, Fork):
                below = rows[cases, node.column] < node.threshold
                pending += [(node.below, cases[below]), (node.above, cases[~below])]
            else:
                law = self.posterior(node).predictive(rows[cases])
                laws[0, cases], laws[1, cases], laws[2, cases] = law.location, law.scale, law.dof
        baseline = self.target.baseline(adjusted[self.target.series])[times]
        return StudentT(baseline + self.target.scale * laws[0], self.target.scale * laws[1], laws[2])


class _View:
    """A variable with its values; where they are unknown they are 0, the mean."""

    def __init__(self, index: int, series: Prepared, form: Form) -> None:
        times = series.observed.nonzero()[0]
        values = series.adjusted[times]
        if form == "difference":
            changes = present(series.adjusted[1:] - series.adjusted[:-1])
            offset, slope, scale = 0.0, 0.0, max(math.sqrt(mean_square(changes)), TINY)
        elif form == "trend":
            offset, slope = fit_line(times.astype(np.float64), values)
            scale = spread(values - slope * times)
        else:
            offset, slope, scale = float(values.sum()) / len(values), 0.0, spread(values)
        self.variable = Variable(index, form, offset, slope, scale)
        self.z = self.variable.standardise(series.adjusted)
        self.z[np.isnan(self.z)] = 0.0

    def lagged(self, times: Ints, lag: int) -> Floats:
        return np.where(times >= lag, self.z[times - lag], 0.0)

    def regressors(self, lags: Sequence[int], clipped: bool) -> list[Regressor]:
        low, high = float(self.z.min()), float(self.z.max())
        margin = (high - low) / 4 if clipped else 1e100
        return [Regressor(self.variable, lag, low - margin, high + margin) for lag in lags]


@dataclass(frozen=True, slots=True, eq=False)
class _Candidate:
    view: _View
    growth: Growth
    order: int
    others: list[tuple[_View, int]]
    score: float


class TreeFitter:
    """Fits trees to the series of one table, which share their standardised views."""

    def __init__(self, table: dict[int, Prepared], method: str, cross_lags: bool) -> None:
        self._table = table
        self._method = method
        self._cross_lags = cross_lags
        self._views: dict[tuple[int, Form], _View] = {}

    def fit(self, index: int) -> Autoregression:
        series = self._table[index]
        is_auto = self._method == "auto"
        targets = usable_targets(series.observed)
        n = len(targets) + 1
        max_order = min(MAX_LAG, n // 4 if self._method == "classic" else (n - 1) // 6)
        if not is_auto:  # undifferenced, the first point can be a target too
            targets = np.concatenate([[series.start], targets])
        scored = targets[max_order:][-SEARCH_CASES:]
        best = self._search(index, "level", scored, max_order)
        is_line = False
        if is_auto:
            difference = self._search(index, "difference", scored, max_order)
            trend = self._search(index, "trend", scored, max_order)
            is_line = _is_noisy_line(trend.view, targets)
            if trend.score > max(best.score, difference.score) + (0 if is_line else _FORM_MARGIN):
                best = trend
            elif best.score <= difference.score + _FORM_MARGIN:
                best = difference
        first = series.start + best.order + (best.view.variable.form == "difference")
        targets = targets[targets >= first]
        root = grow(_cases(best.view, targets, best.order, best.others), best.growth, len(best.others))
        clipped = not best.growth.classic
        regressors = best.view.regressors(range(1, best.order + 1), clipped)
        for view, lag in best.others:
            regressors += view.regressors([lag], clipped)
        variable = best.view.variable
        is_line = is_line and variable.form == "trend"
        return Autoregression(
            variable, tuple(regressors), best.order, best.growth, root, best.score, scored, is_line
        )

    def _view(self, index: int, form: Form) -> _View:
        if (index, form) not in self._views:
            self._views[index, form] = _View(index, self._table[index], form)
        return self._views[index, form]

    def _search(self, index: int, form: Form, scored: Ints, max_order: int) -> _Candidate:
        if self._method == "classic":
            growth = Growth(CLASSIC, classic=True)
        else:
            prior = DIFFERENCE if form == "difference" else LEVEL
            growth = Growth(prior, max_depth=0 if self._method == "ar" else 5)
        view = self._view(index, form)
        scores = score_orders(_cases(view, scored, max_order, []), growth)
        order = int(scores.argmax())
        best = _Candidate(view, growth, order, [], float(scores[order]))
        if self._cross_lags and len(self._table) > 1:
            offers = [(self._view(j, form), lag) for j in self._table if j != index for lag in _OTHER_LAGS]
            best = _add_others(best, offers, scored)
        score = best.score - len(scored) * math.log(view.variable.scale)
        if form == "trend":
            score -= math.log(len(scored))
        return _Candidate(view, growth, best.order, best.others, score)


def _is_noisy_line(trend: _View, targets: Ints) -> bool:
    rise = abs(trend.variable.slope) * (targets[-1] - targets[0])
    memory = trend.z[targets] @ trend.z[targets - 1] / len(targets)
    return bool(rise > _STEEP * trend.variable.scale and memory < 2 / math.sqrt(len(targets)))


def usable_targets(observed: Bools) -> Ints:
    """Return the observed times that follow an observed one: a bridge to a target gives it away."""
    return (observed[1:] & observed[:-1]).nonzero()[0] + 1


def _cases(view: _View, targets: Ints, order: int, others: Sequence[tuple[_View, int]]) -> Floats:
    cases = np.empty((len(targets), order + len(others) + 2))
    _fill_own_columns(view.z, targets, order, cases)
    for column, (other, lag) in enumerate(others, start=order + 1):
        cases[:, column] = other.lagged(targets, lag)
    return cases


@kernel
def _fill_own_columns(z: Floats, targets: Ints, order: int, cases: Floats) -> None:
    for row in range(len(targets)):
        cases[row, 0], cases[row, -1] = 1.0, z[targets[row]]
        for lag in range(1, order + 1):
            cases[row, lag] = z[targets[row] - lag]


def _add_others(best: _Candidate, offers: list[tuple[_View, int]], scored: Ints) -> _Candidate:
    """Add other series' lags one at a time, while each gains more than searching for it costs."""
    view, growth, order = best.view, best.growth, best.order
    price = math.log(len(offers))
    offered = np.array([other.lagged(scored, lag) for other, lag in offers])
    chosen: list[int] = []
    cases = _cases(view, scored, order, [])
    start = score = grow(cases, growth).score
    while len(chosen) < min(_MAX_OTHERS, len(offers)):
        wider = np.insert(cases, -1, 0.0, axis=1)
        scores = {}
        for offer in _shortlist(cases, offered, chosen):
            wider[:, -2] = offered[offer]
            scores[offer] = grow(wider, growth, len(chosen) + 1).score - (len(chosen) + 1) * price
        offer = max(scores, key=scores.__getitem__)
        if scores[offer] <= score:
            break
        chosen.append(offer)
        wider[:, -2] = offered[offer]
        cases, score = wider, scores[offer]
    if not chosen:
        return best
    others = [offers[offer] for offer in chosen]
    # Own lags that only stood in for the other series are no longer needed.
    shorter = [grow(_cases(view, scored, p, others), growth, len(others)).score for p in range(order + 1)]
    gain = max(shorter) - len(others) * price - start
    return _Candidate(view, growth, int(np.argmax(shorter)), others, best.score + gain)


def _shortlist(cases: Floats, offered: Floats, chosen: list[int]) -> list[int]:
    """Return the offers worth growing a tree for: those tied to the residuals in any simple way."""
    basis = np.linalg.qr(cases[:, :-1])[0]
    residuals = cases[:, -1] - basis @ (basis.T @ cases[:, -1])
    signs = np.column_stack([residuals, np.abs(residuals), residuals[:, None] * cases[:, 1:-1]])
    signs -= signs.mean(axis=0)
    signs /= np.linalg.norm(signs, axis=0) + TINY
    strength = np.zeros(len(offered))
    sizes = np.abs(offered)
    for shape in (offered - offered @ basis @ basis.T, sizes - sizes.mean(axis=1, keepdims=True)):
        ties = np.abs(shape @ signs).max(axis=1) / (np.linalg.norm(shape, axis=1) + 1e-6)
        strength = np.maximum(strength, ties)
    return [int(offer) for offer in np.argsort(-strength) if offer not in chosen][:_SHORTLIST]
