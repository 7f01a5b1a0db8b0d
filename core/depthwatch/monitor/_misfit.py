"""Real data are not the model. These guards cover what the simulation, being drawn from it, cannot show."""

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.monitor._calibration import Limits, beyond_sight
from depthwatch.monitor._charts import WINDOW, Statistic
from depthwatch.monitor._equations import coefficients_of
from depthwatch.monitor._model import Fit
from depthwatch.monitor._panel import Panel
from depthwatch.monitor._scores import STANDARDISED, families, slow_variances

_SPAN = 25
# Up to this many lag terms beyond the columns' own first lags make a plain autoregression.
_PLAIN_TERMS = 3
_SLACK_PER_ERROR = 4.0
# Per unit of slack: how much the limits of scores rise, and how far D1 and D2 may move, as angles.
_RISE_PER_SLACK, _ANGLE_PER_SLACK = 2.5, 0.15
_MOST_RISE = 0.5
_WITHOUT_DRIFT = 0.2
_ERRORS_PER_RARITY = 0.3
_FULLY_RARE = np.log(20)


def allow_for_misfit(
    panel: Panel, fit: Fit, rows: Floats, table: list[Statistic], limits: Limits, false_alarm_every: int
) -> Limits:
    """Make the charts of the real reference as lenient as its departures from the model call for."""
    n, d = rows.shape
    watched = np.zeros(len(panel.plan.slack), dtype=bool)
    for name in STANDARDISED:
        watched[families(d)[name]] = True

    # A score that swings slowly in the reference itself, beyond doubt, is scaled down to match.
    variances = slow_variances(panel.scoring, rows, fit.filtered, panel.patience, _SPAN)
    blocks = max(1, n // _SPAN)
    by_chance = (1 + np.sqrt(2 * np.log(100 * watched.sum()) / (2 * blocks))) ** 2
    panel.scoring.inverse_spread[:] /= np.where(
        watched & (variances > by_chance), np.sqrt(np.maximum(variances, 1)), 1
    )

    # Where many terms stood out, others were just too weak to: levels will stray and scores swing longer.
    lags = coefficients_of(fit.model)[:, 1:] != 0
    lags[np.arange(d), 0, np.arange(d)] = fit.model.echo[1] * ~fit.structure.wandering > 0
    slack = _SLACK_PER_ERROR * np.sqrt(max(0, lags.sum() - _PLAIN_TERMS) / (d * n))
    # A reference without any slow movement gives little cause for that, but for the horizons of rare alarms.
    rarity = beyond_sight(false_alarm_every)
    drifts = fit.structure.wandering.any() or lags[:, -1].any() or fit.model.echo[0].max() >= 0.9
    slack *= 1.0 if drifts else np.clip(rarity / _FULLY_RARE, _WITHOUT_DRIFT, 1.0)
    panel.plan.slack[: families(d)["innovation"].stop] += slack
    # Errors in the reference's means that are too rare for the simulation to draw need some slack too.
    # So does the error in how persistent a column is, which goes by the independent values that it is worth.
    memory = min(np.sqrt(np.max(fit.model.persistence * ~fit.structure.wandering)), 0.99)
    error = 1 / np.sqrt(n) + min((1 + memory) / (n * (1 - memory)), 0.07) * 2.5 * memory
    panel.plan.slack[watched] += max(0.0, _ERRORS_PER_RARITY * rarity * error - slack)
    for chart in panel.window_charts:
        chart.centres[:] += _ANGLE_PER_SLACK * slack * np.array([1, 1, -1])
    rise = 1 + min(_RISE_PER_SLACK * slack, _MOST_RISE) * np.array(
        [line.method != WINDOW and line.family != "wild" for line in table]
    )
    return Limits(limits.alarm * rise, limits.calm * rise)
