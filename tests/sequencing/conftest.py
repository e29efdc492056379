import os

import pytest

from omicast.cohort.schema import Cohort
from omicast.ingest.vcf.scores import score_genes

# On inputs this small, Java spends most of its time compiling.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"
os.environ.pop("OMICAST_CACHE", None)


@pytest.fixture
def scored(tmp_path):
    """Each gene's scores in the order of the samples, from the texts or paths of VCFs."""

    def scored(*files, frequencies=(), known=(), cohort=(), **layer):
        paths = [tmp_path / f"{number}.vcf" if isinstance(one, str) else one for number, one in enumerate(files)]
        for path, one in zip(paths, files, strict=True):
            if isinstance(one, str):
                path.write_bytes(one.encode())
        cohort = Cohort(layers={"x": {"vcf": paths, **layer}}, **dict(cohort))
        scored.table = table = score_genes(cohort, "x", paths, tmp_path / "variants.tsv", frequencies, known)
        return dict(zip(table.features, table.values.T.tolist(), strict=True))

    return scored


@pytest.fixture(scope="session")
def light_tools(tool):
    for name in ("bwa", "fastp", "samtools", "bcftools", "mosdepth", "kallisto", "multiqc"):
        tool(name)
    return {"aligner": "bwa", "caller": "bcftools", "annotator": "bcftools", "fastqc": False}
