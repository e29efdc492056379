"""The names and lengths of a genome's contigs, and their match across files that spell them differently."""

import re
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

from omicast.cohort.labels import some
from omicast.cohort.streams import open_bytes
from omicast.errors import InputError

BLOCK_BYTES = 1 << 24


@cache
def contig_key(name: str) -> str:
    """The same for `chr1` and `1`, and for `chrM` and `MT`. Unlike in PLINK, 23 is not X: cattle have a 23."""
    key = name.upper().removeprefix("CHR")
    return "MT" if key == "M" else key


def read_contigs(fasta: Path) -> dict[str, int]:
    """From the index beside the file if there is a sound one."""
    if (index := Path(f"{fasta}.fai")).exists() and index.stat().st_mtime >= fasta.stat().st_mtime:
        text = index.read_text(encoding="utf-8", errors="replace")
        if re.fullmatch(r"(?:\S+(?:\t\d+){4}\n)++", text):
            return {row[0]: int(row[1]) for row in map(str.split, text.splitlines())}
    lengths, name = dict[str, int](), ""
    with open_bytes(fasta) as (stream, _):
        while block := stream.read(BLOCK_BYTES) + stream.readline():
            for number, part in enumerate((b"\n" + block).split(b"\n>")):
                if number:
                    title, part = part.partition(b"\n")[::2]
                    name = next(iter(title.decode().split()), "")
                    if not name or name in lengths:
                        raise InputError(f"{fasta}: the sequence name '{name}' is empty or repeated. Rename it.")
                if name:
                    lengths[name] = lengths.get(name, 0) + len(part.translate(None, b" \r\n"))
            if not name:
                break
    if not any(lengths.values()):
        raise InputError(f"{fasta}: this is not FASTA, which starts with '>' and a name. Check that it is the genome.")
    return lengths


def renaming(names: Collection[str], path: Path, contigs: Collection[str]) -> dict[str, str]:
    """The genome's spelling of each of a file's contigs that it has."""
    by_key = {contig_key(contig): contig for contig in contigs}
    found = {name: name if name in contigs else by_key.get(contig_key(name)) for name in names}
    if not any(found.values()):
        raise InputError(
            f"{path}: none of its contigs ({some(names, 3)}) is in the genome ({some(contigs, 3)}). "
            "Use files of one assembly and one source."
        )
    return {name: contig for name, contig in found.items() if contig}


def check_same_build(
    own: Mapping[str, int | None], name: Path | str, others: Mapping[str, int | None], other: Path | str
) -> None:
    lengths = {contig_key(contig): length for contig, length in others.items()}
    for contig, length in own.items():
        # hg19 and b37 are one build, but for their mitochondria.
        if length and contig_key(contig) != "MT" and (theirs := lengths.get(contig_key(contig))) and theirs != length:
            raise InputError(
                f"{name}: {contig} has {length:,} bases here, but {theirs:,} in {other}, so they are of different "
                "builds. Use files of one assembly."
            )
