"""The options and the result of the ROC analysis."""

from typing import Annotated, Literal

from pydantic import Field

from depthwatch_service.analyses._smoothing import Rate, SmoothingOptions
from depthwatch_service.analyses.base import AnalysisResult, ColumnName, ColumnNames, FloatVector

Direction = Literal["higher", "lower", "auto"]
RateRange = Annotated[list[Rate], Field(min_length=2, max_length=2)]

MOST_THRESHOLDS = 100


class Options(SmoothingOptions):
    scores: ColumnName | None = Field(
        None, description="The scores; needed if several columns could be them."
    )
    labels: ColumnName | None = Field(
        None, description="The classes; needed unless just one column has two values."
    )
    positive: str | bool | float | None = Field(
        None,
        description=(
            "The class to detect. Needed unless labels are 0/1, -1/1, false/true, no/yes or "
            "negative/positive."
        ),
    )
    direction: Direction = Field(
        "higher",
        description="The side on which positives score. 'auto' goes by the medians and flatters the AUC.",
    )
    confidence: float = Field(0.95, gt=0, lt=1, description="The level of the intervals.")
    compare: ColumnNames = Field(
        [], max_length=100, description="Other scores of the same cases, to test against."
    )
    compare_direction: Direction | None = Field(
        None, description="The direction of the scores compared, if it differs."
    )
    specificity: list[Rate] = Field(
        [0.8, 0.9, 0.95, 0.99],
        max_length=10_000,
        description="Specificities at which to give the sensitivity.",
    )
    partial_specificity: RateRange | None = Field(
        None, description="A range for a partial AUC, such as 0.8,1."
    )
    partial_sensitivity: RateRange | None = Field(
        None, description="A range for a partial AUC, such as 0.9,1."
    )
    miss_cost: float = Field(1.0, gt=0, description="The cost of missing a positive.")
    false_alarm_cost: float = Field(1.0, gt=0, description="The cost of calling a negative positive.")
    prevalence: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="The share of positives where a threshold will be used; by default the sample's.",
    )
    curve_points: int = Field(
        2000, ge=10, description="A longer empirical curve is thinned to about this many points."
    )


class Curve(AnalysisResult):
    fpr: FloatVector
    tpr: FloatVector
    thresholds: FloatVector = Field(description="Infinite (null) at both ends.")


class Smoothed(AnalysisResult):
    auc: float = Field(description="The area under the smoothed curve, to which the interval does not apply.")
    fpr: FloatVector
    tpr: FloatVector
    negative_bandwidth: float
    positive_bandwidth: float


class Threshold(AnalysisResult):
    threshold: float | None = Field(
        description="Call a case positive at or beyond this. Null: all cases, or none."
    )
    sensitivity: float
    specificity: float


class Sensitivities(AnalysisResult):
    specificity: FloatVector
    empirical: FloatVector
    smoothed: FloatVector


class PartialArea(AnalysisResult):
    over: Literal["specificity", "sensitivity"]
    range: tuple[float, float]
    area: float
    standardized: float | None = Field(description="McClish's form: 0.5 is chance. Null under the diagonal.")


class Score(AnalysisResult):
    """One score's empirical results."""

    scores: str
    direction: str = Field(description="The side, higher or lower, on which positives were taken to score.")
    n_positive: int
    n_negative: int
    auc: float
    auc_interval: tuple[float, float] | None = Field(description="DeLong's; null if a class has one case.")
    empirical: Curve
    notes: list[str]


class Comparison(Score):
    """Another score, and DeLong's test of the main score's AUC minus this one's."""

    paired: bool
    difference: float
    difference_interval: tuple[float, float]
    statistic: float | None
    degrees_of_freedom: float | None
    p_value: float = Field(description="Two-sided, and not adjusted for the number of comparisons.")


class Result(Score):
    labels: str
    positive: str
    negative: str
    confidence: float
    smoothed: Smoothed
    youden: list[Threshold] = Field(
        description=f"The maximisers of sensitivity + specificity, up to {MOST_THRESHOLDS}."
    )
    least_cost: list[Threshold] = Field(
        description=f"The minimisers of expected cost, up to {MOST_THRESHOLDS}."
    )
    sensitivity_at: Sensitivities
    partial_auc: list[PartialArea]
    comparisons: list[Comparison]
