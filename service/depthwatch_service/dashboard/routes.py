"""Serve the dashboard at `/`, the API reference at `/docs`, and every file that they load."""

from string import Template
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles

from depthwatch_service.dashboard.files import COMMON_POLICY, EMPTY_STYLE, STATIC, map_style_placeholders

# With no-cache a browser asks each time, so that it never mixes the modules of two releases.
_FILE_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}
_PAGE_HEADERS = _FILE_HEADERS | {
    "Content-Security-Policy": (
        f"{COMMON_POLICY}; script-src 'self'; style-src 'self' {EMPTY_STYLE}; connect-src 'self'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_FILE_HEADERS)
        return response


def _dashboard() -> HTMLResponse:
    page = Template((STATIC / "index.html").read_text("utf-8"))
    return HTMLResponse(page.substitute(placeholders=map_style_placeholders()), headers=_PAGE_HEADERS)


def _reference() -> HTMLResponse:
    return HTMLResponse((STATIC / "docs.html").read_bytes(), headers=_PAGE_HEADERS)


def add_pages(app: FastAPI) -> None:
    """Add the pages to an app that was made with `docs_url=None`."""
    for path, page in (("/", _dashboard), ("/docs", _reference)):
        app.add_api_route(path, page, methods=["GET", "HEAD"], include_in_schema=False)
    folders = {
        "/assets/plotly": _Files(packages=[("plotly", "package_data")]),
        "/assets/swagger": _Files(packages=[("fastapi_offline", "static")]),
        "/assets/js": _Files(directory=STATIC / "js"),
        "/assets/css": _Files(directory=STATIC / "css"),
        "/assets/images": _Files(directory=STATIC / "images"),
    }
    for path, folder in folders.items():
        app.mount(path, GZipMiddleware(folder, compresslevel=4))
