"""Each analysis's OpenAPI example works, in every form, and fits the documented answer."""

import json

import jsonschema_rs
import pytest

from depthwatch_service.analyses import CATALOGUE


@pytest.mark.parametrize("name", CATALOGUE)
def test_an_analysis_answers_its_example_as_documented(service, name):
    document = service.http.get("/openapi.json").json()
    operation = document["paths"][f"/v1/{name}"]["post"]
    request = operation["requestBody"]["content"]["application/json"]
    jsonschema_rs.validate(request["schema"], request["example"])

    response = service.http.post(f"/v1/{name}", json=request["example"])
    assert response.status_code == 200, response.text
    schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema_rs.validate({**schema, "components": document["components"]}, response.json())
    for form in ("csv", "text"):
        view = service.http.post(f"/v1/{name}?format={form}", content=json.dumps(request["example"]))
        assert view.status_code == 200, view.text
        assert len(view.text.splitlines()) > 1
