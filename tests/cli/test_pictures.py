import json
import os
import shutil
from xml.etree import ElementTree

import pretty_midi
import pytest

import gpualign as ga
from tests.melodies import EXAMPLES

QUERY, MATCH = EXAMPLES / "query.mid", EXAMPLES / "corpus" / "dances" / "greensleeves-jig.mid"
HOSTILE = "<img src=x onerror=\"document.title='run'\">'$x^$&amp;.mid"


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
    """Opens a file offline. Any error, or request for another file, fails the test."""
    problems = []

    def opened(path):
        page = browser.new_context(offline=True).new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on(
            "request", lambda r: r.url.startswith((path.as_uri(), "data:")) or problems.append(r)
        )
        page.goto(path.as_uri())
        return page

    yield opened
    assert not problems


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus").mkdir()
    shutil.copy(MATCH, tmp_path / "corpus" / HOSTILE)
    shutil.copy(QUERY, tmp_path / "corpus")
    return tmp_path / "corpus"


def test_a_hit_opens_to_its_trace_and_plays(run, corpus, tmp_path, open_page):
    assert run("batch", corpus, QUERY, "--html", tmp_path / "page.html").exit_code == 0
    page = open_page(tmp_path / "page.html")
    assert page.locator("summary .match").all_inner_texts() == ["query.mid", HOSTILE]
    assert not page.locator("img").count()

    hit = page.locator("details").last
    assert not hit.locator("svg").is_visible()
    hit.locator("summary").click()
    assert hit.locator("svg").is_visible()
    assert f"b: {HOSTILE}" in hit.locator("svg").text_content()

    page.evaluate("""() => {
        window.heard = [];
        OscillatorNode.prototype.stop = function () { heard.push(this.frequency.value) };
    }""")
    hit.get_by_text("Play a").click()
    assert page.evaluate("heard[0]") == pytest.approx(pretty_midi.note_number_to_hz(67))
    hit.get_by_text("Play together").click()
    assert page.locator("[aria-pressed=true]").all_inner_texts() == ["Play together"]


@pytest.mark.parametrize("method", ["sequence", "tree"])
def test_the_other_pages_draw_and_keep_names_as_text(run, corpus, tmp_path, open_page, method):
    for words in [
        ("compare", QUERY, corpus / HOSTILE),
        ("motifs", corpus / HOSTILE),
        ("cluster", corpus),
    ]:
        path = tmp_path / f"{words[0]}.html"
        assert run(*words, "--method", method, "--html", path).exit_code == 0
        page = open_page(path)
        assert page.locator("svg").first.is_visible()
        assert HOSTILE in page.locator("body").text_content()
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")


@pytest.mark.parametrize(
    ("suffix", "opening"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_plots_take_their_format_from_their_name(run, corpus, tmp_path, suffix, opening):
    path = tmp_path / f"plot.{suffix}"
    for words in [
        ("compare", QUERY, corpus / HOSTILE, "--plot"),
        ("cluster", EXAMPLES / "tunes.abc", "--map"),
    ]:
        assert run(*words, path).exit_code == 0
        assert path.read_bytes().startswith(opening)
        path.unlink()
    assert ".png, .svg or .pdf" in run("compare", QUERY, MATCH, "--plot", tmp_path / "a.bmp").stderr


@pytest.mark.parametrize(
    "options", [{}, {"mode": "local", "model": "paper"}, {"method": "tree"}, {"method": "string"}]
)
def test_an_alignment_draws_itself_in_a_notebook(options):
    lone, other = ga.Melody.from_notes([(60, 1)]), ga.Melody.from_notes([(61, 9)])
    for pair in [(QUERY, MATCH), (lone, other)]:
        alignment = ga.align(*pair, **options)
        assert f"{alignment.similarity:.3f}" in "".join(
            ElementTree.fromstring(alignment._repr_svg_()).itertext()
        )
        assert ga.plot(alignment).axes[0].collections


@pytest.mark.parametrize("method", ["sequence", "tree"])
def test_compare_prints_steps_that_sum_to_the_distance(run, method):
    record = json.loads(run("compare", QUERY, MATCH, "--method", method, "--format", "json").stdout)
    assert sum(step["cost"] for step in record["steps"]) == pytest.approx(record["distance"])
    assert (
        f"distance {record['distance']:.6g}"
        in run("compare", QUERY, MATCH, "--method", method).stdout
    )


def test_linked_notes_sound_together_in_the_midi_file(run, tmp_path):
    words = "C4:2 E4:2 G4:2 C5:4", "D4:1/2 D4:1/2 F#4 C5:1/2 A4 D5:2", "--mode", "within"
    assert run("compare", *words, "--midi", tmp_path / "pair.mid").exit_code == 0
    upper, lower = pretty_midi.PrettyMIDI(str(tmp_path / "pair.mid")).instruments
    assert [note.pitch for note in upper.notes] == [62, 66, 69, 74]
    assert {(n.start, n.pitch) for n in upper.notes} < {(n.start, n.pitch) for n in lower.notes}
