"""What a scan has seen besides the alleles that score, and what to tell the user of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from omicast.cohort.labels import counted, some
from omicast.ingest.vcf.frequencies import no_frequencies

MANY_ALLELES = 200
"""Any population lists some of this many coding alleles."""
MANY_ON_A_CONTIG = 50
"""And, if it covers their contig, some of this many."""
MAX_LUCK = 1e-5
"""Few somatic or new alleles are listed anywhere, so a contig of those can have none by luck."""
MAX_UNCOVERED = 0.25


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    """Of `records`, of those that are `annotated` or `with_ft`, and of alleles that are `common`."""
    alleles: Counter[str] = field(default_factory=Counter)
    """Per contig, those with a consequence that scores."""
    listed: Counter[str] = field(default_factory=Counter)
    """And those of them that have a population frequency."""
    genes: set[tuple[str, str]] = field(default_factory=set)
    """Each with its contig."""
    sources: set[str] = field(default_factory=set)
    """Of frequencies."""
    terms: set[bytes] = field(default_factory=set)
    failed: Counter[bytes] = field(default_factory=Counter)
    called: set[int] = field(default_factory=set)
    """The rows of the layer with a call in the first scoring record of some block."""
    heterozygous: Counter[int] = field(default_factory=Counter)
    """Per row of the layer, its calls where a man has a single X."""
    homozygous: Counter[int] = field(default_factory=Counter)

    def add(self, other: Tally) -> None:
        for name, own in vars(self).items():
            own.update(getattr(other, name))

    def uncovered(self, path: Path) -> list[str]:
        """The contigs that the frequencies pass over, as gnomAD's do MT. Their common alleles would all look rare."""
        if not self.listed:
            return []
        covered, listed = sum(self.alleles[name] for name in self.listed), self.listed.total()
        found = [
            name
            for name, count in self.alleles.items()
            if count >= MANY_ON_A_CONTIG and not self.listed[name] and (1 + count / covered) ** -listed < MAX_LUCK
        ]
        if sum(self.alleles[name] for name in found) > MAX_UNCOVERED * self.alleles.total():
            raise no_frequencies(path, f"no coding allele on {some(found)} has a population frequency")
        return found

    def notes(self, uncovered: Sequence[str], men: int) -> list[str]:
        counts = self.counts
        notes = [f"Of {counted(counts['records'], 'record')}, {counted(self.alleles.total(), 'allele')} could score."]
        if names := some(sorted(self.sources), width=120):
            notes.append(f"Listed in {names}: {self.listed.total():,}, of which common: {counts['common']:,}.")
        if uncovered:
            notes.append(f"Left out {some(uncovered)}, where no allele has a population frequency.")
        if self.homozygous:
            notes.append(f"An allele on X counts once in the {counted(men, 'sample')} known to be of men.")
        if self.failed:
            filters = sorted({name.decode(errors="replace") for text in self.failed for name in text.split(b";")})
            notes.append(
                f"Left out {counted(self.failed.total(), 'more record')} with the FILTER {some(filters)}; list those "
                "to accept under 'filters'."
            )
        if counts["with_ft"]:
            records = counted(counts["with_ft"], "record")
            notes.append(f"In {records}, a call counts only if it passes its FT or 'filters' lists the value.")
        return notes
