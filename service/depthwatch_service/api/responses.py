"""JSON answers, and the one map from errors to problem documents."""

import json
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from depthwatch.errors import InputError
from depthwatch_service.problems import Problem
from depthwatch_service.store.turns import to_json

PROBLEM_TYPE = "application/problem+json"
REFUSALS = (Problem, InputError, RequestValidationError, HTTPException, ClientDisconnect)

_LONGEST_DETAIL = 600


def json_response(content: object, status: int = 200) -> Response:
    """Answer without a pass through pydantic; the routes' models only describe what is sent."""
    return Response(to_json(content), status, media_type="application/json")


def first_mistake(error: ValidationError | RequestValidationError) -> str:
    """Describe a validation error briefly, without repeating the input."""
    first = error.errors()[0]
    # After the field's name, pydantic lists the members of a union, which mean nothing to the caller.
    place = [str(part)[:60] for part in first["loc"] if part not in ("body", "query", "path", "header")][:1]
    return ": ".join([*place, first["msg"].removeprefix("Value error, ")])


def problem_document(error: Exception) -> dict[str, Any]:
    """Return the RFC 9457 document for one of `REFUSALS`, or for a fault."""
    facts: dict[str, Any] = {}
    if isinstance(error, Problem):
        status, detail, facts = error.status, error.detail, {"retry_after": error.retry_after}
    elif isinstance(error, InputError):
        status, detail, facts = (
            422,
            str(error),
            {"row": error.row, "column": error.column and error.column[:200]},
        )
    elif isinstance(error, RequestValidationError):
        status, detail = 422, first_mistake(error)
    elif isinstance(error, HTTPException):
        status, detail = error.status_code, str(error.detail)
    elif isinstance(error, ClientDisconnect):
        status, detail = 400, "the body was cut off"
    else:
        status, detail = 500, "the service failed; its log has the cause"
    known = {name: value for name, value in facts.items() if value is not None}
    return {"title": HTTPStatus(status).phrase, "status": status, "detail": detail[:_LONGEST_DETAIL], **known}


def problem_response(error: Exception) -> Response:
    """Return an error's answer."""
    document = problem_document(error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if "retry_after" in document:
        headers["Retry-After"] = str(document["retry_after"])
    if document["status"] == 401:
        headers["WWW-Authenticate"] = "Bearer"
    # Unlike orjson, json can write the broken Unicode that a message may quote.
    return Response(json.dumps(document), document["status"], headers, media_type=PROBLEM_TYPE)


def handle_errors(app: FastAPI) -> None:
    """Answer every error with a problem document."""

    async def handle(_: Request, error: Exception) -> Response:
        return problem_response(error)

    for kind in (*REFUSALS, Exception):
        app.add_exception_handler(kind, handle)
