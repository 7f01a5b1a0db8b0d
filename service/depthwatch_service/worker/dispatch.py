"""Which turns a worker takes: its own share's, then those that others are late with or have abandoned."""

import asyncio
import logging
import time
from collections import deque

from depthwatch_service.settings import Settings
from depthwatch_service.store import Store
from depthwatch_service.store.turns import Commit, Turn
from depthwatch_service.worker.judge import Judge
from depthwatch_service.worker.share import Share

_TAKEOVER_LOOK_SECONDS = 1.0
# A worker with time to spare looks this often for another's partition that has fallen this far behind.
_LOOK_SECONDS, _LATE_MS = 0.25, 100

log = logging.getLogger(__name__)


class _Bundle:
    """Partitions that one loop serves. A claim starts after the one where the last ended, so none starves."""

    def __init__(self, partitions: list[str]) -> None:
        self.own_order, self.help_order = deque(partitions), deque(partitions)
        self.behind = True  # a turn may still be held from before Redis went away
        self.helping = False


class Dispatcher:
    """Claims turns, has them judged, and commits them."""

    def __init__(self, store: Store, settings: Settings, name: str, share: Share) -> None:
        self._work, self._name, self._share = store.work, name, share
        self._takeover_seconds = settings.takeover_seconds
        self._judge = Judge(store, settings)
        self._bundles: set[_Bundle] = set()
        # Abandoned turns run one at a time, so that a crash is counted against the stream that caused it.
        self._taking_over = asyncio.Lock()

    async def serve(self, partitions: list[str], stop: asyncio.Event) -> None:
        """Work on one bundle of partitions until told to stop."""
        bundle, take_over_at = _Bundle(partitions), 0.0
        self._bundles.add(bundle)
        try:
            while not stop.is_set():
                others = [partition for partition in bundle.help_order if partition not in self._share]
                seconds = _LOOK_SECONDS if others else _TAKEOVER_LOOK_SECONDS
                await self._serve_own(bundle, stop, seconds=0 if bundle.helping else seconds)
                has_spare_time = not any(each.behind for each in self._bundles)
                bundle.helping = bool(others) and has_spare_time and await self._help(bundle, others)
                if time.monotonic() >= take_over_at:
                    take_over_at = time.monotonic() + _TAKEOVER_LOOK_SECONDS
                    await self._take_over(partitions, stop)
        finally:
            self._bundles.remove(bundle)

    async def _serve_own(self, bundle: _Bundle, stop: asyncio.Event, *, seconds: float) -> None:
        """Serve the worker's own part of a bundle for about so long, and for at least one claim."""
        own = {partition for partition in bundle.own_order if partition in self._share}
        if not own:
            bundle.behind = False
            return await asyncio.sleep(seconds)
        until, commits = time.monotonic() + seconds, list[Commit]()
        while True:
            partitions = [partition for partition in bundle.own_order if partition in own]
            wait = 0 if bundle.behind else until - time.monotonic()
            turns = await self._work.next_turns(partitions, self._name, after=commits, wait=max(wait, 0))
            commits = await self._attempt(turns)
            self._move_on(bundle.own_order, turns)
            bundle.behind = _more_is_waiting(commits)
            # An alarm is logged once it is known to be stored, which must not wait for the next rows.
            if stop.is_set() or time.monotonic() >= until or any(commit.alarm_steps() for commit in commits):
                return await self._commit(commits)

    async def _help(self, bundle: _Bundle, others: list[str]) -> bool:
        """Take turns from other workers' partitions that are behind. Returns whether more are waiting."""
        late_ms = None if bundle.helping else _LATE_MS  # a stream is queued afresh after each turn
        turns = await self._work.take(others, "ready", self._name, late_ms=late_ms)
        commits = await self._attempt(turns)
        self._move_on(bundle.help_order, turns)
        await self._commit(commits)
        return _more_is_waiting(commits)

    async def _take_over(self, partitions: list[str], stop: asyncio.Event) -> None:
        while not stop.is_set():
            async with self._taking_over:
                turns = await self._work.take_over(
                    partitions, "ready", self._name, idle_seconds=self._takeover_seconds
                )
                if not turns:
                    return
                log.info("took over a stream", extra={"stream": turns[0].stream.name})
                await self._commit(await self._attempt(turns))

    def _move_on(self, order: deque[str], turns: list[Turn]) -> None:
        if turns:
            order.rotate(-1 - order.index(self._work.partition_of(turns[-1])))

    async def _attempt(self, turns: list[Turn]) -> list[Commit]:
        """Judge side by side, so that monitors that have to be loaded wait for Redis together."""
        return await asyncio.gather(*map(self._judge.attempt, turns))

    async def _commit(self, commits: list[Commit]) -> None:
        if not commits:
            return
        for commit, stored in zip(commits, await self._work.commit(commits), strict=True):
            for facts in commit.alarm_steps() if stored else ():
                log.info("alarm resolved" if "resolution" in facts else "alarm opened", extra=facts)


def _more_is_waiting(commits: list[Commit]) -> bool:
    return any(
        commit.turn.fills_claim or commit.record.get("position", 0) < commit.turn.stream.received
        for commit in commits
    )
