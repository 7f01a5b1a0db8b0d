"""Assemble the Lua files: a script's flags, the operator's limits, the parts that it uses, its body."""

import hashlib
import re
from dataclasses import dataclass
from importlib.resources import files

from depthwatch_service.settings import Settings

RATE_MS = 30_000
DELAY_BUCKETS_MS = (5, 10, 25, 50, 100, 250, 1_000, 5_000, 30_000, 300_000)

_USES = re.compile(r"^-- uses: (.*)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Script:
    """A script's source, and the name that Redis knows it by."""

    source: str
    sha: str


def load_scripts(settings: Settings) -> dict[str, Script]:
    """Return the scripts by name. Files that start with an underscore are parts."""
    texts = {
        path.name.removesuffix(".lua"): path.read_text("utf-8")
        for path in (files(__package__) / "lua").iterdir()
    }
    limits = (
        f"local LIMITS = {{events = {settings.retention_events}, batch_keys = {settings.idempotency_keys}, "
        f"buffer_bytes = {settings.max_buffer_bytes:d}, history_bytes = {settings.max_history_bytes:d}, "
        f"rate_ms = {RATE_MS}, delay_ms = {{{', '.join(map(str, DELAY_BUCKETS_MS))}}}}}"
    )
    scripts = {}
    for name, text in texts.items():
        if name.startswith("_"):
            continue
        flags, body = text.split("\n", 1)
        parts = ["base", *" ".join(_USES.findall(body)).split()]
        source = "\n".join([flags, limits, *(texts[f"_{part}"] for part in parts), body])
        scripts[name] = Script(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest())
    return scripts
