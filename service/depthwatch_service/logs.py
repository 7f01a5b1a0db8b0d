"""Structured logs: one JSON object a line, or plain text on a terminal."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any

from depthwatch_service.settings import Settings

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class _Formatter(logging.Formatter):
    def __init__(self, role: str, *, as_json: bool) -> None:
        super().__init__()
        self._role, self._as_json = role, as_json

    def format(self, record: logging.LogRecord) -> str:
        facts: dict[str, Any] = {name: value for name, value in vars(record).items() if name not in _BUILT_IN}
        moment, level = datetime.fromtimestamp(record.created, UTC), record.levelname.lower()
        trace = self.formatException(record.exc_info) if record.exc_info else None
        if self._as_json:
            line = {"time": moment.isoformat(timespec="milliseconds"), "level": level, "role": self._role}
            line |= {"message": record.getMessage(), **facts, **({"exception": trace} if trace else {})}
            return json.dumps(line, default=str)
        # repr keeps users' text from starting a line or moving the cursor.
        shown = "".join(f" {name}={value!r}" for name, value in facts.items())
        text = f"{moment.astimezone():%H:%M:%S} {level:<7} {self._role:<6} {record.getMessage()}{shown}"
        return f"{text}\n{trace}" if trace else text


def configure_logs(settings: Settings, role: str) -> None:
    """Send this process's logs to standard error."""
    as_json = settings.log_format == "json" or (settings.log_format == "auto" and not sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(role, as_json=as_json))
    # Libraries stay at warnings whatever the level: below that they log headers and addresses.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger(__package__).setLevel(settings.log_level.upper())
