"""Small scores, each with one trait that real files show, against the notes that they hold."""

import json
import re
from pathlib import Path

import pytest

from bench.reading import read_melodies
from gpualign.core.notation import REST, TICKS
from gpualign.support.errors import GpualignError

FOLDER = Path(__file__).parents[1] / "data" / "odd-scores"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_an_odd_score_is_read_rightly(name):
    case, data = EXPECTED[name], (FOLDER / name).read_bytes()
    try:
        [melody] = read_melodies(name, data, repeats="--repeats" in case["options"])
    except GpualignError as error:
        if case.get("may_refuse") and re.match(r"line \d+: ", str(error)):
            return
        raise
    sounding = melody.pitches != REST
    onsets, pitches = zip(*case["notes"], strict=True)
    assert melody.pitches[sounding].tolist() == list(pitches)
    assert melody.onsets[:-1][sounding] / TICKS == pytest.approx(onsets, abs=0.022)
