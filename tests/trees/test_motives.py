from pathlib import Path

from rich.console import Console

import gpualign as ga
from bench.reading import read_melodies
from gpualign import metric_tree
from gpualign.backends import choose_backend
from gpualign.display.tree_text import tree_text
from gpualign.methods import method_for
from gpualign.methods.tree import motive_search
from tests.trees.naive import tune

REFERENCE = choose_backend("reference")
CALL, HIGHER, TURN = "C D E C ", "F G A F ", "B:2 D:1/2 G:1/2 E "
RUN = "C:1/2 E:1/2 D:1/2 F:1/2 E:1/2 G:1/2 F:1/2 A:1/2 "


def bars_of(*melodies, **options):
    return [
        [(place.melody, place.first_bar, place.last_bar) for place in motive.occurrences]
        for motive in ga.motives(*melodies, backend="reference", **options)
    ]


def test_a_motive_recurs_at_any_pitch_unless_labels_are_pitches():
    melody = tune(CALL + "B:4 " + HIGHER + TURN + CALL)
    (motive,) = ga.motives(melody, backend="reference")
    assert [place.notes for place in motive.occurrences] == [range(4), range(5, 9), range(13, 17)]
    assert bars_of(melody) == [[(0, 1, 1), (0, 3, 3), (0, 5, 5)]]
    assert bars_of(melody, labels="pitch") == [[(0, 1, 1), (0, 5, 5)]]


def test_a_near_return_has_its_distance(monkeypatch):
    melody = tune(RUN + "r:4 " + RUN.replace("A", "B"))
    best = ga.motives(melody, backend="reference")[0]
    assert [(place.first_bar, place.distance) for place in best.occurrences] == [(1, 0), (3, 1)]
    monkeypatch.setattr(motive_search, "LEAST_SIMILARITY", 1)
    (exact,) = ga.motives(melody)
    assert [place.notes for place in exact.occurrences] == [range(4), range(9, 13)]


def test_a_phrase_is_listed_without_its_parts():
    assert bars_of(tune(CALL + TURN + "r:4 " + CALL + TURN)) == [[(0, 1, 2), (0, 4, 5)]]


def test_a_frequent_figure_does_not_hide_the_phrase_around_it():
    phrase = CALL + TURN + RUN + "B:4 "
    found = bars_of(tune(phrase + (CALL + "r:4 ") * 6 + phrase))
    assert [(0, 1, 4), (0, 17, 20)] in found
    assert len(found[0]) == 8


def test_two_melodies_list_only_what_they_share():
    a, b = tune(CALL + CALL + TURN), tune("C:4 " + TURN)
    assert bars_of(a, b) == [[(0, 3, 3), (1, 2, 2)]]


def test_nothing_recurs():
    assert bars_of(tune(CALL + TURN)) == bars_of(tune("C")) == []


def test_a_forest_holds_the_bars_that_recur_most_once_each(monkeypatch):
    melody = tune("G:4 G:4 G:4 G:4 " + RUN + TURN + CALL + TURN + HIGHER)

    def forest(count):
        monkeypatch.setattr("gpualign.methods.tree.method.BARS_IN_A_FOREST", count)
        found = ga.align(melody, melody, method="motives", prune="none")
        return [bar.bar for bar in found.tree_a.children]

    assert forest(2) == [6, 7]
    assert forest(8) == [1, 5, 6, 7]


def test_forests_ignore_repeats_and_still_tell_melodies_apart():
    method, once = method_for({"method": "motives"}), tune(CALL + TURN)
    assert method.align(once, tune((CALL + TURN) * 2), REFERENCE).similarity == 1
    assert 0 < method.align(once, tune(CALL + RUN), REFERENCE).similarity < 0.8


def test_the_terminal_tree_has_a_row_for_each_bar():
    console, melody = Console(width=60), tune("G C:2 D:1/2 E:1/2", "3/4", 1)
    with console.capture() as screen:
        console.print(tree_text(metric_tree(melody, prune="none"), melody))
    assert [" ".join(line.split()) for line in screen.get().splitlines()] == [
        "bar tree pitches",
        "├─ 0 (rest rest 0) (rest rest G4)",
        "└─ 1 (-7 0 (+2 +2)) (C4 C4 (D4 E4))",
    ]


def test_the_opening_of_mozarts_theme_returns():
    theme = Path(__file__).parents[2] / "examples" / "mozart" / "theme.abc"
    (melody,) = read_melodies(theme.name, theme.read_bytes(), repeats=False)
    assert [(0, 1, 8), (0, 17, 24)] in bars_of(melody)
