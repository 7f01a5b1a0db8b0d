"""Rows into a stream and results out of it, through each door, at d = 10. Wall-clock times."""

import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import orjson
from websockets.sync.client import connect

from benchmarks._timing import arguments, print_table
from depthwatch import Monitor
from depthwatch_service.client import Client
from depthwatch_service.packed import pack_rows
from depthwatch_service.tables import write_csv
from tests.processes import RedisServer, Service, depthwatch_command

STREAM, BATCH_ROWS = "s", 5_000
NAMES = [f"x{j + 1}" for j in range(10)]


def milliseconds(action: Callable[[], object], repeats: int) -> float:
    return 1e3 * float(np.median(timeit.repeat(action, number=1, repeat=repeats)))


def senders(service: Service, client: Client, socket, rows: np.ndarray, folder: Path) -> dict[str, Callable]:
    """Return for each door a function that sends the rows. The time to encode them counts."""
    batches = [rows[start : start + BATCH_ROWS] for start in range(0, len(rows), BATCH_ROWS)]
    file = folder / "rows.csv"
    with file.open("w") as text:
        write_csv(text, zip(NAMES, rows.T, strict=True))

    def over_http() -> None:
        for batch in batches:
            body = orjson.dumps({"rows": batch}, option=orjson.OPT_SERIALIZE_NUMPY)
            service.http.post(f"/v1/streams/{STREAM}/rows", content=body).raise_for_status()

    def over_socket() -> None:
        for batch in batches:
            socket.send(pack_rows(batch))
            assert orjson.loads(socket.recv())["type"] == "ack"

    command = depthwatch_command("send", str(file), "--stream", STREAM, "--url", service.url)
    return {
        "HTTP, JSON": over_http,
        "WebSocket, packed": over_socket,
        "Client.send": lambda: client.send(STREAM, rows),
        "depthwatch send": lambda: subprocess.run(command, check=True, capture_output=True),
    }


def sending(service: Service, client: Client, rows: np.ndarray, folder: Path) -> Iterator[list[object]]:
    def judged(send: Callable[[], object]) -> None:
        send()
        service.wait_for(STREAM, lambda stream: not stream["lag"])

    monitor = Monitor.fit(rows[:1000])
    yield ["Monitor.update", *(milliseconds(lambda n=n: monitor.update(rows[:n]), 5) for n in (1, len(rows)))]
    with connect(f"{service.ws_url}/v1/streams/{STREAM}/ingest", proxy=None) as socket:
        one = {
            door: milliseconds(send, 9)
            for door, send in senders(service, client, socket, rows[:1], folder).items()
        }
        for door, send in senders(service, client, socket, rows, folder).items():
            yield [door, one[door], milliseconds(lambda send=send: judged(send), 3)]


def reading(service: Service, client: Client) -> Iterator[list[object]]:
    for part in ("", "/rows", "/windows", "/alarms", "/dd-plot"):
        path = f"/v1/streams/{STREAM}{part}"
        yield [f"GET {path}", milliseconds(lambda path=path: service.http.get(path).raise_for_status(), 9)]
    yield ["Client.rows, all 20,000", milliseconds(lambda: client.rows(STREAM), 5)]
    yield ["Client.windows, all 2,000", milliseconds(lambda: client.windows(STREAM, scatter=True), 5)]
    command = depthwatch_command("alarms", "--url", service.url)
    yield ["depthwatch alarms", milliseconds(lambda: subprocess.run(command, capture_output=True), 5)]


def main() -> None:
    count = 20_000 if arguments(__doc__).parse_args().quick else 200_000
    rows = np.random.default_rng(0).standard_normal((count, len(NAMES))).round(6)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        redis = RedisServer(folder / "redis", auto_aof_rewrite_min_size="1gb", rdbcompression="no")
        service = Service(folder / "service", redis_url=redis.url)
        try:
            service.await_log("the analyses are warm")
            with Client(service.url) as client:
                client.send(STREAM, rows[:2000])
                client.wait(STREAM)
                header = ["Door", "One row, until acknowledged", f"{count:,} rows, until judged"]
                print_table("Sending to one stream, ms", header, sending(service, client, rows, folder))
                print_table("Reading a stream, ms", ["Door", "ms"], reading(service, client))
        finally:
            service.stop()
            redis.stop()


if __name__ == "__main__":
    main()
