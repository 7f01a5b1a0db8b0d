import pytest

from tests.dashboard.browsing import DESKTOP, Visit, chromium


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def desktop(browser):
    """One profile for most pages, so that the chart library is fetched and compiled once."""
    return browser.new_context(**DESKTOP)


@pytest.fixture
def visit(browser, desktop):
    """Open an address. The test fails on a script error, a policy violation or a call to another host."""
    visits = []

    def open_page(address, **options):
        opened = Visit(browser.new_context(**options) if options else desktop)
        visits.append((opened, address))
        opened.page.goto(address)
        return opened.page

    yield open_page
    for opened, _ in visits:
        opened.page.close()
    for opened, address in visits:
        assert opened.faults == []
        assert opened.hosts == ({address.split("/")[2]} if address.startswith("http") else set())
