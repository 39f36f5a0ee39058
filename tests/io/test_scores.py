import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpualign.core.notation import Key, Meter
from gpualign.corpus.decoding import Skipped
from gpualign.io.kern.read import read_kern
from gpualign.io.musicxml.read import read_musicxml
from gpualign.support.errors import GpualignError
from tests.io.scores import (
    CSV,
    FILES,
    MUSICXML,
    backward,
    ending,
    musicxml,
    note,
    read,
    read_all,
    zipped,
)

BODY = [(71, 1), (76, 2.5), (78, 0.5), (79, 1 / 3), (78, 1 / 3), (76, 1 / 3), (75, 1), (None, 1)]
WRITTEN = [*BODY, (76, 2), (83, 5)]
PLAYED = [*BODY, (76, 2), *BODY, (83, 5)]


@pytest.mark.parametrize("suffix", FILES)
def test_every_format_gives_the_same_tune(suffix, capfd):
    played = read(suffix, FILES[suffix], repeats=True)
    assert played.notes == PLAYED
    assert played.meters == (Meter(3, 4, start=-96, bar=0),)
    assert (played.signature, played.title) == (Key.parse("E minor"), "Air")
    assert read(suffix, FILES[suffix], repeats=False).notes == WRITTEN
    assert read(suffix, FILES[suffix]).notes == (PLAYED if suffix == "abc" else WRITTEN)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", [*FILES, "csv"])
@given(data=st.data())
def test_a_damaged_file_gives_a_melody_or_one_clear_line(suffix, data):
    content = bytearray(FILES.get(suffix, CSV.encode()))
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(content)))
        signs = st.text("0199/|:[]()-*^v=.\t\n<>&Zcr", max_size=4).map(str.encode)
        content[at : at + data.draw(st.integers(0, 4))] = data.draw(signs | st.binary(max_size=2))
    try:
        found = read_all(suffix, bytes(content), repeats=data.draw(st.booleans()))
    except GpualignError as error:
        found = [Skipped("", str(error))]
    for item in found:
        if isinstance(item, Skipped):
            assert len(item.cause.splitlines()) == 1
        else:
            assert item.lengths.min() > 0


def bars(*texts):
    """MusicXML with one note to a bar, from texts such as `C<sign/>`."""
    return musicxml(*(note(f"{text[0]}4", 18) + text[1:] for text in texts))


FORWARD = '<barline location="left"><repeat direction="forward"/></barline>'
FIRST, SECOND = (ending(n, "start") + ending(n, "stop") for n in (1, 2))


@pytest.mark.parametrize(
    ("texts", "order"),
    [
        (["C", "D" + FORWARD, "E" + backward(3), "F"], "CDEDEDEF"),
        (["C" + backward(), "D", "E" + backward()], "CCDEDE"),
        (["C", "D" + ending("1, 2", "start") + backward(), "E" + ending(3, "start")], "CDCDCE"),
        (["C", "D" + FIRST + backward(), "E" + SECOND, "F", "G" + backward()], "CDCEFGFG"),
        (["C" + backward(), 'D<sound fine="yes"/>', 'E<sound dacapo="yes"/>'], "CCDECD"),
        (["C", "D" + FIRST + backward(), "E" + SECOND, 'F<sound dacapo="yes"/>'], "CDCEFCEF"),
        (
            [
                "C",
                'D<sound segno="s"/>',
                'E<sound tocoda="c"/>',
                'F<sound dalsegno="s"/>',
                'G<sound coda="c"/>',
            ],
            "CDEFDEG",
        ),
    ],
)
def test_musicxml_repeats_and_jumps(texts, order):
    names = dict(zip([60, 62, 64, 65, 67], "CDEFG", strict=True))
    assert "".join(names[p] for p in read("xml", bars(*texts), repeats=True).pitches) == order


def test_a_transposing_instrument_is_read_as_it_sounds():
    bass_clarinet = (
        "<key><fifths>2</fifths></key>"
        "<transpose><chromatic>-2</chromatic><octave-change>-1</octave-change></transpose>"
    )
    back = "<attributes><transpose><chromatic>0</chromatic></transpose></attributes>"
    melody = read("xml", musicxml(note("D5", 6), back + note("D5", 6), attributes=bass_clarinet))
    assert melody.notes == [(60, 1), (74, 1)]
    assert melody.signature == Key.parse("C major")


def test_musicxml_cues_empty_bars_and_new_divisions_keep_time():
    finer = "<attributes><divisions>24</divisions></attributes>"
    xml = musicxml(note("C4", 12) + note("G5", 6, "<cue/>"), "", finer + note("D4", 72))
    assert read("xml", xml).notes == [(60, 2), (None, 4), (62, 3)]


def test_each_staff_is_a_part():
    left = "<backup><duration>18</duration></backup>" + note("C3", 18, "<staff>2</staff>")
    [piece] = read_musicxml(musicxml(note("E5", 18) + left).encode(), None)
    assert [(part.name, *part.pitches) for part in piece.parts] == [
        ("Flute", 76),
        ("Flute", 48),
    ]


def test_kern_spines_split_join_and_skip_what_is_not_music():
    text = """**kern	**dynam	**kern
*I"Cello	*	*Iflt
*M2/2	*	*M2/2
[2C [2E	p	4cc
.	.	16ddQ
.	.	4ee
*	*	*^
2C] 2E]	.	4gg	2cc
.	<	4ff	.
*	*	*v	*v
=	=	=
0D	.	3%2dd
.	.	3ee-
.	.	1r
*-	*-	*-
"""
    [piece] = read_kern(text.encode(), None)
    flute, cello = piece.parts
    assert (flute.name, cello.name) == ("flt", "Cello")
    assert flute.pitches.tolist() == [72, 76, 79, 72, 77, 74, 75]
    assert flute.onsets == pytest.approx([0, 1, 2, 2, 3, 4, 4 + 8 / 3])
    assert cello.pitches.tolist() == [48, 52, 50]
    assert cello.ends.tolist() == [4, 4, 12]


def test_kern_repeat_signs_serve_where_no_form_is_given():
    text = "**kern\n*M1/4\n4c\n=:|!|:\n4d\n=\n4e\n==:|!\n*-\n"
    assert read("krn", text, repeats=True).pitches.tolist() == [60, 60, 62, 64, 62, 64]


def test_a_kern_file_may_hold_several_scores():
    text = "!!!OTL: One\n**kern\n4c\n*-\n!!!OTL: Two\n**kern\n4d\n*-\n"
    assert [(m.title, m.notes) for m in read_all("krn", text)] == [
        ("One", [(60, 1)]),
        ("Two", [(62, 1)]),
    ]


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        ("xml", "<html/>", "not a MusicXML score"),
        ("xml", MUSICXML[:200], "not valid XML"),
        ("xml", bars("C" + backward(10**9)), "limit of 100 times"),
        ("xml", musicxml(note("C4", 10**20)), "<duration> holds"),
        ("mxl", zipped(MUSICXML)[:100], "damaged"),
        ("krn", "4c\n4d\n", r"\*\*kern"),
        ("krn", "**kern\t**kern\n4c 4d\n", "line 2: 1 tab-separated"),
        ("krn", f"**kern\n*>[{'A,' * 2000}A]\n*>A\n" + "4c\n" * 2000, "limit of 1,000,000 notes"),
    ],
    ids=range(8),
)
def test_bad_scores_are_refused_with_the_cause(suffix, content, cause):
    with pytest.raises(GpualignError, match=cause):
        read(suffix, content, repeats=True)


def test_an_archive_may_not_expand_without_limit(monkeypatch):
    monkeypatch.setattr("gpualign.io.musicxml.document.MAX_XML_BYTES", 1 << 20)
    with pytest.raises(GpualignError, match="limit of 1 MiB"):
        read("mxl", zipped(MUSICXML + " " * (1 << 20)))


def test_musicxml_cannot_pull_in_another_file(tmp_path):
    (tmp_path / "other").write_text("private")
    doctype = f'<!DOCTYPE s [<!ENTITY e SYSTEM "{(tmp_path / "other").as_uri()}">]>'
    xml = MUSICXML.replace("?>", f"?>{doctype}")
    assert read("xml", xml.replace("Air", "&e;")).title == "&e;"
    with pytest.raises(GpualignError, match="line 1: the entity &e; is not expanded"):
        read("xml", xml.replace("<note>", "&e;<note>"))


def test_mozart_reads_alike_from_kern_and_musicxml(datasets):
    kern, xml = (
        read(suffix, (datasets / f"k265/whole/K265.{suffix}").read_bytes(), track=1)
        for suffix in ("krn", "xml")
    )
    assert kern.meters == xml.meters
    notes = [set(zip(m.onsets.tolist(), m.pitches.tolist(), strict=False)) for m in (kern, xml)]
    assert len(notes[0] & notes[1]) > 0.95 * len(kern)


def test_every_mozart_phrase_reads(datasets):
    paths = list((datasets / "k265/phrases").iterdir())
    assert min(len(read("krn", path.read_bytes())) for path in paths) >= 8
