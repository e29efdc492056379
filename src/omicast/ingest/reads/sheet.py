"""The table of each sample's FASTQ, BAM or CRAM files."""

import hashlib
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from omicast.cohort.fields import path_from
from omicast.cohort.schema import LayerSpec
from omicast.cohort.streams import open_bytes
from omicast.errors import InputError
from omicast.ingest.long_table import read_columns, require
from omicast.ingest.matching import Roster
from omicast.ingest.table_samples import TableSamples, match_names

TITLES = {
    "sample": ("sample", "sample_id", "sample_name", "id"),
    "r1": ("r1", "fastq_1", "fq1", "read1", "reads1", "fastq"),
    "r2": ("r2", "fastq_2", "fq2", "read2", "reads2"),
    "bam": ("bam",),
    "cram": ("cram",),
    "strand": ("strand", "strandedness"),
}
STRANDS = {"unstranded": "unstranded", "none": "unstranded", "forward": "forward", "reverse": "reverse"}
ENDING = re.compile(r"(?i)\.(f(ast)?q|bam|cram).*")
ILLUMINA = re.compile(r"@(?:[^:\s]+:\d+:)?([\w-]+):(\d+):\d+:\d+:\d+")


@dataclass(frozen=True)
class Lane:
    files: tuple[Path, ...]
    """One FASTQ or a pair, or one BAM or CRAM."""
    aligned: bool

    @cached_property
    def key(self) -> str:
        """From its files alone, so that a new row renames no other lane."""
        return f"{_plain(ENDING.sub('', self.files[0].name))[-32:]}-{_digest(str(self.files))}"

    @cached_property
    def gigabytes(self) -> float:
        """As gzipped FASTQ, which resources are reckoned by."""
        ratios = {".gz": 1, ".bam": 1, ".cram": 3}
        return sum(path.stat().st_size * ratios.get(path.suffix.lower(), 0.25) for path in self.files) / 1e9

    def read_group(self, sample: str) -> str:
        """Lane 1 of two flowcells makes two groups, and so do two files that do not name their lane."""
        unit = self.key
        if not self.aligned and (found := ILLUMINA.match(first_line(self.files[0]))):
            unit = ".".join(found.groups())
        return rf"@RG\tID:{unit}.{_digest(self.key)}\tSM:{sample}\tLB:{sample}\tPL:ILLUMINA\tPU:{unit}.{sample}"


@dataclass(frozen=True)
class Sample:
    id: str
    lanes: dict[str, Lane]
    strand: str

    @cached_property
    def key(self) -> str:
        """Stands for the id in paths and read groups."""
        return (
            self.id
            if _plain(self.id)[:60].lstrip("-") == self.id
            else f"{_plain(self.id)[:40].lstrip('-')}_{_digest(self.id)}"
        )

    @property
    def files(self) -> list[Path]:
        return [path for lane in self.lanes.values() for path in lane.files]

    @property
    def paired(self) -> bool:
        return len(self.files) > len(self.lanes)

    @property
    def aligned(self) -> bool:
        return any(lane.aligned for lane in self.lanes.values())


def read_samples(path: Path, spec: LayerSpec, roster: Roster) -> tuple[list[Sample], TableSamples]:
    """The samples that the cohort uses, by id."""
    table = require(read_columns(path, TITLES, ("sample",)), path, TITLES, "sample")
    names = table["sample"].unique(maintain_order=True).to_list()
    matched = match_names(names, roster, path)
    ids = {names[index]: name for name, index in matched.kept.items()}
    if not ids:
        raise InputError(f"{path}: none of its samples is left. Check 'where', or remove the layer.")
    lanes, problems = {name: list[Lane]() for name in ids}, []
    strands, line_of = dict[str, str](), dict[str, int]()
    for line, name, first, second, bam, cram, strand in table.iter_rows():
        if name not in ids:
            continue
        start = f"{path}, line {line}:"
        files = tuple(
            Path(os.path.normpath(path_from(path.parent, text))) for text in (first, second, bam, cram) if text
        )
        if bool(first) + bool(bam) + bool(cram) != 1 or (second and not first):
            problems.append(f"{start} give either 'r1', with 'r2' for pairs, or 'bam'.")
        elif not first and spec.rna_reads:
            problems.append(f"{start} RNA is read from FASTQ. Write it with 'samtools fastq', and give 'r1' and 'r2'.")
        for file in files:
            if not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises for a name that is too long
                problems.append(f"{start} {file} does not exist. Paths are relative to this table.")
            elif (real := os.path.realpath(file)) in line_of:
                problems.append(f"{start} {file.name} is also on line {line_of[real]}. List each file once.")
            else:
                line_of[real] = line
        if strand and spec.rna_reads and strand.lower() != "auto":
            if strand.lower() not in STRANDS:
                problems.append(f"{start} '{strand}' is no strand. Write unstranded, forward or reverse.")
            elif strands.setdefault(name, STRANDS[strand.lower()]) != STRANDS[strand.lower()]:
                problems.append(f"{start} an earlier lane of '{name}' is {strands[name]}. Give a sample one strand.")
        lanes[name].append(Lane(files, aligned=not first))
    if problems:
        raise InputError(*problems[:10])
    samples = [
        Sample(
            ids[name], {one.key: one for one in sorted(own, key=lambda one: one.files)}, strands.get(name, spec.strand)
        )
        for name, own in lanes.items()
    ]
    return sorted(samples, key=lambda sample: sample.id), matched


def first_line(fastq: Path) -> str:
    with open_bytes(fastq) as (stream, _):
        return stream.readline(1000).decode(errors="replace")


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
