"""A result as one page that needs nothing else: the dashboard's own modules, plotly.js and the JSON."""

import base64
import hashlib
import posixpath
import re
from importlib.metadata import version
from string import Template

import orjson

from depthwatch_service.analyses.views import Answer, to_json
from depthwatch_service.dashboard.files import (
    COMMON_POLICY,
    EMPTY_STYLE,
    STATIC,
    map_style_placeholders,
    plotly_source,
)
from depthwatch_service.dashboard.thinning import drawable

_ENTRY = "report.js"
_STYLES = ("base.css", "content.css")
_IMPORT = re.compile(r'(?<= from ")\.[^"]+\.js(?=";$)', re.MULTILINE)


def report_page(answer: Answer, *, source: str) -> str:
    """Return the page. `source` names the table in its title."""
    result = {"analysis": answer.name, **drawable(answer), "input": answer.input, "text": answer.blocks()}
    content = to_json({"source": source, "version": version("depthwatch"), "result": result})
    # The content cannot hold its own hash, so this serves as a nonce and leaves the page repeatable.
    nonce = hashlib.sha256(content).hexdigest()
    return Template((STATIC / "report.html").read_text("utf-8")).substitute(
        policy=f"{COMMON_POLICY}; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}' {EMPTY_STYLE}",
        nonce=nonce,
        styles="".join((STATIC / "css" / name).read_text("utf-8") for name in _STYLES),
        placeholders=map_style_placeholders(),
        # With no "<" in it, nothing in the JSON can end its script element.
        content=content.decode().replace("<", "\\u003c"),
        plotly=plotly_source(),
        modules=orjson.dumps({"imports": _modules(_ENTRY, {})}).decode(),
        entry=_ENTRY,
    )


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    """Add a module and all that it imports to an import map, as data: addresses."""

    def mapped(relative: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), relative[0]))
        _modules(target, found)
        return target

    if name not in found:
        found[name] = ""
        code = _IMPORT.sub(mapped, (STATIC / "js" / name).read_text("utf-8"))
        found[name] = "data:text/javascript;base64," + base64.b64encode(code.encode()).decode()
    return found
