import pytest

from depthwatch_service.settings import Settings
from depthwatch_service.store import open_store


@pytest.fixture
async def store(redis_url):
    """The store on an empty Redis, for tests that play the part of a worker."""
    async with open_store(Settings(redis_url=redis_url)) as opened:
        yield opened
