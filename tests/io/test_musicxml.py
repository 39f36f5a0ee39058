import copy

import pytest
from lxml import etree

from gpualign.core.notation import Key
from gpualign.io.musicxml.read import read_musicxml
from gpualign.support.errors import GpualignError
from tests.io.scores import MUSICXML, START, STOP, backward, ending, musicxml, note, read, zipped

BACK = "<backup><duration>18</duration></backup>"


def score(xml, repeats=False):
    [piece] = read_musicxml(xml.encode(), repeats)
    return piece


def notes_of(xml):
    """The onset, end and pitch of each note, for each staff."""
    return [
        list(zip(part.onsets.tolist(), part.ends.tolist(), part.pitches.tolist(), strict=True))
        for part in score(xml).parts
    ]


def with_parts(first, *others):
    """Add the one part of each other score to the first."""
    parts = [xml[xml.index("<part id") : xml.index("</score-partwise>")] for xml in others]
    parts = [part.replace("P1", f"P{number}") for number, part in enumerate(parts, 2)]
    return first.replace("</score-partwise>", "".join(parts) + "</score-partwise>")


def numbered(xml, *numbers):
    for number in numbers:
        xml = xml.replace("<measure>", f'<measure number="{number}">', 1)
    return xml


def words(text):
    return f"<direction><direction-type><words>{text}</words></direction-type></direction>"


def hidden(text, more=""):
    return text.replace("<note>", f'<note print-object="no" {more}>')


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
        (["C", "D" + FIRST, "E" + SECOND], "CDCE"),
        (["C" + backward(), "E" + SECOND], "CCE"),
        (["C", "D" + FIRST, "E" + backward(), "F" + SECOND], "CDECF"),
        (["C", "D" + ending("1-3", "start") + backward(), "E" + ending(4, "start")], "CDCDCDCE"),
        (["C", "D" + FORWARD.replace("left", "right"), "E" + backward()], "CDEE"),
        (["C" + words("Fine"), "D" + words("D.C. al Fine")], "CDC"),
        (
            ["C" + words("To Coda"), "D" + words("Da Capo"), "E" + words("Coda") + backward()],
            "CDCEE",
        ),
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


def test_no_document_type_is_loaded(tmp_path):
    (tmp_path / "score.dtd").write_text("<!this would be an error")
    doctype = f'<!DOCTYPE score-partwise SYSTEM "{(tmp_path / "score.dtd").as_uri()}">'
    assert score(MUSICXML.replace("?>", f"?>{doctype}").replace("Air", "&Auml;")).title == "Ä"


def test_timewise_reads_as_partwise():
    xml = with_parts(MUSICXML, musicxml(note("G3", 6), note("C3", 18), note("D3", 18)))
    partwise, timewise = etree.fromstring(xml), etree.Element("score-timewise")
    timewise.append(copy.deepcopy(partwise.find("part-list")))
    measures = [etree.SubElement(timewise, "measure") for _ in partwise.find("part")]
    for part in reversed(partwise.findall("part")):
        for content, measure in zip(part, measures, strict=False):
            etree.SubElement(measure, "part", id=part.get("id")).extend(list(content))
    assert notes_of(etree.tostring(timewise, encoding="unicode")) == notes_of(xml)


def test_voices_spelling_and_bar_numbers_are_kept():
    lower = BACK + note("G#4", 18, "<voice>2</voice>")
    xml = musicxml(note("C5", 6), note("E#5", 18) + lower, note("D5", 18) + backward())
    [part] = (piece := score(numbered(xml, 0, 1, 9), repeats=True)).parts
    assert (part.voices[:4].tolist(), part.spellings[:4].tolist()) == ([0, 1, 0, 0], [0, 8, 11, 2])
    assert piece.bar_numbers == ((0, 0), (1, 1), (4, 9), (7, 0), (8, 1), (11, 9))


@pytest.mark.parametrize("label", ["X1", "1", "1a"])
def test_a_split_bar_has_one_number(label):
    xml = musicxml(note("C5", 12), note("D5", 6), note("E5", 18))
    assert score(numbered(xml, 1, label, 2)).bar_numbers == ((0, 1),)


def test_a_part_that_leaves_measures_out_is_placed_by_their_numbers():
    tune = numbered(musicxml(*[note("C5", 18)] * 3), 1, 2, 3)
    assert notes_of(with_parts(tune, numbered(musicxml(note("C3", 18)), 3)))[1] == [(6, 9, 48)]


def test_a_part_with_bars_of_its_own_keeps_time():
    six_four = "<time><beats>6</beats><beat-type>4</beat-type></time>"
    bass = musicxml(note("C3", 24) + note("D3", 12), note("E3", 36), attributes=six_four)
    low, high = notes_of(with_parts(bass, musicxml(*[note("C5", 18)] * 4)))
    assert low == [(0, 4, 48), (4, 6, 50), (6, 12, 52)]
    assert [onset for onset, _, _ in high] == [0, 3, 6, 9]


def test_each_staff_has_its_own_transposition_and_spelling():
    clarinet = '<transpose number="2"><diatonic>-1</diatonic><chromatic>-2</chromatic></transpose>'
    xml = musicxml(note("C5", 18) + BACK + note("C5", 18, "<staff>2</staff>"), attributes=clarinet)
    assert [(*part.pitches, *part.spellings) for part in score(xml).parts] == [(72, 0), (70, -2)]


def setting(text):
    return f"<attributes>{text}</attributes>"


SLASHES = '<measure-style><slash type="start"/></measure-style>'
NOT_MELODY = {
    "slash head": note("B4", 18, "<notehead>slash</notehead>"),
    "slash style": setting(SLASHES) + note("B4", 18) + setting(SLASHES.replace("start", "stop")),
    "hidden and silent": hidden(note("B4", 18), 'dynamics="0.00"'),
    "cue chord": note("B4", 18, "<cue/>") + note("D5", 18, "<cue/><chord/>"),
    "percussion clef": setting("<clef><sign>percussion</sign></clef>")
    + note("B4", 18)
    + setting("<clef><sign>G</sign></clef>"),
    "figured bass": "<figured-bass><duration>6</duration></figured-bass>" + note("", 18),
}


@pytest.mark.parametrize("kind", NOT_MELODY)
def test_what_is_not_melody_keeps_its_time(kind):
    xml = musicxml(note("C4", 18), NOT_MELODY[kind], note("D4", 18))
    assert notes_of(xml) == [[(0, 3, 60), (6, 9, 62)]]


def test_hidden_notes_sound_unless_they_play_out_a_printed_one():
    trill = hidden(note("D4", 6) + note("C4", 6) + note("E4", 6))
    assert notes_of(musicxml(note("C4", 12) + BACK + trill)) == [[(0, 2, 60), (2, 3, 64)]]


def test_durations_that_were_rounded_take_their_written_value():
    triplet = (
        "<type>32nd</type><time-modification><actual-notes>3</actual-notes>"
        "<normal-notes>2</normal-notes></time-modification>"
    )
    xml = musicxml(
        note("C4", 1, triplet) * 6 + note("D4", 15) + BACK + note("G3", 18), note("E4", 18)
    )
    assert score(xml).parts[0].onsets[[1, -2, -1]] == pytest.approx([0, 0.5, 3])


def test_a_tie_stays_in_its_voice_and_its_part():
    second = "<voice>2</voice>"
    first = note("E4", 18) + BACK + note("C4", 18, START + second)
    xml = musicxml(first, note("C4", 6) + BACK + note("C4", 18, STOP + second))
    assert notes_of(xml) == [[(0, 6, 60), (0, 3, 64), (3, 4, 60)]]
    xml = with_parts(musicxml(note("C4", 18, START), ""), musicxml("", note("C4", 18)))
    assert notes_of(xml) == [[(0, 3, 60)], [(3, 6, 60)]]


def test_a_short_measure_beside_a_full_rest_keeps_its_tie():
    tune = musicxml(note("C4", 18), note("D4", 12, START), note("D4", 18, STOP))
    rests = musicxml(*[note("", 18)] * 3)
    assert notes_of(with_parts(tune, rests)) == [[(0, 3, 60), (3, 9, 62)]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<step>D</step>", "<step>H</step>", "<step> holds 'H'"),
        ("<octave>5</octave>", "", "<octave> is missing"),
        ("<duration>12</duration>", "", "<duration> is missing"),
        ("<duration>12</duration>", "<duration>nan</duration>", "<duration> holds"),
        ("<duration>12</duration>", "<duration>-1</duration>", "<duration> holds"),
    ],
)
def test_a_malformed_note_is_refused_with_its_line(old, new, cause):
    with pytest.raises(GpualignError, match=f"line 3: {cause}"):
        score(musicxml(note("C4", 6) + "\n\n" + note("D5", 12).replace(old, new)))


@pytest.mark.parametrize(
    ("filling", "cause"),
    [
        ("<note></note>", "200,000 notes"),
        ("<a/>" * 16, "tags and attributes"),
    ],
)
def test_a_large_score_is_refused_before_it_is_parsed(filling, cause):
    with pytest.raises(GpualignError, match=cause):
        score("not even XML" + filling * 200_001)


@pytest.mark.parametrize("name", ["a.mscz", "a.mscx", "a.SIB", "a.mus", "a.musx"])
def test_the_file_of_a_notation_program_gets_advice(name):
    with pytest.raises(GpualignError, match=r"export from \w+ as MusicXML"):
        read(name, b"PK")


def middle(barline):
    return barline.replace(' location="left"', "").replace("<barline", '<barline location="middle"')


def quarters(text):
    """MusicXML from a text such as `CD{E|F}GA`, where signs stand for what is in the measures."""
    signs = {
        "{": middle(FORWARD),
        "}": middle(backward()),
        ":": backward(),
        "!": middle("<barline/>"),
        "1": middle(ending(1, "start")),
        "2": middle(ending(2, "start")),
        "f": words("Fine"),
        "d": words("D.C."),
        "%": REPEAT.format("start", 1),
        "#": REPEAT.format("start", 2),
        ".": REPEAT.format("stop", ""),
        "-": note("", 18),
    }
    measures = text.split("|")
    return musicxml(*("".join(signs.get(c) or note(f"{c}4", 6) for c in m) for m in measures))


REPEAT = (
    '<attributes><measure-style><measure-repeat type="{}">{}</measure-repeat></measure-style>'
    "</attributes>"
)


def letters(piece):
    return "".join("C.D.EF.G.A.B"[pitch % 12] for pitch in piece.parts[0].pitches)


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("CD{E|FG}A", "CDEFGEFGA"),
        ("CD}{E|FGA:", "CDCDEFGAEFGA"),
        ("CD:E|FGA", "CDCDEFGA"),
        ("CDE{|FGA}", "CDEFGAFGA"),
        ("CD1E|FG}2A|BBB", "CDEFGCDABBB"),
        ("CDf!E|FGAd", "CDEFGACD"),
    ],
)
def test_bar_lines_inside_a_measure(text, order):
    played = score(quarters(text), repeats=True)
    assert letters(played) == order
    assert played.parts[0].onsets.tolist() == list(range(len(order)))
    assert letters(score(quarters(text))) == "".join(filter(str.isupper, text))


def test_a_bar_line_inside_a_measure_cuts_every_part():
    xml = with_parts(quarters("CD{E|FG}A"), quarters("AAB|CCD"))
    assert score(xml, repeats=True).parts[1].pitches.tolist() == [69, 69, *[71, 60, 60] * 2, 62]


@pytest.mark.parametrize(
    "text", ["CDE|%|%|.FGA|-", "CDE|%-|-|.FGA|-", "CDE|%CDE|CDE|.FGA", "CDE|CDE|#-|.FGA"]
)
def test_a_measure_repeat_sounds_once_whether_or_not_it_holds_its_notes(text):
    piece = score(quarters(text))
    assert letters(piece) == "CDECDECDEFGA"
    assert piece.parts[0].onsets.tolist() == list(range(12))


def test_a_beat_repeat_needs_its_notes():
    sign = REPEAT.format("start", "").replace("measure-repeat", "beat-repeat")
    assert letters(score(musicxml(note("C4", 18), sign + note("C4", 18)))) == "CC"
    with pytest.raises(GpualignError, match=r"line \d+: the notes under a beat repeat"):
        score(musicxml(note("C4", 18), sign + note("", 18)))


def test_measure_repeats_may_not_multiply_without_limit():
    with pytest.raises(GpualignError, match="in measure repeats"):
        score(quarters("C" * 500 + "|%" * 500))


SILENT = note("C2", 6).replace("<note>", '<note dynamics="0">')
TIED = '<notations><slur/><tied type="start"/></notations><lyric><text>la</text></lyric></note>'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("><", ">\r\n\t<"),
        ("><", f"><!-- {note('C2', 6)} --><"),
        ("><", f"><?skip {note('C2', 6)} ?><"),
        ("<note>", "<note><!-- <note> -->"),
        ("<note>", "<note\ncolor='>' default-x = '1' >"),
        ("</note>", "</note >"),
        ("</note>", f"<lyric><text><![CDATA[</note>{note('C2', 6)}]]></text></lyric></note>"),
        ("</note>", "<stem>up</stem><beam>end</beam><lyric><text>&amp;é</text></lyric></note>"),
        ("</note>", "</note><run-of-notes>x</run-of-notes>"),
        ("<step>E", "<step>&#69;"),
        ("<step>E", "<step><![CDATA[E]]>"),
        ("<score-partwise", '<score-partwise xmlns="urn:music"'),
        ("<note>", '<note xmlns="">'),
        (note("E5", 12, START), note("E5", 12).replace("</note>", TIED)),
        (note("E5", 12, START), note("E5", 12).replace("</note>", TIED.replace('"/', '"></tied'))),
        (
            note("", 6),
            SILENT.replace("</note>", "<notehead>none</notehead></note>"),
        ),
        (note("", 6), SILENT.replace("<note", '<note color=">" print-object="no"')),
    ],
    ids=lambda text: text[:12],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_every_spelling_of_the_xml_gives_the_same_melody(old, new, encoding):
    xml = MUSICXML.replace(old, new).replace("?>", f' encoding="{encoding}"?>', 1)
    assert read("xml", xml.encode(encoding)) == read("xml", MUSICXML)


def test_an_entity_among_the_notations_is_not_passed_over():
    xml = MUSICXML.replace("?>", "?><!DOCTYPE a [<!ENTITY t '<tied/>'>]>")
    with pytest.raises(GpualignError, match="line 1: the entity &t;"):
        score(xml.replace("</note>", "<notations>&t;</notations></note>"))


@pytest.mark.parametrize(("tag", "cause"), [("<note />", "notes"), ("<sound/>", "directions")])
def test_events_are_counted_however_they_are_spelled(tag, cause):
    with pytest.raises(GpualignError, match=f"200,000 {cause}"):
        score(musicxml(tag * 200_001))
