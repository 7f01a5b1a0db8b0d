"""The `depthwatch` command. A subcommand's code loads only when it runs, so `--help` is quick."""

import atexit
import gc
import os
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from depthwatch.errors import InputError
from depthwatch_service.analyses import CATALOGUE

EXIT_MISTAKE = 2
EXIT_FAULT = 70  # not Python's 1, which `scan` keeps for "alarms were found"
EXIT_INTERRUPTED = 130
EXIT_CLOSED_PIPE = 141

# Command: (its module in this package, its line in --help).
_SECTIONS = {
    "Watch for changes": {
        "scan": ("scan", CATALOGUE["scan"].summary),
        "send": ("send", "Send a file's rows to a stream."),
        "alarms": ("remote", "List alarms, or follow them as they happen."),
        "streams": ("remote", "List the streams, or show one."),
        "accept": ("remote", "Accept a stream's latest rows as its new normal."),
        "simulate": ("simulate", "Write simulated rows to a file or a stream."),
    },
    "Run the service": {
        "serve": ("serve", "Run the API, a worker and, by default, a private Redis."),
        "api": ("serve", "Run the API alone."),
        "worker": ("serve", "Run a worker alone."),
    },
    "Analyse a file": {
        entry.command: ("analysis", entry.summary) for name, entry in CATALOGUE.items() if name != "scan"
    },
}
_MODULES = {name: module for section in _SECTIONS.values() for name, (module, _) in section.items()}


class Mistake(click.ClickException):
    """Something that the user can put right; shown as one message."""

    exit_code = EXIT_MISTAKE


def _collect_garbage_seldom() -> None:
    """Walking numba's objects, while they load and again at exit, is a good part of a short run."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _tell_of_compiling() -> None:
    """A first run would otherwise seem to hang."""
    import logging

    log = logging.getLogger("depthwatch.compile")
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler()]


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        if _MODULES[cmd_name] != "serve":
            _collect_garbage_seldom()
            if sys.stderr.isatty():
                _tell_of_compiling()
        module = import_module(f"{__name__}.{_MODULES[cmd_name]}")
        generated = _MODULES[cmd_name] == "analysis"
        command: click.Command = module.command_for(cmd_name) if generated else getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, summary) for name, (_, summary) in section.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)
        except BrokenPipeError:  # `| head`; Python would complain again when it flushes at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(EXIT_CLOSED_PIPE)
        except InputError as error:
            raise Mistake(str(error)) from None
        except OSError as error:
            raise Mistake(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None
        except MemoryError:
            raise Mistake("this needs more memory than the machine has") from None
        except Exception:
            traceback.print_exc()
            ctx.exit(EXIT_FAULT)


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="depthwatch", prog_name="depthwatch")
def main() -> None:
    """Robust change alarms for multivariate streams, and robust analyses of tables."""
