"""The commands that ask a running service: `alarms`, `streams` and `accept`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

import click

from depthwatch_service.analyses.base import TextBlocks, TextTable
from depthwatch_service.analyses.views import printable, to_json, to_text
from depthwatch_service.cli import Mistake
from depthwatch_service.cli.output import tell
from depthwatch_service.client import Alarm, Client, ServiceError, Stream, Unreachable
from depthwatch_service.client.asynchronous import DEFAULT_URL
from depthwatch_service.tables import iso_time

F = TypeVar("F", bound=Callable[..., Any])

_FIRST_CONTACT_SECONDS = 3.0
_json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def service_flags(command: F) -> F:
    """Add the flags that say where the service is."""
    token = click.option(
        "--token", envvar="DEPTHWATCH_TOKEN", show_envvar=True, help="Safer in the environment."
    )
    url = click.option(
        "--url", envvar="DEPTHWATCH_URL", default=DEFAULT_URL, show_default=True, show_envvar=True
    )
    return url(token(command))


@contextmanager
def connected(url: str, token: str | None) -> Iterator[Client]:
    """Yield a client. A service that is not there is reported soon; one that goes away is waited for."""
    try:
        with Client(url, token=token, retry_seconds=_FIRST_CONTACT_SECONDS) as probe:
            probe.check()
    except Unreachable as error:
        raise Mistake(f"{error}; start `depthwatch serve`, or give --url") from None
    except ServiceError as error:
        if error.status != 503:
            raise Mistake(printable(str(error)) + "; set DEPTHWATCH_TOKEN" * (error.status == 401)) from None
    try:
        with Client(url, token=token) as client:
            yield client
    except ServiceError as error:
        raise Mistake(printable(str(error))) from None


def alarm_line(alarm: Alarm) -> str:
    """Return an alarm as one line for a terminal."""
    opened = alarm.status == "open"
    moment = iso_time(round(alarm.opened_at if opened else alarm.resolved_at or alarm.opened_at))
    rows = f"row {alarm.row}" if opened else f"rows {alarm.row} to {alarm.resolved_row}"
    return printable(f"{moment}  {alarm.stream}  {alarm.status:8}  {alarm.change}, {rows}: {alarm.summary}")


def state_sentence(stream: Stream) -> str:
    """Say what a stream is doing."""
    if stream.learning is not None:
        if stream.learning.rows >= stream.learning.needed:
            return f"{stream.name} is learning from its reference."
        progress = f"{stream.learning.rows:,} of {stream.learning.needed:,}"
        return f"{stream.name} is learning: it has {progress} reference rows."
    if stream.state == "error":
        return f"{stream.name} has stopped: {stream.error}"
    alarms = f"{stream.open_alarms or 'no'} open alarm{'s' * (stream.open_alarms != 1)}"
    return f"{stream.name} is being watched, and has {alarms}."


@click.command()
@click.option("--stream", "names", multiple=True, metavar="NAME,...", help="By default every stream.")
@click.option("--status", type=click.Choice(["open", "resolved"]), help="Only these.")
@click.option("--follow", "-f", is_flag=True, help="Print alarms as they open and resolve, until Ctrl-C.")
@click.option(
    "--after", metavar="CURSOR", help='Follow from a cursor that --json printed, or from "earliest".'
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@service_flags
def alarms(
    names: tuple[str, ...],
    status: Literal["open", "resolved"] | None,
    follow: bool,
    after: str | None,
    as_json: bool,
    url: str,
    token: str | None,
) -> None:
    """List the alarms that the service keeps, or follow them as they happen."""
    wanted = [name.strip() for text in names for name in text.split(",") if name.strip()]
    with connected(url, token) as client:
        if not (follow or after):
            each: list[str | None] = [*wanted] or [None]
            found = [alarm for name in each for alarm in client.alarms(name, status=status)]
            for alarm in sorted(found, key=lambda alarm: alarm.opened_at):
                click.echo(alarm.model_dump_json() if as_json else alarm_line(alarm))
            if not found:
                tell("No alarms.")
            return
        greeting = f"Following {', '.join(wanted) or 'every stream'}; Ctrl-C stops."
        for event in client.events(wanted, after=after):
            if event.type == "subscribed":
                tell(greeting)
                greeting = "Connected again."
            elif event.type == "gap":
                tell("Some events are no longer kept; `depthwatch alarms` lists the alarms.")
            elif (
                event.alarm
                and event.type in ("alarm.opened", "alarm.resolved")
                and status in (None, event.alarm.status)
            ):
                click.echo(event.model_dump_json(exclude_unset=True) if as_json else alarm_line(event.alarm))


@click.command()
@click.argument("name", required=False)
@_json_flag
@service_flags
def streams(name: str | None, as_json: bool, url: str, token: str | None) -> None:
    """List the streams, or show one with its settings."""
    with connected(url, token) as client:
        found = client.streams() if name is None else [client.stream(name)]
    if as_json:
        documents = [stream.model_dump(exclude_unset=True) for stream in found]
        click.echo(to_json(documents if name is None else documents[0]))
    elif not found:
        tell("No streams yet; `depthwatch send FILE --stream NAME` makes one.")
    else:
        click.echo(
            to_text(_overview(found) if name is None else _details(found[0]), most_rows=None), nl=False
        )


@click.command()
@click.argument("name")
@service_flags
def accept(name: str, url: str, token: str | None) -> None:
    """Accept a stream's present state as its new normal, and resolve its alarms."""
    with connected(url, token) as client:
        client.accept(name)
    click.echo(f"{name} will learn its new normal from its latest rows.")


def _overview(found: list[Stream]) -> TextBlocks:
    rows = [[s.name, s.state, s.rows_received, s.lag, round(s.rate, 1), s.open_alarms] for s in found]
    yield TextTable("", ["stream", "state", "rows", "waiting", "rows/s", "open alarms"], rows)


def _details(stream: Stream) -> TextBlocks:
    yield state_sentence(stream)
    yield f"Columns: {', '.join(stream.columns or ['none yet'])}."
    yield from (stream.baseline or {}).get("notes", [])
    yield from _overview([stream])
    settings = [
        [key, ",".join(map(str, value)) if isinstance(value, list) else None if value is None else str(value)]
        for key, value in (stream.settings or {}).items()
    ]
    yield TextTable("", ["setting", "value"], settings)
