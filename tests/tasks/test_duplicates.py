from dataclasses import replace

import numpy as np
import pytest

import gpualign as ga
from bench.duplicates import copies_recovered, nottingham
from gpualign.tasks import duplicate_groups as duplicates
from tests.corpora import altered, random_tunes, segmented
from tests.melodies import slowed

TUNE, *OTHERS = random_tunes(20, sizes=(100, 101))


def groups_of(melodies, **options):
    return [set(group.names) for group in ga.dedupe(segmented(melodies), **options)]


def test_key_tempo_and_a_few_wrong_notes_make_no_difference():
    copies = [
        replace(TUNE.transposed(7), name="higher"),
        replace(slowed(TUNE, 2), name="slower"),
        altered(slowed(TUNE.transposed(-2), 2), {3, 50}, "with slips"),
    ]
    assert groups_of([*OTHERS, *copies, TUNE]) == [{TUNE.name, "higher", "slower", "with slips"}]


def test_the_one_to_keep_is_written_then_fullest_then_has_the_shortest_name():
    longer = ga.Melody.from_notes([*TUNE.notes, (60, 1)], name="with one more note")
    performed = replace(longer, name="take", played=longer.seconds())
    saved_twice = replace(TUNE, name=f"{TUNE.name} (1)")
    melodies = [saved_twice, performed, TUNE, longer]
    assert ga.dedupe(melodies)[0].keep == longer.name
    (group,) = ga.dedupe(melodies[:3])
    assert (group.keep, group.indices) == (TUNE.name, (2, 0, 1))
    assert group.similarities == (1, 1, ga.similarity(TUNE, performed, model="copies"))


def test_small_changes_do_not_chain_and_order_does_not_matter():
    chain = [altered(TUNE, set(range(0, end, 2)), f"step {end:03}") for end in range(0, 101, 10)]
    groups = ga.dedupe(chain)
    assert len(groups) > 1
    for group in groups:
        members = [chain[index] for index in group.indices]
        assert ga.cdist(members[:1], members, model="copies", similarity=True).min() >= 0.85
    assert [group.names for group in ga.dedupe(chain[::-1])] == [group.names for group in groups]


def test_plain_melodies_must_match_exactly():
    rng = np.random.default_rng(0)
    drones = [[(60, length) for length in rng.choice([0.5, 1, 2], 50)] for _ in range(5)]
    snippets = [[(60, 1), (62, 1), (64, 4), (last, 0.25)] for last in range(65, 70)]
    long_endings = [[*tune.notes, (60, 2000)] for tune in OTHERS[:5]]
    pedals = [[n for note in t.notes[:40] for n in [(40, 2), (note[0], 0.25)]] for t in OTHERS[:5]]
    everything = enumerate([*drones, *snippets, *long_endings, *pedals])
    plain = [ga.Melody.from_notes(notes, name=str(number)) for number, notes in everything]
    copy = replace(slowed(plain[0].transposed(1), 2), name="copy")
    assert groups_of([*plain, copy]) == [{"0", "copy"}]


def test_exact_copies_are_never_aligned_with_each_other():
    corpus = ga.Corpus([TUNE.transposed(step % 12) for step in range(2000)])
    assert len(duplicates.Grouper(corpus, {"key", "rests", "chords"}, 0.85).to_compare) == 1
    assert [len(group.names) for group in ga.dedupe(corpus)] == [2000]


def test_a_family_stays_whole_though_few_links_are_held(monkeypatch):
    monkeypatch.setattr("gpualign.engine.gather.PAIRS_HELD", 50)
    family = [altered(TUNE, {place}, f"copy {place}") for place in range(80)]
    assert groups_of(family) == [{melody.name for melody in family}]


@pytest.mark.parametrize("options", [{"threshold": 0}, {"threshold": 85}, {"mode": "local"}])
def test_senseless_options_are_refused(options):
    with pytest.raises(ga.GpualignError):
        ga.dedupe([TUNE], **options)


def test_copies_of_real_tunes_are_recovered(datasets):
    shares, joined = copies_recovered(nottingham(12), np.random.default_rng(1))
    assert np.mean(list(shares.values())) >= 0.98
    assert joined == []
