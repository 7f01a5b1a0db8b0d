"""Draw streams like the reference, from its model and its own innovations."""

import numpy as np

from depthwatch._inputs import Bools, Floats
from depthwatch.monitor._charts import OUTLIER_ALLOWANCE
from depthwatch.monitor._equations import coefficients_of, sparse_terms
from depthwatch.monitor._filter import BLANK, LAGS, SLOTS, WILD, Filtered, Model, generate_rows, memories
from depthwatch.monitor._model import Fit, refit_model
from depthwatch.monitor._scores import lasting_errors
from depthwatch.monitor._volatility import add_volatility, split_volatility

_BURN_IN = 100
# A longer reference is simulated as one of this length, which errs on the safe side.
_LONGEST_REFERENCE = 4000
_OUTLIER_MEAN, _OUTLIER_SD = 10.0, 5.0


def _own_rows(model: Model, filtered: Filtered, errors: Floats) -> Bools:
    """Return the rows whose innovations belong to the process: its heavy tails, but not its outliers.

    Fed to a persistent column, an outlier would become a lasting step.
    """
    is_far = np.sum(filtered.innovations**2, axis=1) > 4 * model.cuts[0]
    has_lasted = ~np.any(np.isnan(errors) & filtered.solid, axis=1)
    outliers = (filtered.verdicts == WILD) & ~has_lasted & (is_far | (model.persistence.max() > 0.25))
    own: Bools = ~outliers & (filtered.verdicts != BLANK)
    return own


class Replicas:
    """A source of simulated references and of the live rows that follow them."""

    def __init__(self, fit: Fit, rows: Floats, constant: Bools, rng: np.random.Generator) -> None:
        self._rng, self._constant = rng, constant
        self.reference_rows = min(len(fit.mended), _LONGEST_REFERENCE)
        self._resting = np.isnan(rows) & fit.model.sparse
        filtered = fit.filtered
        kept = _own_rows(fit.model, filtered, lasting_errors(rows, filtered, fit.model.spread))
        self._gross_share = float(np.mean((filtered.verdicts == WILD) & ~kept))
        pool = _complete(filtered.innovations[kept], filtered.solid[kept], rng)
        # Outliers that passed for tails must not give the process a drift that it does not have.
        pool -= np.where(fit.structure.wandering, pool.mean(axis=0), 0.0)
        self.volatility, self._pool = split_volatility(pool)
        self._start = np.ascontiguousarray(memories(fit.mended, fit.model.drift)[:, -1])
        self._fit = fit._replace(model=_stable(fit.model, fit.structure.wandering))
        # The echo of a wandering column is a precaution of the filter's, not a finding about the process.
        self._source = self._fit.model._replace(echo=fit.model.echo * ~fit.structure.wandering)

    def draw(self, live_rows: int, patience: int, *, outliers: bool) -> tuple[Fit, Floats, Floats]:
        """Return a fit, the reference it was made on, and live rows: with `outliers`, as many as are allowed.

        Refitting on every reference is what makes the limits pay for a short one.
        """
        rng, reference_rows = self._rng, self.reference_rows
        shocks = self._pool[rng.integers(len(self._pool), size=_BURN_IN + reference_rows + live_rows)]
        add_volatility(self.volatility, shocks, rng)
        rows = generate_rows(self._source, self._start.copy(), shocks)[_BURN_IN:]
        shares = (
            np.repeat([0.0, OUTLIER_ALLOWANCE * outliers], [reference_rows, live_rows]) + self._gross_share
        )
        hit = rng.random(len(rows)) < shares
        sizes = rng.normal(_OUTLIER_MEAN, _OUTLIER_SD, (int(hit.sum()), rows.shape[1]))
        rows[hit] += sizes * self._source.spread * rng.choice([-1.0, 1.0], rows.shape[1])
        rows[:, self._constant] = 0.0
        for j in np.flatnonzero(self._source.sparse):
            reports = ~np.resize(self._resting[-reference_rows:, j], len(rows))
            rows[reports, j], rows[~reports, j] = rows[: reports.sum(), j].copy(), np.nan
        reference = rows[:reference_rows]
        return refit_model(self._fit, reference, self._constant, patience), reference, rows[reference_rows:]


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
    fitted = coefficients_of(model)
    kick = np.zeros((2000, d))
    kick[0] = 1.0
    for damping in (1.0, 0.998, 0.99, 0.97, 0.9, 0.7, 0.4, 0.0):
        coefficients = fitted * damping ** np.minimum(np.arange(SLOTS), LAGS)[:, None]
        # A wandering column must keep its unit root, and enter other equations by its changes alone.
        coefficients[:, 1] += wandering * (fitted - coefficients).sum(axis=1)
        damped = model._replace(**sparse_terms(coefficients.reshape(d, -1)))
        still = damped._replace(intercept=np.zeros(d), drift=np.zeros(d), echo=np.zeros((3, d)))
        response = np.abs(generate_rows(still, np.zeros(SLOTS * d), kick))
        if np.isfinite(response).all() and response[1500:].max() <= 1.5 * response[:500].max():
            break
    return damped
