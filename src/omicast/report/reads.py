"""Each sample's mapping and coverage."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from omicast.cohort.labels import counted
from omicast.figures import Exhibit, exhibit, legend, panels, scatter_groups, short
from omicast.ingest.reads.quality import TITLES, read_quality

SUFFIX = ".samples.tsv"
MAX_NAMED = 30
MAX_LISTED = 20


def read_figures(path: Path) -> list[Exhibit]:
    layer, quality = path.name.removesuffix(SUFFIX), read_quality(path)
    measures = [name for name in TITLES if name in quality.columns]
    quality = quality.sort("depth" if "depth" in measures else "mapped", descending=True, maintain_order=True)
    flagged, rows = quality["flag"].is_not_null().to_numpy().astype(np.int64), np.arange(len(quality))
    figure, all_axes = panels(len(measures), width=9.6, height=1.1 + 0.13 * min(len(quality), MAX_NAMED))
    for axes, name in zip(all_axes, measures, strict=True):
        values = quality[name].to_numpy() / (1e6 if name == "reads" else 1)
        entries = scatter_groups(axes, np.column_stack([values, rows]), flagged, ("passes", "flagged"))
        top = 1.05 * (float(values.max()) or 1 if name in ("reads", "depth") else 1)
        axes.set(xlabel=TITLES[name], xlim=(-0.04 * top, top), ylim=(len(rows) - 0.4, -0.6), yticks=[])
        axes.grid(axis="x")
    if named := len(quality) <= MAX_NAMED:
        all_axes[0].set_yticks(rows, [short(name, 20) for name in quality["sample"]])
    else:
        all_axes[0].set_ylabel("Samples")
    legend(figure, entries, loc="outside right upper")
    caption = "Each row is a sample. Few mapped reads point to contamination or to the wrong reference."
    caption += " At low depth variants are missed, and the sample's scores are too low." * ("depth" in measures)
    caption += f" qc/{path.name} has the numbers."
    exhibits = [replace(exhibit(figure, "samples", f"Samples of {layer}", caption), names_samples=named)]
    if failing := quality.select("sample", "flag").drop_nulls().rows():
        caption = f"{counted(len(failing), 'sample')} flagged and kept. To leave one out, remove its rows of reads."
        table = [("Sample", "Why"), *failing[:MAX_LISTED]]
        exhibits.append(Exhibit("flags", f"Flags in {layer}", caption, table=table, names_samples=True))
    return exhibits
