"""The definitions behind the forecasting kernels, in plain numpy."""

import numpy as np
from scipy import stats


def cases(z, order):
    z = np.asarray(z, dtype=float)
    return np.array([[1, *z[t - order : t][::-1], z[t]] for t in range(order, len(z))])


def leaf_score(rows, ridge, dof):
    """The marginal likelihood as one multivariate Student-t density."""
    x, z = rows[:, :-1], rows[:, -1]
    shape = (np.eye(len(z)) + x / ridge[:-1] @ x.T) * ridge[-1] / dof
    return stats.multivariate_t(np.zeros(len(z)), shape, df=dof).logpdf(z)


def split_score(rows, column, threshold, ridge, dof):
    below = rows[:, column] < threshold
    if min(below.sum(), (~below).sum()) < 10:
        return -np.inf
    return leaf_score(rows[below], ridge, dof) + leaf_score(rows[~below], ridge, dof)


def tree(rows, ridge, dof, refine, depth=0):
    """Return the score and the splits, as (column, threshold) in pre-order."""
    unsplit, cost = leaf_score(rows, ridge, dof), rows.shape[1] * np.log(10)
    grid = [
        (column, rows[:, column].mean() + rows[:, column].std() * stats.norm.ppf(i / 8))
        for column in range(1, rows.shape[1] - 1)
        for i in range(1, 8)
    ]
    column, threshold = max(grid, key=lambda split: split_score(rows, *split, ridge, dof))
    if depth == 5 or split_score(rows, column, threshold, ridge, dof) - unsplit <= cost:
        return unsplit, []
    if refine:
        values = np.unique(rows[:, column])
        midpoints = (values[1:] + values[:-1]) / 2
        threshold = max(midpoints, key=lambda point: split_score(rows, column, point, ridge, dof))
    below = rows[:, column] < threshold
    left, right = (tree(rows[side], ridge, dof, refine, depth + 1) for side in (below, ~below))
    return left[0] + right[0] - cost, [(column, threshold), *left[1], *right[1]]


def smooth(values, level_gain, slope_gain, damping, level, slope):
    errors = []
    for value in values:
        error = 0.0 if np.isnan(value) else value - level - damping * slope
        level, slope = level + damping * slope + level_gain * error, damping * slope + slope_gain * error
        errors.append(error)
    return level, slope, np.sum(np.square(errors)), np.sum(np.abs(errors))


def look_ahead(level_gain, slope_gain, damping, horizon, drift_points):
    """How many slopes each step adds, and its variance over that of one step."""
    steps = np.arange(1, horizon + 1)
    reach = np.cumsum(damping**steps)
    echoes = np.append(0, np.cumsum((level_gain + slope_gain * reach[:-1]) ** 2))
    return reach, 1 + echoes + (level_gain * steps) ** 2 / drift_points


def moving_average(values, period):
    weights = np.ones(period) if period % 2 else np.convolve(np.ones(period), [0.5, 0.5])
    inner = np.convolve(values, weights / period, "valid")
    reach, steps = min(len(inner) - 1, 2 * period), np.arange(1, period // 2 + 1)
    early, late = (inner[reach] - inner[0]) / reach, (inner[-1] - inner[-1 - reach]) / reach
    return np.concatenate([inner[0] - early * steps[::-1], inner, inner[-1] + late * steps])


def running_median(values):
    return np.array([np.median(values[max(t - 2, 0) : t + 3]) for t in range(len(values))])


def harmonic_evidence(rows, period):
    n, n_base = len(rows), rows.shape[1] - 1

    def squares(x):
        return np.sum((rows[:, -1] - x @ np.linalg.lstsq(x, rows[:, -1])[0]) ** 2)

    columns, found = list(rows[:, :-1].T), []
    for k in range(1, min(6, period // 2) + 1):
        angle = 2 * np.pi * k * np.arange(n) / period
        columns += [np.cos(angle)] if 2 * k == period else [np.cos(angle), np.sin(angle)]
        gain = np.log(squares(rows[:, :-1]) / squares(np.column_stack(columns)))
        found.append((n - len(columns)) * gain - (len(columns) - n_base) * np.log(n))
    return max(found)


def advance(paths, start, noise, variables, links, thresholds, draws):
    paths = paths.copy()
    for t, shocks in enumerate(np.hstack([noise, noise]), start):
        for i, shock in enumerate(shocks):
            x = [1.0]
            for series, lag, carry, offset, slope, scale, low, high in variables[1:]:
                past = paths[int(series), : t - int(lag) + 1, i]
                x.append(np.clip((past[-1] - carry * past[-2] - offset - slope * t) / scale, low, high))
            node = 0
            while links[node, 0]:
                node = links[node, 1] + (x[links[node, 0]] >= thresholds[node])
            z = draws[links[node, 1], :, i] @ [*x, shock]
            series, _, carry, offset, slope, scale, _, _ = variables[0]
            own = paths[int(series), :, i]
            own[t] = carry * own[t - 1] + offset + slope * t + scale * z
    return paths
