"""A record's genotypes. They are nearly all of a file, so they are parsed only for the records that need them."""

import os
from collections.abc import Collection
from functools import cached_property
from typing import Any

from omicast.arrays import Array
from omicast.errors import InputError
from omicast.ingest.vcf.alleles import Site
from omicast.ingest.vcf.file import FIXED_COLUMNS, Vcf

DIGITS = b".0123456789"


class Calls:
    def __init__(self, vcf: Vcf, accepted: Collection[str]) -> None:
        """`accepted` are the filters that a record or a call may fail."""
        self.vcf, self.tabs = vcf, b"\t" * len(vcf.samples)
        self.accepted = {b"pass", b".", b"", *(name.lower().encode() for name in accepted)}

    def passes(self, filters: bytes) -> bool:
        return filters == b"PASS" or self.accepted.issuperset(filters.lower().split(b";"))

    def carriers(self, site: Site, allele: int) -> list[int]:
        """The sample of each copy of an allele."""
        calls = site.calls
        # Diploid calls with nothing else, as in phased panels, lie at fixed places.
        if len(calls) == 2 + 4 * len(self.tabs) and calls[2::4] == self.tabs and calls[:2] == b"GT" and allele < 10:
            digits, wanted, found, at = calls[3::2], DIGITS[allele + 1], [], -1
            if not digits.translate(None, DIGITS[: len(site.alts) + 2]) and not calls[4::4].translate(None, b"/|"):
                while (at := digits.find(wanted, at + 1)) >= 0:
                    found.append(at // 2)
                return found
        alleles = self.alleles(site)
        return ((alleles == allele).ravel().nonzero()[0] // alleles.shape[1]).tolist()

    def alleles(self, site: Site) -> Array:
        """Samples by ploidy: 0 for REF, 1 for the first ALT, and below 0 where nothing is called or FT fails."""
        try:
            variant = self._parser.variant_from_string(f"1\t1\t.\tA\tC\t.\t.\t.\t{site.calls.decode('latin-1')}")
            alleles = variant.genotype.array()[:, :-1]
        except Exception:  # cyvcf2 raises nothing narrower.
            raise self._broken(site, f"there is not one readable GT for each of {len(self.tabs):,} samples") from None
        if alleles.max() > len(site.alts):
            raise self._broken(site, f"a GT names allele {alleles.max()}, which ALT does not list")
        if b"FT" in (keys := site.calls[: site.calls.find(b"\t")].split(b":")):
            at = keys.index(b"FT")
            cells = (call.split(b":")[at : at + 1] for call in site.calls.split(b"\t")[1:])
            alleles[[not all(map(self.passes, cell)) for cell in cells]] = -1
        return alleles

    def _broken(self, site: Site, cause: str) -> InputError:
        return self.vcf.broken(f"{site.chrom}\t{site.position}".encode(), cause)

    @cached_property
    def _parser(self) -> Any:
        """A header of its own spares htslib the INFO fields, which are often invalid, and the numbers after GT."""
        from cyvcf2.cyvcf2 import Writer, set_htslib_log_level

        set_htslib_log_level(0)
        lines = ["##fileformat=VCFv4.2", "##contig=<ID=1>", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
        lines.append("\t".join([FIXED_COLUMNS, "FORMAT", *map(str, range(len(self.tabs)))]))
        return Writer.from_string(os.devnull, "\n".join(lines) + "\n")
