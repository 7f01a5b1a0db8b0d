"""Refusals that carry their HTTP status. Bad input is the library's `InputError`, which is 422."""


class Problem(Exception):
    """A request that cannot be served. With `retry_after` (seconds), the same request may succeed later."""

    def __init__(self, status: int, detail: str, *, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.retry_after = retry_after


class Unavailable(Problem):
    """Redis is away, still loading or full."""

    def __init__(self, detail: str) -> None:
        super().__init__(503, detail, retry_after=1)


class NoSuchStream(Problem):
    """The stream was never created, or has been deleted."""

    def __init__(self, name: str) -> None:
        super().__init__(404, f"there is no stream named {name!r}")


def check_limit(amount: int, limit: int, *, of: str, setting: str) -> None:
    """Refuse an amount past one of the operator's limits, naming the setting."""
    if amount > limit:
        raise Problem(413, f"{amount:,} {of} is past the limit of {limit:,} (DEPTHWATCH_{setting.upper()})")
