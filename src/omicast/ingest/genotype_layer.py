"""Builds a genotype layer: matches people to the sheet, runs QC, and writes the fileset that is left."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from omicast.arrays import Array
from omicast.cohort.genotypes import KIND, MAGIC, beside, map_bed, write_about
from omicast.cohort.labels import counted
from omicast.cohort.pedigree import Person
from omicast.cohort.schema import Cohort, GenotypeQC
from omicast.errors import InputError
from omicast.genetics.ancestry import ancestry
from omicast.genetics.chromosomes import describe_numbering
from omicast.genetics.kinship import DUPLICATE, find_relatives
from omicast.genetics.packed import block_size, row_bytes, subset
from omicast.genetics.variants import autosomal
from omicast.ingest.genotype_people import match_people
from omicast.ingest.genotype_qc import Screened, screen
from omicast.ingest.plink import all_calls, open_filesets
from omicast.ingest.qc import Dropped, LayerQC
from omicast.threads import in_blocks
from omicast.tsv import write_tsv

UNFILTERED = GenotypeQC(variant_missing=1, sample_missing=1, maf=0, heterozygosity=0, sex=False)
"""For a cohort that is only scored, where a person's prediction must not depend on who else is there."""


def build_genotypes(cohort: Cohort, name: str, layer: Path, tables: Path, *, only_scored: bool) -> LayerQC:
    """Writes the fileset with the prefix `layer`, and the tables of people and relatives with the prefix `tables`."""
    spec = cohort.layers[name]
    qc = spec.qc or (UNFILTERED if only_scored else GenotypeQC())
    opened = open_filesets(spec.plink, cohort.reference.ensembl_name)
    pedigree, variants = opened[0].people, pl.concat(one.variants for one in opened)
    matched = match_people(cohort, name, pedigree)
    layer.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=layer.parent, prefix=".") as scratch:
        kept = filter_fileset(
            all_calls(opened, Path(scratch)), variants, pedigree, np.array(list(matched.ids)), qc, layer
        )
    ids = np.array([matched.ids[person] for person in kept.people.tolist()], np.str_)
    packed = map_bed(beside(layer, ".bed"), len(kept.variants), len(ids))
    autosomes, everyone = autosomal(variants[kept.variants]), np.arange(len(ids))

    relatives = find_relatives(packed, autosomes, everyone, qc.kinship)
    genomes = everyone.copy()
    for first, second in relatives.pairs[relatives.kinship > DUPLICATE]:
        genomes[second] = genomes[first]
    sexes = np.array([pedigree[person].sex for person in kept.people])
    write_about(layer, ids=ids, sexes=sexes, relatives=relatives.pairs, genomes=genomes, hwe=np.array(qc.hwe))
    pairs = ((*ids[pair], value) for pair, value in zip(relatives.pairs, relatives.kinship, strict=True))
    write_tsv(beside(tables, ".relatives.tsv"), ("sample", "relative", "kinship"), pairs)
    components = ancestry(packed, autosomes, everyone).components
    _write_people(beside(tables, ".people.tsv"), kept, matched.ids, pedigree, components)

    notes = matched.notes + describe_numbering(variants) + _losses(kept)
    if np.isnan(kept.x_inbreeding).all() and qc.sex:
        notes.append("Sex was not checked: that takes about 50 common variants on X, and 20 people.")
    if relatives.threshold > qc.kinship:
        notes.append(f"With these markers, only a kinship over {relatives.threshold:.2f} can be told from chance.")
    dropped = matched.dropped + [
        Dropped("sample", matched.ids[person], reason) for reason, own in kept.dropped_people.items() for person in own
    ]
    for reason, own in kept.dropped_variants.items():
        dropped += [Dropped("feature", variant, reason) for variant in variants[own].select(_named()).to_series()]
    return LayerQC(
        name=name,
        kind=KIND,
        files=[str(path) for path in spec.files],
        orientation="PLINK",
        samples_in_file=len(pedigree),
        samples_kept=len(ids),
        features_in_file=len(variants),
        features_kept=len(kept.variants),
        missing_share=float(1 - kept.call_rate[kept.people].mean()),
        normalisation=_described(qc),
        notes=notes,
        dropped=dropped,
    )


def filter_fileset(
    packed: Array, variants: pl.DataFrame, pedigree: list[Person], people: Array, qc: GenotypeQC, prefix: Path
) -> Screened:
    """Runs QC on these people, and writes what passes as .bed, .bim and .fam."""
    sexes = np.array([person.sex for person in pedigree])
    founders = np.array([person.father == person.mother == "0" for person in pedigree])
    kept = screen(packed, variants, people, sexes, founders, qc)
    if not len(kept.variants) or not len(kept.people):
        raise InputError(
            f"Layer '{prefix.name}': QC leaves no {'person' if len(kept.variants) else 'variant'}. "
            f"{' '.join(_losses(kept))} Loosen the thresholds under the layer's 'qc'."
        )
    with ThreadPoolExecutor(1) as pool:
        listed = pool.submit(_write_bim, variants, kept.variants, beside(prefix, ".bim"))
        _write_bed(packed, kept, beside(prefix, ".bed"))
        listed.result()
    lines = ("\t".join(map(str, (*pedigree[at][1:6], pedigree[at].phenotype or -9))) + "\n" for at in kept.people)
    beside(prefix, ".fam").write_text("".join(lines), encoding="utf-8")
    return kept


def _write_bed(packed: Array, kept: Screened, path: Path) -> None:
    path.write_bytes(MAGIC)

    def write(part: slice) -> None:
        with path.open("r+b") as file:
            file.seek(len(MAGIC) + part.start * row_bytes(len(kept.people)))
            file.write(subset(packed, kept.variants[part], kept.people).data)

    in_blocks(write, len(kept.variants), block_size(packed))


def _write_bim(variants: pl.DataFrame, rows: Array, path: Path) -> None:
    chosen = np.zeros(len(variants), bool)
    chosen[rows] = True
    table = variants.filter(chosen)
    if (table["id"] == ".").any() or table["id"].n_unique() < len(table):
        table = table.with_columns(_named())
        if table["id"].n_unique() < len(table):
            copy = pl.int_range(1, pl.len() + 1).over("id")
            table = table.with_columns(id=pl.when(copy > 1).then(pl.format("{}#{}", "id", copy)).otherwise("id"))
    with path.open("wb") as file:
        table.write_csv(file, separator="\t", include_header=False, quote_style="never")


def _named() -> pl.Expr:
    """A variant without an id of its own is named by its place and alleles."""
    place = pl.format("{}:{}:{}:{}", "chrom", "pos", "other", "counted")
    return pl.when((pl.col("id") == ".") | pl.col("id").is_duplicated()).then(place).otherwise("id").alias("id")


def _losses(kept: Screened) -> list[str]:
    return [
        f"Dropped {counted(len(own), noun)}: {reason}."
        for noun, dropped in (("variant", kept.dropped_variants), ("sample", kept.dropped_people))
        for reason, own in dropped.items()
        if len(own)
    ]


def _described(qc: GenotypeQC) -> str:
    if qc == UNFILTERED:
        return "all calls as given, since the cohort is only scored"
    filters = [
        f"missingness up to {qc.variant_missing:g} per variant and then {qc.sample_missing:g} per sample",
        f"minor allele frequency from {qc.maf:g}",
        *[f"heterozygosity within {qc.heterozygosity:g} SD"] * bool(qc.heterozygosity),
        *["sex checked on X"] * qc.sex,
    ]
    return f"{', '.join(filters)}; relatives by KING kinship kept in one fold"


def _write_people(path: Path, kept: Screened, ids: dict[int, str], pedigree: list[Person], components: Array) -> None:
    placed = np.full((len(pedigree), components.shape[1]), np.nan)
    placed[kept.people], passed = components, set(kept.people.tolist())
    header = ["sample", "kept", "sex", "call_rate", "heterozygosity", "x_inbreeding"]
    header += [f"pc{number}" for number in range(1, components.shape[1] + 1)]
    measures = np.column_stack([kept.call_rate, kept.heterozygosity, kept.x_inbreeding, placed])
    sexes = ("", "male", "female")
    write_tsv(path, header, ((ids[at], int(at in passed), sexes[pedigree[at].sex], *measures[at]) for at in ids))
