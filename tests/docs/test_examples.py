"""The manual's examples work.

A page runs top to bottom in one folder and one namespace: every `python` block, and the blocks marked
`sh test` or `js test`. localhost:8000 stands for the tests' own service.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh test|js test)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(ROOT))


def run_in_browser(code, service):
    """Run a script on one of the service's pages, and wait until it logs something."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{service.url}/healthz")
        with page.expect_console_message(lambda message: message.type == "log", timeout=120_000) as logged:
            page.evaluate(f"async () => {{ {code} }}")
        assert "undefined" not in logged.value.text


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name)
def test_a_pages_examples_run(page, service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DEPTHWATCH_URL", service.url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    text = page.read_text("utf-8").replace("localhost:8000", f"127.0.0.1:{service.port}")
    before = {stream["name"] for stream in service.items("/streams")}
    namespace = {"__name__": "__main__"}
    try:
        for block in BLOCK.finditer(text):
            language, code = block.groups()
            if language == "python":
                lines_above = "\n" * text.count("\n", 0, block.start(2))
                exec(compile(lines_above + code, str(page), "exec"), namespace)
            elif language == "sh test":
                strict = 'curl() { command curl --fail-with-body -sS "$@"; }\n' + code
                done = subprocess.run(
                    ["bash", "-eo", "pipefail", "-c", strict], capture_output=True, text=True
                )
                assert done.returncode == 0, f"{code}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
            else:
                run_in_browser(code, service)
    finally:
        for stream in {stream["name"] for stream in service.items("/streams")} - before:
            service.http.delete(f"/v1/streams/{stream}")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_between_pages_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], path
