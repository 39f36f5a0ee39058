import pytest

from gpualign.core.notation import Key, Meter
from gpualign.corpus.decoding import Skipped
from gpualign.io.abc.read import read_abc
from gpualign.support.errors import GpualignError
from tests.io.scores import ABC, read, read_all


def tune(body, head="", key="C"):
    return f"X:1\n{head}\nM:4/4\nL:1/4\nK:{key}\n{body}\n"


def letters(melody):
    return "".join("C.D.EF.G.A.B"[pitch % 12] for pitch in melody.pitches)


@pytest.mark.parametrize(
    "body",
    [
        '"C"C>D "G7"E"^a remark: yes|no"F|G4|',
        "~C>TD .E!trill!F|HG4|",
        "{/g}C>{ag}D (EF)|+fermata++ff+G4|",
        "C>D EF|!\nG4|] % a comment with notes: abc",
        "C>D\\\nEF|\nw:a bad cab\nG4|",
        "C>D EF|\n\nG4|\n\nA fine dance, collected in Bath.",
        "C>D EF|G4|| D.C. al Fine\nCollected in Bath",
        "C>D EF|G4|| D.C.",
        "!D.C. al fine!C>D EF|G4|",
        '“Am”C>D "G7 EF|"C"G4|',
        "C>D EF|\n%%begintext\nA bad cab\n%%endtext\nG4|",
        "%%MIDI gchord fzcz\n%%MIDI droneon\n%%MIDI trim 1/2\nC>D [I:MIDI ratio 2 1]EF|G4|",
    ],
)
def test_only_the_written_notes_are_read(body):
    melody = read("abc", tune(body, head="R:Hornpipe"))
    assert melody.notes == [(60, 1.5), (62, 0.5), (64, 1), (65, 1), (67, 4)]


def test_a_hornpipe_is_not_swung():
    assert set(read("abc", tune("C/D/E/F/ G/A/B/c/|", head="R:Hornpipe")).lengths) == {24}


@pytest.mark.parametrize(
    ("head", "body", "played", "written"),
    [
        ("", "C4|D4:|E4|F4:|", "CDCDEFEF", "CDEF"),
        ("", "|:C4::D4:||:E4:|]", "CCDDEE", "CDE"),
        ("", "|:C4|[1,2 D4:|[3 E4|]", "CDCDCE", "CDE"),
        ("", "|:C4| 1 D4:| 2 E4|]", "CDCE", "CDE"),
        ("P:A(BA)2", "P:A\nC4|\nP:B\n|:D4:|", "CDDCDDC", "CD"),
        ("Y:ABA", "P:A\nC4|\nP:B\nD4|", "CDC", "CD"),
        ("P:Play AABA", "P:A\nC4|\nP:B\nD4|", "CD", "CD"),
        ("P:AB", "C4|D4|", "CD", "CD"),
    ],
)
def test_repeats_endings_and_parts(head, body, played, written):
    assert letters(read("abc", tune(body, head))) == played
    assert letters(read("abc", tune(body, head), repeats=False)) == written


@pytest.mark.parametrize(
    ("key", "signature", "pitches"),
    [
        ("D", "D major", [66, 71, 73]),
        ("Bm", "B minor", [66, 71, 73]),
        ("A Dorian", "A minor", [66, 71, 72]),
        ("Gmix", "G major", [65, 71, 72]),
        ("Bb clef=treble", "Bb major", [65, 70, 72]),
        ("D transpose=-2", "C major", [64, 69, 71]),
        ("none", None, [65, 71, 72]),
    ],
)
def test_keys_and_modes(key, signature, pitches):
    melody = read("abc", tune("FBc2|", key=key))
    assert melody.signature == (signature and Key.parse(signature))
    assert melody.pitches.tolist() == pitches


def test_an_accidental_lasts_to_the_bar_line_and_a_key_to_the_next():
    melody = read("abc", tune("^FF=F^F-|FF[K:G]F[K:C]F:|"), repeats=False)
    assert melody.pitches.tolist() == [66, 66, 65, 66, 65, 66, 65]


@pytest.mark.parametrize(
    ("body", "meters"),
    [
        ("z2CD|E4|", [Meter(4, 4, -96, 1)]),
        ("C-|C4-|CDEF|", [Meter(4, 4, -144, 0)]),
        ("C|D4|E3:|F|G4|", [Meter(4, 4, -144, 0)]),
        ("C4|[M:3/4]zDE:|", [(4, 4, 0, 1), (3, 4, 192, 2), (4, 4, 336, 3), (3, 4, 528, 4)]),
        ("[M:(2+3)/4]C5|D5|", [Meter(5, 4)]),
        ("CDE", [Meter(4, 4)]),
    ],
)
def test_bar_lines_fall_where_they_are_written(body, meters):
    assert list(read("abc", tune(body)).meters) == meters


def test_voices_are_named_parts_and_drums_are_left_out():
    body = 'V:S name="Soprano"\nc4|\nV:B clef=bass\nC,4|\nV:D\n%%MIDI channel 10\nE4|\n[V:S]d4|'
    [piece] = read_abc(tune(body).encode(), None)
    assert [(part.name, *part.pitches) for part in piece.parts] == [("Soprano", 72, 74), ("B", 48)]


def test_one_bad_tune_costs_only_itself(capfd):
    text = "L:1/2\n\nX:7\nT:Fr\\`ere\nT:Other\nK:D\nF|\nX:7\nT:No key\nCDE|\n\nX:9\nK:C\nF|\n"
    first, bad, last = read_all("abc", text)
    assert (first.name, first.title, first.notes) == ("tune.abc#1", "Frère", [(66, 2)])
    assert bad == Skipped("tune.abc#2", "no K: line, which must end the header of a tune")
    assert (last.name, last.notes) == ("tune.abc#3", [(65, 2)])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ABC.replace("\n", "\r\n"),
        ABC.replace("\n", "\r"),
        ABC.replace("\n", " \n\n  "),
        ABC.removeprefix("X:1\n"),
    ],
)
def test_files_as_people_save_them(text):
    assert read("abc", text).notes == read("abc", ABC).notes


@pytest.mark.parametrize("line", ["%%abc-include {}", "I:abc-include {}", "T:x\r%%abc-include {}"])
def test_a_tune_cannot_pull_in_another_file(line, tmp_path_factory):
    other = tmp_path_factory.mktemp("a") / "b"
    other.write_text("GGGG|\n")
    assert letters(read("abc", tune(f"C4|\n{line.format(other)}\nD4|"))) == "CD"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Dear all,", "no ABC tune"),
        (tune("z4|"), "no notes"),
        (tune("C999999999|"), "out of range"),
        (tune("C/0|"), "out of range"),
        (tune("|:C4|[1-9999 D4:|"), "limit of 100 times"),
        (tune("P:A\nC4|", head="P:((((A99)99)99)99)99"), "limit of 1,000 parts"),
        (tune("P:A\n" + "CDEF|" * 100, head="P:(A99)9"), "limit of about 50,000 notes"),
        (tune("CDEF|" * 200_000), "limit of 500,000 characters"),
    ],
    ids=range(8),
)
def test_bad_tunes_are_refused_with_the_cause(text, cause):
    with pytest.raises(GpualignError, match=cause):
        read("abc", text)


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (tune("EFGB|", key="B♭"), tune("EFGB|", key="Bb")),
        (tune("EFGB|", key="b flat"), tune("EFGB|", key="Bb")),
        (tune("EFGc|", key="f♯m"), tune("EFGc|", key="F#m")),
        (tune("♯F ♭B c\u2019 d|"), tune("^F _B c' d|")),
        (tune("L: 1 / 8\nCDEF|"), tune("L:1/8\nCDEF|")),
        (tune("|:C4|1D4:|2E4||F4|G4:|"), tune("C4|D4|C4|E4|F4|G4|F4|G4|")),
        (tune("|:C4|1D4:|2E4||F4||:G4:|"), tune("C4|D4|C4|E4|F4|G4|G4|")),
        (tune("|:C4|1D4:|2E4||F4|1G4:|2A4|]"), tune("C4|D4|C4|E4|F4|G4|F4|A4|")),
    ],
)
def test_a_tune_as_typed_reads_as_the_clean_one(typed, clean):
    assert read("abc", typed).notes == read("abc", clean).notes


def test_tunes_with_no_numbers_stay_apart():
    tunes = read_all("abc", "T:One\nK:C\nCDE|\n\nT:Two\nK:C\nFGA|\n")
    assert [(each.title, letters(each)) for each in tunes] == [("One", "CDE"), ("Two", "FGA")]
