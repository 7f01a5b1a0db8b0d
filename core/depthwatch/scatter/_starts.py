"""Subsets from which to start a search, and the test that tells when one has gone astray."""

import numpy as np

from depthwatch._inputs import Floats, Ints
from depthwatch.scatter._ellipsoid import Ellipsoid, chi2_quantile, nearest, trimming_factor
from depthwatch.scatter._sample import row_medians

# The best cut of one population explains 0.64 (normal) to 0.75 (uniform) of its variance.
SEPARATE_GROUPS = 0.87


def random_subsets(n: int, size: int, count: int, rng: np.random.Generator) -> Ints:
    """Return `count` random sets of `size` distinct numbers below `n`, one to a row."""
    if n > size * count:
        return rng.choice(n, (count, size), replace=False)
    per_shuffle = n // size
    shuffles = rng.permuted(np.tile(np.arange(n), (-(-count // per_shuffle), 1)), axis=1)
    return shuffles[:, : per_shuffle * size].reshape(-1, size)[:count]


def tightest_run(values: Floats, h: int) -> Ints:
    """Return the positions of the `h` values with the least variance; `h` must be over half of them."""
    order = np.argsort(values)
    n = len(values)
    middle = n // 2  # in every run; summing outwards from it keeps outliers out of the other runs' sums
    centred = values[order] - values[order[middle]]
    first = np.arange(n - h + 1)

    def run_sums(terms: Floats) -> Floats:
        below = np.append(np.cumsum(terms[:middle][::-1])[::-1], 0.0)
        sums: Floats = below[first] + np.cumsum(terms[middle:])[first + h - 1 - middle]
        return sums

    start = int(np.argmin(run_sums(centred**2) - run_sums(centred) ** 2 / h))
    return order[start : start + h]


def informed_subsets(z: Floats) -> list[Ints]:
    """Return halves of the standardised rows that are likely to be clean where random subsets are not."""
    p, n = z.shape
    half = (n + p + 1) // 2
    radii = np.einsum("ji,ji->i", z, z)
    signs = z / np.sqrt(np.maximum(radii, 1e-300))
    sign_scores = np.linalg.eigh(signs @ signs.T)[1].T @ z
    sign_scores -= row_medians(sign_scores.copy())[:, None]
    sign_scores /= np.maximum(row_medians(np.abs(sign_scores)), 1e-12)[:, None]
    subsets = [nearest(radii, half), nearest(np.einsum("ji,ji->i", sign_scores, sign_scores), half)]

    # Outliers that stand apart in one direction only: take the shortest half where it is shortest.
    classical = Ellipsoid.of_rows(z, np.arange(n))
    white = classical.whitener() @ (z - classical.location[:, None])
    fourth_moments = (white * np.einsum("ji,ji->i", white, white)) @ white.T
    views = np.vstack([z, sign_scores, np.linalg.eigh(fourth_moments)[1].T @ white])
    ordered = np.sort(views, axis=1)
    widths = ordered[:, half - 1 :] - ordered[:, : n - half + 1]
    shortness = widths.min(axis=1) / np.maximum(views.std(axis=1), 1e-300)
    for family in range(3):
        view = family * p + int(shortness[family * p : (family + 1) * p].argmin())
        start = int(widths[view].argmin())
        subsets.append(np.argsort(views[view])[start : start + half])
    return subsets


def bridges_groups(core: Floats, witness: Ellipsoid) -> bool:
    """Tell whether the rows of `core` form two separate groups, one of them outliers to the `witness` fit.

    A tight cluster and a thin slice of the good rows can have a lower determinant than the good rows.
    """
    p, h = core.shape
    least = max(5, h // 10)
    if h < 2 * least:
        return False
    white = witness.whitener() @ (core - witness.location[:, None])
    towards = white.mean(axis=1)
    length = float(np.linalg.norm(towards))
    if length < 0.5:
        return False
    scores = np.sort(towards / length @ white)
    centred = scores - length
    near = np.arange(1, h - least + 1)
    between = np.cumsum(centred)[: h - least] ** 2 * h / (near * (h - near))
    cut = int(between.argmax())
    is_far = scores[cut + 1 :].mean() ** 2 > chi2_quantile(p, 0.975) * trimming_factor(p, 0.5)
    return bool(is_far and between[cut] > SEPARATE_GROUPS * (centred @ centred))
