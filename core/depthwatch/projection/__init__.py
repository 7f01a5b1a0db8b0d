"""Low-dimensional views of a table: principal components, projection pursuit, Sammon's mapping, curves."""

from depthwatch.projection.curves import RowCurves, andrews_curves, profiles
from depthwatch.projection.mapping import METHODS, OutlierMap, Projection, project

__all__ = ["METHODS", "OutlierMap", "Projection", "RowCurves", "andrews_curves", "profiles", "project"]
