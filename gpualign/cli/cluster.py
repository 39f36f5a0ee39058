from pathlib import Path
from typing import Any

import click

from gpualign.cli.command import INPUT, OUTPUT, PICTURE, Command
from gpualign.cli.options import COUNT, comparing_many, group, html, printing, reading
from gpualign.cli.output import Printer
from gpualign.files import replacing
from gpualign.report.text import counted, printable


@click.command(cls=Command)
@click.argument("corpus", type=INPUT)
@group(
    "cutting",
    click.Option(["--groups"], type=COUNT, metavar="N", help="Cut the tree into N groups."),
    click.Option(["--cut"], type=float, metavar="HEIGHT", help="Cut the tree at this height."),
    click.Option(["--raw"], is_flag=True, help="Analyse raw distances, not 1 - similarity."),
)
@comparing_many
@reading
@printing
@html
@click.option("--newick", type=OUTPUT, help="Also write the tree in Newick format.")
@click.option("--plot", type=PICTURE, help="Also draw the tree, as PNG, SVG or PDF.")
@click.option("--map", "map_", type=PICTURE, help="Also draw the first two principal axes.")
def cluster(
    corpus: str,
    html: Path | None,
    newick: Path | None,
    plot: Path | None,
    map_: Path | None,
    cutting: Any,
    options: Any,
    read: Any,
    printer: Printer,
) -> None:
    """Find families: an average-link tree, flat groups and a map.

    CORPUS may also be a saved matrix, as CSV or .npy. By default the tree is cut where its groups
    are best separated.
    """
    import base64
    import logging

    from gpualign.api.clusters import cluster, is_matrix_file
    from gpualign.cli.inputs import corpus_from
    from gpualign.report import cluster_pictures as pictures

    source = corpus if is_matrix_file(corpus) else corpus_from(corpus, read, options.get("threads"))
    found = cluster(source, **cutting, **options)
    logging.getLogger(__name__).info(
        "%s. %s", counted(int(found.groups.max()), "group"), pictures.variation_kept(found)
    )
    rows = zip(
        found.groups[found.order].tolist(),
        [found.names[leaf] for leaf in found.order],
        found.joins(),
        *found.coordinates[found.order].T.tolist(),
        strict=True,
    )
    columns = ("group", "match", "joins_at", "x", "y", "z")
    printer.rows((dict(zip(columns, row, strict=True)) for row in rows), columns)

    if newick:
        with replacing(newick) as file:
            file.write(f"{printable(found.newick())}\n".encode())
    for path, scene_of in [(plot, pictures.tree_scene), (map_, pictures.map_scene)]:
        if path:
            from gpualign.report.plots import save

            save(scene_of(found), path)
    if html:
        from gpualign.report.page import write_page

        write_page(
            html,
            "clusters.html",
            title=f"Families in {Path(corpus).resolve().name}",
            tree=pictures.tree_scene(found).svg(),
            map=pictures.map_scene(found).svg(),
            heat_map=base64.b64encode(pictures.heat_map_png(found)).decode(),
        )
