"""A random file round-trips. A damaged one is refused, or gives what a plain reading of its text gives."""

import csv
import io
import random
import re
from collections import defaultdict
from contextlib import suppress

import pandas as pd
import pytest
from damage import BYTE_KINDS, PART_KINDS, survivors

from omicast.cohort.geo import read_series
from omicast.cohort.schema import Cohort
from omicast.cohort.sheet import read_whole_sheet
from omicast.ingest.layers import build_layer
from omicast.simulate.geo import Deposit, write_family, write_series_matrix

SEEDS, COUNT = range(2), 40
IDS = ["GSM11", "GSM25", "GSM37", "GSM48"]
GENES = ["TP53", "EGFR", "MYCN", "IDH1", "ATRX", "PTEN"]
SCORES = {"nonsense_mutation": 5, "missense_mutation": 3, "splice_region": 2, "silent": 0}


def written(path, rows, delimiter="\t", **options):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, **{"lineterminator": "\n"} | options).writerows(rows)
    return path


def plain_rows(data):
    lines = io.StringIO(data.decode(errors="replace"), newline=None)
    return [[cell.strip().strip('"') for cell in line.split("\t")] for line in lines if line.strip()]


def records(data):
    header, *rows = plain_rows(data)
    titles = [re.sub(r"[\W_]", "", title.lower()) for title in header]
    # Of two columns with one title the first counts, and a repeated header is no row.
    return [defaultdict(str, reversed([*zip(titles, row, strict=False)])) for row in rows if row != header]


def means(triples):
    found = defaultdict(list)
    for sample, feature, cell in triples:
        with suppress(ValueError):
            found[sample, feature].append(float(cell.replace(",", ".")))
    return {key: sum(values) / len(values) for key, values in found.items() if values}


def cells_of(key, samples=None, **keys):
    """A reader that gives a layer's values by sample and feature."""

    def read(path):
        layer = build_layer(Cohort(samples=samples, layers={"x": {key: path, **keys}}), "x")[0]
        return pd.DataFrame(layer.values, layer.ids, layer.features).stack().dropna().to_dict()

    return read


def assert_read_as(says, path, read):
    """`says` is the plain reading."""
    assert read(path) == pytest.approx(says(path.read_bytes()), rel=1e-5, abs=1e-5)
    for damage, found in survivors(path, read, COUNT, seed=len(path.read_bytes())):
        assert found == pytest.approx(says(damage.data), rel=1e-5, abs=1e-5), damage


def random_values(rng):
    return pd.DataFrame([[round(rng.uniform(1, 9), 2) for _ in GENES] for _ in IDS], IDS, GENES)


def grid_says(rows):
    header, *body = rows
    titles = header[-len(body[0]) + 1 :] if len(header) < len(body[0]) else header[1:]
    return [(title, row[0], cell) for row in body if row[0] for title, cell in zip(titles, row[1:], strict=False)]


@pytest.mark.parametrize("seed", range(30))
def test_a_sheet_of_any_text_round_trips(tmp_path, seed):
    rng = random.Random(seed)

    def text():
        return "a" + "".join(rng.choices("ab01 ,;|\t\"'=#/.é中", k=rng.randrange(8))) + "z"

    rows = [[f"{at}{text()}", *(rng.choice([text(), text(), "", "1.5"]) for _ in range(3))] for at in range(6)]
    options = {"lineterminator": rng.choice(["\n", "\r\n"]), "quoting": rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])}
    path = written(tmp_path / "s.csv", [["sample", "dx", "age", "note"], *rows], rng.choice("\t,;"), **options)
    assert read_whole_sheet(path).rows == rows


@pytest.mark.parametrize("seed", SEEDS)
def test_sheets(tmp_path, seed):
    rng = random.Random(seed)
    rows = [[name, rng.choice(["AD", "CN"]), rng.randrange(50, 90), rng.choice("FM")] for name in IDS]

    def read(path):
        sheet = read_whole_sheet(path)
        return list(zip(*map(sheet.as_typed, ("sample", "dx", "age", "sex")), strict=True))

    path = written(tmp_path / "s.tsv", [["sample", "dx", "age", "sex"], *rows])
    for damage, found in survivors(path, read, 3 * COUNT, seed=seed):
        said = [(row["sample"], row["dx"], row["age"], row["sex"]) for row in records(damage.data)]
        assert [row for row in found if row[0] != "sample"] == said, damage


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("samples_in", ["rows", "columns"])
def test_tables(tmp_path, seed, samples_in):
    values = random_values(random.Random(seed))
    frame = values.rename_axis("sample") if samples_in == "rows" else values.T.rename_axis("gene")
    frame.to_csv(path := tmp_path / "t.tsv", sep="\t")

    def says(data):
        triples = grid_says(plain_rows(data))
        triples = [(row, title, cell) for title, row, cell in triples] if samples_in == "rows" else triples
        return means(
            (sample.upper(), gene, cell) for sample, gene, cell in triples if sample.upper() in IDS and gene != "sample"
        )

    assert says(path.read_bytes()) == values.stack().to_dict()
    assert_read_as(says, path, cells_of("table", written(tmp_path / "s.tsv", zip(["sample", *IDS]))))


@pytest.mark.parametrize("ending", ["tsv.gz", "tsv.zip", "xlsx"])
def test_a_damaged_archive_never_gives_other_values(tmp_path, ending):
    values, path = random_values(random.Random(0)).rename_axis("sample"), tmp_path / f"t.{ending}"
    values.to_excel(path) if ending == "xlsx" else values.to_csv(path)
    for damage, found in survivors(path, cells_of("table"), COUNT, kinds=BYTE_KINDS):
        assert found == pytest.approx(values.stack().to_dict()), damage


def random_deposit(seed):
    rng = random.Random(seed)
    samples = {name: [f"dx: {rng.choice(['AD', 'CN'])}", f"age: {rng.randrange(50, 90)}"] for name in IDS}
    return Deposit("GSE1", "GPL1", samples, GENES, random_values(rng).to_numpy())


@pytest.mark.parametrize("seed", SEEDS)
def test_series_matrices(tmp_path, seed):
    def says(data):
        rows = plain_rows(data)
        begin, end = (next(at for at, row in enumerate(rows) if word in row[0].lower()) for word in ("_begin", "_end"))
        return means(triple for triple in grid_says(rows[begin + 1 : end]) if triple[0] in IDS)

    assert_read_as(says, write_series_matrix(tmp_path / "m.txt", random_deposit(seed)), cells_of("geo"))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_damage_gives_a_sample_the_characteristics_of_another(tmp_path, seed):
    path = write_series_matrix(tmp_path / "m.txt", random_deposit(seed))
    for damage, (series, *_) in survivors(path, read_series, 3 * COUNT, seed=seed, kinds=PART_KINDS):
        rows = plain_rows(damage.data)
        ids = next(row for row in rows if "sample_geo_accession" in row[0].lower())
        for name, fields in series.fields.items():
            own = " ".join(row[ids.index(name)] for row in rows if len(row) >= len(ids))
            assert all(fields[key] in own for key in fields.keys() & {"dx", "age"}), damage


@pytest.mark.parametrize("seed", SEEDS)
def test_soft_files(tmp_path, seed):
    def says(data):
        triples = []
        for block in re.split(r"(?im)^\^SAMPLE *=", data.decode(errors="replace"))[1:]:
            for table in re.findall(r"(?is)!sample_table_begin[^\n]*\n(.*?)!sample_table_end", block):
                triples += [
                    (block.split("\n")[0].strip(), row["idref"], row["value"]) for row in records(table.encode())
                ]
        return means(triples)

    path = write_family(tmp_path / "f.soft", random_deposit(seed), {})
    path.write_text(
        path.read_text().replace("^PLATFORM", "".join(f"!Series_sample_id = {one}\n" for one in IDS) + "^PLATFORM")
    )
    assert_read_as(says, path, cells_of("geo"))


@pytest.mark.parametrize("seed", SEEDS)
def test_mafs(tmp_path, seed):
    rng = random.Random(seed)
    header = ["Hugo_Symbol", "Variant_Classification", "Tumor_Sample_Barcode", "Center"]
    rows = [[rng.choice(GENES), rng.choice([*SCORES]).title(), rng.choice(IDS), "BI"] for _ in range(12)]

    def says(data):
        sums = defaultdict(int)
        for row in records(data):
            sums[row["tumorsamplebarcode"], row["hugosymbol"]] += SCORES[row["variantclassification"].lower()]
        return {key: score for key, score in sums.items() if score}

    def read(path):
        return {key: score for key, score in cells_of("maf")(path).items() if score}

    assert_read_as(says, written(tmp_path / "m.maf", [header, *rows]), read)


@pytest.mark.parametrize("seed", SEEDS)
def test_segments(tmp_path, seed):
    rng = random.Random(seed)
    rows = [
        [name, chrom, start, start + rng.randrange(900_000), 50, round(rng.uniform(-1, 1), 2)]
        for name in IDS
        for chrom, start in ((1, 1), (1, 950_000), (2, 500_000))
    ]

    def says(data):
        sums = defaultdict(lambda: [0, 0])
        for chrom, name, start, end, value in {
            (
                row["chrom"].upper(),
                row["id"],
                *(float(row[key].replace(",", ".") or "nan") for key in ("start", "end", "segmean")),
            )
            for row in records(data)
        }:
            for first in (
                range((max(int(start), 1) - 1) // 10**6 * 10**6 + 1, int(end) + 1, 10**6) if value == value else ()
            ):
                overlap = min(end, first + 10**6 - 1) - max(start, first) + 1
                own = sums[name, f"chr{chrom}:{first}-{first + 10**6 - 1}"]
                own[:] = own[0] + overlap * value, own[1] + overlap
        return {key: total / bases for key, (total, bases) in sums.items()}

    path = written(tmp_path / "s.tsv", [["ID", "chrom", "start", "end", "num.mark", "seg.mean"], *rows])
    assert_read_as(says, path, cells_of("seg"))
