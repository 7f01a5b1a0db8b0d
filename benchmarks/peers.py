"""The streaming peer: MDFocus from changepoint-online, set up as its documentation does for many columns."""

import numpy as np
from changepoint_online import MDFocus, MDGaussian, get_2d_pruning_dimentions


def mdfocus_statistics(rows):
    """Yield MDFocus's statistic after each row, for a known mean of 0."""
    d = rows.shape[1]
    pruning = get_2d_pruning_dimentions(d) if d > 2 else None
    detector = MDFocus(MDGaussian(loc=np.zeros(d)), pruning_params=(2, 1), pruning_dimensions=pruning)
    for row in rows:
        detector.update(row)
        yield detector.statistic()
