"""Rough CPU-seconds for the depth of m points among n rows in p dimensions. They choose exact or sampled."""

from math import comb, inf, log2

KINDS = ("projection", "halfspace", "oja", "simplicial", "spatial", "zonoid", "mahalanobis", "euclidean")
BY_DIRECTIONS = ("projection", "halfspace", "zonoid")
EXACT_BY_DEFAULT = 2.0


def exact_seconds(kind: str, m: int, n: int, p: int) -> float:
    """Return infinity where no exact way is known."""
    if kind in ("mahalanobis", "euclidean") or (p == 1 and kind != "spatial"):
        return 1e-4 + 2e-9 * (m + n) * p * (p + 10)
    if kind == "projection":
        return 3e-9 * n**1.25 * (10 * n + m) if p == 2 else inf
    if kind == "halfspace":
        return {2: 8e-9 * m * n, 3: m * (2e-4 + 1.2e-8 * n * n)}.get(p, inf)
    if kind == "spatial":
        return 1e-9 * m * n * (0.5 + 0.2 * p)
    if kind == "zonoid":
        return m * (2e-5 + 1e-9 * n * (2.5 + 0.2 * p) * (2 * p + log2(n)))
    if p == 2:
        return 1.4e-8 * m * n
    return sampled_seconds(kind, m, n, p, min(comb(n, p + (kind == "simplicial")), 10**30))


def sampled_seconds(kind: str, m: int, n: int, p: int, size: int) -> float:
    """`size` counts directions, subsets or rows, whichever the kind samples."""
    if kind in BY_DIRECTIONS:
        per_row = {"projection": 2.5, "halfspace": 5.0, "zonoid": 14.0}[kind]
        return 3e-5 + 1e-9 * size * (500 + (per_row + 0.06 * p) * (m + n))
    if kind == "spatial":
        return exact_seconds(kind, m, min(n, size), p)
    per_point = 1.0 + 0.05 * p if kind == "oja" else 0.7 * (p + 2)
    return 1e-4 + 1e-9 * size * (200 * (p + 2) + 3 * p**3 + m * per_point)


def default_size(kind: str, n: int) -> int:
    if kind in BY_DIRECTIONS:
        return max(256, min(1_000, 2_560_000 // n))
    return max(2_000, min(20_000, 200_000_000 // n))


def prefers_exact(kind: str, m: int, n: int, p: int) -> bool:
    exact = exact_seconds(kind, m, n, p)
    closed_form = kind in ("mahalanobis", "euclidean")
    return closed_form or exact <= max(
        EXACT_BY_DEFAULT, sampled_seconds(kind, m, n, p, default_size(kind, n))
    )


def seconds(kind: str, m: int, n: int, p: int, exact: bool | None = None, size: int | None = None) -> float:
    if exact or (exact is None and size is None and prefers_exact(kind, m, n, p)):
        return exact_seconds(kind, m, n, p)
    return sampled_seconds(kind, m, n, p, size or default_size(kind, n))
