"""Where an allele's population frequency comes from."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from omicast.errors import InputError, suggestion
from omicast.ingest.reference.contigs import check_same_build, contig_key
from omicast.ingest.vcf.alleles import Site, as_vep_writes, from_the_left, minimal
from omicast.ingest.vcf.effects import Annotation, Effect
from omicast.ingest.vcf.file import Vcf, info_value, read_header

OVERALL = re.compile(
    r"(gnomad([eg]|exomes?|genomes?|joint)?v?\d*|exac|1000g|1kg|topmed)m?af(joint)?|gmaf"
    r"|af(gnomad[eg]?|exac)|aaf(1kg|exac|gnomad)all(float)?"
)
"""Titles of a frequency over all of a database's people, without case or punctuation."""
HIGHEST = re.compile(r"(gnomad\w*)?(maxaf|af(popmax|grpmax))")
BLANKS = ("", ".", "-", "NA")
NEAR = 20_000
"""Reading on to a position this near is quicker than asking the index, whose bins are as wide."""


class Field(NamedTuple):
    title: str
    cell: int | None
    """Its place in a consequence, or None for an INFO field."""


def frequency_fields(vcf: Vcf, titles: Sequence[str], chosen: str | None) -> list[list[Field]]:
    """Groups of fields. The first group that lists an allele gives it its highest value."""
    fields = [Field(title, cell) for cell, title in enumerate(titles)]
    fields += [Field(title, None) for title in vcf.info]
    path = vcf.path
    if chosen:
        wanted = chosen.lower().removeprefix("info/")
        among = [field for field in fields if field.cell is None or wanted == chosen.lower()]
        if found := [field for field in among if field.title.lower() == wanted]:
            return [found[:1]]
        hint = suggestion(chosen, ["cohort", "none", *(f.title for f in fields if re.search("(?i)af|freq", f.title))])
        raise InputError(f"{path}: 'frequency' names '{chosen}', which is no field of the file. {hint}")

    def matching(pattern: re.Pattern[str]) -> list[Field]:
        return [field for field in fields if pattern.fullmatch(re.sub(r"[\W_]", "", field.title.lower()))]

    # VEP's AF is of 1000 Genomes, but INFO's is the cohort's own.
    overall = matching(OVERALL) + [field for field in fields if field.title == "AF" and field.cell is not None]
    if groups := [group for group in (overall, matching(HIGHEST)) if group]:
        return groups
    raise no_frequencies(path, "no field holds population frequencies")


def no_frequencies(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path}: {cause}, so rare variants cannot be told from common ones. Give a file such as gnomAD's under "
        "'reference: frequencies', or add 'frequency: FIELD' or 'frequency: cohort' to the layer."
    )


class Annotated:
    """Frequencies that the VCF itself holds."""

    def __init__(self, annotation: Annotation, chosen: str | None) -> None:
        self.path, self.groups = annotation.vcf.path, frequency_fields(annotation.vcf, annotation.titles, chosen)
        self.name = " and else ".join(", ".join(field.title for field in group) for group in self.groups)

    def __call__(self, site: Site, effect: Effect) -> float | None:
        for group in self.groups:
            if values := [value for field in group for value in self._values(field, site, effect)]:
                return max(values)
        return None

    def _values(self, field: Field, site: Site, effect: Effect) -> list[float]:
        if field.cell is not None:
            text = effect.cells[field.cell]
        else:
            parts = info_value(site.info, f"{field.title}=".encode()).decode(errors="replace").split(",")
            # A field may have a value per ALT, or one for REF before those.
            per_allele = len(parts) - len(site.alts) in (0, 1)
            text = parts[effect.allele - 1 - len(site.alts)] if per_allele else "&".join(parts)
        try:
            return list(_of_allele(text, site, effect)) if ":" in text or "&" in text else _frequency(text)
        except ValueError:
            raise InputError(
                f"{self.path}, at {site.chrom}:{site.position}: {field.title} is '{text[:40]}', which is not a "
                "frequency. Name another field under 'frequency'."
            ) from None


def _frequency(text: str) -> list[float]:
    """One or none. slivar and echtvar write -1 for an allele that is not listed."""
    if (value := -1.0 if text in BLANKS else float(text)) > 1:
        raise ValueError(text)
    return [value] if value >= 0 else []


def _of_allele(text: str, site: Site, effect: Effect) -> Iterator[float]:
    allele = effect.allele
    for part in text.split("&"):
        name, _, number = part.rpartition(":")
        if not (values := _frequency(number)) or not name:
            yield from values
            continue
        if effect.original_names:
            # The name is spelled as before the split. One that is no ALT's and has REF's length then is REF.
            ref_length = len(effect.original_name.strip("-")) + len(site.ref) - len(site.alts[allele - 1])
            if name == effect.original_name:
                yield values[0]
            elif name not in effect.original_names and len(name.strip("-")) == ref_length:
                yield 1 - values[0]
            continue
        spelt = as_vep_writes(site.ref, site.alts)
        for ref, alt in ((spelt[0], spelt[allele]), from_the_left(site.ref, site.alts[allele - 1])):
            if name in (ref, alt):
                # Where the minor allele is the reference's, the alternative is the common one.
                yield values[0] if name == alt else 1 - values[0]
                break


class Listed:
    """Frequencies from the indexed files that `reference.sites` makes. Of several, the highest counts."""

    name = "the reference's frequencies"

    def __init__(self, paths: Sequence[Path], vcf: Vcf) -> None:
        from pysam import TabixFile

        self.contigs: dict[str, list[tuple[Path, str]]] = {}
        self.chrom, self.opened = "", list[_Contig]()
        for path in paths:
            check_same_build(read_header(path).contigs, "'reference: frequencies'", vcf.contigs, vcf.path)
            with TabixFile(str(path)) as file:
                for name in file.contigs:
                    self.contigs.setdefault(contig_key(name), []).append((path, name))

    def __call__(self, site: Site, effect: Effect) -> float | None:
        if site.chrom != self.chrom:
            self.chrom = site.chrom
            self.opened = [_Contig(*place) for place in self.contigs.get(contig_key(site.chrom), ())]
        wanted = minimal(site.position, site.ref, site.alts[effect.allele - 1])
        texts = [
            text
            for contig in self.opened
            for _, position, _, ref, alts, _, _, info in contig.around(site)
            for alt, text in zip(alts.split(","), info.removeprefix("AF=").split(","), strict=False)
            if minimal(int(position), ref, alt) == wanted
        ]
        try:
            return max((value for text in texts for value in _frequency(text)), default=None)
        except ValueError:
            raise InputError(
                f"'reference: frequencies', at {site.chrom}:{site.position}: '{texts[0][:40]}' is not a frequency. "
                "Name another field under 'frequency_field'."
            ) from None


class _Contig:
    """One file's records on one contig."""

    def __init__(self, path: Path, name: str) -> None:
        from pysam import TabixFile

        self.file, self.name, self.position = TabixFile(str(path)), name, -NEAR - 1
        self.lines: Iterator[str] = iter(())
        self.window: list[list[str]] = []

    def around(self, site: Site) -> list[list[str]]:
        """The records that overlap the site."""
        if not 0 <= site.position - self.position <= NEAR:
            self.lines, self.window = self.file.fetch(self.name, max(site.position - 1, 0)), []
        self.position, end = site.position, site.position + len(site.ref)
        while (not self.window or int(self.window[-1][1]) < end) and (line := next(self.lines, None)):
            self.window.append(line.split("\t"))
        self.window = [cells for cells in self.window if int(cells[1]) + len(cells[3]) > site.position]
        return self.window
