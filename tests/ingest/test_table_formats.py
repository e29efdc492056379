import bz2
import gzip
import lzma
import zipfile
from compression import zstd

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from omicast.errors import InputError
from omicast.ingest import delimited, grid

ROWS = "sample,g1,g2,g3\nb,4,5.5,6\na,1.5,NA,-3\n"
COLUMNS = "gene,b,a\ng1,4,1.5\ng2,5.5,NA\ng3,6,-3\n"
FRAME = pd.DataFrame([[4, 5.5, 6], [1.5, np.nan, -3]], index=["b", "a"], columns=["g1", "g2", "g3"])


def assert_clean(layer):
    assert (layer.ids.tolist(), layer.features.tolist()) == (["a", "b"], ["g1", "g2", "g3"])
    assert_array_equal(layer.values, np.array([[1.5, np.nan, -3], [4, 5.5, 6]], np.float32), strict=True)


@pytest.mark.parametrize("text", [ROWS, COLUMNS])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t").replace(".", ","),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace("\n", ",\n\n"),
        lambda text: "Our data, version 2\n\n" + text,
        lambda text: text.partition(",")[2],
        lambda text: "," + text.partition(",")[2],
        lambda text: "".join(f",{line}\n" for line in text.splitlines()),
        lambda text: "".join(f"{n or ''},{line}\n" for n, line in enumerate(text.splitlines())),
        lambda text: '"' + text.strip().replace(",", '","').replace("\n", '"\n"').replace(".", ",") + '"',
        *(
            lambda text, cell=cell: text.replace("NA", cell)
            for cell in ["", ".", "NaN", "null", "[Not Available]", "Inf", "-inf", "#DIV/0!", "1e999"]
        ),
    ],
)
def test_text_as_people_save_it(build, text, change):
    assert_clean(build(change(text))[0])


@pytest.mark.parametrize(
    "text",
    [
        'gene,symbol,Entrez_Gene_Id,b,a,about\ng1,X,1,4,1.5,"x, y"\ng2,,2,5.5,,y\ng3,Z,3,6,-3,z\n',
        "#1.2\n3\t2\nName\tDescription\tb\ta\ng1\tx\t4\t1.5\ng2\tx\t5.5\t\ng3\tx\t6\t-3\n",
        "b,gene,a\n4,g1,1.5\n5.5,g2,\n6,g3,-3\n",
        "g1,sample,g2,dx,g3\n4,b,5.5,AD,6\n1.5,a,,CN,-3\n",
        COLUMNS + "Total,15.5,-1.5\n",
    ],
)
def test_annotation_is_not_measurement(build, text):
    assert_clean(build(text)[0])


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_compression(build, ending, module):
    packed = module.compress(ROWS.encode())
    assert_clean(build({f"t.csv.{ending}": packed})[0])
    with pytest.raises(InputError, match="Check that it is complete"):
        build({f"t.csv.{ending}": packed[:-12]})


@pytest.mark.parametrize("frame", [FRAME, FRAME.T])
@pytest.mark.parametrize("ending", ["xlsx", "parquet", "h5ad", "sparse.h5ad"])
def test_binary_formats_plain_and_packed(build, tmp_path, frame, ending):
    path = tmp_path / f"t.{ending}"
    if ending.endswith("h5ad"):
        data = anndata.AnnData(frame.to_numpy(), obs=frame[[]], var=frame.T[[]])
        data.X = sparse.csr_matrix(data.X) if "sparse" in ending else data.X
        data.write_h5ad(path)
    else:
        (frame.to_excel if ending == "xlsx" else frame.to_parquet)(path)
    assert_clean(build(path)[0])
    assert_clean(build({f"t.{ending}.gz": gzip.compress(path.read_bytes())})[0])
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.write(path, path.name)
        archive.writestr(f"__MACOSX/._{path.name}", "")
    assert_clean(build(tmp_path / "t.zip")[0])
    with pytest.raises(InputError, match=rf"bad\.{ending}"):
        build({f"bad.{ending}": path.read_bytes()[:200]})


@pytest.mark.parametrize("transpose", [False, True])
def test_many_blocks_agree_with_pandas(build, monkeypatch, transpose):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 20_000)
    values = np.random.default_rng(0).normal(size=(30, 3000)).astype(np.float32)
    values[0, :2500] = np.nan
    frame = pd.DataFrame(values, index=[f"s{n:02}" for n in range(30)]).add_prefix("g")
    layer, qc = build((frame.T if transpose else frame).to_csv(), "\n".join(["sample", *frame.index]))
    assert_array_equal(layer.values, values)
    assert qc.missing_share == 2500 / values.size


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROWS.replace("-3", "<LOD"), "line 3, column 'g3': '<LOD' is not a number"),
        (ROWS.replace("4", "1 400").replace("1.5", "1 500"), "line 2, column 'g1': '1 400' is not a number"),
        ("gene,a,b\ng1,x,1\ng2,y,2\n", "line 2, column 'a': 'x' is not a number"),
        ("sample,TP53\na,Missense\nb,WT\n", "'Missense' is not a number"),
        ("gene\ta\tb\ng1\t1,200\t3\n", "the comma in '1,200' could mark decimals or thousands"),
        ("gene;a;b\ng1;1.200;3\n", "the point in '1.200' could mark decimals or thousands"),
        ("gene;a;b\ng1;1.200;3,5\n", "other numbers have a comma"),
        (COLUMNS + "g4,1", "line 5: 2 cells, but the header on line 1 has 3"),
        ("b,a,\ng1,4,1.5\ng2,5,6\n", "the first column is headed by the sample 'b'"),
        ("g1,g2,\na,4,1.5\nb,5,6\n", "if the header is shifted to the left"),
        ("gene,b\ng1,1.5,4\ng2,2.5,5\n", "the header may have lost a cell"),
        ("b,4,5.5\na,1.5,2\n", "there is no header"),
        ("gene,a,b\ng1,NA,\n", "holds no numbers"),
        ("sample\na\nb\n", "at least one value"),
    ],
)
def test_faults(build, text, message):
    with pytest.raises(InputError) as caught:
        build(text)
    assert "t.csv" in str(caught.value)
    assert message in str(caught.value)


def test_a_table_beyond_the_limits_is_refused(build, monkeypatch):
    monkeypatch.setattr(grid, "MAX_SIDE", 3)
    with pytest.raises(InputError, match="too large"):
        build(ROWS)


def test_names_with_fractions_may_follow_row_numbers(build):
    layer, _ = build(",feature,a,b\n0,101.0712,1,2\n1,203.0526,3,4\n")
    assert layer.features.tolist() == ["101.0712", "203.0526"]
