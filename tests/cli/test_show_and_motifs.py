import copy
import json

import mido
import pytest

import gpualign as ga
from tests.melodies import EXAMPLES

QUERY = EXAMPLES / "query.mid"


def records(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", ["copy.csv", "copy.mid", "copy.musicxml"])
def test_what_show_writes_reads_back_the_same(run, tmp_path, name):
    for source in (QUERY, "C4:1/3 D:1/3 E:1/3 r:1/4 G:3/4 C5:2"):
        assert run("show", source, "-o", tmp_path / name).exit_code == 0
        notes = [
            [(row["onset"], row["duration"], row["pitch"]) for row in records(shown)]
            for shown in (
                run("show", each, "--format", "json") for each in (source, tmp_path / name)
            )
        ]
        assert notes[0] == notes[1]


def test_show_describes_the_melody_and_draws_its_tree(run):
    assert "G minor, as signed" in run("show", QUERY).stdout
    assert "D major, as given" in run("show", QUERY, "--key", "D").stdout
    assert (
        "((Bb4 Bb4 C5) (D5 (D5 Eb5) D5))"
        in run("show", QUERY, "--tree", "--labels", "pitch").stdout
    )


def test_motifs_finds_the_delayed_entry_of_a_canon(run):
    best = records(run("motifs", EXAMPLES / "canon.abc", "--format", "json"))[0]
    assert abs(best["b_first_bar"] - best["a_first_bar"]) == 2
    assert best["a_last_bar"] - best["a_first_bar"] == 7


@pytest.mark.parametrize("tracks", [1, 2])
def test_motifs_finds_a_canon_in_midi_with_no_meter(run, tmp_path, tracks):
    midi = ga.load(EXAMPLES / "corpus" / "songs" / "frere-jacques.mid").to_pretty_midi()
    leader, delay = midi.instruments[0], midi.tick_to_time(8 * midi.resolution)
    follower = copy.deepcopy(leader)
    for note in follower.notes:
        note.start, note.end, note.pitch = note.start + delay, note.end + delay, note.pitch - 12
    if tracks == 1:
        leader.notes += follower.notes
    else:
        midi.instruments.append(follower)
    midi.write(path := str(tmp_path / "canon.mid"))
    file = mido.MidiFile(path)
    file.tracks[0] = mido.MidiTrack(e for e in file.tracks[0] if e.type != "time_signature")
    file.save(path)
    best = records(run("motifs", path, "--format", "json"))[0]
    assert (best["a_first_bar"], best["b_first_bar"], best["transposition"]) == (1, 3, -12)


@pytest.mark.parametrize("model", ["variants", "paper"])
def test_motifs_finds_the_return_of_a_theme(run, model):
    theme = next((EXAMPLES / "mozart").glob("*.abc"))
    melody = ga.load(theme)
    found = records(run("motifs", theme, "--format", "json", "--model", model))
    last_bar = melody.bars_at(melody.onsets[-1] - 1)
    assert any(each["a_first_bar"] == 1 and each["b_last_bar"] == last_bar for each in found)


def test_motifs_lists_tree_motives_with_their_bars(run):
    typed = "C4 D E C G:4 A:2 B:2 C4 D E C"
    found = records(run("motifs", typed, "--method", "tree", "--format", "json"))
    assert [(each["motive"], each["first_bar"]) for each in found] == [(1, 1), (1, 4)]


def test_show_lists_the_lines_and_spells_notes_as_written(run, tmp_path):
    bars = "".join(f"={bar}\t={bar}\n2C#\t2g#\n2GG#\t2b#\n" for bar in range(7, 11))
    head = '**kern\t**kern\n*I"Cello\t*I"Soprano\n*M4/4\t*M4/4\n'
    (tmp_path / "duet.krn").write_text(f"{head}{bars}*-\t*-\n")
    shown = run("show", tmp_path / "duet.krn").stdout
    assert "2. part 2 'Cello': 8 notes and rests in bars 7–10" in shown
    assert "G#4" in shown
    assert "B#4" in run("show", tmp_path / "duet.krn", "--tree").stdout


def test_one_tune_of_a_book_is_parsed_alone(run, monkeypatch):
    from gpualign.io.abc import read

    parse, parsed = read._score_in, []
    monkeypatch.setattr(read, "_score_in", lambda *tune: parsed.append(tune) or parse(*tune))
    assert "tunes.abc#2" in run("show", EXAMPLES / "tunes.abc#2").stdout
    assert len(parsed) == 1
    assert "there is no tune 999" in run("show", EXAMPLES / "tunes.abc#999").stderr
