"""A VCF as a header and a stream of lines."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from omicast.cohort.streams import open_bytes
from omicast.errors import InputError
from omicast.ingest.vcf import bgzf

NOT_RECORDS = b"#\xef"
"""The first byte of a header line or of a byte order mark."""
FIXED_COLUMNS = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"
LEADING_PHASES = ("##fileformat=VCFv4.4", "##fileformat=VCFv4.5")
"""The versions in which a GT may be written `|0|1`, which the htslib in cyvcf2 does not read."""
DECLARATION = re.compile(r'##(\w+)=<(?:(?:"(?:[^"\\]|\\.)*+"|[^"])*?, ?)??ID=([^,>]+)')
"""A header line's kind and id. Its keys may come in any order."""


@dataclass(frozen=True)
class Vcf:
    path: Path
    header: list[str]
    samples: list[str]
    info: dict[str, str]
    """Each INFO field's line of the header."""
    contigs: dict[str, int | None]
    """The lengths, where the header gives them."""

    def blocks(self) -> Iterator[list[bytes]]:
        """The records, a megabyte at a time."""
        if _is_bcf(self.path):
            with _bcf_reader(self.path) as reader:
                for variants in batched(reader, 200, strict=False):
                    yield [str(variant).encode().rstrip(b"\n") for variant in variants]
        elif self.has_chunks:
            yield from map(self.block, bgzf.chunks(self.path))
        else:
            with open_bytes(self.path) as (stream, _):
                while lines := stream.readlines(bgzf.CHUNK_BYTES):
                    yield self._records([line.rstrip(bgzf.PADDING) for line in lines])

    @cached_property
    def has_chunks(self) -> bool:
        """Whether its parts can be read side by side."""
        return bgzf.is_bgzf(self.path) and not _is_bcf(self.path)

    def block(self, chunk: bgzf.Chunk) -> list[bytes]:
        return self._records(bgzf.read_lines(self.path, chunk))

    def cells(self, line: bytes) -> list[bytes]:
        """The eight fixed columns and, if there is more, the rest in one piece."""
        if len(cells := line.split(b"\t", 8)) < 8 or not cells[1].isdigit() or len(cells[1]) > 18:
            raise self.broken(line, "this is not a whole record")
        return cells

    def broken(self, line: bytes, cause: str) -> InputError:
        place = b":".join(line.split(None, 2)[:2])[:60].decode(errors="replace")
        return InputError(f"{self.path}, at {place}: {cause}. Copy the file again, or write it again with its caller.")

    def _records(self, lines: list[bytes]) -> list[bytes]:
        records = [line for line in lines if line and line[0] not in NOT_RECORDS]
        if self.header and self.header[0].startswith(LEADING_PHASES):
            records = [line.replace(b"\t|", b"\t").replace(b"\t/", b"\t") for line in records]
        titles = (line for line in lines if line[:6] == b"#CHROM") if len(records) < len(lines) else ()
        if any(_samples(line.decode(errors="replace")) != self.samples for line in titles):
            raise InputError(f"{self.path}: it is several VCFs of different samples, end to end. List them one by one.")
        tabs = 8 + len(self.samples) if self.samples else 7
        if _count_tabs(records) != tabs * len(records):
            for line in records:
                if (found := line.count(b"\t")) < tabs:
                    raise self.broken(line, f"the record is cut short, with {found + 1:,} of {tabs + 1:,} columns")
                if found > tabs and self.samples:
                    raise self.broken(line, f"the record has {found + 1:,} columns, and the header {tabs + 1:,}")
        return records


def read_header(path: Path) -> Vcf:
    bgzf.check_end(path)
    lines = []
    if _is_bcf(path):
        with _bcf_reader(path) as reader:
            lines = reader.raw_header.splitlines()
    else:
        with open_bytes(path) as (stream, _):
            for line in stream:
                lines.append(line.decode("utf-8-sig", "replace").strip("\r\n"))
                if lines[-1] and not lines[-1].startswith("##"):
                    break
    if not lines or not re.match(rf"{FIXED_COLUMNS}(\tFORMAT(\t|$)|\t*$)", lines[-1].upper()):
        raise InputError(
            f"{path}: this is not a VCF, as it has no line of tab-separated titles from #CHROM to INFO or FORMAT. "
            "Check that this is the right file and, if it is compressed, that its name ends in .gz."
        )

    def declared(kind: str) -> dict[str, str]:
        return {found[2]: line for line in lines if (found := DECLARATION.match(line)) and found[1] == kind}

    lengths = {name: re.search(r"[<,] ?length=(\d+)", line) for name, line in declared("contig").items()}
    contigs = {name: int(found[1]) if found else None for name, found in lengths.items()}
    return Vcf(path, list(filter(None, lines[:-1])), _samples(lines[-1]), declared("INFO"), contigs)


def info_value(text: bytes, key: bytes) -> bytes:
    """From INFO, or from a whole record without cutting it up. `key` ends in '='. Empty where it is lacking."""
    at = text.find(key)
    while at > 0 and text[at - 1] not in b";\t":
        at = text.find(key, at + 1)
    if at < 0:
        return b""
    end = text.find(b"\t", at) % (len(text) + 1)
    following = text.find(b";", at, end)
    return text[at + len(key) : following if following >= 0 else end]


def _count_tabs(lines: list[bytes]) -> int:
    """NumPy is ten times as fast as `bytes.count`, in pieces so small that their memory is used again."""
    pieces = map(b"".join, batched(lines, 1 + len(lines) // 16, strict=False))
    return sum(int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\t"))) for piece in pieces)


def _samples(titles: str) -> list[str]:
    return titles.rstrip("\t\r\n").split("\t")[9:]


@contextmanager
def _bcf_reader(path: Path) -> Iterator[Any]:
    from cyvcf2 import VCF

    try:
        with closing(VCF(str(path), lazy=True)) as reader:
            yield reader
    except Exception as error:  # cyvcf2 raises nothing narrower.
        raise InputError(f"{path}: this is not BCF, or it is corrupt ({error}). Copy the file again.") from None


def _is_bcf(path: Path) -> bool:
    return path.suffix.lower() == ".bcf"
