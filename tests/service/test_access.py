"""Tokens, foreign pages and limits."""

import base64
import socket as sockets

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from tests.processes import PATIENCE, Service
from tests.service.helpers import noise, open_socket, post, receive

TOKEN, READ_TOKEN = "writer+/secret=", "reader-secret"
FRIEND = "https://friend.example"
LIMITS = {
    "max_body_bytes": 20_000,
    "max_batch_rows": 50,
    "max_columns": 4,
    "max_streams": 3,
    "max_window": 200,
    "max_reference_rows": 1000,
    "max_retention": 3000,
}


@pytest.fixture(scope="module")
def guarded(make_redis, tmp_path_factory):
    redis = make_redis(tmp_path_factory.mktemp("redis"))
    settings = {
        "token": TOKEN,
        "read_token": READ_TOKEN,
        "allowed_origins": FRIEND,
        "log_level": "debug",
        **LIMITS,
    }
    api = Service(tmp_path_factory.mktemp("guarded"), role="api", redis_url=redis.url, **settings)
    post(api, "s", noise(1)).raise_for_status()
    yield api
    api.stop()
    redis.stop()
    assert "secret" not in api.log


def status(api, method, path, token):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.request(
        method, api.url + path, headers=headers, timeout=PATIENCE, trust_env=False
    ).status_code


def as_browser(token):
    return ["depthwatch", "bearer." + base64.urlsafe_b64encode(token.encode()).decode().rstrip("=")]


def test_every_route_needs_the_right_token(guarded):
    for template, methods in guarded.http.get("/openapi.json").json()["paths"].items():
        path = template.format(name="s", regime="r", id="s:0")
        for method in methods:
            if not path.startswith(("/v1", "/metrics")):
                assert status(guarded, method, path, None) != 401
                continue
            assert [status(guarded, method, path, token) for token in (None, TOKEN[:-1])] == [401, 401], path
            if "{" in template:
                assert (status(guarded, method, path, READ_TOKEN) == 403) == (method != "get"), path
    assert status(guarded, "post", "/v1/regression", READ_TOKEN) not in (401, 403)


@pytest.mark.parametrize(
    ("path", "token", "answer"),
    [
        ("/events", READ_TOKEN, "subscribed"),
        ("/events", TOKEN, "subscribed"),
        ("/events", "wrong-secret", 401),
        ("/streams/s/ingest", TOKEN, "ack"),
        ("/streams/s/ingest", READ_TOKEN, 403),
    ],
)
def test_a_socket_takes_its_token_from_a_header_or_a_subprotocol(guarded, path, token, answer):
    for way in (
        {"additional_headers": {"Authorization": f"Bearer {token}"}},
        {"subprotocols": as_browser(token)},
    ):
        with open_socket(guarded, path, **way) as socket:
            if answer == "ack":
                socket.send("[[1, 2, 3]]")
            message = receive(socket)
            assert message.get("status", message["type"]) == answer
            assert socket.subprotocol == ("depthwatch" if "subprotocols" in way else None)


@pytest.mark.parametrize("origin", ["http://elsewhere.example", "http://127.0.0.1:1", "null"])
def test_a_foreign_page_can_neither_write_nor_subscribe(service, stream_name, origin):
    headers = {"Origin": origin, "Content-Type": "text/plain"}
    assert (
        service.http.post(f"/v1/streams/{stream_name}/rows", content="[[1]]", headers=headers).status_code
        == 403
    )
    for path in ("/events", f"/streams/{stream_name}/ingest"):
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(service, path, origin=origin)
    assert service.http.get(f"/v1/streams/{stream_name}").status_code == 404


def test_the_services_own_pages_and_listed_origins_are_served(service, guarded):
    with open_socket(service, "/events", origin=service.url) as socket:
        assert receive(socket)["type"] == "subscribed"
    answer = guarded.http.get("/v1/streams", headers={"Origin": FRIEND})
    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, FRIEND)


@pytest.mark.parametrize(
    ("host", "expected"),
    [("rebound.example", 403), ("127.0.0.1.rebound.example", 403), ("localhost", 200), ("[::1]", 200)],
)
def test_without_a_token_only_loopback_names_are_served(service, guarded, host, expected):
    headers = {"Host": f"{host}:8000", "Origin": f"http://{host}:8000"}
    assert service.http.get("/v1/streams", headers=headers).status_code == expected
    assert guarded.http.get("/v1/streams", headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("method", "path", "body", "limit"),
    [
        ("POST", "/rows", {"rows": [[1, 2, 3]] * 5000}, "MAX_BODY_BYTES"),
        ("POST", "/rows", {"rows": [[1, 2, 3]] * 51}, "MAX_BATCH_ROWS"),
        ("POST", "/rows", {"rows": [[1, 2, 3, 4, 5]]}, "MAX_COLUMNS"),
        ("PUT", "", {"columns": list("abcde")}, "MAX_COLUMNS"),
        ("PUT", "", {"window": 201}, "MAX_WINDOW"),
        ("PUT", "", {"extra_windows": [201]}, "MAX_WINDOW"),
        ("PUT", "", {"reference_rows": 1001}, "MAX_REFERENCE_ROWS"),
        ("PUT", "/reference", {"rows": [[1, 2, 3]] * 1001}, "MAX_REFERENCE_ROWS"),
        ("PUT", "/reference", {"first_row": 1, "last_row": 1001}, "MAX_REFERENCE_ROWS"),
        ("PUT", "", {"retention_rows": 3001}, "MAX_RETENTION"),
    ],
)
def test_a_refusal_names_the_limit(guarded, method, path, body, limit):
    response = guarded.http.request(method, f"/v1/streams/s{path}", json=body)
    assert response.status_code == 413
    assert f"DEPTHWATCH_{limit}" in response.json()["detail"]


def test_defaults_give_way_to_lower_limits(guarded):
    assert guarded.http.put("/v1/streams/s").json()["settings"]["retention_rows"] == LIMITS["max_retention"]


def test_a_large_body_is_refused_before_it_is_read(guarded):
    with sockets.create_connection(("127.0.0.1", guarded.port), timeout=PATIENCE) as client:
        head = f"POST /v1/streams/s/rows HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        client.sendall(f"{head}Content-Length: 9999999999\r\n\r\n".encode())
        assert client.recv(100).startswith(b"HTTP/1.1 413")
    assert guarded.http.post("/v1/streams/s/rows", content=iter([b" " * 15_000] * 2)).status_code == 413


def test_streams_are_limited_and_listed_by_name(guarded):
    assert [post(guarded, name, noise(1)).status_code for name in ("z", "a", "one-more")] == [200, 200, 413]
    assert "DEPTHWATCH_MAX_STREAMS" in guarded.http.put("/v1/streams/one-more").json()["detail"]
    assert post(guarded, "a", noise(1)).status_code == 200
    assert [stream["name"] for stream in guarded.items("/streams", limit=2)] == ["a", "s", "z"]
