import base64
import json
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from depthwatch_service.notify.retries import pause_before_retry
from tests.processes import Service, Worker, eventually
from tests.service.helpers import QUICK, configure, noise, send

SECRET = "whsec_" + base64.b64encode(b"a secret of thirty-two bytes....").decode()


class Receivers(ThreadingHTTPServer):
    """Answers each path from its script, and with 200 once that has run out."""

    def __init__(self):
        self.calls, self.scripts, self.down = [], {}, {"/down"}
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def heard(self, path, count):
        return eventually(
            lambda: len(calls := [c for c in self.calls if c["path"] == path]) >= count and calls
        )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        script = [(503, None)] if self.path in self.server.down else self.server.scripts.get(self.path)
        status, retry_after = script.pop(0) if script else (200, None)
        call = {"path": self.path, "headers": dict(self.headers), "body": body, "status": status}
        self.server.calls.append(call | {"at": time.monotonic(), "json": json.loads(body)})
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def receivers():
    with Receivers() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def deployment(receivers, make_redis, tmp_path_factory):
    """An API and two workers. Each receiver but the one that is down hears the stream of its own name."""
    folder = tmp_path_factory.mktemp("webhooks")
    extras = {
        "signed": {"secret": SECRET, "headers": {"X-Api-Key": "own-secret"}},
        "slack": {"format": "slack", "streams": ["sign*"]},
        "down": {"streams": ["signed"]},
        **{name: {} for name in ("struggling", "refusing", "muted", "restarted")},
    }
    hooks = [
        {"name": name, "url": f"{receivers.url}/{name}", "streams": [name]} | own
        for name, own in extras.items()
    ]
    redis = make_redis(folder / "redis")
    settings = {"redis_url": redis.url, "webhooks": hooks, "takeover_seconds": 2, "log_level": "debug"}
    workers = [Worker(folder / f"worker{i}", **settings) for i in range(2)]
    api = Service(folder, role="api", **settings)
    yield api, workers
    for process in (api, *workers, redis):
        process.stop()
    assert not any(secret in process.log for process in (api, *workers) for secret in (SECRET, receivers.url))


def report(api, name):
    return next(item for item in api.items("/webhooks") if item["name"] == name)


def open_and_resolve(api, name):
    configure(api, name, silence_timeout=0.001)
    api.wait_for(name, lambda stream: stream["open_alarms"])
    configure(api, name, silence_timeout=None)


def test_alarms_arrive_signed_and_for_slack_while_another_receiver_is_down(deployment, receivers):
    api, _ = deployment
    configure(api, "signed", **QUICK)
    send(api, "signed", noise(600, shifted=[(301, 340)]), columns=["a", "<!channel>", "c"])
    calls = receivers.heard("/signed", 2)
    opened, resolved = (Webhook(SECRET).verify(call["body"], call["headers"]) for call in calls)
    assert (opened["type"], resolved["type"]) == ("alarm.opened", "alarm.resolved")
    assert resolved["data"] == api.get(f"/alarms/{opened['data']['id']}")
    assert calls[0]["headers"]["x-api-key"] == "own-secret"
    assert calls[0]["headers"]["webhook-id"] != calls[1]["headers"]["webhook-id"]

    first, second = (call["json"]["text"] for call in receivers.heard("/slack", 2))
    assert first.startswith("Alarm on signed") and second.startswith("Resolved on signed")
    assert "&lt;!channel&gt;" in first
    assert eventually(lambda: report(api, "down")["attempts"])[0]["detail"] == "HTTP 503"
    shown = api.http.get("/v1/webhooks").text
    assert not any(secret in shown for secret in (SECRET, "own-secret", receivers.url))


def test_a_struggling_receiver_is_waited_for(deployment, receivers):
    api, _ = deployment
    receivers.scripts["/struggling"] = [(429, "2"), (503, None)]
    open_and_resolve(api, "struggling")
    calls = receivers.heard("/struggling", 4)
    assert [call["json"]["type"] for call in calls] == ["alarm.opened"] * 3 + ["alarm.resolved"]
    assert len({call["headers"]["webhook-id"] for call in calls[:3]}) == 1
    assert calls[1]["at"] - calls[0]["at"] >= 1.99
    eventually(lambda: report(api, "struggling")["delivered"] == 2)
    outcomes = [attempt["outcome"] for attempt in report(api, "struggling")["attempts"]]
    assert outcomes == ["delivered", "delivered", "retried", "retried"]


def test_a_refused_notice_fails_visibly_and_holds_up_no_other(deployment, receivers):
    api, _ = deployment
    receivers.scripts["/refusing"] = [(400, None)] * 3
    open_and_resolve(api, "refusing")
    assert receivers.heard("/refusing", 4)[3]["json"]["type"] == "alarm.resolved"
    metrics = api.http.get("/metrics").text
    assert 'depthwatch_webhook_attempts_total{outcome="failed",receiver="refusing"} 1.0' in metrics


def test_a_mute_holds_back_alarms_and_tells_of_one_that_outlasts_it(deployment, receivers):
    api, _ = deployment
    configure(api, "muted")
    assert api.http.put("/v1/streams/muted/mute", json={"duration": "1h"}).json()["muted_until"] > time.time()
    open_and_resolve(api, "muted")
    configure(api, "muted", silence_timeout=0.001)
    lasting = api.wait_for("muted", lambda stream: stream["open_alarms"])["last_alarm"]
    assert api.get(f"/alarms/{lasting['id']}")["muted"]
    api.http.put("/v1/streams/muted/mute", json={"duration": 0.01})
    (call,) = receivers.heard("/muted", 1)
    assert (call["json"]["type"], call["json"]["data"]["id"]) == ("alarm.opened", lasting["id"])


def test_notices_outlive_the_senders(deployment, receivers):
    api, workers = deployment
    receivers.down.add("/restarted")
    open_and_resolve(api, "restarted")
    refused = receivers.heard("/restarted", 1)[0]
    for worker in workers:
        worker.kill()
    receivers.down.remove("/restarted")
    workers[0].start()
    eventually(lambda: report(api, "restarted")["delivered"] == 2)
    opened, resolved = (call for call in receivers.heard("/restarted", 3) if call["status"] == 200)
    assert opened["headers"]["webhook-id"] == refused["headers"]["webhook-id"]
    assert resolved["json"]["type"] == "alarm.resolved"


@pytest.mark.parametrize(
    ("tries", "status", "retry_after", "least", "most"),
    [
        (1, None, None, 0.5, 1),
        (4, 500, "nonsense", 4, 8),
        (10_000, 503, None, 30, 60),
        (1, 429, "120", 120, 120),
        (1, 503, formatdate(1.8e9 + 90, usegmt=True), 90, 90),
        (1, 429, "9" * 400, 3600, 3600),
    ],
)
def test_pauses_are_bounded_and_honour_retry_after(tries, status, retry_after, least, most):
    assert least <= pause_before_retry(tries, status, retry_after, 1.8e9) <= most
