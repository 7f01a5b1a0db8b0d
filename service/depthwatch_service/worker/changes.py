"""What a user's change, or a due relearning, does to a stream. No I/O: it all goes into the commit."""

from dataclasses import replace

from depthwatch.monitor import Monitor
from depthwatch_service.store.records import Change, Plan, StreamRecord
from depthwatch_service.store.turns import Commit

_RESOLUTIONS = {
    "settings": "settings changed",
    "reference": "new reference",
    "regime": "regimes changed",
    "drop_regime": "regimes changed",
    "accept": "accepted",
}


def apply_change(commit: Commit, change: Change, plan: Plan, monitor: Monitor | None) -> None:
    """Apply a change to a stream whose `monitor` is at its position; None if it is learning or has failed."""
    stream = commit.turn.stream
    commit.change_done = True
    new_plan = _replanned(plan, change)
    commit.fields["plan"] = new_plan.dump()
    commit.references |= dict.fromkeys(plan.reference_ids - new_plan.reference_ids)
    if change.kind == "reference":
        commit.record["reference_length"] = change.length

    fit_stands = change.kind == "retry" or (change.kind == "settings" and new_plan.settings == plan.settings)
    if stream.baseline and fit_stands:
        commit.record |= {"phase": "watching", "error": None}
        return

    first, last, position = _rows_to_learn(stream, change, plan, new_plan, monitor)
    if monitor is None:
        commit.resolve_all = _RESOLUTIONS.get(change.kind)
    else:
        commit.add_alarms((), monitor.close(_RESOLUTIONS[change.kind]))
    _start_learning(commit, first, last, position)


def relearn(commit: Commit, monitor: Monitor) -> None:
    """Take the rows of a change that has lasted as the next reference."""
    position = monitor.next_row - 1
    commit.add_alarms((), monitor.close("relearned"))
    _start_learning(commit, position - monitor.summary.reference_rows + 1, position, position)


def _replanned(plan: Plan, change: Change) -> Plan:
    if change.plan is not None:
        return replace(Plan.parse(change.plan), reference=plan.reference, regimes=plan.regimes)
    if change.kind == "reference":
        return replace(plan, reference=change.reference)
    regimes = {name: rows for name, rows in plan.regimes.items() if name != change.regime}
    if change.regime is not None and change.reference is not None:
        regimes[change.regime] = change.reference
    return replace(plan, regimes=regimes)


def _rows_to_learn(
    stream: StreamRecord, change: Change, plan: Plan, new_plan: Plan, monitor: Monitor | None
) -> tuple[int, int, int]:
    """Return the first and last rows of the reference (first is 0 for the stored one), and the position."""
    length, position = new_plan.reference_rows, stream.position
    if change.kind == "reference":
        position = max(position, change.last_row)
        return 0, position, position
    if change.kind == "accept":
        first = max(change.row - length + 1, _first_usable_row(stream, monitor))
        return first, first + length - 1, max(position, first - 1)
    if not stream.learn_from:
        return 0, position, position
    resized = length != plan.reference_rows
    return stream.learn_from, stream.learn_from + length - 1 if resized else stream.learn_until, position


def _first_usable_row(stream: StreamRecord, monitor: Monitor | None) -> int:
    """Return the first row that can belong to the new normal."""
    if monitor is not None:
        # An alarm's row is surely past the change; its estimated onset may not be.
        return max([stream.stored_from, *(alarm.row for alarm in monitor.open_alarms)])
    if stream.phase == "failed" and stream.learn_from:
        return stream.learn_until + 1  # those rows could not be fitted
    return max(stream.stored_from, stream.learn_from)


def _start_learning(commit: Commit, first: int, last: int, position: int) -> None:
    keep_from = commit.record.get("keep_from", commit.turn.stream.keep_from)
    commit.record |= {
        "phase": "learning",
        "learn_from": first,
        "learn_until": last,
        "position": position,
        "keep_from": min(keep_from, first or keep_from),
        "baseline": None,
        "first_row": None,
        "error": None,
    }
    commit.fields |= dict.fromkeys(["baseline", "running", "summary", "progress"])
