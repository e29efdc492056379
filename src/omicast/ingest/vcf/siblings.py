"""Find the records that were split from one multi-allelic record. They all carry its annotation."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from omicast.ingest.vcf.alleles import Site, minimal
from omicast.ingest.vcf.file import Vcf, info_value
from omicast.ingest.vcf.split_alleles import Variant, is_sequence

MAX_DISTANCE = 1000
"""In bases. Trimming and left-alignment move the records of one split apart."""


class SiblingFinder:
    """Searches for the records of one block of `vcf`. `key` is the annotation's INFO key, such as `CSQ=`."""

    def __init__(self, vcf: Vcf, key: bytes, block: list[bytes]) -> None:
        self.vcf = vcf
        self.key = key
        self.block = block

    def iterate_searches(self, site: Site, annotation: bytes) -> Iterator[list[Variant]]:
        """Yield the variants with this `annotation`, from the cheapest search on: the record, its block, the file."""
        own_variants = _collect_variants(site, [])
        yield own_variants
        yield _collect_variants(site, self._lines_by_annotation.get(annotation, []))
        yield _collect_variants(site, self._search_file(annotation))

    @cached_property
    def _lines_by_annotation(self) -> dict[bytes, list[bytes]]:
        lines: dict[bytes, list[bytes]] = {}
        for line in self.block:
            lines.setdefault(info_value(line, self.key), []).append(line)
        return lines

    def _search_file(self, annotation: bytes) -> Iterator[bytes]:
        for block in self.vcf.blocks():
            yield from (line for line in block if annotation in line and info_value(line, self.key) == annotation)


def _collect_variants(site: Site, lines: Iterable[bytes]) -> list[Variant]:
    """Return the distinct variants of `site` and of those `lines` that are within `MAX_DISTANCE` of it."""
    records = [(site.position, site.ref, site.alts)]
    for line in lines:
        fields = [field.decode(errors="replace") for field in line.split(b"\t", 5)[:5]]
        if len(fields) < 5 or fields[0] != site.chrom or not fields[1].isdecimal():
            continue
        if abs(int(fields[1]) - site.position) <= MAX_DISTANCE:
            records.append((int(fields[1]), fields[3].upper(), fields[4].upper().split(",")))
    variants = {
        minimal(position, ref, alt): Variant(ref, alt)
        for position, ref, alts in records
        for alt in alts
        if is_sequence(alt)
    }
    return list(variants.values())
