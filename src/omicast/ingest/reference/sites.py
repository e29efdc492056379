"""VCFs written again as the outside tools need them: in bgzip, indexed, and with the genome's contig names."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched
from pathlib import Path

from omicast.errors import InputError, suggestion
from omicast.ingest.reference.contigs import check_same_build, contig_key, read_contigs, renaming
from omicast.ingest.vcf.effects import TAGS
from omicast.ingest.vcf.file import DECLARATION, FIXED_COLUMNS, Vcf, info_value, read_header

MAX_MISMATCHED = 0.1
"""On another build, three in four REF alleles differ from the genome."""
CHECKED_RECORDS = 20_000
BASES = re.compile(rb"[ACGTN]+\t[ACGTN,]+")
OLD_CONSEQUENCES = re.compile(rf"(?:^|;)(?:{'|'.join(TAGS)})=[^;]*".encode())


def write_known_sites(source: Path, fasta: Path, output: Path) -> None:
    """Only places and alleles, and none of the ambiguous alleles at which GATK stops."""
    vcf, contigs = read_header(source), read_contigs(fasta)

    def lines() -> Iterator[bytes]:
        for chrom, position, name, ref, alts, _, passing, *_ in _on_genome(vcf, fasta, contigs):
            if BASES.fullmatch(ref + b"\t" + alts) and ref not in alts.split(b",") and passing in (b".", b"PASS"):
                yield b"\t".join((chrom, position, name.replace(b" ", b"_"), ref, alts, b".\t.\t."))

    _write(output, ["##fileformat=VCFv4.2", *_contig_lines(contigs), FIXED_COLUMNS], lines(), source)


def write_frequencies(source: Path, field: str, output: Path) -> None:
    """Only the frequency, as AF, since a line of gnomAD is a hundred times as long."""
    vcf, key = check_frequency_field(read_header(source), field), f"{field}=".encode()

    def lines() -> Iterator[bytes]:
        for cells in _records(vcf):
            if frequency := info_value(cells[7], key):
                yield b"\t".join((*cells[:2], b".", cells[3].upper(), cells[4].upper(), b".\t.\tAF=" + frequency))

    declared = '##INFO=<ID=AF,Number=A,Type=Float,Description="Population frequency">'
    _write(output, ["##fileformat=VCFv4.2", declared, *_contig_lines(vcf.contigs), FIXED_COLUMNS], lines(), source)


def check_frequency_field(vcf: Vcf, field: str) -> Vcf:
    if field not in vcf.info:
        raise InputError(
            f"{vcf.path}: INFO has no field '{field}'. Name the frequencies in 'frequency_field'. "
            + suggestion(field, vcf.info) * bool(vcf.info)
        )
    return vcf


def write_calls(source: Path, fasta: Path, output: Path) -> None:
    """A cohort's calls, without the consequences that they came with."""
    vcf, contigs = read_header(source), read_contigs(fasta)
    replaced = ("##fileformat", "##contig", *(vcf.info[tag] for tag in TAGS if tag in vcf.info))
    header = ["##fileformat=VCFv4.2", *(line for line in vcf.header if not line.startswith(replaced))]
    header += [*_undeclared(vcf), *_contig_lines(contigs), "\t".join([FIXED_COLUMNS, "FORMAT", *vcf.samples])]
    lines = (
        b"\t".join((*cells[:7], OLD_CONSEQUENCES.sub(b"", cells[7]).lstrip(b";") or b".", *cells[8:]))
        for cells in _on_genome(vcf, fasta, contigs)
    )
    _write(output, header, lines, source)


def check_contigs(vcf: Vcf, contigs: Mapping[str, int | None], genome: Path | str) -> None:
    """From the header, or else from the first records."""
    check_same_build(vcf.contigs, vcf.path, contigs, genome)
    names = list(vcf.contigs) or sorted(
        {line.partition(b"\t")[0].decode(errors="replace") for line in next(vcf.blocks(), [])}
    )
    if names and contigs:
        renaming(names, vcf.path, contigs)


def _records(vcf: Vcf) -> Iterator[list[bytes]]:
    return (vcf.cells(line) for block in vcf.blocks() for line in block)


def _on_genome(vcf: Vcf, fasta: Path, contigs: Mapping[str, int]) -> Iterator[list[bytes]]:
    from pysam import FastaFile

    check_same_build(vcf.contigs, vcf.path, contigs, "the genome")
    by_key, records = {contig_key(name): name for name in contigs}, Counter[str]()
    checked = mismatched = 0
    with FastaFile(str(fasta)) as genome:
        for cells in _records(vcf):
            records[own := cells[0].decode(errors="replace")] += 1
            if not (name := own if own in contigs else by_key.get(contig_key(own))):
                continue
            cells[0], cells[3], start = name.encode(), cells[3].upper(), max(int(cells[1]) - 1, 0)
            if checked < CHECKED_RECORDS and contig_key(name) != "MT":
                checked += 1
                mismatched += genome.fetch(name, start, start + len(cells[3])).upper().encode() != cells[3]
            yield cells
    if mismatched > MAX_MISMATCHED * checked + 1:
        raise InputError(
            f"{vcf.path}: REF differs from the genome in {mismatched:,} of the first {checked:,} records, so they are "
            "of different builds. Use files of one assembly."
        )
    for name in records.keys() - (renaming(list(records), vcf.path, contigs).keys() if records else set()):
        logging.getLogger("omicast").info("Left out %d records on %s, which the genome lacks", records[name], name)


def _undeclared(vcf: Vcf) -> list[str]:
    """Header lines for the tags that the records use without one, at which bcftools would stop."""
    filters, formats, info = set[bytes](), set[bytes](), dict[bytes, bytes]()
    for cells in _records(vcf):
        filters.add(cells[6])
        formats.add(cells[-1].partition(b"\t")[0])
        info.update(field.partition(b"=")[:2] for field in cells[7].split(b";"))
    lines = {("FILTER", name): "" for text in filters for name in text.decode(errors="replace").split(";")}
    lines |= {
        ("FORMAT", name): "Number=1,Type=String,"
        for text in formats
        for name in text.decode(errors="replace").split(":")
    }
    kinds = {b"=": "Number=.,Type=String,", b"": "Number=0,Type=Flag,"}
    lines |= {("INFO", name.decode(errors="replace")): kinds[sign] for name, sign in info.items()}
    declared = {found.groups() for line in vcf.header if (found := DECLARATION.match(line))}
    return [
        f'##{kind}=<ID={name},{shape}Description="Not declared">'
        for (kind, name), shape in sorted(lines.items())
        if (kind, name) not in declared and name not in ("", ".", "PASS", *TAGS)
    ]


def _contig_lines(contigs: Mapping[str, int | None]) -> list[str]:
    return [f"##contig=<ID={name}{f',length={length}' if length else ''}>" for name, length in contigs.items()]


def _write(output: Path, header: list[str], lines: Iterable[bytes], source: Path) -> None:
    import pysam

    with pysam.BGZFile(str(output), "wb", None) as file:
        file.write("\n".join([*header, ""]).encode())
        for batch in batched(lines, 1000, strict=False):
            file.write(b"\n".join([*batch, b""]))
    try:
        pysam.tabix_index(str(output), preset="vcf", force=True)
    except OSError:
        raise InputError(f"{source}: the records are not in order. Sort them with 'bcftools sort'.") from None
