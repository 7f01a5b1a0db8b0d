"""Robust regression as a scikit-learn estimator. It needs the extra: `pip install depthwatch[sklearn]`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from depthwatch._inputs import Floats
from depthwatch.regression._fit import robust_regression


class RobustRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`robust_regression` for pipelines and searches; the parameters are that function's.

    As elsewhere in scikit-learn, the input is numeric and complete. Fitting sets `coef_`, `intercept_`,
    `scale_`, `outliers_` and the whole `result_`.
    """

    def __init__(
        self,
        method: str = "mm",
        *,
        efficiency: float = 0.95,
        h: int | None = None,
        starts: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.method = method
        self.efficiency = efficiency
        self.h = h
        self.starts = starts
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit the model."""
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        state = self.random_state
        self.result_ = robust_regression(
            X,
            y,
            method=self.method,
            columns=getattr(self, "feature_names_in_", None),
            efficiency=self.efficiency,
            h=self.h,
            starts=self.starts,
            rng=int(state.randint(2**31 - 1)) if isinstance(state, np.random.RandomState) else state,
        )
        self.intercept_, self.coef_ = float(self.result_.coef[0]), self.result_.coef[1:]
        self.scale_, self.outliers_ = self.result_.scale, self.result_.outliers
        return self

    def predict(self, X: Any) -> Floats:
        """Return the fit at new rows."""
        check_is_fitted(self)
        return self.result_.predict(validate_data(self, X, dtype=np.float64, reset=False))
