"""A reference directory is named by a hash of its options. A changed name downloads, indexes and aligns again."""

import pytest

from omicast.cohort.schema import Cohort
from omicast.workflow.reference_plan import ReferencePlan

RELEASED_NAMES = {
    "download-de0e104a0fc9",
    "download-f3f8a9d2290d",
    "download-fd8787518877",
    "download-dac1d85890e4",
    "download-12ccbde15d12",
    "kallisto-7e9a5b550e6e",
    "genome-b848b084c955",
    "intervals-af039da2caa1",
    "annotation-9ca52de08f7a",
    "sites-074f69cf6fd1",
}


@pytest.mark.parametrize(
    ("aligner", "index_name"), [("bwa-mem2", "bwa-mem2-971f0eff844d"), ("bwa", "bwa-38a6fae44ce1")]
)
def test_downloaded_reference_keeps_released_directory_names(tmp_path, aligner, index_name):
    cohort = Cohort(
        reference={"species": "homo_sapiens", "build": "GRCh38", "release": 115}, tools={"aligner": aligner}
    )
    assert set(ReferencePlan(cohort, tmp_path, tmp_path).recipes) == RELEASED_NAMES | {index_name}


def test_frequency_file_keeps_released_option_names(tmp_path):
    path = tmp_path / "frequencies.vcf"
    path.touch()
    (recipe,) = ReferencePlan(Cohort(reference={"frequencies": path}), tmp_path, tmp_path).recipes.values()
    assert recipe.options == {"field": "AF"}
