import pytest

from gpualign import GpualignError
from gpualign.tasks.labels import labels_of

NAMES = ["songs/a.mid", "songs/b.mid", "hymns/b.mid", "hymns/Café.mid", "book.abc#2", "x.mid"]
EXPECTED = ["one", "one", "two", "two", "two", None]
ROWS = "songs/a.mid,one\nsongs/b.mid,one\nhymns/b.mid,two\nhymns/Café.mid,two\nbook.abc#2,two\n"


def texts(labels):
    return [labels.texts[code].lower() if code >= 0 else None for code in labels.codes]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return texts(labels_of(tmp_path / "labels.csv", NAMES))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,label\n" + ROWS,
        ROWS,
        "\ufeff" + ROWS.replace(",", ";").replace("\n", ";;\r\n"),
        "My tunes\n\nMelodie\tFamilie\n" + ROWS.replace(",", "\t"),
        "Year,File name,Tune family\n" + "".join(f"1850,{row}\n" for row in ROWS.split()),
        "".join(", ".join(row.split(",")[::-1]) + "\n" for row in ROWS.split()),
        "A,One\nsongs\\b,one\n./hymns/b.mid,two\ncafe\u0301.MID,two\nbook#2, TWO \n",
        ROWS.replace("songs/", "C:/corpus/songs/"),
        "file,label\n" + ROWS + ROWS + "x.mid,N/A\nx.mid,\n",
    ],
)
def test_a_file_as_people_make_it_reads_like_a_clean_one(read, text):
    assert read(text) == EXPECTED


def test_labels_in_another_encoding_stay_apart(read):
    found = read("a,да\nsongs/b,да\nx,но\nhymns/b,но\n", "cp1251")
    assert found[0] == found[1] != found[2] == found[5]


def test_names_that_match_nothing_are_named(read, caplog):
    assert read(ROWS + "lost.mid,one\n") == EXPECTED
    assert "lost.mid" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,one\nb.mid,one\n", "'b.mid' could be songs/b.mid or hymns/b.mid"),
        (ROWS + "a,two\n", "songs/a.mid has two labels"),
        (ROWS.replace("\n", ",1850\n"), "head those two 'file' and 'label'"),
        ("file,label\nlost,one\n", "its names are like 'songs/a.mid'"),
        ("a,one\nx,two\n", "no two melodies share a label"),
        ("", "expected two columns"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(GpualignError, match=f"labels.csv: .*{cause}"):
        read(text)


def test_labels_come_as_a_mapping_or_in_order(tmp_path):
    assert texts(labels_of(dict(zip(NAMES, EXPECTED, strict=True)), NAMES)) == EXPECTED
    assert texts(labels_of(EXPECTED, NAMES)) == EXPECTED
    with pytest.raises(GpualignError, match="2 labels for 6 melodies"):
        labels_of([0, 0], NAMES)
    with pytest.raises(GpualignError, match="cannot read"):
        labels_of(tmp_path / "absent.csv", NAMES)
