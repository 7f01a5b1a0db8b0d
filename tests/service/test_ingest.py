import gzip
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from websockets.exceptions import ConnectionClosed

from depthwatch_service.packed import CONTENT_TYPE, pack_rows
from tests.service.helpers import configure, noise, open_socket, post, receive, send, stored_rows

VALUES = np.array([[1.5, 2.0], [np.nan, -4.25]])
TIMES = np.array([1798761600.0, 1798761601.5])
ISO = ["2027-01-01T00:00:00Z", "2027-01-01T01:00:01.5+01:00"]
CSV = "time,a,b\n2027-01-01T00:00:00Z,1.5,2\n2027-01-01T00:00:01.5Z,,-4.25\n"
NDJSON = f'{{"a": 1.5, "b": 2, "time": "{ISO[0]}"}}\r\n\n{{"b": -4.25, "time": "{ISO[1]}", "a": null}}'
LISTS = {"columns": ["a", "b"], "rows": [[1.5, 2], [None, -4.25]]}
PACKED = pack_rows(VALUES, columns=["a", "b"], timestamps=TIMES)
EXPECTED = {
    "columns": ["a", "b"],
    "items": [
        {"row": 1, "time": TIMES[0], "values": [1.5, 2]},
        {"row": 2, "time": TIMES[1], "values": [None, -4.25]},
    ],
    "next": None,
}


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", json.dumps({**LISTS, "timestamps": TIMES.tolist()})),
        ("application/json", json.dumps({**LISTS, "timestamps": [1798761600000, 1798761601500000]})),
        ("application/json", json.dumps({**LISTS, "rows": VALUES.tolist(), "timestamps": ISO})),
        ("application/x-www-form-urlencoded", json.dumps({**LISTS, "timestamps": ISO})),
        ("application/json", json.dumps([json.loads(line) for line in NDJSON.split("\r\n\n")])),
        ("application/x-ndjson", NDJSON),
        ("text/csv; charset=utf-8", CSV),
        ("text/csv", CSV.replace(",", ";").replace("1.5;", "1,5;").replace("4.25", "4,25").encode("utf-16")),
        ("application/gzip", gzip.compress(CSV.encode(), mtime=0)),
        (CONTENT_TYPE, PACKED),
    ],
    ids=range(10),
)
def test_every_form_of_a_batch_stores_the_same_rows(service, stream_name, content_type, body):
    response = service.http.post(
        f"/v1/streams/{stream_name}/rows", content=body, headers={"content-type": content_type}
    )
    assert response.json() == {"first_row": 1, "last_row": 2, "duplicate": False}
    assert service.get(f"/streams/{stream_name}/rows") == EXPECTED


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("", PACKED),
        ("", json.dumps({**LISTS, "timestamps": ISO})),
        ("?format=ndjson", NDJSON),
        ("?format=csv", CSV),
    ],
    ids=["packed", "json", "ndjson", "csv"],
)
def test_every_form_of_a_message_stores_the_same_rows(service, stream_name, query, message):
    with open_socket(service, f"/streams/{stream_name}/ingest{query}") as socket:
        socket.send(message)
        assert receive(socket) == {
            "type": "ack",
            "first_row": 1,
            "last_row": 2,
            "duplicate": False,
            "key": None,
        }
    assert service.get(f"/streams/{stream_name}/rows") == EXPECTED


def test_a_file_can_be_uploaded_as_a_form_with_columns_left_out(service, stream_name):
    upload = {"file": ("rows.csv", "a,note,b\n1,fine,2\n3,fine,4\n")}
    refused = service.http.post(f"/v1/streams/{stream_name}/rows", files=upload)
    assert (refused.status_code, refused.json()["column"]) == (422, "note")
    service.http.post(f"/v1/streams/{stream_name}/rows?ignore=note", files=upload)
    assert stored_rows(service, stream_name).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("body", "row", "column"),
    [
        ('{"rows": [[1, 2], [3]]}', 2, None),
        ('{"rows": [[1, 2, 3]]}', 1, None),
        ('{"rows": [[1, 2], 3]}', 2, None),
        ('{"rows": [{"a": 1, "b": 2}, {"a": 1, "c": 2}]}', 2, "c"),
        ('{"rows": [{"a": 1, "c": 2}]}', 1, "c"),
        ('{"rows": [{"a": 1}]}', 1, "b"),
        ('{"rows": [{"a": 1, "A": 2, "b": 3}]}', 1, "A"),
        ('{"rows": [{"a": 1, "b": 2}, {"a": 1}]}', 2, "b"),
        ('{"rows": [{"a": 1, "b": 2}, [1, 2]]}', 2, None),
        ('{"rows": [{"a": 1, "b": 2}, {"a": 1, "b": "1.5"}]}', 2, "b"),
        ('{"rows": [{"a": true, "b": 2}]}', 1, "a"),
        ('{"rows": [{"a": [1], "b": 2}]}', 1, "a"),
        ('{"rows": [{"a": 1, "b": 2}, {"a": 1e999, "b": 2}]}', 2, "a"),
        ('{"rows": [{"a": 1, "b": -Infinity}]}', 1, "b"),
        ('{"rows": [[1, 2], [3, "x"]]}', 2, "b"),
        ('{"rows": [[1, 2], [3, 4]], "timestamps": [1, "noon"]}', 2, "timestamp"),
        ('{"rows": [[1, 2]], "timestamps": [1e300]}', 1, "timestamp"),
        ('{"rows": [[1, 2]], "timestamps": [1, 2]}', None, None),
        ('{"rows": [[1, 2]], "timestamp": [1]}', None, None),
        ('{"rows": [[1, 2]], "columns": ["a", "a"]}', None, "a"),
        ('{"rows": [{"\\ud800": NaN}]}', None, None),
        ('{"rows": []}', None, None),
        ('{"rows": [[]]}', None, None),
        ('{"rows": [[1, 2]', None, None),
        ("[" * 100_000, None, None),
        (b"\xff\xfe\x00", None, None),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_bad_batch_is_refused_whole_with_its_place(service, stream_name, body, row, column):
    configure(service, stream_name, columns=["a", "b"])
    response = service.http.post(f"/v1/streams/{stream_name}/rows", content=body)
    problem = response.json()
    assert (response.status_code, problem.get("row"), problem.get("column")) == (422, row, column), problem
    assert response.headers["content-type"] == "application/problem+json"
    assert len(response.content) < 400
    assert service.get(f"/streams/{stream_name}")["rows_received"] == 0


@pytest.mark.parametrize(
    "body",
    [b"", VALUES.tobytes(), PACKED[:-3], pack_rows(VALUES[:0]), pack_rows(np.array([[1.0, np.inf]]))],
    ids=range(5),
)
def test_a_bad_packed_batch_creates_no_stream(service, stream_name, body):
    response = service.http.post(
        f"/v1/streams/{stream_name}/rows", content=body, headers={"content-type": CONTENT_TYPE}
    )
    assert response.status_code == 422
    assert service.http.get(f"/v1/streams/{stream_name}").status_code == 404


def test_named_values_are_matched_by_name(service, stream_name):
    odd = 'ü"<b>/\\'
    for rows in ([{"a": 1, odd: 2}], [{odd: 4, "A ": 3}, {"A ": 5, odd: 6}], [[7, 8]]):
        service.http.post(f"/v1/streams/{stream_name}/rows", json={"rows": rows}).raise_for_status()
    assert stored_rows(service, stream_name).tolist() == [[1, 2], [3, 4], [5, 6], [7, 8]]
    assert service.get(f"/streams/{stream_name}")["columns"] == ["a", odd]


def test_a_repeated_key_stores_once_through_either_door(service, stream_name):
    rows = noise(5)
    assert post(service, stream_name, rows, key="first").json() == {
        "first_row": 1,
        "last_row": 5,
        "duplicate": False,
    }
    post(service, stream_name, rows)
    assert post(service, stream_name, rows, key="first").json() == {
        "first_row": 1,
        "last_row": 5,
        "duplicate": True,
    }
    assert post(service, stream_name, rows + 1, key="first").status_code == 409
    with open_socket(service, f"/streams/{stream_name}/ingest") as socket:
        for key in ("first", "second", "second"):
            socket.send(json.dumps({"rows": rows.tolist(), "key": key}))
        acks = [receive(socket) for _ in range(3)]
    assert [(ack["key"], ack["last_row"], ack["duplicate"]) for ack in acks] == [
        ("first", 5, True),
        ("second", 15, False),
        ("second", 15, True),
    ]
    assert service.get(f"/streams/{stream_name}")["rows_received"] == 15


def test_a_bad_message_leaves_the_socket_open(service, stream_name):
    with open_socket(service, f"/streams/{stream_name}/ingest") as socket:
        socket.send('{"rows": [[1, "x"]], "key": "k"}')
        socket.send('{"rows": [[1, 2]]}')
        error = receive(socket)
        assert (error["type"], error["status"], error["row"], error["key"]) == ("error", 422, 1, "k")
        assert receive(socket)["last_row"] == 1


@pytest.mark.parametrize("name", ["a b", "{tag}", "a*", "-a", "a%0A", "a" * 129])
def test_a_bad_name_is_refused_with_the_rule(service, name):
    for response in (post(service, name, noise(1)), service.http.get(f"/v1/streams/{name}")):
        assert response.status_code == 422
        assert "128 letters" in response.json()["detail"]


def test_a_bad_name_closes_the_socket_with_the_reason(service):
    with open_socket(service, "/streams/a*/ingest") as socket:
        assert receive(socket)["status"] == 422
        with pytest.raises(ConnectionClosed, match="1008"):
            socket.recv(60)


def test_pages_cover_the_rows_in_both_directions(service, stream_name):
    name, rows = f"süd:{stream_name}", noise(2600, width=20)
    configure(service, name, reference_rows=5000)
    send(service, name, rows[:100], batch=7)
    send(service, name, rows[100:])
    assert_array_equal(stored_rows(service, name), rows)
    for order, numbers in (("asc", range(1, 2601)), ("desc", range(2600, 0, -1))):
        for limit in (130, 2600, 10_000):
            listed = service.items(f"/streams/{name}/rows", order=order, limit=limit)
            assert [row["row"] for row in listed] == list(numbers)
    latest = service.get(f"/streams/{name}/rows", order="desc", limit=2)
    assert ([row["row"] for row in latest["items"]], latest["next"]) == ([2600, 2599], "2599")
    assert service.get(f"/streams/{name}/rows", after=2600)["items"] == []
    assert service.get(f"/streams/{name}/rows", after=1, order="desc")["items"] == []
