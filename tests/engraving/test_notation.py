import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import gpualign as ga
from gpualign.engraving.musicxml import musicxml_bytes
from gpualign.engraving.rhythm import Beam, values_in_bar
from gpualign.engraving.synopsis import COLOURS, Synopsis
from tests.melodies import EXAMPLES

METERS = ["4/4", "3/4", "2/2", "6/8", "9/8", "12/8", "5/8", "7/8", "3/2", "6/4", "1/64", "11/16"]
TICKS = st.sampled_from([48, 24, 12, 16, 72, 36, 8, 96, 32]) | st.integers(1, 500)


@st.composite
def melodies(draw):
    notes = draw(st.lists(st.tuples(st.none() | st.integers(12, 127), TICKS), max_size=25))
    notes = [(60, draw(TICKS)), *notes, (67, draw(TICKS))]
    meter = draw(st.none() | st.sampled_from(METERS))
    pickup = draw(st.sampled_from([0, 0.5, 1 / 3])) if meter else 0
    return ga.Melody.from_notes([(p, n / 48) for p, n in notes], meter=meter, pickup=pickup)


def rhythm(meter, *ticks):
    """As in "4. 8~4", with brackets for beams and the count of a tuplet after a slash."""
    edges = tuple(accumulate(ticks, initial=0))
    values = values_in_bar(*map(int, meter.split("/")), edges, (False,) * len(ticks))
    beams = [None, *({g for g in v.groups if isinstance(g, Beam)} for v in values), None]
    words = (
        ("~" if n and value.note == values[n - 1].note else " ")
        + "[" * bool(beams[n + 1] and beams[n + 1] != beams[n])
        + f"{4 * 2.0**value.flags:g}{'.' * value.dots}"
        + (f"/{value.tuplet.actual}" if value.tuplet else "")
        + "]" * bool(beams[n + 1] and beams[n + 1] != beams[n + 2])
        for n, value in enumerate(values)
    )
    return "".join(words).strip()


def staves(svg):
    """For each staff, the (system, x, colour) of each note that is struck."""
    found = [[], []]
    for number, system in enumerate(etree.fromstring(svg).xpath("//*[@class='system']")):
        for note in system.xpath(".//*[starts-with(@class, 'note k')]"):
            (staff,) = note.xpath("ancestor::*[@class='staff']")
            x = re.search(r"translate\((\d+)", note[0][0].get("transform"))[1]
            side = len(staff.xpath("preceding-sibling::*[@class='staff']"))
            found[side].append((number, int(x), note.get("color", COLOURS["same note"])))
    return found


def written(melody):
    """The signature, and each note with the accidental that it shows."""
    (staff,) = Synopsis.of(melody).staves
    symbols = [symbol for bar in staff.bars for symbol in bar.symbols if symbol.pitch]
    names = (
        s.pitch.letter + ("bb", "b", "n", "#", "x")[s.pitch.alteration + 2] * s.accidental
        for s in symbols
    )
    return staff.fifths, " ".join(names)


@pytest.mark.parametrize(
    ("meter", "ticks", "expected"),
    [
        ("4/4", (72, 24, 96), "4. 8 2"),
        ("4/4", (48, 96, 48), "4 2 4"),
        ("4/4", (72, 48, 72), "4. 8~8 4."),
        ("4/4", (24, 48, 24, 24, 24, 24, 24), "8 4 8 [8 8 8 8]"),
        ("2/4", (24, 24, 36, 12), "[8 8] [8. 16]"),
        ("3/4", (72, 72), "4. 4."),
        ("6/8", (96, 24, 24), "4.~[8 8 8]"),
        ("6/8", (36, 12, 24, 48, 24), "[8. 16 8] 4 8"),
        ("9/8", (216,), "2.~4."),
        ("5/8", (24,) * 5, "[8 8 8] [8 8]"),
        ("2/4", (16, 16, 16, 32, 16), "[8/3 8/3 8/3] 4/3 8/3"),
        ("4/4", (32, 32, 32, 96), "4/3 4/3 4/3 2"),
        ("2/4", (24, 8, 8, 8, 48), "[8 16/3 16/3 16/3] 4"),
        ("2/4", (10, 9, 10, 9, 10, 48), "[16/5 16/5 16/5 16/5 16/5] 4"),
        ("2/4", (64, 16, 16), "4~[8/3 8/3 8/3]"),
    ],
)
def test_rhythms_are_written_as_their_meter_asks(meter, ticks, expected):
    assert rhythm(meter, *ticks) == expected


def test_accidentals_follow_the_signature_and_the_bar():
    tune = ga.Melody.from_notes("F#4 F F F# | C# C#:5 C# C", key="G major", meter="4/4")
    assert written(tune) == (1, "F Fn F F# C# C C C# Cn")


def test_notes_are_spelled_as_written_or_else_by_key_and_direction():
    assert written(ga.Melody.from_notes("C#4 E# G# B# C#", key="C# major")) == (7, "C E G B C")
    rising = ga.Melody.from_notes([(p, 1) for p in (67, 69, 70, 71, 70, 69)], key="G", meter="6/4")
    assert written(rising) == (1, "G A A# B Bb An")


@given(melodies(), st.sampled_from(METERS))
def test_musicxml_reads_back_as_the_same_notes(tmp_path_factory, melody, second):
    if melody.meters:
        first = melody.meters[0]
        later = ga.Meter.parse(second)._replace(
            start=first.start + 3 * first.bar_ticks, bar=first.bar + 3
        )
        melody = replace(melody, meters=(first, later)[: 1 + (later.start < melody.onsets[-1])])
    (path := tmp_path_factory.getbasetemp() / "tune.musicxml").write_bytes(musicxml_bytes(melody))
    copy = ga.load(path)
    for one, other in [(melody.pitches, copy.pitches), (melody.onsets[:-1], copy.onsets[:-1])]:
        assert one[melody.pitches >= 0].tolist() == other[copy.pitches >= 0].tolist()


def test_music21_reads_the_signs_that_show_writes(tmp_path):
    music21 = pytest.importorskip("music21")
    tune = ga.Melody.from_notes("D4 G:4 F#:1/3 G:1/3 A:1/3 Bb", key="Gm", meter="3/4", pickup=1)
    ga.save(replace(tune, title="<b>&\x01"), tmp_path / "tune.musicxml")
    score = music21.converter.parse(tmp_path / "tune.musicxml", forceSource=True)
    notes = score.stripTies().flatten().notes
    assert [(n.nameWithOctave, float(n.quarterLength)) for n in notes] == [
        ("D4", 1),
        ("G4", 4),
        ("F#4", 1 / 3),
        ("G4", 1 / 3),
        ("A4", 1 / 3),
        ("B-4", 1),
    ]
    assert [bar.number for bar in score["Measure"]] == [0, 1, 2]
    assert (str(score["Key"][0]), score["TimeSignature"][0].ratioString) == ("g minor", "3/4")
    assert score.metadata.bestTitle == "<b>&\\x01"


@given(melodies(), melodies(), st.sampled_from(["global", "within", "local"]))
def test_linked_notes_stand_one_above_the_other_in_any_rhythm(a, b, mode):
    alignment = ga.align(a, b, mode=mode)
    synopsis, heads = alignment.synopsis(), []
    for side, found in enumerate(staves(ga.engrave(alignment, width=500))):
        struck = [n for n in synopsis.notes(side) if synopsis.melodies[side].pitches[n] >= 0]
        heads.append(dict(zip(struck, found, strict=True)))
    for _, i, j, _ in alignment.steps:
        if i and j and i[0] in heads[0] and j[0] in heads[1]:
            assert heads[0][i[0]] == heads[1][j[0]]


def test_each_kind_of_difference_has_its_colour():
    a, b = "C4 D E F G A B C:2 D E F G", "D4 E F G A5 B4 C#5:3/2 D D E F# G A"
    upper, _ = staves(ga.engrave(ga.align(a, b)))
    kinds = {2: "other pitch", 4: "other octave", 6: "other length", 7: "split or merged"}
    assert [colour for *_, colour in upper] == [
        COLOURS[kinds.get(n, "same note")] for n in range(12)
    ]


def test_a_long_pair_wraps_and_a_narrow_page_wraps_sooner():
    pair = ga.compare(EXAMPLES / "query.mid", EXAMPLES / "corpus/songs/greensleeves.mid")
    wide, narrow = (staves(ga.engrave(pair, width=width))[1] for width in (960, 380))
    assert 0 < wide[-1][0] < narrow[-1][0]
    assert max(x for _, x, _ in narrow) < 380 * 25


def test_unquantised_notes_get_one_head_each():
    lengths = np.random.default_rng(0).uniform(0.2, 0.9, 60)
    tune = ga.Melody.from_notes([(60 + n % 9, length) for n, length in enumerate(lengths)])
    assert ga.engrave(tune).count('class="notehead"') < 70


def test_very_long_input_is_cut_or_refused(monkeypatch):
    monkeypatch.setattr("gpualign.engraving.svg.MOST_SYMBOLS", 2500)
    tune = ga.Melody.from_notes([(60 + n % 9, 1) for n in range(100_000)], meter="4/4")
    svg = ga.engrave(tune, width=300)
    assert "Only the first 2%" in svg
    assert len(staves(svg)[0]) == 2000
    for quarters in (40_000, 40_000_000):
        with pytest.raises(ga.GpualignError, match="bars"):
            ga.engrave(ga.Melody.from_notes([(60, quarters)]))


def test_any_thread_can_engrave():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(ga.engrave, ["C4 D E:2"] * 8)) == {ga.engrave("C4 D E:2")}
