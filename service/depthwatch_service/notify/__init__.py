"""Webhooks for opened and resolved alarms, sent by the workers."""

from depthwatch_service.notify.sender import start_senders

__all__ = ["start_senders"]
