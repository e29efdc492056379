"""Enrichment in the report: each method's leading sets, and the enrichment map as a figure and as a graph."""

import math
import textwrap
from collections.abc import Sequence

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from omicast.arrays import Array
from omicast.cohort.labels import counted
from omicast.evaluation.enrichment import FDR, GSEA, Analysis
from omicast.figures import COLOURS, GREY, Exhibit, exhibit, short
from omicast.report.wording import number
from omicast.stats.enrichment import GeneSets
from omicast.stats.gsea import overlaps

MAX_NODES, MAX_DRAWN, MAX_CLUSTERS, MAX_PANELS, MAX_ROWS = 300, 60, 12, 8, 5
COLUMNS = 6


def enrichment_map(analysis: Analysis, gene_sets: GeneSets) -> nx.Graph:
    """The significant sets, least p first, joined where they share many of the genes that were tested."""
    graph, terms = nx.Graph(), analysis.significant[:MAX_NODES]
    tested = frozenset(np.strings.upper(analysis.genes).tolist())
    about = {key: getattr(analysis, key) for key in ("method", "outcome", "layer", "test")} | {"class": analysis.label}
    members = [tested & {gene.upper() for gene in gene_sets[term.name]} for term in terms]
    for index, (term, own) in enumerate(zip(terms, members, strict=True)):
        texts = about | {"name": term.name, "genes": ";".join(term.genes)}
        # XML cannot hold control characters.
        texts = {key: short(text, len(text)) for key, text in texts.items()}
        graph.add_node(index, **texts, size=len(own), effect=term.effect, p=term.p, fdr=term.fdr)
    for first, second, shared, similarity in overlaps(members):
        graph.add_edge(first, second, shared=shared, similarity=similarity)
    return graph


def enrichment_exhibits(analyses: Sequence[Analysis], maps: Sequence[nx.Graph], doubt: str) -> list[Exhibit]:
    """Of one method and outcome. `doubt` says why its features are not to be trusted, if they are not."""
    subject = f"{analyses[0].method} for {analyses[0].outcome}"
    if doubt or not any(maps):
        cause = f"{doubt} So no gene set is shown." if doubt else f"No gene set is enriched at FDR {FDR}."
        return [Exhibit("sets", f"Gene sets behind {subject}", cause)]
    several_layers = len({one.layer for one in analyses}) > 1
    rows = [
        (
            _title(one, several_layers),
            short(term.name, 90),
            _effect(one, term.effect),
            f"{term.fdr:.1g}",
            _genes(term.genes),
        )
        for one in analyses
        for term in one.significant[:MAX_ROWS]
    ]
    caption = (
        f"Up to {MAX_ROWS} sets per test at FDR {FDR}, with odds ratios (OR) or normalised enrichment scores (NES); "
        "the tables in enrichment/ have them all. The FDRs allow for the correlation between a set's genes."
    )
    table = Exhibit(
        "sets", f"Gene sets behind {subject}", caption, table=[("Test", "Set", "Effect", "FDR", "Genes"), *rows]
    )
    drawn = [(one, graph) for one, graph in zip(analyses, maps, strict=True) if len(graph) > 2][:MAX_PANELS]
    if not drawn:
        return [table]
    clusters = [_clusters(graph) for _, graph in drawn]
    lines = [math.ceil(len(own) / COLUMNS) for own in clusters]
    figure = Figure((9.6, 0.25 * len(drawn) + 1.15 * sum(lines)), layout="constrained")
    all_axes = figure.subplots(len(drawn), height_ratios=lines, squeeze=False).flat
    for axes, (one, graph), own in zip(all_axes, drawn, clusters, strict=True):
        _draw(axes, graph, own, signed=bool(one.label))
        title = f"{_title(one, several_layers)}: {counted(len(one.significant), 'set')}"
        axes.set_title(
            title + f", {sum(map(len, own))} drawn" * (sum(map(len, own)) < len(one.significant)), loc="left"
        )
    caption = (
        "A circle is a gene set, larger with more genes, and a line joins sets that share many. A cluster is one "
        "theme, named after its strongest set. In a class's map, orange sets are raised in that class and blue ones "
        "lowered. enrichment/map.graphml opens in Cytoscape."
    )
    return [table, exhibit(figure, "map", f"Enrichment map of {subject}", caption)]


def _title(analysis: Analysis, with_layer: bool) -> str:
    test = f"GSEA, {short(analysis.label, 20) or 'by importance'}"
    test = test if analysis.test == GSEA else f"Top {len(analysis.genes):,} genes"
    return test + f" in {short(analysis.layer, 16)}" * with_layer


def _effect(analysis: Analysis, effect: float) -> str:
    return f"{'NES' if analysis.test == GSEA else 'OR'}\N{NO-BREAK SPACE}{number(effect, 1)}"


def _genes(genes: Sequence[str]) -> str:
    return ", ".join(short(gene, 16) for gene in genes[:4]) + f" and {len(genes) - 4} more" * (len(genes) > 4)


def _clusters(graph: nx.Graph) -> list[list[int]]:
    """Of the strongest sets; the cluster with the strongest comes first."""
    return sorted(map(sorted, nx.connected_components(graph.subgraph(range(MAX_DRAWN)))))[:MAX_CLUSTERS]


def _draw(axes: Axes, graph: nx.Graph, clusters: list[list[int]], *, signed: bool) -> None:
    """Each cluster has a cell of a grid to itself, so that no two labels meet."""
    places: dict[int, Array] = {}
    for index, cluster in enumerate(clusters):
        centre, reach = (index % COLUMNS, -(index // COLUMNS)), min(0.1 * math.sqrt(len(cluster) - 1), 0.22)
        places |= nx.kamada_kawai_layout(graph.subgraph(cluster), scale=reach, center=centre)
        name = "\n".join(
            textwrap.wrap(graph.nodes[cluster[0]]["name"].replace("_", " "), 24, max_lines=3, placeholder="…")
        )
        axes.text(centre[0], centre[1] - reach - 0.1, name, ha="center", va="top", fontsize=7)
    for first, second, similarity in graph.subgraph(places).edges(data="similarity"):
        axes.plot(*np.array([places[first], places[second]]).T, color=GREY, linewidth=1.2 * similarity, alpha=0.5)
    nodes = [graph.nodes[node] for node in places]
    shades = [COLOURS[int(node["effect"] > 0)] if signed else COLOURS[2] for node in nodes]
    sizes = [10 * math.sqrt(node["size"]) for node in nodes]
    x, y = np.array(list(places.values())).T
    axes.scatter(x, y, s=sizes, c=shades, edgecolors="white", linewidths=0.6, zorder=3)
    axes.set(xlim=(-0.5, COLUMNS - 0.5), ylim=(0.3 - math.ceil(len(clusters) / COLUMNS), 0.3))
    axes.set_axis_off()
