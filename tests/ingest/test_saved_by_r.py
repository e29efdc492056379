"""Files that R itself has written give what the clean ones give."""

import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from omicast.cohort.assemble import assemble
from omicast.cohort.schema import Cohort
from omicast.ingest.layers import build_layer

IDS = ["001", "1e5", 'a "b" c', "s/1", "TCGA-AB-1234"]
WRITERS = {
    "csv.csv": "write.csv(x, path)",
    "csv2.csv": "write.csv2(x, path)",
    "table.txt": "write.table(x, path)",
    "spaces.tsv": "write.table(x, path)",
    "corner.txt": "write.table(x, path, col.names = NA)",
    "tabs.tsv": r'write.table(x, path, sep = "\t")',
    "bare.tsv": r'write.table(x, path, sep = "\t", quote = FALSE, na = "", eol = "\r\n")',
}
SCRIPT = """
ids <- c("001", "1e5", 'a "b" c', "s/1", "TCGA-AB-1234")
values <- matrix(c(1e-04, NA, 1200, -3, 1e+05, 0.5, 1.5, 2, Inf, 7), 5, dimnames = list(ids, c("HLA-A", "TP53")))
clinic <- data.frame(dx = c("AD", "CN", NA, "AD", "CN"), days = c(1.5, 0, 3, 4, 1e+05), dead = 1:5 > 3, row.names = ids)
files <- list(
  named = clinic, numbered = data.frame(sample = ids, clinic, row.names = NULL)[5:1, ],
  rows = values, columns = t(values), renamed = data.frame(t(values)),
  listed = data.frame(gene = colnames(values), t(values), row.names = NULL, check.names = FALSE),
  maf = data.frame(Hugo_Symbol = "A", Tumor_Sample_Barcode = ids[2:3], Variant_Classification = "Splice_Site"),
  sequenced = data.frame(sample = ids),
  seg = data.frame(ID = ids, chrom = 1, loc.start = 1e+05, loc.end = 1e+06, seg.mean = 1:5 / 4)
)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tool):
    folder = tmp_path_factory.mktemp("r")
    saving = (f'path <- paste0(name, ".{ending}"); {code}' for ending, code in WRITERS.items())
    (folder / "save.R").write_text(f"{SCRIPT}for (name in names(files)) {{x <- files[[name]]; {'; '.join(saving)}}}\n")
    subprocess.run([tool("Rscript"), "save.R"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("sheet", ["named", "numbered"])
def test_sheets_and_layers(folder, writer, sheet):
    def file(name):
        return folder / f"{name}.{writer}"

    tables = {name: {"table": file(name)} for name in ("rows", "columns", "renamed", "listed")}
    cohort = Cohort(
        samples=file(sheet),
        layers=tables | {"maf": {"maf": file("maf"), "sequenced": file("sequenced")}, "seg": {"seg": file("seg")}},
        outcomes={"dx": {"class": "dx"}, "os": {"time": "days", "event": "dead"}},
    )
    layers = {name: build_layer(cohort, name)[0] for name in cohort.layers}
    samples = assemble(cohort, {name: (layer.ids, layer.studies) for name, layer in layers.items()})
    order = [samples.ids.tolist().index(name) for name in IDS]
    values = {name: layer.values[samples.layer_rows[name][order]] for name, layer in layers.items()}

    assert all(sorted(layer.ids) == sorted(IDS) for layer in layers.values())
    assert samples.outcomes["dx"].codes[order].tolist() == [1, 0, -1, 1, 0]
    assert samples.outcomes["os"].values[order].tolist() == [1.5, 0, 3, 4, 1e5]
    assert samples.outcomes["os"].events[order].tolist() == [False, False, False, True, True]
    for name in tables:
        assert layers[name].features.tolist() == ["HLA-A", "TP53"]
        assert_array_equal(values[name].T, np.float32([[1e-4, np.nan, 1200, -3, 1e5], [0.5, 1.5, 2, np.nan, 7]]))
    assert values["maf"].ravel().tolist() == [0, 5, 5, 0, 0]
    assert values["seg"].ravel().tolist() == [0.25, 0.5, 0.75, 1, 1.25]
