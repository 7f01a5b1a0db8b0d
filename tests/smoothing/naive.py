"""The definitions, summed directly."""

import numpy as np


def kernel(t):
    return 0.75 * (1 - np.clip(t, -1, 1) ** 2)


def kernel_integral(t):
    t = np.clip(t, -1, 1)
    return 0.5 + 0.75 * t - 0.25 * t**3


def scale(x):
    spread = np.subtract(*np.quantile(x, [0.75, 0.25])) / 1.349
    return min(x.std(ddof=1), spread or np.inf)


def with_pseudo_points(x, h, lower, upper, follow_slope=True):
    parts = [x]
    for bound, outward in ((lower, -1), (upper, 1)):
        u = np.abs(x - bound) / h
        u = u[u < 2]
        slope = 3 * np.sum(u - 1) / (len(u) + 10) if follow_slope else 0
        parts.append(bound + outward * h * (u + slope * u**2 + 0.55 * slope**2 * u**3))
    return np.concatenate(parts)


def cdf_and_density(sample, at, h, lower=-np.inf, upper=np.inf, follow_slope=True):
    inner = sample[(sample > lower) & (sample < upper)]
    z = with_pseudo_points(inner, h, lower, upper, follow_slope)
    total = kernel_integral((np.r_[lower, upper, np.clip(at, lower, upper)][:, None] - z) / h).sum(axis=1)
    weight = len(inner) / len(sample) / (total[1] - total[0])
    masses = np.mean(sample == lower) * (at >= lower) + np.mean(sample == upper) * (at >= upper)
    density = weight * kernel((at[:, None] - z) / h).sum(axis=1) / h * ((at >= lower) & (at <= upper))
    return masses + weight * (total[2:] - total[0]), density


def guarded_bandwidth(sample, lower=-np.inf, upper=np.inf):
    x = sample[(sample > lower) & (sample < upper)]
    n = len(x)
    share = ((x[:, None] > x).sum(axis=1) + (x[:, None] == x).sum(axis=1) / 2) / n
    allowed = 0.5 * (4 * share * (1 - share)) ** 0.25 / np.sqrt(n)
    for h in min(3.572 * scale(x) * n ** (-1 / 3), (upper - lower) / 2) * 0.8 ** np.arange(61):
        if np.all(np.abs(cdf_and_density(x, x, h, lower, upper)[0] - share) <= allowed):
            return h
    return 0.0


def kolacek_density(x, at, h, slope):
    """With a lower bound of 0; `slope` is f'(0) / f(0)."""
    heights = []
    for point in at:
        c = point / h
        leak = (1 - c) ** 3 * (3 + c) / 16
        bend = slope * 2 * leak / (c + 2 * leak) if c < 1 else 0
        moved = x + bend * x**2 / 2 + 0.1 * bend**2 * x**3
        heights.append(np.mean(kernel((point - moved) / h) + kernel((point + moved) / h)) / h)
    return np.array(heights)


def bias_to_variance(x, h, for_density):
    """The two sides of the iterative bandwidth's equation as a ratio, with kernels convolved on a grid."""
    step = 1 / 500
    t = np.arange(-2000, 2001) * step
    powers = [kernel(t)]
    for _ in range(3):
        powers.append(np.convolve(powers[-1], powers[0], "same") * step)
    curve = powers[3] - 2 * powers[2] + powers[1]
    if not for_density:
        curve = -np.convolve(curve, np.maximum(np.arange(-4000, 4001) * step, 0))[4000:8001] * step
    pairs = np.interp(-np.abs(x[:, None] - x) / h, t, curve).sum()
    return 4 * pairs / len(x) / (3 / 5 if for_density else 9 / 35)


def placements(scores, is_positive):
    """For the negatives, then the positives, with positives scoring higher."""
    wins = (1 + np.sign(scores[is_positive][:, None] - scores[~is_positive])) / 2
    return wins.mean(axis=0), wins.mean(axis=1)


def covariance(first, second, is_positive):
    pairs = zip(placements(first, is_positive), placements(second, is_positive), strict=True)
    return sum(np.cov(one, other)[0, 1] / len(one) for one, other in pairs)


def rates(scores, is_positive, thresholds):
    called = scores >= thresholds[:, None]
    return called[:, ~is_positive].mean(axis=1), called[:, is_positive].mean(axis=1)


def smoothed_area(negatives, positives, bandwidths, lower):
    """The integral of F₀ dF₁ by the trapezoid rule, for samples with no value on the bound."""
    at = np.linspace(lower, max(negatives.max(), positives.max()) + max(bandwidths), 20_001)
    across, up = (
        cdf_and_density(x, at, h, lower)[0] for x, h in zip((negatives, positives), bandwidths, strict=True)
    )
    return np.trapezoid(across, up)
