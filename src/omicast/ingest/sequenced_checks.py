"""Finds the problems in layers from reads, variants and transcript abundances, and in their reference."""

from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from omicast.cohort.layer_file import StoredLayer
from omicast.cohort.schema import Cohort, LayerSpec
from omicast.errors import InputError
from omicast.ingest.matching import read_roster
from omicast.ingest.qc import LayerQC
from omicast.ingest.reads.abundances import sum_genes
from omicast.ingest.reads.checks import sample_problems
from omicast.ingest.reads.sheet import read_samples
from omicast.ingest.reads.transcript_genes import genes_of, transcript_names
from omicast.ingest.reference.annotation import annotation_lines
from omicast.ingest.reference.contigs import contig_key, read_contigs, renaming
from omicast.ingest.reference.intervals import read_targets
from omicast.ingest.reference.sites import check_contigs, check_frequency_field
from omicast.ingest.reference.vep_cache import find_cache, has_frequencies
from omicast.ingest.sequenced import as_layer, given_abundances, sequenced_samples
from omicast.ingest.vcf.effects import annotation_tag, annotation_titles
from omicast.ingest.vcf.file import read_header
from omicast.ingest.vcf.frequencies import frequency_fields, no_frequencies
from omicast.ingest.vcf.scores import cohort_limit, score_genes

QUICK_BYTES = 100_000_000
"""A layer of larger files takes too long to build for a check."""


def checked_ids(cohort: Cohort, name: str, *, read_values: bool) -> list[str]:
    """The layer's ids, if the starts of its files and of the reference's show no problem."""
    spec, reference = cohort.layers[name], cohort.reference
    ids, problems = sorted(sequenced_samples(cohort, name).kept), list[str]()
    annotated = bool(spec.dna_reads or (spec.vcf and not _comes_annotated(spec)))
    if lacking := list(_lacking(cohort, spec, annotated=annotated)):
        why = f"{spec.vcf[0]} needs consequences, and" if spec.vcf else f"Layer '{name}' starts from reads, and"
        raise InputError(
            f"{why} 'reference' lacks {' and '.join(lacking)}. Add the file, or 'species', 'build' and 'release' "
            "to download it."
        )
    contigs = read_contigs(reference.fasta) if annotated and reference.fasta else {}
    if contigs:
        _check_reference(cohort, contigs, aligns=bool(spec.dna_reads))
    if spec.vcf or (spec.dna_reads and reference.has_genes(cohort.tools)):
        _check_frequencies(cohort, spec, contigs, len(ids))
    if sheet := spec.dna_reads or spec.rna_reads:
        samples, _ = read_samples(sheet, spec, read_roster(cohort, spec.id_column))
        problems += [problem for sample in samples for problem in sample_problems(sample, spec, contigs)]
    if (
        spec.rna_reads
        and reference.transcripts
        and (read_values or reference.transcripts.stat().st_size < QUICK_BYTES / 10)
    ):
        names = transcript_names(reference.transcripts).str.extract(r"^(\S*)")
        genes_of(names, reference.transcripts, _gene_sources(cohort, spec))
    if problems:
        raise InputError(*list(dict.fromkeys(problems))[:10])
    return ids


def quick_layer(cohort: Cohort, name: str, known_features: Collection[str]) -> tuple[StoredLayer, LayerQC] | None:
    """The layer, unless it takes outside tools, prepared references or long."""
    spec, reference = cohort.layers[name], cohort.reference
    files = given_abundances(cohort, name) if spec.quant else {}
    if sum(path.stat().st_size for path in (*spec.vcf, *files.values())) > QUICK_BYTES:
        return None
    with TemporaryDirectory() as folder:
        if spec.quant and (spec.tx2gene or not reference.species):
            return as_layer(cohort, name, sum_genes(files, _gene_sources(cohort, spec), Path(folder, name)))
        if spec.vcf and _comes_annotated(spec) and (spec.frequency or not reference.frequencies):
            return as_layer(cohort, name, score_genes(cohort, name, spec.vcf, Path(folder, name), (), known_features))
    return None


def _comes_annotated(spec: LayerSpec) -> bool:
    return not spec.annotate and all(annotation_tag(read_header(path)) for path in spec.vcf)


def _gene_sources(cohort: Cohort, spec: LayerSpec) -> dict[str, Path]:
    given = {
        "tx2gene": spec.tx2gene,
        "transcripts": cohort.reference.transcripts,
        "annotation": cohort.reference.annotation,
    }
    return {key: path for key, path in given.items() if path}


def _lacking(cohort: Cohort, spec: LayerSpec, *, annotated: bool) -> Iterator[str]:
    reference, vep = cohort.reference, cohort.tools.annotator == "vep"
    if spec.dna_reads and cohort.tools.filter == "vqsr" and not reference.vqsr:
        raise InputError("'filter: vqsr' needs training sets. Name them under 'reference: vqsr'.")
    if reference.species:
        return
    if spec.rna_reads and not reference.transcripts:
        yield "'transcripts'"
    if annotated and not reference.fasta:
        yield "'fasta'"
    # Where nothing is modelled, the calls alone are a result.
    if annotated and not reference.has_genes(cohort.tools) and (spec.vcf or cohort.outcomes or cohort.apply):
        yield "'annotation' or 'vep_cache'" if vep else "'annotation'"


def _check_reference(cohort: Cohort, contigs: dict[str, int], *, aligns: bool) -> None:
    reference = cohort.reference
    if reference.annotation:
        keys, seen = set(map(contig_key, contigs)), dict[str, None]()
        for line in annotation_lines(reference.annotation):
            seen[name := line.partition(b"\t")[0].decode()] = None
            if contig_key(name) in keys:
                break
        if not seen:
            raise InputError(f"{reference.annotation}: no gene was found. Give an annotation in GFF3 or GTF format.")
        renaming(seen, reference.annotation, contigs)
    if aligns and reference.targets:
        read_targets(reference.targets, contigs)
    for path in (*reference.known_sites, *reference.vqsr.values()) if aligns else ():
        check_contigs(read_header(path), contigs, "the genome")


def _check_frequencies(cohort: Cohort, spec: LayerSpec, contigs: dict[str, int], samples: int) -> None:
    reference, files = cohort.reference, [read_header(path) for path in spec.vcf]
    source = spec.dna_reads or spec.vcf[0]
    cohort_limit(spec, samples, source)
    vep = cohort.tools.annotator == "vep"
    species = reference.ensembl_name
    cached = vep and not reference.annotation and species == "homo_sapiens"
    if vep and reference.vep_cache:
        cached = has_frequencies(find_cache(reference.vep_cache, species, reference.build))
    own = spec.frequency_source == "population" and (spec.frequency or not reference.frequencies)
    for vcf in files:
        titles = annotation_titles(vcf) if annotation_tag(vcf) and not spec.annotate else None
        if titles is None:
            check_contigs(vcf, contigs, "the genome")
        if own and (titles or not cached):
            frequency_fields(vcf, titles or [], spec.frequency)
    if spec.dna_reads and own and not cached:
        raise no_frequencies(source, "nothing in 'reference' gives population frequencies")
    for path in () if spec.frequency else reference.frequencies:
        listed = check_frequency_field(read_header(path), reference.frequency_field)
        called = {name: length for vcf in files for name, length in vcf.contigs.items()}
        if len(reference.frequencies) == 1:
            check_contigs(listed, contigs or called, "the genome" if contigs else source)
