"""Builds each reference file once, in a folder that all cohorts share."""

import fcntl
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pysam

from omicast.cohort.streams import open_bytes
from omicast.errors import InputError
from omicast.ingest.reference import intervals
from omicast.ingest.reference.annotation import write_gff
from omicast.ingest.reference.contigs import read_contigs
from omicast.ingest.reference.copies import with_single_pars, write_alternates
from omicast.ingest.reference.ensembl import download
from omicast.ingest.reference.sites import write_frequencies, write_known_sites

LINE_BASES = 80


def build_once(kind: str, folder: Path, sources: Sequence[Path], options: dict[str, Any]) -> None:
    """The folder appears only once it is whole. A second run that needs it waits for the first."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    if folder.exists():
        return
    with folder.with_name(f".{folder.name}.lock").open("a") as lock:
        with suppress(OSError):  # Some shared file systems have no locks.
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_name(f".{folder.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            BUILDERS[kind](partial, *sources, **options)
            partial.rename(folder)


def _genome(folder: Path, source: Path) -> None:
    """Uncompressed and in even lines, which samtools and GATK need."""
    contigs, fasta = read_contigs(source), folder / "genome.fa"
    with pysam.FastxFile(str(source)) as records, fasta.open("w", encoding="utf-8") as file:
        for record in records:
            bases = (record.sequence or "").replace(" ", "")
            file.write(f">{record.name}\n")
            file.writelines(f"{bases[start : start + LINE_BASES]}\n" for start in range(0, len(bases), LINE_BASES))
    pysam.faidx(str(fasta))
    if read_contigs(fasta) != contigs:
        raise InputError(f"{source}: the sequences are not those of its index, or not in gzip. Remove its .fai.")
    pysam.dict("--uri", fasta.name, "-o", str(fasta.with_suffix(".dict")), str(fasta), catch_stdout=False)


def _annotation(folder: Path, source: Path, fasta: Path) -> None:
    write_gff(source, read_contigs(fasta), folder / "genes.gff3")
    pysam.tabix_index(str(folder / "genes.gff3"), preset="gff")


def _intervals(folder: Path, fasta: Path, targets: Path | None = None, *, padding: int, parts: int) -> None:
    contigs = read_contigs(fasta)
    wanted = intervals.read_targets(targets, contigs) if targets else intervals.whole_genome(contigs)
    called = intervals.padded(wanted, contigs, padding)
    intervals.write_bed(wanted, folder / "targets.bed")
    intervals.write_bed(called, folder / "called.bed")
    for number, part in enumerate(intervals.scattered(called, parts), 1):
        intervals.write_bed(part, folder / f"{number}.bed")


def _index(folder: Path, source: Path, *, command: list[str]) -> None:
    """`command` ends in the option that names the index."""
    if command[0] == "kallisto":
        with open_bytes(source) as (stream, _):
            while source.suffix == ".gz" and stream.read(1 << 24):  # It would index half of a truncated file.
                pass
        _run_indexer(command, source, folder)
    else:
        write_alternates(source, folder / "index.alt")
        _run_indexer(command, with_single_pars(source, masked := folder / "masked.fa"), folder)
        masked.unlink(missing_ok=True)


def _run_indexer(command: list[str], source: Path, folder: Path) -> None:
    """In `folder`, as kallisto makes a `tmp` wherever it runs."""
    try:
        subprocess.run([*command, "index", source.absolute()], cwd=folder, capture_output=True, text=True, check=True)
    except FileNotFoundError:
        raise InputError(f"{command[0]} is not on the PATH. Install it, or run with '--sdm conda'.") from None
    except subprocess.CalledProcessError as error:
        cause = "it was killed, most likely for lack of memory" if error.returncode == -9 else error.stderr[-600:]
        raise InputError(f"{command[0]} could not index {source}: {cause.strip()}") from None


BUILDERS: dict[str, Callable[..., None]] = {
    "download": download,
    "genome": _genome,
    "annotation": _annotation,
    "intervals": _intervals,
    "index": _index,
    "sites": lambda folder, source, fasta: write_known_sites(source, fasta, folder / "sites.vcf.gz"),
    "frequencies": lambda folder, source, field: write_frequencies(source, field, folder / "sites.vcf.gz"),
}
