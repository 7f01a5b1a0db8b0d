"""Find seasonal periods: those that the calendar suggests, then any that the spectrum shows."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc, fdtrc

from depthwatch._compile import kernel
from depthwatch._inputs import Floats
from depthwatch.forecast._numbers import TINY, fit_line, interpolate, quantile, spread
from depthwatch.forecast._season import MIN_CYCLES, by_cycle, fit_season, phase_f

_LEAST_EVIDENCE = 10.0
_MULTIPLE_MARGIN = 6.0  # a multiple of a period fits all that the period does, so it must do clearly better
_HARMONICS = 6
_RIDGE = 1e-10
_CHANCE = 1e-4
_CYCLES_TO_DETECT = 2.4
_FEW_CYCLES_PENALTY = 8.0
_ROUNDINGS = (math.floor, math.ceil)
_RECENT = 8
_BASE = 5  # the intercept, time, two lags and the mean of the recent values


def find_periods(values: Floats, suggested: Sequence[int]) -> tuple[int, ...]:
    """Return the suggested periods that the series bears out, or else up to two detected ones."""
    found: list[int] = []
    rest = values
    for period in suggested:
        if len(values) >= MIN_CYCLES * period and _is_borne_out(rest, period):
            found.append(period)
            rest = values - fit_season(values, found).at(0, len(values))
    if found or not (first := _detect(values, 1)):
        return tuple(found)
    second = _detect(values - fit_season(values, [first]).at(0, len(values)), first)
    return (first, second) if second else (first,)


def _detect(values: Floats, multiple_of: int) -> int | None:
    if len(values) < 12:
        return None
    regression = _Regression(values)
    return _smooth_period(regression, multiple_of) or _spiky_period(regression, multiple_of)


def _smooth_period(regression: "_Regression", multiple_of: int) -> int | None:
    """Return the period whose harmonics most improve the autoregression, if one clearly does."""
    residuals = regression.series
    peaks = [*_peaks(residuals), *_peaks(np.diff(residuals))]
    nearest = (turn(k * peak / multiple_of) for peak in peaks for k in range(1, 5) for turn in _ROUNDINGS)
    allowed = range(2 * multiple_of, int(len(residuals) / _CYCLES_TO_DETECT) + 1, multiple_of)
    evidence = {q: regression.evidence(q) for q in sorted({multiple_of * k for k in nearest}) if q in allowed}
    while evidence:
        best = max(evidence, key=evidence.__getitem__)
        if evidence[best] <= _LEAST_EVIDENCE:
            break
        # A peak places a long period only roughly, so climb to the best one nearby.
        untried = [q for q in (best - multiple_of, best + multiple_of) if q in allowed and q not in evidence]
        if not untried or len(evidence) > 150:
            nearly = evidence[best] - _MULTIPLE_MARGIN
            return min(q for q in evidence if best % q == 0 and evidence[q] > nearly)
        evidence |= {q: regression.evidence(q) for q in untried}
    return None


def _spiky_period(regression: "_Regression", multiple_of: int) -> int | None:
    """Return the lag at which surprises recur, as those of a nightly job do. Six harmonics miss them."""
    surprises = regression.surprises()
    n = len(surprises)
    lags = np.arange(
        max(2 * multiple_of, -(-2 * _HARMONICS // multiple_of) * multiple_of), n // 4 + 1, multiple_of
    )
    if not len(lags):
        return None
    size = 1 << (2 * n).bit_length()
    echo = np.fft.irfft(np.abs(np.fft.rfft(surprises, size)) ** 2, size)
    best = lags[echo[lags].argmax()]
    period = int(lags[(best % lags == 0) & (echo[lags] >= min(echo[best], 0.6 * echo[best]))][0])
    return period if regression.phase_p_value(period) < _CHANCE / len(lags) else None


def _is_borne_out(values: Floats, period: int) -> bool:
    if period <= 2 * _HARMONICS:  # cheap to estimate, so the season's own test is enough
        return bool(fit_season(values, [period]).periods)
    regression = _Regression(values)
    return regression.evidence(period) > _LEAST_EVIDENCE / 2 or regression.phase_p_value(period) < _CHANCE


def _detrend(values: Floats) -> Floats:
    bridged = interpolate(values)
    times = np.arange(len(values), dtype=np.float64)
    intercept, slope = fit_line(times, bridged)
    residuals = bridged - intercept - slope * times
    size = spread(residuals)
    return residuals / size if size > 100 * TINY else np.zeros(len(values))


def _peaks(values: Floats) -> list[float]:
    """Return the periods of the periodogram's three highest peaks among those that repeat."""
    size = 1 << (6 * len(values)).bit_length()
    height = np.abs(np.fft.rfft(values - values.mean(), size))
    height = np.append(height, height[-2])  # so that period 2 can be a peak
    peaks = np.flatnonzero((height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:])) + 1
    peaks = peaks[peaks >= MIN_CYCLES * size / len(values)]
    peaks = peaks[np.argsort(height[peaks])[-3:]]
    left, top, right = height[peaks - 1], height[peaks], height[peaks + 1]
    return list(size / (peaks + (right - left) / (2 * ((top - left) + (top - right)))))


class _Regression:
    """The regression of a series on time and its own past, to which harmonics are offered."""

    def __init__(self, values: Floats) -> None:
        residuals = self.series = _detrend(values)
        n = len(residuals) - 2
        # Two lags alone do not follow a noisy wandering level, which long harmonics would then seem to.
        recent = np.convolve(residuals, np.full(_RECENT, 1 / _RECENT))[1 : n + 1]
        times = np.linspace(-1, 1, n)
        self.cases = np.column_stack(
            [np.ones(n), times, residuals[1:-1], residuals[:-2], recent, residuals[2:]]
        )
        self.gram = self.cases.T @ self.cases

    def evidence(self, period: int) -> float:
        penalty = _FEW_CYCLES_PENALTY if 3 * period > len(self.series) else 0.0
        return _harmonic_evidence(self.cases, self.gram, period) - penalty

    def surprises(self) -> Floats:
        """Return the errors without any harmonics."""
        ridge = _RIDGE * len(self.cases) * np.eye(_BASE)
        coef = np.linalg.solve(self.gram[:-1, :-1] + ridge, self.gram[:-1, -1])
        return np.asarray(self.cases[:, -1] - self.cases[:, :-1] @ coef)

    def phase_p_value(self, period: int) -> float:
        """Test whether the errors depend on the phase, or the large ones gather at one phase."""
        surprises = self.surprises()
        limit = max(3 * quantile(np.abs(surprises), 0.75), 1e-6)
        table = by_cycle(surprises, period)
        f, dof = phase_f(table.clip(-limit, limit))  # clipped, or two stray outliers could pass
        chances = [fdtrc(period - 1, dof, f)]
        for counts in ((table > limit).sum(axis=0), (table < -limit).sum(axis=0)):
            rate = counts.sum() / len(surprises)
            chances.append(period * bdtrc(counts.max() - 1, len(table), rate))
        return float(min(chances))


@kernel
def _harmonic_evidence(cases: Floats, base_gram: Floats, period: int) -> float:
    """Return the best penalised log-likelihood ratio over the first 1 to 6 harmonics."""
    n = len(cases)
    n_waves = min(2 * _HARMONICS, period - 1)
    size = _BASE + n_waves + 1
    gram = np.zeros((size, size))
    waves = np.zeros(n_waves + 1)
    sums = np.zeros(_BASE + 1)
    for phase in range(period):
        for j in range(_BASE + 1):
            sums[j] = 0.0
        for row in range(phase, n, period):
            for j in range(_BASE + 1):
                sums[j] += cases[row, j]
        turn_cos, turn_sin = math.cos(2 * math.pi * phase / period), math.sin(2 * math.pi * phase / period)
        cos, sin = 1.0, 0.0
        for i in range(0, n_waves, 2):
            cos, sin = cos * turn_cos - sin * turn_sin, sin * turn_cos + cos * turn_sin
            waves[i], waves[i + 1] = cos, sin
        for i in range(n_waves):
            for j in range(_BASE):
                gram[_BASE + i, j] += waves[i] * sums[j]
            for j in range(i + 1):
                gram[_BASE + i, _BASE + j] += waves[i] * waves[j] * sums[0]
            gram[-1, _BASE + i] += waves[i] * sums[_BASE]
    for j in range(_BASE):
        gram[-1, j] = base_gram[_BASE, j]
        for i in range(j, _BASE):
            gram[i, j] = base_gram[i, j]
    gram[-1, -1] = base_gram[_BASE, _BASE]
    best = -math.inf
    without = 0.0
    for p in range(size - 1):
        # The ridge keeps an exactly periodic series, which two lags already explain, on the harmonics' side.
        pivot = gram[p, p] + (_RIDGE if p < _BASE else 1e-14) * n
        for i in range(p + 1, size):
            for j in range(p + 1, i + 1):
                gram[i, j] -= gram[i, p] * gram[j, p] / pivot
        added = p + 1 - _BASE
        left = max(gram[-1, -1], 1e-13 * n)
        if added == 0:
            without = left
        elif added > 0 and (added % 2 == 0 or added == n_waves):
            best = max(best, (n - _BASE - added) * math.log(without / left) - added * math.log(n))
    return best
