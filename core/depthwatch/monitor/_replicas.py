"""Draw streams like the reference, from its model and its own innovations."""

import numpy as np

from depthwatch._inputs import Bools, Floats
from depthwatch.monitor._charts import OUTLIER_ALLOWANCE
from depthwatch.monitor._filter import BLANK, SLOTS, WILD, Filtered, Model, generate_rows, memories
from depthwatch.monitor._model import Fit, passing_outliers
from depthwatch.monitor._volatility import add_volatility, split_volatility

_BURN_IN = 100
_OUTLIER_MEAN, _OUTLIER_SD = 10.0, 5.0


def own_rows(model: Model, filtered: Filtered) -> Bools:
    """Return the rows whose innovations belong to the process: its heavy tails, but not gross outliers."""
    radii = np.sum(filtered.innovations**2, axis=1)
    gross = passing_outliers(filtered) & (radii > 4 * model.cuts[0])
    return ~gross & (filtered.verdicts != BLANK)


class Replicas:
    """A source of simulated references and of the live rows that follow them."""

    def __init__(self, fit: Fit, constant: Bools, rng: np.random.Generator) -> None:
        self._rng, self._constant = rng, constant
        filtered = fit.filtered
        kept = own_rows(fit.model, filtered)
        self._gross_share = float(np.mean((filtered.verdicts == WILD) & ~kept))
        pool = _complete(filtered.innovations[kept], filtered.solid[kept], rng)
        # Outliers that passed for tails must not give the process a drift that it does not have.
        pool -= np.where(fit.structure.wandering, pool.mean(axis=0), 0.0)
        self._volatility, self._pool = split_volatility(pool)
        self._start = np.ascontiguousarray(memories(fit.mended, fit.model.drift)[:, -1])
        self._model = _stable(fit.model, fit.structure.wandering)

    def draw(self, reference_rows: int, live_rows: int, *, outliers: bool) -> tuple[Floats, Floats]:
        """Return a reference and live rows; with `outliers`, those get all that the promise allows."""
        rng = self._rng
        shocks = self._pool[rng.integers(len(self._pool), size=_BURN_IN + reference_rows + live_rows)]
        add_volatility(self._volatility, shocks, rng)
        rows = generate_rows(self._model, self._start.copy(), shocks)[_BURN_IN:]
        shares = (
            np.repeat([0.0, OUTLIER_ALLOWANCE * outliers], [reference_rows, live_rows]) + self._gross_share
        )
        hit = rng.random(len(rows)) < shares
        sizes = rng.normal(_OUTLIER_MEAN, _OUTLIER_SD, (int(hit.sum()), rows.shape[1]))
        rows[hit] += sizes * self._model.spread * rng.choice([-1.0, 1.0], rows.shape[1])
        rows[:, self._constant] = 0.0
        return rows[:reference_rows], rows[reference_rows:]


def _complete(innovations: Floats, solid: Bools, rng: np.random.Generator) -> Floats:
    """Return whole rows of innovations, borrowing within a column where one says nothing."""
    if len(innovations) == 0:
        return rng.standard_normal((100, innovations.shape[1]))
    for column, known in zip(innovations.T, solid.T, strict=True):
        source = column[known] if known.sum() >= 10 else rng.standard_normal(100)
        column[~known] = rng.choice(source, np.sum(~known))
    return innovations


def _stable(model: Model, wandering: Bools) -> Model:
    """Damp the model's past until a disturbance no longer grows; estimates can come out explosive."""
    d = len(model.sd)
    equations = np.repeat(np.arange(d), np.diff(model.starts))
    kick = np.zeros((2000, d))
    kick[0] = 1.0
    for damping in (1.0, 0.99, 0.97, 0.9, 0.7, 0.4, 0.0):
        # A wandering column keeps its unit root: only its departures from the last value are damped.
        walk = wandering[equations] & (model.sources == d + equations)
        weights = np.where(model.sources < d, model.weights, walk + damping * (model.weights - walk))
        damped = model._replace(weights=weights)
        still = damped._replace(intercept=np.zeros(d), drift=np.zeros(d))
        response = np.abs(generate_rows(still, np.zeros(SLOTS * d), kick))
        if response[-500:].max() <= 3 * response[:100].max():
            break
    return damped
