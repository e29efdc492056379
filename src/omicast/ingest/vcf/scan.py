"""The one pass over a VCF, which finds the alleles that score and who carries them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from omicast.arrays import Array
from omicast.cohort.schema import LayerSpec
from omicast.errors import InputError
from omicast.ingest.reference.contigs import contig_key
from omicast.ingest.reference.ploidy import ONE_COPY, ONE_IN_MEN, ploidy
from omicast.ingest.vcf import bgzf
from omicast.ingest.vcf.alleles import Site, minimal
from omicast.ingest.vcf.calls import Calls
from omicast.ingest.vcf.effects import ANNOTATE_AGAIN, Annotation, Effect
from omicast.ingest.vcf.file import Vcf, info_value
from omicast.ingest.vcf.frequencies import Annotated, Listed, no_frequencies
from omicast.ingest.vcf.siblings import SiblingFinder
from omicast.ingest.vcf.tally import MANY_ALLELES, Tally
from omicast.threads import thread_count

BYTES_PER_WORKER = 8_000_000
"""A worker takes most of a second to start, which a smaller share of a file would not repay."""
CHUNKS_PER_TASK = 16

type Lines = list[tuple[str, str]]
"""Genes, each with some lines of `ranking.COLUMNS`."""


class Scan:
    def __init__(
        self, vcf: Vcf, spec: LayerSpec, rows: Mapping[str, int], weights: Array, frequencies: Sequence[Path]
    ) -> None:
        """`rows` gives the layer's row for each sample that is used, and `weights` what each row counts for."""
        self.vcf, self.max_frequency, self.counts_alleles = vcf, spec.max_frequency, spec.frequency_source == "cohort"
        self.annotation, self.calls = Annotation(vcf, spec.scores), Calls(vcf, spec.filters)
        used = {column: rows[name] for column, name in enumerate(vcf.samples) if name in rows}
        self.columns, self.rows = np.array(list(used), np.intp), np.array(list(used.values()), np.intp)
        self.labels, self.weights = {column: str(row) for column, row in used.items()}, weights[self.rows]
        self.donors = str(self.weights.sum())
        self.source: Annotated | Listed | None = None
        if spec.frequency_source == "population":
            listed = frequencies and not spec.frequency
            self.source = Listed(frequencies, vcf) if listed else Annotated(self.annotation, spec.frequency)

    def lines(self, total: Tally) -> Iterator[tuple[str, str]]:
        """Adds what else it sees to `total`."""
        own = Tally(sources={self.source.name} if self.source else set())
        for lines, tally in self._blocks():
            own.add(tally)
            yield from lines
        if own.counts["records"] >= MANY_ALLELES and not own.counts["annotated"]:
            raise InputError(
                f"{self.vcf.path}: no record has the {self.annotation.tag} of its header. {ANNOTATE_AGAIN}"
            )
        # Few sources cover Y and MT, which may each have a file of their own.
        alleles = sum(count for chrom, count in own.alleles.items() if ploidy(chrom, 0, {}) != ONE_COPY)
        if self.source and alleles >= MANY_ALLELES and not own.listed:
            raise no_frequencies(self.vcf.path, f"none of {alleles:,} coding alleles has a value in {self.source.name}")
        total.add(own)

    def _blocks(self) -> Iterator[tuple[Lines, Tally]]:
        threads = thread_count()
        if threads < 2 or self.vcf.path.stat().st_size < 2 * BYTES_PER_WORKER or not self.vcf.has_chunks:
            return map(self._read, self.vcf.blocks())
        # Unlike multiprocessing's, joblib's workers neither fork a process with threads nor run its script again.
        from joblib import Parallel, delayed

        tasks = map(delayed(self._read_chunk), bgzf.chunks(self.vcf.path))
        return Parallel(threads, return_as="generator", batch_size=CHUNKS_PER_TASK)(tasks)

    def _read_chunk(self, chunk: bgzf.Chunk) -> tuple[Lines, Tally]:
        return self._read(self.vcf.block(chunk))

    def _read(self, block: list[bytes]) -> tuple[Lines, Tally]:
        key, scoring_of, by_gene = self.annotation.key, self.annotation.scoring, defaultdict[str, list[str]](list)
        tally, annotated = Tally(), 0
        siblings = SiblingFinder(self.vcf, key, block)
        for line in block:
            if text := info_value(line, key):
                annotated += 1
                if (scoring := scoring_of(text)) and (site := self._site(line, tally)):
                    self._add(site, scoring, text, siblings, tally, by_gene)
        tally.counts.update(records=len(block), annotated=annotated)
        tally.terms.update(terms for terms, _ in self.annotation.scores)
        return [(gene, "".join(lines)) for gene, lines in by_gene.items()], tally

    def _site(self, line: bytes, tally: Tally) -> Site | None:
        """None where the record fails its filters."""
        cells = self.vcf.cells(line)
        if self.annotation.key not in cells[7] or len(cells) < 9:
            raise self.vcf.broken(line, "its columns are not those of the header")
        if not self.calls.passes(cells[6]):
            tally.failed[cells[6]] += 1
            return None
        if b":FT" in cells[8][: cells[8].find(b"\t")]:
            tally.counts["with_ft"] += 1
        chrom, position, name, ref, alts = b"\t".join(cells[:5]).decode(errors="replace").split("\t")
        return Site(chrom, int(position), name, ref.upper(), alts.upper().split(","), cells[7], cells[8])

    def _add(
        self,
        site: Site,
        scoring: list[tuple[float, bytes]],
        text: bytes,
        siblings: SiblingFinder,
        tally: Tally,
        by_gene: dict[str, list[str]],
    ) -> None:
        chrom, position, name, ref = site[:4]
        if not tally.genes:
            tally.called.update(self.rows[(self.calls.alleles(site)[self.columns] >= 0).any(axis=1)].tolist())
        if (copies := ploidy(chrom, position, self.vcf.contigs)) == ONE_IN_MEN:
            self._count_zygosity(site, tally)
        for effect in self.annotation.effects(scoring, text, site, siblings, self._get_capped_frequency):
            tally.genes.add((effect.gene, chrom))
            tally.alleles[chrom] += 1
            if (frequency := self.source(site, effect) if self.source else None) is not None:
                tally.listed[chrom] += 1
                if frequency >= self.max_frequency:
                    tally.counts["common"] += 1
                    continue
            carriers = " ".join(filter(None, map(self.labels.get, self.calls.carriers(site, effect.allele))))
            called = self.weights @ (self.calls.alleles(site)[self.columns] >= 0).sum(1) if self.counts_alleles else 0
            alt = site.alts[effect.allele - 1]
            start, old, new = minimal(position, ref, alt)
            by_gene[effect.gene].append(
                f"{effect.gene}\t{contig_key(chrom)}:{start}:{old}:{new}\t{chrom}\t{position}\t{ref}\t{alt}\t{name}\t"
                f"{effect.consequence}\t{effect.transcript}\t{effect.protein}\t{effect.score}\t"
                f"{'' if frequency is None else frequency}\t{copies}\t{self.donors}\t{called}\t{carriers}\n"
            )

    def _get_capped_frequency(self, site: Site, effect: Effect) -> float | None:
        """Return the frequency, at most `max_frequency`: all common alleles score 0, whatever their frequency."""
        frequency = self.source(site, effect) if self.source else None
        return None if frequency is None else min(frequency, self.max_frequency)

    def _count_zygosity(self, site: Site, tally: Tally) -> None:
        alleles = self.calls.alleles(site)[self.columns]
        if alleles.shape[1] > 1:
            low, high = np.sort(alleles[:, :2]).T
            tally.heterozygous.update(self.rows[(low >= 0) & (low != high)].tolist())
            tally.homozygous.update(self.rows[(low > 0) & (low == high)].tolist())
