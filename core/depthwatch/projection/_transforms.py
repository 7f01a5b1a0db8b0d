"""What may be done to the columns before they are projected."""

from dataclasses import dataclass

import numpy as np

from depthwatch._inputs import Floats, check_choice
from depthwatch.errors import InputError
from depthwatch.scatter._depth_weights import MAD_FACTOR
from depthwatch.scatter._sample import LARGEST_VALUE, Sample, Scaling


@dataclass(frozen=True, slots=True, eq=False)
class Prepared:
    """`values` is (transformed columns - `centre`) / `scale`."""

    values: Floats
    centre: Floats
    scale: Floats


def prepare(sample: Sample, transform: str, center: str, scale: str) -> Prepared:
    check_choice(transform, ("none", "log", "rank"), name="transform")
    check_choice(center, ("none", "mean", "median"), name="center")
    check_choice(scale, ("none", "sd", "mad", "range"), name="scale")
    values = sample.values
    if transform == "log":
        _refuse(sample, values <= 0, "is not positive, so it has no logarithm")
        values = np.log(values)
    elif transform == "rank":
        values = np.column_stack([_midranks(column) for column in values.T])
    _refuse(
        sample, np.abs(values) > LARGEST_VALUE / 1e10, "is too large to square; rescale or use a transform"
    )

    p = values.shape[1]
    centre, spread = np.zeros(p), np.ones(p)
    if center != "none":
        centre = values.mean(axis=0) if center == "mean" else np.median(values, axis=0)
    if scale != "none":
        extent = np.ptp(values, axis=0)
        if scale == "mad":
            spread = MAD_FACTOR * Scaling.of(values).spread
        else:
            spread = values.std(axis=0, ddof=1) if scale == "sd" else extent
        # Scaling up a constant column would turn its rounding into signal.
        spread = np.where((extent > 4 * np.spacing(np.abs(values[0]))) & (spread > 0), spread, 1.0)
    return Prepared((values - centre) / spread, centre, spread)


def _refuse(sample: Sample, bad: np.ndarray, why: str) -> None:
    if bad.any():
        i, j = np.argwhere(bad)[0]
        row, column = int(np.flatnonzero(sample.complete)[i]) + 1, sample.columns[j]
        raise InputError(
            f"row {row}, column {column!r}: {sample.values[i, j]:g} {why}", row=row, column=column
        )


def _midranks(column: Floats) -> Floats:
    _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - (counts - 1) / 2)[places]
    return ranks
