import re
import shutil
import subprocess
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from depthwatch_service.store.connection import FORMAT
from tests.service.helpers import post, send, stored_rows
from tests.service.stored.make import ROWS, STORED_ROWS

HERE = Path(__file__).parent
MANUAL = (HERE.parents[1] / "docs" / "operations.md").read_text()


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_backup_of_every_format_opens_whole_and_monitoring_goes_on(start_service, tmp_path, version):
    shutil.copy(HERE / "stored" / f"format-{version}.rdb", tmp_path / "backup.rdb")
    (tmp_path / "appendonlydir").mkdir()
    restore = re.search(r"\*\*Restore.*?```sh\n(.*?)```", MANUAL, re.DOTALL)[1]
    subprocess.run(["sh", "-ec", restore], cwd=tmp_path, check=True)
    service = start_service(data_dir=tmp_path)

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
