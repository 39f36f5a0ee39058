"""The saved pages, in a browser."""

import pretty_midi
import pytest
from playwright.sync_api import expect

import gpualign as ga
from gpualign.display.page import lists
from tests.cli.conftest import HOSTILE, MATCH, QUERY
from tests.melodies import EXAMPLES

PHONE = 360
LISTEN = """() => {
    window.heard = [];
    OscillatorNode.prototype.stop = function () { heard.push(this.frequency.value) };
}"""


@pytest.fixture
def page_of(run, tmp_path, open_page):
    def opened(*words, width=1280):
        assert run(*words, "--html", tmp_path / "page.html").exit_code == 0
        return open_page(tmp_path / "page.html", width)

    return opened


def test_a_hit_opens_to_notation_and_then_to_the_piano_roll(page_of, corpus):
    page = page_of("batch", corpus, QUERY)
    assert page.locator("summary .match").all_inner_texts() == ["query.mid", HOSTILE]
    assert not page.locator("img").count()

    hit = page.locator(".entry").last
    note = hit.locator(".note").first
    assert not note.is_visible()
    hit.locator("summary").click()
    assert note.is_visible()
    legend = hit.locator(".legend i").evaluate_all("all => all.map(i => i.style.backgroundColor)")
    notes = hit.locator(".notehead").evaluate_all("all => all.map(g => getComputedStyle(g).fill)")
    assert set(legend) == set(notes)
    hit.get_by_text("Piano roll").click()
    assert not note.is_visible()
    assert hit.get_by_label("Piano roll").locator("svg").first.is_visible()


def test_playback_follows_the_notes_seeks_and_stops(page_of):
    page = page_of("compare", QUERY, MATCH)
    playhead, playing = page.locator(".playhead"), page.locator(".play[aria-pressed=true]")
    page.evaluate(LISTEN)
    page.get_by_label("Play query.mid").click()
    assert page.evaluate("heard[0]") == pytest.approx(pretty_midi.note_number_to_hz(67))
    start = playhead.get_attribute("style")
    expect(playhead).not_to_have_attribute("style", start)

    page.get_by_label("Play Together").click()
    assert playing.all_inner_texts() == ["Together"]
    top = playhead.bounding_box()["y"]
    page.get_by_label("Position").fill("0.9")
    assert playhead.bounding_box()["y"] > top + 100
    page.get_by_text("Stop").click()
    assert (playing.count(), playhead.count()) == (0, 0)

    page.locator(".wide .k30 .notehead").last.dispatch_event("click")
    assert playing.count() == 1
    page.locator("summary").click()
    expect(playing).to_have_count(0)


def test_an_excerpt_shows_its_title_and_its_place(page_of):
    page = page_of(
        "batch", EXAMPLES / "tunes.abc", "G4:1/2 A:1/2 G:1/2 F:1/2 E C G4:1/2 A:1/2 G:1/2 F:1/2 E C"
    )
    hit = ga.search(
        EXAMPLES / "tunes.abc", page.locator("h2").inner_text().removeprefix("Query: ")
    )[0]
    line = page.locator("summary").first
    assert line.locator(".title").inner_text() == hit.title
    assert f"bars {hit.first_bar}–{hit.last_bar}" in line.inner_text()
    piece, match = (line.locator(each).bounding_box() for each in (".piece", ".piece i"))
    assert (match["x"] - piece["x"]) / piece["width"] == pytest.approx(0.5, abs=0.05)


def test_many_queries_make_an_index_that_can_be_filtered(page_of, monkeypatch):
    monkeypatch.setattr(lists, "BYTES_UNPACKED", 0)
    page = page_of("batch", EXAMPLES / "corpus", EXAMPLES / "corpus" / "hymns", "--top", 3)
    assert page.locator("summary:visible").count() == 6
    page.get_by_label("Filter").fill("COUNTY star")
    expect(page.locator(".entry:visible .match")).to_contain_text(["star-of-the-county-down"])
    page.locator(".entry:visible summary").first.click()
    expect(page.locator(".note:visible").first).to_be_visible()


def test_a_page_stays_within_its_size_and_keeps_the_best_of_each_query(tmp_path, monkeypatch):
    monkeypatch.setattr(lists, "BYTES_UNPACKED", 0)
    monkeypatch.setattr(lists, "BYTES_WITH_FIGURES", 150_000)
    monkeypatch.setattr(lists, "MOST_BYTES", 200_000)
    rankings = ga.search_many(EXAMPLES / "corpus", EXAMPLES / "corpus" / "hymns", top=30)
    ga.save(rankings, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert len(page.encode()) < 230_000
    assert "of 180 results" in page
    assert all(
        "data-packed" in each.split("</details>")[0]
        for each in page.split('<details class="section">')[1:]
    )


def test_the_entries_of_a_canon_are_listed_by_bar(page_of):
    theme = ga.load(EXAMPLES / "canon.abc")[:8]
    typed = " ".join(f"{pitch}:{length}" for pitch, length in theme.notes)
    page, found = (
        page_of("find", EXAMPLES / "canon.abc", typed),
        ga.find(EXAMPLES / "canon.abc", theme),
    )
    assert len(found) > 1
    assert page.locator(".title").all_inner_texts() == [
        f"Bar {each.first_bar}, beat 1" for each in found
    ]
    assert page.locator(".system:visible").count() == len(found)


def test_families_have_names_colours_and_neighbours(page_of):
    page = page_of("cluster", EXAMPLES / "tunes.abc", "--groups", 14)
    colours = page.locator("summary .swatch").evaluate_all(
        "all => all.map(i => i.style.background)"
    )
    assert len(set(colours)) == len(colours) > 6
    assert "Greensleeves" in " ".join(page.locator(".map span:visible").all_inner_texts())
    dot = page.locator('.map a[data-name^="Greensleeves ("]').first
    dot.dispatch_event("click")
    expect(page.locator(".member:target .near a").first).to_be_visible()
    assert "Child" in page.locator(".member:target .near").inner_text()


@pytest.mark.parametrize("method", ["sequence", "tree"])
def test_each_page_fits_a_phone_and_keeps_names_as_text(page_of, corpus, method):
    for words in [
        ("batch", corpus, corpus),
        ("compare", QUERY, corpus / HOSTILE),
        ("motifs", corpus / HOSTILE),
        ("cluster", corpus),
    ]:
        page = page_of(*words, "--method", method, width=PHONE)
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        expect(page.locator("svg:visible").first).to_be_visible()
        assert HOSTILE in page.locator("body").text_content()
        assert not page.locator("img").count()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE
        assert all(each.bounding_box()["height"] < 25 for each in page.locator(".scores b").all())
