"""Everything that is learnt from one reference."""

from typing import NamedTuple

import numpy as np

from depthwatch._inputs import Bools, Floats
from depthwatch.monitor._calibration import calibrate, score_weights
from depthwatch.monitor._charts import WINDOW, patience_for, statistics
from depthwatch.monitor._columns import Columns, describe_columns
from depthwatch.monitor._effect import Gate, fit_gate
from depthwatch.monitor._filter import WILD
from depthwatch.monitor._frame import directions_for, unbiasing_factor
from depthwatch.monitor._incident import HEADROOM, Policy
from depthwatch.monitor._misfit import allow_for_misfit
from depthwatch.monitor._model import Fit, fit_model
from depthwatch.monitor._panel import Design, Panel, fit_panel
from depthwatch.monitor._replicas import Replicas
from depthwatch.monitor._scores import families, fit_tails, lasting_errors
from depthwatch.monitor._sliding import Reporting
from depthwatch.monitor.settings import MonitorSettings
from depthwatch.scatter._depth_weights import full_weight_outlyingness

_LEAST_HOLD = 50


class Portrait(NamedTuple):
    """The reference without its outliers, in scaled units: what "before" means in an alarm.

    The `move_` figures take a wandering column's changes from row to row in place of its values.
    """

    level: Floats
    sd: Floats
    correlation: Floats
    autocorrelation: Floats
    move_sd: Floats
    move_correlation: Floats
    move_autocorrelation: Floats
    wild_share: float


class Baseline(NamedTuple):
    """`charts` names the chart of each statistic."""

    columns: Columns
    panel: Panel
    policy: Policy
    gate: Gate
    reporting: Reporting
    portrait: Portrait
    charts: tuple[str, ...]


def fit_baseline(
    reference: Floats, settings: MonitorSettings, false_alarm_every: int, grace: int, rng: np.random.Generator
) -> tuple[Baseline, Fit]:
    """Fit the model and charts to a reference and set their limits."""
    n, d = reference.shape
    columns = describe_columns(reference)
    rows, patience = columns.scaled(reference), patience_for(false_alarm_every)
    fit = fit_model(rows, columns, patience)
    portrait = _portray(fit)
    table = statistics(settings, d, n, portrait.wild_share, wandering=any(fit.structure.wandering))
    errors = lasting_errors(rows, fit.filtered, fit.model.spread)
    design = Design(
        settings, table, patience, directions_for(settings, d, rng), fit_tails(errors, fit.floors)
    )
    replicas = Replicas(fit, rows, columns.constant, rng)
    design = design._replace(weights=score_weights(design, replicas))
    limits = calibrate(design, replicas, false_alarm_every, rng)
    panel = fit_panel(design, fit, rows, rng)
    limits = allow_for_misfit(panel, fit, rows, table, limits, false_alarm_every)

    panel.plan.caps[:] = HEADROOM * limits.alarm[: len(panel.plan.caps)]
    # The gate sizes up levels and spreads only, so correlations get the least change as slack.
    for family in ("pair", "lag"):
        panel.plan.slack[families(d)[family]] += settings.min_change
    policy = Policy(
        alarm=limits.alarm,
        calm=limits.calm,
        gated=np.array([line.family not in ("pair", "lag") for line in table]),
        of_window=np.array([line.method == WINDOW for line in table]),
        slow=np.array([line.slow for line in table]),
        grace=grace,
        hold=max(_LEAST_HOLD, settings.window),
    )
    rank = max(1, int(np.sum(np.linalg.eigvalsh(portrait.correlation) > 1e-6) - columns.constant.sum()))
    unbiasing = unbiasing_factor(settings.window, rank, design.directions.shape[1])
    reporting = Reporting(
        settings.step,
        columns.centre,
        columns.unit,
        columns.constant,
        full_weight_outlyingness(rank),
        unbiasing,
    )
    gate = fit_gate(fit.mended, fit.structure.wandering, settings.min_change)
    return Baseline(
        columns, panel, policy, gate, reporting, portrait, tuple(line.chart for line in table)
    ), fit


def _portray(fit: Fit) -> Portrait:
    wild = fit.filtered.verdicts == WILD
    moves = np.where(fit.structure.wandering, np.diff(fit.mended, axis=0, prepend=fit.mended[:1]), fit.mended)
    return Portrait(*_moments(fit.mended, wild), *_moments(moves, wild)[1:], float(wild.mean()))


def _moments(rows: Floats, wild: Bools) -> tuple[Floats, Floats, Floats, Floats]:
    kept = rows[~wild]
    level, sd = kept.mean(axis=0), kept.std(axis=0, ddof=1)
    standard = np.where(wild[:, None], 0.0, (rows - level) / np.maximum(sd, 1e-12))
    correlation = np.clip(standard.T @ standard / (len(kept) - 1), -1.0, 1.0)
    np.fill_diagonal(correlation, 1.0)
    pairs = max(1, np.sum(~wild[1:] & ~wild[:-1]))
    return level, sd, correlation, np.clip(np.sum(standard[1:] * standard[:-1], axis=0) / pairs, -1.0, 1.0)
