"""The parts of the outside tools' commands that depend on the cohort."""

from collections.abc import Iterable

from omicast.cohort.labels import join_with_and
from omicast.ingest.reference.vep_cache import cache_arguments
from omicast.workflow.sequencing_plan import SequencedLayer

HARD_FILTER = (
    'QD < 2 || QUAL < 30 || (TYPE = "snp" && (SOR > 3 || FS > 60 || MQ < 40 || MQRankSum < -12.5 '
    '|| ReadPosRankSum < -8)) || (TYPE != "snp" && (FS > 200 || ReadPosRankSum < -20))'
)
"""GATK's recommended thresholds."""
TOO_HETEROZYGOUS = "ExcessHet > 54.69"
"""GATK adds this to VQSR in large cohorts: it finds collapsed repeats, which no population lists as variants."""
FILTERS = {
    "hard": ["-s", "HardFilter", "-e", HARD_FILTER],
    "vqsr": ["-s", "HardFilter", "-e", f"QUAL < 30 || {TOO_HETEROZYGOUS}"],
    "quality": ["-s", "LowQual", "-e", "QUAL < 20"],
}
TRAINING = {
    "SNP": {
        "hapmap": "known=false,training=true,truth=true,prior=15",
        "omni": "known=false,training=true,truth=true,prior=12",
        "thousand_genomes": "known=false,training=true,truth=false,prior=10",
        "dbsnp": "known=true,training=false,truth=false,prior=7",
    },
    "INDEL": {
        "mills": "known=false,training=true,truth=true,prior=12",
        "axiom": "known=false,training=true,truth=false,prior=10",
        "dbsnp": "known=true,training=false,truth=false,prior=2",
    },
}
STRAND_OPTIONS = {"unstranded": [], "forward": ["--fr-stranded"], "reverse": ["--rf-stranded"]}


def with_log(command: str) -> str:
    """Gives a rule's command its log, and a folder `$tmp` that goes when it ends."""
    start = "exec >{log:q} 2>&1", "export tmp=$(mktemp -d -p {resources.tmpdir:q})", "trap 'rm -rf \"$tmp\"' EXIT"
    return "\n".join([*start, command])


def with_java(command: str) -> str:
    """Also `$java`. Each thread runs a GATK of its own, and a fifth of the memory is left for native libraries."""
    options = "-Xmx$(({resources.mem_mb} * 4 / 5 / {threads}))m -XX:+UseSerialGC -XX:-UsePerfData"
    # On a gene panel, Java's optimising compiler takes longer than the work that it would speed up.
    small = '[ "$(du -cLm {input:q} | tail -n 1 | cut -f 1)" -gt 20 ] || java+=" -XX:TieredStopAtLevel=1"'
    return with_log(f'export java="{options}"\n{small}{command}')


def each(option: str, values: Iterable[object]) -> list[str]:
    return [word for value in values for word in (option, str(value))]


def fastp_arguments(layer: SequencedLayer, sample: str, lane: str) -> list[str]:
    files = layer.samples[sample].lanes[lane].files
    return [word for mate, path in enumerate(files, 1) for word in (f"--in{mate}", str(path))] + layer.extra("fastp")


def fastqc_names(layer: SequencedLayer, sample: str) -> list[str]:
    """Each FASTQ file and a name for it, since FastQC names its report after the file and samples may share one."""
    return [
        word
        for key, lane in layer.samples[sample].lanes.items()
        for mate, path in enumerate(() if lane.aligned else lane.files, 1)
        for word in (str(path), f"{layer.name}-{sample}.{key}_{mate}.fastq{'.gz' * (path.suffix.lower() == '.gz')}")
    ]


def aligner_arguments(layer: SequencedLayer, sample: str, lane: str) -> list[str]:
    """A fixed batch size keeps the alignments the same with any number of threads."""
    one = layer.samples[sample].lanes[lane]
    fixed = ["-K", "100000000", "-Y", "-R", one.read_group(sample), *["-p"] * (len(one.files) == 2)]
    return [*fixed, *layer.extra(layer.tools.aligner), str(layer.reference.path("aligner"))]


def kallisto_arguments(layer: SequencedLayer, sample: str) -> list[str]:
    one, spec = layer.samples[sample], layer.spec
    single = ["--single", "-l", str(spec.fragment_length), "-s", str(spec.fragment_sd)]
    index = ["--index", str(layer.reference.path("kallisto"))]
    return [*index, *STRAND_OPTIONS[one.strand], *single * (not one.paired), *layer.extra("kallisto")]


def import_arguments(layer: SequencedLayer) -> list[str]:
    """Without these, GenomicsDB crawls on a shared file system. GATK refuses an option that comes twice."""
    own = layer.extra("GenomicsDBImport")
    flags = [["--batch-size", "50"], ["--genomicsdb-shared-posixfs-optimizations"], ["--bypass-feature-reader"]]
    return [*(word for flag in flags if flag[0] not in own for word in flag), *own]


def recalibration_arguments(layer: SequencedLayer, mode: str) -> list[str]:
    """Depth says nothing in an exome, nor mapping quality of an indel."""
    measures = ["QD", "MQRankSum", "ReadPosRankSum", "FS", "SOR", *["MQ"] * (mode == "SNP")]
    measures += ["DP"] * (not layer.cohort.reference.targets)
    sets = [each(f"--resource:{name},{role}", layer.reference.paths(name)) for name, role in TRAINING[mode].items()]
    own = layer.extra("VariantRecalibrator")
    gaussians = ["--max-gaussians", "6" if mode == "SNP" else "4"] * ("--max-gaussians" not in own)
    return [*each("-an", measures), *(word for words in sets for word in words), *gaussians, *own]


def sensitivity_arguments(layer: SequencedLayer) -> list[str]:
    own, option = layer.extra("ApplyVQSR"), "--truth-sensitivity-filter-level"
    return own if option in own else [option, "99.7", *own]


def annotator_needs(layer: SequencedLayer) -> tuple[str, str]:
    return "genome", "vep_cache" if layer.reference.has("vep_cache") else "genes"


def annotator_command(layer: SequencedLayer) -> list[str]:
    """Turns the sites on its standard input into annotated ones on its standard output."""
    genome, genes = layer.reference.paths(*annotator_needs(layer))
    if layer.tools.annotator == "bcftools":
        return ["bcftools", "csq", "--local-csq", "--force", "-f", str(genome), "-g", str(genes), *layer.extra("csq")]
    source = cache_arguments(genes) if layer.reference.has("vep_cache") else ["--gff", str(genes)]
    streams = ["--format", "vcf", "--vcf", "--output_file", "STDOUT", "--warning_file", "STDERR", "--no_stats"]
    return ["vep", *streams, "--fasta", str(genome), *source, "--symbol", "--biotype", "--hgvs", *layer.extra("vep")]


def sample_names(layer: SequencedLayer) -> list[str]:
    """Each sample's key beside its id, as `bcftools reheader` reads them."""
    return [f"{key} " + sample.id.replace(" ", "\\ ") for key, sample in layer.samples.items()]


def what_was_run(layer: SequencedLayer) -> list[str]:
    """Sentences for the report."""
    spec, tools, steps = layer.spec, layer.tools, []
    if spec.rna_reads:
        steps = ["quantified with kallisto"]
    if spec.dna_reads:
        if not all(map(layer.is_ready, layer.samples)):
            if any(layer.counted(sample) for sample in layer.samples):
                steps += ["trimmed with fastp", f"aligned with {tools.aligner}"]
            steps.append("marked for duplicates with samtools")
            if tools.caller == "gatk":
                steps.append("recalibrated with BQSR" if layer.recalibrates else "not recalibrated (no known sites)")
        steps.append("called jointly with GATK" if tools.caller == "gatk" else "called with bcftools")
        steps.append(
            {"hard": "hard-filtered", "vqsr": "filtered by VQSR", "quality": "filtered at QUAL 20"}[layer.filter]
        )
    if layer.annotates and (spec.dna_reads or (spec.vcf and layer.calls != spec.vcf)):
        steps.append(f"annotated with {'VEP' if tools.annotator == 'vep' else 'bcftools csq'}")
    notes = [f"The {'calls' if spec.vcf else 'reads'} were {join_with_and(steps)}."] if steps else []
    unscored = f"The calls are in layers/{layer.name}.vcf.gz. To score genes, add 'annotation' to 'reference'."
    return notes + [unscored] * bool(spec.dna_reads and not layer.annotates)
