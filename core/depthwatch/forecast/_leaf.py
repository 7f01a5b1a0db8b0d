"""A leaf's Bayesian linear regression: its prior, marginal likelihood and predictive law.

A case is a row (1, regressors..., target). A leaf keeps only the Gram matrix of its cases.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from depthwatch._compile import kernel
from depthwatch._inputs import Floats


@dataclass(frozen=True, slots=True)
class Prior:
    """A conjugate prior for standardised cases."""

    intercept: float  # precision of the intercept
    lag: float  # precision of lag 1
    lag_growth: float  # added for each further lag
    squares: float  # the prior sum of squares
    dof_per_regressor: float = 0.0

    def ridge(self, n_lags: int, n_others: int = 0) -> Floats:
        """Return what the prior adds to the diagonal of a Gram matrix."""
        lags = [self.lag + self.lag_growth * j for j in range(n_lags)]
        return np.array([self.intercept, *lags, *[self.lag] * n_others, self.squares])


BASE_DOF = 2.0
CLASSIC = Prior(intercept=1.0, lag=1.0, lag_growth=0.0, squares=1.0, dof_per_regressor=1.0)
LEVEL = Prior(intercept=1.0, lag=0.1, lag_growth=0.1, squares=0.1)
DIFFERENCE = Prior(intercept=4.0, lag=4.0, lag_growth=4.0, squares=1.0)


@dataclass(frozen=True, slots=True, eq=False)
class StudentT:
    """Student-t laws, one for each entry of `location`."""

    location: Floats
    scale: Floats
    dof: Floats | float

    def log_density(self, x: Floats) -> Floats:
        half = (self.dof + 1) / 2
        constant = gammaln(half) - gammaln(self.dof / 2) - np.log(np.pi * self.dof) / 2
        distance = (x - self.location) / self.scale
        return np.asarray(constant - np.log(self.scale) - half * np.log1p(distance**2 / self.dof))


@dataclass(frozen=True, slots=True, eq=False)
class Posterior:
    """Coefficients are Normal(coef, variance * root @ root.T); squares / variance is chi-squared(dof)."""

    coef: Floats
    root: Floats
    squares: float
    dof: float

    def predictive(self, regressors: Floats) -> StudentT:
        """Return the law of the target for each row (1, regressors...)."""
        leverage = np.square(regressors @ self.root).sum(axis=1)
        return StudentT(regressors @ self.coef, np.sqrt(self.squares / self.dof * (1 + leverage)), self.dof)


def posterior(gram: Floats, ridge: Floats, dof_per_regressor: float) -> Posterior:
    """Update the prior with a leaf's cases. Only the lower triangle of `gram` is read."""
    factor = np.linalg.cholesky(gram + np.diag(ridge))
    root = np.linalg.inv(factor[:-1, :-1]).T
    dof = BASE_DOF + dof_per_regressor * (len(gram) - 2) + gram[0, 0]
    return Posterior(root @ factor[-1, :-1], root, float(factor[-1, -1] ** 2), float(dof))


@kernel
def add_nested_scores(
    gram: Floats, ridge: Floats, dof_per_regressor: float, lowest: int, scores: Floats
) -> None:
    """Add to scores[p] the log marginal likelihood with the first p regressors, for each p >= lowest.

    Eliminating one column after another gives every p for the price of the largest. `gram` is the
    packed lower triangle, row by row, and is overwritten.
    """
    size = len(ridge)
    n_cases = gram[0]
    for i in range(size):
        gram[i * (i + 3) // 2] += ridge[i]
    determinant_ratio = 1.0
    prior_dof = -1.0
    constant = 0.0
    for p in range(size - 1):
        pivot = gram[p * (p + 3) // 2]
        determinant_ratio *= pivot / ridge[p]
        for i in range(p + 1, size):
            row = i * (i + 1) // 2
            multiple = gram[row + p] / pivot
            for j in range(p + 1, i + 1):
                gram[row + j] -= multiple * gram[j * (j + 1) // 2 + p]
        if p < lowest:
            continue
        if prior_dof != BASE_DOF + dof_per_regressor * p:
            prior_dof = BASE_DOF + dof_per_regressor * p
            constant = math.lgamma((prior_dof + n_cases) / 2) - math.lgamma(prior_dof / 2)
            constant += (prior_dof * math.log(ridge[-1]) - n_cases * math.log(math.pi)) / 2
        scores[p] += constant - (math.log(determinant_ratio) + (prior_dof + n_cases) * math.log(gram[-1])) / 2
