"""What all the analyses' endpoints share: the forms of a request, the limits and the pool."""

import asyncio
import gzip
import os
import time

import numpy as np
import pytest

from depthwatch.errors import InputError
from depthwatch_service.analyses.pool import AnalysisPool
from depthwatch_service.analyses.running import answer
from depthwatch_service.problems import Problem
from tests.processes import eventually

ROWS = np.random.default_rng(3).standard_normal((40, 2)).round(4)
CSV = "Export\na;b\n" + "".join(f"{a};{b}\n".replace(".", ",") for a, b in ROWS)
COLUMNS = {"a": ROWS[:, 0].tolist(), "b": ROWS[:, 1].tolist()}


def test_every_form_of_request_gives_one_answer(service, stream_name):
    service.http.post(
        f"/v1/streams/{stream_name}/rows", json={"rows": [[9, 9], *ROWS.tolist()], "columns": ["a", "b"]}
    )
    options = {"y": "b", "method": "ls"}
    tables = [
        COLUMNS,
        [{"a": a, "b": b} for a, b in ROWS.tolist()],
        {"columns": ["a", "b"], "rows": ROWS.tolist()},
        {"stream": stream_name, "last": 40},
    ]
    requests = [
        *({"json": {"data": table, **options}} for table in tables),
        {"json": {"x": {"a": COLUMNS["a"]}, "y": COLUMNS["b"]}, "params": {"method": "ls"}},
        {"files": {"file": ("export.csv", CSV.encode("utf-16"))}, "data": options},
        {"content": gzip.compress(CSV.encode()), "params": options},
    ]
    slope, intercept = np.polyfit(*ROWS.T, 1)
    for request in requests:
        response = service.http.post("/v1/regression", **request)
        assert response.status_code == 200, response.text
        assert response.json()["coef"] == pytest.approx([intercept, slope])
        assert response.json()["input"]["rows"] == 40


def test_a_second_table_comes_as_json_or_as_a_file(service):
    inline = service.http.post("/v1/depth", json={"data": ROWS[:3].tolist(), "reference": ROWS.tolist()})
    files = {"file": "\n".join(CSV.split("\n")[:5]).encode(), "reference": CSV.encode()}
    assert service.http.post("/v1/depth", files=files).json()["depth"] == inline.json()["depth"]
    assert len(inline.json()["depth"]) == 3


def test_an_answer_as_csv_or_text_keeps_users_text_harmless(service):
    request = {"data": {"=cmd()": [1, 2], "\x1b[2J": [3, 4]}}
    as_csv = service.http.post("/v1/columns?format=csv", json=request)
    assert as_csv.headers["content-type"].startswith("text/csv")
    assert as_csv.text.split("\n")[1] == "'=cmd(),number,0,2,"
    assert "\\x1b[2J" in service.http.post("/v1/columns?format=text", json=request).text


def test_an_unknown_form_is_refused_with_the_choices(service):
    refusal = service.http.post("/v1/columns?format=xml", json=[1.5, 2])
    assert refusal.status_code == 422
    assert refusal.json()["detail"] == "format: Input should be 'json', 'csv', 'text' or 'full'"


def test_the_full_form_adds_the_worded_tables(service):
    full = service.http.post("/v1/columns?format=full", json=[1.5, 2]).json()
    assert full["rows"] == 2
    assert full["text"][0]["rows"] == [["x1", "number", "0", "2", "1.5, 2"]]
    assert full["text"][0]["numeric"] == [False, False, True, True, False]


def test_a_large_body_and_a_large_answer_arrive_whole(service):
    values = np.random.default_rng(0).standard_normal((70_000, 1)).tolist()
    request = {"data": values, "kind": "mahalanobis"}
    response = service.http.post("/v1/depth", json=request)
    assert len(response.content) > 1 << 20
    assert response.json()["depth"] == pytest.approx(answer("depth", request)["depth"], rel=1e-9)


@pytest.mark.parametrize(
    ("request_", "status", "detail"),
    [
        ({"json": {}}, 422, '"data" is required'),
        ({"json": {"data": COLUMNS, "windw": 3}}, 422, "did you mean 'window'"),
        ({"json": {"data": COLUMNS, "window": "wide"}}, 422, "window: must be a valid integer"),
        ({"json": {"data": COLUMNS, "columns": ["c"]}}, 422, "there is no column 'c'"),
        ({"json": {"data": [[1, 2], [3, "x"], [5, 6]]}}, 422, "row 2, column 'x2': 'x' is not a number"),
        ({"json": {"data": COLUMNS, "reference": {"a": [1, 2]}}}, 422, "reference: there is no column 'b'"),
        ({"json": {"data": {"stream": "never-made"}}}, 404, "no stream named"),
        ({"content": b'{"data": [1, NaN]}'}, 422, "not valid JSON"),
        ({"content": b""}, 422, "empty"),
        ({"content": b"\x89PNG\0\0\1\2"}, 422, "--encoding"),
        ({"files": {"other": b"a\n1\n"}}, 422, 'no part named "file"'),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 422, "form cannot be read"),
    ],
)
def test_a_bad_request_gets_a_short_reason(service, request_, status, detail):
    response = service.http.post("/v1/scan", **request_)
    assert response.status_code == status
    assert detail in response.json()["detail"]
    assert len(response.content) < 400


def test_the_limits_are_named(start_service, redis_url):
    api = start_service(role="api", redis_url=redis_url, max_upload_bytes=100_000, analysis_timeout=100)
    refusals = [
        ({"content": b"a\n" + b"1\n" * 60_000}, "MAX_UPLOAD_BYTES"),
        ({"content": iter([b"a\n", b"1\n" * 60_000])}, "MAX_UPLOAD_BYTES"),
        ({"content": gzip.compress(b"a\n" + b"1\n" * 300_000)}, "MAX_UPLOAD_BYTES"),
        ({"json": {"data": [1] * 9_000, "window": 100_000, "directions": 10_000}}, "ANALYSIS_TIMEOUT"),
    ]
    for request, setting in refusals:
        response = api.http.post("/v1/scan", **request)
        assert (response.status_code, setting in response.json()["detail"]) == (413, True)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_the_pool_is_bounded_of_low_priority_and_killable():
    pool = AnalysisPool(processes=1, queue=1, seconds=60)
    try:
        assert await pool.run(os.nice, 0) == min(os.nice(0) + 10, 19)
        first = await pool.run(os.getpid)
        long, waiting = (
            asyncio.ensure_future(call) for call in (pool.run(time.sleep, 60), pool.run(os.getpid))
        )
        await asyncio.sleep(0.1)
        with pytest.raises(Problem) as refusal:
            await pool.run(os.getpid)
        assert (refusal.value.status, refusal.value.retry_after) == (429, 2)
        long.cancel()
        assert await waiting != first
        await asyncio.to_thread(eventually, lambda: not is_running(first))

        with pytest.raises(Problem, match="died"):
            await pool.run(os._exit, 1)
        with pytest.raises(InputError, match="row 2") as error:
            await pool.run(answer, "columns", {"data": [[1], [2, 3]]})
        assert error.value.row == 2
    finally:
        await pool.close()


async def test_a_call_past_the_time_limit_is_stopped():
    pool = AnalysisPool(processes=1, queue=0, seconds=0.5)
    with pytest.raises(Problem, match="ANALYSIS_TIMEOUT") as error:
        await pool.run(time.sleep, 60)
    assert error.value.status == 504
    await pool.close()
