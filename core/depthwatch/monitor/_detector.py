"""One baseline at work: its charts' state and the verdict on each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwatch._inputs import Floats
from depthwatch.monitor._baseline import Baseline
from depthwatch.monitor._effect import SURELY_LARGE, fresh_gate_state, size_up
from depthwatch.monitor._frame import window_of
from depthwatch.monitor._panel import Run
from depthwatch.monitor._scores import Singles, chunk_rows
from depthwatch.monitor._sliding import Reports


class Detector:
    """The running state that belongs to one baseline."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self.run = Run(baseline.panel, baseline.reporting)
        self._ungated = np.full(chunk_rows(len(baseline.columns.unit)), SURELY_LARGE, np.int8)
        self._gate = fresh_gate_state(baseline.gate)

    def advance(
        self, rows: Floats, raw: Floats, reports: Reports | None, made: int
    ) -> tuple[NDArray[np.int8], Singles, NDArray[np.int8]]:
        """Judge `rows`, and report windows of `raw`. Return verdicts, statistics and the gate's sizes."""
        gate, scaled = self.baseline.gate, self.baseline.columns.scaled(rows)
        filtered, statistics = self.run.advance(scaled, raw, reports, made)
        sizes = self._ungated
        if gate.least:
            sizes = np.empty(len(rows), np.int8)
            size_up(gate, self._gate, scaled, filtered.verdicts, sizes)
        return filtered.verdicts, statistics, sizes

    def arrays(self) -> dict[str, Any]:
        """Return the arrays that hold the state; what a window derives from its points is left out."""
        run, main = self.run, self.run.windows[0]
        return {
            "filter": run.filter,
            "scores": run.scores,
            "sums": run.sums,
            "previous": run.previous,
            "held": [window.held for window in run.windows],
            "points": [window.points for window in run.windows],
            "values": main.values,
            "wild": main.wild,
            "gate": self._gate,
        }

    def resume(self, count: int) -> None:
        """Carry on after `arrays` were filled with the state at `count` rows."""
        self.run.count = count
        for window in self.run.windows:
            rebuilt = window_of(self.baseline.panel.frame, window.points)
            window.ordered[:], window.both[:] = rebuilt.ordered, rebuilt.both
            window.depths[:], window.ranks[:] = rebuilt.depths, rebuilt.ranks
