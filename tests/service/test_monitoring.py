import numpy as np
import pytest

from tests.service.helpers import (
    QUICK,
    configure,
    library_results,
    noise,
    open_socket,
    receive,
    send,
    stored_results,
    watched,
)


def test_a_stream_needs_no_set_up_and_its_alarm_reaches_a_subscriber(service, stream_name):
    rows = noise(1300, shifted=[(1201, 1300)])
    with open_socket(service, f"/events?streams={stream_name}") as socket:
        assert receive(socket)["type"] == "subscribed"
        send(service, stream_name, rows[:10], columns=["flow", "heat", "noise"])
        stream = service.get(f"/streams/{stream_name}")
        assert (stream["state"], stream["learning"]) == (
            "learning",
            {"rows": 10, "needed": 1000, "fitting": False},
        )
        send(service, stream_name, rows[10:])
        alarm = receive(socket, "alarm.opened")["alarm"]
    assert 1201 <= alarm["row"] <= 1260
    assert (alarm["stream"], alarm["status"], alarm["columns"][0]["name"]) == (stream_name, "open", "heat")
    stream = service.settled(stream_name)
    assert (stream["state"], stream["rows_processed"], stream["watching_from_row"]) == ("alarm", 1300, 1001)
    assert stream["last_alarm"] == {key: alarm[key] for key in ("id", "row", "change", "opened_at")}
    assert (stream["baseline"]["reference_rows"], stream["counts"]["rows"]) == (1000, 300)
    assert stream["rate"] > 0
    assert service.get(f"/alarms/{alarm['id']}") == alarm


@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_any_batching_gives_the_results_of_a_scan(service, stream_name, batch):
    rows = noise(700, seed=1, shifted=[(301, 360), (650, 700)])
    rows[np.random.default_rng(2).random(rows.shape) < 0.02] = np.nan
    times = 1.8e9 + np.cumsum(np.random.default_rng(3).exponential(size=len(rows)))
    configure(service, stream_name, **QUICK)
    send(service, stream_name, rows, batch=batch, timestamps=times)
    windows, alarms = stored_results(service, stream_name)
    assert (windows, alarms) == library_results(rows, timestamps=times, **QUICK)
    assert [alarm["resolved_row"] is None for alarm in alarms] == [False, True]
    assert service.get(f"/streams/{stream_name}")["counts"]["missing_cells"] == np.isnan(rows[200:]).sum()


def test_every_monitor_setting_reaches_the_monitor(service, stream_name):
    settings = {
        "window": 30,
        "step": 3,
        "extra_windows": [60],
        "false_alarm_every": "30d",
        "charts": ["d1", "d2", "column"],
        "d2_depth": "projection",
        "directions": 20,
        "d1_threshold": 0.05,
        "min_change": 0.5,
        "period": 12,
        "relearn": True,
    }
    rows, times = noise(900, shifted=[(401, 900)]), 1.8e9 + 60.0 * np.arange(900)
    stream = configure(service, stream_name, reference_rows=240, **settings)
    assert {name: stream["settings"][name] for name in settings} == settings
    send(service, stream_name, rows, batch=50, timestamps=times)
    windows, alarms = stored_results(service, stream_name)
    assert (windows, alarms) == library_results(rows, timestamps=times, reference_rows=240, **settings)
    assert "relearned" in [alarm["resolution"] for alarm in alarms]


def test_a_wild_row_opens_nothing_and_is_listed(service, stream_name):
    rows = noise(400)
    rows[300] = 40.0
    stream = watched(service, stream_name, rows)
    wild = service.items(f"/streams/{stream_name}/outliers")
    assert {"row": 301, "time": None, "values": [40.0] * 3} in wild
    assert (stream["state"], stream["counts"]["outliers"]) == ("watching", len(wild))


def test_the_latest_windows_and_the_dd_plot(service, stream_name):
    watched(service, stream_name, noise(220))
    assert service.http.get(f"/v1/streams/{stream_name}/dd-plot").status_code == 409
    send(service, stream_name, noise(185, seed=1, shifted=[(100, 185)]))
    service.settled(stream_name)
    latest = service.get(f"/streams/{stream_name}/windows", order="desc", limit=3, scatter=False)["items"]
    assert [window["row"] for window in latest] == [400, 390, 380]
    assert "scatter" not in latest[0]
    assert latest[0]["score"] > 1
    plot = service.get(f"/streams/{stream_name}/dd-plot")
    own = np.array(plot["from_window"])
    assert (plot["row"], own.sum()) == (405, QUICK["window"])
    assert np.median(np.array(plot["depth_in_window"])[own]) > 2 * np.median(
        np.array(plot["depth_in_reference"])[own]
    )


def test_silence_opens_an_alarm_that_the_next_row_resolves(service, stream_name):
    with open_socket(service, f"/events?streams={stream_name}") as socket:
        receive(socket, "subscribed")
        send(service, stream_name, noise(5))
        configure(service, stream_name, silence_timeout="300ms")
        opened = receive(socket, "alarm.opened")["alarm"]
        configure(service, stream_name, silence_timeout=3600)
        send(service, stream_name, noise(1))
        resolved = receive(socket, "alarm.resolved")["alarm"]
    assert (opened["change"], opened["row"], opened["columns"]) == ("silence", 5, [])
    assert (resolved["id"], resolved["resolved_row"], resolved["resolution"]) == (
        opened["id"],
        6,
        "rows arrived",
    )
    assert service.get(f"/streams/{stream_name}")["open_alarms"] == 0


def test_history_is_trimmed_to_the_retention(service, stream_name):
    configure(service, stream_name, **QUICK, retention_rows=300, retention_windows=20, retention_alarms=1)
    rows = noise(2000, shifted=[(301, 340), (801, 840), (1301, 1340)])
    send(service, stream_name, rows, batch=50)
    service.settled(stream_name)
    assert [row["row"] for row in service.items(f"/streams/{stream_name}/rows")] == list(range(1701, 2001))
    windows, alarms = stored_results(service, stream_name)
    all_windows, all_alarms = library_results(rows, **QUICK)
    assert windows == all_windows[-20:]
    assert (len(all_alarms), alarms) == (3, all_alarms[-1:])
