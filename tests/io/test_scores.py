import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpualign.core.notation import Key, Meter
from gpualign.corpus.decoding import Skipped
from gpualign.support.errors import GpualignError
from tests.io.scores import (
    CSV,
    FILES,
    MUSICXML,
    backward,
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


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        ("xml", "<html/>", "not a MusicXML score"),
        ("xml", MUSICXML[:200], "not valid XML"),
        ("xml", musicxml(note("C4", 18) + backward(10**9)), "limit of 100 times"),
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
