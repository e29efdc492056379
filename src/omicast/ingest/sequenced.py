"""What layers from reads, variants and transcript abundances have in common."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from omicast.cohort.layer_file import StoredLayer
from omicast.cohort.schema import Cohort
from omicast.ingest.matching import read_roster
from omicast.ingest.qc import LayerQC
from omicast.ingest.reads.abundances import find_abundances
from omicast.ingest.reads.sheet import read_samples
from omicast.ingest.table import Table
from omicast.ingest.table_samples import TableSamples, match_names
from omicast.ingest.vcf.file import read_header
from omicast.ingest.vcf.people import vcf_samples


def sequenced_samples(cohort: Cohort, name: str) -> TableSamples:
    spec = cohort.layers[name]
    roster = read_roster(cohort, spec.id_column)
    if sheet := spec.dna_reads or spec.rna_reads:
        return read_samples(sheet, spec, roster)[1]
    if spec.quant:
        return match_names(list(find_abundances(spec.quant)), roster, spec.quant)
    return vcf_samples([read_header(path) for path in spec.vcf], roster)[1]


def given_abundances(cohort: Cohort, name: str) -> dict[str, Path]:
    """The file of each sample that a `quant` layer uses."""
    files = list(find_abundances(cohort.layers[name].quant or Path()).values())
    return {sample: files[index] for sample, index in sorted(sequenced_samples(cohort, name).kept.items())}


def as_layer(cohort: Cohort, name: str, table: Table, notes: Sequence[str] = ()) -> tuple[StoredLayer, LayerQC]:
    spec, samples = cohort.layers[name], sequenced_samples(cohort, name)
    qc = LayerQC(
        name=name,
        kind=spec.kind,
        files=[str(path) for path in spec.files],
        orientation=table.orientation,
        samples_in_file=len(samples.positions),
        samples_kept=len(table.ids),
        features_in_file=len(table.features_in_file),
        features_kept=len(table.features),
        missing_share=0,
        normalisation=table.normalisation,
        notes=[*samples.notes, *notes, *table.notes],
        dropped=samples.dropped + table.dropped,
    )
    ids, features = (np.array(names, np.str_) for names in (table.ids, table.features))
    return StoredLayer(ids, features, table.values, spec.kind, np.full(len(ids), "")), qc
