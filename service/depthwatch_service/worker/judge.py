"""Take turns from a partition's ready queue: feed rows to monitors, apply changes, commit."""

import asyncio
import logging
import time
from dataclasses import replace

from depthwatch_service.problems import NoSuchStream, Unavailable
from depthwatch_service.settings import Settings
from depthwatch_service.store import Store
from depthwatch_service.store.turns import Commit, Turn
from depthwatch_service.worker.cache import Loaded, MonitorCache
from depthwatch_service.worker.changes import apply_change, relearn
from depthwatch_service.worker.outcomes import failure, progress
from depthwatch_service.worker.share import Share

_CHECKPOINT_ROWS = 200
_TEND_SECONDS = 1.0
# A worker with time to spare looks this often for another's partition that has fallen this far behind.
_LOOK_SECONDS, _LATE_MS = 0.25, 100

log = logging.getLogger(__name__)


class _Overtaken(Exception):
    """Another worker has committed this turn, or the stream is gone."""


class Judge:
    """One worker's turns. The monitors run on the event loop: turns are short, and nothing else is urgent."""

    def __init__(self, store: Store, settings: Settings, name: str, share: Share) -> None:
        self._work, self._name, self._share = store.work, name, share
        self._takeover_seconds = settings.takeover_seconds
        self._cache = MonitorCache(settings.worker_cache_bytes)
        # Abandoned turns run one at a time, so that a crash is counted against the stream that caused it.
        self._taking_over = asyncio.Lock()

    async def serve(self, partition: str, stop: asyncio.Event) -> None:
        """Work on one partition until told to stop."""
        tend_at = 0.0
        busy = True  # a turn may still be held from before Redis went away
        try:
            while not stop.is_set():
                if partition in self._share:
                    busy = await self._serve_own(partition, busy, stop, until=tend_at)
                else:
                    busy = await self._help(partition, busy)
                if time.monotonic() >= tend_at:
                    tend_at = time.monotonic() + _TEND_SECONDS
                    await self._work.sweep(partition)
                    await self._take_over(partition, stop)
        finally:
            self._share.note(partition, busy=False)

    async def _serve_own(self, partition: str, busy: bool, stop: asyncio.Event, *, until: float) -> bool:
        commits: list[Commit] = []
        while True:
            self._share.note(partition, busy=busy)
            turns = await self._work.next_turns(partition, self._name, after=commits, wait=not busy)
            if not turns:
                return False
            self._share.note(partition, busy=True)
            commits = [await self._attempt(turn) for turn in turns]
            # An alarm is logged once it is known to be stored, which must not wait for the next rows.
            if stop.is_set() or time.monotonic() >= until or any(commit.alarm_steps() for commit in commits):
                return await self._commit(partition, commits)
            busy = _more_is_likely(commits)

    async def _help(self, partition: str, busy: bool) -> bool:
        """Take turns from another worker's partition, if that one is behind and this one is not."""
        self._share.note(partition, busy=False)
        if not busy:
            await asyncio.sleep(_LOOK_SECONDS)
        if not await self._share.has_spare_time(within=_TEND_SECONDS):
            return busy
        turns = await self._work.take(partition, "ready", self._name, late_ms=None if busy else _LATE_MS)
        return await self._run(partition, turns)

    async def _take_over(self, partition: str, stop: asyncio.Event) -> None:
        while not stop.is_set():
            async with self._taking_over:
                turns = await self._work.take_over(
                    partition, "ready", self._name, idle_seconds=self._takeover_seconds
                )
                if not turns:
                    return
                log.info("took over a stream", extra={"stream": turns[0].stream.name})
                await self._run(partition, turns)

    async def _run(self, partition: str, turns: list[Turn]) -> bool:
        """Do the turns and commit them together. Returns whether more work is likely to be waiting."""
        return bool(turns) and await self._commit(partition, [await self._attempt(turn) for turn in turns])

    async def _commit(self, partition: str, commits: list[Commit]) -> bool:
        for commit, stored in zip(commits, await self._work.commit(partition, commits), strict=True):
            for facts in commit.alarm_steps() if stored else ():
                log.info("alarm resolved" if "resolution" in facts else "alarm opened", extra=facts)
        return _more_is_likely(commits)

    async def _attempt(self, turn: Turn) -> Commit:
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


def _more_is_likely(commits: list[Commit]) -> bool:
    return len(commits) > 1 or commits[0].record.get("position", 0) < commits[0].turn.stream.received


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
