"""Read an options model's fields, and fill them from flags, forms and queries, which hold only text."""

import csv
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

import orjson
from pydantic import BaseModel, ValidationError

from depthwatch.errors import InputError
from depthwatch_service.analyses.base import NamesColumns

ModelT = TypeVar("ModelT", bound=BaseModel)


@dataclass(frozen=True, slots=True)
class Shape:
    """What kind of value a field takes. `choices` is empty unless it takes nothing else."""

    many: bool
    nested: bool
    names_columns: bool
    choices: tuple[Any, ...]
    leaves: frozenset[type]


def shapes(model: type[BaseModel]) -> dict[str, Shape]:
    """Return the shape of each field."""
    return _shapes(cast(Hashable, model))


@cache
def _shapes(model: Any) -> dict[str, Shape]:
    found = {}
    for name, field in model.model_fields.items():
        parts = [*_parts(field.annotation), *field.metadata]
        lists = sum(get_origin(part) in (list, tuple, set, Sequence) for part in parts)
        objects = any(
            get_origin(p) is dict or (isinstance(p, type) and issubclass(p, BaseModel)) for p in parts
        )
        leaves = frozenset(kind for kind in (bool, int, float, str) if any(part is kind for part in parts))
        choices = [choice for part in parts if get_origin(part) is Literal for choice in get_args(part)]
        found[name] = Shape(
            many=lists > 0,
            nested=lists > 1 or objects,
            names_columns=any(part is NamesColumns for part in parts),
            choices=() if leaves else tuple(dict.fromkeys(choices)),
            leaves=leaves,
        )
    return found


def from_text(model: type[BaseModel], given: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Return the values of those of `given` that are the model's fields, as JSON would hold them."""
    return {
        name: _value(name, shape, given[name]) for name, shape in shapes(model).items() if given.get(name)
    }


def validated(model: type[ModelT], values: Mapping[str, Any], *, spell: Callable[[str], str] = str) -> ModelT:
    """Return the options, or raise one short message. `spell` writes a field's name as the user does."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "must", 1)
        if not first["loc"]:
            raise InputError(reason) from None
        name = str(first["loc"][0])[:60]
        if first["type"] == "extra_forbidden" and len(first["loc"]) == 1:
            raise unknown_option(name, list(model.model_fields)) from None
        raise InputError(
            f"{spell(name)} is required" if first["type"] == "missing" else f"{spell(name)}: {reason}"
        ) from None


def unknown_option(name: str, known: Sequence[str]) -> InputError:
    """Return the error for a name that is none of `known`."""
    close = get_close_matches(name[:60], known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"there are {', '.join(['data', *known])}"
    return InputError(f"there is no option {name[:60]!r}; {hint}")


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    if get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from _parts(argument)


def _value(name: str, shape: Shape, texts: Sequence[str]) -> Any:
    if (shape.many or shape.nested) and texts[-1].lstrip().startswith(("[", "{")):
        try:
            return orjson.loads(texts[-1])
        except orjson.JSONDecodeError:
            if shape.nested:
                raise InputError(f"{name} is not valid JSON") from None
    spelled = {str(choice): choice for choice in shape.choices}
    if not shape.many:
        return spelled.get(texts[-1], texts[-1])
    try:
        items = [item.strip() for row in csv.reader(texts, skipinitialspace=True) for item in row]
    except csv.Error:
        raise InputError(f"{name} must be a list separated by commas") from None
    return [spelled.get(item, item) for item in items if item]
