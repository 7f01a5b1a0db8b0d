"""Whether, and when, to try a delivery again."""

import random
from email.utils import parsedate_to_datetime

_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0
_LONGEST_RETRY_AFTER_SECONDS = 3600.0
_TRIES_WHEN_REFUSED = 3


def pause_before_retry(tries: int, status: int | None, retry_after: str | None, now: float) -> float | None:
    """Return the seconds to wait after `tries` failures, or None to give up. No answer has no `status`.

    A receiver that is down or busy is waited for. One that refuses the message gets a few tries, so that
    one message cannot hold up those behind it.
    """
    refused = status is not None and status < 500 and status not in (408, 425, 429)
    if refused and tries >= _TRIES_WHEN_REFUSED:
        return None
    backoff = min(_FIRST_PAUSE_SECONDS * 2.0 ** min(tries - 1, 30), _LONGEST_PAUSE_SECONDS)
    asked = min(_seconds_asked(retry_after, now), _LONGEST_RETRY_AFTER_SECONDS)
    return max(backoff * random.uniform(0.5, 1.0), asked)


def _seconds_asked(retry_after: str | None, now: float) -> float:
    if retry_after is None:
        return 0.0
    try:
        return (
            float(retry_after)
            if retry_after.isdecimal()
            else parsedate_to_datetime(retry_after).timestamp() - now
        )
    except (ValueError, OverflowError):
        return 0.0
