"""Do one turn: feed its rows to the stream's monitor or apply its change, and say what to commit."""

import time
from dataclasses import replace

from depthwatch_service.problems import NoSuchStream, Unavailable
from depthwatch_service.settings import Settings
from depthwatch_service.store import Store
from depthwatch_service.store.turns import Commit, Turn
from depthwatch_service.worker.cache import Loaded, MonitorCache
from depthwatch_service.worker.changes import apply_change, relearn
from depthwatch_service.worker.outcomes import failure, progress

_CHECKPOINT_ROWS = 200


class _Overtaken(Exception):
    """Another worker has committed this turn, or the stream is gone."""


class Judge:
    """One worker's monitors. They run on the event loop: turns are short, and nothing else is urgent."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._work = store.work
        self._cache = MonitorCache(settings.worker_cache_bytes)

    async def attempt(self, turn: Turn) -> Commit:
        """Return the turn's results, or a commit that sets its stream aside if it fails."""
        commit, stream = Commit(turn), turn.stream
        try:
            loaded = await self._load(turn) if stream.phase == "watching" else None
            if turn.change is not None:
                plan = loaded.plan if loaded else await self._work.plan(stream.name)
                apply_change(commit, turn.change, plan, loaded.monitor if loaded else None)
            elif loaded is not None and _judge_rows(commit, loaded):
                # If the commit is refused or lost, the stream never gets this stamp.
                loaded.stamp = commit.stamp
                self._cache.put(stream.name, loaded)
        except Unavailable:
            raise
        except (_Overtaken, NoSuchStream):
            return Commit(turn)
        except Exception as error:
            return failure(turn, error, doing=f"judging from row {stream.position + 1}")
        return commit

    async def _load(self, turn: Turn) -> Loaded:
        stream = turn.stream
        known = self._cache.pop(stream.name)
        if known is not None and known.stamp == stream.stamp:
            return known
        snapshot = await self._work.snapshot(stream.name, known_baseline=known.baseline if known else None)
        if snapshot.stream.stamp != stream.stamp or stream.baseline is None:
            raise _Overtaken
        monitor = snapshot.monitor(known.monitor if known else None)
        if known is not None and monitor is known.monitor:
            return replace(known, plan=snapshot.plan, stamp=None)
        return Loaded(monitor, snapshot.plan, stream.baseline)


def _judge_rows(commit: Commit, loaded: Loaded) -> bool:
    """Feed the turn's rows to the monitor. Returns whether the monitor stays in use."""
    stream, monitor = commit.turn.stream, loaded.monitor
    rows = commit.turn.rows()[: min(loaded.rows_per_turn, monitor.rows_until_relearn or loaded.rows_per_turn)]
    if not len(rows) or rows.numbers[0] != monitor.next_row:
        raise LookupError(f"row {monitor.next_row} is not in the buffer")
    started = time.perf_counter()
    update = monitor.update(rows.values, timestamps=rows.times)
    loaded.note_pace(len(rows), time.perf_counter() - started)
    commit.add_windows(update.windows, monitor.summary.regimes)
    commit.add_alarms(update.alarms, update.resolved)
    if len(update.outlier_rows):
        commit.add_outliers(rows[update.outlier_rows - rows.numbers[0]])

    position, checkpoint = monitor.next_row - 1, stream.checkpoint
    offset = int(stream.uid, 16)  # streams that run in step must not all write their state at once
    if (position + offset) // _CHECKPOINT_ROWS > (checkpoint + offset) // _CHECKPOINT_ROWS:
        commit.fields["running"] = monitor.running_state()
        checkpoint = position
    needed = max(monitor.summary.reference_rows, loaded.plan.reference_rows, monitor.settings.window)
    commit.record |= {
        "position": position,
        "checkpoint": checkpoint,
        "keep_from": min(checkpoint, position - needed) + 1,
    }
    commit.fields["progress"] = progress(monitor)
    if monitor.rows_until_relearn == 0:
        relearn(commit, monitor)
        return False
    return True
