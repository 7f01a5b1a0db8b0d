import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from depthwatch_service.store.connection import FORMAT
from tests.processes import RedisServer
from tests.service.helpers import post, send, stored_rows
from tests.service.stored.make import ROWS, STORED_ROWS


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_data_of_every_format_open_whole_and_monitoring_goes_on(start, start_service, tmp_path, version):
    shutil.copy(Path(__file__).parent / "stored" / f"format-{version}.rdb", tmp_path / "dump.rdb")
    service = start_service(redis_url=start(RedisServer, dir=tmp_path, appendonly="no").url)

    assert post(service, "alarmed", ROWS[240:STORED_ROWS], key="last batch").json()["duplicate"]
    send(service, "alarmed", ROWS[STORED_ROWS:])
    assert service.settled("alarmed")["error"] is None
    assert_array_equal(stored_rows(service, "alarmed"), ROWS)
    assert [window["row"] for window in service.items("/streams/alarmed/windows")] == list(
        range(120, 701, 10)
    )
    stored, new = service.items("/streams/alarmed/alarms")
    assert (stored["status"], stored["acknowledged"]["note"], new["status"]) == ("resolved", "seen", "open")
    assert service.settled("waiting")["baseline"]["regimes"] == ["reference", "high"]
