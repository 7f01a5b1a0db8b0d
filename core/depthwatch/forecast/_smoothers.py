"""The Theta method and the damped trend, which share one exponential-smoothing recursion."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats
from depthwatch.forecast._leaf import StudentT
from depthwatch.forecast._numbers import TINY, fit_line

# Columns are candidates; rows are the gain of the level, the gain of the slope and the damping.
_THETA = [(k / 20, 0.0, 1.0) for k in range(1, 21)]
_DAMPED = [
    (k / 10, k / 10 * ratio, damping)
    for k, ratio, damping in product(range(1, 11), (0, 0.05, 0.1, 0.2, 0.4), (0.8, 0.9, 0.95, 0.98))
]
_GRID = np.array(_THETA + _DAMPED).T.copy()


@dataclass(frozen=True, slots=True, eq=False)
class Smoother:
    """A fitted smoother, as it stands after the last point."""

    gains: Floats  # as a column of the grid
    level: float
    slope: float
    squares: float  # the sum of squared one-step errors
    mean_error: float  # their mean absolute size
    n_points: int
    is_theta: bool

    @property
    def dof(self) -> int:
        return self.n_points - 2

    def forecast(self, horizon: int) -> StudentT:
        variance = max(self.squares / (self.n_points - (2 if self.is_theta else 4)), TINY**2)
        location, scale = _look_ahead(
            self.gains, self.level, self.slope, variance, self.n_points if self.is_theta else 0, horizon
        )
        return StudentT(location, scale, self.dof)

    def one_step(self, later: Floats) -> StudentT:
        """Predict each later value from those before it, without refitting."""
        state = np.array([[self.level], [self.slope], [0.0], [0.0]])
        gains = self.gains.reshape(3, 1)
        locations = np.empty(len(later))
        for t in range(len(later)):
            locations[t] = state[0, 0] + gains[2, 0] * state[1, 0]
            smooth(later[t : t + 1], gains, state)
        first = self.forecast(1)
        return StudentT(locations, first.scale, first.dof)


def fit_smoothers(values: Floats) -> tuple[Smoother, Smoother]:
    """Fit both by least squares on a grid. NaN is skipped."""
    times = (~np.isnan(values)).nonzero()[0].astype(np.float64) + 1
    known = values[~np.isnan(values)]
    n_theta = len(_THETA)
    drift = fit_line(times, known)[1] / 2
    state = np.zeros((4, _GRID.shape[1]))
    state[0, :n_theta] = (known[:3] - drift * times[:3]).sum() / 3
    state[1, :n_theta] = drift
    state[0, n_theta:], state[1, n_theta:] = fit_line(times[:10], known[:10])
    smooth(values, _GRID, state)

    def chosen(index: int) -> Smoother:
        level, slope, squares, sizes = state[:, index].tolist()
        n = len(known)
        return Smoother(_GRID[:, index].copy(), level, slope, squares, sizes / n, n, index < n_theta)

    return chosen(int(state[2, :n_theta].argmin())), chosen(n_theta + int(state[2, n_theta:].argmin()))


@kernel
def smooth(values: Floats, gains: Floats, state: Floats) -> None:
    """Advance every candidate's level, slope and sums of squared and absolute errors: the rows of `state`."""
    level, slope, squares, sizes = state[0], state[1], state[2], state[3]
    level_gain, slope_gain, damping = gains[0], gains[1], gains[2]
    for value in values:
        for c in range(len(level)):
            step = damping[c] * slope[c]
            if abs(step) < 1e-100:  # a slope that decays into denormal numbers is very slow
                step = 0.0
            error = value - level[c] - step if value == value else 0.0
            level[c] += step + level_gain[c] * error
            slope[c] = step + slope_gain[c] * error
            squares[c] += error * error
            sizes[c] += abs(error)


@kernel
def _look_ahead(
    gains: Floats, level: float, slope: float, variance: float, drift_points: int, horizon: int
) -> tuple[Floats, Floats]:
    """Return each step's mean and scale. Theta's drift was fitted to `drift_points`; others have 0."""
    level_gain, slope_gain, damping = gains[0], gains[1], gains[2]
    location, scale = np.zeros(horizon), np.zeros(horizon)
    reach, growth = 0.0, 1.0
    for step in range(horizon):
        reach = damping * (1.0 + reach)
        drift_doubt = (level_gain * (step + 1)) ** 2 / drift_points if drift_points else 0.0
        location[step], scale[step] = level + reach * slope, np.sqrt(variance * (growth + drift_doubt))
        growth += (level_gain + slope_gain * reach) ** 2
    return location, scale
