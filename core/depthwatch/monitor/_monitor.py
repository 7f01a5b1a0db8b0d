"""The monitor: rows in; windows and alarms out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._compile import Direct
from depthwatch._inputs import Bools, Floats, Seed, as_generator
from depthwatch.errors import InputError
from depthwatch.monitor._alarms import Moment, distribution_alarm, fault_changes, is_about_distribution
from depthwatch.monitor._batch import Batch
from depthwatch.monitor._codec import checksum, fill, pack, rebuild, split, unpack
from depthwatch.monitor._detector import Detector
from depthwatch.monitor._filter import WILD, fresh_state
from depthwatch.monitor._frame import dd_depths
from depthwatch.monitor._history import LATE, REPEATED, ROWS, WILD_ROWS, fresh_history, record
from depthwatch.monitor._incident import (
    ENDS,
    IS_OPEN,
    MUTED,
    OPENS,
    STAYS_OPEN,
    STREAK,
    decide,
    fresh_incident,
)
from depthwatch.monitor._learning import NO_REGIME, Knowledge, as_rows, as_times, learn
from depthwatch.monitor._quality import fresh_watch, screen
from depthwatch.monitor._regimes import (
    Choice,
    closest_regimes,
    fresh_transitions,
    note_window,
    transitions_sentence,
)
from depthwatch.monitor._scores import chunk_rows
from depthwatch.monitor.results import Alarm, BaselineSummary, Update
from depthwatch.monitor.settings import MonitorSettings


class Monitor:
    """Watches a stream for changes from a reference. Make one with `fit` or `from_state`.

    Results depend on the rows, the settings and the seed, and never on how rows are cut into
    batches. One monitor must not be updated from two threads at once.
    """

    def __init__(self, knowledge: Knowledge, packed: bytes) -> None:
        self._knowledge, self._packed = knowledge, packed
        self.settings = MonitorSettings(**knowledge.settings)
        self.summary = BaselineSummary.from_dict(knowledge.summary)
        self.columns = self.summary.columns
        d, baselines = len(self.columns), knowledge.baselines
        self._chunk = chunk_rows(d)
        self._detectors = [Detector(baseline) for baseline in baselines]
        self._watch = fresh_watch(d)
        self._history = fresh_history(d, len(baselines))
        self._incident = fresh_incident(baselines[0].policy)
        self._phase = np.array([knowledge.season.last_position, 0.0])
        filters = tuple(fresh_state(d) for _ in baselines) if len(baselines) > 1 else ()
        self._choice = Choice(np.zeros(1, np.int64), np.zeros(len(baselines)), filters)
        self._transitions = fresh_transitions(len(baselines))
        self._count = self._regime = self._normal_since = 0
        self._open: dict[str, Alarm] = {}
        self._screen, self._decide, self._record = Direct(screen), Direct(decide), Direct(record)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)

    @classmethod
    def fit(
        cls,
        reference: ArrayLike,
        *,
        timestamps: ArrayLike | None = None,
        columns: Sequence[str] | None = None,
        regimes: Mapping[str, ArrayLike] | None = None,
        first_row: int = 1,
        rng: Seed = None,
        **settings: Any,
    ) -> "Monitor":
        """Learn what is normal.

        Parameters
        ----------
        reference : array_like, shape (n, d)
            Consecutive rows from a normal stretch. Outliers and missing cells (NaN) are allowed.
        timestamps : epoch seconds or dates, needed where a setting is a duration.
        columns : the columns' names, if `reference` is not a data frame.
        regimes : rows of further normal states, by name. The stream may be in any of them.
        first_row : the number of the first row that `update` gets.
        **settings : the fields of `MonitorSettings`, such as `window`, `step` and `false_alarm_every`.
        """
        checked = MonitorSettings(**settings)
        packed = pack(
            learn(reference, timestamps, columns, regimes or {}, first_row, checked, as_generator(rng))
        )
        # Going through the stored form makes a new monitor and a restored one the same by construction.
        return cls(rebuild(Knowledge, unpack(packed)), packed)

    def update(self, rows: ArrayLike, *, timestamps: ArrayLike | None = None) -> Update:
        """Take in one row or many. Bad input is refused whole, and leaves the monitor as it was."""
        raw = as_rows(rows, self.columns, "rows")
        times = as_times(timestamps, len(raw))
        batch = Batch(self._count, len(raw), len(self.columns), self.settings)
        done = 0
        while done < len(raw):
            done += self._take(raw[done : done + self._chunk], times[done : done + self._chunk], batch)
        return batch.result(self._knowledge.first_row)

    @property
    def next_row(self) -> int:
        """The number that the next row will get."""
        return self._knowledge.first_row + self._count

    @property
    def open_alarms(self) -> tuple[Alarm, ...]:
        """The alarms that have not resolved, oldest first."""
        return tuple(self._open.values())

    @property
    def counts(self) -> dict[str, Any]:
        """The rows, wild rows, missing cells and odd timestamps seen since `fit`."""
        tallies, missing = self._history.tallies.tolist(), self._watch.missing_cells.tolist()
        return {
            "rows": tallies[ROWS],
            "outliers": tallies[WILD_ROWS],
            "missing_cells": sum(missing),
            "missing_by_column": dict(zip(self.columns, missing, strict=True)),
            "late_timestamps": tallies[LATE],
            "repeated_timestamps": tallies[REPEATED],
        }

    @property
    def transitions(self) -> dict[str, Any]:
        """How often a window of one regime (row) was followed by one of another (column)."""
        return {"regimes": [*self.summary.regimes, NO_REGIME], "counts": self._history.transitions.tolist()}

    @property
    def rows_until_relearn(self) -> int | None:
        """With `relearn`, how many rows may be taken before a change has lasted as long as the reference."""
        if not self.settings.relearn:
            return None
        lasting = [
            alarm.row
            for alarm in self._open.values()
            if is_about_distribution(alarm) or alarm.change == "unfrozen"
        ]
        return max(0, min(lasting, default=self.next_row) + self.summary.reference_rows - self.next_row)

    def close(self, resolution: str) -> tuple[Alarm, ...]:
        """Resolve every open alarm, as when the monitor is about to be replaced."""
        moment = self._moment(np.empty((0, len(self.columns))), np.empty(0))
        resolved = tuple(moment.resolve(alarm, resolution) for alarm in self._open.values())
        self._open.clear()
        self._incident.counters[[IS_OPEN, STREAK]] = 0
        return resolved

    def dd_plot(self, rows: ArrayLike) -> tuple[Floats, Floats, Bools]:
        """Return depths in the reference window and in `rows`, of both; and which points are `rows`'."""
        baseline, given = self._knowledge.baselines[0], as_rows(rows, self.columns, "rows")
        if not len(given):
            raise InputError("a DD-plot needs at least one row")
        if len(self._knowledge.season.profile):
            given = (
                self._history.followed_by(given[:0], np.empty(0))[0][-len(given) :] if self._count else given
            )
        return dd_depths(baseline.panel.lens, baseline.panel.frame, baseline.columns.scaled(given))

    def state(self) -> bytes:
        """Return everything that `from_state` needs to carry on."""
        return self._packed + self.running_state()

    def baseline_state(self) -> bytes:
        """Return the part of the state that never changes."""
        return self._packed

    def running_state(self) -> bytes:
        """Return the part of the state that rows change."""
        return pack(
            {
                "baseline": checksum(self._packed),
                "place": [self._count, self._regime, self._normal_since],
                "open": [alarm.to_dict() for alarm in self._open.values()],
                "arrays": self._arrays(),
            }
        )

    @classmethod
    def from_state(cls, state: bytes, running: bytes | None = None) -> "Monitor":
        """Restore a monitor from `state()`, or from `baseline_state()` and `running_state()`."""
        packed, rest = split(state)
        monitor = cls(rebuild(Knowledge, unpack(packed)), packed)
        if running is not None or rest:
            monitor.restore(rest if running is None else running)
        return monitor

    def restore(self, running: bytes) -> None:
        """Go back, or forward, to a `running_state()` of the same baseline."""
        stored = unpack(running)
        if stored.get("baseline") != checksum(self._packed):
            raise InputError("this running state belongs to another baseline")
        self._count, self._regime, self._normal_since = stored["place"]
        self._open = {fields["key"]: Alarm.from_dict(fields) for fields in stored["open"]}
        fill(self._arrays(), stored["arrays"])
        for detector in self._detectors:
            detector.resume(self._count)

    def _arrays(self) -> dict[str, Any]:
        return {
            "detectors": [detector.arrays() for detector in self._detectors],
            "watch": self._watch,
            "history": self._history,
            "incident": self._incident,
            "phase": self._phase,
            "choice": self._choice,
            "transitions": self._transitions,
        }

    def _take(self, raw: Floats, times: Floats, batch: Batch) -> int:
        """Take rows up to the first at which a column's fault changes, and return how many that is."""
        knowledge = self._knowledge
        rows, faults = np.empty_like(raw), self._watch.fault.tobytes()
        n = self._screen.call(knowledge.rules, self._watch, raw, rows)
        if n < len(raw):
            rows, raw, times = rows[:n], raw[:n], times[:n]
        if len(knowledge.season.profile):
            rows -= knowledge.season.at(knowledge.season.positions(times, self._phase))
        if len(self._detectors) == 1:
            self._judge(rows, raw, times, batch)
        else:
            regimes = closest_regimes(knowledge.baselines, self._choice, rows)
            starts = np.flatnonzero(np.diff(regimes, prepend=-1)).tolist()
            for start, stop in zip(starts, [*starts[1:], n], strict=True):
                self._enter(int(regimes[start]))
                self._judge(rows[start:stop], raw[start:stop], times[start:stop], batch)
        if faults != self._watch.fault.tobytes():
            moment, usual = self._moment(rows[:0], times[:0]), np.array(self.summary.centre)
            for alarm in list(
                fault_changes(
                    moment, self._watch, self.open_alarms, self.columns, usual, knowledge.rules.missing_share
                )
            ):
                self._announce(alarm, batch)
        return n

    def _enter(self, regime: int) -> None:
        """Start a regime's charts afresh: they have been watching rows that were not theirs."""
        if regime != self._regime:
            self._regime, self._normal_since = regime, max(0, self._count - self.settings.window // 2)
            self._detectors[regime].run.sums[:] = 0.0
            self._incident.counters[MUTED] = (
                max((self.settings.window, *self.settings.extra_windows)) + self.settings.step
            )
            self._incident.counters[STREAK] *= self._incident.counters[IS_OPEN]

    def _judge(self, rows: Floats, raw: Floats, times: Floats, batch: Batch) -> None:
        n, made = len(rows), batch.made(self._count)
        judged = [
            detector.advance(rows, raw, None if k else batch.reports, made)
            for k, detector in enumerate(self._detectors)
        ]
        verdicts, statistics, sizes = judged[self._regime]
        baseline = self._knowledge.baselines[self._regime]
        scores, events = np.empty(n), np.empty(n, np.int8)
        if self._decide.call(baseline.policy, self._incident, statistics, sizes, scores, events):
            for t in np.flatnonzero((events == OPENS) | (events == ENDS)).tolist():
                moment = self._moment(rows[: t + 1], times[: t + 1])
                if events[t] == OPENS:
                    longest = self._count + t + 1 - self._normal_since
                    alarm = distribution_alarm(moment, baseline, self.columns, statistics[t], longest)
                else:
                    self._normal_since = max(0, self._count + t + 1 - baseline.policy.hold)
                    alarm = moment.resolve(next(filter(is_about_distribution, self._open.values())))
                self._announce(alarm, batch)
        last = batch.made(self._count + n)
        if len(self._detectors) > 1:
            for t in (batch.reports.counts[0, made:last] - self._count).tolist():
                regime = -1 if events[t] in (OPENS, STAYS_OPEN) else self._regime
                self._note_window(regime, rows[: t + 1], times[: t + 1], batch)
        if self._record.call(
            self._history, rows, times, verdicts, scores, events, self._regime, batch.reports, made, last
        ):
            batch.outlier_rows.append(np.flatnonzero(verdicts == WILD) + self.next_row)
        self._count += n

    def _note_window(self, regime: int, rows: Floats, times: Floats, batch: Batch) -> None:
        state, step = self._transitions, self.settings.step
        evidence = note_window(state, regime, self.summary.false_alarm_every / step)
        alarm = next((alarm for alarm in self._open.values() if alarm.change == "transitions"), None)
        if alarm is None and evidence > 1:
            sentence = transitions_sentence(state, self.summary.regimes)
            self._announce(
                self._moment(rows, times).alarm("transitions", int(state.marks[2]) * step, sentence), batch
            )
        elif alarm is not None and evidence == 0:
            self._announce(self._moment(rows, times).resolve(alarm), batch)

    def _moment(self, rows: Floats, times: Floats) -> Moment:
        """Return the moment at the last of these rows, which are not yet recorded."""
        return Moment(self.next_row + len(rows) - 1, *self._history.followed_by(rows, times))

    def _announce(self, alarm: Alarm, batch: Batch) -> None:
        if alarm.resolved_row is None:
            self._open[alarm.key] = alarm
            batch.opened.append(alarm)
        else:
            del self._open[alarm.key]
            batch.resolved.append(alarm)
