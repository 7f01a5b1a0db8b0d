"""Put a diagnosis in the columns' own units, and in one sentence."""

from collections.abc import Sequence

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.monitor._baseline import Baseline
from depthwatch.monitor._diagnosis import Diagnosis, level_before, medians
from depthwatch.monitor._model import carry_forward
from depthwatch.monitor.results import ColumnChange

_RANKED = 10
_NAMED = 3


def describe(
    diagnosis: Diagnosis, baseline: Baseline, rows: Floats, names: Sequence[str]
) -> tuple[tuple[ColumnChange, ...], str]:
    """Return the columns, most affected first, and the sentence."""
    scores = np.nan_to_num(diagnosis.scores)
    order = [int(j) for j in np.argsort(-scores, kind="stable") if not baseline.columns.constant[j]][:_RANKED]
    if not order:
        return (), "The rows no longer look like the reference."
    measure, before, after = _before_and_after(diagnosis, baseline, rows, order)
    was, now, score = np.nan_to_num([before, after, scores]).tolist()
    columns = tuple(ColumnChange(j, names[j], was[j], now[j], measure, score[j]) for j in order)
    first = columns[0]
    involved = [column.name for column in columns[1:] if column.score >= max(3.0, first.score / 2)]
    change = _from_to(first.before, first.after)
    direction = "rose" if first.after > first.before else "fell"
    if diagnosis.change == "correlation" and len(columns) > 1:
        involved = involved[1:]
        sentence = f"The correlation of {first.name} and {columns[1].name} {direction} {change}"
    elif diagnosis.change == "burst":
        share = np.mean(diagnosis.used[-diagnosis.length :])
        sentence = f"{share:.0%} of the last {diagnosis.length} rows were wild, most of all in {first.name}"
    elif diagnosis.change == "scale":
        sentence = f"The {measure} of {first.name} {direction} {change}"
    elif diagnosis.change == "dynamics":
        sentence = f"{first.name} follows the past differently: its autocorrelation went {change}"
    else:
        sentence = f"{first.name} {direction} {change}"
    return columns, f"{sentence}; {listing(involved)} changed too." if involved else f"{sentence}."


def listing(names: Sequence[str]) -> str:
    """Return "a", "a and b", "a, b and c" or "a, b, c and 2 more"."""
    parts = [*names[:_NAMED], f"{len(names) - _NAMED} more"] if len(names) > _NAMED else list(names)
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _before_and_after(
    diagnosis: Diagnosis, baseline: Baseline, rows: Floats, order: list[int]
) -> tuple[str, Floats, Floats]:
    portrait, columns, model = baseline.portrait, baseline.columns, baseline.panel.model
    wandering, length = baseline.panel.lens.wandering, diagnosis.length
    since = np.where(diagnosis.used[-length:, None], rows[-length:], np.nan)
    if diagnosis.change in ("location", "burst"):
        before = np.where(
            wandering,
            level_before(carry_forward(rows), length, medians(since[:1], portrait.level)),
            portrait.level,
        )
        after = np.where(
            wandering & ~np.isnan(since).all(axis=0),
            medians(carry_forward(since)[-5:], before),
            medians(since, before),
        )
        measure = "level" if diagnosis.change == "location" else "wild value"
        return measure, columns.centre + columns.unit * before, columns.centre + columns.unit * after

    # A wandering column has no level to vary about; its moves do.
    centred = np.where(
        wandering, np.diff(since, axis=0, prepend=np.nan) - model.drift, since - portrait.level
    )
    if diagnosis.change == "scale":
        usual = np.where(wandering, portrait.move_sd, portrait.sd)
        return "spread", columns.unit * usual, columns.unit * usual * diagnosis.ratios
    centred = np.nan_to_num(centred)
    sizes = np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    if diagnosis.change == "dynamics":
        before = np.where(wandering, portrait.move_autocorrelation, portrait.autocorrelation)
        return "autocorrelation", before, np.sum(centred[1:] * centred[:-1], axis=0) / sizes**2
    # Each column is shown with its correlation to the first, and the first with that to the second.
    partners = np.full(len(sizes), order[0])
    partners[order[0]] = order[min(1, len(order) - 1)]
    after = np.sum(centred * centred[:, partners], axis=0) / (sizes * sizes[partners])
    return "correlation", portrait.move_correlation[np.arange(len(sizes)), partners], after


def _from_to(before: float, after: float) -> str:
    """Show as many digits as tell the two apart."""
    size, gap = max(abs(before), abs(after)), abs(after - before)
    if not 1e-4 < size < 1e15 or gap == 0:
        return f"from {before:.6g} to {after:.6g}"
    decimals = int(np.clip(1 - np.floor(np.log10(gap / 2)), 0, 12))
    return (
        f"from {round(before, decimals) + 0.0:,.{decimals}f} to {round(after, decimals) + 0.0:,.{decimals}f}"
    )
