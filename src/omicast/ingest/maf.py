"""Somatic mutations in Mutation Annotation Format, as a score per gene or per mutation."""

from collections.abc import Collection

import numpy as np
import polars as pl

from omicast.cohort.labels import counted, some
from omicast.cohort.schema import LayerSpec
from omicast.errors import InputError, UnmatchedIds
from omicast.genetics.chromosomes import (
    decode_human_codes,
    list_chromosomes_by_sample,
    normalise_chromosomes,
    uses_human_codes,
)
from omicast.ingest import consequences
from omicast.ingest.grid import check_size
from omicast.ingest.id_list import read_ids
from omicast.ingest.long_table import read_columns, require
from omicast.ingest.matching import Roster
from omicast.ingest.qc import Dropped
from omicast.ingest.table import Table
from omicast.ingest.table_features import find_features
from omicast.ingest.table_samples import TableSamples, match_names

TITLES = {
    "sample": ("Tumor_Sample_Barcode", "sample", "sample_id"),
    "gene": ("Hugo_Symbol", "gene", "symbol", "gene_symbol"),
    "classification": ("Variant_Classification", "Mutation_Type", "Consequence", "effect"),
    "consequence": ("One_Consequence", "Consequence"),
    "impact": ("IMPACT",),
    "filter": ("FILTER",),
    "status": ("Mutation_Status",),
    "validation": ("Validation_Status",),
    "chrom": ("Chromosome", "chrom", "chr"),
    "position": ("Start_Position", "start", "position", "pos"),
    "ref": ("Reference_Allele", "ref"),
    "alt": ("Tumor_Seq_Allele2", "alt"),
    "other": ("Tumor_Seq_Allele1",),
    "protein": ("HGVSp_Short", "Protein_Change", "AAChange", "amino_acid_change"),
}
PASSING = ["pass", "wga", "native_wga_mix", "nonpreferredpair"]
"""MC3 puts the last three on every call of a sample, so failing them would turn a mutated tumour into zeros."""
NOT_SOMATIC = ["germline", "loh", "wildtype", "invalid"]
"""Values of `Mutation_Status` and `Validation_Status`."""


def maf_ids(spec: LayerSpec, roster: Roster) -> list[str]:
    return sorted(_samples(spec, roster, _calls(spec))[0].kept)


def read_maf(spec: LayerSpec, roster: Roster, known_features: Collection[str], species: str = "") -> Table:
    """A saved model's `known_features` that no call names are zeros: nobody has those mutations."""
    path, calls = spec.maf[0], _calls(spec)
    samples, row_of = _samples(spec, roster, calls)
    calls = calls.with_columns(normalise_chromosomes(pl.col("chrom")))
    if uses_human_codes(species, list_chromosomes_by_sample(calls)):
        calls = decode_human_codes(calls)
    calls = calls.with_columns(feature=_feature(spec, calls))
    in_file = calls["feature"].drop_nulls().unique().to_list()
    calls, notes = _scored(calls.filter(pl.col("sample").is_in(row_of)), spec)
    mutated = calls.filter(pl.col("score") > 0, pl.col("feature").is_not_null())
    found = find_features(dict(enumerate(sorted({*mutated["feature"].unique(), *known_features}))), path)
    if not found.positions:
        raise InputError(
            f"{path}: no sample of the cohort has a passing mutation that scores above zero. "
            "Check the file, 'filters' and 'scores'."
        )
    column_of = {feature: column for column, feature in enumerate(found.positions)}
    mutated = mutated.filter(pl.col("feature").is_in(column_of))
    check_size(path, len(samples.kept), len(column_of))
    values = np.zeros((len(samples.kept), len(column_of)), np.float32)
    cells = (mutated[name].replace_strict(at) for name, at in (("sample", row_of), ("feature", column_of)))
    np.add.at(values, tuple(one.cast(pl.Int64).to_numpy() for one in cells), mutated["score"].to_numpy())

    if not spec.sequenced and (absent := len(roster.wanted - samples.kept.keys())):
        notes.append(
            f"{path.name} does not name {counted(absent, 'sample')} of the sheet, taken as not sequenced. "
            "List the sequenced samples under 'sequenced' to count those without a mutation as zeros."
        )
    silent = sorted(set(in_file) - column_of.keys())
    return Table(
        path=path,
        orientation="a row per mutation",
        ids=sorted(samples.kept),
        features=list(column_of),
        values=values,
        normalisation=f"the sum per {spec.per} of consequence scores ({consequences.described(spec.scores)})",
        samples_in_file=len(samples.kept) + len(samples.dropped),
        features_in_file=in_file,
        dropped=samples.dropped + [Dropped("feature", name, "no scoring mutation in the cohort") for name in silent],
        notes=samples.notes + notes + found.notes,
    )


def _calls(spec: LayerSpec) -> pl.DataFrame:
    needed = ("sample", "gene", "classification")
    files = ((read_columns(path, TITLES, needed, ["position"], by_program=True), path) for path in spec.maf)
    calls = pl.concat(require(rows, path, TITLES, "sample") for rows, path in files)
    if calls.is_empty():
        raise InputError(f"{spec.maf[0]}: there is nothing below the header. Add the mutations.")
    return calls


def _samples(spec: LayerSpec, roster: Roster, calls: pl.DataFrame) -> tuple[TableSamples, dict[str, int]]:
    """The samples that were sequenced, and the layer's row for each name in the calls that is used."""
    names = sorted(calls["sample"].unique())
    samples = called = match_names(names, roster, spec.maf[0])
    if spec.sequenced:
        listed = match_names(read_ids(spec.sequenced), roster, spec.sequenced)
        notes = list(called.notes)
        if unlisted := sorted(called.kept.keys() - listed.kept.keys()):
            if len(unlisted) == len(called.kept):
                raise UnmatchedIds(
                    f"{spec.sequenced}: none of these ids, such as {some(listed.kept, 3)}, is in {spec.maf[0]}, "
                    f"which has {some(names, 3)}. Spell them alike."
                )
            notes.append(f"{spec.sequenced.name} lacks {some(unlisted)}, kept because they have mutations.")
        dropped = list({row.name: row for row in called.dropped + listed.dropped}.values())
        samples = TableSamples([], listed.kept | called.kept, dropped, notes + listed.notes)
    row_of = {name: row for row, name in enumerate(sorted(samples.kept))}
    return samples, {names[index]: row_of[name] for name, index in called.kept.items()}


def _place() -> pl.Expr:
    ref, alt = (pl.col(name).fill_null("-") for name in ("ref", "alt"))
    # Either of the tumour's two alleles can be the mutated one.
    change = pl.concat_str(ref, pl.when(alt == ref).then(pl.coalesce("other", alt)).otherwise(alt), separator=">")
    position = pl.col("position").cast(pl.Int64, strict=False)
    return pl.concat_str(pl.col("chrom"), position, change, separator=":")


def _feature(spec: LayerSpec, calls: pl.DataFrame) -> pl.Expr:
    gene = pl.when(pl.col("gene") != "Unknown").then("gene")
    if spec.per == "gene":
        return gene
    change = pl.coalesce("protein", _place())
    if calls.select(change.is_null().all()).item():
        raise InputError(
            f"{spec.maf[0]}: nothing tells one mutation from another. Add 'HGVSp_Short', or 'Chromosome' and "
            "'Start_Position', or remove 'per: mutation'."
        )
    return pl.concat_str(gene, change.fill_null("unspecified"), separator=":")


def _scored(calls: pl.DataFrame, spec: LayerSpec) -> tuple[pl.DataFrame, list[str]]:
    """The passing calls, each once, with their `score`."""
    path, notes = spec.maf[0], []
    terms = calls.select(consequences.term(pl.col("classification", "consequence")))
    consequences.check_names(spec.scores, path, [name for column in terms for name in column.drop_nulls().unique()])
    passing = [*PASSING, *map(str.lower, spec.filters)]
    verdicts = (
        pl.when(pl.col(name).str.to_lowercase().is_in(NOT_SOMATIC)).then(name) for name in ("status", "validation")
    )
    calls = calls.with_columns(filter=pl.concat_str("filter", *verdicts, separator=",", ignore_nulls=True))
    flags = pl.col("filter").str.to_lowercase().str.extract_all(r"[^,;\s]+")
    passes = flags.list.eval(pl.element().is_in(passing)).list.all()
    if len(failed := calls.filter(~passes)):
        notes.append(
            f"Left out {counted(len(failed), 'call')} marked {some(sorted(failed['filter'].unique()))}; "
            "list those to accept under 'filters'."
        )
    calls = calls.filter(passes).with_columns(score=consequences.score(spec.scores))
    if len(unknown := calls.filter(pl.col("score").is_null())["classification"].drop_nulls().unique().sort()):
        raise InputError(
            f"{path}: the impact of {some(unknown)} is not known. "
            f"Give each a score, as in 'scores: {{{unknown[0]}: 3}}'."
        )
    # A mutation comes once per caller or transcript in merged files. It counts once, at its worst.
    same = pl.coalesce(_place(), "protein", pl.int_range(pl.len()).cast(pl.String)).alias("same")
    once = calls.group_by("sample", "gene", same, maintain_order=True).agg(
        pl.col("score").max(), pl.col("feature").sort_by("score", "feature").last()
    )
    if repeats := len(calls) - len(once):
        notes.append(f"{path.name} repeats {counted(repeats, 'call')}; each mutation of a sample counts once.")
    return once, notes
