"""Times each feature as users reach it, in whole commands, on a small input, a usual one and one ten times that.

    python -m benchmarks.features [GROUP ...] [--scales 0.1 1 10] [--keep FOLDER]

A run of a method has one split and the saved model, so it fits twice. The status is 1 if a command failed.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.features import cohorts, formats
from benchmarks.speed.harness import CORES, OMICAST, ROOT, watch


class Group(NamedTuple):
    """Commands that run in turn in one folder, where COHORT stands for the cohort file."""

    size: str
    write: Callable[[Path, float], Path]
    commands: dict[str, str]


RUN = "omicast run COHORT"


def method(name: str) -> dict[str, str]:
    return {f"`{name}`": f"{RUN} --config methods=[{name}] results={name}"}


GROUPS = {
    "tsv": Group("672 x 20,000", formats.table("tsv.gz", 20_000), {"A gzipped TSV": RUN}),
    "parquet": Group("672 x 20,000", formats.table("parquet", 20_000), {"Parquet": RUN}),
    "h5ad": Group("672 x 20,000", formats.table("h5ad", 20_000), {"h5ad": RUN}),
    "xlsx": Group("672 x 200", formats.table("xlsx", 200), {"Excel": RUN}),
    "geo": Group("42 series of 30 x 10,000", formats.geo, {"GEO": RUN}),
    "cel": Group("30 x 2,000 probe sets", formats.cel, {"CEL": RUN}),
    "maf": Group("419 x 200 mutations", formats.maf, {"MAF": RUN}),
    "seg": Group("419 x 200 segments", formats.seg, {"Segments": RUN}),
    "vcf": Group("672 x 100,000 variants", formats.vcf, {"VCF": RUN}),
    "quant": Group("672 x 20,000 transcripts", formats.quant, {"kallisto's output": RUN}),
    "fastq": Group("3 people, 8 genes", formats.fastq, {"FASTQ, with bwa and bcftools": RUN}),
    "genomes": Group("672 genomes and transcriptomes", formats.genomes, {"A dry run from FASTQ": f"{RUN} -n"}),
    "commands": Group(
        "875 x 2,503 in three layers",
        cohorts.three_layers,
        {
            "`omicast init`": "omicast init . -o draft.yaml",
            "`omicast check`": "omicast check COHORT",
            "A dry run, by `snakemake`": "snakemake --snakefile SNAKEFILE -n --config cohort=COHORT",
            "`stack`": RUN,
            "A run with nothing to do": RUN,
            "The report again": f"{RUN} -R report",
            "`apply`": "omicast run new.yaml",
            "`linear` with the audit": "omicast run audit.yaml",
        },
    ),
    "methods": Group(
        "875 x 2,503 in three layers",
        cohorts.three_layers,
        method("linear") | method("forest") | method("boosting") | method("iemoif"),
    ),
    "widedeep": Group(
        "388 x 620,901 variants",
        cohorts.genotypes,
        {"PLINK": f"{RUN} results/cohort/layers/snps.bed", "`widedeep`, after that": RUN},
    ),
    "signature_svm": Group("1,260 x 2,782 in 42 studies", cohorts.studies, {"`signature_svm`": RUN}),
    "imodern": Group("419 x 93,300 in six layers", cohorts.six_layers, {"`imodern`": RUN}),
    "moals": Group("672 x 27,699, three outcomes", cohorts.genes, {"`moals`": RUN}),
}


def timed(command: str, cohort: Path) -> str:
    line = command.replace("COHORT", cohort.name)
    program, *words = [str(ROOT / "Snakefile") if word == "SNAKEFILE" else word for word in line.split()]
    start = time.perf_counter()
    with (cohort.parent / "commands.log").open("a") as log:
        try:
            peak = watch([OMICAST.with_name(program), *words], cwd=cohort.parent, stdout=log, stderr=log)
        except subprocess.CalledProcessError:
            print(Path(log.name).read_text()[-2000:], file=sys.stderr)
            return "failed"
    seconds = time.perf_counter() - start
    return f"{seconds:.{int(seconds < 10)}f} s, {peak / 1e9:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", choices=GROUPS)
    parser.add_argument("--scales", nargs="+", type=float, default=[0.1, 1, 10])
    parser.add_argument("--keep", type=Path, help="a new folder for inputs and results, which are otherwise deleted")
    options, failed = parser.parse_args(), False
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    print("| Feature | Input at 1x |", " | ".join(f"{scale:g}x" for scale in options.scales), "|")
    print("|---" * (2 + len(options.scales)) + "|")
    for name in options.groups or GROUPS:
        group = GROUPS[name]
        cells = {label: list[str]() for label in group.commands}
        for scale in options.scales:
            with TemporaryDirectory() as scratch:
                (folder := (options.keep or Path(scratch)).absolute() / f"{name}-{scale:g}").mkdir(parents=True)
                cohort = group.write(folder, scale)
                for label, command in group.commands.items():
                    cells[label].append(timed(command, cohort))
        for at, (label, own) in enumerate(cells.items()):
            print(f"| {label} | {'' if at else group.size} |", " | ".join(own), "|", flush=True)
            failed |= "failed" in own
    sys.exit(failed)


if __name__ == "__main__":
    main()
