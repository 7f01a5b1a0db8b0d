"""What `robust_scatter` returns."""

from dataclasses import dataclass

from depthwatch._inputs import Bools, Floats, Ints


@dataclass(frozen=True, slots=True, eq=False)
class ExactFit:
    """The rows marked `on_plane` satisfy `normals @ row == offsets`, one equation to a line."""

    normals: Floats
    offsets: Floats
    on_plane: Bools
    columns: tuple[str, ...]  # for each equation, the column that it fixes


@dataclass(frozen=True, slots=True, eq=False)
class RawFit:
    """The MCD or MVE before reweighting, made consistent for normal data."""

    location: Floats
    scatter: Floats
    subset: Bools


@dataclass(frozen=True, slots=True, eq=False)
class ScatterResult:
    """A robust centre and covariance, and how far each row lies from them.

    Arrays with a value per row line up with the input. A row left out for a missing cell has NaN for
    its distances, weight 0 and no flag. A row off an exact fit's plane is infinitely far.
    """

    method: str
    columns: tuple[str, ...]
    location: Floats
    scatter: Floats
    correlation: Floats
    distances: Floats
    cutoff: float  # rows with a larger distance are outliers
    outliers: Bools
    oddest_columns: Ints  # for each outlier in turn, the index of the column that the others explain least
    weights: Floats
    classical_distances: Floats
    rank: int
    exact_fit: ExactFit | None
    objective: float | None  # the log determinant (mcd, s) or the log volume (mve)
    raw: RawFit | None
    left_out: Ints  # row numbers, counting from 1
    notes: tuple[str, ...]

    @property
    def outlier_rows(self) -> Ints:
        """The numbers of the outlying rows, counting from 1."""
        return self.outliers.nonzero()[0] + 1
