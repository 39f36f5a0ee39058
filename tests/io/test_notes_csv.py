import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpualign.io.notes_csv import note_rows
from gpualign.melody import Melody
from gpualign.support.errors import GpualignError
from tests.io.scores import CSV, read


def written(melody):
    rows = note_rows(melody)
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@given(
    steps=st.lists(
        st.tuples(st.integers(0, 127), st.integers(1, 200), st.integers(0, 50)), min_size=1
    ),
    meter=st.sampled_from([None, "3/4", "6/8"]),
    pickup=st.sampled_from([0, 1 / 3, 1]),
)
def test_rows_read_back_the_same(steps, meter, pickup):
    notes = [n for pitch, on, off in steps for n in ((None, off / 48), (pitch, on / 48))][1:]
    melody = Melody.from_notes(
        [n for n in notes if n[1]], key="F# minor", meter=meter, pickup=pickup
    )
    back = read("csv", written(melody))
    assert (back.notes, back.meters, back.signature) == (melody.notes, melody.meters, melody.key)


def test_changes_of_meter_read_back():
    melody = read("abc", "M:4/4\nL:1/4\nK:C\nC|D4-|[M:3/4]DEF|G3|[M:2/4]A2|")
    text = written(melody)
    assert text.startswith("onset,duration,pitch,")
    assert written(read("csv", text)) == text


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeffsep=;\r\nOnset;Duration;Pitch;\r\n0;1;60;\r\n1;0,5;62,0;\r\n;;;\r\n2;2;64;\r\n",
        "My tune\n\nPitch\tStart (quarters)\tLength\nE4\t2\t2\nC4\t0\t1\nD4\t1\t1/2\n",
        "note, duration\nC4, 1\nD, .5\nrest, .5\nF4, 0\nE, 2\n",
        ",onset,duration,pitch\n0,-1.0,1.0,60.0\n1,0.0,0.5,62.0\n2,0.5,0.5,NaN\n3,1.0,2.0,64.0",
    ],
)
def test_tables_as_people_save_them(text):
    assert read("csv", text).notes == [(60, 1), (62, 0.5), (None, 0.5), (64, 2)]


def test_rounded_triplets_do_not_drift():
    assert set(read("csv", "duration,pitch\n" + "0.33,60\n" * 60).lengths) == {16}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,label\na.mid,jig\n", "not a table of notes"),
        ("onset,duration,pitch\n", "no notes"),
        (CSV.encode("utf-16"), "save it as 'CSV UTF-8'"),
        (CSV + "4,long,60", "line 6: duration 'long' is not a number"),
        (CSV + "4,-1,60", "line 6: duration '-1' is negative"),
        (CSV + "4,1,440", "line 6: '440' is outside"),
        (CSV + "4,0,5,60", "line 6 has more cells"),
        (CSV + '"1,000",1,60', "decimals or thousands"),
        (CSV + "1e30,1,60", "over the limit"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(content, cause):
    with pytest.raises(GpualignError, match=cause):
        read("csv", content)


@pytest.mark.parametrize(
    "text",
    [
        "start,end,pitch,velocity\n0,1,60,80\n2,3,69,80\n",
        "pitch,duration\n60,1\n0,1\n69,1\n",
        "note,octave,duration\nC,4,1\nr,,1\nA,4,1\n",
    ],
)
def test_other_programs_tables(text):
    assert read("csv", text).notes == [(60, 1), (None, 1), (69, 1)]


def test_articulation_in_a_table_is_no_rest():
    rows = "".join(f"{i / 2},0.45,{60 + i}\n" for i in range(8))
    assert read("csv", f"onset,duration,pitch\n{rows}").lengths.tolist() == [24] * 8


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_a_table_past_the_limit_is_refused_before_any_row_is_parsed(end):
    with pytest.raises(GpualignError, match="limit of 200,000 rows"):
        read("csv", f"duration,pitch{end}" + f"bad,60{end}" * 200_001)


def test_ticks_are_not_taken_for_quarter_notes():
    with pytest.raises(GpualignError, match="ticks or milliseconds"):
        read("csv", "start,duration,pitch\n0,480,60\n480,240,62\n")


@pytest.mark.parametrize(("filling", "count"), [("\n", 2_000_001), (",", 25_000_001)])
def test_a_table_of_nothing_has_limits_too(filling, count):
    with pytest.raises(GpualignError, match="over the limit"):
        read("csv", "pitch,duration\n" + filling * count)
