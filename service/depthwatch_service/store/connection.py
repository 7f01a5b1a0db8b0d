"""The connection to one Redis or a cluster: checks at start-up, deadlines, and errors as `Unavailable`."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import orjson
from redis import exceptions
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from depthwatch.errors import InputError
from depthwatch_service.problems import Unavailable
from depthwatch_service.settings import Settings
from depthwatch_service.store import keys
from depthwatch_service.store.convoy import Convoy
from depthwatch_service.store.scripts import load_scripts

FORMAT = 1

_DEADLINE_SECONDS = 5.0
_CALLS_AT_ONCE = 64
_AWAY = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    exceptions.ReadOnlyError,
    exceptions.TryAgainError,
    OSError,
)
_PASSING_STATES = ("BUSY ", "MISCONF", "NOGROUP", "NOREPLICAS", "UNBLOCKED", "LOADING")
_Result = TypeVar("_Result")

log = logging.getLogger(__name__)


def _client_options() -> dict[str, Any]:
    # No retries: a script whose reply was lost must not run twice. Deadlines are ours, and cover waiting.
    return {"protocol": 2, "retry": Retry(NoBackoff(), 0), "socket_timeout": None, "max_connections": 4096}


class ScriptCall(NamedTuple):
    """A script of lua/ with its arguments."""

    name: str
    keys: list[str]
    args: dict[str, Any]
    blobs: Sequence[bytes | memoryview] = ()

    def arguments(self) -> tuple[Any, ...]:
        """Return what follows the script in EVAL. Values that are None are left out, so that Lua sees nil."""
        given = {field: value for field, value in self.args.items() if value is not None}
        return len(self.keys), *self.keys, orjson.dumps(given), *self.blobs


Step: TypeAlias = ScriptCall | list[Any]


class Connection:
    """Runs commands and scripts, and knows the partitions."""

    def __init__(self, client: Any, settings: Settings) -> None:
        self.client = client
        self.partitions: list[str] = []
        self.spans_partitions = False
        self._settings = settings
        self._scripts = load_scripts(settings)
        self._convoy: Convoy | None = None
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)

    @classmethod
    async def open(cls, settings: Settings, *, patience: float = 60.0) -> Self:
        """Connect, waiting up to `patience` seconds for Redis, and refuse one that is unsuitable."""
        if settings.redis_url is None:
            raise InputError(
                "set DEPTHWATCH_REDIS_URL, or use `depthwatch serve`, which starts its own Redis"
            )
        url, started, told = settings.redis_url.get_secret_value(), time.monotonic(), False
        try:
            connection = cls(Redis.from_url(url, **_client_options()), settings)
        except ValueError:
            raise InputError(
                "DEPTHWATCH_REDIS_URL must be a redis://, rediss:// or unix:// address"
            ) from None
        while True:
            try:
                await connection._inspect(url)
                await connection.prepare()
                connection.spans_partitions = await connection.call(connection._can_span_partitions)
                return connection
            except Unavailable as error:
                waited, cause = time.monotonic() - started, error.__cause__
                hopeless = isinstance(cause, exceptions.AuthenticationError)
                if hopeless or (waited > patience and not isinstance(cause, exceptions.BusyLoadingError)):
                    await connection.close()
                    raise InputError(f"cannot use Redis: {cause or 'it does not answer'}") from None
                if waited > 2 and not told:
                    log.warning("waiting for Redis", extra={"reason": str(cause)})
                    told = True
                await asyncio.sleep(0.1)
            except BaseException:
                await connection.close()
                raise

    async def _inspect(self, url: str) -> None:
        if isinstance(self.client, Redis):
            info = await self.call(self.client.info)
            _check_server(info)
            if not info.get("cluster_enabled"):
                # Not on a cluster, where one slow node would hold up the calls to the others.
                self._convoy = Convoy(self.client, seconds=_DEADLINE_SECONDS)
                return
            await self.client.aclose()
            self.client = RedisCluster.from_url(url, **_client_options())
        await self.call(self.client.initialize)
        for node in self.client.get_nodes():
            _check_server(await self.call(self.client.info, target_nodes=node))

    async def _can_span_partitions(self) -> bool:
        """Ask whether one call may touch several: a cluster refuses, and so may a proxy that hides one."""
        try:
            await self.client.eval("return 1", len(self.partitions), *self.partitions)
        except (exceptions.ResponseError, exceptions.RedisClusterException):
            return False
        return True

    async def prepare(self) -> None:
        """Create what an empty Redis lacks. Safe to repeat."""
        wanted = len(self.partitions) or self._settings.partitions
        stored = await self.script("layout", keys.LAYOUT, {"format": FORMAT, "partitions": wanted})
        stored_format, partitions = map(int, stored)
        if stored_format > FORMAT:
            raise InputError(f"the stored data have format {stored_format}, which needs a later depthwatch")
        self.partitions = keys.partition_keys(partitions)
        await self.on_each_partition("groups", {})

    def partition_of(self, name: str) -> str:
        """Return the key of the partition that a stream lives in."""
        return self.partitions[keys.partition_index(name, len(self.partitions))]

    async def call(
        self, command: Callable[..., Awaitable[_Result]], *args: Any, takes_slot: bool = True, **options: Any
    ) -> _Result:
        """Run one of the client's methods. A `block` option, in milliseconds, extends the deadline."""
        block = options.get("block")
        try:
            async with asyncio.timeout(_DEADLINE_SECONDS + (block or 0) / 1000):
                if block or not takes_slot:
                    return await command(*args, **options)
                async with self._slots:
                    return await command(*args, **options)
        except exceptions.OutOfMemoryError as error:
            raise Unavailable("Redis is out of memory; delete streams or lower their retention") from error
        except _AWAY as error:
            raise Unavailable("Redis is not available") from error
        except exceptions.ResponseError as error:
            if any(state in str(error) for state in _PASSING_STATES):
                raise Unavailable("Redis is not taking this command at present") from error
            raise

    async def script(self, name: str, key: str, args: dict[str, Any], *blobs: bytes | memoryview) -> Any:
        """Run a script of lua/ on one key."""
        return await self.run(ScriptCall(name, [key], args, blobs))

    async def run(self, call: ScriptCall, *, small: bool = False) -> Any:
        """Run a script, sending its source only if Redis does not have it. `small` ones may share a trip."""
        script, convoy = self._scripts[call.name], self._convoy if small else None
        execute = partial(self.call, (convoy or self.client).execute_command, takes_slot=convoy is None)
        try:
            return await execute("EVALSHA", script.sha, *call.arguments())
        except exceptions.NoScriptError:
            return await execute("EVAL", script.source, *call.arguments())

    async def in_one_trip(self, steps: Sequence[Step], *, block: int) -> Any:
        """Run scripts and plain commands, which may wait `block` ms in all, and return the last reply.

        The last step is a script. If Redis has forgotten one, the scripts run again: they must allow that.
        """

        async def run(**_: int) -> Any:
            pipeline = self.client.pipeline(transaction=False)
            for step in steps:
                if isinstance(step, ScriptCall):
                    pipeline.execute_command("EVALSHA", self._scripts[step.name].sha, *step.arguments())
                else:
                    pipeline.execute_command(*step)
            return await pipeline.execute()

        try:
            replies = await self.call(run, block=block)
        except exceptions.NoScriptError:
            replies = [await self.run(step) for step in steps if isinstance(step, ScriptCall)]
        return replies[-1]

    async def on_stream(
        self, script: str, name: str, args: dict[str, Any], *blobs: bytes | memoryview, small: bool = False
    ) -> Any:
        """Run a script in a stream's partition, with the stream's name among its arguments."""
        call = ScriptCall(script, [self.partition_of(name)], {"name": name, **args}, blobs)
        return await self.run(call, small=small)

    async def on_each_partition(self, script: str, args: dict[str, Any]) -> list[Any]:
        """Run a script in every partition."""
        return await asyncio.gather(*(self.script(script, key, args) for key in self.partitions))

    async def close(self) -> None:
        """Close the connections."""
        await self.client.aclose()


def _check_server(info: dict[str, Any]) -> None:
    version = str(info["redis_version"])
    if int(version.split(".")[0]) < 7:
        raise InputError(f"Redis 7 or later is needed; this one is {version}")
    policy = info.get("maxmemory_policy", "noeviction")
    if policy != "noeviction":
        raise InputError(
            f"this Redis evicts keys when it is full (maxmemory-policy {policy}), which would lose rows; "
            "set maxmemory-policy to noeviction"
        )
    if info.get("aof_enabled") == 0:
        log.warning("Redis has appendonly off, so a crash of it loses acknowledged rows")
