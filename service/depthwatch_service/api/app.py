"""The application: its routes, its middleware and what they share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from depthwatch_service.api import alarms, analyses, events, health, history, ingest, streams
from depthwatch_service.api.access import Access
from depthwatch_service.api.batches import BatchReader
from depthwatch_service.api.responses import handle_errors
from depthwatch_service.api.schemas import PROBLEMS
from depthwatch_service.dashboard.routes import add_pages
from depthwatch_service.settings import Settings
from depthwatch_service.store import Store

_DESCRIPTION = (
    "Robust change alarms for multivariate streams, and robust analyses of tables. "
    "The WebSockets, `/v1/streams/{name}/ingest` and `/v1/events`, are described in docs/api.md."
)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        # Tokens are checked in middleware, where FastAPI does not see them.
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}, {}]
        return document


def create_app(settings: Settings, store: Store) -> FastAPI:
    """Return the application, on a store that is open."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with analyses.analysis_pool(settings) as app.state.analyses:
            yield

    app = _App(
        title="depthwatch",
        version=version("depthwatch"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        responses=PROBLEMS,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings, app.state.store = settings, store
    app.state.batches = BatchReader(settings, "max_batch_rows")
    app.state.subscribers = 0

    # Routes are tried in order, so the busiest comes first.
    for module in (ingest, streams, history, alarms, events, analyses):
        app.include_router(module.router, prefix="/v1")
    app.include_router(health.router)
    add_pages(app)
    handle_errors(app)

    app.add_middleware(Access, settings=settings)
    if settings.allowed_origins:
        origins = [origin.rstrip("/") for origin in settings.allowed_origins]
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After"],
        )
    return app
