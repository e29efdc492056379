"""Match an ALT to the annotation of the multi-allelic record that it was split from.

The annotation names each allele as it was spelled before trimming and left-alignment, and does not give that record's
REF. So each possible length of that REF is a hypothesis, which fixes every allele's change in length. VEP's minimal
form, in which each allele is trimmed separately, is one more.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from omicast.ingest.vcf.alleles import from_the_left, minimal

BASES = re.compile("[ACGTN]+")
TERMS_WITHOUT_FRAME = frozenset({"nmd_transcript_variant", "stop_gained"})
SUBSTITUTION_TERMS = frozenset({"missense_variant", "synonymous_variant"})


class Variant(NamedTuple):
    ref: str
    alt: str

    @property
    def length_change(self) -> int:
        return len(self.alt) - len(self.ref)

    def trim_bases(self) -> tuple[str, str]:
        """Return the deleted and the inserted bases."""
        return minimal(0, self.ref, self.alt)[1:]


class AnnotatedAllele(NamedTuple):
    name: str
    """The annotation's Allele field; empty if it has none."""
    number: str
    """Distinguishes alleles of one name: ALLELE_NUM, or else a `+` for each earlier deletion named `-`."""
    consequences: frozenset[str]

    @property
    def bases(self) -> str:
        return self.name.strip("-")


def is_sequence(allele: str) -> bool:
    return BASES.fullmatch(allele) is not None


def matches_reading_frame(allele: AnnotatedAllele, length_change: int) -> bool:
    """Whether the allele's consequences allow `length_change`.

    A consequence with any further term is ignored: at an exon's boundary, only some of the changed bases are coding.
    """
    is_in_frame = length_change % 3 == 0
    for consequence in allele.consequences:
        terms = set(consequence.lower().split("&")) - TERMS_WITHOUT_FRAME
        if len(terms) != 1:
            continue
        term = terms.pop()
        if term == "frameshift_variant" and is_in_frame:
            return False
        if term.endswith("inframe_deletion") and not (is_in_frame and length_change < 0):
            return False
        if term.endswith("inframe_insertion") and not (is_in_frame and length_change > 0):
            return False
        if term in SUBSTITUTION_TERMS and not is_in_frame:
            return False
    return True


class SplitRecord:
    """One ALT, and the alleles that its annotation lists."""

    def __init__(self, ref: str, alt: str, alleles: Sequence[AnnotatedAllele], *, is_vep: bool) -> None:
        self.variant = Variant(ref, alt)
        self.unnamed_alleles = [allele for allele in alleles if not allele.name]
        self.alleles = [allele for allele in alleles if allele.name == "-" or is_sequence(allele.name)]
        self.is_vep = is_vep or any(allele.name == "-" for allele in alleles)

    def is_annotated(self) -> bool:
        """Whether any allele has this ALT's bases. If none has, its entries were filtered out."""
        is_only_indel = len(self.alleles) == 1 and self.variant.length_change != 0
        has_bases = any(self._contains_bases(allele, self.variant) for allele in self.alleles)
        return bool(self.unnamed_alleles) or is_only_indel or has_bases

    def find_candidates(self, siblings: Sequence[Variant]) -> list[AnnotatedAllele]:
        """Return the alleles that this ALT can be. `siblings` are the known variants of the split, with this one."""
        length_change = self.variant.length_change
        if self.unnamed_alleles:
            return [allele for allele in self.unnamed_alleles if matches_reading_frame(allele, length_change)]
        if len(siblings) > len(self.alleles):
            # Several sites have an identical annotation, or some alleles have no entries.
            siblings = [self.variant]
        ref_lengths: list[int | None] = [len(allele.bases) - length_change for allele in self.alleles]
        if self.is_vep:
            ref_lengths.append(None)
        candidates: set[AnnotatedAllele] = set()
        for ref_length in set(ref_lengths):
            if ref_length is not None and not self._allows_ref_length(ref_length):
                continue
            matches = [self._find_matches(sibling, ref_length) for sibling in siblings]
            if all(matches) and len(set().union(*matches)) >= len(siblings):
                candidates |= self._find_matches(self.variant, ref_length)
        return [allele for allele in self.alleles if allele in candidates]

    def _allows_ref_length(self, ref_length: int) -> bool:
        # Alleles that share a REF have distinct names.
        if len({allele.name for allele in self.alleles}) < len(self.alleles):
            return False
        return all(matches_reading_frame(allele, len(allele.bases) - ref_length) for allele in self.alleles)

    def _find_matches(self, variant: Variant, ref_length: int | None) -> set[AnnotatedAllele]:
        """Return the alleles that spell `variant` against a REF of `ref_length` bases, or in minimal form if None."""
        if ref_length is None:
            return {
                allele
                for allele in self.alleles
                if _is_minimal_name(allele, variant) and matches_reading_frame(allele, variant.length_change)
            }
        return {
            allele
            for allele in self.alleles
            if len(allele.bases) - ref_length == variant.length_change
            and self._contains_bases(allele, variant)
            and not any(_is_same_change(Variant(other.bases, allele.bases), variant) for other in self.alleles)
        }

    def _contains_bases(self, allele: AnnotatedAllele, variant: Variant) -> bool:
        """Whether trimming and shifting `allele` can leave `variant`. VEP omits the first base of an indel."""
        if self.is_vep and _is_minimal_name(allele, variant):
            return True
        if len(allele.bases) + self.is_vep < len(variant.alt):
            return False
        deleted, inserted = variant.trim_bases()
        if deleted:
            return inserted in allele.bases
        return any(
            _is_rotation(allele.bases[start : start + len(inserted)], inserted) for start in range(len(allele.bases))
        )


def _is_rotation(first: str, second: str) -> bool:
    """Shifting an indel along a repeat rotates its bases."""
    return len(first) == len(second) and first in second + second


def _is_minimal_name(allele: AnnotatedAllele, variant: Variant) -> bool:
    deleted, inserted = variant.trim_bases()
    return allele.name == from_the_left(*variant)[1] if deleted else _is_rotation(allele.bases, inserted)


def _is_same_change(first: Variant, second: Variant) -> bool:
    """If one annotated allele becomes another by the record's own change, the first would be REF, which is no ALT."""
    if all(second.trim_bases()):
        return first.trim_bases() == second.trim_bases()
    return all(map(_is_rotation, first.trim_bases(), second.trim_bases(), strict=True))
