"""What can be known of reads and their reference before any job starts."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from omicast.cohort.labels import some
from omicast.cohort.schema import LayerSpec
from omicast.errors import InputError
from omicast.ingest.reads.sheet import Sample, first_line
from omicast.ingest.reference.contigs import check_same_build

MATE_IN_READ = re.compile(r"(/\d|[._:-]?R?[12])$")
"""The second mate is `/3` or `/4` where the index reads were counted too."""
MATE_IN_FILE = re.compile(r"(?<=R)[12](?=[._])|(?<=_)[12](?=\.f)")


def sample_problems(sample: Sample, spec: LayerSpec, contigs: Mapping[str, int]) -> Iterator[str]:
    """`contigs` is empty where the genome is yet to be downloaded."""
    start = f"{spec.dna_reads or spec.rna_reads}: sample '{sample.id}'"
    if spec.rna_reads and len({len(lane.files) for lane in sample.lanes.values()}) > 1:
        yield f"{start} has both paired and single-end lanes, which kallisto cannot mix. Keep one kind."
    elif spec.rna_reads and not sample.paired and not spec.fragment_length:
        yield f"{spec.rna_reads}: single-end reads need the library's mean fragment length. Add 'fragment_length'."
    if sample.aligned and spec.prepared and len(sample.lanes) > 1:
        yield f"{start} has several files. Add 'prepared: false' to have them merged and their duplicates marked."
    single = dict[tuple[str, str], Path]()
    for lane in sample.lanes.values():
        first = lane.files[0]
        try:
            if lane.aligned:
                _check_alignment(first, contigs, prepared=spec.prepared)
                continue
            read, *mates = map(_first_read, lane.files)
            if mates and mates != [read]:
                yield f"{start}: {first.name} and {lane.files[1].name} start with different reads. Check the row."
            elif not mates and (mate := single.setdefault((read, MATE_IN_FILE.sub("", str(first))), first)) != first:
                yield f"{start}: {mate.name} and {first.name} are mates. Give them in one row, as 'r1' and 'r2'."
        except InputError as error:
            yield f"{start}: {error}"


def _first_read(path: Path) -> str:
    """Its name, without the number of the mate."""
    if path.suffix.lower() in (".bgz", ".bz2", ".xz", ".zst", ".zip") or not (line := first_line(path)).startswith("@"):
        raise InputError(f"{path} is empty or not FASTQ, plain or in gzip. Replace it, or remove its row.")
    return MATE_IN_READ.sub("", line.split()[0])


def _check_alignment(path: Path, contigs: Mapping[str, int], *, prepared: bool) -> None:
    import pysam

    try:
        with pysam.AlignmentFile(str(path), check_sq=False) as file:
            header, own = file.header.to_dict(), dict(zip(file.references, file.lengths, strict=True))
            fits = file.is_cram if path.suffix.lower() == ".cram" else file.is_bam
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is truncated or not BAM or CRAM ({error}). Copy it again.") from None
    check_same_build(own, path, contigs, "the genome")
    if not own or (contigs and not own.keys() & contigs.keys()):
        raise InputError(
            f"{path} is aligned to {some(own, 3) or 'nothing'}, but the genome has {some(contigs, 3)}. "
            "Give the FASTA that it was aligned to, or its reads as FASTQ."
        )
    groups = {group.get("SM") for group in header.get("RG", [])}
    faults = ["is not of the format that its name says"] * (not fits)
    faults += ["is not sorted by position"] * (header.get("HD", {}).get("SO") != "coordinate")
    faults += ["does not name one sample in its read groups"] * (len(groups) != 1 or None in groups)
    if prepared and faults:
        raise InputError(f"{path} {' and '.join(faults)}. Add 'prepared: false' to have it made ready for calling.")
