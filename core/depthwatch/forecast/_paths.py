"""Simulate futures from fitted trees, all the series of a table in step."""

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.forecast._autoregression import MAX_LAG, Autoregression, Variable
from depthwatch.forecast._growth import Fork, Tip
from depthwatch.forecast._prepare import Prepared

N_PATHS = 1_000
_HALF = N_PATHS // 2  # paths come in pairs, with every normal draw's sign flipped


def simulate(
    table: dict[int, Prepared], trees: dict[int, Autoregression], horizon: int, rng: np.random.Generator
) -> dict[int, Floats]:
    """Return each series' adjusted values after the history, shape (horizon, paths), each step sorted.

    A series whose last rows are missing is simulated from its last value on.
    """
    n = len(next(iter(table.values())).adjusted)
    origin = min(series.stop for series in table.values()) - MAX_LAG - 1
    slots = {index: slot for slot, index in enumerate(table)}
    paths = np.empty((len(table), n + horizon - origin, N_PATHS))
    for index, series in table.items():
        past = series.adjusted.take(np.arange(origin, series.stop), mode="clip")
        paths[slots[index], : len(past)] = past[:, None]
    linked = []
    for index, tree in trees.items():
        sampler = _Sampler(tree, slots, origin, rng)
        if len(tree.regressors) == tree.order:
            sampler.advance(paths, table[index].stop, n + horizon)
        else:
            linked.append((sampler, table[index].stop))
    for time in range(origin, n + horizon) if linked else ():
        for sampler, stop in linked:
            if time >= stop:
                sampler.advance(paths, time, time + 1)
    futures = paths[:, n - origin :]
    for index, tree in trees.items():
        if tree.target.form == "trend":
            futures[slots[index]] += _tilts(table[index], tree.target, horizon, rng)
    futures.sort(axis=2)
    return {index: futures[slot] for index, slot in slots.items()}


def _tilts(series: Prepared, trend: Variable, horizon: int, rng: np.random.Generator) -> Floats:
    """Draw each path's error in the fitted slope, which memory in the residuals makes larger."""
    times = series.observed.nonzero()[0]
    z = trend.standardise(series.adjusted)[times]
    memory = min(max(float(z[1:] @ z[:-1]) / len(z), 0.0), 0.95)
    sd = trend.scale * np.sqrt((1 + memory) / (1 - memory) / (len(times) * times.var()))
    errors = sd * rng.standard_normal(_HALF)
    return np.outer(len(series.adjusted) + np.arange(horizon) - times.mean(), np.append(errors, -errors))


class _Sampler:
    """A tree as flat arrays, with each path's own draw of every leaf's parameters."""

    def __init__(
        self, tree: Autoregression, slots: dict[int, int], origin: int, rng: np.random.Generator
    ) -> None:
        self._origin = origin
        self._rng = rng

        def row(variable: Variable, lag: int, low: float, high: float) -> list[float]:
            offset = variable.offset + variable.slope * (origin - lag)
            carry = variable.form == "difference"
            return [slots[variable.series], lag, carry, offset, variable.slope, variable.scale, low, high]

        inputs = [row(r.variable, r.lag, r.low, r.high) for r in tree.regressors]
        self._variables = np.array([row(tree.target, 0, 0.0, 0.0), *inputs], dtype=np.float64)
        nodes, links, thresholds = [tree.root], [], []
        draws: list[Floats] = []
        for node in nodes:
            if isinstance(node, Fork):
                links.append((node.column, len(nodes)))
                thresholds.append(node.threshold)
                nodes += [node.below, node.above]
            else:
                links.append((0, len(draws)))
                thresholds.append(0.0)
                draws.append(self._draw(tree, node))
        self._links, self._thresholds, self._draws = np.array(links), np.array(thresholds), np.array(draws)

    def _draw(self, tree: Autoregression, tip: Tip) -> Floats:
        """Return rows of coefficients and then the noise's signed standard deviation, a column a path."""
        fitted = tree.posterior(tip)
        size = len(fitted.coef)
        draws = np.zeros((size + 1, N_PATHS))
        if tree.growth.classic:
            draws[-1, :_HALF] = np.sqrt(fitted.squares / (fitted.dof - size))
        else:
            sd = draws[-1, :_HALF] = np.sqrt(fitted.squares / self._rng.chisquare(fitted.dof, _HALF))
            draws[:-1, :_HALF] = sd * (fitted.root @ self._rng.standard_normal((size, _HALF)))
        draws[:, _HALF:] = -draws[:, :_HALF]
        draws[:-1] += fitted.coef[:, None]
        return draws

    def advance(self, paths: Floats, start: int, stop: int) -> None:
        noise = self._rng.standard_normal((stop - start, _HALF))
        advance(
            paths, start - self._origin, noise, self._variables, self._links, self._thresholds, self._draws
        )


@kernel
def advance(
    paths: Floats,
    start: int,
    noise: Floats,
    variables: Floats,
    links: Ints,
    thresholds: Floats,
    draws: Floats,
) -> None:
    """Extend one series' paths from `start`, a step for each row of `noise`.

    Row 0 of `variables` is the target and row j regressor j: series, lag, carry, offset, slope, scale,
    low, high. links[node] is (column, first child), or (0, leaf).
    """
    n_paths = paths.shape[2]
    half = noise.shape[1]
    inputs = np.zeros((len(variables), n_paths))
    z = np.zeros(n_paths)
    for step in range(len(noise)):
        t = start + step
        for j in range(1, len(variables)):
            series, then = int(variables[j, 0]), t - int(variables[j, 1])
            carry, centre = variables[j, 2], variables[j, 3] + variables[j, 4] * t
            shrink, low, high = 1 / variables[j, 5], variables[j, 6], variables[j, 7]
            now, before, row = paths[series, then], paths[series, then - 1 if carry else then], inputs[j]
            for i in range(n_paths):
                x = (now[i] - carry * before[i] - centre) * shrink
                row[i] = min(max(x, low), high) if x == x else 0.0
        for i in range(half):
            z[i] = z[half + i] = noise[step, i]
        if len(links) == 1:  # the usual tree, in loops that vectorise
            for i in range(n_paths):
                z[i] = draws[0, 0, i] + z[i] * draws[0, len(variables), i]
            for j in range(1, len(variables)):
                for i in range(n_paths):
                    z[i] += draws[0, j, i] * inputs[j, i]
        else:
            for i in range(n_paths):
                node = 0
                while links[node, 0]:
                    node = links[node, 1] + (inputs[links[node, 0], i] >= thresholds[node])
                leaf = links[node, 1]
                z[i] = draws[leaf, 0, i] + z[i] * draws[leaf, len(variables), i]
                for j in range(1, len(variables)):
                    z[i] += draws[leaf, j, i] * inputs[j, i]
        carry, centre, scale = variables[0, 2], variables[0, 3] + variables[0, 4] * t, variables[0, 5]
        now, before = paths[int(variables[0, 0]), t], paths[int(variables[0, 0]), t - 1]
        for i in range(n_paths):
            now[i] = carry * before[i] + centre + scale * z[i]
