"""Metrics, logs, and analyses beside ingest."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.parser import text_string_to_metric_families

from depthwatch_service.store.turns import to_json
from tests.processes import eventually
from tests.service.helpers import noise, send, watched


def metrics(service):
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_follow_the_streams(service, stream_name):
    before = metrics(service)
    watched(service, stream_name, noise(300, shifted=[(251, 300)]))
    watched(service, f"{stream_name}-failed", noise(250), false_alarm_every="1d")
    after = metrics(service)
    for name, least in {
        "rows_received_total": 550,
        "rows_judged_total": 100,
        "latency_seconds_count": 1,
    }.items():
        assert after[f"depthwatch_{name}",] - before[f"depthwatch_{name}",] >= least
    assert after["depthwatch_workers",] >= 1

    def gauges_agree():
        streams, now = service.items("/streams"), metrics(service)
        states = Counter({key[1]: value for key, value in now.items() if key[0] == "depthwatch_streams"})
        return (
            states == Counter(stream["state"] for stream in streams)
            and now["depthwatch_lag_rows",] == sum(stream["lag"] for stream in streams) >= 50
            and now["depthwatch_open_alarms",] == sum(stream["open_alarms"] for stream in streams) >= 1
        )

    assert eventually(gauges_agree, seconds=30)


def test_rows_are_judged_while_a_long_analysis_runs(service, stream_name):
    watched(service, stream_name, noise(240))
    table = noise(150_000, width=10)
    body = to_json({"x": table[:, 1:].copy(), "y": table[:, 0].copy(), "method": "lts"})
    with ThreadPoolExecutor() as threads:
        analysis = threads.submit(
            service.http.post, "/v1/regression", content=body, headers={"content-type": "application/json"}
        )
        judged_meanwhile = 0
        while not analysis.done():
            send(service, stream_name, noise(1, seed=judged_meanwhile))
            service.settled(stream_name)
            judged_meanwhile += 1
    assert analysis.result().status_code == 200
    assert judged_meanwhile > 5


def test_logs_are_json_lines_that_name_the_stream(service, stream_name):
    alarm = watched(service, stream_name, noise(300, shifted=[(251, 300)]))["last_alarm"]
    service.await_log(alarm["id"])
    lines = [json.loads(line) for line in service.log.splitlines() if stream_name in line]
    assert {(line["role"], line["message"]) for line in lines} == {
        ("fitter", "fitted a baseline"),
        ("worker", "alarm opened"),
    }
