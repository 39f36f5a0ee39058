"""The speed suite: every path beside its peers, with each timed result checked."""

from pathlib import Path

import click

from bench import ceiling, fragments, host, kernels, workloads
from bench.figures import machine, print_figures, save
from gpualign.backends import choose_backend

EVERY_JOB = [
    {"mode": "global"},
    {},
    {"fragment": True},
    *({"model": model} for model in ("paper", "atonal", "rhythm")),
    *({"mode": mode} for mode in ("within", "local")),
    *({"method": method} for method in ("tree", "string", "motives")),
]
KERNELS = [kernels.sequences, kernels.hardware, kernels.skewed, kernels.one_pair]
FORMS = {
    "full": [
        *((section, [1.5]) for section in (*KERNELS, kernels.tree_methods)),
        (fragments.fragments, [100_000, 0.2]),
        (host.host, [1_000_000, 0.5]),
        (ceiling.ceiling, []),
        (workloads.reading, [100_000]),
        (workloads.searches, [1_000_000, EVERY_JOB]),
    ],
    "quick": [
        *((section, [0.2]) for section in KERNELS),
        (kernels.tree_methods, [0.2, "cpu", 200]),
        (fragments.fragments, [20_000, 0]),
        (workloads.searches, [100_000, EVERY_JOB[:3]]),
    ],
    "gpu": [(kernels.gpu, [0.5]), (workloads.searches, [1_000_000, EVERY_JOB[1:2]])],
}


@click.command(help=__doc__)
@click.argument("form", type=click.Choice(list(FORMS)), default="full")
@click.option("--only", multiple=True, help="Run just the section of this name, as in 'sequences'.")
@click.option("--output", type=Path, default=Path(__file__).with_name("results"))
def main(form, only, output):
    if form == "gpu":
        choose_backend("cuda")
    print(*(f"{name}: {fact}" for name, fact in machine().items()), sep="\n")
    sections = {}
    for section, arguments in FORMS[form]:
        if not only or section.__name__ in only:
            sections[section.__doc__] = list(section(*arguments))
            print_figures(section.__doc__, sections[section.__doc__])
    save(sections, output)
    print(f"\nThe table, JSON and chart are in {output}")


if __name__ == "__main__":
    main()
