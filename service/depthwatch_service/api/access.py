"""Who may do what: tokens, and the checks that keep other sites' pages out."""

import base64
import hmac
import ipaddress
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from depthwatch.errors import InputError
from depthwatch_service.api import sockets
from depthwatch_service.api.responses import problem_response
from depthwatch_service.problems import Problem
from depthwatch_service.settings import Settings

_GUARDED = ("/v1", "/metrics")
_STORED = ("/v1/streams", "/v1/alarms")
_TOKEN_SUBPROTOCOL = "bearer."


def is_loopback(host: str) -> bool:
    """Say whether a name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def with_token(settings: Settings) -> Settings:
    """Return the settings with the token file's token, and refuse any that would leave the service open."""
    if settings.token is not None:
        return settings.model_copy(update={"token_file": None})
    if settings.token_file is not None:
        return settings.model_copy(update={"token": SecretStr(_stored_token(settings.token_file))})
    if settings.read_token is not None:
        raise InputError("DEPTHWATCH_READ_TOKEN needs DEPTHWATCH_TOKEN too, or anyone could write")
    if not is_loopback(settings.host):
        raise InputError(
            f"listening on {settings.host} needs a token: set DEPTHWATCH_TOKEN, "
            "or pass --token-file FILE to have one made"
        )
    return settings


def _stored_token(path: Path) -> str:
    if not path.exists():
        # Linked into place whole, so that processes starting together agree on one token.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            os.link(draft.name, path)
    token = path.read_text("utf-8").strip()
    if not token:
        raise InputError(f"{path} is empty; delete it to have a token made")
    return token


class Access:
    """ASGI middleware in front of every route."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._token, self._read_token = (
            token.get_secret_value().encode() if token else None
            for token in (settings.token, settings.read_token)
        )
        self._hosts = {host.lower() for host in settings.allowed_hosts} | {"localhost", "127.0.0.1"}
        self._origins = {origin.lower().rstrip("/") for origin in settings.allowed_origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        foreign = self._check_site(headers)
        problem = foreign or self._check_token(scope, headers)
        if problem is None:
            return await self._app(scope, receive, send)
        if scope["type"] == "http":
            return await problem_response(problem)(scope, receive, send)
        socket = WebSocket(scope, receive, send)
        if foreign:
            return await socket.close()
        # Accepted first, because a browser hides why a handshake failed.
        await sockets.accept(socket)
        return await sockets.refuse(socket, problem)

    def _check_site(self, headers: dict[bytes, bytes]) -> Problem | None:
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if self._token is None:
            # A rebound DNS name reaches loopback, but the browser still sends that name.
            name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
            if name not in self._hosts and not is_loopback(name):
                return Problem(403, "without a token only localhost is served; see DEPTHWATCH_ALLOWED_HOSTS")
        if b"origin" in headers:
            origin = headers[b"origin"].decode("latin-1").lower()
            if origin not in (f"http://{host}", f"https://{host}") and origin not in self._origins:
                return Problem(403, "pages from other origins are refused; see DEPTHWATCH_ALLOWED_ORIGINS")
        return None

    def _check_token(self, scope: Scope, headers: dict[bytes, bytes]) -> Problem | None:
        path = scope["path"]
        if self._token is None or not path.startswith(_GUARDED):
            return None
        given = _given_token(scope, headers)
        if hmac.compare_digest(given, self._token):
            return None
        if self._read_token is None or not hmac.compare_digest(given, self._read_token):
            return Problem(401, "this needs a valid token: Authorization: Bearer TOKEN")
        if path.startswith(_STORED) and scope.get("method") not in ("GET", "HEAD"):
            return Problem(403, "this token is read-only")
        return None


def _given_token(scope: Scope, headers: dict[bytes, bytes]) -> bytes:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return token.strip()
    for offered in scope.get("subprotocols", ()):
        if offered.startswith(_TOKEN_SUBPROTOCOL):
            with suppress(ValueError):
                return base64.urlsafe_b64decode(offered.removeprefix(_TOKEN_SUBPROTOCOL) + "==")
    return b""
