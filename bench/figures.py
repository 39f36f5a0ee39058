"""What the suite measures, and its table, JSON and chart."""

import json
import platform
import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import gpualign as ga
from gpualign.support.parallel import thread_count
from gpualign.support.table_writers import write_table

PACKAGES = "gpualign numpy numba symusic pretty_midi rapidfuzz pyopal parasail x-ted edist".split()  # noqa: SIM905


class Figure(NamedTuple):
    """`ratio` is how many times as fast as `peer` in the same run; `target` is the least wanted."""

    case: str
    value: float
    unit: str
    peer: str = ""
    ratio: float | None = None
    target: float | None = None
    note: str = ""


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    facts = {
        "processor": next(models, platform.processor()),
        "cores": thread_count(None),
        "python": platform.python_version(),
    }
    facts |= {row["backend"]: row["detail"] for row in ga.info() if row["works"]}
    for package in PACKAGES:
        try:
            facts[package] = version(package)
        except PackageNotFoundError:
            facts[package] = "not installed"
    return facts


def print_figures(title, figures, stream=sys.stdout):
    def row(figure):
        met = None if figure.target is None else bool(figure.ratio >= figure.target)
        return figure._asdict() | {"met": met}

    print(f"\n{title}", file=stream)
    write_table(stream, (*Figure._fields[:-1], "met", "note"), map(row, figures))
    stream.flush()


def save(sections, folder):
    folder.mkdir(parents=True, exist_ok=True)
    records = {title: [each._asdict() for each in figures] for title, figures in sections.items()}
    (folder / "results.json").write_text(json.dumps({"machine": machine(), **records}, indent=1))
    with (folder / "results.txt").open("w", encoding="utf-8") as stream:
        print(*(f"{name}: {fact}" for name, fact in machine().items()), sep="\n", file=stream)
        for title, figures in sections.items():
            print_figures(title, figures, stream)
    _chart(
        [f for figures in sections.values() for f in figures if f.target], folder / "results.png"
    )


def _chart(figures, path):
    from matplotlib.figure import Figure as Canvas

    canvas = Canvas(figsize=(10, 1 + 0.26 * len(figures)), layout="constrained")
    axes, rows = canvas.subplots(), range(len(figures))
    colours = ["#2a7f62" if each.ratio >= each.target else "#c8553d" for each in figures]
    bars = axes.barh(rows, [each.ratio for each in figures], color=colours, log=True)
    axes.bar_label(bars, [f"{each.ratio:.3g}× {each.peer}" for each in figures], padding=4, size=8)
    axes.plot([each.target for each in figures], rows, "k|", markersize=12, label="target")
    axes.set_yticks(rows, [each.case for each in figures], size=8)
    axes.set(xlabel="times as fast as the peer, in the same run", ylim=(len(figures), -1))
    axes.margins(x=0.3)
    axes.legend()
    canvas.savefig(path, dpi=110)
