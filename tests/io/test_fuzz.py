"""Damaged files give scores that hold together, or a message for people; never a traceback."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

from gpualign import load
from gpualign.io.abc.read import read_abc
from gpualign.io.kern.read import read_kern
from gpualign.io.musicxml.read import read_musicxml
from gpualign.io.notes_csv import read_notes_csv
from gpualign.support.errors import GpualignError, attempt
from tests.io.test_musicxml import quarters

ROUNDS = 600
ODD_SCORES = Path(__file__).parents[1] / "data" / "odd-scores"

ABC = r"""%%propagate-accidentals octave
U:W=!coda!

X:1
T:Fr\`ere &auml;
M:(2+2)/4
L:1/8
Q:1/4=90
P:A(BA)2
V:1 name="Flute" clef=treble-8 sound=c_B
K:Dmix =c
P:A
V:1
|::"G"{^f}g>a (3:2:3Bc'd [C2E2-]3/2|1 z2 ^F4-F2 & x4 D,4::|2 !fine!A8||
w:la la\
V:2 transpose=-2
Z2|[K:Bb][M:3/4]["Coda" S+CE+2 _B//<=B W|&& c6|!D.S.!|]

X:2
K:none
m:~n2 = (3o/n/m/ n
SC(&DE & FG&)F:|G2 W A2|[1,2 B4:|[3 c4 "D.S."||W d4|]
"""
INCIPITS = """title;clef;keysig;timesig;data
Air;G-2;xF[C];3/4;"=2/'4.xF+8F{8.6AB''CD}/i/4(6CDEFG;5)gA qq8BCr(4D)://:!8C^,Et-!ff/$bB @c/ 2nB~?"
Jig;C+3;;c;%F-4$bBE@6/8 ,8(ABC)4.D//
"""
EXTREMES = ["0", "-1", "00", "99", "1e9", "9" * 12, "9" * 5000, "0.5", "nan", "²", "٣", ""]


def samples(suffix):
    return [path.read_text(errors="replace") for path in sorted(ODD_SCORES.glob(f"*{suffix}"))]


def damaged(text, rng):
    """Drop, repeat and replace whole tokens, so that most damage gets deep into a parser."""
    tokens = re.findall(r"<[^<>]*/>|<[^<>/]*>[^<>]*</[^<>]*>|<[^<>]*>|\d+|\n|.", text)
    for _ in range(rng.choice([1, 1, 2, 4, 8])):
        at, other = rng.randrange(len(tokens)), rng.choice(tokens)
        tokens[at] = rng.choice(
            [
                "",
                other,
                other + tokens[at],
                tokens[at] * rng.choice([2, 3, 50]),
                re.sub(r"\d+", rng.choice(EXTREMES), tokens[at]),
                re.sub(r"\d+", rng.choice(EXTREMES), other),
            ]
        )
    return "".join(tokens[: rng.choice([None] * 9 + [rng.randrange(len(tokens))])])


def check(reader, text, repeats):
    """Return how many scores were read. Any exception but our own fails the test."""
    try:
        found = list(reader(text.encode(), repeats))
    except GpualignError:
        return 0
    scores = [score for score in found if not isinstance(score, GpualignError)]
    for score in scores:
        for part in score.parts:
            assert np.isfinite(part.ends).all()
            assert (part.ends > part.onsets).all()
            assert (np.diff(part.onsets) >= 0).all()
            assert part.pitches.min() >= 0
            assert not ((7 * part.spellings.astype(int) - part.pitches) % 12).any()
    return len(scores)


@pytest.mark.parametrize(
    ("reader", "texts"),
    [
        (read_abc, [ABC]),
        (read_abc, samples(".abc")),
        (read_notes_csv, [INCIPITS]),
        (read_kern, samples(".krn")),
        (read_musicxml, samples(".musicxml")),
        (read_musicxml, [quarters("C{D1E|FG}2A|%|#-|.Bf!BBd")]),
    ],
    ids=["abc", "odd-abc", "plaine-easie", "kern", "musicxml", "musicxml-repeats"],
)
def test_damage_is_read_or_refused(reader, texts):
    rng, read = random.Random(0), 0
    for _ in range(ROUNDS):
        text = damaged(rng.choice(texts), rng)
        try:
            read += check(reader, text, repeats=rng.random() < 0.5)
        except Exception as error:
            error.add_note(text[:5000])
            raise
    assert read > ROUNDS / 10


@pytest.mark.parametrize(("reader", "text"), [(read_abc, ABC), (read_notes_csv, INCIPITS)])
def test_the_undamaged_samples_are_read_whole(reader, text):
    assert check(reader, text, repeats=True) == 2


def test_damaged_typed_notes_are_read_or_refused():
    rng = random.Random(0)
    texts = [
        "C4 D:1/2 r F#",
        "M:3/4 K:G GA B2|(&d4&D4&)",
        "$xF@3/4 '4F(8CDE)/",
        "do re mi",
        "c'4 d",
    ]
    found = [attempt(load, damaged(rng.choice(texts), rng)) for _ in range(ROUNDS)]
    assert sum(not isinstance(each, GpualignError) for each in found) > ROUNDS / 10
