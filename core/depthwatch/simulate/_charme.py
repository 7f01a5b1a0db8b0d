"""The CHARME model: autoregressions that take turns by a hidden Markov chain, seen through outliers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Bools, Floats, Ints, Seed, as_generator, as_matrix, as_vector
from depthwatch.errors import InputError

_BURN_IN = 200
_OUTLIER_MEAN, _OUTLIER_SD = 10.0, 5.0
_PUBLISHED_COEFFICIENTS = ((0.2, 0.3), (-0.6, 1.1))


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Regime:
    """One regime: x_t = mean + sum of coefficients[l] @ x_(t-1-l) + noise @ e_t, with e_t standard normal.

    Attributes
    ----------
    mean : the intercept, shape (d,).
    coefficients : a number, a (d, d) matrix, or (p, d, d) for p lags. A function of the past rows,
        shape (lags, d) with the newest first, may stand in for the sum.
    noise : a number, one per column, a (d, d) matrix, or a function of the past rows that returns one.
    stay : the chance of staying for another row; otherwise each other regime is equally likely.
    lags : how many past rows a function is given.
    """

    mean: ArrayLike = (0.0,)
    coefficients: ArrayLike | Callable[[Floats], ArrayLike] = 0.0
    noise: ArrayLike | Callable[[Floats], ArrayLike] = 1.0
    stay: float = 1.0
    lags: int = 1


@dataclass(frozen=True, slots=True, eq=False)
class Simulation:
    """The rows, the index of each row's regime, and which rows carry an outlier."""

    rows: Floats
    regime: Ints
    outliers: Bools


class CharmeStream:
    """An endless CHARME process (Stockis, Franke and Kamgaing, 2010), drawn in pieces of any size.

    It starts in the first regime. A share `outliers` of the rows has N(10, sd 5) added to every
    column; the recursion never sees that. `transitions`, a matrix of chances, replaces `stay`.
    """

    def __init__(
        self,
        regimes: Sequence[Regime],
        *,
        outliers: float = 0.0,
        transitions: ArrayLike | None = None,
        rng: Seed = None,
    ) -> None:
        if not regimes:
            raise InputError("at least one regime is needed")
        if not 0.0 <= outliers <= 1.0:
            raise InputError(f"outliers must be a share from 0 to 1, not {outliers}")
        self._width = max(np.size(regime.mean) for regime in regimes)
        self._experts = [_Expert(regime, self._width) for regime in regimes]
        self._ladder = np.cumsum(_transition_matrix(regimes, transitions), axis=1)
        self._outliers = outliers
        # A generator for each purpose, so that rows do not depend on how they are cut into pieces.
        self._noise, self._switch, self._hit, self._size = as_generator(rng).spawn(4)
        self._past = np.zeros((max(expert.lags for expert in self._experts), self._width))
        self._regime = 0
        self._advance(np.zeros(_BURN_IN, dtype=np.int64))

    def draw(self, n: int) -> Simulation:
        """Return the next `n` rows."""
        if n < 0:
            raise InputError(f"the number of rows cannot be negative, as {n} is")
        regimes = np.empty(n, dtype=np.int64)
        following = np.sum(self._switch.random(n)[:, None, None] >= self._ladder[:, :-1], axis=2)
        for t in range(n):
            regimes[t] = self._regime
            self._regime = following[t, self._regime]
        rows = self._advance(regimes)
        hit = self._hit.random(n) < self._outliers
        rows[hit] += self._size.normal(_OUTLIER_MEAN, _OUTLIER_SD, (int(hit.sum()), self._width))
        return Simulation(rows=rows, regime=regimes, outliers=hit)

    def _advance(self, regimes: Ints) -> Floats:
        n, lags = len(regimes), len(self._past)
        shocks = self._noise.standard_normal((n, self._width))
        newest_first = np.concatenate([np.empty((n, self._width)), self._past])
        with np.errstate(over="ignore", invalid="ignore"):
            for t, regime in enumerate(regimes.tolist()):
                at = n - t
                newest_first[at - 1] = self._experts[regime](newest_first[at : at + lags], shocks[t])
        if not np.isfinite(newest_first).all():
            raise InputError("the rows grow without bound: choose smaller coefficients")
        self._past = newest_first[:lags].copy()
        return newest_first[:n][::-1].copy()


def charme(
    n: int,
    regimes: Sequence[Regime],
    *,
    outliers: float = 0.0,
    transitions: ArrayLike | None = None,
    rng: Seed = None,
) -> Simulation:
    """Draw `n` rows from `CharmeStream`."""
    return CharmeStream(regimes, outliers=outliers, transitions=transitions, rng=rng).draw(n)


def published_regimes(*, shift: float = 0.0, scale: float = 1.0) -> tuple[Regime, Regime]:
    """Return Kosiorowski's (2013) regimes: `shift` is the first's intercept, `scale` the second's noise."""
    return (
        Regime(mean=(shift, shift), coefficients=_PUBLISHED_COEFFICIENTS, stay=0.99),
        Regime(mean=(0.0, 0.0), coefficients=_PUBLISHED_COEFFICIENTS, noise=scale, stay=0.97),
    )


def two_regimes(
    n: int, *, shift: float = 0.0, scale: float = 1.0, outliers: float = 0.0, rng: Seed = None
) -> Simulation:
    """Draw `n` rows from `published_regimes`. By default both regimes are alike, so nothing changes."""
    return charme(n, published_regimes(shift=shift, scale=scale), outliers=outliers, rng=rng)


class _Expert:
    """A checked regime, called with the past rows and a shock to give the next row."""

    def __init__(self, regime: Regime, width: int) -> None:
        self._mean = as_vector(regime.mean, name="mean")
        if len(self._mean) not in (1, width):
            raise InputError(f"one regime's mean has {len(self._mean)} values and another's {width}")
        self._width = width
        self.lags = max(1, regime.lags)
        if callable(regime.coefficients):
            self._recall = regime.coefficients
        else:
            given = np.asarray(regime.coefficients, dtype=np.float64)
            each_lag = [self._square(a, "coefficients") for a in (given if given.ndim == 3 else [given])]
            stacked = np.hstack(each_lag)
            self.lags = max(self.lags, len(each_lag))
            self._recall = lambda past: stacked @ past[: len(each_lag)].ravel()
        noise = regime.noise
        self._spread: Callable[[Floats], Floats]
        if callable(noise):
            self._spread = lambda past: self._square(noise(past), "noise")
        else:
            fixed = self._square(noise, "noise")
            self._spread = lambda past: fixed

    def __call__(self, past: Floats, shock: Floats) -> Floats:
        past = past[: self.lags]
        row: Floats = self._mean + np.asarray(self._recall(past)) + self._spread(past) @ shock
        return row

    def _square(self, value: ArrayLike, name: str) -> Floats:
        matrix, d = as_matrix(value, name=name), self._width
        if matrix.shape in ((1, 1), (d, 1)):
            return np.eye(d) * matrix
        if matrix.shape != (d, d):
            raise InputError(f"{name} must be a number, {d} numbers or a {d} x {d} matrix, to match mean")
        return matrix


def _transition_matrix(regimes: Sequence[Regime], transitions: ArrayLike | None) -> Floats:
    count = len(regimes)
    if transitions is None:
        stay = np.array([[regime.stay] for regime in regimes])
        if not np.all((stay >= 0) & (stay <= 1)):
            raise InputError("stay must be a chance from 0 to 1")
        return np.where(np.eye(count, dtype=bool), stay, (1 - stay) / max(1, count - 1))
    matrix = as_matrix(transitions, name="transitions")
    if matrix.shape != (count, count) or matrix.min() < 0 or not np.allclose(matrix.sum(axis=1), 1):
        raise InputError(f"transitions must be a {count} x {count} matrix of chances whose rows add up to 1")
    return matrix
