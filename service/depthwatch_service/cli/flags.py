"""Flags generated from options models, and those that several commands share."""

from collections.abc import Mapping
from typing import Any

import click
from pydantic import BaseModel

from depthwatch_service.analyses.fields import Shape, from_text, shapes, validated
from depthwatch_service.tables import ReadOptions

TABLE = click.Path(exists=True, dir_okay=False, allow_dash=True)
OUTPUT = click.Path(dir_okay=False, writable=True, allow_dash=True)


class TableCommand(click.Command):
    """A command that reads a table. Its help lists the reader's flags apart."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.extend(flags_of(ReadOptions))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, about_reading in (("Options", False), ("Reading the file (rarely needed)", True)):
            params = [
                p for p in self.get_params(ctx) if (p.name in ReadOptions.model_fields) == about_reading
            ]
            with formatter.section(title):
                formatter.write_dl(
                    [
                        record
                        for p in params
                        if isinstance(p, click.Option) and (record := p.get_help_record(ctx))
                    ]
                )


def flag_name(field: str) -> str:
    """Return a field's name as it is typed."""
    return "--" + field.replace("_", "-")


def flags_of(model: type[BaseModel]) -> list[click.Parameter]:
    """Return a flag for each field. The flags keep their text; the model checks it and has the defaults."""
    flags: list[click.Parameter] = []
    for name, shape in shapes(model).items():
        field, flag = model.model_fields[name], flag_name(name)
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        shown = ",".join(map(str, default)) if isinstance(default, list | tuple) else default
        text = field.description or ""
        if shape.leaves == {bool} and not shape.many:
            text += "" if default is None else f"  [default: {'on' if default else 'off'}]"
            flags.append(click.Option([f"{flag}/--no-{flag[2:]}", name], default=None, help=text))
            continue
        text += "" if shown in (None, "") else f"  [default: {shown}]"
        flags.append(
            click.Option(
                [flag, name],
                multiple=shape.many,
                required=field.is_required(),
                metavar=_metavar(shape),
                help=text,
            )
        )
    return flags


def as_text(values: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the flags that were given, each as a list of texts."""
    given = {name: value if isinstance(value, tuple) else (value,) for name, value in values.items()}
    return {name: list(map(str, texts)) for name, texts in given.items() if texts and texts[0] is not None}


def options_from_flags(model: type[BaseModel], values: Mapping[str, Any]) -> Any:
    """Return the model, filled from those of the flags that are its fields."""
    return validated(model, from_text(model, as_text(values)), spell=flag_name)


def _metavar(shape: Shape) -> str:
    if shape.nested:
        return "JSON"
    if shape.choices:
        one = f"[{'|'.join(map(str, shape.choices))}]"
    elif shape.leaves and shape.leaves <= {int, float}:
        one = "NUMBER" if float in shape.leaves else "N"
    else:
        one = "COLUMN" if shape.names_columns else "TEXT"
    return one + ",..." * shape.many
