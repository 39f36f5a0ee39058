import json
from xml.etree import ElementTree

import pretty_midi
import pytest

import gpualign as ga
from tests.cli.conftest import HOSTILE, MATCH, QUERY
from tests.melodies import EXAMPLES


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


def test_compare_and_show_write_notation(run, corpus, tmp_path):
    for words in [("compare", QUERY, corpus / HOSTILE), ("show", corpus / HOSTILE)]:
        assert run(*words, "-o", tmp_path / "staff.svg").exit_code == 0
        svg = ElementTree.parse(tmp_path / "staff.svg").getroot()
        assert svg.findall(".//*[@class='notehead']")
        assert HOSTILE in "".join(svg.itertext())
    assert "cannot write a .svg" in run("batch", corpus, QUERY, "-o", tmp_path / "a.svg").stderr


def test_a_notebook_shows_notation_first_and_the_piano_roll_below():
    notation, _, roll = ga.compare(QUERY, MATCH)._repr_html_().partition("Piano roll")
    assert "notehead" in notation
    assert "<svg" in roll


def test_a_long_piano_roll_wraps_with_linked_notes_in_line():
    tune = ga.Melody.from_notes([(60 + n * n % 11, 1 + n % 2) for n in range(200)])
    rows = ga.align(tune, tune[20:]).pictures(600)
    assert len(rows) > 4
    assert len({(row.width, row.pixels) for row in rows}) == 1
    assert all(
        x == other
        for row in rows
        for lines in row.lines.values()
        for x, y, other, z in lines
        if y != z
    )
    assert len(ga.plot(ga.align(tune, tune)).axes) > 2
