"""The worker process: a loop for each bundle of partitions, webhook senders, a heartbeat and fitters."""

import asyncio
import gc
import logging
import time
from contextlib import suppress
from functools import partial

from depthwatch.monitor import warm_up
from depthwatch_service.notify import start_senders
from depthwatch_service.problems import Unavailable
from depthwatch_service.settings import Settings
from depthwatch_service.store import Store, open_store
from depthwatch_service.supervision import python_child, sleep_unless_stopped, stop_signal
from depthwatch_service.worker.dispatch import Dispatcher
from depthwatch_service.worker.persistence import Persistence, process_name
from depthwatch_service.worker.share import Share

_HEARTBEAT_SECONDS = 2.0
_SWEEP_SECONDS = 1.0
_DRAIN_SECONDS = 3.0

log = logging.getLogger(__name__)


async def run_worker(settings: Settings) -> None:
    """Work until SIGTERM, then finish the turns in hand."""
    async with open_store(settings) as store:
        _warm_kernels()
        stop, name, persistence = stop_signal(), process_name(), Persistence(store)
        # Receivers are registered before any row is judged, so that a new one misses no alarm.
        senders = await start_senders(store, settings, name)
        share = Share(store.partitions, name)
        share.divide_among(await store.health.workers())
        dispatcher = Dispatcher(store, settings, name, share)
        loops = [partial(dispatcher.serve, bundle, stop) for bundle in store.work.bundles()]
        loops += [partial(_sweep, store, bundle, stop) for bundle in store.work.bundles()]
        loops += [partial(sender.serve, stop) for sender in senders]
        loops.append(partial(_heartbeat, store, settings, name, share, stop))
        tasks = [asyncio.create_task(persistence.keep_going(loop)) for loop in loops]
        # Started after the warm-up, so that they load the kernels and do not compile them again.
        fitters = [
            python_child("fitter", [f"{__package__}.fitter"], settings, grace_seconds=2)
            for _ in range(settings.fitters)
        ]
        fitting = asyncio.gather(*(fitter.run_until(stop) for fitter in fitters))
        log.info("ready", extra={"worker": name})

        await stop.wait()
        await asyncio.wait(tasks, timeout=_DRAIN_SECONDS)
        for task in tasks:
            task.cancel()
        await asyncio.gather(fitting, *tasks, return_exceptions=True)


def _warm_kernels() -> None:
    log.info("warming the kernels; the first start compiles them, and rows wait meanwhile")
    started = time.monotonic()
    warm_up()
    gc.freeze()  # a full collection over numba's objects would stall a turn for tens of milliseconds
    log.info("the kernels are warm", extra={"seconds": round(time.monotonic() - started, 1)})


async def _sweep(store: Store, partitions: list[str], stop: asyncio.Event) -> None:
    while not stop.is_set():
        for partition in partitions:
            await store.work.sweep(partition)
        await sleep_unless_stopped(_SWEEP_SECONDS, stop)


async def _heartbeat(store: Store, settings: Settings, name: str, share: Share, stop: asyncio.Event) -> None:
    while not stop.is_set():
        share.divide_among(await store.health.workers(alive=name))
        if settings.alive_file is not None:
            settings.alive_file.touch()
        await sleep_unless_stopped(_HEARTBEAT_SECONDS, stop)
    with suppress(Unavailable):
        await store.health.workers(leaving=name)
