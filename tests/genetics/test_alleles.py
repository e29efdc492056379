import numpy as np
import polars as pl
import pytest

from omicast.genetics.alleles import match_variants, resolve_strands
from omicast.genetics.nearest_genes import with_nearest_gene
from omicast.genetics.packed import pack_copies


def variants(alleles):
    rows = [("1", f"v{at}", at + 1, *pair) for at, pair in enumerate(alleles)]
    return pl.DataFrame(rows, ["chrom", "id", "pos", "counted", "other"], orient="row")


def align(panel, training_means, packed, chip, person_count):
    alignment = resolve_strands(match_variants(panel, chip), training_means, 400, packed, person_count)
    return alignment.rows, alignment.is_swapped


def aligned(ours, theirs, expected, found, person_count=400):
    copies = np.random.default_rng(0).binomial(2, np.array(found)[:, None], (len(theirs), person_count))
    rows, swapped = align(variants(ours), 2 * np.array(expected), pack_copies(copies), variants(theirs), person_count)
    return ["missing" if row < 0 else "swapped" if turn else "same" for row, turn in zip(rows, swapped, strict=True)]


def test_alleles_match_on_either_strand_and_other_alleles_do_not():
    found = aligned(["AG"] * 6, ["AG", "GA", "TC", "CT", "AC", "0A"], [0.2] * 6, [0.2] * 6)
    assert found == ["same", "swapped", "same", "swapped", "missing", "swapped"]


def test_a_variant_that_the_chip_lacks_is_missing_and_the_others_are_found():
    ours = variants(["AG"] * 3)
    rows, _ = align(ours, np.ones(3), pack_copies(np.ones((2, 4), np.int8)), ours[[2, 0]], 4)
    assert rows.tolist() == [1, -1, 0]


def test_a_palindromic_site_follows_its_frequency_or_counts_as_missing():
    found = aligned(["AT"] * 4, ["AT"] * 4, [0.1, 0.1, 0.45, 0.05], [0.1, 0.9, 0.45, 0.35])
    assert found == ["same", "swapped", "missing", "missing"]


def test_a_palindromic_site_follows_a_strand_that_all_other_sites_share():
    for others, result in (("AG", "same"), ("TC", "swapped")):
        assert aligned(["CG"] + ["AG"] * 30, ["CG"] + [others] * 30, [0.5] * 31, [0.5] * 31)[0] == result


def test_the_nearest_gene_is_on_the_same_chromosome():
    genes = pl.DataFrame(
        {"gene": ["A", "B", "C"], "chrom": ["1", "1", "2"], "start": [10, 90, 1], "end": [50, 99, 999]}
    )
    found = with_nearest_gene(pl.DataFrame({"chrom": ["1", "1", "X"], "pos": [20, 80, 20]}), genes)
    assert found["gene", "distance"].rows() == [("A", 0), ("B", 10), (None, None)]


@pytest.mark.parametrize(
    ("training_frequency", "cohort_frequency", "person_count", "expected"),
    [
        (0.1, 0.9, 400, "swapped"),
        (0.33, 0.67, 400, "swapped"),
        (0.33, 0.33, 400, "same"),
        (0.44, 0.56, 4000, "missing"),
        (0.33, 0.48, 400, "same"),
        (0.2, 1.0, 1, "same"),
    ],
)
def test_frequency_overrides_the_consensus_strand_only_with_enough_evidence(
    training_frequency, cohort_frequency, person_count, expected
):
    alleles = ["CG"] + ["AG"] * 60
    actual = aligned(alleles, alleles, [training_frequency] + [0.2] * 60, [cohort_frequency] + [0.2] * 60, person_count)
    assert actual[0] == expected


def test_uninformative_site_follows_the_other_palindromic_sites():
    alleles = ["CG"] * 13 + ["AG"] * 60
    actual = aligned(alleles, alleles, [0.5] + [0.2] * 72, [0.5] + [0.8] * 12 + [0.2] * 60)
    assert actual[:13] == ["swapped"] * 13


def test_drift_at_non_palindromic_sites_prevents_a_false_flip():
    alleles = ["CG"] + ["AG"] * 60
    assert aligned(alleles, alleles, [0.35] * 61, [0.65] + [0.1, 0.65] * 30)[0] == "same"


def test_an_insertion_is_not_taken_for_the_deletion_at_its_place():
    ours, theirs = variants([("AT", "A")]), variants([("A", "AT"), ("AT", "A")]).with_columns(id=pl.lit("x"), pos=1)
    rows, swapped = align(ours, np.ones(1), pack_copies(np.ones((2, 4), np.int8)), theirs.cast(ours.schema), 4)
    assert (rows.tolist(), swapped.tolist()) == ([1], [False])
