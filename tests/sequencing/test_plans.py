"""What the rules are told of large cohorts, clusters and saved models."""

import pytest

from omicast.cohort.file import load_cohort
from omicast.cohort.schema import Cohort
from omicast.cohort.sequencing import VARIANTS
from omicast.simulate.reads import write_read_cohort
from omicast.workflow import cluster, sequencing_plan
from omicast.workflow.layer_plan import LayerPlan
from omicast.workflow.sequencing_jobs import Jobs
from omicast.workflow.tools import missing_tools


class Wildcards(dict):
    __getattr__ = dict.__getitem__


@pytest.mark.parametrize(
    ("limit", "minutes"), [("30:00", 30), ("4:00:00", 240), ("2-00:10:00", 2890), ("infinite", 9000)]
)
def test_no_job_asks_for_more_than_its_partition_has(monkeypatch, limit, minutes):
    monkeypatch.setattr(cluster, "_ask", lambda *_: f"big 999000 64 infinite\nshort* 64000 8 {limit}\n")
    monkeypatch.delenv("SBATCH_PARTITION", raising=False)
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "slurm")
    assert (cluster.within_time_limit(9000), cluster.most_cores()) == (minutes, 8)
    assert cluster.most_memory() == {"mem_mb": 64000}


def test_more_genomes_are_genotyped_in_more_parts_and_called_in_the_same(tmp_path, monkeypatch):
    cohort = load_cohort(write_read_cohort(tmp_path, people=2, genes=2, depth=1, outcomes={}, methods=None))
    few = LayerPlan(cohort, tmp_path)
    monkeypatch.setattr(sequencing_plan, "GENOMES_PER_JOB", 1)
    many = LayerPlan(cohort, tmp_path)
    assert [plan.sequenced["variants"].parts for plan in (few, many)] == [[1], [1, 2, 3]]
    assert (
        few.sequenced["variants"].intervals.path == few.reference.path("intervals") == many.reference.path("intervals")
    )
    assert many.reference.recipes[many.sequenced["variants"].intervals.path.name].options["parts"] == 3


def test_alignments_need_no_aligner(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (tmp_path / "a.bam").touch()
    (tmp_path / "reads.csv").write_text("sample,bam\na,a.bam\n")
    cohort = Cohort(layers={"x": {"dna_reads": tmp_path / "reads.csv"}})
    assert set(missing_tools(cohort)) == {"multiqc", "samtools", "mosdepth", "gatk", "bcftools"}


def test_a_layer_of_variants_waits_on_the_model_whose_genes_it_gets(tmp_path):
    (tmp_path / "model").mkdir()
    (card := tmp_path / "model" / "card.json").write_text("{}")
    for name in ("a.vcf", "s.csv", "a.maf", "a.csv"):
        (tmp_path / name).write_text("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n")
    layers = {"v": {"vcf": tmp_path / "a.vcf"}, "m": {"maf": tmp_path / "a.maf"}, "t": {"table": tmp_path / "a.csv"}}
    plan = LayerPlan(Cohort(samples=tmp_path / "s.csv", layers=layers, apply={"saved": card.parent}), tmp_path)
    assert card in Jobs(lambda _: plan).layer_inputs(Wildcards(layer="v"), VARIANTS)["others"]
    assert (card in plan.layer_files("m"), card in plan.layer_files("t")) == (True, False)
