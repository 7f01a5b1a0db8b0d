"""Do two samples come from one law? The DD-plot, its statistics, and permutation tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import erfc, sqrt

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Bools, Floats, Ints, Seed, as_generator, check_choice
from depthwatch.depth import costs
from depthwatch.depth._measure import Measure, prepare
from depthwatch.depth._splits import MOST_PROJECTIONS, SortedProjections
from depthwatch.errors import InputError
from depthwatch.scatter._sample import Sample

MAX_PERMUTATIONS = 100_000
TEST_SECONDS = 5.0
_TIE = 1e-12  # depths this close, relative to their size, differ by rounding alone


@dataclass(frozen=True, slots=True, eq=False)
class Comparison:
    """Two samples compared. The DD-plot has the complete rows of the sample, then those of the reference.

    `p_values` has "d1", "d2" and "liu_singh" from permutations (unless there were none), and "rank_sum"
    from the normal approximation. All assume that rows are independent.
    """

    d1: int
    d2: int
    liu_singh: float
    rank_sum: float
    p_values: dict[str, float]
    depth_in_sample: Floats
    depth_in_reference: Floats
    from_sample: Bools
    rows: Ints  # each point's number in its own table, counting from 1
    kind: str
    d2_kind: str
    threshold: float
    exact: bool
    permutations: int
    columns: tuple[str, ...]
    left_out: Ints
    left_out_of_reference: Ints
    notes: tuple[str, ...]


def compare_samples(
    sample: ArrayLike,
    reference: ArrayLike,
    *,
    kind: str = "projection",
    d2_kind: str | None = None,
    threshold: float = 0.03,
    permutations: int | None = None,
    directions: int | ArrayLike | None = None,
    columns: Sequence[str] | None = None,
    rng: Seed = None,
) -> Comparison:
    """Compare a sample with a reference by the depth that each gives to the rows of both.

    D1 counts the rows whose two depths differ by more than `threshold`. D2 sums, over the reference's
    rows, how many rows of both are at most as deep in the reference. The Liu-Singh index is the share of
    pairs in which the sample's row is at least as deep in the reference as the reference's own. The rank
    sum is that of the sample's rows by depth in both together.

    Parameters
    ----------
    kind : str
        The depth for the DD-plot, D1, the Liu-Singh index and the rank sum.
    d2_kind : str, optional
        The depth for D2. With projection depth as `kind` it is halfspace depth for up to three columns;
        otherwise it is `kind`.
    permutations : int, optional
        999 by default, or 199 for large samples. 0 skips the permutation tests.
    directions : int or array_like of shape (k, p), optional
        As for `data_depth`. Both samples always share one set.
    """
    if not 0 <= threshold < 1:
        raise InputError(f"threshold must be at least 0 and below 1, not {threshold}")
    if permutations is not None and not 0 <= permutations <= MAX_PERMUTATIONS:
        raise InputError(f"permutations must be between 0 and {MAX_PERMUTATIONS}, not {permutations}")
    second = Sample.read(reference, name="reference", columns=columns, least_rows=3)
    first = Sample.read_beside(sample, second, name="sample", least_rows=3)
    n, p = first.values.shape
    d2_kind = d2_kind or ("halfspace" if kind == "projection" and p <= 3 else kind)
    check_choice(kind, costs.KINDS, name="kind")
    check_choice(d2_kind, costs.KINDS, name="d2_kind")
    least = p + 1 if {kind, d2_kind} - {"spatial", "euclidean"} else 3
    if min(n, len(second.values)) < least:
        raise InputError(f"too few rows: with {p} columns each sample needs {least} complete rows")

    values = np.vstack([first.values, second.values])
    total = len(values)
    pooled = Sample(values, second.columns, np.ones(total, dtype=np.bool_))
    from_sample = np.arange(total) < n
    generator = as_generator(rng)
    main = prepare(pooled, kind, 2 * total, generator, directions=directions)
    other = main
    if d2_kind != kind:
        shared = directions if d2_kind in costs.BY_DIRECTIONS else None
        other = prepare(pooled, d2_kind, total, generator, directions=shared, frame=main.frame)

    in_sample, in_reference = _depth_among(main, from_sample), _depth_among(main, ~from_sample)
    for_d2 = in_reference if other is main else _depth_among(other, ~from_sample)
    d1, d2, liu_singh = _statistics(in_sample, in_reference, for_d2, from_sample, threshold)
    rank_sum, rank_p_value = _rank_test(main(values), from_sample)
    test = _PermutationTest.plan(main, other, from_sample, permutations, directions, generator)
    return Comparison(
        d1=int(d1),
        d2=int(d2),
        liu_singh=liu_singh,
        rank_sum=rank_sum,
        p_values=test.p_values(threshold, generator) | {"rank_sum": rank_p_value},
        depth_in_sample=in_sample,
        depth_in_reference=in_reference,
        from_sample=from_sample,
        rows=np.concatenate([np.flatnonzero(first.complete), np.flatnonzero(second.complete)]) + 1,
        kind=kind,
        d2_kind=d2_kind,
        threshold=threshold,
        exact=main.size is None and other.size is None,
        permutations=test.permutations,
        columns=second.columns,
        left_out=first.left_out,
        left_out_of_reference=second.left_out,
        notes=first.notes("the sample") + second.notes("the reference") + main.notes() + test.notes,
    )


def _depth_among(measure: Measure, members: Bools) -> Floats:
    """Return the depth of all the measure's rows among those marked."""
    depth = np.empty(len(members))
    depth[measure.order] = measure.function(
        measure.rows.compress(members[measure.order], axis=1), measure.rows
    )
    return depth


def _splitter(measure: Measure) -> Callable[[Bools], Sequence[Floats]]:
    """Return a function for the depths of all rows among those marked and among the rest, to call often."""
    directions = measure.directions if measure.kind == "projection" else None
    if directions is None or directions.shape[1] * len(measure.order) > MOST_PROJECTIONS:
        return lambda members: (_depth_among(measure, members), _depth_among(measure, ~members))
    return SortedProjections(measure.rows.take(measure.order.argsort(), axis=1), directions).depths


def _pairs_at_most(lower: Floats, upper: Floats) -> int:
    return int(np.searchsorted(np.sort(lower), np.sort(upper) * (1 + _TIE), side="right").sum())


def _statistics(
    in_sample: Floats, in_reference: Floats, for_d2: Floats, from_sample: Bools, threshold: float
) -> tuple[float, float, float]:
    own, theirs = in_reference[~from_sample], in_reference[from_sample]
    return (
        int((np.abs(in_sample - in_reference) > threshold + _TIE).sum()),
        _pairs_at_most(for_d2, for_d2[~from_sample]),
        _pairs_at_most(own, theirs) / (len(own) * len(theirs)),
    )


def _rank_test(depth: Floats, from_sample: Bools) -> tuple[float, float]:
    """Return Wilcoxon's sum of the sample's midranks, and its two-sided p-value."""
    ordered = np.sort(depth)
    below = np.searchsorted(ordered, depth * (1 - _TIE))
    ranks = (below + np.searchsorted(ordered, depth * (1 + _TIE), side="right") + 1) / 2
    n, total = int(from_sample.sum()), len(depth)
    rank_sum, variance = float(ranks[from_sample].sum()), n * (total - n) / (total - 1) * float(ranks.var())
    return rank_sum, erfc(abs(rank_sum - n * float(ranks.mean())) / sqrt(2 * variance)) if variance else 1.0


@dataclass(frozen=True, slots=True, eq=False)
class _PermutationTest:
    """The observed split and the random ones are measured alike, by quick depths that ignore the labels."""

    main: Measure
    other: Measure
    from_sample: Bools
    permutations: int
    notes: tuple[str, ...] = ()

    @classmethod
    def plan(
        cls,
        main: Measure,
        other: Measure,
        from_sample: Bools,
        permutations: int | None,
        directions: int | ArrayLike | None,
        rng: np.random.Generator,
    ) -> "_PermutationTest":
        if permutations == 0:
            return cls(main, other, from_sample, 0)
        p, kinds = len(main.sample.columns), dict.fromkeys([main.kind, other.kind])
        sizes = {kind: min(256, 32 * p) if kind in costs.BY_DIRECTIONS else 500 for kind in kinds}
        if directions is not None:
            sizes |= {m.kind: m.size for m in (main, other) if m.size and m.kind in costs.BY_DIRECTIONS}

        def quickest(kind: str, rows: int) -> tuple[float, bool]:
            ways = (False,) if kind in costs.BY_DIRECTIONS else (True, False)
            return min((2 * costs.seconds(kind, rows, rows // 2, p, way, sizes[kind]), way) for way in ways)

        def seconds(cap: int) -> float:
            return sum(quickest(kind, sum(min(cap, len(group)) for group in groups))[0] for kind in kinds)

        groups = [main.order[from_sample[main.order] == side] for side in (True, False)]
        cap = largest = max(map(len, groups))
        count = permutations or (999 if 999 * seconds(cap) < TEST_SECONDS / 2 else 199)
        while 199 * seconds(cap) > TEST_SECONDS and cap > max(100, 5 * p):
            cap = int(cap * 0.8)
        pooled, frame, notes = main.sample, main.frame, ()
        if cap < largest:
            kept = np.concatenate(
                [rng.choice(group, min(cap, len(group)), replace=False) for group in groups]
            )
            pooled = Sample(pooled.values[kept], pooled.columns, pooled.complete[kept])
            from_sample, frame = from_sample[kept], None
            notes = (f"The permutation tests use at most {cap:,} random rows of each sample.",)  # type: ignore[assignment]
        rows = len(from_sample)
        quick = {
            kind: prepare(pooled, kind, rows, rng, directions=directions, frame=frame)
            if directions is not None and kind in costs.BY_DIRECTIONS
            else prepare(
                pooled, kind, rows, rng, exact=quickest(kind, rows)[1], size=sizes[kind], frame=frame
            )
            for kind in kinds
        }
        return cls(quick[main.kind], quick[other.kind], from_sample, count, notes)

    def p_values(self, threshold: float, rng: np.random.Generator) -> dict[str, float]:
        if not self.permutations:
            return {}
        labels, table, depths = self.from_sample.copy(), [], _splitter(self.main)
        for _ in range(self.permutations + 1):
            in_sample, in_reference = depths(labels)
            for_d2 = in_reference if self.other is self.main else _depth_among(self.other, ~labels)
            table.append(_statistics(in_sample, in_reference, for_d2, labels, threshold))
            labels[self.main.order] = rng.permutation(len(labels)) < self.from_sample.sum()
        statistics = np.array(table)
        above, below = (statistics >= statistics[0]).mean(axis=0), (statistics <= statistics[0]).mean(axis=0)
        either = np.minimum(1.0, 2 * np.minimum(above, below))
        return {"d1": float(above[0]), "d2": float(either[1]), "liu_singh": float(either[2])}
