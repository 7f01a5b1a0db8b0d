"""Compile the analyses' kernels before anyone waits for them."""

import logging
import time

from depthwatch_service.analyses import CATALOGUE, load
from depthwatch_service.analyses.pool import AnalysisPool
from depthwatch_service.analyses.running import answer
from depthwatch_service.problems import Problem

_PATIENCE_SECONDS = 1_800

log = logging.getLogger(__name__)


def warm_up() -> None:
    """Run every analysis's example and its variations, so that all kernels are compiled and cached."""
    for name in CATALOGUE:
        analysis = load(name)
        for changes in ({}, *analysis.variations):
            answer(name, {**analysis.example, **changes})


async def warm_up_aside() -> None:
    """Do so in a process of low priority, which ends afterwards."""
    pool, started = AnalysisPool(processes=1, queue=0, seconds=_PATIENCE_SECONDS), time.monotonic()
    log.info("warming the analyses in the background; until then, one may be slow")
    try:
        await pool.run(warm_up)
        log.info("the analyses are warm", extra={"seconds": round(time.monotonic() - started, 1)})
    except Problem as error:
        log.warning("the analyses will compile when first used", extra={"reason": error.detail})
    finally:
        await pool.close()
