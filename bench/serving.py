"""How long the search page takes, from a key press to engraved hits, in a real browser."""

import shutil
import time
from statistics import median

import click
import numpy as np
from playwright.sync_api import sync_playwright

import gpualign as ga
from gpualign.benchmark.synthetic import synthetic_tunes
from gpualign.server.resident import Resident
from gpualign.server.serving import listening, running

FRAGMENTS = 15
# The second frame begins once the first, which holds the new hits, has been painted.
TYPE_AND_WAIT = """(notes) => new Promise((done) => {
    const box = document.getElementById("notes"), start = performance.now();
    const painted = () => requestAnimationFrame(() => done(performance.now() - start));
    const lines = document.getElementById("lines");
    new MutationObserver(() => lines.querySelector(".note") && requestAnimationFrame(painted))
        .observe(lines, { childList: true });
    box.value = notes;
    box.dispatchEvent(new Event("input"));
})"""


def fragments(corpus, notes, timed):
    for index in np.random.default_rng(0).choice(np.flatnonzero(corpus.sizes > 30), FRAGMENTS):
        excerpt = corpus[int(index)].notes[4 : 4 + notes]
        yield " ".join(f"{pitch}" + f":{length}" * timed for pitch, length in excerpt)


@click.command(help=__doc__)
@click.option("--tunes", default=100_000)
@click.option("--threads", type=int)
def main(tunes, threads):
    corpus = ga.Corpus(synthetic_tunes(tunes))
    resident = Resident(corpus, "synthetic tunes", {"threads": threads})
    with listening(0) as port, running(resident, port) as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        for notes, timed in [(8, False), (8, True), (16, True)]:
            searches, pages = [], []
            for text in fragments(corpus, notes, timed):
                start = time.perf_counter()
                best = ga.search(corpus, text, threads=threads)[0]
                searches.append(1000 * (time.perf_counter() - start))
                pages.append(page.evaluate(TYPE_AND_WAIT, text))
                assert page.locator(".match").first.inner_text() == best.match
                page.wait_for_load_state("networkidle")
                page.wait_for_timeout(300)
            print(
                f"{notes} notes, {'with' if timed else 'no'} lengths: "
                f"search {median(searches):.0f} ms, page {median(pages):.0f} ms (medians), "
                f"slowest page {max(pages):.0f} ms"
            )


if __name__ == "__main__":
    main()
