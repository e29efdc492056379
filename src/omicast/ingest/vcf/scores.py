"""A layer of rare-variant scores: per sample and gene, the sum of each allele's score times its copies."""

from collections.abc import Collection, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.cohort.labels import some
from omicast.cohort.schema import Cohort, LayerSpec
from omicast.errors import InputError
from omicast.ingest import consequences
from omicast.ingest.grid import check_size
from omicast.ingest.qc import Dropped
from omicast.ingest.table import Table
from omicast.ingest.vcf.effects import annotation_tag
from omicast.ingest.vcf.file import read_header
from omicast.ingest.vcf.people import read_people
from omicast.ingest.vcf.ranking import in_batches, ranked
from omicast.ingest.vcf.scan import Scan
from omicast.ingest.vcf.tally import Tally
from omicast.tsv import FORMULA

USUAL_GENES = 50
"""Merging files leaves non-carriers uncalled. So a sample without calls has failed only if most score in this many."""


def score_genes(
    cohort: Cohort,
    layer: str,
    paths: Sequence[Path],
    ranking: Path,
    frequencies: Sequence[Path] = (),
    known_features: Collection[str] = (),
) -> Table:
    """Also writes the variants behind the scores to `ranking`.

    A saved model's `known_features` that no variant names are zeros: nobody has a rare variant there.
    """
    spec, files = cohort.layers[layer], [read_header(path) for path in paths]
    people, tally, totals = read_people(cohort, spec.id_column, files), Tally(), dict[str, Array]()
    ids, limit = people.ids, cohort_limit(spec, round(people.weights.sum()), paths[0])
    annotated = list(filter(annotation_tag, files))
    # One at a time, as a scan holds files open.
    scans = (Scan(vcf, spec, people.rows, people.weights, frequencies) for vcf in annotated)
    ranking.parent.mkdir(parents=True, exist_ok=True)
    with in_batches(line for scan in scans for line in scan.lines(tally)) as batches, ranking.open("wb") as file:
        men, uncovered = people.men(tally.heterozygous, tally.homozygous), tally.uncovered(paths[0])
        found = {gene for gene, chrom in tally.genes if chrom not in uncovered}
        check_size(paths[0], len(ids), len(found))
        for batch in batches:
            rows = ranked(batch.remove(pl.col("chrom").is_in(uncovered)), people.weights, men, limit)
            totals |= _totals(rows, len(ids))
            rows = rows.with_columns(sample=pl.Series(ids).gather(rows["sample"]))
            rows = rows.with_columns(pl.col(pl.String).str.replace(FORMULA.pattern, "'$0"))
            rows.write_csv(file, separator="\t", include_header=not file.tell())
    consequences.check_names(spec.scores, paths[0], b"&".join(tally.terms).decode(errors="replace").lower().split("&"))
    if not (genes := sorted(found.union(known_features))) and spec.vcf:
        raise InputError(
            f"{paths[0]}: no passing variant has a consequence that scores. Check that the annotation is of the "
            "genome that the variants were called on, and 'filters' and 'scores'."
        )
    values = np.zeros((len(ids), len(genes)), np.float32)
    for column, gene in enumerate(genes):
        values[:, column] = totals.pop(gene, 0)
    notes = tally.notes(uncovered, len(men))
    notes += ["No sample carries a variant that scores."] * (not values.any())
    hit = np.count_nonzero(values, axis=1)
    kept = (hit > 0) | np.isin(np.arange(len(ids)), list(tally.called)) | (np.median(hit) < USUAL_GENES)
    failed = [name for name, is_kept in zip(ids, kept, strict=True) if not is_kept]
    notes += [f"There are no calls for {some(failed)}, so the layer lacks them."] * bool(failed)
    return Table(
        path=paths[0],
        orientation="a row per variant",
        ids=list(compress(ids, kept)),
        features=genes,
        values=values[kept] if failed else values,
        normalisation=_described(spec) if annotated else "not scored",
        samples_in_file=len({name for vcf in files for name in vcf.samples}),
        features_in_file=genes,
        dropped=[Dropped("sample", name, "has no calls") for name in failed],
        notes=notes * bool(annotated),
    )


def cohort_limit(spec: LayerSpec, donors: int, path: Path) -> float | None:
    """The frequency that is common, where the cohort itself supplies the frequencies."""
    if spec.frequency_source != "cohort":
        return None
    if 2 * donors * spec.max_frequency <= 1:
        raise InputError(
            f"{path}: among {donors:,} people, even a single copy has a frequency of {1 / (2 * donors):.2g}, "
            f"so none is under {spec.max_frequency:g}. Give population frequencies, or raise 'max_frequency'."
        )
    return spec.max_frequency


def _totals(batch: pl.DataFrame, samples: int) -> dict[str, Array]:
    genes = batch["gene"].unique(maintain_order=True)
    totals = np.zeros((len(genes), samples), np.float32)
    cells = batch["gene"].rle_id().to_numpy().astype(np.intp) * samples + batch["sample"].to_numpy()
    np.add.at(totals.ravel(), cells, (batch["score"] * batch["copies"]).cast(pl.Float32).to_numpy())
    return dict(zip(genes, totals, strict=True))


def _described(spec: LayerSpec) -> str:
    rare = f"with a frequency under {spec.max_frequency:g} in the {spec.frequency_source}"
    alleles = "of any frequency" if spec.frequency_source == "none" else rare
    return (
        f"the sum per gene of consequence scores ({consequences.described(spec.scores)}; on the canonical transcript "
        f"where one is marked) times the copies of each allele {alleles}"
    )
