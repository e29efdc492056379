"""The workflow from FASTQ, BAM and unannotated VCF, with the real programs."""

import gzip
import json
import re
import shutil
import subprocess

import anndata
import numpy as np
import pandas as pd
import pysam
import pytest
import yaml
from building import edit_table, run, table
from released_results import assert_released_columns

from omicast.simulate.reads import write_read_cohort

ODD_IDS = {"P01": "001", "P02": "a b/'c\" $(x)", "P03": "NA"}
LAYER = "results/sequenced/layers/variants.h5ad"


def planted(folder):
    rows = pd.read_csv(folder / "planted.tsv", sep="\t")
    return (rows["score"] * rows["copies"]).groupby([rows["sample"], rows["gene"]]).sum().unstack(fill_value=0)


def assert_planted(folder, layer, names=None):
    scores, expected = anndata.read_h5ad(folder / layer).to_df(), planted(folder).rename(index=names or {})
    expected = expected[expected.index.isin(scores.index)]
    assert scores.to_numpy().sum() == expected.to_numpy().sum() > 0
    assert (expected.reindex_like(scores).fillna(0) == scores).all(axis=None)


def edited(path, name, **keys):
    (copy := path.with_name(f"{name}.yaml")).write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | keys))
    return copy


def public(shared, folder, name, **tools):
    keys = yaml.safe_load((shared / "cohorts" / f"{name}.yaml").read_text().replace("../data", str(shared / "data")))
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(keys | {"tools": keys.get("tools", {}) | tools}))
    return f"{name}.yaml"


def planned(printed):
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", printed, re.MULTILINE)}


def by_hand(name):
    """No registry that CI reaches has these."""
    return shutil.which(name) or pytest.skip(f"needs {name} on the PATH")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory, light_tools):
    path = write_read_cohort(tmp_path_factory.mktemp("a cohort's reads"), depth=35, tools=light_tools)
    before = set(path.parent.iterdir())
    assert "linear is the best model for diagnosis, and it beats chance." in run(path.parent, "run", path.name)
    assert {one.name for one in set(path.parent.iterdir()) - before} == {"results", ".snakemake"}
    return path


@pytest.mark.xdist_group("reads")
class TestSimulatedCohort:
    def test_every_planted_variant_gets_its_score(self, cohort):
        kinds = set(table(cohort.parent / "planted.tsv")["kind"])
        assert kinds >= {"stop", "frameshift", "missense", "common", "synonymous"}
        assert_planted(cohort.parent, LAYER)
        assert anndata.read_h5ad(cohort.parent / LAYER).shape == (24, 8)

    def test_read_tables_keep_released_columns(self, cohort):
        assert_released_columns(cohort.parent / "results" / "sequenced", "reads")

    def test_the_report_leads_to_multiqc_and_no_temporary_file_is_left(self, cohort, open_page):
        results = cohort.parent / "results" / "sequenced"
        page, faults = open_page(results / "report.html")
        assert (results / page.get_by_role("link", name="MultiQC").get_attribute("href")).is_file()
        assert faults == []
        for name in ("flags_variants", "kallisto", "samtools_stats", "samtools_markdup"):
            assert len(table(results / "qc" / "multiqc_data" / f"multiqc_{name}.txt")) == 24
        quality = table(results / "qc" / "variants.samples.tsv")
        assert quality["depth"].between(32, 36).all()
        assert quality["flag"].isna().all()
        assert not list(results.glob("reads/*/work/*"))

    def test_a_new_sample_repeats_no_other_samples_work(self, cohort):
        folder = cohort.parent
        assert "Nothing to be done" in run(folder, "run", cohort.name, "-n")
        for mate in (1, 2):
            shutil.copy(folder / f"P02.dna1_R{mate}.fastq.gz", folder / f"new_{mate}.fastq.gz")
        header, *rows = (folder / "dna.tsv").read_text().splitlines(keepends=True)
        (folder / "more.tsv").write_text("".join([header, "A\tnew_1.fastq.gz\tnew_2.fastq.gz\n", *rows[::-1]]))
        (folder / "all.tsv").write_text((folder / "samples.tsv").read_text() + "A\tcase\n")
        layers = {"variants": {"dna_reads": "more.tsv"}, "rna": {"rna_reads": "rna.tsv"}}
        more = edited(cohort, "more", layers=layers, samples="all.tsv")
        more.write_text(more.read_text() + "name: sequenced\n")
        jobs = planned(run(folder, "run", more.name, "-n"))
        assert [jobs.get(rule) for rule in ("align", "bcftools_call", "kallisto", "reference")] == [1, 1, None, None]

    def test_alignments_and_unannotated_calls_give_the_same_scores(self, cohort):
        folder, made = cohort.parent, cohort.parent / "results" / "sequenced"
        bams = [str(made / "reads" / "variants" / "alignments" / f"{name}.bam") for name in ODD_IDS]
        fasta = str(next(folder.glob("results/_references/genome-*/genome.fa")))
        subprocess.run(["samtools", "view", "-C", "-T", fasta, "-o", folder / "P02.cram", bams[1]], check=True)
        subprocess.run(["samtools", "sort", "-n", "-o", folder / "raw.bam", bams[1]], check=True)
        files = [shutil.copy(bams[0], folder), "P02.cram", bams[2]]
        pd.DataFrame({"sample": ODD_IDS.values(), "bam": files}).to_csv(folder / "bam.csv", index=False)
        (folder / "raw.csv").write_text("sample,bam\nP02,raw.bam\n")
        calls = gzip.decompress((made / "layers" / "variants.vcf.gz").read_bytes()).decode()
        bare = re.sub(r"##(contig|FILTER|FORMAT=<ID=GT|INFO=<ID=(BCSQ|DP,)).*\n|;?BCSQ=[^\t]*", "", calls).replace(
            "\nchr", "\n"
        )
        (folder / "bare.vcf.gz").write_bytes(gzip.compress(bare.encode()))
        layers = {
            "ready": {"dna_reads": "bam.csv"},
            "raw": {"dna_reads": "raw.csv", "prepared": False},
            "calls": {"vcf": "bare.vcf.gz"},
        }
        tools = yaml.safe_load(cohort.read_text())["tools"] | {"scatter": 3}
        path = edited(cohort, "later", layers=layers, tools=tools, samples=None, outcomes=None, methods=None)
        written = (folder / "P02.cram").stat().st_mtime_ns
        run(folder, "run", path.name, *(f"results/later/layers/{name}.h5ad" for name in layers))
        for name in layers:
            assert_planted(folder, f"results/later/layers/{name}.h5ad", ODD_IDS if name == "ready" else None)
        assert anndata.read_h5ad(folder / "results/later/layers/ready.h5ad").obs_names.tolist() == sorted(
            ODD_IDS.values()
        )
        assert (folder / "P02.cram").stat().st_mtime_ns == written
        assert not [*folder.glob("*.bai"), *folder.glob("*.crai"), *folder.glob("*.fai")]
        (folder / "bam.csv").write_text("sample,bam\nP02,raw.bam\n")
        assert "raw.bam is not sorted by position. Add 'prepared: false'" in run(folder, "check", path.name, status=2)


def test_single_ends_run_and_a_truncated_file_fails_its_own_sample_by_name(tmp_path, light_tools):
    layers = {"variants": {"dna_reads": "dna.tsv"}, "rna": {"rna_reads": "rna.tsv", "fragment_length": 260}}
    path = write_read_cohort(tmp_path, people=2, depth=70, layers=layers, tools=light_tools, outcomes={}, methods=None)
    for name in ("dna.tsv", "rna.tsv"):
        edit_table(tmp_path / name, lambda rows: rows.drop(columns="r2"))
    whole = (broken := tmp_path / "P02.dna1_R1.fastq.gz").read_bytes()
    broken.write_bytes(whole[: len(whole) // 2])
    targets = LAYER, LAYER.replace("variants", "rna")
    printed = run(tmp_path, "run", path.name, *targets, "--keep-going", status=1)
    assert f"sample P02: {broken} is truncated or corrupt" in printed
    assert (tmp_path / "results/sequenced/reads/variants/bcftools/P01.g.vcf.gz").exists()
    assert table(tmp_path / "results/sequenced/layers/rna.counts.tsv")["P02"].sum() > 900
    broken.write_bytes(whole)
    run(tmp_path, "run", path.name, LAYER)
    assert_planted(tmp_path, LAYER)


def test_a_sample_of_another_species_is_flagged_and_stops_no_other(tmp_path, light_tools):
    keys = {"layers": {"rna": {"rna_reads": "rna.tsv"}}, "tools": light_tools, "outcomes": {}, "methods": None}
    path = write_read_cohort(tmp_path, people=2, depth=1, **keys)
    for other in write_read_cohort(tmp_path / "other", people=1, depth=1, seed=1).parent.glob("P01.rna*"):
        other.replace(tmp_path / other.name)
    run(tmp_path, "run", path.name, layer := LAYER.replace("variants", "rna"))
    assert anndata.read_h5ad(tmp_path / layer).obs_names.tolist() == ["P02"]
    assert "P01 (0% of reads map)" in (tmp_path / "results/sequenced/qc/rna.json").read_text()


@pytest.mark.parametrize("caller", ["gatk", "bcftools"])
def test_either_caller_finds_na12878s_alleles(shared, tmp_path, tool, light_tools, caller):
    tool(caller)
    path = public(shared, tmp_path, "dna_chr22", caller=caller)
    run(tmp_path, "run", path, "results/dna_chr22/layers/variants.h5ad")
    fasta = next(tmp_path.glob("results/_references/genome-*/genome.fa"))

    def alleles(vcf, sample):
        steps = 'bcftools view -f PASS -s $1 "$0" | bcftools norm -m- -f "$2" | bcftools query -f "%POS %REF %ALT\\n"'
        found = subprocess.run(["bash", "-c", f"{steps} -i 'GT=\"alt\"'", vcf, sample, fasta], capture_output=True)
        return set(found.stdout.splitlines())

    truth = alleles(shared / "data" / "dna_chr22" / "NA12878.truth.vcf.gz", "HG001")
    called = alleles(tmp_path / "results/dna_chr22/layers/variants.vcf.gz", "NA12878")
    assert len(truth) == 84
    assert len(truth & called) >= 0.95 * len(truth)
    assert len(called) < 1.3 * len(truth)
    notes = json.loads((tmp_path / "results/dna_chr22/qc/variants.json").read_text())["notes"]
    assert "Read QC flags 2 samples, kept in the layer: normal (mean depth is 7.0" in " ".join(notes)


def test_lanes_are_merged_under_read_groups_of_their_own(shared, tmp_path, light_tools):
    data = shared / "data" / "dna_lanes"
    reference = {"fasta": str(data / "human_g1k_v37_decoy.small.fasta.gz"), "targets": str(data / "small.intervals")}
    keys = {"layers": {"x": {"dna_reads": str(data / "reads.tsv")}}, "reference": reference, "tools": light_tools}
    (tmp_path / "lanes.yaml").write_text(yaml.safe_dump(keys))
    run(tmp_path, "run", "lanes.yaml", "results/lanes/layers/x.h5ad")
    with pysam.AlignmentFile(tmp_path / "results/lanes/reads/x/alignments/tiny_n.bam") as bam:
        units = {group["ID"]: group["PU"] for group in bam.header["RG"]}
        pairs = {(units[read.get_tag("RG")], read.query_name.split(":")[1]) for read in bam}
    assert pairs == {("C09DFACXX111207.1.tiny_n", "1"), ("C09DFACXX111207.2.tiny_n", "2")}
    with pysam.VariantFile(tmp_path / "results/lanes/layers/x.vcf.gz") as calls:
        assert list(calls.header.samples) == ["tiny_n", "tiny_t"]
        assert len(list(calls)) > 10


def test_airway_gives_kallistos_own_sums_per_gene(shared, tmp_path, tool, light_tools):
    tool("fastqc")
    run(tmp_path, "run", shared / "cohorts" / "rna_airway.yaml")
    data, results = shared / "data" / "rna_airway", tmp_path / "results" / "rna_airway"
    subprocess.run(["kallisto", "index", "-i", tmp_path / "i", *data.glob("gencode*")], check=True)
    subprocess.run(
        ["kallisto", "quant", "-i", "i", "-o", "own", *sorted(data.glob("*08_R*"))], cwd=tmp_path, check=True
    )
    own = table(tmp_path / "own" / "abundance.tsv")
    names = own["target_id"].str.split("|")
    counts = table(results / "layers" / "rna.counts.tsv").set_index("gene_id")["SRR1039508"]
    np.testing.assert_allclose(counts, own.groupby(names.str[1])["est_counts"].sum()[counts.index], rtol=1e-5)
    layer = anndata.read_h5ad(results / "layers" / "rna.h5ad").to_df().loc["SRR1039508"]
    np.testing.assert_allclose(layer, np.log2(1 + own.groupby(names.str[5])["tpm"].sum()[layer.index]), atol=1e-5)
    assert len(table(results / "qc" / "multiqc_data" / "multiqc_fastqc.txt")) == 4


def test_gatk_scattered_over_an_exome_scores_what_was_planted(tmp_path, tool, light_tools):
    tool("gatk")
    tools = light_tools | {"caller": "gatk", "scatter": 2, "extra": {"HaplotypeCaller": "--annotation 'Coverage'"}}
    path = write_read_cohort(tmp_path, people=2, genes=4, seed=1, tools=tools, outcomes={}, methods=None)
    exons = [line.split("\t") for line in (tmp_path / "genes.gff3").read_text().splitlines() if "\tCDS\t" in line]
    (tmp_path / "exome.bed").write_text("".join(f"{row[0]}\t{int(row[3]) - 1}\t{row[4]}\n" for row in exons))
    path.write_text(path.read_text().replace("known_sites: population.vcf", "targets: exome.bed"))
    run(tmp_path, "run", path.name, LAYER)
    assert_planted(tmp_path, LAYER)
    with pysam.VariantFile(tmp_path / "results/sequenced/reads/variants/gatk/P01.g.vcf.gz") as gvcf:
        assert "--annotation Coverage" in str(gvcf.header)


def test_vqsr_fails_the_calls_that_are_unlike_the_training_sets(tmp_path, tool, light_tools):
    """It takes thousands of variants, so the run starts from simulated joint calls."""
    tool("gatk")
    tools = light_tools | {"caller": "gatk", "filter": "vqsr"}
    path = write_read_cohort(tmp_path, people=1, genes=30, depth=0.1, tools=tools, outcomes={}, methods=None)
    path.write_text(
        path.read_text().replace("known_sites: population.vcf", "vqsr: {hapmap: true.vcf, mills: true.vcf}")
    )
    bases, rng = (tmp_path / "genome.fa").read_text().split()[1], np.random.default_rng(0)
    measures = {"QD": 20, "MQRankSum": 0, "ReadPosRankSum": 0, "FS": 10, "SOR": 5, "MQ": 50, "DP": 40}
    header = ["##fileformat=VCFv4.2", f"##contig=<ID=chr1,length={len(bases)}>"]
    header += [f'##INFO=<ID={name},Number=1,Type=Float,Description="">' for name in measures]
    header += ['##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    header.append("#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT P01".replace(" ", "\t"))
    true, false = {}, {}
    for at in range(1, len(bases), 2):
        is_false, ref = rng.random() < 0.3, bases[at - 1]
        alt = ref + "ACGT".replace(ref, "")[0] if at % 4 == 1 else "ACGT".replace(ref, "")[0]
        info = ";".join(f"{name}={rng.normal(mean - 3 * is_false):.3f}" for name, mean in measures.items())
        (false if is_false else true)[at] = f"chr1\t{at}\t.\t{ref}\t{alt}\t99\t.\t{info}\tGT\t0/1"
    (tmp_path / "true.vcf").write_text("\n".join([*header, *list(true.values())[::3], ""]))
    (work := tmp_path / "results/sequenced/reads/variants/work").mkdir(parents=True)
    (work / "1.gatk.vcf").write_text("\n".join([*header, *dict(sorted((true | false).items())).values(), ""]))
    pysam.tabix_index(str(work / "1.gatk.vcf"), preset="vcf")
    rules = ["reference", "variant_sites", "learn_vqsr", "apply_vqsr"]
    run(tmp_path, "run", path.name, "results/sequenced/reads/variants/work/1.vqsr.vcf.gz", "--allowed-rules", *rules)
    with pysam.VariantFile(work / "1.vqsr.vcf.gz") as calls:
        passing = {record.pos for record in calls if list(record.filter) == ["PASS"]}
    assert len(passing & set(list(true)[::3])) > 0.99 * len(true) / 3
    assert len(passing & true.keys()) > 0.7 * len(true)
    assert len(passing & false.keys()) < 0.02 * len(false)


@pytest.mark.parametrize(("role", "program"), [("aligner", "bwa-mem2"), ("annotator", "vep")])
def test_the_default_aligner_and_annotator_score_what_was_planted(tmp_path, light_tools, role, program):
    by_hand(program)
    path = write_read_cohort(tmp_path, people=4, tools=light_tools | {role: program}, outcomes={}, methods=None)
    run(tmp_path, "run", path.name, LAYER)
    assert_planted(tmp_path, LAYER)
