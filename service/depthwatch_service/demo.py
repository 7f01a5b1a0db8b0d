"""A simulated pump, for `serve --demo`: it runs normally, changes for a while, and recovers."""

import asyncio
import itertools
import logging
import time
from contextlib import suppress

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.errors import InputError
from depthwatch.simulate import CharmeStream, Regime
from depthwatch_service.problems import Problem
from depthwatch_service.store import Store
from depthwatch_service.store.config import StreamConfig
from depthwatch_service.store.entries import Batch

STREAM = "demo"

_COLUMNS = ("flow", "pressure", "temperature", "vibration")
_CENTRE = np.array([32.0, 4.2, 71.0, 0.25])
_SPREAD = np.array([0.8, 0.1, 0.6, 0.02])
_MIXING = np.array([[1, 0.7, 0, 0.3], [0, 0.7, 0, 0], [0, 0, 1, 0.3], [0, 0, 0, 0.9]])
_ROWS_PER_SECOND = 20
_BATCH_ROWS = 5
_NORMAL = ((0, 0, 0, 0), (1, 1, 1, 1))
# Seconds, then each column's shift in standard deviations and its factor of scale.
_SCRIPT = (
    (8, *_NORMAL),
    (30, (0, 0, 3, 0), (1, 1, 1, 1)),
    (40, *_NORMAL),
    (30, (0, 0, 0, 0), (1, 1, 1, 3)),
    (40, *_NORMAL),
    (30, (-2.5, 2, 0, 0), (1, 1, 1, 1)),
    (32, *_NORMAL),
)

log = logging.getLogger(__name__)


async def run_demo(store: Store) -> None:
    """Feed the stream for ever. One left by an earlier run is carried on."""
    process = Regime(mean=np.zeros(len(_COLUMNS)), coefficients=0.4 * np.eye(len(_COLUMNS)))
    source = CharmeStream([process], outliers=0.01, rng=np.random.default_rng())

    async def send(count: int, shift: tuple[float, ...], scale: tuple[float, ...]) -> None:
        rows: Floats = _CENTRE + _SPREAD * (source.draw(count).rows @ _MIXING * scale + shift)
        times = time.time() - np.arange(count)[::-1] / _ROWS_PER_SECOND
        with suppress(Problem):
            await store.streams.append(STREAM, Batch(rows, times, _COLUMNS))
        await asyncio.sleep(_BATCH_ROWS / _ROWS_PER_SECOND)

    try:
        await send(StreamConfig().reference_rows, *_NORMAL)
        for seconds, shift, scale in itertools.cycle(_SCRIPT):
            for _ in range(seconds * _ROWS_PER_SECOND // _BATCH_ROWS):
                await send(_BATCH_ROWS, shift, scale)
    except InputError:
        log.error("the demo stopped: a stream of its name has other columns", extra={"stream": STREAM})
