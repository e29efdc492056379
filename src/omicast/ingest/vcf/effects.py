"""The consequences that VEP (CSQ), SnpEff (ANN) and bcftools (BCSQ) write, laid out as the header says."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from omicast.errors import InputError
from omicast.ingest import consequences
from omicast.ingest.vcf.alleles import NOT_VARIANTS, Site, allele_numbers, changed_alleles
from omicast.ingest.vcf.file import Vcf, info_value
from omicast.ingest.vcf.siblings import SiblingFinder
from omicast.ingest.vcf.split_alleles import AnnotatedAllele, SplitRecord, is_sequence, matches_reading_frame

TAGS = ("CSQ", "vep", "ANN", "BCSQ")
FIELDS = {
    "allele": ("allele",),
    "number": ("allele_num",),
    "consequence": ("consequence", "annotation"),
    "impact": ("impact", "annotation_impact"),
    "gene": ("symbol", "gene_name", "hgnc"),
    "transcript": ("feature", "feature_id", "transcript"),
    "type": ("feature_type",),
    "canonical": ("canonical",),
    "protein": ("hgvsp", "hgvs.p", "amino_acid_change", "amino_acids"),
    "change": ("dna_change",),
}
ANNOTATE_AGAIN = "Add 'annotate: true' and a 'reference' to have it annotated again."


class Effect(NamedTuple):
    score: float
    allele: int
    gene: str
    consequence: str
    transcript: str
    protein: str
    cells: list[str]
    original_names: frozenset[str] = frozenset()
    """The annotation's names for all ALTs, if the record was split and no longer spells its allele as they do."""
    original_name: str = ""
    """This allele's name among `original_names`."""


type FrequencyLookup = Callable[[Site, Effect], float | None]
type EntriesByAllele = dict[AnnotatedAllele, list[bytes]]


def annotation_tag(vcf: Vcf) -> str | None:
    return next((tag for tag in TAGS if "|" in vcf.info.get(tag, "")), None)


def annotation_titles(vcf: Vcf) -> list[str]:
    """The fields of each consequence, if they include those that a score needs."""
    tag = annotation_tag(vcf) or TAGS[0]
    listing = re.search(r"[^:'\"]*\|[^'\"]*", vcf.info.get(tag, "").rpartition("Format:")[2])
    titles = [title.strip() for title in listing[0].split("|")] if listing else []
    names, lower = _field_names(tag), {title.lower() for title in titles}
    if absent := [names[key][0].upper() for key in ("consequence", "gene") if lower.isdisjoint(names[key])]:
        raise InputError(f"{vcf.path}: {tag} has no {' or '.join(absent)} field. {ANNOTATE_AGAIN}")
    return titles


def _field_names(tag: str) -> Mapping[str, Sequence[str]]:
    """VEP's `Gene` is an id, but bcftools' is the symbol."""
    return FIELDS | ({"gene": ("gene",)} if tag == "BCSQ" else {})


class Annotation:
    """One file's consequence field."""

    def __init__(self, vcf: Vcf, scores: Mapping[str, float]) -> None:
        self.vcf, self.own_scores, self.tag = vcf, scores, annotation_tag(vcf) or TAGS[0]
        self.titles = annotation_titles(vcf)
        lower, names = [title.lower() for title in self.titles], _field_names(self.tag)
        # An absent field points at a blank cell after the last.
        self.blank = len(lower)
        self.at = {key: next((lower.index(n) for n in names[key] if n in lower), self.blank) for key in names}
        self.is_vep = "annotation" not in lower
        self.is_picked = any(line.startswith("##VEP") and re.search(r"--pick\b(?!_)", line) for line in vcf.header)
        self.key = f"{self.tag}=".encode()
        self.leading = max(self.at[key] for key in ("consequence", "impact") if self.has(key)) + 1
        self.scores: dict[tuple[bytes, bytes], float] = {}
        self.canonical = self.has("canonical") and self._marks_canonical()

    def has(self, field: str) -> bool:
        return self.at[field] != self.blank

    def scoring(self, text: bytes) -> list[tuple[float, bytes]]:
        """The entries that may score. Every record passes through here, so it cuts them up as little as it can."""
        found, consequence, impact, leading = [], self.at["consequence"], self.at["impact"], self.leading
        for entry in _with_yes(text) if self.canonical else text.split(b","):
            if len(cells := entry.split(b"|", leading)) >= leading:
                key = cells[consequence], cells[impact] if impact < leading else b""
                if (score := self.scores.get(key)) is None:
                    score = self.scores[key] = self._score(*key)
                if score:
                    found.append((score, entry))
        return found

    def effects(
        self,
        scoring: Sequence[tuple[float, bytes]],
        text: bytes,
        site: Site,
        siblings: SiblingFinder,
        get_frequency: FrequencyLookup,
    ) -> list[Effect]:
        """The worst consequence of each allele for each gene."""
        entries_by_allele = {} if self._names_only_substitution(text, site) else self._group_entries(text)
        if not self._needs_matching(entries_by_allele, site):
            effects = self._select_worst(scoring, lambda cells: self._alleles(cells, text, site))
            return [effect for effect in effects if site.alts[effect.allele - 1] not in NOT_VARIANTS]
        effects = []
        for number, alt in enumerate(site.alts, 1):
            if alt in NOT_VARIANTS:
                continue
            options = {
                allele: self._build_effects(scoring, entries_by_allele, allele, site, number)
                for allele in entries_by_allele
            }
            if any(options.values()):
                effects += self._match_effects(options, text, site, number, siblings, get_frequency)
        return effects

    def _names_only_substitution(self, text: bytes, site: Site) -> bool:
        """The fast path for most records: one substituted base, with which every entry begins."""
        if len(site.alts) != 1 or len(site.ref) != 1 or len(site.alts[0]) != 1 or self.at["allele"] != 0:
            return False
        prefix = f"{site.alts[0]}|".encode()
        return text.startswith(prefix) and text.count(b",") == text.count(b"," + prefix)

    def _group_entries(self, text: bytes) -> EntriesByAllele:
        """Group the entries by the ALT that the annotator saw. Empty for bcftools, which names changes instead."""
        if not self.has("allele") and not self.has("number"):
            return {}
        entries: dict[tuple[str, str], list[bytes]] = {}
        consequences_by_key: dict[tuple[str, str], set[str]] = {}
        deletion_counts = Counter[tuple[str, str]]()
        for entry in text.split(b","):
            cells = self._cells(entry)
            name = cells[self.at["allele"]].upper()
            number = cells[self.at["number"]]
            if name in NOT_VARIANTS or not (name or number):
                continue
            transcript = cells[self.at["transcript"]]
            if name == "-" and not number and transcript and cells[self.at["type"]].lower() in ("", "transcript"):
                # VEP's minimal form names every deletion `-`, so a repeated transcript means another deletion.
                transcript_key = (cells[self.at["gene"]], transcript)
                number = "+" * deletion_counts[transcript_key]
                deletion_counts[transcript_key] += 1
            entries.setdefault((name, number), []).append(entry)
            consequences_by_key.setdefault((name, number), set()).add(cells[self.at["consequence"]])
        return {AnnotatedAllele(*key, frozenset(consequences_by_key[key])): entries[key] for key in entries}

    def _needs_matching(self, entries_by_allele: EntriesByAllele, site: Site) -> bool:
        """Whether comparing the annotation's names with the record's ALTs could pick another allele's entries."""
        alts = [alt for alt in site.alts if alt not in NOT_VARIANTS]
        alleles = [allele for allele in entries_by_allele if allele.name in ("", "-") or is_sequence(allele.name)]
        if not alleles or not all(map(is_sequence, alts)):
            return False
        if len(alleles) > len(alts) or any(allele.number.startswith("+") for allele in alleles):
            return True
        # With VEP's `--pick`, the only entry of a split record can be that of another allele.
        return self.is_picked and len(alts) == 1 and not matches_reading_frame(alleles[0], len(alts[0]) - len(site.ref))

    def _build_effects(
        self,
        scoring: Sequence[tuple[float, bytes]],
        entries_by_allele: EntriesByAllele,
        allele: AnnotatedAllele,
        site: Site,
        number: int,
    ) -> list[Effect]:
        """Return the effects that ALT `number` has if it is `allele`."""
        own_scoring = [(score, entry) for score, entry in scoring if entry in entries_by_allele[allele]]
        effects = self._select_worst(own_scoring, lambda _: (number,))
        if len(site.ref) == len(site.alts[number - 1]) and allele.name == site.alts[number - 1]:
            return effects
        names = frozenset(other.name for other in entries_by_allele)
        return [effect._replace(original_names=names, original_name=allele.name) for effect in effects]

    def _match_effects(
        self,
        options: Mapping[AnnotatedAllele, list[Effect]],
        text: bytes,
        site: Site,
        number: int,
        siblings: SiblingFinder,
        get_frequency: FrequencyLookup,
    ) -> list[Effect]:
        """Return the effects of ALT `number`. Raise `InputError` if its possible matches would score differently."""
        alt = site.alts[number - 1]
        record = SplitRecord(site.ref, alt, list(options), is_vep=self.is_vep)
        if not record.is_annotated():
            return []
        for variants in siblings.iterate_searches(site, text):
            candidates = record.find_candidates(variants)
            results = {
                frozenset(
                    (effect.gene, effect.score, effect.consequence, effect.protein, get_frequency(site, effect))
                    for effect in options[allele]
                )
                for allele in candidates
            }
            if len(results) == 1:
                return options[candidates[0]]
            if not results:
                break
        names = ", ".join(allele.name or f"number {allele.number}" for allele in options)
        raise InputError(
            f"{self.vcf.path}, at {site.chrom}:{site.position}: {self.tag} does not say which of its alleles "
            f"({names[:60]}), if any, is {site.ref[:30]}>{alt[:30]}. This happens when a multi-allelic record is split "
            f"or trimmed after annotation. {ANNOTATE_AGAIN}"
        )

    def _select_worst(
        self, scoring: Sequence[tuple[float, bytes]], get_alleles: Callable[[list[str]], Sequence[int]]
    ) -> list[Effect]:
        at = self.at
        worst: dict[tuple[int, str], Effect] = {}
        for score, entry in scoring:
            cells = self._cells(entry)
            if not (gene := cells[at["gene"]]) or cells[at["type"]].lower() not in ("", "transcript"):
                continue
            if self.canonical and cells[at["canonical"]] != "YES":
                continue
            for allele in get_alleles(cells):
                known = worst.get((allele, gene))
                if known is None or score > known.score:
                    about = cells[at["consequence"]], cells[at["transcript"]], cells[at["protein"]].replace("%3D", "=")
                    worst[allele, gene] = Effect(score, allele, gene, *about, cells)
        return list(worst.values())

    def _cells(self, entry: bytes) -> list[str]:
        cells = entry.decode(errors="replace").split("|")[: self.blank]
        return cells + [""] * (self.blank + 1 - len(cells))

    def _alleles(self, cells: list[str], text: bytes, site: Site) -> Sequence[int]:
        ref, alts = site.ref, site.alts
        name, number = cells[self.at["allele"]].upper(), cells[self.at["number"]]
        if len(alts) == 1 and len(ref) == 1 and name == alts[0] and len(name) == 1:
            return (1,)
        if len(alts) > 1 and number.isdigit() and 0 < int(number) <= len(alts):
            return (int(number),)
        if name:
            named = {self._cells(entry)[self.at["allele"]].upper() for entry in text.split(b",")}
            return allele_numbers(ref, alts, named, vep=self.is_vep)[name]
        if (change := cells[self.at["change"]].upper()) and change != f"{site.position}{ref}>{','.join(alts)}":
            entries, transcript = map(self._cells, text.split(b",")), self.at["transcript"]
            others = [one[self.at["change"]].upper() for one in entries if one[transcript] == cells[transcript]]
            return changed_alleles(site, change, others)
        real = [number for number, alt in enumerate(alts, 1) if alt not in NOT_VARIANTS]
        if len(real) <= 1:
            return real
        # bcftools names no change at a splice site, where all substitutions of one base do the same.
        if self.has("change") and len(ref) == 1 and all(len(alts[number - 1]) == 1 for number in real):
            return real
        raise InputError(
            f"{self.vcf.path}, at {site.chrom}:{site.position}: {self.tag} does not say which of the alleles "
            f"{', '.join(alts)[:60]} is {cells[self.at['consequence']]}. {ANNOTATE_AGAIN}"
        )

    def _score(self, consequence: bytes, impact: bytes) -> float:
        # bcftools points from one part of a compound variant to the part that carries the consequence.
        if not consequence or consequence.startswith(b"@"):
            return 0
        terms = consequence.decode(errors="replace").lstrip("*")
        if (score := consequences.worst_score(terms, impact.decode(errors="replace"), self.own_scores)) is None:
            raise InputError(
                f"{self.vcf.path}: the impact of '{terms}' is not known. Give it a score, as in "
                f"'scores: {{{terms.partition('&')[0]}: 3}}'."
            )
        return score

    def _marks_canonical(self) -> bool:
        """Whether any transcript is marked so, which the first records usually show."""
        texts = (info_value(line, self.key) for block in self.vcf.blocks() for line in block if b"YES" in line)
        return any(self._cells(one)[self.at["canonical"]] == "YES" for text in texts for one in _with_yes(text))


def _with_yes(text: bytes) -> list[bytes]:
    """The entries that may be canonical."""
    entries, end = [], 0
    while (at := text.find(b"YES", end)) >= 0:
        end = text.find(b",", at) % (len(text) + 1)
        entries.append(text[text.rfind(b",", 0, at) + 1 : end])
    return entries
