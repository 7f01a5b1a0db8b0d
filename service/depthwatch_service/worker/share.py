"""Which partitions a worker looks after, so that a stream's monitor stays in one worker's cache."""

from collections.abc import Sequence


class Share:
    """One worker's partitions. They are only a preference: any worker may take any turn."""

    def __init__(self, partitions: Sequence[str], name: str) -> None:
        self._partitions, self._name = partitions, name
        self._own = set(partitions)

    def __contains__(self, partition: str) -> bool:
        return partition in self._own

    def divide_among(self, workers: Sequence[str]) -> None:
        """Deal the partitions out. Workers beyond their number double up."""
        names = sorted({*workers, self._name})
        hands = min(len(names), len(self._partitions))
        self._own = set(self._partitions[names.index(self._name) % hands :: hands])
