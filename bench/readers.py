"""The score readers against independent ones: `python -m bench.readers`.

ABC is compared with abc2midi, from Debian's `abcmidi`, and MusicXML with music21. Both are timed
against music21, in processor time on one thread.
"""

import time
from collections import defaultdict

import click
import music21

from bench import musicxml
from bench.datasets import DATA
from bench.readers_abc import tunes_in, verdict
from gpualign.io.abc.read import read_abc

BOOKS = {
    "O'Neill's": musicxml.CORPUS / "oneills1850",
    "Ryan's": musicxml.CORPUS / "ryansMammoth",
    "Aird's": musicxml.CORPUS / "airdsAirs",
    "Nottingham": DATA / "nottingham" / "abc",
}
TIMED_TUNES = 500


def tunes_of(folder):
    """Each tune's text by its name."""
    return {
        f"{path.name}#{number}": text
        for path in sorted(folder.glob("*.abc"))
        for number, text in enumerate(tunes_in(path), 1)
    }


def report_agreement(books):
    names_by_verdict = defaultdict(list)
    for book, tunes in books.items():
        verdicts = {name: verdict(text) for name, text in tunes.items()}
        print(f"{book}: {list(verdicts.values()).count('agree'):,} of {len(tunes):,} tunes agree")
        for name, found in verdicts.items():
            names_by_verdict[found].append(name)
    names_by_verdict.pop("agree", None)
    for found, names in sorted(names_by_verdict.items(), key=lambda item: -len(item[1])):
        print(f"{len(names):4} {found}", *(f"       {name}" for name in names[:12]), sep="\n")


def report_speed(texts):
    """We play the repeats out, which music21 does not. Tunes that it refuses are left out."""
    ours = theirs = count = 0
    for text in texts:
        start = time.process_time()
        try:
            music21.converter.parseData(text, format="abc")
        except (music21.Music21Exception, ValueError):
            continue
        middle = time.process_time()
        list(read_abc(text.encode(), None))
        ours, theirs = ours + time.process_time() - middle, theirs + middle - start
        count += 1
    print(f"ABC: {count / ours:,.0f} tunes/s, {theirs / ours:.0f} times music21, on {count} tunes")


@click.command(help=__doc__)
@click.option("--every", default=1, help="Read only every Nth tune or file.")
@click.option("--only", type=click.Choice(["abc", "musicxml"]), help="Check one format.")
@click.pass_context
def main(context, every, only):
    if only != "musicxml":
        books = {book: dict(list(tunes_of(path).items())[::every]) for book, path in BOOKS.items()}
        report_agreement(books)
        texts = [text for tunes in books.values() for text in tunes.values()]
        report_speed(texts[:: max(len(texts) // TIMED_TUNES, 1)])
    if only != "abc":
        context.invoke(musicxml.main, every=every)


if __name__ == "__main__":
    main()
