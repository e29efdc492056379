"""The table of reads, as people save it and damaged."""

import random

import pandas as pd
import pysam
import pytest
from damage import survivors

from omicast.cohort.schema import Cohort
from omicast.errors import InputError
from omicast.ingest.matching import read_roster
from omicast.ingest.reads.checks import sample_problems
from omicast.ingest.reads.sheet import read_samples

ROWS = [
    ["001", "fq/a_L1_R1.fq", "fq/a_L1_R2.fq"],
    ["001", "fq/a_L2_R1.fq", "fq/a_L2_R2.fq"],
    ["NA", "fq/b_R1.fq", ""],
    ["1e5", "fq/c d_R1.fq", "fq/c d_R2.fq"],
]
LANES = {"001": [row[1:] for row in ROWS[:2]], "1e5": [ROWS[3][1:]], "NA": [["fq/b_R1.fq"]]}
FRAME = pd.DataFrame(ROWS, columns=["sample", "r1", "r2"]).replace("", None)
PLAIN = FRAME.to_csv(sep="\t", index=False)


@pytest.fixture
def folder(tmp_path):
    """The first sample is lane 1 of two flowcells."""
    (tmp_path / "fq").mkdir()
    for flowcell, (_, *files) in enumerate(ROWS):
        for mate, name in enumerate(files, 1):
            (tmp_path / (name or "fq/b_R2.fq")).write_text(f"@M:7:FC{flowcell}:1:1101:5:9 {mate}:N:0\nACGT\n+\nIIII\n")
    return tmp_path


def samples_of(path, source="dna_reads", contigs=()):
    spec = (cohort := Cohort(layers={"x": {source: path}})).layers["x"]
    samples = read_samples(path, spec, read_roster(cohort, None))[0]
    if problems := [problem for sample in samples for problem in sample_problems(sample, spec, dict(contigs))]:
        raise InputError(*problems)
    return samples


def lanes_of(path):
    return {
        sample.id: [[str(file.relative_to(path.parent)) for file in lane.files] for lane in sample.lanes.values()]
        for sample in samples_of(path)
    }


def written(folder, text, name="reads.txt"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeffRun 7;;\r\n;;\r\n"
        + PLAIN.replace("\t", " ; ").replace("\n", "\r\n").replace("sample", "Sample ID")
        + ";;\r\n",
        FRAME.to_csv(quoting=1, na_rep="NA"),
        FRAME.to_csv(sep=" ", quoting=1, na_rep="NA", index_label=False),
        PLAIN.replace("/", "\\"),
        FRAME[::-1][["r2", "r1", "sample"]].to_csv(index=False, header=["fastq_2", "fastq_1", "sample"]),
    ],
    ids=["plain", "Excel", "write.csv", "write.table", "Windows", "nf-core"],
)
def test_a_table_gives_the_same_lanes_however_it_was_saved(folder, text):
    assert lanes_of(written(folder, text)) == LANES


def test_a_workbook_gives_the_same_lanes(folder):
    FRAME.to_excel(folder / "reads.xlsx", index=False, startrow=2)
    assert lanes_of(folder / "reads.xlsx") == LANES


def test_one_lane_number_on_two_flowcells_makes_two_read_groups(folder):
    sample = samples_of(written(folder, PLAIN))[0]
    groups = [dict(tag.split(":") for tag in lane.read_group("001").split(r"\t")[1:]) for lane in sample.lanes.values()]
    assert [(group["PU"], group["SM"]) for group in groups] == [("FC0.1.001", "001"), ("FC1.1.001", "001")]
    assert groups[0]["ID"] != groups[1]["ID"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,fq/a_L1_R1.fq,fq/a_L2_R2.fq", "a_L1_R1.fq and a_L2_R2.fq start with different reads"),
        ("a,fq/a_L1_R1.fq,\na,fq/a_L1_R2.fq,", "a_L1_R1.fq and a_L1_R2.fq are mates"),
        ("a,,fq/a_L1_R2.fq", "line 2: give either 'r1'"),
        ("a,fq/b_R1.fq,\n,fq/b_R2.fq,", "line 3: there is no 'sample'"),
        ("a,fq/b_R1.fq,\nb,fq/../fq/b_R1.fq,", "line 3: b_R1.fq is also on line 2"),
    ],
)
def test_a_mistake_in_the_table_gets_its_cause(folder, rows, cause):
    with pytest.raises(InputError, match=cause):
        samples_of(written(folder, f"sample,r1,r2\n{rows}\n"))


@pytest.mark.parametrize("names", [("r#0/1", "r#0/2"), ("r#0/1", "r#0/3"), ("SRR1.1.1", "SRR1.1.2")])
def test_mates_may_be_numbered_in_their_names(folder, names):
    for mate, name in enumerate(names, 1):
        (folder / f"{mate}.fq").write_text(f"@{name}\nACGT\n+\nIIII\n")
    assert samples_of(written(folder, "sample,r1,r2\na,1.fq,2.fq\n"))[0].paired


@pytest.mark.parametrize(
    ("contigs", "cause"), [({"chr1": 90}, "is aligned to 1, but the genome has chr1"), ({"1": 80}, "different builds")]
)
def test_an_alignment_to_another_genome_is_refused(folder, contigs, cause):
    pysam.AlignmentFile(folder / "a.bam", "wb", reference_names=["1"], reference_lengths=[90]).close()
    with pytest.raises(InputError, match=cause):
        samples_of(written(folder, "sample,bam\na,a.bam\n"), contigs=contigs)


def test_a_samples_lanes_must_agree_on_their_strand(folder):
    text = FRAME[:2].assign(strandedness=["Reverse", "auto"]).to_csv(index=False)
    assert samples_of(written(folder, text), "rna_reads")[0].strand == "reverse"
    with pytest.raises(InputError, match="line 3: an earlier lane of '001' is reverse"):
        samples_of(written(folder, text.replace("auto", "forward")), "rna_reads")


@pytest.mark.parametrize("seed", range(10))
def test_any_id_comes_back_as_it_was_and_has_a_safe_name_of_its_own(folder, seed):
    rng = random.Random(seed)
    ids = ["".join(rng.choices("a1-_./ '\"$,;é", k=rng.randrange(1, 70))).strip() + str(n) for n in range(len(ROWS))]
    samples = samples_of(written(folder, FRAME.assign(sample=ids).to_csv(sep=rng.choice(",\t;"), index=False)))
    assert [sample.id for sample in samples] == sorted(ids)
    keys = pd.Series([sample.key for sample in samples])
    assert keys.is_unique and keys.str.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,59}").all()


def test_a_damaged_table_is_refused_or_read_as_it_stands(folder):
    for damage, lanes in survivors(written(folder, PLAIN), lanes_of, 80):
        header, *rows = (line.split("\t") for line in damage.data.decode().splitlines() if line.strip())
        cells = [[cell.strip() for cell in row if cell.strip()] for row in rows if row != header]
        found = [[name, *files] for name, own in lanes.items() for files in own]
        assert sorted(map(sorted, found)) == sorted(map(sorted, cells)), damage
