"""Expression arrays from many studies on a few platforms, with a planted signature for each class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from omicast.arrays import Array
from omicast.simulate.files import write_cohort_file, write_gene_sets
from omicast.tsv import write_tsv

type Layout = Sequence[Mapping[str, int]]
"""Per study, its number of samples of each class."""

CONTROL = "control"
MYOPATHIES = {
    "congenital": (386, 12),
    "chronic": (145, 9),
    "inflammatory": (123, 7),
    "immobile": (121, 9),
    "icu": (49, 5),
}
"""The cases of each disease in the paper's cohort, and the studies that they are spread over here."""
PLATFORMS, MODULES, DECOYS = 4, 12, 40
DEAD_PROBES = 0.15


@dataclass(frozen=True)
class Studies:
    values: Array
    """Samples by genes, on a log2 scale."""
    genes: Array
    labels: Array
    studies: Array
    gene_sets: dict[str, list[str]]
    """`<class>_up` and `<class>_down` hold the planted genes; the rest are drawn at random."""


def paper_layout() -> Layout:
    """42 studies, each of one disease and its controls: 1,260 samples in six uneven classes."""
    cases = [
        (name, len(part)) for name, (size, count) in MYOPATHIES.items() for part in np.array_split(range(size), count)
    ]
    controls = np.array_split(range(436), len(cases))
    return [{name: size, CONTROL: len(own)} for (name, size), own in zip(cases, controls, strict=True)]


def draw_studies(layout: Layout, genes: int, *, effect: float = 1.0, planted: int = 0, seed: int = 0) -> Studies:
    """Each class but `control` moves `planted` genes, by default one in 25, by about `effect` deviations.

    Genes vary together in modules. A platform and a study each shift every gene by more than a class does, and a
    study has its own level, slope and noise. How well a gene answers to biology differs among both.
    """
    rng = np.random.default_rng(seed)
    names = np.strings.mod("GENE%05d", np.arange(1, genes + 1))
    baseline, deviation = rng.normal(7, 1.5, genes), 0.45 * rng.lognormal(0, 0.3, genes)
    modules = rng.normal(0, 0.6, (MODULES, genes)) * (rng.random((MODULES, genes)) < 0.15) * deviation
    platforms = rng.normal(0, 0.8, (PLATFORMS, genes))
    responses = rng.random((PLATFORMS, genes)) > DEAD_PROBES
    effects, gene_sets = {CONTROL: np.zeros(genes)}, {}
    for label in sorted({label for study in layout for label in study} - {CONTROL}):
        moved = rng.choice(genes, planted or max(genes // 25, 2), replace=False)
        effects[label] = np.zeros(genes)
        for direction, sign, own in (("up", 1, moved[::2]), ("down", -1, moved[1::2])):
            effects[label][own] = sign * effect * rng.uniform(0.5, 1.5, len(own)) * deviation[own]
            gene_sets[f"{label}_{direction}"] = names[own].tolist()
    for number in range(1, DECOYS + 1):
        gene_sets[f"random_{number}"] = rng.choice(names, min(int(rng.integers(15, 80)), genes), replace=False).tolist()
    blocks, labels, studies = [], [], []
    for number, study in enumerate(layout, 1):
        own_labels = [label for label, count in study.items() for _ in range(count)]
        size = len(own_labels)
        biology = np.array([effects[label] for label in own_labels]) * rng.uniform(0.5, 1.5, (size, 1))
        biology += (rng.normal(size=(size, MODULES)) + rng.normal(0, 0.5, MODULES)) @ modules
        platform = rng.integers(PLATFORMS)
        biology *= responses[platform] * rng.lognormal(0, 0.3, genes)
        noise = rng.normal(size=(size, genes)) * deviation * rng.lognormal(rng.normal(0, 0.15), 0.15, genes)
        technical = platforms[platform] + rng.normal(0, 0.4, genes)
        blocks.append((baseline + technical + biology + noise) * rng.uniform(0.85, 1.15) + rng.normal(0, 0.7))
        labels += own_labels
        studies += [f"study{number:02d}"] * size
    return Studies(np.vstack(blocks).astype(np.float32), names, np.array(labels), np.array(studies), gene_sets)


def write_studies(path: Path, drawn: Studies, **keys: Any) -> Path:
    """Write the cohort file `path` and its data. `keys` go into the file, over the defaults; None removes one."""
    folder, ids = path.parent, np.strings.mod("array%05d", np.arange(1, len(drawn.labels) + 1))
    sheet, table, sets = (f"{path.stem}.{name}" for name in ("samples.tsv", "expression.tsv", "gmt"))
    write_tsv(folder / sheet, ("sample", "diagnosis", "study"), zip(ids, drawn.labels, drawn.studies, strict=True))
    rows = zip(drawn.genes, drawn.values.T.astype(np.float64).round(3).tolist(), strict=True)
    write_tsv(folder / table, ["gene", *ids], ([gene, *values] for gene, values in rows))
    write_gene_sets(folder / sets, drawn.gene_sets)
    diseases = sorted(set(drawn.labels.tolist()) - {CONTROL})
    positive = {"positive": diseases[0]} if len(diseases) == 1 and CONTROL in drawn.labels else {}
    content = {
        "samples": sheet,
        "layers": {"expression": {"table": table, "kind": "expression"}},
        "outcomes": {"diagnosis": {"class": "diagnosis"} | positive},
        "batch": "study",
        "gene_sets": [sets],
        "methods": ["signature_svm"],
    }
    return write_cohort_file(path, content | keys)
