"""Write the fixture of the present stored format: `python -m tests.service.stored.make`.

Once a format has been released its fixture is never written again; a new format gets a new one.
"""

import shutil
import tempfile
from pathlib import Path

from depthwatch_service.store.connection import FORMAT
from tests.processes import RedisServer, Service
from tests.service.helpers import configure, noise, post, send

SETTINGS = {"reference_rows": 100, "window": 20, "false_alarm_every": 1_000_000}
ROWS = noise(700, width=2, shifted=[(151, 260), (601, 700)])
STORED_ROWS = 250


def main():
    with tempfile.TemporaryDirectory() as folder:
        redis = RedisServer(Path(folder) / "redis", appendonly="no")
        service = Service(folder, redis_url=redis.url, partitions=2)
        try:
            configure(service, "alarmed", **SETTINGS)
            send(service, "alarmed", ROWS[:240])
            alarm = service.settled("alarmed")["last_alarm"]
            service.http.post(f"/v1/alarms/{alarm['id']}/acknowledge", json={"note": "seen"})
        finally:
            service.stop()
        service = Service(folder, role="api", redis_url=redis.url)  # no worker, so what follows waits
        try:
            post(service, "alarmed", ROWS[240:STORED_ROWS], key="last batch")
            configure(service, "waiting", **SETTINGS)
            send(service, "waiting", ROWS[:STORED_ROWS])
            service.http.put("/v1/streams/waiting/regimes/high", json=(noise(60, width=2) + 50).tolist())
            redis.client().save()
        finally:
            service.stop()
            redis.stop()
        shutil.copy(redis.folder / "dump.rdb", Path(__file__).with_name(f"format-{FORMAT}.rdb"))


if __name__ == "__main__":
    main()
