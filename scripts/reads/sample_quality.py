"""From the tools' reports to a table of samples and their flags."""

from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

from omicast.cohort.schema import LayerSpec
from omicast.ingest.reads.quality import sample_quality, write_flags
from omicast.tsv import write_frame
from omicast.workflow.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake):
    ids = snakemake.params.ids
    reports = batched(map(Path, snakemake.input), len(snakemake.input) // len(ids), strict=True)
    spec = LayerSpec.model_validate_json(snakemake.params.layer)
    quality = sample_quality(dict(zip(ids.values(), reports, strict=True)), spec)
    write_frame(Path(snakemake.output.table), quality)
    write_flags(dict(zip(ids, quality["flag"], strict=True)), snakemake.wildcards.layer, Path(snakemake.output.flags))
