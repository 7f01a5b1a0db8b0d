"""A panel is every chart of one reference, fitted but without limits; a run takes rows through it."""

from typing import NamedTuple

import numpy as np

from depthwatch._compile import Direct
from depthwatch._inputs import Floats
from depthwatch.monitor._charts import WINDOW, Plan, Statistic, accumulate, fresh_sums, plan_for
from depthwatch.monitor._filter import Filtered, Model, empty_filtered, filter_rows, fresh_state
from depthwatch.monitor._frame import Lens, depth_points, fit_frame, window_of
from depthwatch.monitor._model import Fit
from depthwatch.monitor._scores import (
    Scoring,
    Singles,
    chunk_rows,
    fit_scoring,
    fresh_score_state,
    score_rows,
    score_width,
)
from depthwatch.monitor._sliding import (
    NEVER,
    Reporting,
    Reports,
    WindowChart,
    angles,
    empty_reports,
    slide,
    stride_for,
)
from depthwatch.monitor._window import Frame, fresh_window, judge
from depthwatch.monitor.settings import MonitorSettings

_CENTRING_WINDOWS = 12


class Design(NamedTuple):
    """What a reference and its simulated likenesses share."""

    settings: MonitorSettings
    table: list[Statistic]
    patience: int
    directions: Floats
    tails: tuple[Floats, Floats]
    weights: Floats | float = 1.0  # of the scores: restless ones count for less


class Panel(NamedTuple):
    """`window_charts` has one entry per window length."""

    patience: int
    model: Model
    scoring: Scoring
    plan: Plan
    lens: Lens
    frame: Frame
    lengths: tuple[int, ...]
    window_charts: tuple[WindowChart, ...]
    n_statistics: int


def fit_panel(design: Design, fit: Fit, rows: Floats, rng: np.random.Generator) -> Panel:
    """Fit the charts to scaled reference rows and their model."""
    settings, table, wandering = design.settings, design.table, fit.structure.wandering
    scoring = fit_scoring(fit, rows, design.patience, design.tails)
    scoring.inverse_spread[:] *= design.weights
    lens, frame = fit_frame(fit.mended, wandering, fit.model.sparse, design.directions, settings, rng)
    points = np.empty_like(rows)
    depth_points(lens, np.full(len(wandering), np.nan), fit.mended, 0, points)
    lengths = (settings.window, *settings.extra_windows)
    window_charts = []
    for length in lengths:
        found = {
            line.family: s for s, line in enumerate(table) if (line.method, line.tuning) == (WINDOW, length)
        }
        places = np.array([found.get(side, -1) for side in ("d1", "d2 up", "d2 down")])
        centres = _usual_angles(frame, points, length)
        window_charts.append(WindowChart(stride_for(length, settings.step), places, centres[[0, 1, 1]]))
    plan = plan_for(table, len(wandering))
    return Panel(
        design.patience, fit.model, scoring, plan, lens, frame, lengths, tuple(window_charts), len(table)
    )


def _usual_angles(frame: Frame, points: Floats, length: int) -> Floats:
    """Return D1 and D2 of the reference's own windows: their level depends on which rows Y got."""
    count = int(np.clip(2 * len(points) // length, 1, _CENTRING_WINDOWS))
    starts = np.linspace(0, max(0, len(points) - length), count).astype(int)
    seen = [
        judge(frame, window_of(frame, points.take(start + np.arange(length), axis=0, mode="wrap")))
        for start in starts
    ]
    usual: Floats = np.mean([angles(frame, length, float(d1), float(d2)) for d1, d2 in seen], axis=0)
    return usual


class Run:
    """The state of a panel's charts, as rows pass."""

    def __init__(self, panel: Panel, reporting: Reporting | None = None) -> None:
        d = len(panel.model.sd)
        self.panel = panel
        self.count = 0
        self.filter = fresh_state(d)
        self.scores = fresh_score_state(d, panel.patience)
        self.sums = fresh_sums(panel.plan)
        self.previous = np.full(d, np.nan)
        self.windows = [fresh_window(panel.frame, length) for length in panel.lengths]
        self._reporting = reporting or Reporting(
            NEVER, np.zeros(d), np.ones(d), panel.lens.wandering, 0.0, 0.0
        )
        self._no_room = empty_reports(0, d)
        self._room_for_one = self._room(1)
        self._filter_rows, self._score_rows = Direct(filter_rows), Direct(score_rows)
        self._accumulate, self._depth_points = Direct(accumulate), Direct(depth_points)
        self._slide = Direct(slide)

    def advance(
        self, rows: Floats, raw: Floats, reports: Reports | None = None, made: int = 0
    ) -> tuple[Filtered, Singles]:
        """Return what the filter made of the scaled rows, and their statistics; report windows of `raw`."""
        panel, n = self.panel, len(rows)
        filtered, scores, statistics, points = self._room_for_one if n == 1 else self._room(n)
        self._filter_rows.call(panel.model, self.filter, rows, panel.patience, filtered)
        self._score_rows.call(panel.scoring, self.scores, rows, filtered, 0.0, scores)
        self._accumulate.call(panel.plan, self.sums, scores, statistics)
        self._depth_points.call(panel.lens, self.previous, rows, self.count, points)
        room = reports or self._no_room
        for chart, window in zip(panel.window_charts, self.windows, strict=True):
            self._slide.call(
                panel.frame,
                chart,
                self._reporting,
                window,
                self.count,
                points,
                raw,
                filtered.verdicts,
                statistics,
                room,
                made,
            )
            room = self._no_room
        self.count += n
        return filtered, statistics

    def _room(self, n: int) -> tuple[Filtered, Singles, Singles, Floats]:
        d = len(self.previous)
        scores, statistics = (
            np.empty((n, width), np.float32) for width in (score_width(d), self.panel.n_statistics)
        )
        return empty_filtered(n, d), scores, statistics, np.empty((n, d))


def statistics_of(panel: Panel, rows: Floats) -> Singles:
    """Return every row's statistics, from a fresh start."""
    run, chunk = Run(panel), chunk_rows(rows.shape[1])
    parts = (rows[start : start + chunk] for start in range(0, len(rows), chunk))
    return np.concatenate([run.advance(part, part)[1] for part in parts])
