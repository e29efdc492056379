"""The stretches that a genome holds twice. Reads there would map to neither copy, and no variant would be called."""

import re
import shutil
from pathlib import Path

from omicast.ingest.reference.contigs import contig_key, read_contigs

ALTERNATE = re.compile(r"_(alt|fix|hap\d+|PATCH)$|^(HLA-|CHR_H|HSCHR)")
"""Other haplotypes and patches, as UCSC, the Broad Institute and Ensembl name them."""
PARS_OF_Y = {
    59_373_566: [(10_000, 2_649_520), (59_034_049, 59_363_566)],
    57_227_415: [(10_000, 2_781_479), (56_887_902, 57_217_415)],
}
"""By the length of Y, the pseudoautosomal regions that GRCh37 and GRCh38 copy from X, as in BED."""


def write_alternates(fasta: Path, output: Path) -> None:
    """bwa and bwa-mem2 prefer the chromosomes to the contigs in this file."""
    if names := [name for name in read_contigs(fasta) if ALTERNATE.search(name)]:
        output.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")


def with_single_pars(fasta: Path, masked: Path) -> Path:
    """An indexed genome itself or, if it has a human Y, a copy at `masked` that has N for Y's share of X."""
    for line in Path(f"{fasta}.fai").read_text(encoding="utf-8").splitlines():
        name, *numbers = line.split("\t")
        length, offset, bases, width = map(int, numbers)
        if contig_key(name) == "Y" and length in PARS_OF_Y:
            with Path(shutil.copyfile(fasta, masked)).open("r+b") as file:
                for region in PARS_OF_Y[length]:
                    start, end = (offset + at // bases * width + at % bases for at in region)
                    file.seek(start)
                    text = file.read(end - start)
                    file.seek(start)
                    file.write(re.sub(rb"[^\n]", b"N", text))
            return masked
    return fasta
