import pytest

from tests.dashboard.browsing import Visit, chromium


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Open an address. The test fails on a script error, a policy violation or a call to another host."""
    visits = []

    def open_page(address, **options):
        visits.append((opened := Visit(browser, **options), address))
        opened.page.goto(address)
        return opened.page

    yield open_page
    for opened, _ in visits:
        opened.context.close()
    for opened, address in visits:
        assert opened.faults == []
        assert opened.hosts == ({address.split("/")[2]} if address.startswith("http") else set())
