"""A process that fits one baseline at a time, at low priority, so that fits never delay rows."""

import asyncio
import logging
import os
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

import uvloop

from depthwatch.monitor import Monitor, warm_up
from depthwatch_service.logs import configure_logs
from depthwatch_service.packed import pack_rows
from depthwatch_service.problems import NoSuchStream, Unavailable
from depthwatch_service.settings import Settings, load_settings
from depthwatch_service.store import Store, open_store
from depthwatch_service.store.entries import Batch
from depthwatch_service.store.records import Plan, new_id
from depthwatch_service.store.turns import Commit, Turn
from depthwatch_service.supervision import stop_signal
from depthwatch_service.worker.outcomes import failure, watch_with
from depthwatch_service.worker.persistence import Persistence, process_name

_NICENESS = 10

log = logging.getLogger(__spec__.name)


class Fitter:
    """Claims a fit only when it is free, so waiting fits go to whichever fitter is."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._name = store, process_name()
        self._takeover_seconds = settings.takeover_seconds
        self._free = asyncio.Lock()
        self._held: Turn | None = None

    async def serve(self, partition: str) -> None:
        """Fit one partition's baselines, taking turns with the other partitions."""
        work, seen = self._store.work, b"0"
        while True:
            async with self._free:
                turns = await work.take_over(
                    [partition], "fits", self._name, idle_seconds=self._takeover_seconds
                )
                for turn in turns or (turns := await work.take([partition], "fits", self._name)):
                    self._held = turn
                    await work.commit([await self._attempt(turn)])
                    self._held = None
            if not turns:
                seen = await work.await_fit(partition, seen)

    async def hand_back(self) -> None:
        """Return an unfinished fit to its queue."""
        if self._held is not None:
            await self._store.work.commit([Commit(self._held)])

    async def _attempt(self, turn: Turn) -> Commit:
        renewing = asyncio.create_task(self._renew(turn))
        try:
            return await self._fit(turn)
        except Unavailable:
            raise
        except NoSuchStream:
            return Commit(turn)
        except Exception as error:
            return failure(turn, error, doing="fitting the reference")
        finally:
            renewing.cancel()

    async def _renew(self, turn: Turn) -> None:
        while True:
            await asyncio.sleep(self._takeover_seconds / 5)
            with suppress(Unavailable):
                await self._store.work.renew(turn.stream, self._name)

    async def _fit(self, turn: Turn) -> Commit:
        store, stream, commit, started = self._store, turn.stream, Commit(turn), time.monotonic()
        snapshot = await store.work.snapshot(stream.name)
        plan = snapshot.plan
        stored = await store.work.references(stream.name, plan.reference_ids)
        if stream.learn_from or plan.reference is None:
            rows = await store.history.row_range(stream.name, stream.learn_from, stream.learn_until)
            reference = Batch(rows.values, rows.times)
            _replace_reference(commit, plan, reference)
        else:
            reference = stored[plan.reference]

        monitor = await asyncio.to_thread(
            Monitor.fit,
            reference.values,
            timestamps=reference.timestamps,
            columns=snapshot.columns,
            regimes={name: stored[rows_id].values for name, rows_id in plan.regimes.items()},
            first_row=max(stream.position, stream.learn_until) + 1,
            **plan.settings,
        )
        watch_with(commit, monitor)
        seconds = round(time.monotonic() - started, 2)
        log.info(
            "fitted a baseline",
            extra={"stream": stream.name, "rows": len(reference.values), "seconds": seconds},
        )
        return commit


def _replace_reference(commit: Commit, plan: Plan, reference: Batch) -> None:
    """Keep learnt rows beyond the buffer's retention: a change of settings refits them."""
    reference_id = new_id()
    commit.references[reference_id] = pack_rows(reference.values, timestamps=reference.timestamps)
    if plan.reference is not None:
        commit.references[plan.reference] = None
    commit.fields["plan"] = replace(plan, reference=reference_id).dump()


async def _run(settings: Settings) -> None:
    async with open_store(settings) as store:
        stop = stop_signal()
        fitter, persistence = Fitter(store, settings), Persistence(store)
        loops = [
            asyncio.create_task(persistence.keep_going(partial(fitter.serve, key)))
            for key in store.partitions
        ]
        log.debug("ready")
        await stop.wait()
        for loop in loops:
            loop.cancel()
        with suppress(Unavailable):
            await fitter.hand_back()
        os._exit(0)  # a fit's thread cannot be interrupted, and an ordinary exit would wait for it


if __name__ == "__main__":
    os.nice(_NICENESS)
    _settings = load_settings()
    configure_logs(_settings, "fitter")
    warm_up()
    uvloop.run(_run(_settings))
