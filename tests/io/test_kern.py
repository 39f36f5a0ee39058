import pytest

from gpualign.io.kern.read import read_kern
from gpualign.support.errors import GpualignError
from tests.io.scores import read, read_all


def score(text):
    """From lines that are separated by slashes with spaces around them, and columns by commas."""
    [piece] = read_kern(text.replace(" / ", "\n").replace(",", "\t").encode(), None)
    if isinstance(piece, GpualignError):
        raise piece
    return piece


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


def test_voices_spelling_and_bar_numbers_are_kept():
    piece = score("**kern / *M1/4 / 8g# / =5 / *^ / 4b-,4c / *v,*v / =6 / 4f## / =9 / 4c / *-")
    [part] = piece.parts
    assert (part.voices.tolist(), part.spellings.tolist()) == ([0, 1, 0, 0, 0], [8, 0, -2, 13, 0])
    assert piece.bar_numbers == ((0, 4), (0.5, 5), (2.5, 9))


@pytest.mark.parametrize("mark", ["*clefX", "*Isdrum", "*Itrngl"])
def test_percussion_keeps_time_and_is_no_part(mark):
    [part] = score(f"**kern,**kern / *,{mark} / 2c,4e / .,4f / 4d,4e / *-,*-").parts
    assert (part.onsets.tolist(), part.pitches.tolist()) == ([0, 2], [60, 62])


def test_entities_in_names_become_letters():
    piece = score('!!!OTL: Sch&auml;fer &#38; Co / **kern / *I"Fl&ouml;te / 4c / *-')
    assert (piece.title, piece.parts[0].name) == ("Schäfer & Co", "Flöte")


@pytest.mark.parametrize("stray", ["..", "*", "!"])
def test_a_stray_null_token_costs_no_note(stray):
    piece = score(f"**kern,**kern / 2C,4e / {stray},4f / 4D,4g / *-,*-")
    assert piece.parts[0].onsets.tolist() == [0, 1, 2]


def test_a_joined_spine_goes_on_when_its_shorter_voice_ends():
    [part] = score("**kern / *^ / 2a,4e / *v,*v / 4d / = / 4c / *-").parts
    assert part.onsets.tolist() == [0, 0, 1, 2]


def test_damage_that_can_be_read_is_pointed_out():
    assert "cut short" in score("**kern / 4c").remark
    assert "'4' has no pitch" in score("**kern / 4c / 4 / 4d / *-").remark


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("4C,4c4d", "line 3: '4c4d' is not a note"),
        ("4C,c", "line 3: 'c' has no duration"),
        ("=,4c", "line 3: '=' stands on a line of notes"),
        ("4C,8c / 4D,4d / =,=", "line 5: the spines' durations do not add up"),
    ],
)
def test_a_malformed_score_is_refused_with_its_line(lines, cause):
    with pytest.raises(GpualignError, match=cause):
        score(f"**kern,**kern / *M2/4,*M2/4 / {lines} / *-,*-")


def test_a_malformed_score_costs_no_other():
    bad, good = read_all("krn", "**kern\nc\n*-\n**kern\n4d\n*-\n")
    assert (bad.cause, good.notes) == ("line 2: 'c' has no duration", [(62, 1)])


def test_a_large_file_is_refused_before_it_is_parsed():
    with pytest.raises(GpualignError, match="limit of 1,000,000 notes"):
        score("**kern\nmalformed\n" + "4c\n" * 1_000_000)


@pytest.mark.parametrize(
    ("lines", "notes"),
    [
        ("2C,[2c / 2c_,2e / 2c],2g", [[(0, 6, 60), (2, 4, 64), (4, 6, 67)], [(0, 2, 48)]]),
        ("2C,[2c / 2c,2e", [[(0, 2, 60), (2, 4, 64)], [(0, 2, 48), (2, 4, 60)]]),
        ("2C,[2c / 2c],2c]", [[(0, 4, 60)], [(0, 2, 48), (2, 4, 60)]]),
    ],
)
def test_a_tie_crosses_spines_only_to_a_stop_that_is_left_over(lines, notes):
    parts = score(f"**kern,**kern / {lines} / *-,*-").parts
    assert [list(zip(p.onsets, p.ends, p.pitches, strict=True)) for p in parts] == notes
