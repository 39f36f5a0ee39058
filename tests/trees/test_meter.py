from dataclasses import replace

import pytest

from bench.reading import read_melodies
from gpualign import metric_tree
from gpualign.core.notation import Meter
from gpualign.model.tree.meter import barred
from tests.trees.naive import tune

TUNES = {
    "march": tune("G" + " C:3/2 D:1/2 E:1/2 F:1/2 G:1/2 A:1/2 G:2 E:1/2 D:1/2 E" * 4, "4/4", 1),
    "waltz": tune("G" + " C:2 D:1/2 E:1/2 F E:1/2 D:1/2 E F G A:1/2 G:1/2" * 6, "3/4", 1),
    "jig": tune("G" + " C:2 D E F G A:3 G F E" * 4, "6/8", 0.5, unit=0.5),
}


@pytest.mark.parametrize("name", TUNES)
@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_bars_are_found_at_any_scale_of_note_values(name, scale):
    melody = TUNES[name]
    free = replace(melody, meters=(), lengths=(melody.lengths * scale).astype("i4"))
    assert str(metric_tree(free, prune="none")) == str(metric_tree(melody, prune="none"))


def test_a_jig_written_in_triplets_is_compound():
    jig = TUNES["jig"]
    free = replace(jig, meters=(), lengths=jig.lengths * 2 // 3)
    assert str(metric_tree(free, prune="none")) == str(metric_tree(jig, prune="none"))


@pytest.mark.parametrize("name", TUNES)
def test_a_true_meter_stays_and_a_sequencers_default_does_not(name):
    melody = TUNES[name]
    for meter in (melody.meters[0], melody.meters[0]._replace(start=0, bar=1), Meter(4, 4)):
        assert barred(replace(melody, meters=(meter,))).meters == melody.meters


def test_a_short_melody_keeps_its_meter():
    assert barred(tune("G C:2 D E:2 F G:2", "4/4")).meters == (Meter(4, 4),)


@pytest.mark.parametrize("length", ["1/48", "1", "1000"])
def test_one_note_gets_a_bar(length):
    assert "0" in str(metric_tree(tune(f"C:{length} D:{length}", meter=None)))


def test_real_time_signatures_are_left_alone(datasets):
    paths = sorted((datasets / "folk" / "tunes").iterdir())
    tunes = [read_melodies(path.name, path.read_bytes())[0] for path in paths]
    assert sum(barred(each).meters != each.meters for each in tunes) <= len(tunes) // 50
