"""Parts of a commit that the worker and the fitter share."""

import logging

from depthwatch.errors import InputError
from depthwatch.monitor import Monitor
from depthwatch_service.store.records import new_id
from depthwatch_service.store.turns import Commit, Turn, to_json

log = logging.getLogger(__name__)


def progress(monitor: Monitor) -> bytes:
    """Return what a stream's status shows of the rows that its monitor has seen."""
    return to_json({"counts": monitor.counts, "transitions": monitor.transitions})


def watch_with(commit: Commit, monitor: Monitor) -> None:
    """Make a newly fitted monitor the stream's."""
    position = monitor.next_row - 1
    commit.record |= {
        "phase": "watching",
        "baseline": new_id(),
        "learn_from": 0,
        "reference_length": monitor.summary.reference_rows,
        "position": position,
        "checkpoint": position,
        "first_row": position + 1,
    }
    commit.fields |= {
        "baseline": monitor.baseline_state(),
        "running": monitor.running_state(),
        "summary": to_json(monitor.summary.to_dict()),
        "progress": progress(monitor),
    }


def failure(turn: Turn, error: Exception, *, doing: str) -> Commit:
    """Return the commit that sets a stream aside with a visible error. Its rows wait."""
    stream, expected = turn.stream, isinstance(error, InputError)
    reason = str(error) if expected else f"{type(error).__name__}: {error}"
    message = f"{doing} failed: {reason}"[:500].encode(errors="replace").decode()
    log.error(
        "a stream stopped",
        extra={"stream": stream.name, "error": message},
        exc_info=None if expected else error,
    )
    # A failed stream takes its next change at once, so one that fails even then must not be tried for ever.
    return Commit(turn, record={"phase": "failed", "error": message}, change_done=stream.phase == "failed")
