import gzip
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from building import run

from omicast.cohort.layer_file import read_layer
from omicast.errors import InputError
from omicast.ingest.layers import build_layer, layer_ids
from omicast.ingest.raw_arrays import check_arrays, normalised_file
from omicast.simulate.geo import write_lines, write_platform
from omicast.simulate.raw_arrays import write_agilent, write_cdf, write_cel, write_illumina
from omicast.workflow.array_plan import array_jobs

GENES = {f"{at}_at": f"G{at:03}" for at in range(300)}
TRUTH = np.random.default_rng(0).uniform(0, 12, 300) + np.random.default_rng(1).normal(0, 1, (4, 300))


@pytest.fixture
def normalised(tmp_path, tool, load):
    """The layer of these rows of an array list, as a frame, or what R said if it refused."""

    def normalised(header, *rows, **keys):
        write_lines(tmp_path / "arrays.csv", [header, *rows])
        cohort = load(layers={"x": {"arrays": "arrays.csv", **keys}})
        for at, job in array_jobs(cohort.layers["x"]).items():
            (file := normalised_file(tmp_path, "x", at)).parent.mkdir(parents=True, exist_ok=True)
            done = subprocess.run([tool("Rscript"), job.script, file, *job.arguments], capture_output=True, text=True)
            if done.returncode:
                return done.stderr
        layer, _ = build_layer(cohort, "x", folder=tmp_path)
        return pd.DataFrame(layer.values, layer.ids, layer.features)

    return normalised


@pytest.fixture
def reference(tmp_path, tool):
    """The matrix that some R code gives, samples by probes. affy::rma needs the plain BLAS to start its threads."""

    def reference(code):
        plain = [str(path) for name in ("blas", "lapack") for path in Path("/usr/lib").glob(f"*/{name}")]
        words = [tool("Rscript"), "-e", f"write.csv(t({{{code}}}), 'reference.csv')"]
        environment = os.environ | {"R_LD_LIBRARY_PATH": ":".join(["/usr/lib/R/lib", *plain])}
        subprocess.run(words, cwd=tmp_path, env=environment, check=True, capture_output=True)
        return pd.read_csv(tmp_path / "reference.csv", index_col=0)

    return reference


def test_real_cel_files_give_what_affy_rma_gives(tmp_path, shared, normalised, reference):
    folder = shared / "data" / "array_formats" / "Test3"
    expected = reference(
        f"library(affy); chip <- makecdfenv::make.cdf.env('Test3.CDF', '{folder}/ascii');"
        f"exprs(rma(ReadAffy(celfile.path = '{folder}/ascii', cdfname = 'chip')))"
    )
    for form, keys in {"ascii": {}, "calvin": {"platforms": folder / "xda" / "Test3.CDF"}}.items():
        rows = (f"{at},{folder}/{form}/Test3-{at}-121502.CEL" for at in (1, 2))
        found = normalised("sample,file", *rows, **keys)
        assert found.shape == (2, 345)
        np.testing.assert_allclose(found, expected[found.columns], atol=1e-5)
    (tmp_path / "cut.CEL").write_bytes((folder / "calvin" / "Test3-1-121502.CEL").read_bytes()[:100_000])
    assert "cut.CEL: this CEL file is damaged" in normalised("sample,file", "a,cut.CEL", **keys)


def test_real_agilent_and_illumina_files_give_what_limma_gives(shared, normalised, reference):
    folder = shared / "data" / "array_formats"
    found = normalised(
        "sample,file,dye",
        *(f"{at},{folder}/agilent_scanner_file_{at}.txt,{dye}" for at, dye in ((1, "Cy5"), (2, "cy3"))),
    )
    expected = reference(
        f"library(limma); raw <- read.maimages(Sys.glob('{folder}/agilent*'), 'agilent');"
        "raw <- backgroundCorrect(raw, 'normexp', offset = 50)[raw$genes$ControlType == 0, ];"
        "avereps(normalizeWithinArrays(raw, method = 'loess')$M, raw$genes$ProbeName)"
    )
    np.testing.assert_allclose(found, expected[found.columns] * np.array([[1], [-1]]), atol=1e-4)

    file = folder / "4343238080_A_ProbeSummary.txt.gz"
    found = normalised("sample,file", f"only,{file}")
    expected = reference(
        f"library(limma); raw <- read.ilmn('{file}', probeid = 'ProbeID');"
        "avereps(log2(backgroundCorrect(raw, 'normexp', offset = 16)$E), raw$genes$TargetID)"
    )
    np.testing.assert_allclose(found, expected[found.columns.str.upper()], atol=1e-4)


def test_illumina_arrays_are_picked_by_name_and_corrected_by_their_detection_values(tmp_path, normalised, reference):
    write_illumina(tmp_path / "p.txt", GENES, dict(zip("ABCD", TRUTH, strict=True)), np.random.default_rng(0))
    found = normalised("sample,file,array", "s1,p.txt,C", "s2,p.txt,A", "s3,p.txt,B", "s4,p.txt,D", exclude="s4")
    expected = reference("limma::neqc(limma::read.ilmn('p.txt')[, c('C', 'A', 'B')])$E")
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_cel_file_that_is_cut_short_or_has_no_layout_is_refused_by_name(tmp_path, normalised):
    file = write_cel(tmp_path / "a.CEL", "Sim", TRUTH[0], np.random.default_rng(0))
    assert "Add Sim.CDF to 'platforms'" in normalised("sample,file", "a,a.CEL")
    write_cdf(tmp_path / "Sim.cdf", "Sim", list(GENES))
    (tmp_path / "b.CEL").write_bytes(file.read_bytes()[:30_000])
    assert "b.CEL: this CEL file is damaged" in normalised("sample,file", "a,a.CEL", "b,b.CEL")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,absent.CEL", "line 2, column 'file': there is no file 'absent.CEL'"),
        ("a,Sim.cdf", "this is a CDF"),
        ("a,arrays.csv", "not a CEL file, Agilent"),
        ("a,x.idat.gz", "IDAT files are not read"),
        ("C,p.txt", "p.txt has no array 'C'"),
        ("a,a.CEL\nb,./a.CEL", "line 3, column 'file': 'a' has this array too"),
    ],
)
def test_a_faulty_list_is_refused_before_any_job(tmp_path, load, row, message):
    rng = np.random.default_rng(0)
    write_cdf(tmp_path / "Sim.cdf", "Sim", ["p"])
    write_cel(tmp_path / "a.CEL", "Sim", TRUTH[0, :1], rng)
    write_illumina(tmp_path / "p.txt", GENES, {"A": TRUTH[0], "B": TRUTH[1]}, rng)
    (tmp_path / "x.idat.gz").write_bytes(gzip.compress(b"IDAT\3\0"))
    with pytest.raises(InputError, match=message):
        layer_ids(load(layers={"x": {"arrays": write_lines(tmp_path / "arrays.csv", ["sample,file", row])}}), "x")


@pytest.mark.parametrize("name", ["text.CEL", "text.CEL.gz", "binary.CEL", "calvin.CEL", "agilent.txt", "beads.txt"])
def test_a_file_that_is_cut_short_is_found_without_r(tmp_path, load, name, request):
    rng, path = np.random.default_rng(0), tmp_path / name
    if name == "binary.CEL":
        texts = b"".join(struct.pack("<i", len(text)) + text for text in (b"Sim.1sq", b"Percentile", b""))
        path.write_bytes(struct.pack("<5i", 64, 4, 10, 10, 100) + texts + bytes(16 + 10 * 100))
    elif name == "calvin.CEL":
        path.write_bytes(
            (request.getfixturevalue("shared") / "data/array_formats/Test3/calvin/Test3-1-121502.CEL").read_bytes()
        )
    elif name == "agilent.txt":
        write_agilent(path, GENES, [TRUTH[0]], rng)
    elif name == "beads.txt":
        write_illumina(path, GENES, {"A": TRUTH[0]}, rng)
    else:
        write_cel(path, "Sim", TRUTH[0], rng)
    spec = load(layers={"x": {"arrays": write_lines(tmp_path / "a.csv", ["sample,file", f"a,{name}"])}}).layers["x"]
    check_arrays(spec)
    path.write_bytes(path.read_bytes()[: -200 if "CEL" in name else -15])
    with pytest.raises(InputError, match=rf"{name}: (this file is cut short|cannot read the file)"):
        check_arrays(spec)


def test_the_workflow_takes_three_makers_to_one_layer(tmp_path, tool, load):
    tool("Rscript")
    rng, rows = np.random.default_rng(0), ["sample,file,study,dx"]
    write_cdf(tmp_path / "Sim.CDF.gz", "Sim", list(GENES))
    write_illumina(tmp_path / "beads.txt.gz", GENES, {f"i{at}": one for at, one in enumerate(TRUTH)}, rng)
    for at, expression in enumerate(TRUTH):
        cel = write_cel(tmp_path / "it's $HOME" / f"{at}.CEL.gz", "Sim", expression, rng)
        agilent = write_agilent(tmp_path / f"scan {at}.txt.gz", GENES, [expression], rng)
        rows += [
            f"a{at},{cel},affy,{at % 2}",
            f"g{at},{agilent},agilent,{at % 2}",
            f"i{at},beads.txt.gz,beads,{at % 2}",
        ]
    layer = {
        "arrays": write_lines(tmp_path / "arrays.csv", rows),
        "platforms": write_platform(tmp_path / "map.soft", "GPL1", GENES),
    }
    load(
        layers={"x": layer},
        outcomes={"dx": {"class": "dx"}},
        batch="study",
        methods=["linear"],
        validation={"folds": 2},
    )
    assert "ready to run" in run(tmp_path, "check", "c.yaml")
    run(tmp_path, "run", "c.yaml", "results/c/layers/x.h5ad", "--cores", 1)
    stored = read_layer(tmp_path / "results" / "c" / "layers" / "x.h5ad")
    assert stored.features.tolist() == list(GENES.values())
    expressed = TRUTH.min(axis=0) > 6
    for study in ("affy", "agilent", "beads"):
        values = stored.values[stored.studies == study][:, expressed]
        changes = [(one - one.mean(axis=0)).ravel() for one in (values, TRUTH[:, expressed])]
        assert np.corrcoef(changes)[0, 1] > 0.85
