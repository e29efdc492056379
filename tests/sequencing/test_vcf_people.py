"""Scores that depend on who a sample is: its sex and its donor."""

import pytest
from building import table
from vcf_text import STOP, vcf

from omicast.errors import InputError

GRCH38 = "<length=156040895,ID=chrX>"


def on(chrom, records, samples, contig=GRCH38):
    return vcf(records, samples=samples).replace("\n1\t", f"\n{chrom}\t").replace("<ID=1>", contig)


@pytest.mark.parametrize(
    ("chrom", "position", "scores"),
    [
        ("chrX", 2_781_479, [10, 10, 10, 5]),
        ("chrX", 2_781_480, [5, 10, 10, 5]),
        ("chrX", 155_701_383, [10, 10, 10, 5]),
        ("chrY", 3_000_000, [5, 5, 5, 5]),
        ("chrM", 100, [5, 5, 5, 5]),
        ("chr23", 3_000_000, [10, 10, 10, 5]),
    ],
)
def test_a_single_copy_counts_once_though_it_is_called_twice(scored, tmp_path, chrom, position, scores):
    (tmp_path / "s.csv").write_text("sample,Sex\nd,M\nc,1\nb,female\na,Male\n")
    text = on(chrom, [f"{position} A T T|{STOP} 1/1 1/1 1/1 1"], "a b c d")
    assert scored(text, cohort={"samples": tmp_path / "s.csv"}) == {"G": scores}
    assert (5 * table(tmp_path / "variants.tsv")["copies"]).tolist() == scores


def test_without_a_sheet_each_samples_own_calls_tell_its_sex(scored):
    common = [f"{3_000_000 + n} A T T|{STOP}0.4 {n % 10 > 0:d}/1 {n % 2}/1 ./." for n in range(30)]
    text = on("chrX", [*common, f"4000000 A T T|{STOP} 1/1 1/1 1/1"], "man other unknown")
    assert scored(text) == {"G": [5, 10, 10]}
    assert "once in the 1 sample known to be of men" in " ".join(scored.table.notes)


def test_a_donor_counts_once_in_the_cohorts_frequencies(scored, tmp_path):
    (tmp_path / "s.csv").write_text("sample,patient\na,p1\nb,p1\nc,P1\nd,p2\ne,\nf,\n")
    text = vcf(
        [f"1 A T T|{STOP} 0/1 0/1 0/1 0/0 0/0 0/0", f"2 A T T|{STOP} 0/0 0/0 0/0 0/1 0/1 0/0"], samples="a b c d e f"
    )
    cohort = {"samples": tmp_path / "s.csv", "donor": "patient"}
    assert scored(text, cohort=cohort, frequency="cohort", max_frequency=0.2) == {"G": [5, 5, 5, 0, 0, 0]}
    assert set(table(tmp_path / "variants.tsv")["frequency"]) == {1 / 8}
    with pytest.raises(InputError, match="among 4 people, even a single copy"):
        scored(text, cohort=cohort, frequency="cohort", max_frequency=0.1)


def test_columns_are_joined_to_the_sheet_by_ids_that_stay_text(scored, tmp_path):
    (tmp_path / "s.csv").write_text("sample\nNA\n1e5\n001\n1\nabsent\n")
    text = vcf([f"1 A T T|{STOP} 1/1 0/1 0/0 1/1 0/1"], samples="1e5 001 1 stranger NA")
    assert scored(text, cohort={"samples": tmp_path / "s.csv"}) == {"G": [5, 0, 10, 5]}
    assert scored.table.ids == ["001", "1", "1e5", "NA"]


def test_a_sample_without_calls_is_missing_and_not_a_row_of_zeros(scored):
    records = [f"{n} A T T|{STOP.replace('|G|', f'|G{n}|')} 0/1 ./. 0/1" for n in range(1, 61)]
    assert scored(vcf(records[:5], samples="a b c"))["G1"] == [5, 0, 5]
    assert scored(vcf(records, samples="a b c").replace("./.", "0/0"))["G1"] == [5, 0, 5]
    assert scored(vcf(records, samples="a b c"))["G1"] == [5, 5]
    assert (scored.table.ids, [one.name for one in scored.table.dropped]) == (["a", "c"], ["b"])
