import numpy as np
import pytest
from numpy.testing import assert_allclose

from depthwatch import InputError, compare_samples, data_depth
from depthwatch.depth import KINDS, _sampled
from depthwatch.depth._splits import SortedProjections
from tests.depth import naive


def pair(n, p, seed=0):
    return np.random.default_rng(seed).normal(size=(2, n, p))


@pytest.mark.parametrize("d2_kind", ["projection", "halfspace", "oja"])
def test_d1_and_d2_match_their_definitions_with_repeated_rows(d2_kind):
    x, y = pair(40, 2).round(1)
    x[:5] = y[:5]
    both = np.vstack([x, y])
    result = compare_samples(x, reference=y, d2_kind=d2_kind, threshold=0.05, permutations=0)
    assert result.exact
    assert result.d1 == (np.abs(data_depth(both, x).depth - data_depth(both, y).depth) > 0.05).sum()
    assert result.d2 == naive.d2(data_depth(both, y, kind=d2_kind).depth, np.arange(80) < 40)


@pytest.mark.parametrize(("p", "kind"), [(3, "halfspace"), (4, "projection")])
def test_d2_uses_halfspace_depth_up_to_three_columns(p, kind):
    assert compare_samples(*pair(20, p), permutations=0).d2_kind == kind


@pytest.mark.parametrize("p", [2, 6])
def test_equal_laws_are_rejected_at_the_stated_rate(p):
    results = [compare_samples(*pair(25, p, seed), permutations=19).p_values for seed in range(200)]
    for name in results[0]:
        rate = np.mean([result[name] <= 0.1 for result in results])
        assert 0.03 <= rate <= 0.16, name  # three standard errors, and ties make a test cautious


def test_a_shift_and_a_change_of_spread_are_seen():
    x, y = pair(80, 3)
    shifted, wider, tighter = (
        compare_samples(s, reference=y, permutations=99) for s in (x + 1, 2 * x, x / 2)
    )
    assert shifted.p_values["d1"] == 0.01
    assert wider.p_values["d2"] == tighter.p_values["d2"] == 0.02
    assert wider.d2 > tighter.d2
    assert wider.liu_singh < 0.5 < tighter.liu_singh


@pytest.mark.parametrize("kind", KINDS)
def test_every_depth_can_compare_whatever_the_row_order(kind):
    x, y = pair(15, 3)
    plain = compare_samples(x, reference=y, kind=kind, permutations=9)
    turned = compare_samples(x[::-1], reference=y[::-1], kind=kind, permutations=9)
    assert (turned.d1, turned.d2, turned.p_values) == (plain.d1, plain.d2, pytest.approx(plain.p_values))


def test_large_samples_are_tested_on_a_part_and_say_so():
    x, y = pair(30_000, 8)
    result = compare_samples(1.1 * x, reference=y, permutations=19)
    assert len(result.depth_in_sample) == 60_000
    assert result.p_values["d2"] == 0.1
    assert "random rows of each sample" in result.notes[0]


def test_missing_rows_and_a_constant_column():
    x, y = pair(30, 3)
    x[:, 2] = y[:, 2] = 5
    x[4, 0] = y[0, 1] = np.nan
    result = compare_samples(x, reference=y, permutations=9)
    assert (result.left_out.tolist(), result.left_out_of_reference.tolist()) == ([5], [1])
    assert result.rows[[3, 4, 29]].tolist() == [4, 6, 2]
    assert_allclose(
        result.depth_in_sample, compare_samples(x[:, :2], y[:, :2], permutations=0).depth_in_sample
    )


def test_too_few_rows_are_refused():
    x, y = pair(30, 5)
    with pytest.raises(InputError, match="each sample needs 6"):
        compare_samples(x[:4], reference=y)


@pytest.mark.parametrize("members", [1, 2, 3, 14, 15, 29])
def test_depths_in_both_parts_of_a_split_match_those_found_afresh(members):
    rng = np.random.default_rng(members)
    x, directions, marked = rng.normal(size=(30, 3)), rng.normal(size=(8, 3)), rng.permutation(30) < members
    found = SortedProjections(x.T.copy(), directions.T).depths(marked)
    for depths, part in zip(found, (x[marked], x[~marked]), strict=True):
        if len(part) > 1:
            assert_allclose(depths, [naive.projection(point, part, directions) for point in x], atol=1e-12)

    tied, axes = x.round().T.copy(), np.eye(3)  # some of these MADs are 0
    for depths, part in zip(SortedProjections(tied, axes).depths(marked), (marked, ~marked), strict=True):
        assert_allclose(depths, _sampled.projection_depth(tied[:, part].copy(), tied, axes), atol=1e-12)
