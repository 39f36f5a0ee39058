import json
import random
import re

import numpy as np
import pytest

from gpualign.core.notation import Key, Meter
from gpualign.corpus.decoding import Skipped
from gpualign.io.plaine_easie import parse_incipit
from gpualign.io.sheets import score_of
from gpualign.support.errors import GpualignError
from tests.io.scores import read, read_all


def part_of(data, *signatures, repeats=None):
    return score_of(parse_incipit(data, *signatures), repeats).parts[0]


@pytest.mark.parametrize(
    ("data", "pitches"),
    [
        (",,C,C'C''C'''C", [36, 48, 60, 72, 84]),
        ("xF''F'F/FbbBxxC", [66, 77, 66, 65, 69, 62]),
        ("$b[B]E BEnB/B$xF BF", [70, 63, 71, 70, 71, 66]),
        ("xF+/FF", [66, 65]),
        ("gxF G q8A F qq6ABr Ct", [67, 66, 60]),
        ("''C^'G^E D", [64, 67, 72, 62]),
        ("!C''D!ff/i/", [60, 74] * 6),
        ("%C-1 \u2019\u2019C~?", [72]),
    ],
)
def test_pitches(data, pitches):
    assert part_of(data).pitches.tolist() == pitches


@pytest.mark.parametrize(
    ("data", "ends"),
    [
        ("9C1C2C4C8C6C3C", [8, 12, 14, 15, 15.5, 15.75, 15.875]),
        ("4..C8.6{DEFG}", [1.75, 2.5, 2.75, 3.5, 3.75]),
        ("(8CDE)4(F)", [1 / 3, 2 / 3, 1, 2]),
        ("4({6CDEFG};5)", [0.2, 0.4, 0.6, 0.8, 1]),
        ("4.(8CD;2)", [0.75, 1.5]),
        ("@3/4 =2/4-C+8C", [8.5]),
    ],
)
def test_rhythm(data, ends):
    assert part_of(data).ends.tolist() == pytest.approx(ends)


def test_repeats_are_played_on_request():
    assert part_of("C//:D://E", repeats=True).pitches.tolist() == [60, 62, 62, 64]


@pytest.mark.parametrize(
    "table",
    [
        'title,clef,keysig,timesig,data\nAir,G-2,bB,3/4,"\'4F/2B,4A/"\n',
        "Title;031 $g;031 $n;031 $o;031 $p\nAir;G-2;$bB;@3/4;'4F/2B,4A/\n",
        "Export\n\nRISM ID\tClef\tKey signature\tTime signature\tIncipit\n"
        "Air\t\tbB\t3/4\t'4F/2B,4A\n",
        "name;PAE\nAir;%G-2$bB@3/4 '4F/2B,4A/\n",
    ],
)
def test_catalogues_as_they_are_exported(table):
    melody = read("csv", table)
    assert (melody.title, melody.notes) == ("Air", [(65, 1), (70, 2), (57, 1)])
    assert (melody.signature, melody.meters[0][:3]) == (Key(5), Meter(3, 4, -96)[:3])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (";;4CH", "character 3 of the incipit: 'H' is out of place"),
        (";;(8CD", "never closed"),
        (";;^C", "between two notes"),
        (";c;", "no pitched notes"),
        ("G major;;C", "not a key signature"),
        (";04-Mar;C", "not a time signature"),
        (";;!" + "C" * 200 + "!" + "f" * 200, "limit of 10,000 notes"),
    ],
    ids=range(7),
)
def test_a_bad_row_costs_only_itself(row, cause):
    bad, good = read_all("csv", f"keysig;timesig;pae\n{row}\n;;CDE\n")
    assert isinstance(bad, Skipped)
    assert (bad.cause.startswith("line 2: "), cause in bad.cause) == (True, True)
    assert (good.name, len(good.notes)) == ("tune.csv#2", 3)


def test_a_key_signature_under_an_unknown_name_is_not_passed_over():
    with pytest.raises(GpualignError, match="'Vorzeichen' holds key signatures"):
        read("csv", "Vorzeichen;pae\nxFC;DEF\n")


def made_up_incipit(rng):
    def note(lengths=("", "", "2", "4", "4.", "8", "6")):
        octave, accidental = rng.choice(["", "", "'", "''", ","]), rng.choice([*"xbn", *[""] * 9])
        return octave + rng.choice(lengths) + accidental + rng.choice("ABCDEFG")

    def figure():
        even = [note([""]) for _ in range(4)]
        return rng.choice(
            [
                *[note(), note() + "t", "4-", f"({note()})", f"(8{''.join(even[:3])})"],
                *[
                    f"4(8{''.join(even[:3])};3)",
                    f"8.6{''.join(even)}4-",
                    "{8" + "".join(even) + "}",
                ],
                *["'4nC+8C", "!''8nCnD!f", "''4nE^nC^'nG"],
            ]
        )

    # verovio repeats a bar's text, so its octave and rhythm must not depend on the bar before.
    bars = ["'4" + note([""]).lstrip("',") + figure() + figure() + figure() for _ in range(3)]
    return "".join(bar + rng.choice(["/", "/", "/i/"]) for bar in bars)


def test_verovio_hears_the_same_notes():
    toolkit = pytest.importorskip("verovio").toolkit()
    toolkit.setInputFrom("pae")
    rng = random.Random(0)
    for _ in range(100):
        data, key = made_up_incipit(rng), rng.choice(["", "xFC", "bBEA"])
        toolkit.loadData(json.dumps({"clef": "G-2", "keysig": key, "timesig": "", "data": data}))
        continuations = set(re.findall(r'<tie [^>]*endid="#(\w+)"', toolkit.getMEI()))
        heard = sorted(
            (event["qstamp"], toolkit.getMIDIValuesForElement(name)["pitch"])
            for event in toolkit.renderToTimemap()
            for name in event.get("on", [])
            if name not in continuations
        )
        part = part_of(data, key)
        assert np.column_stack([part.onsets, part.pitches]) == pytest.approx(np.array(heard)), data
