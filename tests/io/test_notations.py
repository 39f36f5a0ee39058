from dataclasses import replace

import pytest
from click.testing import CliRunner

from gpualign import Corpus, GpualignError, load
from gpualign.cli import cli

TUNE = "X:1\nT:Air\nM:3/4\nL:1/8\nK:G\nGA B2 f2|\n" + "% A pasted tune may be long.\n" * 200


@pytest.mark.parametrize(
    ("text", "pitches"),
    [
        ("K:G GA B2|f4", [67, 69, 71, 78]),
        ("X:1 T:An air M:3/4 K:E minor L:1/4 GA Bf", [67, 69, 71, 78]),
        (r"L:1/4\nK:B♭\nGA B2", [67, 69, 70]),
        ("[K:D] F2 A2", [66, 69]),
        (TUNE, [67, 69, 71, 78]),
        ("GABc d2 B2", [67, 69, 71, 72, 74, 71]),
        ("G2 AB c2", [67, 69, 71, 72]),
        ("GA|B2\\", [67, 69, 71]),
        ("G2AB", [67, 69, 71]),
        ("|: G c :|", [67, 72] * 2),
        ("GABc", [67, 69, 71, 72]),
        ("C ^D E/", [60, 63, 64]),
        ("GA F♯2 ♭B2", [67, 69, 66, 70]),
        ('|:"G"GA B2:|', [67, 69, 71] * 2),
        ("%G-2$xF@3/4 '4F''8C'B4F/", [66, 72, 71, 66]),
        ("'4CDEF/2G", [60, 62, 64, 65, 67]),
        ("4.C8DEF", [60, 62, 64, 65]),
        (",4G'C", [55, 60]),
        ("G2 A2 B2", [43, 45, 47]),
        ("F♮ F♯ B♭ C𝄪", [65, 66, 70, 74]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_typed_notations(text, pitches):
    assert load(text).pitches.tolist() == pitches


@pytest.mark.parametrize(
    ("cause", "texts"),
    [
        ("scale degrees", ["1 2 3 4 5", "1^ 3^", "^1 ^3 b7", "1-2-3"]),
        ("intervals", ["+2 +2 -4", "2 2 -4", "M2 m2 P5"]),
        ("LilyPond", ["c4 d e f g2 g"]),
        ("type them like", ["C-D-E", "[60, 62]", "Sa Re Ga", "C4q D4e", "B- A G", "I IV V"]),
        ("solfège", ["do re mi", "Sol, La, Si", "doremi", "d r m d"]),
        ("LilyPond", ["c'4 d8 e8", r"\relative c' { c d e }", "c4 d8 e8", "{ c d e }", "fis g a"]),
        ("Parsons", ["*UUDR", "udrdd", "* U D R"]),
        ("Humdrum", ["4c 8d", "4.cc# 8b- =1 2r"]),
        ("German", ["C D E H", "Fis G As", "c d h"]),
        ("K:C", ["C4D4E4", "C4 D4E4", "GABC", "GAG CDE", "Bad Egg"]),
        ("is not a pitch", ["C4 D4 Fx"]),
        ("positive length", ["C4 D4:0"]),
        ("as ABC", ["K:G GA B0", "K:G G♯A", "K:G", "X:1\nK:C\nCD\nX:2\nK:C\nEF"]),
        ("No such file", ["A Day in the Life", "BWV 846", "01 Track", "2024-01-05", "bach"]),
        ("as Plaine & Easie", ["'4CDH"]),
        ("No such file", ["tune.mid", "corpus/bach", "Abba", "a/b", "GAB.abc#2", "my tunes", "2b"]),
    ],
)
def test_other_text_is_named(cause, texts):
    for text in texts:
        with pytest.raises(GpualignError, match=cause):
            load(text)


def test_a_file_wins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "K:G a.abc").write_text("X:1\nK:C\nCD|\n\nX:2\nK:C\nEF|")
    assert load("K:G a.abc#2").pitches.tolist() == [64, 65]


@pytest.mark.parametrize("text", ["G2 AB C2", "C G c", "D2 | G3 A B2"])
def test_names_that_resemble_abc_bring_a_notice(text, caplog):
    load("G2 Ab2 C3")
    assert not caplog.text
    assert load(text).untimed
    assert "K:C for ABC" in caplog.text


def test_only_plain_notes_with_no_lengths_are_untimed():
    queries = Corpus(["C D E", "60 62", "C4 r D4", "C D:2", "G A Bc", "K:C G A", "'4CD"])
    assert [queries[i].untimed for i in range(7)] == [True] * 3 + [False] * 4
    assert load("C D E", key="C major")[1:].transposed(2).untimed
    assert replace(queries[0], untimed=False) == queries[0]


@pytest.mark.parametrize("command", [["batch", "examples/corpus"], ["compare", "C D E"], ["show"]])
def test_commands_take_them(command):
    for text in (TUNE, "K:G GA B2|d4", "'4CDEF/2G"):
        result = CliRunner().invoke(cli, [*command, text])
        assert result.exit_code == 0, result.output
    assert "solfège" in CliRunner().invoke(cli, [*command, "do re mi"]).output
