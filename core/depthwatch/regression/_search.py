"""The search for the fit with the least S-scale or trimmed sum of squares.

Random starts make the result equivariant, but with many predictors hardly one of them is free of outliers.
Starts from compact halves of the rows are not equivariant, so they only guide: where one finds another fit
than the random starts did, the search starts afresh from the rows that it accepts.
"""

from dataclasses import dataclass

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.regression._descent import descend
from depthwatch.regression._design import Design
from depthwatch.regression._levels import with_levels_on_their_majority
from depthwatch.regression._rivals import accepted_rows, find_rival
from depthwatch.regression._starts import half_sample_fits, random_fits, screening_groups, smooth_fits
from depthwatch.regression._steps import weighted_fit

_CLEARLY_LOWER = 0.95
_NEARLY_AS_LOW = 1.25
_HOPS = 3
_FINAL_CELLS = 250_000  # rows times coefficients, summed over the fits that converge on all rows


@dataclass(frozen=True, slots=True, eq=False)
class Found:
    """The best fit and its scale, and what the user should know."""

    coef: Floats
    scale: float
    notes: tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class _Ranking:
    """Distinct fits on one set of rows, the least scale first."""

    fits: Floats
    scales: Floats

    @classmethod
    def of(cls, fits: Floats, scales: Floats) -> "_Ranking":
        order = np.argsort(scales, kind="stable")
        order = order[np.append(True, scales[order[1:]] > scales[order[:-1]] * (1 + 1e-7))]
        return cls(fits[order], scales[order])

    def __add__(self, other: "_Ranking") -> "_Ranking":
        return self.of(np.vstack([self.fits, other.fits]), np.append(self.scales, other.scales))


def default_starts(p: int) -> int:
    """Return the number of random starts. Beyond 30 coefficients they cost much and are seldom clean."""
    return max(50, min(500, 500 * 30**2 // p**2))


def search(design: Design, *, h: int, starts: int, rng: np.random.Generator) -> Found:
    """Minimise the S-scale if `h` is 0, else the sum of the `h` smallest squared residuals."""
    return _Search(design, h, starts, rng).run()


class _Search:
    def __init__(self, design: Design, h: int, starts: int, rng: np.random.Generator) -> None:
        self.design, self.h, self.starts, self.rng = design, h, starts, rng
        self.groups = screening_groups(design, rng)
        self.rows = np.unique(np.concatenate(self.groups))
        self.sample = design.data.take(self.rows, axis=1)
        self.keep = max(10, starts // 50)

    def run(self) -> Found:
        design, smooth = self.design, smooth_fits(self.sample)
        ranking = self._converge(np.vstack([smooth, *self._screened_starts()]), self.keep)
        ranking += self._resample(ranking.fits[0])
        halves = half_sample_fits(
            design.standard.take(self.rows, axis=1), self.sample, design.tied, smooth[1]
        )
        guides = self._improve(self.sample, halves, steps=2).fits
        ranking, notes = self._without_capture(self._guided(ranking, guides), guides)

        final = self._on_all_rows(ranking)
        return Found(final.fits[0], float(final.scales[0]), notes)

    def _on_all_rows(self, ranking: _Ranking) -> _Ranking:
        """Let the fits that the sample cannot tell apart converge, as many as the problem's size allows."""
        data = self.design.data
        affordable = min(max(_FINAL_CELLS * self.starts // 500 // data.size, 1), self.keep // 2)
        fits = ranking.fits[ranking.scales <= ranking.scales[0] * _NEARLY_AS_LOW][: affordable + 2]
        final = self._improve(data, self._improve(data, fits, steps=1).fits[:affordable], steps=500)
        # The trimmed sum has many shallow minima; the gaps between them say how far to look.
        for _ in range(_HOPS if self.h else 0):
            near = final.fits[final.scales <= final.scales[0] / _CLEARLY_LOWER][: self.keep]
            if len(near) > 1:
                first = self.rng.integers(len(near), size=affordable)
                second = (first + self.rng.integers(1, len(near), size=affordable)) % len(near)
                final += self._improve(data, near[0] + near[first] - near[second], steps=500)
        mended = with_levels_on_their_majority(self.design, final.fits[0])
        return (
            final if np.array_equal(mended, final.fits[0]) else self._improve(data, mended[None], steps=500)
        )

    def _screened_starts(self) -> list[Floats]:
        if len(self.groups) == 1:
            return [random_fits(self.sample, self.starts, self.rng)]
        count = -(-self.starts // len(self.groups))
        parts = (self.design.data.take(group, axis=1) for group in self.groups)
        screened = (self._improve(part, random_fits(part, count, self.rng), steps=2) for part in parts)
        return [ranking.fits[: self.keep] for ranking in screened]

    def _guided(self, ranking: _Ranking, guides: Floats) -> _Ranking:
        """Follow the best guide if it leads somewhere that the random starts missed."""
        guide = self._improve(self.sample, guides[:2].copy(), steps=100)
        ratio = guide.scales[0] / ranking.scales[0]
        if ratio < _CLEARLY_LOWER or (ratio < 1 and find_rival(self.sample, ranking.fits[0], guide.fits[:1])):
            ranking += self._resample(guide.fits[0])
        return ranking + guide if guide.scales[0] < _CLEARLY_LOWER * ranking.scales[0] else ranking

    def _without_capture(self, ranking: _Ranking, guides: Floats) -> tuple[_Ranking, tuple[str, ...]]:
        """Prefer a rival to a winner that leans on a distant group; mention one that is nearly as good."""
        rival = find_rival(self.sample, ranking.fits[0], np.vstack([guides, ranking.fits[1:]]))
        if rival is None:
            return ranking, ()
        refit = self._refit_accepted(rival.fit)  # unlike a trimmed fit, it cannot look better by overfitting
        if find_rival(self.sample, ranking.fits[0], refit) is None:
            return ranking, ()
        other = self._improve(self.sample, refit, steps=100)
        rival = find_rival(self.sample, ranking.fits[0], other.fits)
        if rival is not None and rival.has_leverage:
            return other, (
                "A distant group of rows was set aside: a fit through it can reach a lower objective, "
                "but describes the majority badly.",
            )
        if rival is not None and other.scales[0] < _NEARLY_AS_LOW * ranking.scales[0]:
            return ranking, (
                f"Another fit is nearly as good and rejects {rival.share:.0%} of the rows, which this one "
                "relies on. The data may hold two groups.",
            )
        return ranking, ()

    def _resample(self, fit: Floats) -> _Ranking:
        """Search again from subsets of the rows that `fit` accepts, nearly all of which are clean."""
        fits = self._refit_accepted(fit)
        if len(self.rows) == self.design.n:  # on a sample, a finer optimum would be lost again on all rows
            accepted = self.sample[:, accepted_rows(self.sample, fit)]
            fits = np.vstack(
                [fits, random_fits(accepted, self.starts // 2 // len(self.groups) + 1, self.rng)]
            )
        return self._converge(fits, self.keep)

    def _refit_accepted(self, fit: Floats) -> Floats:
        return weighted_fit(self.sample, accepted_rows(self.sample, fit).astype(np.float64), fit)[None]

    def _converge(self, fits: Floats, best: int) -> _Ranking:
        return self._improve(self.sample, self._improve(self.sample, fits, steps=2).fits[:best], steps=100)

    def _improve(self, data: Floats, fits: Floats, *, steps: int) -> _Ranking:
        n, p = self.design.n, self.design.p
        # A sample keeps the same share of its rows, beyond the p that any plane can fit.
        h = self.h and p + round((self.h - p) * (data.shape[1] - p) / (n - p))
        tolerance = 1e-10 if data is self.design.data else 1e-4
        return _Ranking.of(fits, descend(data, fits, h, steps, steps > 2, tolerance))
