"""Where a command's results and progress go."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import click

from depthwatch.errors import InputError
from depthwatch_service.analyses.views import Answer, printable
from depthwatch_service.cli.flags import OUTPUT
from depthwatch_service.tables import write_csv


def output_flags() -> list[click.Parameter]:
    """Return the flags that choose a result's form."""
    return [
        click.Option(["--json", "as_json"], is_flag=True, help="Print the whole result as JSON."),
        click.Option(
            ["--csv", "csv_path"],
            type=OUTPUT,
            metavar="FILE",
            help="Write the rows of the result; - prints them.",
        ),
        click.Option(
            ["--report", "report_path"],
            type=click.Path(dir_okay=False, writable=True),
            metavar="FILE",
            help="Write the figures and tables as one HTML page.",
        ),
    ]


def check_outputs(inputs: list[str | None], outputs: list[str | None]) -> None:
    """Before any work, refuse to write over an input or into a folder that is not there."""
    for output in (Path(path) for path in outputs if path not in (None, "-") and path):
        if not output.parent.is_dir():
            raise InputError(f"there is no folder {str(output.parent)!r} to write {output.name!r} in")
        if output.exists() and any(output.samefile(path) for path in inputs if path and path != "-"):
            raise InputError(f"{str(output)!r} is being read; write the result to another file")


def show(
    answer: Answer, *, source: str, as_json: bool, csv_path: str | None, report_path: str | None
) -> None:
    """Print the answer for the file `source`, and write its CSV and its report if asked."""
    if report_path == "-":
        raise InputError("--report needs a file's name, such as report.html")
    if report_path is not None:
        from depthwatch_service.dashboard.report import report_page

        name = "standard input" if source == "-" else click.format_filename(source, shorten=True)
        Path(report_path).write_text(report_page(answer, source=name), "utf-8")
    if csv_path is not None:
        with text_file(csv_path) as file:
            write_csv(file, answer.analysis.csv(answer.result))
    if csv_path == "-":
        for sentence in answer.input.sentences():
            tell(sentence)
    else:
        click.echo(answer.json() + b"\n" if as_json else answer.text(), nl=False)


@contextmanager
def text_file(path: str) -> Iterator[TextIO]:
    """Open a file for writing as UTF-8, or standard output for "-"."""
    if path == "-":
        yield sys.stdout
    else:
        with Path(path).open("w", encoding="utf-8", newline="") as file:
            yield file


def tell(sentence: str) -> None:
    """Say something on standard error, which keeps it out of piped results."""
    click.echo(printable(sentence), err=True)


@contextmanager
def progress(task: str) -> Iterator[Callable[[int, int | None], None]]:
    """Show a bar on a terminal. The function yielded takes the amount done, and the total if known."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        identity = bar.add_task(task, total=None)
        yield lambda done, total: bar.update(identity, completed=done, total=total)
