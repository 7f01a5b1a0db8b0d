"""Convex polygons, as vertices in counter-clockwise order, one to a row."""

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats

SLACK = 1e-11  # keeps a region that is only a point or a segment from vanishing in rounding


def between(directions: Floats, lower: Floats, upper: Floats) -> Floats:
    """Return the polygon whose projections on all `directions` lie within the bounds. It may be empty."""
    normals, limits = np.ascontiguousarray(np.hstack([directions, -directions]).T), np.append(upper, -lower)
    buffers = np.empty((2, len(limits) + 8, 2))
    buffers[0, :4] = (2 * np.abs(limits).max() + 1) * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    # In a scattered order the polygon shrinks at once, and most later cuts miss it.
    order = np.random.default_rng(0).permutation(len(limits))
    side, count = _clip(normals[order], (limits + SLACK * (1 + np.abs(limits)))[order], buffers)
    vertices = buffers[side, :count]
    apart = np.abs(vertices - np.roll(vertices, 1, axis=0)).max(axis=1) > 1e-8
    return vertices[apart] if apart.any() else vertices[:1].copy()


@kernel
def _clip(normals: Floats, limits: Floats, buffers: Floats) -> tuple[int, int]:
    side, count = 0, 4
    for k in range(len(limits)):
        old, new, kept = buffers[side], buffers[1 - side], 0
        last = count - 1
        before = normals[k, 0] * old[last, 0] + normals[k, 1] * old[last, 1] - limits[k]
        for i in range(count):
            beyond = normals[k, 0] * old[i, 0] + normals[k, 1] * old[i, 1] - limits[k]
            if (beyond > 0.0) != (before > 0.0) and kept < len(new):
                # Measured from the inner end, so that a very far vertex costs no precision.
                inner, outer, gap = (last, i, before) if beyond > 0.0 else (i, last, beyond)
                for j in range(2):
                    new[kept, j] = old[inner, j] - gap / abs(beyond - before) * (
                        old[outer, j] - old[inner, j]
                    )
                kept += 1
            if beyond <= 0.0 and kept < len(new):
                new[kept, 0], new[kept, 1] = old[i, 0], old[i, 1]
                kept += 1
            last, before = i, beyond
        side, count = 1 - side, kept
        if not count:
            break
    return side, count


def _fan_areas(vertices: Floats) -> Floats:
    spokes = vertices[1:] - vertices[:1]
    areas: Floats = (spokes[:-1, 0] * spokes[1:, 1] - spokes[:-1, 1] * spokes[1:, 0]) / 2
    return areas


def area(vertices: Floats) -> float:
    return abs(float(_fan_areas(vertices).sum()))


def is_flat(vertices: Floats) -> bool:
    return area(vertices) <= 1e-8 * float(np.ptp(vertices, axis=0).max())


def centroid(vertices: Floats) -> Floats:
    if is_flat(vertices):
        centre: Floats = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        return centre
    areas = _fan_areas(vertices)
    return np.asarray(areas @ (vertices[0] + vertices[1:-1] + vertices[2:]) / (3 * areas.sum()))


def gauge(vertices: Floats, centre: Floats, points: Floats) -> Floats:
    """Return the factor by which the polygon must grow about `centre` to reach each point."""
    edges = np.roll(vertices, -1, axis=0) - vertices
    normals = np.column_stack([edges[:, 1], -edges[:, 0]])
    normals /= np.maximum(np.linalg.norm(normals, axis=1), 1e-300)[:, None]
    clearances = np.maximum(((vertices - centre) * normals).sum(axis=1), 1e-9)
    offsets, factors = points - centre, np.zeros(len(points))
    for normal in normals / clearances[:, None]:
        np.maximum(factors, offsets @ normal, out=factors)
    return factors


def hull(points: Floats) -> Floats:
    from scipy.spatial import ConvexHull

    return points[ConvexHull(points).vertices]
