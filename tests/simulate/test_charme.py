import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depthwatch import InputError
from depthwatch.simulate import CharmeStream, Regime, charme, published_regimes, two_regimes


def test_the_published_model_has_its_coefficients_regimes_and_outliers():
    clean, dirty = (two_regimes(40_000, shift=1, scale=2, outliers=share) for share in (0, 0.05))
    assert_array_equal(clean.rows[~dirty.outliers], dirty.rows[~dirty.outliers])
    added = (dirty.rows - clean.rows)[dirty.outliers]
    assert_allclose([dirty.outliers.mean() * 200, added.mean(), 2 * added.std()], 10, rtol=0.06)
    shocks = clean.rows[1:] - clean.rows[:-1] @ np.array([[0.2, 0.3], [-0.6, 1.1]]).T
    for regime, stay, mean, sd in ((0, 0.99, 1, 1), (1, 0.97, 0, 2)):
        inside = clean.regime[1:] == regime
        assert_allclose([shocks[inside].mean(), shocks[inside].std()], [mean, sd], atol=0.05)
        assert np.mean(clean.regime[:-1][inside] == regime) == pytest.approx(stay, abs=0.005)


def test_pieces_join_up_to_one_draw():
    whole, stream = (CharmeStream(published_regimes(shift=1), outliers=0.1, rng=3) for _ in range(2))
    assert_array_equal(whole.draw(500).rows, np.vstack([stream.draw(n).rows for n in (1, 0, 7, 492)]))


def test_regimes_may_be_functions_of_the_past():
    arch = Regime(
        coefficients=lambda past: 0.5 * past[1], noise=lambda past: np.sqrt(1 + 0.3 * past[0] ** 2), lags=2
    )
    x = charme(20_000, [arch]).rows[:, 0]
    assert np.std((x[2:] - 0.5 * x[:-2]) / np.sqrt(1 + 0.3 * x[1:-1] ** 2)) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("regimes", "message"),
    [
        ([], "at least one"),
        ([Regime(coefficients=50.0)], "without bound"),
        ([Regime(mean=[0, 0], noise=np.eye(3))], "noise must be"),
        ([Regime(stay=2), Regime()], "stay"),
    ],
)
def test_impossible_models_are_refused(regimes, message):
    with pytest.raises(InputError, match=message):
        charme(1000, regimes)
