"""The compiled steps of the scatter estimators. Data are laid out [column][row], so lanes run along rows."""

import numpy as np

from depthwatch._compile import kernel, summing_kernel
from depthwatch._inputs import Floats
from depthwatch._memory import aligned_zeros

BLOCK = 256  # rows handled at once; their copy stays in the first-level cache
# A column counts as determined by the earlier ones when less than this share of its variance is left.
RELATIVE_FLOOR = 1e-13
ABSOLUTE_FLOOR = 1e-24


@kernel
def kth_smallest(values: Floats, k: int) -> float:
    """Return the k-th smallest value, counting from 0, and move the lesser ones to the front. No NaN."""
    low, high = 0, len(values)
    while True:
        span = high - low
        a, b, c = values[low + span // 4], values[low + span // 2], values[low + 3 * span // 4]
        pivot = max(min(a, b), min(max(a, b), c))
        part = values[low:high]
        below = np.uint64(0)  # unsigned, which spares the check for a negative index
        for i in range(span):
            value = part[i]
            part[i] = part[below]
            part[below] = value
            below += np.uint64(value < pivot)
        if below == 0:
            # The pivot is the minimum: step over all its copies, or ties would never shrink the range.
            for i in range(span):
                value = part[i]
                part[i] = part[below]
                part[below] = value
                below += np.uint64(not value > pivot)
            if k < low + np.int64(below):
                return float(pivot)
        if k < low + np.int64(below):
            high = low + int(np.int64(below))
        else:
            low += int(np.int64(below))


@summing_kernel
def subset_moments(z: Floats, rows: np.ndarray, mean: Floats, covariance: Floats, block: Floats) -> None:
    """Write the mean and the covariance (divisor rows - 1) of the given rows."""
    p, count = z.shape[0], len(rows)
    # Sums are taken about one of the rows, so a tight group far from the origin keeps its digits.
    for j in range(p):
        mean[j] = 0.0
        for k in range(p):
            covariance[j, k] = 0.0
    for start in range(0, count, BLOCK):
        chosen = rows[start : start + BLOCK]
        size = len(chosen)
        for j in range(p):
            origin = z[j, rows[0]]
            for i in range(size):
                block[j, i] = z[j, chosen[i]] - origin
            total = 0.0
            for i in range(size):
                total += block[j, i]
            mean[j] += total
            for k in range(0, j + 1, 4):
                s0 = s1 = s2 = s3 = 0.0
                for i in range(size):
                    value = block[j, i]
                    s0 += value * block[k, i]
                    s1 += value * block[k + 1, i]
                    s2 += value * block[k + 2, i]
                    s3 += value * block[k + 3, i]
                covariance[j, k] += s0
                if k + 1 <= j:
                    covariance[j, k + 1] += s1
                if k + 2 <= j:
                    covariance[j, k + 2] += s2
                if k + 3 <= j:
                    covariance[j, k + 3] += s3
    for j in range(p):
        for k in range(j + 1):
            covariance[j, k] = (covariance[j, k] - mean[j] * mean[k] / count) / (count - 1)
            covariance[k, j] = covariance[j, k]
    for j in range(p):
        mean[j] = mean[j] / count + z[j, rows[0]]


@kernel
def inverse_root(covariance: Floats, root: Floats) -> float:
    """Write the inverse Cholesky factor into the lower triangle of `root`; return the log determinant.

    A vanishing pivot is raised to a floor. A singular fit then has a very low determinant and sees rows
    off its plane as very far, which is what a search needs.
    """
    p = len(covariance)
    log_determinant = 0.0
    flat = 0
    for j in range(p):
        for k in range(j):
            root[j, k] = 0.0
        left = covariance[j, j]
        for k in range(j):
            loading = 0.0
            for m in range(k + 1):
                loading += root[k, m] * covariance[j, m]
            if flat and root[k, k] ** 2 * (RELATIVE_FLOOR * covariance[k, k] + ABSOLUTE_FLOOR) > 0.999:
                continue  # a floored column holds only rounding noise
            left -= loading * loading
            for m in range(k + 1):
                root[j, m] -= loading * root[k, m]
        floor = RELATIVE_FLOOR * covariance[j, j] + ABSOLUTE_FLOOR
        if not left > floor:
            left = floor
            flat += 1
        log_determinant += np.log(left)
        scale = 1.0 / np.sqrt(left)
        for k in range(j):
            root[j, k] *= scale
        root[j, j] = scale
    return log_determinant


@summing_kernel
def squared_distances(z: Floats, mean: Floats, root: Floats, out: Floats, block: Floats) -> None:
    """Write each row's squared Mahalanobis distance. `root` and `block` come from `workspace`."""
    p, n = z.shape
    score = block[len(block) - 1]
    for start in range(0, n, BLOCK):
        total = out[start : start + BLOCK]
        size = len(total)
        for i in range(size):
            total[i] = 0.0
        for j in range(p):
            column, centre = z[j, start : start + BLOCK], mean[j]
            for i in range(size):
                block[j, i] = column[i] - centre
                score[i] = 0.0
            for k in range(0, j + 1, 4):
                a, b, c, d = root[j, k], root[j, k + 1], root[j, k + 2], root[j, k + 3]
                r0, r1, r2, r3 = block[k], block[k + 1], block[k + 2], block[k + 3]
                for i in range(size):
                    score[i] += a * r0[i] + b * r1[i] + c * r2[i] + d * r3[i]
            for i in range(size):
                total[i] += score[i] * score[i]


@kernel
def nearest_rows(distances: Floats, rows: np.ndarray, scratch: Floats) -> None:
    """Fill `rows` with the rows of least distance; among ties the first are taken."""
    h = len(rows)
    for i in range(len(distances)):
        scratch[i] = distances[i]
    limit = kth_smallest(scratch, h - 1)
    taken = 0
    for i in range(len(distances)):
        rows[taken] = i  # fewer than h rows lie strictly below the limit
        taken += distances[i] < limit
    for i in range(len(distances)):
        if taken < h and distances[i] == limit:
            rows[taken] = i
            taken += 1


@kernel
def exchange_row(
    z: Floats, mean: Floats, root: Floats, distances: Floats, rows: np.ndarray, inside: Floats
) -> bool:
    """Make the one swap of a row in `rows` for another that lowers the determinant most, if any does."""
    p, n = z.shape
    h = len(rows)
    widest = 0.0
    for i in range(n):
        inside[i] = 0.0
    for row in rows:
        inside[row] = 1.0
        widest = max(widest, float(distances[row]) / (h - 1))
    best, leaving, entering = 1.0 - 1e-10, -1, -1
    for new in range(n):
        b = distances[new] / (h - 1)
        # The ratio of determinants is base - a * slope + (c + 1/h)^2, so most pairs need no c.
        base, slope = 1.0 + b * (1.0 - 1.0 / h) - 1.0 / h**2, 1.0 + 1.0 / h + b
        if inside[new] or base - widest * slope >= best:
            continue
        for place in range(h):
            old = rows[place]
            ratio = base - distances[old] / (h - 1) * slope
            if ratio >= best:
                continue
            c = 0.0
            for j in range(p):
                u = v = 0.0
                for k in range(j + 1):
                    u += root[j, k] * (z[k, old] - mean[k])
                    v += root[j, k] * (z[k, new] - mean[k])
                c += u * v
            ratio += (c / (h - 1) + 1.0 / h) ** 2
            if ratio < best:
                best, leaving, entering = ratio, place, new
    if leaving >= 0:
        rows[leaving] = entering
    return leaving >= 0


@kernel
def concentrate(
    z: Floats,
    fits: tuple[Floats, Floats, Floats],
    rows: np.ndarray,
    work: tuple[Floats, Floats, Floats, Floats],
    steps: int,
    tolerance: float,
    exchanges: bool,
) -> None:
    """Refit each (mean, covariance, log determinant) on its nearest rows, in place, up to `steps` times.

    A fit stops when it gains no more than `tolerance` and, with `exchanges`, no swap of two rows helps.
    """
    means, covariances, objectives = fits
    root, block, distances, scratch = work
    for fit in range(len(means)):
        mean, covariance = means[fit], covariances[fit]
        inverse_root(covariance, root)
        objective, stalled = np.inf, False
        for _ in range(steps):
            squared_distances(z, mean, root, distances, block)
            if not stalled:
                nearest_rows(distances, rows, scratch)
            elif not exchange_row(z, mean, root, distances, rows, scratch):
                break
            subset_moments(z, rows, mean, covariance, block)
            previous, objective = objective, inverse_root(covariance, root)
            gained = previous - objective > tolerance
            if not gained and (stalled or not exchanges):
                break
            stalled = not gained
        objectives[fit] = objective


def workspace(n_columns: int) -> tuple[Floats, Floats]:
    """Return `root` and `block` for the kernels, padded with zeros so that they take columns by fours."""
    return np.zeros((n_columns, n_columns + 3)), aligned_zeros((n_columns + 4, BLOCK))
