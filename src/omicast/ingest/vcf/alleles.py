"""Which of a record's alleles an annotation means. Annotators each shorten indels in their own way."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

NOT_VARIANTS = {"*", ".", "<*>", "<NON_REF>"}
"""`*` stands for a deletion that an earlier record has counted."""
CHANGE = re.compile(r"(\d{1,18})([A-Z]+)>([^+]+)")
"""As bcftools writes one, such as `7A>T`. Those that act together are joined by `+`."""


class Site(NamedTuple):
    chrom: str
    position: int
    name: str
    ref: str
    alts: list[str]
    info: bytes
    calls: bytes
    """The record from FORMAT on."""


def minimal(position: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Without the bases that both alleles share, so that a variant has one spelling however it was padded."""
    if len(ref) == len(alt) == 1:
        return position, ref, alt
    end = _shared(ref[::-1], alt[::-1])
    ref, alt = ref[: len(ref) - end], alt[: len(alt) - end]
    start = _shared(ref, alt)
    return position + start, ref[start:], alt[start:]


def _shared(ref: str, alt: str) -> int:
    differing = (at for at, (one, other) in enumerate(zip(ref, alt, strict=False)) if one != other)
    return next(differing, min(len(ref), len(alt)))


def as_vep_writes(ref: str, alts: Sequence[str]) -> list[str]:
    """REF and each ALT. VEP drops the first base of an indel if all alleles share it."""
    alleles = [ref, *alts]
    bases = [allele for allele in alleles if allele not in NOT_VARIANTS]
    if len(set(map(len, bases))) == 1 or len({allele[:1] for allele in bases}) > 1:
        return alleles
    return [allele if allele in NOT_VARIANTS else allele[1:] or "-" for allele in alleles]


def from_the_left(ref: str, alt: str) -> tuple[str, str]:
    """As VEP's minimal form, which drops shared bases at the start first."""
    _, ref, alt = minimal(0, ref[::-1], alt[::-1])
    return ref[::-1] or "-", alt[::-1] or "-"


def allele_numbers(ref: str, alts: Sequence[str], named: Collection[str], *, vep: bool) -> dict[str, list[int]]:
    """Each name's ALT, counted from 1, in the spelling that explains most of the names."""
    shortened = as_vep_writes(ref, alts)[1:]
    spellings = [shortened, list(alts)] if vep else [list(alts), shortened]
    spellings.append([from_the_left(ref, alt)[1] for alt in alts])
    best = max(spellings, key=lambda spelling: sum(name in spelling for name in named))
    numbers = {name: [number for number, one in enumerate(best, 1) if one == name] for name in named}
    if len(alts) == len(named) == 1 and len(ref) != len(alts[0]):
        # A symbolic allele has a word for a name, and an indel may have been shifted since it was annotated.
        return {name: [1] for name in named}
    return numbers


def changed_alleles(site: Site, change: str, others: Collection[str]) -> list[int]:
    """The ALTs that one of bcftools' consequences is about. `others` are the changes of its transcript's entries."""

    def named(text: str) -> list[int]:
        parts = {minimal(int(position), ref, alt) for position, ref, alt in CHANGE.findall(text)}
        return [number for number, alt in enumerate(site.alts, 1) if minimal(site.position, site.ref, alt) in parts]

    if numbers := named(change):
        # What two variants do together holds only for those who have both, so an allele's own consequence goes first.
        alone = {number for other in others if "+" in change and "+" not in other for number in named(other)}
        return [number for number in numbers if number not in alone]
    # Splitting a record copies all its consequences to each allele. Shifting or lifting it leaves them their old place.
    split_away = any(map(named, others)) or any(int(found[0]) == site.position for found in CHANGE.findall(change))
    return [1] if len(site.alts) == 1 and not split_away else []
