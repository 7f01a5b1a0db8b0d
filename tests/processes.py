"""Real processes on loopback, for tests and benchmarks: Redis, and the depthwatch commands."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import redis

from depthwatch_service.store.private import find_server

PATIENCE = 180  # the first start compiles the kernels, perhaps on a busy machine


def eventually(probe, *, seconds=PATIENCE, what="the condition"):
    """Poll until `probe` returns something true, and return that."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while not (result := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(pause)
        pause = min(1.5 * pause, 0.2)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**settings):
    """Return this environment with the given DEPTHWATCH_* settings and no others."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("DEPTHWATCH_")}
    for name, value in settings.items():
        if value is not None:
            env[f"DEPTHWATCH_{name.upper()}"] = json.dumps(value) if isinstance(value, list) else str(value)
    return env


class Process:
    """A program whose output goes to a file. `start` may be called again after it has ended."""

    def __init__(self, command, log_file, env=None):
        self.command, self.log_file, self.env = [str(part) for part in command], Path(log_file), env
        self.log_file.parent.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self):
        with self.log_file.open("w") as output:
            self.process = subprocess.Popen(
                self.command, env=self.env, stdout=output, stderr=subprocess.STDOUT
            )

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def await_log(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log)
            assert match or not ended, f"{self.command} ended:\n{self.log}"
            return match

        return eventually(found, what=lambda: f"{pattern!r} in:\n{self.log}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.kill()


class RedisServer(Process):
    """A Redis that loses nothing when it is killed. `options` are its own, with _ for -."""

    def __init__(self, folder, **options):
        self.folder, self.port = Path(folder), free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        defaults = {"port": self.port, "bind": "127.0.0.1", "dir": folder, "save": ""}
        options = defaults | {"appendonly": "yes", "appendfsync": "always"} | options
        flags = [part for name, value in options.items() for part in ("--" + name.replace("_", "-"), value)]
        super().__init__([find_server(), *flags], self.folder / "redis.log")

    def start(self):
        super().start()
        self.await_log("Ready to accept connections")

    def client(self):
        return redis.Redis.from_url(self.url, protocol=2)


class RedisCluster:
    """Three primaries that share the slots."""

    def __init__(self, folder):
        bus_ports = [free_port() for _ in range(3)]
        self.nodes = [
            RedisServer(Path(folder) / f"node{i}", cluster_enabled="yes", cluster_port=port)
            for i, port in enumerate(bus_ports)
        ]
        self.url = self.nodes[0].url
        for i, node in enumerate(self.nodes):
            slots = (i * 16384 // 3, (i + 1) * 16384 // 3 - 1)
            node.client().execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.client().execute_command("CLUSTER", "MEET", "127.0.0.1", self.nodes[0].port, bus_ports[0])
        for node in self.nodes:
            eventually(
                lambda node=node: b"cluster_state:ok" in node.client().execute_command("CLUSTER", "INFO")
            )

    def client(self):
        return redis.RedisCluster.from_url(self.url, protocol=2)

    def stop(self):
        for node in self.nodes:
            node.stop()


def redis_with_tls(folder):
    """Return a Redis that takes only TLS, and a password."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    key, certificate, port = folder / "key.pem", folder / "certificate.pem", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = {"tls_port": port, "tls_key_file": key, "tls_cert_file": certificate, "tls_auth_clients": "no"}
    server = RedisServer(folder, port=0, requirepass="test-password", **tls)
    server.url = f"rediss://:test-password@127.0.0.1:{port}?ssl_ca_certs={certificate}"
    return server


def depthwatch_command(*arguments):
    return [sys.executable, "-m", "depthwatch_service", *arguments]


class Worker(Process):
    """`depthwatch worker`. Keywords are settings."""

    def __init__(self, folder, **settings):
        env = environment(**{"fitters": 1, **settings})
        super().__init__(depthwatch_command("worker"), Path(folder) / "worker.log", env)

    def await_ready(self):
        self.await_log('"role": "worker", "message": "ready"')
        return self


class Service(Process):
    """`depthwatch serve`, or with role="api" the API alone. Keywords are settings. It keeps its port."""

    def __init__(self, folder, *flags, role="serve", **settings):
        self.data_dir = Path(folder) / "data"
        self.token = settings.get("token")
        env = environment(**{"port": 0, "data_dir": self.data_dir, "fitters": 1, **settings})
        super().__init__(depthwatch_command(role, *flags), Path(folder) / f"{role}.log", env)

    def start(self):
        super().start()
        try:
            self.port = int(self.await_log(r"Dashboard: http://\S+:(\d+)/")[1])
        except BaseException:
            self.kill()
            raise
        self.env["DEPTHWATCH_PORT"] = str(self.port)
        self.url, self.ws_url = f"http://127.0.0.1:{self.port}", f"ws://127.0.0.1:{self.port}"
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False)

    def stop(self):
        self.http.close()
        return super().stop()

    def get(self, path, **query):
        """Return the JSON of a GET under /v1 that must succeed."""
        response = self.http.get(f"/v1{path}", params=query)
        assert response.is_success, response.text
        return response.json()

    def items(self, path, **query):
        """Return a whole list, page by page."""
        page = self.get(path, **query)
        items = page["items"]
        while page["next"] is not None:
            page = self.get(path, **{**query, "after": page["next"]})
            items += page["items"]
        return items

    def wait_for(self, name, predicate):
        """Poll a stream until `predicate` holds for its JSON, and return that."""
        seen = [None]

        def probe():
            response = self.http.get(f"/v1/streams/{name}")
            seen[0] = response.json()
            return response.is_success and predicate(seen[0]) and seen[0]

        return eventually(probe, what=lambda: f"stream {name}: {str(seen[0])[:700]}\n{self.log[-3000:]}")

    def settled(self, name):
        """Wait until nothing is left to do for a stream, and return its JSON."""

        def is_idle(stream):
            fitting = stream["learning"] and stream["learning"]["fitting"]
            return not (stream["pending_changes"] or fitting) and (not stream["lag"] or stream["error"])

        return self.wait_for(name, is_idle)
