"""Which partitions a worker looks after, so that a stream's monitor stays in one worker's cache."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress


class Share:
    """One worker's partitions. They are only a preference: any worker may take any turn."""

    def __init__(self, partitions: Sequence[str], name: str) -> None:
        self._partitions, self._name = partitions, name
        self._own = set(partitions)
        self._busy: set[str] = set()
        self._spare_time = asyncio.Event()
        self._spare_time.set()

    def __contains__(self, partition: str) -> bool:
        return partition in self._own

    def divide_among(self, workers: Sequence[str]) -> None:
        """Deal the partitions out. Workers beyond their number double up."""
        names = sorted({*workers, self._name})
        hands = min(len(names), len(self._partitions))
        self._own = set(self._partitions[names.index(self._name) % hands :: hands])

    def note(self, partition: str, *, busy: bool) -> None:
        """Record whether this worker has turns to do in a partition."""
        if busy and partition in self._own:
            self._busy.add(partition)
            self._spare_time.clear()
            return
        self._busy.discard(partition)
        if not self._busy:
            self._spare_time.set()

    async def has_spare_time(self, *, within: float) -> bool:
        """Wait up to `within` seconds for a moment without work of this worker's own."""
        with suppress(TimeoutError):
            async with asyncio.timeout(within):
                return await self._spare_time.wait()
        return False
