"""The outside programs that a cohort's rules call."""

import shutil

from omicast.cohort.schema import Cohort
from omicast.ingest.matching import read_roster
from omicast.ingest.reads.sheet import read_samples
from omicast.ingest.vcf.effects import annotation_tag
from omicast.ingest.vcf.file import read_header


def missing_tools(cohort: Cohort) -> list[str]:
    """Those that the PATH lacks. With `--sdm conda` none is needed there."""
    tools, needed = cohort.tools, list[str]()
    for spec in cohort.layers.values():
        needed += ["Rscript"] * spec.has_raw_arrays
        if sheet := spec.dna_reads or spec.rna_reads:
            samples, _ = read_samples(sheet, spec, read_roster(cohort, spec.id_column))
            if not all(lane.aligned for sample in samples for lane in sample.lanes.values()):
                needed += ["fastqc"] * tools.fastqc + (["fastp", tools.aligner] if spec.dna_reads else ["kallisto"])
            needed += ["multiqc", *["samtools", "mosdepth", tools.caller] * bool(spec.dna_reads)]
        if spec.dna_reads or spec.annotate or not all(annotation_tag(read_header(path)) for path in spec.vcf):
            needed += ["bcftools", *[tools.annotator] * cohort.reference.has_genes(tools)]
    return [name for name in dict.fromkeys(needed) if not shutil.which(name)]
