"""The analyses' commands, generated from their declarations."""

from functools import partial
from typing import Any

import click

from depthwatch_service import tables
from depthwatch_service.analyses import CATALOGUE, load
from depthwatch_service.analyses.running import job_from_text
from depthwatch_service.cli.flags import TABLE, TableCommand, as_text, flag_name, flags_of
from depthwatch_service.cli.output import check_outputs, output_flags, progress, show


def command_for(command: str) -> click.Command:
    """Return the command of that name."""
    name = next(name for name, entry in CATALOGUE.items() if entry.command == command)
    analysis = load(name)
    params: list[click.Parameter] = [click.Argument(["file"], type=TABLE)]
    if (second := analysis.second) is not None:
        if second.required:
            params.append(
                click.Argument(["second_file"], type=TABLE, required=False, metavar=second.name.upper())
            )
        params.append(
            click.Option([flag_name(second.name), "second_flag"], type=TABLE, help=second.description)
        )

    def run(
        file: str,
        as_json: bool,
        csv_path: str | None,
        report_path: str | None,
        second_file: str | None = None,
        second_flag: str | None = None,
        **flags: Any,
    ) -> None:
        other = second_flag or second_file
        check_outputs([file, other], [csv_path, report_path])
        readers = partial(tables.read_table, file), partial(tables.read_table, other) if other else None
        with progress("Working"):
            answer = job_from_text(name, as_text(flags), *readers, spell=flag_name).run()
        show(answer, source=file, as_json=as_json, csv_path=csv_path, report_path=report_path)

    params += [*flags_of(analysis.options), *output_flags()]
    return TableCommand(command, params=params, callback=run, help=analysis.description)
