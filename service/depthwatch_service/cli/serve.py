"""`serve`, `api` and `worker`. The service's code loads only once a command runs."""

import os
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from depthwatch_service.settings import Settings

_Command = TypeVar("_Command", bound=Callable[..., None])
_EPILOG = "Each option is also a DEPTHWATCH_* variable, and docs/operations.md lists many more."


def _options(*options: Callable[[_Command], _Command]) -> Callable[[_Command], _Command]:
    def add_all(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add_all


_listening = _options(
    click.option(
        "--host", help="The address to listen on. Any but loopback needs a token.  [default: 127.0.0.1]"
    ),
    click.option("--port", type=int, help="The port; 0 picks a free one.  [default: 8000]"),
    click.option(
        "--token-file", metavar="FILE", help="Require the token in FILE, making one if there is none."
    ),
)
_common = _options(
    click.option(
        "--redis-url", metavar="URL", help="A Redis or Redis Cluster, as redis://, rediss:// or unix://."
    ),
    click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"])),
    click.option(
        "--log-format", type=click.Choice(["auto", "json", "text"]), help="auto is text on a terminal."
    ),
)
_fitters = click.option("--fitters", type=int, help="Baselines that a worker fits at once.  [default: 2]")


@click.command(epilog=_EPILOG)
@_listening
@click.option(
    "--data-dir",
    metavar="FOLDER",
    help="Where the private Redis keeps data.  [default: ~/.local/share/depthwatch]",
)
@click.option("--demo", is_flag=True, help="Feed a simulated stream that raises an alarm within a minute.")
@click.option("--workers", type=int, help="Worker processes.  [default: 1]")
@_fitters
@_common
def serve(demo: bool, **flags: Any) -> None:
    """Run the API, a worker and, unless a Redis URL is given, a private Redis."""
    settings = _start("api", flags)
    from depthwatch_service.serving import run_service

    _run(run_service(settings, alone=False, demo=demo, say=click.echo))


@click.command(epilog=_EPILOG)
@_listening
@_common
def api(**flags: Any) -> None:
    """Run the API alone. Any number can share one Redis."""
    settings = _start("api", flags)
    from depthwatch_service.serving import run_service

    _run(run_service(settings, alone=True, say=click.echo))


@click.command(epilog=_EPILOG)
@_fitters
@_common
def worker(**flags: Any) -> None:
    """Run a worker alone. Any number can share one Redis."""
    settings = _start("worker", flags)
    from depthwatch_service.worker.runner import run_worker

    _run(run_worker(settings))


def _start(role: str, flags: dict[str, Any]) -> "Settings":
    # Before numpy loads. The matrices are small, and idle BLAS threads spin on the cores that others need.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    from depthwatch_service.logs import configure_logs
    from depthwatch_service.settings import load_settings

    settings = load_settings(**flags)
    configure_logs(settings, role)
    return settings


def _run(main: Coroutine[Any, Any, None]) -> None:
    import uvloop

    uvloop.run(main)
