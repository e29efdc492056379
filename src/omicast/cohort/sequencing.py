"""The keys of a cohort file that concern reads, variants and the genome."""

import shlex
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from omicast.cohort.fields import File, Files, Location, Section, Text

VARIANTS, TRANSCRIPTS, READS = ("vcf", "dna_reads"), ("quant", "rna_reads"), ("dna_reads", "rna_reads")
SOURCES: tuple[str, ...] = (*VARIANTS, *TRANSCRIPTS)
BELONGS_WITH: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("scores", "filters", "frequency", "max_frequency"), VARIANTS),
    **dict.fromkeys(("prepared", "min_depth"), ("dna_reads",)),
    **dict.fromkeys(("fragment_length", "fragment_sd", "strand"), ("rna_reads",)),
    "annotate": ("vcf",),
    "tx2gene": TRANSCRIPTS,
    "min_mapped": READS,
}
FIXED_KINDS: dict[str, str] = dict.fromkeys(VARIANTS, "mutation") | dict.fromkeys(TRANSCRIPTS, "expression")

type TrainingSet = Literal["hapmap", "omni", "thousand_genomes", "mills", "axiom", "dbsnp"]
type Strand = Literal["unstranded", "forward", "reverse"]
type Program = Literal[
    "fastqc",
    "fastp",
    "bwa",
    "bwa-mem2",
    "markdup",
    "mosdepth",
    "BaseRecalibrator",
    "ApplyBQSR",
    "HaplotypeCaller",
    "GenomicsDBImport",
    "GenotypeGVCFs",
    "VariantRecalibrator",
    "ApplyVQSR",
    "mpileup",
    "call",
    "vep",
    "csq",
    "kallisto",
    "multiqc",
]


def _splittable(arguments: str) -> str:
    try:
        shlex.split(arguments)
    except ValueError:
        raise ValueError("a quote opens and never closes. Close or remove it.") from None
    return arguments


class Reference(Section):
    """Files that describe the genome. Those that are not given are downloaded, if a species is named."""

    fasta: File | None = Field(
        None,
        description="The genome, plain or gzipped. A contig may have 512 Mb, the limit of the BAI and tabix indexes.",
    )
    annotation: File | None = Field(None, description="Genes, in GFF3 or GTF format.")
    transcripts: File | None = Field(None, description="Transcript sequences, in FASTA format.")
    known_sites: Files = Field(
        [], description="VCFs of known variants, which base recalibration passes over. Without any, it is skipped."
    )
    frequencies: Files = Field(
        [], description="VCFs of population frequencies. Where several list an allele, the highest counts."
    )
    frequency_field: Text = Field("AF", description="The INFO field of `frequencies` that holds them.")
    targets: File | None = Field(None, description="The regions of an exome or panel, as BED or an interval list.")
    padding: int = Field(100, ge=0, le=100_000, description="How many bases to call on each side of a target.")
    vep_cache: Location | None = Field(
        None, description="A VEP cache, which VEP uses in place of `annotation`: its root, or its `115_GRCh38` folder."
    )
    vqsr: dict[TrainingSet, File] = Field(
        {},
        description="VQSR's training sets: `hapmap`, `mills`, and any of `omni`, `thousand_genomes`, `axiom`, `dbsnp`.",
    )
    species: str | None = Field(None, pattern=r"^[A-Za-z][A-Za-z0-9_ ]+$", description="Such as homo_sapiens.")
    build: str | None = Field(None, pattern=r"^\w[\w.-]*$", description="Such as GRCh38.")
    release: int | None = Field(None, ge=98, description="The Ensembl release.")
    url: str = Field("https://ftp.ensembl.org/pub", pattern="^https?://", description="Ensembl's site, or a mirror.")

    @property
    def ensembl_name(self) -> str:
        return (self.species or "").lower().replace(" ", "_")

    def has_genes(self, tools: Tools) -> bool:
        """Whether there is anything to annotate variants with."""
        return bool(self.annotation or self.species or (self.vep_cache and tools.annotator == "vep"))

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if len({bool(self.species), bool(self.build), bool(self.release)}) > 1:
            raise ValueError("a download needs all of 'species', 'build' and 'release'. Add the others.")
        if self.vqsr and not {"hapmap", "mills"} <= self.vqsr.keys():
            raise ValueError("'vqsr' needs at least 'hapmap' for SNPs and 'mills' for indels. Add them.")
        return self


class Tools(Section):
    """The programs that align, call and annotate."""

    aligner: Literal["bwa-mem2", "bwa"] = Field(
        "bwa-mem2",
        description="What aligns DNA. To index a human genome, `bwa-mem2` takes about 90 GB of memory and `bwa` 6.",
    )
    caller: Literal["gatk", "bcftools"] = Field(
        "gatk", description="What calls variants: `gatk` jointly, or `bcftools` for each sample by itself."
    )
    annotator: Literal["vep", "bcftools"] = Field("vep", description="What predicts consequences.")
    filter: Literal["vqsr", "hard"] | None = Field(
        None,
        description="GATK's filter. By default `vqsr` given training sets and a genome or 30 exomes, else `hard`.",
    )
    scatter: int | None = Field(
        None,
        ge=1,
        le=500,
        description="The genome's parts in calling, by default one per 125 Mb. Changing it calls every sample again.",
    )
    fastqc: bool = Field(True, description="Whether to run FastQC.")
    extra: dict[Program, Annotated[str, AfterValidator(_splittable)]] = Field(
        {},
        description="More arguments, as in `{HaplotypeCaller: --pcr-indel-model NONE}`, for "
        + ", ".join(f"`{name}`" for name in get_args(Program.__value__))
        + ".",
    )


class SequencingKeys(Section):
    """The keys of a layer that starts from reads, variants or transcript abundances."""

    vcf: Files = Field(
        [], description="[Variant calls](variants.md): a VCF or BCF, or a list split by chromosome, by sample or both."
    )
    dna_reads: File | None = Field(
        None,
        description="A [table](reads.md#the-table-of-reads) of FASTQ files, a row per lane, or of BAM or CRAM files.",
    )
    rna_reads: File | None = Field(
        None, description="A [table](reads.md#the-table-of-reads) of FASTQ files, a row per lane."
    )
    quant: Location | None = Field(None, description="A folder with kallisto's or Salmon's output for each sample.")
    tx2gene: File | None = Field(
        None, description="A [table](reads.md#rna) of transcripts, gene ids and, optionally, symbols."
    )
    frequency: Text | None = Field(
        None,
        description="The field of [population frequencies](variants.md#frequencies), `cohort`, or `none` to score all.",
    )
    max_frequency: float = Field(0.01, gt=0, le=1, description="A variant scores if it is rarer than this.")
    annotate: bool = Field(False, description="Whether to replace the consequences that a VCF already has.")
    prepared: bool = Field(True, description="Whether BAM and CRAM files are sorted and ready for calling.")
    fragment_length: float | None = Field(
        None, gt=0, description="The mean fragment length, which single-end RNA needs."
    )
    fragment_sd: float = Field(20, gt=0, description="The standard deviation of that length.")
    strand: Strand = Field(
        "unstranded", description="The strand of the first RNA read. A column `strand` in the table sets it per sample."
    )
    min_depth: float = Field(10, ge=0, description="A sample of lower mean depth over the targets is flagged.")
    min_mapped: float | None = Field(
        None,
        ge=0,
        le=1,
        description="A sample with a lower share of mapped reads is flagged: by default 0.9 for DNA and 0.5 for RNA.",
    )

    @property
    def sequenced_by(self) -> str | None:
        """The layer's source key, if it is one of these."""
        return next((key for key in SOURCES if getattr(self, key)), None)

    @property
    def frequency_source(self) -> str:
        """'population', 'cohort' or 'none'."""
        return choice if (choice := (self.frequency or "").lower()) in ("cohort", "none") else "population"

    @property
    def sequencing_files(self) -> list[Path]:
        return [path for path in (*self.vcf, self.dna_reads, self.rna_reads, self.quant, self.tx2gene) if path]
