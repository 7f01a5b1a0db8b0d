"""ROC analysis of a score, and its comparison with others."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from depthwatch.errors import InputError
from depthwatch_service.analyses._roc_model import (
    MOST_THRESHOLDS,
    Comparison,
    Curve,
    Options,
    PartialArea,
    Result,
    Sensitivities,
    Smoothed,
    Threshold,
)
from depthwatch_service.analyses._smoothing import complete_rows, number_columns, only_column
from depthwatch_service.analyses.base import Analysis, CsvColumns, Data, SecondTable, TextBlocks, TextTable
from depthwatch_service.tables import Table

if TYPE_CHECKING:
    from depthwatch.smoothing import OperatingPoint, RocCurve

_THRESHOLDS_SHOWN = 5


def run(data: Data, options: Options) -> Result:
    table = data.table
    labels, scores, rivals = _choose_columns(table, options)
    (roc, *others), notes = _curves(table, labels, [scores, *rivals], options)
    comparisons = [_comparison(roc, other, name, options) for name, other in zip(rivals, others, strict=True)]
    if data.second is not None:
        comparisons.append(_unpaired(roc, data.second, labels, scores, options))

    empirical, smoothed = roc.empirical, roc.smoothed
    summary = _summary(roc, scores, options)
    summary["notes"] = [*notes, *summary["notes"], *smoothed.notes]
    rates = np.array(options.specificity)
    costs = options.model_dump(include={"miss_cost", "false_alarm_cost", "prevalence"})
    return Result(
        **summary,
        labels=labels,
        positive=str(roc.positive),
        negative=str(roc.negative),
        confidence=roc.confidence,
        smoothed=Smoothed(
            auc=smoothed.auc,
            fpr=smoothed.fpr,
            tpr=smoothed.tpr,
            negative_bandwidth=smoothed.negatives.bandwidth,
            positive_bandwidth=smoothed.positives.bandwidth,
        ),
        youden=_thresholds(empirical.youden()),
        least_cost=_thresholds(empirical.least_cost(**costs)),
        sensitivity_at=Sensitivities(
            specificity=rates,
            empirical=empirical.sensitivity_at(rates),
            smoothed=smoothed.sensitivity_at(rates),
        ),
        partial_auc=[
            *_partial(roc, "specificity", options.partial_specificity),
            *_partial(roc, "sensitivity", options.partial_sensitivity),
        ],
        comparisons=comparisons,
    )


def _choose_columns(table: Table, options: Options) -> tuple[str, str, list[str]]:
    """Return the columns of the labels, the scores and the scores compared."""
    rivals = [table.find(name) for name in options.compare]
    scores = None if options.scores is None else table.find(options.scores)
    if options.labels is not None:
        labels = table.find(options.labels)
    else:
        free = [name for name in table.names if name != scores and name not in rivals]
        labels = only_column("labels", [name for name in free if _has_two_values(table, name)] or free)
    if scores is None:
        scores = only_column("scores", number_columns(table, ignore=[labels, *rivals]))
    if labels in (scores, *rivals):
        raise InputError(f"column {labels!r} cannot be both the labels and a score", column=labels)
    return labels, scores, rivals


def _has_two_values(table: Table, name: str) -> bool:
    values = table.columns[name].values  # not through the table, which would report the column as used
    if values.dtype == object:
        return len(set(values) - {None}) == 2
    return len(np.unique(values[~np.isnan(values)])) == 2


def _curves(
    table: Table, labels: str, scores: Sequence[str], options: Options
) -> tuple[list["RocCurve"], list[str]]:
    """Return each score's curve, on the rows that all of them have, and a note on any rows left out."""
    from depthwatch.smoothing import roc_curve

    columns = {labels: _classes(table, labels), **{name: table.numbers(name) for name in scores}}
    common = {"positive": options.positive, "confidence": options.confidence}
    # Bounds describe the main score alone, and only it is smoothed.
    main: dict[str, Any] = {**common, **options.smoothing(), "direction": options.direction}
    rival: dict[str, Any] = {**common, "direction": options.compare_direction or options.direction}
    with complete_rows(columns, drop=options.drop_missing) as (kept, notes):
        curves = [
            roc_curve(kept[name], kept[labels], names=(name, labels), **(rival if j else main))
            for j, name in enumerate(scores)
        ]
    return curves, notes


def _classes(table: Table, name: str) -> NDArray[Any]:
    """Return the labels, as integers if they are such: text takes many times as long to compare."""
    column = table.columns[table.find(name)]
    if column.kind == "number" and np.array_equal(column.values, column.values.round().clip(-1e15, 1e15)):
        return table.numbers(name).astype(np.int64)
    return table.labels(name)


def _unpaired(roc: "RocCurve", table: Table, labels: str, scores: str, options: Options) -> Comparison:
    """Compare with the same columns measured on other cases."""
    same = options.model_copy(update={"direction": options.compare_direction or roc.direction})
    try:
        (other,), notes = _curves(table, labels, [scores], same)
    except InputError as error:
        message = f"other: {str(error).removeprefix('other: ')}"
        raise InputError(message, row=error.row, column=error.column) from None
    comparison = _comparison(roc, other, f"{scores} (other)", options, paired=False)
    return comparison.model_copy(update={"notes": [*notes, *comparison.notes]})


def _comparison(
    roc: "RocCurve", other: "RocCurve", name: str, options: Options, *, paired: bool = True
) -> Comparison:
    from depthwatch.smoothing import compare_roc

    test = compare_roc(roc, other, paired=paired, confidence=options.confidence)
    fields = {**asdict(test), **_summary(other, name, options)}
    fields["notes"] += test.notes
    return Comparison.model_validate(fields)


def _summary(roc: "RocCurve", name: str, options: Options) -> dict[str, Any]:
    """Return the fields of a `Score`."""
    curve, notes = roc.empirical, list(roc.notes)
    shown = np.arange(len(curve.fpr))
    if len(shown) > options.curve_points:
        # Both ends of the piece at each step along the curve, so that a long piece keeps its corners.
        ends = (curve.fpr + curve.tpr).searchsorted(np.linspace(0, 2, options.curve_points // 2))
        shown = np.union1d(ends, np.maximum(ends - 1, 0))
        notes.append(
            f"The curve lists {len(shown):,} of its {len(curve.fpr):,} points; all figures use them all."
        )
    return {
        **{
            field: getattr(roc, field)
            for field in ("direction", "n_positive", "n_negative", "auc", "auc_interval")
        },
        "scores": name,
        "empirical": Curve(fpr=curve.fpr[shown], tpr=curve.tpr[shown], thresholds=curve.thresholds[shown]),
        "notes": notes,
    }


def _thresholds(points: Sequence["OperatingPoint"]) -> list[Threshold]:
    return [Threshold(**asdict(point)) for point in points[:MOST_THRESHOLDS]]


def _partial(
    roc: "RocCurve", over: Literal["specificity", "sensitivity"], span: list[float] | None
) -> list[PartialArea]:
    if span is None:
        return []
    ends = min(span), max(span)
    ranges: dict[str, tuple[float, float]] = {over: ends}
    return [PartialArea(over=over, range=ends, **asdict(roc.empirical.partial_auc(**ranges)))]


def text(result: Result) -> TextBlocks:
    level = f"{100 * result.confidence:g}% interval"
    interval = f" ({level} {_span(result.auc_interval)})" if result.auc_interval else ""
    yield f"{result.scores}: AUC {result.auc:.4f}{interval}; smoothed {result.smoothed.auc:.4f}."
    yield (
        f"Positive: {result.labels} = {result.positive} ({result.n_positive:,} rows), taken to score "
        f"{result.direction}. Negative: {result.negative} ({result.n_negative:,} rows)."
    )
    for part in result.partial_auc:
        form = "under the diagonal" if part.standardized is None else f"standardised {part.standardized:.4f}"
        low, high = part.range
        yield f"Partial AUC over {part.over} {low:g} to {high:g}: {part.area:.4f} ({form})."
    yield TextTable(
        f"Best thresholds (positive at or {'above' if result.direction == 'higher' else 'below'})",
        ["by", "threshold", "sensitivity", "specificity"],
        [
            # In full: a rounded threshold can fall on the wrong side of a score.
            [rule, f"{point.threshold:.15g}", point.sensitivity, point.specificity]
            for rule, points in (("Youden", result.youden), ("least cost", result.least_cost))
            for point in points[:_THRESHOLDS_SHOWN]
        ],
    )
    rates = result.sensitivity_at
    if len(rates.specificity):
        rows = list(zip(rates.specificity, rates.empirical, rates.smoothed, strict=True))
        yield TextTable("Sensitivity", ["at specificity", "empirical", "smoothed"], rows)
    if result.comparisons:
        yield TextTable(
            f"{result.scores} against",
            ["score", "direction", "paired", "AUC", "difference", level, "p"],
            [
                [
                    c.scores,
                    c.direction,
                    c.paired,
                    c.auc,
                    c.difference,
                    _span(c.difference_interval),
                    c.p_value,
                ]
                for c in result.comparisons
            ],
        )
    yield from result.notes
    yield from (f"{other.scores}: {note}" for other in result.comparisons for note in other.notes)


def _span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.4f} to {interval[1]:.4f}"


def csv(result: Result) -> CsvColumns:
    curve = result.empirical
    return [("threshold", curve.thresholds), ("sensitivity", curve.tpr), ("specificity", 1 - curve.fpr)]


def work(data: Data, options: Options) -> float:
    n = len(data.table) + len(data.second or ())
    return options.seconds(n, points=10_000 + 20 * len(options.specificity)) + 5e-7 * n * (
        1 + len(options.compare)
    )


ANALYSIS = Analysis(
    description=(
        "Measure how well a score separates two classes: the ROC curve, its area with DeLong's interval, "
        "best thresholds, and tests against other scores. The direction is never flipped unasked. Bounds, "
        "method and bandwidth affect only the smoothed curve. The CSV holds the empirical curve."
    ),
    options=Options,
    result=Result,
    work=work,
    run=run,
    text=text,
    csv=csv,
    example={
        "data": {
            "risk": [0.05, 0.1, 0.2, 0.3, 0.35, 0.5, 0.6, 0.75, 0.8, 0.95],
            "failed": [0, 0, 0, 1, 0, 0, 1, 1, 0, 1],
        },
        "scores": "risk",
        "labels": "failed",
        "lower": 0,
        "upper": 1,
    },
    second=SecondTable("other", "The same columns for other cases, for an unpaired comparison."),
)
