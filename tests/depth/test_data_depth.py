import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depthwatch import InputError, data_depth
from depthwatch.depth import KINDS
from tests.depth import naive

every_kind = pytest.mark.parametrize("kind", KINDS)
INVARIANT = [kind for kind in KINDS if kind not in ("spatial", "euclidean")]


def normal(n, p, seed=0):
    return np.random.default_rng(seed).normal(size=(n, p))


@pytest.mark.parametrize(
    ("kind", "n", "p"),
    [(kind, 25, p) for kind in ("halfspace", "oja") for p in (2, 3)]
    + [("simplicial", 9, p) for p in (1, 2, 3, 4)]
    + [("oja", 10, 1), ("oja", 10, 4), ("spatial", 300, 1), ("spatial", 300, 5)]
    + [("zonoid", 60, p) for p in (1, 2, 5)],
)
def test_exact_depths_match_their_definitions_on_tied_data(kind, n, p):
    for seed in range(2):
        rows = np.random.default_rng(seed).integers(-2, 3, size=(n + 5, p)).astype(float)
        x, points = rows[:n], np.vstack([rows[-10:], np.zeros(p), np.full(p, 7.0)])
        result = data_depth(points, reference=x, kind=kind)
        assert result.exact
        assert_allclose(result.depth, [getattr(naive, kind)(point, x) for point in points], atol=1e-8)


@pytest.mark.parametrize(
    ("kind", "twin"),
    [("projection", naive.projection), ("halfspace", naive.halfspace_over), ("zonoid", naive.zonoid_over)],
)
@pytest.mark.parametrize("n", [40, 41])
def test_depths_over_given_directions_match_their_definitions(kind, twin, n):
    x, directions = normal(n, 4).round(1), normal(6, 4, 1)
    points = np.vstack([x[:6], normal(6, 4, 2) * 2])
    result = data_depth(points, reference=x, kind=kind, directions=directions)
    assert result.computed == "sampled over 6 directions"
    assert_allclose(result.depth, [twin(point, x, directions) for point in points], atol=1e-8)


@pytest.mark.parametrize("n", [12, 13, 80])
def test_exact_projection_depth_is_the_limit_of_a_fine_grid(n):
    x, angles = normal(n, 2, n), np.linspace(0, np.pi, 20_000)
    grid = np.column_stack([np.cos(angles), np.sin(angles)])
    excess = data_depth(x, directions=grid).depth - data_depth(x).depth
    assert excess.min() >= -1e-12
    assert excess.max() < 1e-3


@pytest.mark.parametrize("kind", ["halfspace", "zonoid", "simplicial", "oja", "spatial"])
def test_sampling_is_close_to_the_exact_depth(kind):
    x = normal(5_000 if kind == "spatial" else 60, 3)
    x = np.tile(x, (12, 1)) if kind == "spatial" else x
    exact, sampled = (data_depth(x[:40] / 2, reference=x, kind=kind, exact=way) for way in (True, False))
    assert exact.exact
    assert not sampled.exact
    assert_allclose(sampled.depth, exact.depth, atol=0.04)
    if kind in ("halfspace", "zonoid"):
        assert (sampled.depth >= exact.depth - 1e-9).all()


@pytest.mark.parametrize("kind", INVARIANT)
@pytest.mark.parametrize(("n", "p"), [(30, 2), (20, 3), (300, 5)])
def test_affine_invariance(kind, n, p):
    x, matrix = normal(n, p, p), normal(p, p, 9)
    x[:3] += 8
    assert_allclose(data_depth(x @ matrix - 40, kind=kind).depth, data_depth(x, kind=kind).depth, atol=1e-7)


@every_kind
@pytest.mark.parametrize(("n", "p"), [(30, 2), (200, 5)])
def test_row_order_does_not_matter(kind, n, p):
    x, order = normal(n, p).round(1), np.random.default_rng(1).permutation(n)
    shuffled = data_depth(x.copy(), reference=x[order], kind=kind)
    assert_allclose(shuffled.depth, data_depth(x, kind=kind).depth, atol=1e-8)


@pytest.mark.parametrize("copies", [1, 2])
def test_ties_count_on_both_sides(copies):
    result = data_depth([1, 2, 3], reference=[1, 1, 1, 2, 3] * copies, kind="halfspace")
    assert result.depth.tolist() == [3 / 5, 2 / 5, 1 / 5]


@pytest.mark.parametrize(("kind", "p"), [("halfspace", 2), ("halfspace", 3), ("simplicial", 2)])
def test_decimals_that_lie_on_a_line_count_as_on_it(kind, p):
    whole = np.random.default_rng(3).integers(0, 6, size=(60, p))
    typed = ((whole + 5_000_013) / 100).round(2)
    assert_array_equal(data_depth(typed, kind=kind).depth, data_depth(whole, kind=kind).depth)


def test_a_zero_mad_gives_depth_zero_off_the_median():
    assert data_depth([2, 3], reference=[2] * 7 + [3, 5, 9]).depth.tolist() == [1, 0]
    x = normal(21, 2)
    x[:12, 1] = 0.3 * x[:12, 0]
    depth = data_depth(x).depth
    assert (depth[:12] > 0).all()
    assert (depth[12:] == 0).all()


def test_sampled_directions_expose_a_cluster_that_classical_whitening_hides():
    x = normal(1_000, 10)
    x[:300] += 10
    depth = data_depth(x).depth
    assert depth[:300].max() < depth[300:].min()


def test_mcd_whitening_resists_outliers():
    x = normal(200, 3)
    x[:50] += 10
    depth = data_depth(x, kind="mahalanobis", whiten="mcd").depth
    assert depth[:50].max() < depth[50:].min() / 5


@pytest.mark.parametrize("kind", ["projection", "halfspace", "zonoid", "oja", "mahalanobis"])
def test_dependent_columns_are_named_and_set_aside(kind):
    x = normal(40, 2)
    wide = np.column_stack([x, x.sum(axis=1), np.full(40, 7.0)])
    result = data_depth(np.vstack([wide, [0, 0, 0, 8]]), reference=wide, kind=kind)
    assert_allclose(result.depth, [*data_depth(x, kind=kind).depth, 0], atol=1e-8)
    assert "'x3', 'x4'" in result.notes[0]


@every_kind
def test_awkward_data_give_depths_between_zero_and_one(kind):
    rng = np.random.default_rng(4)
    tables = [rng.poisson(rate, (14, p)) * 1.0 for rate in (0, 0.1, 1) for p in (1, 2, 3, 4)]
    for p in (2, 3):
        tables.append(normal(14, p))
        tables[-1][3] = 1e300
    for x in tables:
        depth = data_depth(np.vstack([x, x + 1]), reference=x, kind=kind).depth
        assert ((depth >= 0) & (depth <= 1)).all()


def test_frames_are_matched_by_name_and_missing_rows_keep_their_place():
    reference = pd.DataFrame(normal(50, 2) * [1, 100], columns=["a", "b"])
    points = reference[["b", "a"]].copy()
    points.iloc[3, 0] = None
    result = data_depth(points, reference=reference)
    assert result.left_out.tolist() == [4]
    assert_allclose(result.depth, np.where(np.arange(50) == 3, np.nan, data_depth(reference).depth))
    with pytest.raises(InputError, match="no column 'a'"):
        data_depth(points.rename(columns={"a": "c"}), reference=reference)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((9, 2), {"kind": "band"}, "kind must be one of"),
        ((1, 2), {}, "at least 2"),
        ((3, 3), {"kind": "oja"}, "too few rows"),
        ((30, 9), {"kind": "simplicial"}, "at most 8 columns"),
        ((30, 5), {"exact": True}, "out of reach"),
        ((9, 2), {"directions": 0}, "between 1 and"),
        ((9, 2), {"directions": [[0, 0]]}, "all zeros"),
        ((9, 2), {"kind": "oja", "directions": 9}, "directions apply to"),
        ((9, 2), {"whiten": "mcd"}, "whiten applies to"),
        ((9, 2), {"reference": np.eye(3)}, "2 columns where 3"),
    ],
)
def test_bad_input_is_named(shape, options, message):
    with pytest.raises(InputError, match=message):
        data_depth(normal(*shape), **options)


def test_a_table_too_large_for_one_block_gives_the_definition():
    x, directions = normal(15_000, 3), normal(37, 3, 1)
    expected = [naive.projection(point, x, directions) for point in x[:3]]
    assert_allclose(data_depth(x, directions=directions).depth[:3], expected)
    assert_allclose(data_depth(x[:3], reference=x, directions=directions).depth, expected)


def test_flat_simplices_count_towards_the_cost_of_exact_depth():
    x = normal(30, 4)
    assert data_depth(x[:2], reference=x, kind="simplicial").exact
    assert not data_depth(x[:2] > 1, reference=x > 1, kind="simplicial").exact
