"""A simulated layer in each input format, in a cohort without outcomes. `scale` multiplies the samples."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.features.cohorts import SEED, frame
from benchmarks.speed.jobs.vcf import write_vcf
from omicast.simulate.files import write_cohort_file
from omicast.simulate.geo import Deposit, write_lines, write_platform, write_series_matrix
from omicast.simulate.raw_arrays import write_cdf, write_cel
from omicast.simulate.reads import write_read_cohort

RNG = np.random.default_rng(SEED)
GENES = np.strings.mod("GENE%05d", np.arange(20_000))


def cohort(folder: Path, layer, **keys) -> Path:
    return write_cohort_file(folder / "cohort.yaml", {"layers": {"layer": layer}, **keys})


def samples(count: float, prefix: str = "S"):
    return np.strings.mod(f"{prefix}%05d", np.arange(round(count)))


def levels(count: int, features: int):
    return RNG.standard_normal((count, features), np.float32) + RNG.normal(8, 2, features).astype(np.float32)


def table(suffix: str, features: int):
    def write(folder: Path, scale: float) -> Path:
        ids, path = samples(672 * scale), folder / f"table.{suffix}"
        values, genes = levels(len(ids), features), GENES[:features]
        if suffix == "h5ad":
            import anndata

            anndata.AnnData(values, obs={"obs_names": ids}, var={"var_names": genes}).write_h5ad(path)
        elif suffix == "xlsx":
            import openpyxl

            sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
            for row in (("id", *genes), *frame(ids, genes, values).rows()):
                sheet.append(row)
            book.save(path)
        elif suffix == "parquet":
            frame(genes, ids, values.T).write_parquet(path)
        else:
            with gzip.open(path, "wb", 1) as file:
                frame(genes, ids, values.T).write_csv(file, separator="\t", float_precision=3)
        write_lines(folder / "samples.tsv", ["sample", *ids])
        return cohort(folder, {"table": path.name, "kind": "expression"}, samples="samples.tsv")

    return write


def geo(folder: Path, scale: float) -> Path:
    probes, names = np.strings.mod("%d_at", np.arange(10_000)), [f"GSE{at + 1}.txt" for at in range(round(42 * scale))]
    write_platform(folder / "GPL1.soft", "GPL1", dict(zip(probes, GENES[np.arange(len(probes)) // 2], strict=True)))
    for at, name in enumerate(names, 1):
        ids = samples(30, f"GSM{at}")
        empty = Deposit(f"GSE{at}", "GPL1", dict.fromkeys(ids, ("tissue: muscle",)), [], np.empty((30, 0)))
        *head, end = write_series_matrix(folder / name, empty).read_text().splitlines()
        body = frame(probes, ids, levels(30, len(probes)).T).write_csv(
            separator="\t", include_header=False, float_precision=3
        )
        write_lines(folder / name, [*head, body + end])
    return cohort(folder, {"geo": names, "platforms": ["GPL1.soft"]})


def cel(folder: Path, scale: float) -> Path:
    probes, ids = [f"{at}_at" for at in range(2000)], samples(30 * scale)
    write_cdf(folder / "Chip.CDF", "Chip", probes)
    write_platform(folder / "GPL1.soft", "GPL1", dict(zip(probes, GENES, strict=False)))
    for name, own in zip(ids, levels(len(ids), len(probes)), strict=True):
        write_cel(folder / f"{name}.CEL", "Chip", own, RNG)
    write_lines(folder / "arrays.csv", ["sample,file", *(f"{name},{name}.CEL" for name in ids)])
    return cohort(folder, {"arrays": "arrays.csv", "platforms": ["Chip.CDF", "GPL1.soft"]})


def maf(folder: Path, scale: float) -> Path:
    count = len(ids := samples(419 * scale).repeat(200))
    kinds = RNG.choice(["Missense_Mutation", "Silent", "Nonsense_Mutation"], count)
    columns = {"Hugo_Symbol": RNG.choice(GENES, count), "Tumor_Sample_Barcode": ids, "Variant_Classification": kinds}
    columns |= {"Chromosome": RNG.integers(1, 23, count), "Start_Position": RNG.integers(1, 10**8, count)}
    pl.DataFrame(columns).write_csv(folder / "calls.maf", separator="\t")
    return cohort(folder, {"maf": "calls.maf"})


def seg(folder: Path, scale: float) -> Path:
    ids, chromosomes, pieces = samples(419 * scale), np.arange(1, 21), 10
    cuts = np.sort(RNG.integers(0, 10**8, (len(ids) * len(chromosomes), pieces + 1)), axis=1) + np.arange(pieces + 1)
    cuts[:, 0], cuts[:, -1] = 0, 10**8 + 100
    columns = {
        "Sample": ids.repeat(len(chromosomes) * pieces),
        "Chromosome": np.tile(chromosomes.repeat(pieces), len(ids)),
    }
    columns |= {"Start": cuts[:, :-1].ravel() + 1, "End": cuts[:, 1:].ravel()}
    pl.DataFrame(columns | {"Segment_Mean": RNG.normal(0, 0.3, len(cuts) * pieces)}).write_csv(
        folder / "cnv.seg", separator="\t"
    )
    places = ((name, at // 1000 + 1, at % 1000 * 10**5 + 1) for at, name in enumerate(GENES))
    lines = (f"{on}\t.\tgene\t{start}\t{start + 30_000}\t.\t+\t.\tID={name};Name={name}" for name, on, start in places)
    write_lines(folder / "genes.gff3", ["##gff-version 3", *lines])
    return cohort(folder, {"seg": "cnv.seg"}, reference={"annotation": "genes.gff3"})


def vcf(folder: Path, scale: float) -> Path:
    """Here `scale` multiplies the variants."""
    write_vcf(folder / "cohort.vcf.gz", round(100_000 * scale))
    return cohort(folder, {"vcf": "cohort.vcf.gz"})


def quant(folder: Path, scale: float) -> Path:
    names = pl.Series("target_id", np.strings.mod("T%06d", np.arange(len(GENES))))
    pl.DataFrame({"transcript": names, "gene": GENES[np.arange(len(GENES)) // 4]}).write_csv(folder / "tx2gene.csv")
    for name in samples(672 * scale):
        (own := folder / "quant" / name).mkdir(parents=True)
        counts = RNG.poisson(50, len(names))
        columns = {"target_id": names, "length": 1000, "eff_length": 800, "est_counts": counts, "tpm": counts}
        pl.DataFrame(columns).write_csv(own / "abundance.tsv", separator="\t")
    return cohort(folder, {"quant": "quant", "tx2gene": "tx2gene.csv"})


def fastq(folder: Path, scale: float) -> Path:
    tools = {"aligner": "bwa", "caller": "bcftools", "annotator": "bcftools"}
    return write_read_cohort(folder, people=max(round(3 * scale), 1), seed=SEED, tools=tools, outcomes={}, methods=[])


def genomes(folder: Path, scale: float) -> Path:
    """For a dry run: each FASTQ holds one read, and the reference is the download of GRCh38, which is not fetched."""
    ids, read = samples(672 * scale), gzip.compress(b"@M:1:FLOW:1:1:1:1\nACGT\n+\nIIII\n")
    write_lines(folder / "samples.csv", ["sample,dx", *(f"{name},{'AB'[at % 2]}" for at, name in enumerate(ids))])
    for kind, lanes in (("dna", 2), ("rna", 1)):
        rows = [(name, *(f"{name}.{kind}{n}_{mate}.fq.gz" for mate in "12")) for name in ids for n in range(lanes)]
        write_lines(folder / f"{kind}.csv", ["sample,r1,r2", *map(",".join, rows)])
        for file in (file for row in rows for file in row[1:]):
            (folder / file).write_bytes(read)
    content = {
        "samples": "samples.csv",
        "layers": {"genome": {"dna_reads": "dna.csv"}, "rna": {"rna_reads": "rna.csv"}},
        "reference": {"species": "homo_sapiens", "build": "GRCh38", "release": 115},
        "outcomes": {"diagnosis": {"class": "dx"}},
    }
    return write_cohort_file(folder / "cohort.yaml", content)
