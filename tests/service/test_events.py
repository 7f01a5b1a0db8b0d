"""Subscriptions, and the alarm history."""

import socket as sockets

import pytest
from websockets.exceptions import ConnectionClosed

from depthwatch_service.store.cursors import encode_cursor
from tests.processes import eventually
from tests.service.helpers import QUICK, configure, noise, open_socket, receive, send, watched


def raise_silences(service, names):
    """The quickest way to many alarms. Returns them in the order of opening."""
    for name in names:
        configure(service, name, silence_timeout=0.001)
    for name in names:
        service.wait_for(name, lambda stream: stream["open_alarms"])
    return [alarm for alarm in service.items("/alarms") if alarm["stream"] in names]


def first_cursor(service, query=""):
    with open_socket(service, f"/events?{query}") as socket:
        return receive(socket, "subscribed")["cursor"]


def test_alarms_raised_while_nobody_listens_are_listed_and_resumed(service, stream_name):
    names = [f"{stream_name}-{i}" for i in range(20)]
    cursor = first_cursor(service)
    alarms = raise_silences(service, names)
    assert [alarm["opened_at"] for alarm in alarms] == sorted(alarm["opened_at"] for alarm in alarms)
    everything = [alarm["id"] for alarm in service.items("/alarms", limit=1000)]
    assert [alarm["id"] for alarm in service.items("/alarms", limit=3)] == everything
    assert [alarm["id"] for alarm in service.items("/alarms", limit=3, order="desc")] == everything[::-1]

    heard = []
    for _ in names:  # a new connection for every event
        with open_socket(service, f"/events?streams={','.join(names)}&after={cursor}") as socket:
            message = receive(socket, "alarm.opened")
        cursor = message["cursor"]
        heard.append(message["alarm"]["id"])
    assert sorted(heard) == sorted(alarm["id"] for alarm in alarms)


def test_alarms_are_listed_by_status(service, stream_name):
    watched(service, stream_name, noise(700, shifted=[(301, 340), (650, 700)]))
    path = f"/streams/{stream_name}/alarms"
    resolved, still_open = service.items(path, limit=1)
    assert (service.items(path, status="open"), service.items(path, status="resolved")) == (
        [still_open],
        [resolved],
    )
    assert resolved["resolved_at"] >= resolved["opened_at"]
    assert still_open in service.items("/alarms", status="open")
    assert resolved not in service.items("/alarms", status="open")


def test_windows_resume_from_any_message(service, stream_name):
    query = f"streams={stream_name}&windows=true"
    configure(service, stream_name, **QUICK)
    with open_socket(service, f"/events?{query}") as socket:
        receive(socket, "subscribed")
        for seed, count in enumerate([300, 50]):
            send(service, stream_name, noise(count, seed=seed))
            service.settled(stream_name)
        windows = service.items(f"/streams/{stream_name}/windows")
        messages = [receive(socket, "window") for _ in windows]
    assert [message["window"] for message in messages] == windows
    for done, message in enumerate(messages[:-1], 1):
        with open_socket(service, f"/events?{query}&after={message['cursor']}") as socket:
            assert [receive(socket, "window")["window"] for _ in windows[done:]] == windows[done:]


def test_an_acknowledgement_is_published_and_outlasts_the_resolution(service, stream_name):
    (alarm,) = raise_silences(service, [stream_name])
    note = 'looked at "it" \\ <b>ü</b>'
    with open_socket(service, f"/events?streams={stream_name}") as socket:
        receive(socket, "subscribed")
        answer = service.http.post(f"/v1/alarms/{alarm['id']}/acknowledge", json={"note": note}).json()
        assert receive(socket, "alarm.acknowledged")["alarm"] == answer
        service.http.delete(f"/v1/streams/{stream_name}")
        resolved = receive(socket, "alarm.resolved")["alarm"]
    assert (answer["status"], resolved["resolution"]) == ("open", "stream deleted")
    assert resolved["acknowledged"]["note"] == note
    assert service.http.post(f"/v1/alarms/{alarm['id']}/acknowledge").status_code == 404


@pytest.mark.parametrize("query", ["after=nonsense", "after=%C3%BC", "streams=a*", "windows=perhaps"])
def test_a_bad_subscription_is_told_why(service, query):
    with open_socket(service, f"/events?{query}") as socket:
        assert receive(socket)["status"] == 422


def test_a_cursor_past_retention_is_told_of_the_gap(service, shared_redis, start_service, stream_name):
    (alarm,) = raise_silences(service, [stream_name])
    forgetful = start_service(role="api", redis_url=shared_redis.url, retention_events=2)
    cursor = first_cursor(service)
    for note in "abcde":
        forgetful.http.post(f"/v1/alarms/{alarm['id']}/acknowledge", json={"note": note})
    with open_socket(service, f"/events?streams={stream_name}&after={cursor}") as socket:
        messages = [receive(socket) for _ in range(4)]
    assert [message["type"] for message in messages[:2]] == ["subscribed", "gap"]
    assert [message["alarm"]["acknowledged"]["note"] for message in messages[2:]] == ["d", "e"]


def test_a_cursor_from_a_lost_future_is_told_of_the_gap_and_hears_what_follows(service, stream_name):
    with open_socket(service, f"/events?streams={stream_name}&after={encode_cursor([2**63] * 16)}") as socket:
        receive(socket, "gap")
        (alarm,) = raise_silences(service, [stream_name])
        assert receive(socket, "alarm.opened")["alarm"] == alarm


def test_a_stalled_subscriber_is_dropped_and_resumes(service, shared_redis, start_service, stream_name):
    api = start_service(role="api", redis_url=shared_redis.url, send_timeout=1, max_subscribers=2)
    path = f"/events?streams={stream_name}&windows=true"
    narrow = sockets.socket()
    narrow.setsockopt(sockets.SOL_SOCKET, sockets.SO_RCVBUF, 4096)
    narrow.connect(("127.0.0.1", api.port))

    def subscribers():
        return float(api.http.get("/metrics").text.split("\ndepthwatch_subscribers ")[1].split()[0])

    with open_socket(api, path, sock=narrow, max_queue=1) as stalled, open_socket(api, path) as reading:
        cursor = receive(stalled, "subscribed")["cursor"]
        receive(reading, "subscribed")
        with open_socket(api, "/events") as third:
            assert "DEPTHWATCH_MAX_SUBSCRIBERS" in receive(third)["detail"]
        configure(api, stream_name, **QUICK, step=1)
        send(api, stream_name, noise(1700, width=20))  # 12 MB of windows
        expected = list(range(240, 1701))
        assert [receive(reading, "window")["window"]["row"] for _ in expected] == expected
        eventually(lambda: subscribers() <= 1)
        heard = []
        with pytest.raises(ConnectionClosed):
            while True:
                message = receive(stalled, "window")
                cursor = message["cursor"]
                heard.append(message["window"]["row"])
    assert len(heard) < len(expected)
    with open_socket(api, f"{path}&scatter=false&after={cursor}") as resumed:
        heard += [receive(resumed, "window")["window"]["row"] for _ in expected[len(heard) :]]
    assert heard == expected
