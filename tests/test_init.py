import gzip
from pathlib import Path

import numpy as np
import pytest
import yaml
from building import run, simulated

from omicast.check import check_cohort
from omicast.cohort.array_list import read_array_sets
from omicast.cohort.file import load_cohort
from omicast.draft.cohort import write_draft
from omicast.draft.fastq import pair_fastqs
from omicast.errors import InputError
from omicast.simulate.raw_arrays import write_agilent, write_illumina


def drafted(folder, path):
    list(write_draft(folder, path))
    check_cohort(cohort := load_cohort(path), read_values=True)
    return cohort


def test_a_folder_of_tables_becomes_a_cohort_file_that_passes_its_check(tmp_path):
    simulated(tmp_path / "my: data", second_samples=0.2).unlink()
    (tmp_path / "my: data" / "broken.csv").write_text("gene,S0001\nA,oops\n")
    assert "Left out 'broken'" in run(tmp_path, "init", "my: data")
    assert "ready to run" in run(tmp_path, "check", "my_data.yaml")
    content = yaml.safe_load((tmp_path / "my_data.yaml").read_text())
    assert content["layers"] == {
        "protein": {"table": "my: data/protein.tsv", "kind": "protein"},
        "rna": {"table": "my: data/rna.tsv", "kind": "counts"},
    }
    assert content["outcomes"] == {
        "survival": {"time": "os_days", "event": "os_event"},
        "diagnosis": {"class": "diagnosis"},
        "subtype": {"class": "subtype"},
    }
    assert (content["covariates"], content["donor"]) == (["age", "sex"], "patient")
    assert "exists already" in run(tmp_path, "init", "my: data", status=2)


@pytest.mark.parametrize(
    ("name", "sources", "outcome"),
    [
        ("genoml", ["plink"], "PHENO"),
        ("muscle_dmd", ["table"], "diagnosis"),
        ("synovium", ["geo"], "diagnosis"),
        ("quant", ["quant", "quant"], None),
        ("rna_airway", ["rna_reads"], None),
        ("dna_chr22", ["dna_reads"], None),
    ],
)
def test_public_folders_are_recognised(name, sources, outcome, shared, tmp_path):
    cohort = drafted(shared / "data" / name, tmp_path / "c.yaml")
    assert all(getattr(spec, source) for spec, source in zip(cohort.layers.values(), sources, strict=True))
    assert next(iter(cohort.outcomes), None) == outcome
    assert (cohort.batch == "study") == (name in ("muscle_dmd", "synovium"))


def test_fastqs_are_paired_by_sample_and_lane():
    names = ["a_S1_L001_R1_001", "a_S1_L001_R2_001", "a_S1_L001_I1_001", "a_S1_L002_R1_001", "a_S1_L002_R2_001"]
    names += ["b_1_1", "b_1_2", "c.R1", "liver_2", "R2D2"]
    rows = pair_fastqs(Path(f"{name}.fastq.gz") for name in names)
    assert [(sample, first.name[:-9], second and second.name[:-9]) for sample, first, second in rows] == [
        ("a", "a_S1_L001_R1_001", "a_S1_L001_R2_001"),
        ("a", "a_S1_L002_R1_001", "a_S1_L002_R2_001"),
        ("b_1", "b_1_1", "b_1_2"),
        ("c", "c.R1", None),
        ("liver_2", "liver_2", None),
        ("R2D2", "R2D2", None),
    ]


def test_no_build_is_guessed_for_a_genome_of_the_users_own(tmp_path):
    (tmp_path / "genome.fa").write_text(">1\nACGT\n")
    (tmp_path / "a.fq.gz").write_bytes(gzip.compress(b"@r\nACGT\n+\nIIII\n"))
    assert drafted(tmp_path, tmp_path / "c.yaml").reference.build is None
    assert "# build: GRCh38" in (tmp_path / "c.yaml").read_text()


def test_agilent_and_illumina_files_are_listed_as_arrays(tmp_path):
    rng, genes = np.random.default_rng(0), {"p1": "A", "p2": "B"}
    write_agilent(tmp_path / "data" / "GSM1_scan.txt.gz", genes, [np.ones(2)], rng)
    for name in ("GSE2_non-normalized.txt", "GSE2_normalized.txt"):
        write_illumina(tmp_path / "data" / name, genes, dict.fromkeys("ab", np.ones(2)), rng)
    (listed,) = (spec.arrays for spec in drafted(tmp_path / "data", tmp_path / "c.yaml").layers.values() if spec.arrays)
    assert {one.maker: list(one.scans) for one in read_array_sets(listed)} == {
        "agilent": ["GSM1"],
        "illumina": ["a", "b"],
    }


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("mutant_rna copy", "7.5,2.5", "expression"),
        ("mut_vs_wt_expression", "7.5,2.5", "expression"),
        ("protein_coding_counts", "900,3", "counts"),
        ("mutations", "0,1", "mutation"),
        ("copy_number", "0,1", "cnv"),
    ],
)
def test_a_kind_has_to_fit_the_values_as_well_as_the_name(tmp_path, name, values, kind):
    (tmp_path / f"{name}.csv").write_text(f"gene,a,b\ng1,{values}\n")
    assert [spec.kind for spec in drafted(tmp_path, tmp_path / "c.yaml").layers.values()] == [kind]


def test_an_offered_outcome_that_would_fail_says_why(tmp_path):
    (tmp_path / "samples.csv").write_text("sample,colour\na,red\nb,red\nc,blue\n")
    (tmp_path / "x.csv").write_text("gene,a,b\ng1,1,2\n")
    assert "No outcome was chosen" in " ".join(write_draft(tmp_path, tmp_path / "c.yaml"))
    assert "only one class" in (tmp_path / "c.yaml").read_text()


def test_a_folder_without_data_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no file that can be a layer"):
        drafted(tmp_path, tmp_path / "c.yaml")
