"""New references, accepting, regimes, settings, and ways out of a reference that cannot be fitted."""

import numpy as np
import pytest

from tests.service.helpers import QUICK, configure, library_results, noise, send, stored_results, watched


def put_rows(service, path, body):
    body = {"rows": body.tolist()} if isinstance(body, np.ndarray) else body
    response = service.http.put(f"/v1/streams/{path}", json=body)
    assert response.status_code == 202, response.text


def resolutions(service, name):
    return [alarm["resolution"] for alarm in service.items(f"/streams/{name}/alarms")]


def test_an_uploaded_reference_ends_the_wait(service, stream_name):
    reference, rows = noise(150, seed=1), noise(200, shifted=[(101, 200)])
    configure(service, stream_name, **QUICK)
    send(service, stream_name, rows[:10])
    put_rows(service, f"{stream_name}/reference", reference)
    send(service, stream_name, rows[10:])
    assert stored_results(service, stream_name) == library_results(rows, reference=reference, **QUICK)


def test_a_range_of_stored_rows_becomes_the_reference(service, stream_name):
    rows = noise(400, shifted=[(301, 400)])
    configure(service, stream_name, **QUICK | {"reference_rows": 1000})
    send(service, stream_name, rows)
    for span in ({"first_row": 300, "last_row": 401}, {"first_row": 9, "last_row": 1}, {"first_row": 1}):
        assert service.http.put(f"/v1/streams/{stream_name}/reference", json=span).status_code == 422
    put_rows(service, f"{stream_name}/reference", {"first_row": 1, "last_row": 200})
    assert stored_results(service, stream_name) == library_results(rows, **QUICK)


def test_an_uploaded_file_is_matched_by_column_name(service, stream_name):
    configure(service, stream_name, columns=["a", "b"])
    text = "b,a\n" + "".join(f"{b + 100},{a}\n" for a, b in noise(100, width=2))
    service.http.put(f"/v1/streams/{stream_name}/reference", files={"file": text.encode()}).raise_for_status()
    assert np.round(service.settled(stream_name)["baseline"]["centre"], -1).tolist() == [0, 100]


@pytest.mark.parametrize("lasted", [60, 300])
def test_accept_learns_from_rows_since_the_alarm(service, stream_name, lasted):
    rows = noise(1000, shifted=[(301, 1000)])
    opened_at = watched(service, stream_name, rows[: 300 + lasted])["last_alarm"]["row"]
    service.http.post(f"/v1/streams/{stream_name}/accept").raise_for_status()
    stream = service.settled(stream_name)
    if lasted < QUICK["reference_rows"]:
        assert stream["learning"] == {"rows": 361 - opened_at, "needed": 200, "fitting": False}
    send(service, stream_name, rows[300 + lasted :])
    stream = service.settled(stream_name)
    assert stream["watching_from_row"] == max(opened_at + 200, 301 + lasted)
    assert stream["baseline"]["centre"][1] == pytest.approx(6, abs=0.5)
    assert (stream["state"], resolutions(service, stream_name)) == ("watching", ["accepted"])


def test_changes_take_effect_at_their_row_however_late_the_worker_is(
    service, start_service, start_worker, redis_url
):
    rows = noise(1200, shifted=[(301, 1200)])

    def play(api, name, wait):
        configure(api, name, **QUICK | {"reference_rows": 300})
        for first, last, action in [
            (0, 100, lambda: configure(api, name, reference_rows=200)),
            (100, 200, lambda: configure(api, name, reference_rows=250)),
            (200, 400, lambda: configure(api, name, window=20)),
            (400, 500, lambda: api.http.post(f"/v1/streams/{name}/accept")),
            (500, 900, lambda: put_rows(api, f"{name}/reference", noise(100, seed=5))),
            (900, 1200, lambda: None),
        ]:
            send(api, name, rows[first:last])
            wait(name)
            action()
            wait(name)

    play(service, "prompt-worker", service.settled)
    late = start_service(role="api", redis_url=redis_url)
    play(late, "late-worker", lambda name: None)
    start_worker(redis_url=redis_url)
    assert stored_results(late, "late-worker") == stored_results(service, "prompt-worker")
    assert resolutions(late, "late-worker") == ["settings changed", "accepted", None]


def test_settings_that_change_nothing_keep_the_alarm_open(service, stream_name):
    before = watched(service, stream_name, noise(300, shifted=[(251, 300)]))
    configure(service, stream_name, **before["settings"] | {"retention_rows": 5000, "reference_rows": 400})
    after = service.settled(stream_name)
    assert (after["state"], after["watching_from_row"], after["settings"]["window"]) == ("alarm", 201, 40)


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"window": 3}, 422),
        ({"windows": 50}, 422),
        ({"window": None}, 422),
        ({"charts": ["d3"]}, 422),
        ({"false_alarm_every": "soon"}, 422),
        ({"silence_timeout": 0}, 422),
        ({"columns": []}, 422),
        ({"columns": ["b", "a"]}, 409),
    ],
)
def test_bad_settings_change_nothing(service, stream_name, settings, status):
    before = configure(service, stream_name, columns=["a", "b"])
    assert service.http.put(f"/v1/streams/{stream_name}", json={"step": 5, **settings}).status_code == status
    assert service.get(f"/streams/{stream_name}") == before


def test_windows_are_labelled_with_named_regimes(service, stream_name):
    reference, loaded = noise(200, seed=1), noise(200, seed=2, shifted=[(1, 200)])
    rows = noise(600, shifted=[(201, 400)])
    configure(service, stream_name, **QUICK)
    put_rows(service, f"{stream_name}/reference", reference)
    put_rows(service, f"{stream_name}/regimes/loaded", loaded)
    send(service, stream_name, rows)
    windows, alarms = stored_results(service, stream_name)
    assert (windows, alarms) == library_results(
        rows, reference=reference, regimes={"loaded": loaded}, **QUICK
    )
    assert {window["regime"] for window in windows if 300 <= window["row"] <= 400} == {"loaded"}
    stream = service.get(f"/streams/{stream_name}")
    assert (stream["regimes"], stream["transitions"]["regimes"]) == (
        ["loaded"],
        ["reference", "loaded", "none"],
    )
    assert np.sum(stream["transitions"]["counts"]) == len(windows) - 1

    assert service.http.delete(f"/v1/streams/{stream_name}/regimes/loaded").status_code == 202
    assert service.http.delete(f"/v1/streams/{stream_name}/regimes/loaded").status_code == 404
    assert service.settled(stream_name)["baseline"]["regimes"] == ["reference"]


def test_corrected_settings_judge_the_rows_that_waited(service, stream_name):
    rows = noise(400, shifted=[(301, 400)])
    stream = watched(service, stream_name, rows, false_alarm_every="30d")
    assert (stream["state"], stream["lag"]) == ("error", 200)
    assert "timestamps" in stream["error"]
    service.http.post(f"/v1/streams/{stream_name}/retry").raise_for_status()
    assert service.settled(stream_name)["error"] == stream["error"]
    configure(service, stream_name, false_alarm_every=QUICK["false_alarm_every"])
    assert stored_results(service, stream_name) == library_results(rows, **QUICK)
    assert service.get(f"/streams/{stream_name}")["error"] is None


@pytest.mark.parametrize("way_out", ["reference", "accept"])
def test_a_stream_recovers_from_a_reference_without_values(service, stream_name, way_out):
    rows = np.vstack([np.full((200, 3), np.nan), noise(100)])
    assert watched(service, stream_name, rows)["state"] == "error"
    if way_out == "reference":
        put_rows(service, f"{stream_name}/reference", noise(200, seed=1))
    else:
        service.http.post(f"/v1/streams/{stream_name}/accept").raise_for_status()
    send(service, stream_name, noise(200, seed=2))
    stream = service.settled(stream_name)
    assert (stream["state"], stream["watching_from_row"]) == (
        "watching",
        1 if way_out == "reference" else 401,
    )
