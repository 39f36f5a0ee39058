import os
import shutil
import signal

import pytest
from click.testing import CliRunner

from gpualign.cli import cli
from tests.melodies import EXAMPLES

QUERY, MATCH = EXAMPLES / "query.mid", EXAMPLES / "corpus" / "dances" / "greensleeves-jig.mid"
HOSTILE = "<img src=x onerror=\"document.title='run'\">'$x^$&amp;.mid"


@pytest.fixture(autouse=True, scope="session")
def _commands_hear_ctrl_c():
    """A shell starts a background job with the signal ignored, and children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def run():
    """Run a command in this process. Any exception but an exit fails the test."""
    return lambda *words: CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def corpus(tmp_path):
    """Two tunes, one of them with markup for a name."""
    (tmp_path / "corpus").mkdir()
    shutil.copy(MATCH, tmp_path / "corpus" / HOSTILE)
    shutil.copy(QUERY, tmp_path / "corpus")
    return tmp_path / "corpus"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens a file offline, or an address. Any error, or request for elsewhere, fails the test."""
    problems, contexts = [], []

    def opened(place, width=1280):
        address = place if isinstance(place, str) else place.as_uri()
        viewport = {"width": width, "height": 800}
        contexts.append(browser.new_context(offline=address != place, viewport=viewport))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        # The browser logs each query that the server refuses.
        page.on(
            "console",
            lambda m: m.type == "error" and "status of 4" not in m.text and problems.append(m.text),
        )
        page.on("request", lambda r: r.url.startswith((address, "data:")) or problems.append(r))
        page.goto(address)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not problems
