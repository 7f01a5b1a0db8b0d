"""Real data are not the model. These guards cover what the simulation, being drawn from it, cannot show."""

import numpy as np

from depthwatch._inputs import Bools, Floats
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
_PERSISTENCE_ERROR, _FEWEST_INDEPENDENT = 2.5, 1 / 0.07
_FULLY_RARE = np.log(20)


def allow_for_misfit(
    panel: Panel, fit: Fit, rows: Floats, table: list[Statistic], limits: Limits, false_alarm_every: int
) -> Limits:
    """Make the charts of the real reference as lenient as its departures from the model call for."""
    d, rarity = rows.shape[1], beyond_sight(false_alarm_every)
    watched = np.zeros(len(panel.plan.slack), dtype=bool)
    for name in STANDARDISED:
        watched[families(d)[name]] = True
    _scale_down_slow_swings(panel, fit, rows, watched)

    slack = _slack_for_missed_terms(fit, rarity)
    panel.plan.slack[: families(d)["innovation"].stop] += slack
    panel.plan.slack[watched] += max(0.0, _slack_for_rare_errors(fit, rarity) - slack)
    for chart in panel.window_charts:
        chart.centres[:] += _ANGLE_PER_SLACK * slack * np.array([1, 1, -1])
    of_scores = np.array([line.method != WINDOW and line.family != "wild" for line in table])
    rise = 1 + min(_RISE_PER_SLACK * slack, _MOST_RISE) * of_scores
    return Limits(limits.alarm * rise, limits.calm * rise)


def _scale_down_slow_swings(panel: Panel, fit: Fit, rows: Floats, watched: Bools) -> None:
    """Scale down the scores that, beyond doubt, swing slowly in the reference itself."""
    variances = slow_variances(panel.scoring, rows, fit.filtered, panel.patience, _SPAN)
    blocks = max(1, len(rows) // _SPAN)
    by_chance = (1 + np.sqrt(np.log(100 * watched.sum()) / blocks)) ** 2
    swinging = watched & (variances > by_chance)
    panel.scoring.inverse_spread[swinging] /= np.sqrt(variances[swinging])


def _slack_for_missed_terms(fit: Fit, rarity: float) -> float:
    """Where many terms stood out, others were just too weak to: levels will stray and scores swing longer."""
    (n, d), model, wandering = fit.mended.shape, fit.model, fit.structure.wandering
    lags = coefficients_of(model)[:, 1:] != 0
    lags[np.arange(d), 0, np.arange(d)] = model.echo[1] * ~wandering > 0
    slack = _SLACK_PER_ERROR * np.sqrt(max(0, lags.sum() - _PLAIN_TERMS) / (d * n))
    # Without any slow movement there is little cause for that, but over the horizons of rare alarms.
    drifts = wandering.any() or lags[:, -1].any() or model.echo[0].max() >= 0.9
    return float(slack if drifts else slack * np.clip(rarity / _FULLY_RARE, _WITHOUT_DRIFT, 1.0))


def _slack_for_rare_errors(fit: Fit, rarity: float) -> float:
    """Cover the errors in means and in persistence that are too rare for the simulation to draw."""
    n, memory = len(fit.mended), min(np.sqrt(np.max(fit.model.persistence * ~fit.structure.wandering)), 0.99)
    independent_values = max(n * (1 - memory) / (1 + memory), _FEWEST_INDEPENDENT)
    error = 1 / np.sqrt(n) + _PERSISTENCE_ERROR * memory / independent_values
    return float(_ERRORS_PER_RARITY * rarity * error)
