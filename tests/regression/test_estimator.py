"""The scikit-learn estimator."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import check_estimator

from depthwatch.regression import robust_regression
from depthwatch.regression.estimator import RobustRegressor
from tests.regression.cases import contaminated


@pytest.mark.parametrize("method", ["mm", "huber"])
def test_it_passes_the_checks_of_scikit_learn(method):
    results = check_estimator(RobustRegressor(method), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_it_is_the_function_under_another_name():
    x, y = contaminated(0, 80, 2)
    frame = pd.DataFrame(x, columns=["a", "b"])
    model, fit = RobustRegressor("lts", h=60).fit(frame, y), robust_regression(x, y, method="lts", h=60)
    assert_allclose([model.intercept_, *model.coef_], fit.coef)
    assert_allclose(model.predict(frame), fit.fitted)
    assert model.result_.names == ("(intercept)", "a", "b")
