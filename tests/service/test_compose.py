"""The compose file and the Dockerfile, with their commands and environments run as plain processes."""

import json
import os
import re
import shlex
import stat
import subprocess
import sys
from pathlib import Path

import httpx
import yaml

from tests.processes import Process, environment, eventually, free_port
from tests.service.helpers import QUICK, noise

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
# As compose reads it when no variable is set.
COMPOSE = yaml.safe_load(
    re.sub(r"\$\{\w+:-([^}]*)\}", r"\1", (ROOT / "docker-compose.yml").read_text()).replace("$$", "$")
)


def test_nothing_is_open_to_the_network_or_runs_as_root():
    published = {name: service.get("ports") for name, service in COMPOSE["services"].items()}
    assert published == {"redis": None, "api": ["127.0.0.1:8000:8000"], "worker": None}
    assert all(COMPOSE["networks"][name]["internal"] for name in COMPOSE["services"]["redis"]["networks"])
    assert re.findall(r"^USER (\w+)", DOCKERFILE, re.MULTILINE) == ["10001"]


def test_the_commands_start_a_service_that_makes_its_own_token(start, tmp_path):
    redis_port, port, token_file = free_port(), free_port(), tmp_path / "token"
    image_env = dict(
        pair.split("=")
        for line in re.findall(r"^ENV (.*)", DOCKERFILE, re.MULTILINE)
        for pair in line.split()
    )
    del image_env["NUMBA_CACHE_DIR"]
    # What containers would provide: names, ports and folders of their own.
    local = {
        "redis://redis:6379": f"redis://127.0.0.1:{redis_port}",
        "0.0.0.0": "127.0.0.1",
        "8000": str(port),
        "/data/token": str(token_file),
        "/tmp/alive": str(tmp_path / "alive"),
    }

    def run(name, *flags):
        service = COMPOSE["services"][name]
        own = {
            key: local.get(str(value), value)
            for key, value in (image_env | service.get("environment", {})).items()
        }
        env = environment() | own | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        return start(lambda folder: Process([*shlex.split(service["command"]), *flags], folder / "log", env))

    def is_healthy(command, process):
        return subprocess.run(command, env=process.env, capture_output=True).returncode == 0

    run("redis", "--port", redis_port, "--bind", "127.0.0.1", "--dir", tmp_path)
    api, worker = run("api"), run("worker", "--fitters", 1)
    api.await_log("docker compose exec api cat")
    eventually(lambda: is_healthy(json.loads(re.search(r"HEALTHCHECK.*CMD (.*)", DOCKERFILE)[1]), api))
    eventually(
        lambda: is_healthy(["sh", "-c", COMPOSE["services"]["worker"]["healthcheck"]["test"][1]], worker)
    )

    token = token_file.read_text().strip()
    assert (len(token) >= 32, stat.S_IMODE(token_file.stat().st_mode)) == (True, 0o600)
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/v1", trust_env=False, timeout=60) as http:
        assert http.put("/streams/s", json=QUICK).status_code == 401
        http.headers["Authorization"] = f"Bearer {token}"
        http.put("/streams/s", json=QUICK).raise_for_status()
        http.post("/streams/s/rows", json={"rows": noise(300, shifted=[(251, 300)]).tolist()})
        assert eventually(lambda: http.get("/alarms").json()["items"])[0]["stream"] == "s"
    assert token not in api.log + worker.log

    api.stop()
    api.start()
    api.await_log("Dashboard")
    assert token_file.read_text().strip() == token
