"""The commands as a user types them, run in this process."""

import csv
import io
import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from depthwatch_service.analyses import CATALOGUE
from depthwatch_service.cli import main
from depthwatch_service.tables import source
from tests.processes import Process, depthwatch_command, environment, free_port

QUICK = "--reference-rows 200 --window 20 --false-alarm-every 5000"


def run(line, *, code=0, **options):
    result = CliRunner().invoke(main, line, catch_exceptions=False, **options)
    assert result.exit_code == code, result.output
    assert "Traceback" not in result.output
    return result


def as_json(line, **options):
    return json.loads(run(f"{line} --json", **options).stdout)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """A pump whose heat steps up for rows 451 to 600, saved cleanly and as a spreadsheet exports it."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(11)
    flow = 1200 + 50 * rng.standard_normal(800)
    heat = 0.05 * flow + rng.standard_normal(800)
    heat[450:600] += 9
    times = (np.datetime64("2026-03-01T00:00") + np.arange(800) * np.timedelta64(1, "h")).tolist()
    rows = list(zip(times, flow, heat, strict=True))
    clean = ["time,flow,heat,site", *(f"{t:%Y-%m-%dT%H:%M:%S},{f:.2f},{h:.3f},Köln" for t, f, h in rows)]
    german = str.maketrans(",.", ".,")
    lines = [f"{t:%d.%m.%Y %H:%M};" + f"{f:,.2f};{h:.3f};Köln".translate(german) for t, f, h in rows]
    export = ["Pump 3, March 2026;;;", ";;;", "time;flow;heat;site", *lines, ";;;"]
    (tmp_path / "clean.csv").write_text("\n".join(clean), encoding="utf-8")
    (tmp_path / "normal.csv").write_text("\n".join(clean[:401]), encoding="utf-8")
    (tmp_path / "export.csv").write_bytes("\r\n".join(export).encode("cp1252"))


@pytest.fixture
def served(service, monkeypatch):
    monkeypatch.setenv("DEPTHWATCH_URL", service.url)
    return service


@pytest.mark.parametrize(
    ("line", "code"), [("scan {}", 1), ("regress {} --y Heat --x Flow", 0), ("forecast {} --y HEAT", 0)]
)
def test_a_spreadsheet_export_gives_the_clean_files_results(line, code):
    clean, export = (as_json(line.format(file), code=code) for file in ("clean.csv", "export.csv"))
    assert "Pump 3" in " ".join(export["input"]["notes"])
    export["input"]["notes"] = []
    assert export == clean
    assert "site" in clean["input"]["unused"]


def test_a_spreadsheet_export_sends_the_clean_files_rows(served, stream_name):
    for file in ("clean", "export"):
        assert "800 of 1,000" in run(f"send {file}.csv --stream {stream_name}-{file}").stdout
    clean, export = (served.items(f"/streams/{stream_name}-{file}/rows") for file in ("clean", "export"))
    assert export == clean
    assert (len(clean), clean[0]["time"]) == (800, 1772323200)


@pytest.mark.parametrize(
    "flags", [QUICK, f"{QUICK} --relearn --step 7", "--reference normal.csv --window 20"]
)
def test_scan_and_the_service_give_the_same_alarms(served, stream_name, flags):
    scanned = as_json(f"scan clean.csv {flags}", code=1)["alarms"]
    streamed = as_json(f"send clean.csv --stream {stream_name} --wait {flags}")["alarms"]
    assert [{key: alarm[key] for key in scanned[0]} for alarm in streamed] == scanned
    assert any(450 < alarm["row"] < 480 and alarm["columns"][0]["name"] == "heat" for alarm in scanned)


def test_scan_gives_the_same_through_http_from_a_pipe_and_in_small_blocks(served, tmp_path, monkeypatch):
    whole = as_json("scan clean.csv", code=1)
    content = (tmp_path / "clean.csv").read_bytes()
    assert served.http.post("/v1/scan", files={"file": content}).json() == whole
    monkeypatch.setattr(source, "BLOCK_BYTES", 3000)
    assert as_json("scan -", code=1, input=content) == whole


def test_scan_says_what_it_took_as_normal_and_writes_its_tables(tmp_path):
    text = run("scan clean.csv --csv alarms.csv --windows windows.csv", code=1).stdout
    assert "the first half of the table, 400 rows" in text
    assert "Columns not used: site." in text
    alarms, windows = (
        list(csv.DictReader(io.StringIO((tmp_path / f).read_text()))) for f in ("alarms.csv", "windows.csv")
    )
    assert alarms[0]["column"] == "heat"
    assert [int(window["row"]) for window in windows] == list(range(500, 801, 10))
    assert "No alarms." in run("scan normal.csv").stdout


def test_a_long_scan_keeps_a_bounded_picture_with_its_peak(tmp_path):
    run("simulate long.csv --rows 9000 --change-at 8001 --shift 3")
    result = as_json("scan long.csv --step 1 --window 20 --reference-rows 200 --windows all.csv", code=1)
    scores = [float(row["score"]) for row in csv.DictReader(io.StringIO((tmp_path / "all.csv").read_text()))]
    assert len(result["windows"]["row"]) <= 4000 < len(scores)
    assert max(result["windows"]["score"]) == max(scores)
    assert result["series"]["row"] == list(range(1, 9001, 4))
    assert any(8000 < alarm["row"] < 8040 for alarm in result["alarms"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scan nowhere.csv", "does not exist"),
        ("scan clean.csv --columns flwo", "did you mean 'flow'"),
        ("scan clean.csv --columns site", "holds text"),
        ("scan clean.csv --ignore flow,heat", "no column of numbers"),
        ("scan clean.csv --window wide", "--window: must be a valid integer"),
        ("scan clean.csv --window 3", "at least 10"),
        ("scan clean.csv --reference-rows 800", "leaves none"),
        ("scan clean.csv --encoding rot13", "text encoding"),
        ("scan clean.csv --time site", "holds text"),
        ("scan clean.csv --csv clean.csv", "is being read"),
        ("columns clean.csv --csv nowhere/out.csv", "no folder"),
        ("compare clean.csv", "'reference', is required"),
        ("simulate --regimes clean.csv", "JSON list of regimes"),
        ("streams --url ftp://x", "must look like"),
    ],
)
def test_a_mistake_gets_one_message_and_exit_code_2(line, message):
    assert message in run(line, code=2).stderr


def test_an_absent_service_is_named(monkeypatch):
    monkeypatch.setattr("depthwatch_service.cli.remote._FIRST_CONTACT_SECONDS", 0)
    assert (
        "depthwatch serve" in run(f"send clean.csv --stream a --url 127.0.0.1:{free_port()}", code=2).stderr
    )


def test_a_send_that_meets_a_bad_cell_can_be_resumed(served, stream_name, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 500)
    lines = ["Flow,b", *(f"{i},1" for i in range(300))]
    (tmp_path / "log.csv").write_text("\n".join(lines).replace("250,1", "250,oops"))
    message = run(f"send log.csv --stream {stream_name}", code=2).stderr
    assert "line 252, column 'b'" in message
    (tmp_path / "log.csv").write_text("\n".join(lines).replace("Flow", "FLOW"))
    run(f"send log.csv --stream {stream_name} --skip {message.split('--skip ')[1].strip('. ' + chr(10))}")
    assert [row["values"][0] for row in served.items(f"/streams/{stream_name}/rows")] == list(range(300))


def test_following_listing_and_accepting(served, stream_name, tmp_path):
    command = depthwatch_command("alarms", "--follow", "--stream", stream_name)
    follower = Process(command, tmp_path / "follow.log", environment(url=served.url))
    try:
        follower.await_log("Following")
        run(f"send clean.csv --stream {stream_name} {QUICK} --wait")
        follower.await_log(f"{stream_name}  open .*heat")
        follower.process.send_signal(signal.SIGINT)
        assert follower.process.wait(60) == 130
        assert "Traceback" not in follower.log
    finally:
        follower.kill()
    assert "heat" in run(f"alarms --stream {stream_name}").stdout
    assert stream_name in run("streams").stdout
    assert as_json(f"streams {stream_name}")["settings"]["false_alarm_every"] == 5000
    assert "Columns: flow, heat." in run(f"streams {stream_name}").stdout
    run(f"accept {stream_name}")
    served.settled(stream_name)
    assert run(f"alarms --stream {stream_name} --status open").stdout == ""
    assert "no stream named" in run("accept never-made", code=2).stderr


def test_simulate_gives_the_same_rows_to_a_file_and_a_stream(served, stream_name, tmp_path):
    (tmp_path / "regimes.json").write_text(
        '[{"mean": [0, 0, 0], "coefficients": 0.5}, {"mean": [9, 9, 9], "stay": 1}]'
    )
    flags = "--rows 300 --regimes regimes.json --outliers 0.1 --seed 4"
    header, *rows = csv.reader(io.StringIO(run(f"simulate {flags} --labels").stdout))
    run(f"simulate {flags} --stream {stream_name}")
    assert header == ["x1", "x2", "x3", "regime", "outlier"]
    sent = served.items(f"/streams/{stream_name}/rows")
    assert [item["values"] for item in sent] == [[float(cell) for cell in row[:3]] for row in rows]


def test_every_command_has_help():
    names = main.list_commands(None)
    assert {entry.command for entry in CATALOGUE.values()} <= set(names)
    for name in names:
        assert "--help" in run(f"{name} --help").stdout


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        (
            "from depthwatch_service.cli import main; main(['--help'], standalone_mode=False)",
            "numpy pydantic",
        ),
        ("import depthwatch_service.api.analyses, depthwatch_service.cli.send", "numba scipy pandas"),
        ("from depthwatch_service.tables import read_table; read_table('export.csv')", "pandas"),
        ("from depthwatch_service.tables import read_table; read_table(b'a;b\\n1,5 kg;NA')", "pandas"),
        ("from depthwatch_service.tables import read_table; read_table(b'a\\n1,5\\n2,5\\n')", "pandas"),
    ],
)
def test_heavy_packages_load_only_when_needed(code, heavy):
    program = f"{code}\nimport sys; print(sorted(sys.modules.keys() & {heavy.split()}))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("[]\n")
