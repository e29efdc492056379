"""What the rules need to know of the layers that start from reads, variants or transcript abundances."""

import shlex
from pathlib import Path

from omicast.cohort.schema import Cohort
from omicast.cohort.sequencing import VARIANTS
from omicast.ingest.matching import read_roster
from omicast.ingest.reads.abundances import MEASURES
from omicast.ingest.reads.sheet import Sample, read_samples
from omicast.ingest.sequenced import given_abundances
from omicast.ingest.vcf.effects import annotation_tag
from omicast.ingest.vcf.file import read_header
from omicast.workflow.reference_plan import Made, ReferencePlan

VQSR_EXOMES = 30
"""GATK asks for one whole genome, or this many exomes."""
GENOMES_PER_JOB = 150


class SequencedLayer:
    def __init__(self, cohort: Cohort, name: str, results: Path, reference: ReferencePlan) -> None:
        self.cohort, self.name, self.spec, self.reference = cohort, name, cohort.layers[name], reference
        self.results, self.folder, self.tools = results, results / "reads" / name, cohort.tools
        self.samples: dict[str, Sample] = {}
        if sheet := self.spec.dna_reads or self.spec.rna_reads:
            samples, _ = read_samples(sheet, self.spec, read_roster(cohort, self.spec.id_column))
            self.samples = {sample.key: sample for sample in samples}
        self.recalibrates = self.tools.caller == "gatk" and reference.has("known_sites")
        large = len(self.samples) >= VQSR_EXOMES or (not cohort.reference.targets and reference.gigabases > 1)
        self.filter: str = self.tools.filter or ("vqsr" if large and cohort.reference.vqsr else "hard")
        self.filter = self.filter if self.tools.caller == "gatk" else "quality"
        self.annotates = cohort.reference.has_genes(self.tools)
        # A job's time grows with its samples, and most clusters stop it after a day or two.
        pieces = 1 if cohort.reference.targets or self.tools.scatter else len(self.samples) // GENOMES_PER_JOB + 1
        self.parts = list(range(1, reference.parts * pieces + 1))
        """Of the genome, from genotyping on."""
        self.intervals = reference.intervals(len(self.parts)) if self.spec.dna_reads else Made(Path())

    def extra(self, program: str) -> list[str]:
        return shlex.split(dict[str, str](self.tools.extra.items()).get(program, ""))

    def report(self, sample: str, ending: str) -> Path:
        return self.results / "qc" / "reads" / self.name / f"{self.name}-{sample}.{ending}"

    def is_ready(self, sample: str) -> bool:
        """Whether it comes as an alignment that can be called as it is."""
        return self.spec.prepared and self.samples[sample].aligned

    def counted(self, sample: str) -> list[Path]:
        """A mark for each lane whose FASTQ files are whole."""
        lanes = self.samples[sample].lanes
        return [self.folder / "lanes" / f"{sample}.{key}.reads" for key, lane in lanes.items() if not lane.aligned]

    def lanes(self, sample: str) -> list[Path]:
        lanes = self.samples[sample].lanes.items()
        return [
            self.folder / "work" / f"{sample}.{key}.{'sorted' if one.aligned else 'aligned'}.bam" for key, one in lanes
        ]

    def alignment(self, sample: str) -> dict[str, Path]:
        """The reads that are called, and their index."""
        if self.is_ready(sample):
            kind = "cr" if self.samples[sample].files[0].suffix.lower() == ".cram" else "b"
            names = [f"given.{kind}am", f"given.{kind}am.{kind}ai"]
        else:
            names = ["bqsr.bam", "bqsr.bai"] if self.recalibrates else ["bam", "bam.bai"]
        alignment, index = (self.folder / "alignments" / f"{sample}.{name}" for name in names)
        return {"alignment": alignment, "index": index}

    @property
    def gvcfs(self) -> list[Path]:
        return [self.folder / self.tools.caller / f"{sample}.g.vcf.gz" for sample in self.samples]

    def genotyped(self, part: int | str, *, filtered: bool = False) -> dict[str, Path]:
        stage = "vqsr" if filtered and self.filter == "vqsr" else self.tools.caller
        calls = self.folder / "work" / f"{part}.{stage}.vcf.gz"
        return {"calls": calls, "tbi": Path(f"{calls}.tbi")}

    def finished(self, ending: str) -> list[Path]:
        """The parts of the cohort's VCF."""
        stage = "annotated" if self.annotates else "normal"
        return [self.folder / "work" / f"{part}.{stage}.{ending}" for part in self.parts]

    @property
    def calls(self) -> list[Path]:
        """The annotated files that are scored."""
        if self.spec.dna_reads:
            return [self.results / "layers" / f"{self.name}.vcf.gz"]
        return [
            self.results / "layers" / f"{self.name}.annotated" / f"{number}.vcf.gz"
            if self.spec.annotate or not annotation_tag(read_header(path))
            else path
            for number, path in enumerate(self.spec.vcf, 1)
        ]

    @property
    def frequencies(self) -> tuple[str, ...]:
        return () if self.spec.frequency else ("frequencies",)

    @property
    def abundances(self) -> dict[str, Path]:
        if self.spec.quant:
            return given_abundances(self.cohort, self.name)
        return {sample.id: self.folder / "kallisto" / key / "abundance.tsv" for key, sample in self.samples.items()}

    @property
    def gene_sources(self) -> tuple[str, ...]:
        """The reference files that may tell a transcript's gene. Ensembl's transcripts name their own."""
        return () if self.spec.tx2gene else ("transcripts", *["annotation"] * bool(self.cohort.reference.annotation))

    @property
    def gene_files(self) -> dict[str, str]:
        given = {"tx2gene": str(self.spec.tx2gene)} if self.spec.tx2gene else {}
        return given | {name: str(path) for name in self.gene_sources for path in self.reference.paths(name)}

    def measures(self, sample: str) -> list[Path]:
        if self.spec.rna_reads:
            return [self.folder / "kallisto" / sample / "run_info.json"]
        return [self.report(sample, ending) for ending in ("stats", "mosdepth.summary.txt", "mosdepth.region.dist.txt")]

    @property
    def quality(self) -> list[Path]:
        return [self.results / "qc" / f"{self.name}.samples.tsv"] * bool(self.samples)

    @property
    def results_kept(self) -> list[Path]:
        endings = [f"{name}.tsv" for name in (["variants"] if self.spec.sequenced_by in VARIANTS else MEASURES)]
        endings += ["vcf.gz"] * bool(self.spec.dna_reads)
        return [self.results / "layers" / f"{self.name}.{ending}" for ending in endings] + self.quality

    @property
    def reports(self) -> list[Path]:
        """What MultiQC reads."""
        paths = [self.results / "qc" / "reads" / self.name / "flags_mqc.json"] * bool(self.samples)
        for key, sample in self.samples.items():
            fastq = [name for name, lane in sample.lanes.items() if not lane.aligned]
            endings = ["fastqc"] * (self.tools.fastqc and bool(fastq))
            if self.spec.rna_reads:
                endings.append("kallisto.log")
            else:
                endings += [f"{name}.fastp.json" for name in fastq]
                endings += ["markdup.txt", *["bqsr.table"] * self.recalibrates] * (not self.is_ready(key))
                paths += self.measures(key)
            paths += [self.report(key, ending) for ending in endings]
        return paths + [self.report("cohort", "bcftools.txt")] * bool(self.spec.dna_reads)


def sequenced_layers(cohort: Cohort, results: Path, reference: ReferencePlan) -> dict[str, SequencedLayer]:
    names = [name for name, spec in cohort.layers.items() if spec.sequenced_by]
    return {name: SequencedLayer(cohort, name, results, reference) for name in names}
