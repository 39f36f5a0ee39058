import csv
import pickle
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import gpualign as ga
from bench.cleaning import edited, labelled, leaked, read
from gpualign.cli import cli
from gpualign.tasks import shared_passages
from tests.corpora import example_index, random_tunes, segmented
from tests.melodies import EXAMPLES
from tests.pianos import piano_piece, score_of, take_of, versions

TUNES = random_tunes(100, sizes=(100, 140))
PASSAGES = [tune.notes for tune in random_tunes(60, seed=1, sizes=(40, 41))]


def quoting(tune, *passages):
    notes = [*tune.notes[:50], *(note for each in passages for note in each), *tune.notes[50:]]
    return ga.Melody.from_notes(notes, name=tune.name)


def joined(melodies, **options):
    """The positions in each group of two or more."""
    found = ga.split(segmented(melodies, 3000), **options)
    groups = np.array(found.groups)
    assert len(set(zip(found.groups, found.sets, strict=True))) == groups.max()
    members = (np.flatnonzero(groups == group).tolist() for group in set(found.groups))
    return sorted(each for each in members if len(each) > 1)


@pytest.mark.parametrize("sizes", [(0.8, 0.1, 0.1), "0.5,0.3,0.2", [0.9, 0, 0.1]])
def test_the_sizes_are_those_asked_for(sizes):
    found = ga.split(TUNES, sizes=sizes)
    asked = [float(each) for each in (sizes.split(",") if isinstance(sizes, str) else sizes)]
    assert found.sizes == pytest.approx(asked)
    assert sorted(found.train + found.validation + found.test) == sorted(t.name for t in TUNES)


@pytest.mark.parametrize(
    "sizes", ["0.8,0.2", "80,10,10", "a,b,c", "", (1.2, -0.1, -0.1), "nan,0,1", 0.8, [None] * 3]
)
def test_senseless_sizes_are_refused(sizes):
    with pytest.raises(ga.GpualignError, match="sizes"):
        ga.split(TUNES[:3], sizes=sizes)


def test_only_the_seed_decides_and_not_the_order_of_the_files():
    found = ga.split(TUNES)
    assert pickle.loads(pickle.dumps(found)) == found
    assert sorted(ga.split(TUNES[::-1]).test) == sorted(found.test) != ga.split(TUNES, seed=1).test


def test_one_short_piece_goes_to_train():
    assert ga.split(["C4"]).train == ["C4"]


def test_small_changes_chain():
    rng, chain = np.random.default_rng(0), [TUNES[0]]
    for step in range(40):
        moved = edited(chain[-1], 0.05, rng, f"step {step}")
        chain.append(moved.transposed(66 - int(moved.pitches.mean())))
    assert ga.similarity(chain[0], chain[-1]) < 0.6
    assert joined([*chain, *TUNES[1:20]]) == [list(range(41))]


def test_performances_and_their_excerpts_stay_with_the_score():
    piece = piano_piece(1)
    excerpt = take_of(piece[piece[:, 0] < 50], name="excerpt")
    assert joined([*versions(piece, "a"), excerpt, score_of(piano_piece(2))]) == [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize("most_seeds", [10**6, 5000])
def test_passages_join_pieces_in_any_key_rhythm_and_voice(most_seeds, monkeypatch):
    monkeypatch.setattr(shared_passages, "MOST_SEEDS", most_seeds)
    a, b, c = PASSAGES[:3]
    melodies = [
        quoting(TUNES[0], a),
        quoting(TUNES[1], [(pitch + 3, 1) for pitch, _ in a], b),
        replace(TUNES[2], others=(quoting(TUNES[3], b),)),
        quoting(TUNES[4], c[:10]),
        quoting(TUNES[5], c[:10]),
    ]
    assert joined([*melodies, *TUNES[6:]]) == [[0, 1, 2]]


@pytest.mark.parametrize("count", [12, 100])
@pytest.mark.parametrize("notes", [12, 16, 40])
def test_a_common_figure_joins_nothing(count, notes):
    assert joined([quoting(tune, PASSAGES[0][:notes]) for tune in TUNES[:count]]) == []


def test_a_long_scale_or_trill_is_no_passage():
    scale = [(48 + step, 0.25) for step in range(40)]
    trill = [(72 + 2 * (step % 2), 0.25) for step in range(60)]
    assert joined([*(quoting(tune, scale, trill) for tune in TUNES[:2]), *TUNES[2:]]) == []


def test_a_chain_through_the_corpus_is_cut_with_a_notice(caplog):
    chain = [quoting(TUNES[number], *PASSAGES[number : number + 2]) for number in range(59)]
    assert 16 <= max(map(len, joined(chain))) <= 32
    assert "was cut" in caplog.text


def test_the_parts_of_one_file_stay_together():
    found = ga.split([EXAMPLES / "canon.abc", *TUNES[:9]], track="all")
    groups = [g for name, g in zip(found.names, found.groups, strict=True) if "@" in name]
    assert len(groups) > len(set(groups)) == 1


def test_the_command_lists_every_piece_and_reports_the_sizes(tmp_path):
    index = example_index(tmp_path)
    words = ["split", index, "--format", "csv", "--sizes", "0.6,0.2,0.2", "--seed", "3"]
    result, found = CliRunner().invoke(cli, words), ga.split(index, sizes="0.6,0.2,0.2", seed=3)
    header, *rows = csv.reader(result.stdout.splitlines())
    assert header == ["match", "group", "set"]
    assert rows == [[str(value) for value in row.values()] for row in ga.rows(found)]
    assert found.summary() in result.stderr
    groups = {name: group for name, group, _ in rows}
    assert groups["amazing-grace.mid"] == groups["amazing-grace-ornamented.mid"]


def test_real_arrangements_do_not_leak(datasets):
    corpus, labels = read(labelled("pop"))
    found = ga.split(corpus)
    assert leaked(found, labels) == 0
    assert found.sizes == pytest.approx((0.8, 0.1, 0.1), abs=0.02)
