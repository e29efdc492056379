"""The association scan and the genotype filters against plink2, on simulated filesets.

A scan goes from the .bed on disk to the 1,000 leading variants with their exact tests. plink2 cannot stop there: it
tests every variant, and writes only those under a p-value that leaves about three times as many. The filters go from
files to files. The variable PLINK2 names another plink2 than the PATH's.
"""

import filecmp
import os

import numpy as np

from benchmarks.speed.harness import CORES, Bench, Comparison, call, printed

PLINK2 = os.environ.get("PLINK2") or "plink2"
LEADERS = 1000


def fileset(shape, bench):
    """The folder, which the rows of one shape share, and its number of variants."""
    from omicast.simulate.genotypes import Chip, write_gwas_cohort

    bench.need(PLINK2)
    people, variants = bench.size(shape, (shape[0] // 4, 5000))
    if not (folder := bench.folder / f"genotypes_{people}").exists():
        write_gwas_cohort(folder / "cohort.yaml", Chip(variants, missing=0.002), people=people, effect=0.3)
    return folder, variants


def version():
    return " ".join(printed(PLINK2, "--version").split()[:2])


def plink2(folder, *commands):
    common = ["--bfile", "genotypes", "--threads", CORES, "--silent"]
    return lambda: [call(PLINK2, *common, *words, cwd=folder) for words in commands]


def our_filters(folder):
    from omicast.cohort.schema import Cohort, GenotypeQC
    from omicast.ingest.genotype_layer import filter_fileset
    from omicast.ingest.plink import all_calls, open_filesets

    cohort = Cohort.model_validate({"layers": {"snps": {"plink": "genotypes"}}}, context={"folder": folder})

    def work():
        (one,), qc = open_filesets(cohort.layers["snps"].plink), GenotypeQC(heterozygosity=0, sex=False)
        everyone = np.arange(len(one.people))
        filter_fileset(all_calls([one], folder), one.variants, one.people, everyone, qc, folder / "ours")

    return work


def filters(shape: tuple[int, int], bench: Bench) -> Comparison:
    folder, _ = fileset(shape, bench)
    # Within one command, plink2 would drop people before variants.
    first = ["--geno", 0.05, "--write-snplist", "--out", "first"]
    second = ["--extract", "first.snplist", "--mind", 0.05, "--maf", 0.01, "--het", "--make-bed", "--out", "theirs"]
    own, peer = bench.time(our_filters, folder, runs=6), bench.time(plink2, folder, first, second, runs=6)
    same = all(filecmp.cmp(folder / f"ours.{end}", folder / f"theirs.{end}", shallow=False) for end in ("bed", "bim"))
    return Comparison(own, peer, same, f"{version()}; {'the same' if same else 'another'} .bed and .bim")


def our_scan(folder):
    import polars as pl

    from omicast.cohort.data import Data
    from omicast.cohort.genotypes import Genotypes, read_genotypes
    from omicast.cohort.outcome import Outcome
    from omicast.steps.genotype_scan import GenotypeScan

    def work():
        table = pl.read_csv(folder / "columns.tsv", separator="\t")
        rows, covariates = np.arange(len(table)), {name: table[name].to_numpy() for name in table.columns[3:]}
        outcome = Outcome("y", "class", table["y"].to_numpy() - 1.0, np.zeros(len(rows), bool), ("control", "case"))
        genotypes = {"snps": Genotypes(read_genotypes(folder / "genotypes.bed"), rows)}
        return (
            GenotypeScan(count=LEADERS).fit(Data({}, rows, covariates, genotypes=genotypes), outcome).features("snps")
        )

    return work


def scans(shape: tuple[int, int], covariates: int, bench: Bench) -> Comparison:
    import polars as pl

    from omicast.cohort.genotypes import write_about
    from omicast.cohort.pedigree import read_pedigree

    folder, variants = fileset(shape, bench)
    sheet = pl.read_csv(folder / "samples.tsv", separator="\t")
    ids, rows = sheet["sample"].to_numpy(), np.arange(len(sheet))
    sexes = np.array([person.sex for person in read_pedigree(folder / "genotypes.fam")])
    write_about(folder / "genotypes", ids=ids, sexes=sexes, relatives=rows[:0], genomes=rows, hwe=np.array(0))
    columns = {f"c{at}": one for at, one in enumerate(np.random.default_rng(0).normal(size=(covariates, len(ids))))}
    table = pl.DataFrame({"#FID": ids, "IID": ids, "y": (sheet["status"] == "case").to_numpy() + 1} | columns)
    table.write_csv(folder / "columns.tsv", separator="\t")
    words = ["--pheno", "columns.tsv", "--pheno-name", "y", "--out", "scan", "--pfilter", 3 * LEADERS / variants]
    words += [
        "--glm",
        "hide-covar",
        *(["cc-residualize", "--covar-name", *columns] if columns else ["allow-no-covars"]),
    ]
    own, peer = bench.time(our_scan, folder, runs=4), bench.time(plink2, folder, words, runs=1)
    found = pl.read_csv(folder / "scan.y.glm.logistic.hybrid", separator="\t", columns=["ID", "P"])
    shared = np.isin(own.answer[:100], found.sort("P")["ID"][:200]).sum()
    return Comparison(own, peer, shared >= 90, f"{version()}; {shared} of our first 100 are in its first 200")
