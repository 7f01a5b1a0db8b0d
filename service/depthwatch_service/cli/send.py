"""`depthwatch send`: a file's rows into a stream, a block at a time."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import click
from pydantic import Field

from depthwatch.errors import InputError
from depthwatch_service import tables
from depthwatch_service.analyses.running import read_second
from depthwatch_service.analyses.views import InputSummary, printable, to_json
from depthwatch_service.analyses.watching import Inputs, WatchOptions
from depthwatch_service.cli import Mistake
from depthwatch_service.cli.flags import TABLE, TableCommand, flags_of, options_from_flags
from depthwatch_service.cli.output import progress
from depthwatch_service.cli.remote import alarm_line, connected, service_flags, state_sentence
from depthwatch_service.client import Client, ServiceError, Unreachable
from depthwatch_service.tables import ReadOptions, Table
from depthwatch_service.tables.table import find_name


class SendOptions(WatchOptions):
    silence_timeout: float | str | None = Field(
        default=None,
        union_mode="left_to_right",
        description='Alarm after this long without rows, such as "5m".',
    )
    retention_rows: int | None = Field(default=None, description="The rows that the stream keeps.")


@click.command(
    cls=TableCommand,
    params=[
        click.Argument(["file"], type=TABLE),
        click.Option(
            ["--stream"], required=True, metavar="NAME", help="The stream; it is created if it is new."
        ),
        *flags_of(SendOptions),
    ],
)
@click.option("--reference", type=TABLE, help="A table of normal rows for the stream to learn from.")
@click.option(
    "--skip", type=click.IntRange(0), default=0, metavar="N", help="Leave out the first N rows of data."
)
@click.option("--wait", is_flag=True, help="Wait until the rows are judged, and print their alarms.")
@click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON.")
@service_flags
def send(
    file: str,
    stream: str,
    reference: str | None,
    skip: int,
    wait: bool,
    as_json: bool,
    url: str,
    token: str | None,
    **flags: Any,
) -> None:
    """Send a file's rows to a stream; - sends standard input as it comes.

    A setting that you give is applied to the stream; the others stay as they are.
    """
    options, reading = options_from_flags(SendOptions, flags), options_from_flags(ReadOptions, flags)
    options.monitor_settings()
    with connected(url, token) as client, progress("Sending") as advance:
        blocks = tables.read_blocks(file, reading, progress=advance)
        block = next(blocks)
        inputs = Inputs.of(block, options)
        inputs.read(block)  # a fault in a small file leaves no trace in the service
        normal = reference and read_second(
            "reference", lambda how: tables.read_table(reference, how), reading
        )
        names = _prepare(client, stream, block, inputs, options, normal or None)

        done = 0
        numbers: list[int] = []
        try:
            for block in chain([block], blocks):  # noqa: B020
                values, times = inputs.read(block)
                start = max(skip - done, 0)
                if start < len(values):
                    done += start
                    stamps = None if times is None else times[start:]
                    receipt = client.send(stream, values[start:], columns=names, timestamps=stamps)
                    numbers = [numbers[0] if numbers else receipt.first_row, receipt.last_row]
                    done += receipt.rows
                else:
                    done += len(values)
        except (InputError, ServiceError) as error:
            raise Mistake(_how_to_resume(error, done, skip, stream)) from None
        if not numbers:
            raise InputError(f"the table has {done:,} rows, so --skip {skip} leaves none")
        status = client.wait(stream, seconds=float("inf")) if wait else client.stream(stream)
        raised = [alarm for alarm in client.alarms(stream) if alarm.row >= numbers[0]] if wait else []

    summary = InputSummary.of(block, rows=done)
    if as_json:
        outcome = {"stream": stream, "rows": done - skip, "first_row": numbers[0], "last_row": numbers[1]}
        alarms = {"alarms": [alarm.model_dump() for alarm in raised]} if wait else {}
        click.echo(to_json({**outcome, "state": status.state, **alarms, "input": summary}))
        return
    lines = [
        f"Sent {done - skip:,} rows of {', '.join(inputs.columns)} as rows {numbers[0]:,} to {numbers[1]:,}."
    ]
    for line in (*lines, *summary.sentences(), state_sentence(status), *map(alarm_line, raised)):
        click.echo(printable(line))


def _prepare(
    client: Client, stream: str, first: Table, inputs: Inputs, options: SendOptions, normal: Table | None
) -> Sequence[str]:
    """Apply the settings and the reference, and return the columns' names as the stream spells them."""
    reference = None if normal is None else inputs.read(normal)
    known = None
    try:
        known = client.stream(stream).columns
    except ServiceError as error:
        if error.status != 404:
            raise
    names = list(inputs.columns)
    if known and not first.named and len(known) == len(names):
        names = known
    for j, name in enumerate(names):
        with suppress(InputError):  # the service will name what does not match
            names[j] = find_name(name, known or [])
    if settings := options.model_dump(exclude_unset=True, exclude={"columns", "ignore"}):
        client.configure(stream, **settings)
    if reference is not None:
        client.set_reference(stream, reference[0], columns=names, timestamps=reference[1])
    return names


def _how_to_resume(error: InputError | ServiceError, done: int, skip: int, stream: str) -> str:
    done += error.rows_sent if isinstance(error, ServiceError) else 0
    message = printable(str(error))
    if isinstance(error, Unreachable):
        return (
            f"{message}\nThe first {done:,} rows are stored, and perhaps one batch more: "
            f"`depthwatch streams {stream}` counts them, and --skip goes on from there."
        )
    return message + f"\nThe first {done:,} rows are stored; go on with --skip {done}." * (done > skip)
