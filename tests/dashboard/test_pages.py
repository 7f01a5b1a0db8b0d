"""How the pages and their files are served."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import button


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_pages_have_a_strict_policy(service, path):
    policy = service.http.get(path).headers["content-security-policy"]
    directives = dict(directive.split(" ", 1) for directive in policy.split("; "))
    assert directives["default-src"] == directives["frame-ancestors"] == "'none'"
    assert directives["script-src"] == directives["connect-src"] == "'self'"
    assert "unsafe" not in policy


def test_the_chart_library_is_compressed_and_not_sent_twice(service):
    path = "/assets/plotly/plotly.min.js"
    first = service.http.get(path)
    assert first.num_bytes_downloaded < len(first.content) / 2
    assert service.http.get(path, headers={"if-none-match": first.headers["etag"]}).status_code == 304


def test_the_api_reference_works_with_local_files_alone(service, visit):
    page = visit(f"{service.url}/docs")
    page.get_by_text("List Streams", exact=True).click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"items"')
