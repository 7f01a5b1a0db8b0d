"""The OpenAPI document: its examples work, answers match it, and nothing that it allows gives a 500."""

import subprocess
import sys

import jsonschema_rs
import pytest

from tests.service.helpers import noise, watched

OWN_PATHS = ("/v1/streams", "/v1/alarms", "/v1/webhooks", "/healthz", "/readyz")


def operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            if path.startswith(OWN_PATHS):
                yield path, method, operation


def test_each_example_works_and_each_answer_fits_its_schema(service, stream_name):
    document = service.http.get("/openapi.json").json()
    service.http.put(f"/v1/streams/{stream_name}", json={"columns": ["flow", "heat"]})
    alarm = watched(service, stream_name, noise(300, width=2, shifted=[(251, 300)]))["last_alarm"]
    order = ["get", "post", "put", "delete"]
    for path, method, operation in sorted(
        operations(document), key=lambda o: (order.index(o[1]), -len(o[0]))
    ):
        url = path.format(name=stream_name, regime="idle", id=alarm["id"])
        forms = operation.get("requestBody", {}).get("content", {"": {"example": ""}})
        examples = {kind: form["example"] for kind, form in forms.items() if "example" in form}
        assert examples, path
        for kind, example in examples.items():
            body = {"content": example} if isinstance(example, str) else {"json": example}
            response = service.http.request(method, url, headers={"content-type": kind}, **body)
            assert response.is_success, (method, path, response.text)
            if response.content:
                schema = operation["responses"][str(response.status_code)]["content"]["application/json"][
                    "schema"
                ]
                jsonschema_rs.validate({**schema, "components": document["components"]}, response.json())


@pytest.mark.timeout(3000)
@pytest.mark.parametrize("examples", [20, pytest.param(150, marks=pytest.mark.soak)])
def test_schemathesis_finds_no_server_error(start_service, redis_url, tmp_path, examples):
    thorough = examples > 100
    api = start_service(role="serve" if thorough else "api", redis_url=redis_url)
    options = f"--max-examples {examples} --seed 1 --checks not_a_server_error --generation-database none"
    phases = "examples,coverage,fuzzing,stateful" if thorough else "fuzzing"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json", *options.split()]
    command += ["--phases", phases, "--request-timeout", "180", "--suppress-health-check", "all"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:] + api.log[-4000:]
    assert "passed" in result.stdout
    assert "Traceback" not in api.log
