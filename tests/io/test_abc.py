import numpy as np
import pytest

from gpualign.core.notation import Key, Meter
from gpualign.corpus.decoding import Skipped
from gpualign.io.abc.read import count_abc_tunes, parse_abc_fragment, read_abc, read_abc_tune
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
        "C>D EF|G4|| Repeat ad lib.\nCollected in Bath",
        'C>D k"1"Ek"2"F|kG4 y|=20',
        "C>D EF|\nw:a bad \\\ncab fed | a\nG4|",
        "C>D EF|\\\nw:a bad \\\nG4|\nw:cab",
        "C>D EF|\nH:It was \\\na fad\n+:a bad cab\nG4|",
        "C>D EF|G4|\n\nREELS\n\nPAGE 2",
        "U:k=!accent!\nU:p=!trill!\nC>D EF|kpG4",
        "C>D Ek.F|G4",
        '["Slowly" C>.D EF|"50%"G4|',
        "m:~n4 = n{o}n{m}n2\nC>D EF|~G4|",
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
        ("P:BA", "C4|\nP:A\nD4|\nP:B\nE4|", "CED", "CDE"),
        ("P:A3", "P:A\nC4|1D4:|2E4:|3F4|]", "CDCECF", "CDEF"),
        ("", "|::C4::|D4|", "CCCD", "CD"),
        ("", "|:::C4:|D4::|", "CCCCDDD", "CD"),
        ("", "C4[|]::D4:|", "CCDD", "CD"),
        ("", "C4||D4:|", "CDD", "CD"),
        ("", "|:C4||D4:|", "CDCD", "CD"),
        ("", "C4|] :|D4[|]:|E4:[|]|]F4:]G4|:|", "CCDDEEFFGG", "CDEFG"),
        ("", "C4|1D4||2E4||", "CDCE", "CDE"),
        ("", "C4|1D4:|2E4:|F4:|", "CDCEFF", "CDEF"),
        ("", "C4|1D4:|2E4|F4|1G4:|2A4|]", "CDCEFGFA", "CDEFGA"),
        ("", "C4:|2D4|]", "CCD", "CD"),
        ("", 'C4|["1st time"D4:|["second"E4|]', "CDCE", "CDE"),
        ("", "C4|\\\n1 D4:|\\\n2 E4|]", "CDCE", "CDE"),
        ("", "|:C4!fine!:|D4!D.C.!|]", "CCDC", "CD"),
        ("", 'C4|"^Fine"D4||E4|]"_D.C. al Fine"', "CDECD", "CDE"),
        ("", "C4 Fine||D4|| D.C. al Fine", "CDC", "CD"),
        ("", "C2SD2|E4!fine!|F4!D.S.!|]", "CDEFDE", "CDEF"),
        ("", "C4|!segno!D4!dacoda!|E4!D.S.alcoda!||!coda!F4|]", "CDEDF", "CDEF"),
        ("U:W=!coda!", "C4W|D4!dacapo!||WE4|]", "CDCE", "CDE"),
        ("", '"D/c"C4|D.C DC|', "CDCDC", "CDCDC"),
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
    assert bad == Skipped("tune.abc#2", "line 10: no K: line, which must end the header of a tune")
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
        (tune("P:A\n" + "CDEF|" * 100, head="P:(A99)9"), "over the limit of 100,000"),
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


def test_a_midi_directive_in_the_header_concerns_the_voice_above_it():
    head = "V:1\nV:2\n%%MIDI channel 10\nV:3\n%%MIDI transpose -12"
    assert notes_of(tune("[V:1]C[V:2]D[V:3]E", head)) == [[(0, 1, 60)], [(0, 1, 52)]]


def test_repeats_cannot_make_a_small_file_huge():
    with pytest.raises(GpualignError, match="the file is over the limit"):
        list(read_abc(tune("P:A\n" + "C" * 800, "P:(A100)9").encode() * 3, None))


@pytest.mark.parametrize("first", ["", "X:1\n", "X:1\n\n"])
def test_tunes_with_no_numbers_stay_apart(first):
    tunes = read_all("abc", first + "T:One\nK:C\nCDE|\n\nT:Two\nK:C\nFGA|\n")
    assert [(each.title, letters(each)) for each in tunes] == [("One", "CDE"), ("Two", "FGA")]


def notes_of(text, repeats=None):
    """For each part, the (onset, length, pitch) of its notes."""
    [score] = read_abc(text.encode(), repeats)
    if isinstance(score, GpualignError):
        raise score
    tables = [np.column_stack([p.onsets, p.ends - p.onsets, p.pitches]) for p in score.parts]
    return [[tuple(row) for row in table.round(3).tolist()] for table in tables]


@pytest.mark.parametrize(
    ("body", "lengths"),
    [
        ("[C2E2G2]3 D", [6, 1]),
        ("[C2E2(3DEF", [2] + [2 / 3] * 3),
        ("[G2E] +CE+/", [2, 0.5]),
        ("C/ C// C3/ C/4 C3/2", [0.5, 0.25, 1.5, 0.25, 1.5]),
        ("C>>D C<[EG] C>{g}D", [1.75, 0.25, 0.5, 1.5, 1.5, 0.5]),
        ("(3CDE (3:2:2C2D (3(3CDE F", [2 / 3] * 3 + [4 / 3] + [2 / 3] * 4 + [1]),
        ("(3:2:4C(3C/D/E/F", [2 / 3] + [2 / 9] * 3 + [1]),
        ("[M:6/8](5CDEFG [M:3/4](5CDEFG (2CD", [0.6] * 5 + [0.4] * 5 + [1.5] * 2),
        ("C-C (D-)D E -E [FA]-[FA]", [2, 2, 2, 2]),
    ],
)
def test_lengths(body, lengths):
    [notes] = notes_of(tune(body))
    at_each_onset = {onset: length for onset, length, _ in notes}
    assert list(at_each_onset.values()) == pytest.approx(lengths, abs=1e-3)


@pytest.mark.parametrize(
    ("head", "key", "body", "pitches"),
    [
        ("", "D exp _b", "FBc", [65, 70, 72]),
        ("", "Dmix=c ^g", "FGc", [66, 68, 72]),
        ("", "HP", "FGc", [66, 67, 73]),
        ("", "G#", "FC", [67, 61]),
        ("", "G", "F[K:clef=bass]F[K:]F", [66, 66, 66]),
        ("", "C treble-8", "C", [48]),
        ("V:1 clef=treble+8 octave=-2 transpose=2", "C", "C", [50]),
        ("V:1 sound=c_B", "C", "C", [58]),
        ("", "C", "^Cc|c", [61, 73, 72]),
        ("%%propagate-accidentals octave", "C", "^CcC", [61, 72, 61]),
        ("I:propagate-accidentals not", "C", "^CC", [61, 60]),
        ("", "C", "{^f}gf", [79, 78]),
        ("", "C", "^(Fc2')", [66, 84]),
        ("", "C", "^F-|1FG:|2FA|", [66, 67, 66, 69]),
    ],
)
def test_pitches(head, key, body, pitches):
    [notes] = notes_of(tune(body, head, key))
    assert [pitch for *_, pitch in notes] == pitches


def test_spelling_is_kept_and_transposed():
    [score] = read_abc(tune("^G_A[K:D transpose=-2]F^G").encode(), None)
    assert score.parts[0].spellings.tolist() == [8, -4, 4, 6]


@pytest.mark.parametrize("body", ["c4&E4|d4&F4|", "c4|d4|&&E4|F4|"])
def test_an_overlay_is_a_second_voice_on_the_staff(body):
    [score] = read_abc(tune(body + "e4|").encode(), None)
    [part] = score.parts
    assert part.onsets.tolist() == [0, 0, 4, 4, 8]
    assert (part.pitches.tolist(), part.voices.tolist()) == ([64, 72, 65, 74, 76], [1, 0, 1, 0, 0])


@pytest.mark.parametrize(
    ("head", "body", "onsets"),
    [
        ("", "V:1\n|:c4:|d4|\nV:2\n|:C4:|D4|", [0, 4, 8]),
        ("", "V:1\n|:c4:|d4|\nV:2\nC4|D4|", [0, 4, 8]),
        ("", "V:1\n|:c4:|d4|\nV:2\nC4|C4|D4|", [0, 4, 8]),
        ("", "V:1\nc4|\nV:2\nZ2|D4|", [8]),
        ("", "V:1\nc4|d4|\nV:2\n[M:3/4]C3|D3|", [0, 3]),
        ("P:BAB", "P:A\nV:1\nc4|\nP:B\nV:1\nd4|\nV:2\nD4|", [0, 8]),
        ("P:BAB", "V:1\nP:A\nc4|\nP:B\nd4|\nV:2\nP:A\nz4|\nP:B\nD4|", [0, 8]),
    ],
)
def test_a_second_voice_keeps_time_with_the_first(head, body, onsets):
    assert [onset for onset, *_ in notes_of(tune(body, head))[1]] == onsets


def test_bars_are_numbered_as_printed():
    [score] = read_abc(tune("C|D4|E3:|F|G4|").encode(), None)
    assert score.bar_numbers == ((0, 0), (1, 1), (8, 0), (9, 1))


@pytest.mark.parametrize(
    "title", [r"Fr\`ere \AA \& Co", "Fr&egrave;re &#197; & Co", r"Fr\u00e8re Å & Co"]
)
def test_escapes_in_titles(title):
    assert read("abc", tune("C", f"T:{title}")).title == "Frère Å & Co"


@pytest.mark.parametrize(
    "line",
    [
        "[CE D|",
        "{ab C|",
        "C 2|",
        "C ^ D|",
        "C slowly D|",
        "C2 D2 slowly",
        ">C",
        "C|3DEF|",
        "K:Q",
        "K:E moll",
        "L:x",
    ],
)
def test_a_malformed_line_is_named(line):
    with pytest.raises(GpualignError, match="line 6: "):
        notes_of(tune(line))


def test_one_tune_is_read_without_the_others():
    data = ("L:1/2\n\n" + tune("[oops") + "X:2\nK:D\nF|\n").encode()
    assert (count_abc_tunes(data), read_abc_tune(data, 2, None).parts[0].ends[0]) == (2, 2)
    with pytest.raises(GpualignError, match="no tune 3; the file holds 2"):
        read_abc_tune(data, 3, None)


@pytest.mark.parametrize("text", ["[K:G]GFE2", "L:1/8\nK:G\nGFE2", "G^FE2"])
def test_a_typed_fragment_needs_no_header(text):
    [part] = parse_abc_fragment(text).parts
    assert (part.pitches.tolist(), part.ends.tolist()) == ([67, 66, 64], [0.5, 1, 2])


@pytest.mark.parametrize(
    "macro", ["q = CDEF", "Wc = CDEF|GABc", "Wc4 = cdefgabc", "Wc4 = DEFG", "~n2 = non", "~n = nz"]
)
def test_a_macro_that_is_no_ornament_is_refused(macro):
    assert letters(read("abc", tune("~G3 ~A2", "m:~G3 = G{A}G{F}G\nm:~n2 = (3o/n/m/ n"))) == "GA"
    with pytest.raises(GpualignError, match=r"line 2: the macro .* is not an ornament"):
        read("abc", tune("C4|", f"m:{macro}"))


def test_an_overlay_in_brackets_spans_any_part_of_several_bars():
    [part] = parse_abc_fragment("L:1/4 M:2/4 K:C c(&d|e2|^f & D|E2|F &)f|g2|").parts
    assert sorted(zip(part.voices, part.onsets, part.pitches, strict=True)) == [
        *[(0, 0, 72), (0, 1, 74), (0, 2, 76), (0, 4, 78), (0, 5, 78), (0, 6, 79)],
        *[(1, 1, 62), (1, 2, 64), (1, 4, 65)],
    ]


@pytest.mark.parametrize("body", ["(&c4|d4&E4|F4|", "c4|d4&)", "(&c4(&d4&)&)", "(&c4|&&E4&)"])
def test_unpaired_overlay_brackets_are_refused(body):
    with pytest.raises(GpualignError, match=r"line \d"):
        read("abc", tune(body))


def test_a_file_of_empty_lines_is_refused():
    with pytest.raises(GpualignError, match="5,000,000 lines"):
        count_abc_tunes(b"\n" * 5_000_001)
