"""Describe a baseline to the user."""

from collections.abc import Sequence

import numpy as np

from depthwatch._inputs import Bools, Floats
from depthwatch.monitor._baseline import Baseline
from depthwatch.monitor._equations import coefficients_of
from depthwatch.monitor._filter import LAGS, WILD
from depthwatch.monitor._frame import depth_name
from depthwatch.monitor._model import Fit
from depthwatch.monitor._wording import listing
from depthwatch.monitor.results import BaselineSummary
from depthwatch.monitor.settings import MonitorSettings

_ENOUGH_ROWS, _ENOUGH_PER_COLUMN, _ENOUGH_INDEPENDENT = 200, 8, 10
_CLEAR_BREAK = 6.0


def summarise(
    baseline: Baseline,
    fit: Fit,
    reference: Floats,
    names: tuple[str, ...],
    settings: MonitorSettings,
    false_alarm_every: int,
    regimes: tuple[str, ...],
) -> BaselineSummary:
    """Return the summary of the baseline fitted to `reference`."""
    columns, portrait, wandering = baseline.columns, baseline.portrait, fit.structure.wandering
    n, d = reference.shape

    def named(chosen: Bools) -> tuple[str, ...]:
        return tuple(names[j] for j in np.flatnonzero(chosen))

    past = coefficients_of(fit.model)[:, 1:] != 0
    past[np.arange(d), 0, np.arange(d)] &= ~wandering
    past[np.arange(d), 0, np.arange(d)] |= (fit.model.echo[1] > 0) & ~wandering
    slots = np.flatnonzero(past.any(axis=(0, 2)))
    crosses = np.any(past.any(axis=1) & ~np.eye(d, dtype=bool) & ~wandering)
    memory = np.clip(portrait.move_autocorrelation, 0.0, 0.999)
    needed = max(
        _ENOUGH_ROWS, _ENOUGH_PER_COLUMN * d, _ENOUGH_INDEPENDENT * np.max((1 + memory) / (1 - memory))
    )
    breaks = _breaks(columns.scaled(reference), fit)
    collinear = np.diag(np.linalg.inv(portrait.move_correlation + 1e-9 * np.eye(d))) > 1000
    constant = columns.constant & ~columns.empty

    notes = [
        f"{listing(named(chosen))}: {text}"
        for chosen, text in (
            (columns.empty, "too few values in the reference to be watched."),
            (constant, "constant in the reference; starting to move raises an alarm."),
            (wandering, "no steady level, so steps and climbs are watched, not the level itself."),
            (collinear, "almost fixed by the other columns; breaking that tie raises an alarm."),
        )
        if chosen.any()
    ]
    if n < needed:
        notes.append(
            f"The reference is short, so small changes go unseen; {needed:,.0f} rows or more would do better."
        )
    if breaks.any():
        notes.append(
            f"The reference itself changes near its row {int(np.median(breaks[breaks > 0])):,}, "
            f"in {listing(named(breaks > 0))}; one without that change would see more."
        )
    d1_limit, d2_limits = _depth_limits(baseline)
    return BaselineSummary(
        reference_rows=n,
        columns=names,
        centre=_plain(columns.centre + columns.unit * portrait.level),
        spread=_plain(columns.unit * portrait.sd),
        correlation=tuple(map(_plain, portrait.correlation)),
        constant=named(constant),
        discrete=named(columns.quantum > 0),
        collinear=named(collinear),
        wandering=named(wandering),
        empty=named(columns.empty),
        outlier_share=portrait.wild_share,
        missing_share=float(np.isnan(reference).mean()),
        dependence="none" if not len(slots) else "full" if crosses else "diagonal",
        order=int(min(slots.max(initial=-1) + 1, LAGS)),
        too_short=bool(n < needed),
        holds_change=bool(breaks.any()),
        false_alarm_every=false_alarm_every,
        charts=settings.charts,
        d2_depth=depth_name(settings, d),
        d1_limit=d1_limit,
        d2_limits=d2_limits,
        regimes=regimes,
        notes=tuple(notes),
    )


def _plain(values: Floats) -> tuple[float, ...]:
    return tuple(values.tolist())


def _depth_limits(baseline: Baseline) -> tuple[float, tuple[float, float]]:
    """Return the limits of D1 and D2 on their own scales; a chart that is off has its whole range."""
    panel = baseline.panel
    chart, n, m = panel.window_charts[0], panel.lengths[0], len(panel.frame.ranking)
    reach = np.where(chart.places < 0, np.inf, np.sqrt(baseline.policy.alarm[chart.places]))
    d1, upper, lower = np.sin(np.clip(chart.centres + reach * [1, 1, -1], 0, np.pi / 2)) ** 2
    own = panel.frame.own_ranks
    return float(d1 * (n + m)), (float(own + lower * n * m), float(own + upper * n * m))


def _breaks(rows: Floats, fit: Fit) -> Floats:
    """Return the row at which each column's level or spread clearly changes for good, or 0."""
    sizes = np.where((fit.filtered.verdicts == WILD)[:, None], np.nan, np.abs(fit.filtered.innovations))
    sizes[~fit.filtered.solid] = np.nan
    return np.array(
        [_break_in(level) or _break_in(size) for level, size in zip(rows.T, sizes.T, strict=True)], float
    )


def _break_in(series: Floats) -> int:
    at = np.flatnonzero(~np.isnan(series))
    n = len(at)
    if n < 40:
        return 0
    values = np.clip(series[at], *np.quantile(series[at], [0.06, 0.94]))
    sizes = np.arange(10, n - 9)
    gaps = np.abs(np.cumsum(values - values.mean())[sizes - 1]) / np.sqrt(sizes * (n - sizes) / n)
    split = int(sizes[gaps.argmax()])
    rest = np.concatenate([part - part.mean() for part in np.split(values, [split])])
    # Judged against the slow swings on either side, which a wandering column has plenty of.
    noise = _long_run_sd(rest, (1, n // 40, n // 12))
    jumps = abs(np.median(values[split : split + 10]) - np.median(values[split - 10 : split]))
    abrupt = jumps > 0.4 * abs(values[split:].mean() - values[:split].mean()) or noise < 1.5 * rest.std()
    return int(at[split]) + 1 if abrupt and gaps.max() > _CLEAR_BREAK * noise + 1e-9 else 0


def _long_run_sd(values: Floats, spans: Sequence[int]) -> float:
    sums = np.concatenate([[0.0], np.cumsum(values)])
    memory = min(max(float(values[1:] @ values[:-1]) / (float(values @ values) + 1e-300), 0.0), 0.999)
    by_blocks = (np.mean((sums[span:] - sums[:-span]) ** 2) / span for span in spans)
    return float(np.sqrt(np.max([*by_blocks, values.var() * (1 + memory) / (1 - memory)])))
