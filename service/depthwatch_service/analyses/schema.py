"""An analysis's request and answer, as the OpenAPI document describes them."""

from typing import Any

from pydantic import BaseModel, create_model

from depthwatch_service.analyses.base import Analysis
from depthwatch_service.analyses.fields import shapes
from depthwatch_service.analyses.views import InputSummary
from depthwatch_service.tables import ReadOptions

_CELL = {"type": ["number", "string", "boolean", "null"]}
_LIST = {"type": "array", "items": _CELL, "title": "One column"}
_ROWS = {"type": "array", "items": {"type": "array", "items": _CELL}, "title": "Rows"}
_RECORDS = {
    "type": "array",
    "items": {"type": "object", "additionalProperties": _CELL},
    "title": "Named rows",
}
_COLUMNS = {"type": "object", "additionalProperties": _LIST, "title": "Named columns"}
_BATCH = {
    "type": "object",
    "title": "A batch",
    "required": ["rows"],
    "properties": {
        "rows": _ROWS,
        "columns": {"type": "array", "items": {"type": "string"}},
        "timestamps": _LIST,
    },
}
_STREAM = {
    "type": "object",
    "title": "A stored stream's last rows",
    "required": ["stream"],
    "properties": {"stream": {"type": "string"}, "last": {"type": "integer", "minimum": 1}},
    "additionalProperties": False,
}
_INLINE = [_COLUMNS, _ROWS, _RECORDS, _LIST]
_FILE = {"type": "string", "format": "binary"}


def request_body(analysis: Analysis[Any, Any]) -> dict[str, Any]:
    """Return the three forms of a request: JSON, a form with files, and a bare file."""
    own = _inlined(analysis.options.model_json_schema())
    options = {**own["properties"], **ReadOptions.model_json_schema()["properties"]}
    required = own.get("required", [])
    tables = {"data": "The table."}
    if analysis.second is not None:
        tables[analysis.second.name] = analysis.second.description
        required = [*required, *[analysis.second.name] * analysis.second.required]

    in_json = {
        key: {"description": text, "anyOf": [*_INLINE, _BATCH, _STREAM]} for key, text in tables.items()
    }
    in_json |= options
    for key, shape in shapes(analysis.options).items():
        if shape.names_columns:
            text = f'{options[key].get("description", "")} Without "data", the values themselves.'
            in_json[key] = {
                "description": text,
                "anyOf": [options[key], *(_INLINE if shape.many else [_LIST])],
            }
    files = {"file" if key == "data" else key: {**_FILE, "description": text} for key, text in tables.items()}
    return {
        "required": True,
        "content": {
            "application/json": {"schema": _object(in_json, required), "example": dict(analysis.example)},
            "multipart/form-data": {"schema": _object(files | options, ["file", *required])},
            "text/csv": {
                "schema": {**_FILE, "description": "A file in any format, with the options in the query."}
            },
        },
    }


def answer_model(name: str, analysis: Analysis[Any, Any]) -> type[BaseModel]:
    """Return the result's model with the two fields that every answer has."""
    title = f"{name.capitalize()}Answer"
    model: type[BaseModel] = create_model(title, __base__=analysis.result, analysis=str, input=InputSummary)
    return model


def _object(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _inlined(schema: Any, definitions: dict[str, Any] | None = None) -> Any:
    """Replace references, which would point outside the OpenAPI document's components."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    definitions = schema.get("$defs", {}) if definitions is None else definitions
    target = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    return {key: _inlined(value, definitions) for key, value in (target | schema).items() if key[0] != "$"}
