"""Which events a receiver gets, and in what form."""

import base64
import hashlib
import hmac
import html
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any

import orjson

from depthwatch_service.settings import Webhook
from depthwatch_service.store.events import Event

# To a receiver, an alarm that outlasts its stream's mute opens when the mute ends.
_TYPES = {"alarm.opened": "alarm.opened", "alarm.unmuted": "alarm.opened", "alarm.resolved": "alarm.resolved"}


@dataclass(frozen=True, slots=True)
class Notice:
    """One message for one receiver. Its id is the same at every attempt, from any worker."""

    id: str
    type: str
    alarm: str
    body: bytes


def notice_for(receiver: Webhook, event: Event) -> Notice | None:
    """Return what to send for an event, if anything."""
    kind = _TYPES.get(event.type)
    if kind is None or not any(fnmatchcase(event.stream, pattern) for pattern in receiver.streams):
        return None
    alarm = orjson.loads(event.data)
    if alarm["muted"]:
        return None
    if receiver.format == "slack":
        payload = _for_slack(alarm)
    else:
        payload = {
            "type": kind,
            "timestamp": datetime.fromtimestamp(event.time, UTC).isoformat(),
            "data": alarm,
        }
    digest = hashlib.sha256(f"{kind} {alarm['id']}".encode()).hexdigest()
    return Notice(f"msg_{digest[:32]}", kind, alarm["id"], orjson.dumps(payload))


def _for_slack(alarm: dict[str, Any]) -> dict[str, Any]:
    if alarm["status"] == "open":
        text = f"Alarm on {alarm['stream']} at row {alarm['row']}: {alarm['summary']}"
    else:
        ending = f"at row {alarm['resolved_row']} ({alarm['resolution']})"
        text = f"Resolved on {alarm['stream']} {ending}: {alarm['summary']}"
    # Unescaped, a column named <!channel> would page everyone.
    return {"text": html.escape(text, quote=False), "mrkdwn": False}


def headers_for(receiver: Webhook, notice: Notice, now: float) -> dict[str, str]:
    """Return the receiver's own headers and those of Standard Webhooks, signed if it has a secret."""
    headers = {"content-type": "application/json", "user-agent": "depthwatch"}
    headers |= {name.lower(): value.get_secret_value() for name, value in receiver.headers.items()}
    headers |= {"webhook-id": notice.id, "webhook-timestamp": str(int(now))}
    if key := receiver.signing_key():
        signature = hmac.digest(key, f"{notice.id}.{int(now)}.".encode() + notice.body, "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
    return headers
