"""Answer an HTTP request's raw body. This runs in the analysis processes, so parsing delays nobody."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from typing import Any

from python_multipart import parse_form

from depthwatch.errors import InputError
from depthwatch_service import tables
from depthwatch_service.analyses import load
from depthwatch_service.analyses.fields import from_text, unknown_option
from depthwatch_service.analyses.running import Job, StreamRows, job_from_json, job_from_text
from depthwatch_service.analyses.views import Format
from depthwatch_service.problems import Problem
from depthwatch_service.tables import ReadOptions, Table
from depthwatch_service.tables.source import TooLarge

_MAX_FORM_PARTS = 1000
_UNPACKED_PER_STORED_BYTE = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    """All of a request but its body, and the limits that it is held to."""

    name: str
    content_type: str
    query: Mapping[str, list[str]]
    form: Format
    max_seconds: float
    max_bytes: int
    streams: Mapping[StreamRows, Table] = field(default_factory=dict)


def respond(call: Call, body: bytearray) -> bytes:
    """Return the answer's body."""
    try:
        job = _job(call, body)
    except TooLarge as error:
        raise Problem(413, f"{error} (four times DEPTHWATCH_MAX_UPLOAD_BYTES)") from None
    return job.run(max_seconds=call.max_seconds).encoded(call.form)


def _job(call: Call, body: bytearray) -> Job:
    analysis = load(call.name)
    media_type = call.content_type.partition(";")[0].strip().lower()
    max_bytes = _UNPACKED_PER_STORED_BYTE * call.max_bytes
    given = defaultdict(list, call.query)
    if media_type == "multipart/form-data":
        parts = _form_parts(call.content_type, body)
        files = {}
        for key, content in parts:
            if key in ("file", "data") or (analysis.second and key == analysis.second.name):
                files["file" if key == "data" else key] = partial(
                    tables.read_table, content, max_bytes=max_bytes
                )
            elif content:
                given[key].append(content.decode(errors="replace"))
        if "file" not in files:
            raise InputError('the form has no part named "file"')
        return job_from_text(call.name, given, files.pop("file"), next(iter(files.values()), None))
    # `curl -d` labels JSON as a form, so the content decides wherever the label does not name a table.
    if media_type == "application/json" or (
        "ndjson" not in media_type and re.match(rb'\s*\{\s*"', body[:99])
    ):
        from depthwatch_service.tables.documents import parse_json

        request = parse_json(body)
        request = {"data": request} if isinstance(request, list) else request
        if isinstance(request, dict):
            known = [*analysis.options.model_fields, *ReadOptions.model_fields]
            if strange := given.keys() - known:
                raise unknown_option(strange.pop(), known)
            request = {**from_text(analysis.options, given), **from_text(ReadOptions, given), **request}
        return job_from_json(call.name, request, call.streams)
    return job_from_text(call.name, given, partial(tables.read_table, bytes(body), max_bytes=max_bytes), None)


def _form_parts(content_type: str, body: bytearray) -> list[tuple[str, bytes]]:
    parts: list[tuple[str, bytes]] = []

    def keep(name: bytes | None, content: bytes) -> None:
        if len(parts) == _MAX_FORM_PARTS:
            raise InputError(f"the form has more than {_MAX_FORM_PARTS} parts")
        parts.append(((name or b"").decode(errors="replace"), content))

    def on_file(file: Any) -> None:
        file.file_object.seek(0)
        keep(file.field_name, file.file_object.read())

    try:
        headers = {"Content-Type": content_type.encode("latin-1")}
        parse_form(headers, BytesIO(body), lambda part: keep(part.field_name, part.value or b""), on_file)
    except ValueError as error:
        raise InputError(f"the form cannot be read: {str(error)[:200]}") from None
    return parts
