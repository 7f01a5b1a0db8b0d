"""Where things live in Redis. The keys below a partition's are named in lua/."""

from binascii import crc32, crc_hqx
from itertools import count

LAYOUT = "depthwatch:layout"
WORKERS = "depthwatch:workers"
_CLUSTER_SLOTS = 16_384


def partition_keys(partitions: int) -> list[str]:
    """Return one key prefix per partition, with hash tags spread evenly over a cluster's slots."""
    return [f"depthwatch:{{{_tag(index, partitions)}}}" for index in range(partitions)]


def _tag(index: int, partitions: int) -> str:
    tags = (f"{index}.{attempt}" for attempt in count())
    return next(tag for tag in tags if _slot(tag) * partitions // _CLUSTER_SLOTS == index)


def _slot(tag: str) -> int:
    return crc_hqx(tag.encode(), 0) % _CLUSTER_SLOTS


def partition_index(name: str, partitions: int) -> int:
    """Return the partition that a stream lives in."""
    return crc32(name.encode()) % partitions


def stream_key(partition: str, name: str, part: str | None = None) -> str:
    """Return the key of a stream's hash, or of one of its parts. No name holds a slash."""
    return f"{partition}:stream:{name}" + (f"/{part}" if part else "")


def receiver_key(name: str) -> str:
    """Return the key of a webhook receiver's hash."""
    return f"depthwatch:receiver:{{{name}}}"
