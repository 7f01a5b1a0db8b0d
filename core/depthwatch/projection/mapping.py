"""Many columns shown in few."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Bools, Floats, Ints, Seed, as_generator, check_choice
from depthwatch.errors import InputError
from depthwatch.projection import _principal, _pursuit, _sammon
from depthwatch.projection._transforms import Prepared, prepare
from depthwatch.scatter import robust_scatter
from depthwatch.scatter._ellipsoid import chi2_quantile
from depthwatch.scatter._sample import Sample

METHODS = ("pca", "robust_pca", "pursuit", "sammon")
ESTIMATORS = ("auto", "mcd", "spherical", "pursuit")
MAX_COLUMNS = 10_000
MAX_PURSUIT_COLUMNS = 200


@dataclass(frozen=True, slots=True, eq=False)
class OutlierMap:
    """How far each row lies from the centre within the components' plane, and how far from that plane."""

    score_distances: Floats
    score_cutoff: float
    orthogonal_distances: Floats
    orthogonal_cutoff: float
    outliers: Bools


@dataclass(frozen=True, slots=True, eq=False)
class Projection:
    """New coordinates for each row; NaN for a row left out for a missing cell.

    For all methods but Sammon's, coordinates = ((transformed x - center) / scale) @ components.T.
    """

    method: str
    coordinates: Floats
    columns: tuple[str, ...]
    center: Floats
    scale: Floats
    left_out: Ints
    notes: tuple[str, ...]
    components: Floats | None = None
    variances: Floats | None = None  # principal components only, like the next three
    explained: Floats | None = None
    estimator: str | None = None
    outlier_map: OutlierMap | None = None
    index_values: Floats | None = None  # pursuit only
    stress: float | None = None  # Sammon's mapping only, like the next
    start_stress: float | None = None


def project(
    x: ArrayLike,
    *,
    method: str = "pca",
    components: int | None = None,
    estimator: str = "auto",
    index: str = "non_normality",
    transform: str = "none",
    center: bool = True,
    scale: str = "none",
    calibrate: bool = True,
    columns: Sequence[str] | None = None,
    rng: Seed = None,
) -> Projection:
    """Give each row a few coordinates that show the table's structure.

    Parameters
    ----------
    method : {"pca", "robust_pca", "pursuit", "sammon"}
    components : int, optional
        Two by default.
    estimator : {"auto", "mcd", "spherical", "pursuit"}
        For "robust_pca". "auto" is the MCD given five rows to a column, at most 50 columns and no
        plane that holds just a majority of the rows; otherwise it is spherical.
    index : {"non_normality", "density", "neighbours"}
        What "pursuit" maximises.
    transform : {"none", "log", "rank"}
    center : bool
        Put the method's own centre at the origin. The axes are found about that centre either way.
    scale : {"none", "sd", "mad", "range"}
        Divide each column by this first. Do so when the columns have different units.
    calibrate : bool
        As in `robust_scatter`, for the MCD.
    """
    check_choice(method, METHODS, name="method")
    check_choice(estimator, ESTIMATORS, name="estimator")
    check_choice(index, _pursuit.INDICES, name="index")
    sample = Sample.read(x, name="x", columns=columns, least_rows=3)
    n, p = sample.values.shape
    limit = MAX_PURSUIT_COLUMNS if method == "pursuit" else MAX_COLUMNS
    if p > limit:
        raise InputError(f"{method} takes at most {limit:,} columns, not {p:,}")
    count = min(2, p) if components is None else components
    if not 1 <= count <= min(p, n - 1):
        raise InputError(
            f"with {n} rows and {p} columns, components must be 1 to {min(p, n - 1)}, not {count}"
        )
    data = prepare(sample, transform, "median", scale)
    if not data.values.any():
        raise InputError("every column is constant, so there is nothing to project")
    generator = as_generator(rng)
    result = Projection(
        method, data.values, sample.columns, data.centre, data.scale, sample.left_out, sample.notes()
    )

    if method == "sammon":
        coordinates, stress, start = _sammon.sammon(data.values, count, generator)
        return replace(result, coordinates=sample.spread_out(coordinates), stress=stress, start_stress=start)
    if method == "pursuit":
        loadings, values = _pursuit.pursue(data.values, count, index, generator)
        result, middle = replace(result, index_values=values), data.values.mean(axis=0)
    else:
        estimator = "classical" if method == "pca" else estimator
        estimator, axes = _axes(data.values, sample.columns, count, estimator, calibrate, generator)
        loadings, middle = axes.components, axes.centre
        result = replace(
            result,
            variances=axes.variances,
            explained=axes.variances / (axes.total_variance or 1.0),
            estimator=estimator,
            outlier_map=_outlier_map(sample, data, axes),
            notes=result.notes + axes.notes,
        )
    loadings = _principal.oriented(loadings)
    middle = middle if center else -data.centre / data.scale
    return replace(
        result,
        coordinates=sample.spread_out((data.values - middle) @ loadings.T),
        center=data.centre + middle * data.scale if center else np.zeros(p),
        components=loadings,
    )


def _axes(
    x: Floats, columns: tuple[str, ...], count: int, estimator: str, calibrate: bool, rng: np.random.Generator
) -> tuple[str, _principal.Axes]:
    n, p = x.shape
    if estimator == "mcd" or (estimator == "auto" and n >= 5 * p and p <= 50):
        fit = robust_scatter(x, rng=rng, columns=columns, calibrate=calibrate)
        # Where most rows share a value, the MCD is blind to that column.
        if estimator == "mcd" or fit.exact_fit is None or fit.exact_fit.on_plane.all():
            return "mcd", _principal.of_scatter(fit, count)
    estimator = "spherical" if estimator == "auto" else estimator
    ways = {
        "classical": _principal.classical,
        "spherical": _principal.spherical,
        "pursuit": _principal.largest_mad,
    }
    return estimator, ways[estimator](x, count, rng)


def _outlier_map(sample: Sample, data: Prepared, axes: _principal.Axes) -> OutlierMap:
    offsets = data.values - axes.centre
    spread = axes.variances > 1e-14 * axes.variances.max()  # an axis without spread is not part of the plane
    scores = offsets @ axes.components[spread].T
    sizes = np.einsum("ij,ij->i", offsets, offsets)
    offsets -= scores @ axes.components[spread]
    squares = np.einsum("ij,ij->i", offsets, offsets)
    orthogonal = np.sqrt(np.where(squares > 1e-22 * (sizes + axes.total_variance), squares, 0.0))
    within = np.linalg.norm(scores / np.sqrt(axes.variances[spread]), axis=1)
    # To the power 2/3 the distances from the plane are about normal.
    powers = np.cbrt(orthogonal**2)
    orthogonal_cutoff = (
        float(np.median(powers) + 1.96 * np.sqrt(_principal.squared_mads(powers[None])[0])) ** 1.5
    )
    score_cutoff = float(np.sqrt(chi2_quantile(max(1, int(spread.sum())), 0.975)))
    outliers = (within > score_cutoff) | (orthogonal > orthogonal_cutoff * (1 + 1e-9))
    return OutlierMap(
        sample.spread_out(within),
        score_cutoff,
        sample.spread_out(orthogonal),
        orthogonal_cutoff,
        sample.spread_out(outliers, False),
    )
