import csv
import gzip
from collections import defaultdict

import numpy as np
import pytest

from omicast.cohort.assemble import assemble
from omicast.cohort.data import join_layers
from omicast.cohort.schema import Cohort
from omicast.errors import InputError
from omicast.ingest.layers import build_layer, layer_ids

MAF = """#version 2.4
Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\tHGVSp_Short\tFILTER
TP53\ta\tNonsense_Mutation\tp.R1*\tPASS
TP53\ta\tMissense_Mutation\tp.R2H\tPASS
TP53\ta\tMissense_Mutation\tp.R2H\tPASS
IDH1\ta\tMissense_Mutation\tp.R132H\toxog
IDH1\t001\tMissense_Mutation\tp.R132H\tPASS
TTN\tquiet\tSilent\tp.A1A\tPASS
"""
SEG = (
    "ID\tchrom\tloc.start\tloc.end\tseg.mean\n"
    "a\tchr1\t1\t125\t1\na\tchr1\t126\t1000\t-1\nb\t1\t151\t400\t0.5\nb\t23\t1\t90\t2\n"
)


def gff(*genes):
    return "".join(f"{chrom}\t.\tgene\t{start}\t{end}\t.\t+\t.\tName={name}\n" for name, chrom, start, end in genes)


@pytest.fixture
def layer_of(tmp_path):
    """Builds the layer 'x'. A value with a line break is the content of a file."""

    def written(name, value):
        if not isinstance(value, str) or "\n" not in value:
            return value
        (tmp_path / f"{name}.txt").write_text(value)
        return tmp_path / f"{name}.txt"

    def layer_of(sheet=None, annotation=None, **keys):
        cohort = Cohort(
            samples=written("sheet", sheet),
            reference={"annotation": written("genes", annotation)},
            layers={"x": {key: written(key, value) for key, value in keys.items()}},
        )
        layer, qc = build_layer(cohort, "x")
        assert layer_ids(cohort, "x")[0].tolist() == layer.ids.tolist()
        rows = zip(layer.ids.tolist(), layer.values.tolist(), strict=True)
        return {name: dict(zip(layer.features.tolist(), row, strict=True)) for name, row in rows}, qc

    return layer_of


def test_a_gene_sums_the_scores_of_its_passing_mutations_each_once(layer_of):
    found, qc = layer_of(maf=MAF)
    assert found == {"001": {"IDH1": 3, "TP53": 0}, "a": {"IDH1": 0, "TP53": 8}, "quiet": {"IDH1": 0, "TP53": 0}}
    assert "oxog" in " ".join(qc.notes)


def test_filters_scores_and_features_of_a_maf_can_be_set(layer_of):
    found, _ = layer_of(maf=MAF, filters="oxog", scores={"high": 1, "Missense_Mutation": 2}, per="mutation")
    assert found["a"] == {"IDH1:p.R132H": 2, "TP53:p.R1*": 1, "TP53:p.R2H": 2}


def test_a_sequenced_sample_is_zeros_and_any_other_is_left_out(layer_of):
    found, _ = layer_of("sample\na\n001\nclean\nabsent\n", maf=MAF, sequenced="a\n001\nclean\n")
    assert list(found) == ["001", "a", "clean"]
    assert found["clean"] == {"IDH1": 0, "TP53": 0}


def test_only_somatic_calls_that_stood_up_count_with_their_mutated_allele(layer_of):
    maf = (
        "Hugo_Symbol,Tumor_Sample_Barcode,Variant_Classification,Chromosome,Start_Position,Reference_Allele,"
        "Tumor_Seq_Allele1,Tumor_Seq_Allele2,Mutation_Status,Validation_Status\n"
        "A,a,Missense_Mutation,1,1e+05,C,T,C,Somatic,Valid\n"
        "A,a,Missense_Mutation,chr1,100000,C,C,T,Somatic,Untested\n"
        "B,a,Missense_Mutation,2,5,C,C,T,Germline,\n"
        "C,a,Missense_Mutation,3,5,C,C,T,None,Invalid\n"
    )
    assert layer_of(maf=maf, per="mutation")[0] == {"a": {"A:1:100000:C>T": 3}}
    assert layer_of(maf=maf, filters="germline")[0] == {"a": {"A": 3, "B": 3}}


def test_gdcs_files_of_one_aliquot_each_are_read_as_a_list_or_joined(layer_of, tmp_path):
    head = "#version gdc-1.0.0\n#annotation.spec gdc-2.0.0\n#contigs chr1,chr2\n#sort.order BarcodesAndCoordinate\n"
    head += "#filedate 20220509\nHugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\n"
    texts = [head + "A\ta\tSplice_Site\n", head, head + "A\tb\tIn_Frame_Del\n"]
    for at, text in enumerate(texts):
        (tmp_path / f"{at}.maf").write_text(text)
    for maf in (sorted(tmp_path.glob("*.maf")), "".join(texts)):
        assert layer_of(maf=maf)[0] == {"a": {"A": 5}, "b": {"A": 3}}


def test_a_seg_file_may_have_any_titles_as_in_igv(layer_of, tmp_path):
    (path := tmp_path / "a.seg").write_text("#track name=x\ntrack\tchro\tfrom\tto\tprobes\tratio\na\t2\t1\t9\t7\t0.5\n")
    assert layer_of(seg=path)[0] == {"a": {"chr2:1-1000000": 0.5}}
    path.write_text("CONTIG\tSTART\tEND\tNUM_POINTS\tMEAN_LOG2_COPY_RATIO\n2\t1\t9\t17\t0.5\n")
    with pytest.raises(InputError, match="no column 'Sample'"):
        layer_of(seg=path)


def test_copies_and_log_ratios_are_not_mixed(layer_of, tmp_path):
    (tmp_path / "a.seg").write_text(SEG)
    (tmp_path / "b.seg").write_text("GDC_Aliquot\tChromosome\tStart\tEnd\tCopy_Number\nc\tchr1\t1\t9\t2\n")
    with pytest.raises(InputError, match=r"b\.seg gives numbers of copies, but .*a\.seg gives log ratios"):
        layer_of(seg=sorted(tmp_path.glob("*.seg")))


def test_a_file_beyond_the_limit_is_refused(layer_of, monkeypatch):
    monkeypatch.setattr("omicast.ingest.long_table.MAX_RECORDS", 4)
    monkeypatch.setattr("omicast.ingest.long_table.BLOCK_RECORDS", 2)
    with pytest.raises(InputError, match="over 4 rows is too many"):
        layer_of(maf=MAF)


def test_a_segment_weighs_as_much_as_it_overlaps_the_gene(layer_of):
    found, _ = layer_of(seg=SEG, annotation=gff(("A", "1", 101, 200), ("B", "1", 500, 600), ("C", "chrX", 5, 9)))
    assert found["a"] == pytest.approx({"A": (25 - 75) / 100, "B": -1, "C": np.nan}, nan_ok=True)
    assert found["b"] == pytest.approx({"A": 0.5, "B": np.nan, "C": 2}, nan_ok=True)


def test_segments_without_an_annotation_give_fixed_bins(layer_of):
    found, qc = layer_of(seg="Sample,Chromosome,Start,End,Segment_Mean\na,2,1,250000,1\na,2,250001,1.5e6,0\n")
    assert found == {"a": {"chr2:1-1000000": 0.25, "chr2:1000001-2000000": 0}}
    assert "annotation" in qc.notes[-1]


@pytest.mark.parametrize(
    "manifest",
    [
        "Illumina, Inc.\n[Heading]\nLoci Count,4\n[Assay]\nIlmnID,Name,UCSC_RefGene_Name,UCSC_RefGene_Group\n"
        "cg1,cg1,A;A;B,TSS200;TSS1500;Body\ncg2,cg2,A;B,TSS1500;TSS200\ncg3,cg3,A,1stExon\ncg4,cg4,,\n"
        "[Controls]\n2763,STAINING,Red\n",
        "probeID\tgeneNames\tdistToTSS\ncg1\tA;B\t-20;900\ncg2\tA;B\t-1500;0\ncg3\tA\t-1501\ncg4\tNA\tNA\n",
        "probe,gene\ncg1,A\ncg2,A\ncg2,B\n",
        "IlmnID,gene\ncg1_TC21,A\ncg1_TC22,A\ncg2_BC11,A;B\n",
    ],
)
def test_betas_are_averaged_over_each_promoter(layer_of, manifest):
    found, _ = layer_of(table="probe,a,b\ncg1,0.1,NA\ncg2,0.3,0.8\ncg3,0.9,0.9\ncg4,0.5,0.5\n", manifest=manifest)
    assert found["a"] == pytest.approx({"A": np.log2(0.2 / 0.8), "B": np.log2(0.3 / 0.7)}, abs=1e-5)
    assert found["b"] == pytest.approx({"A": 2, "B": 2}, abs=1e-5)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"maf": MAF.replace("Silent", "Odd")}, "the impact of Odd is not known"),
        ({"maf": MAF.replace("Hugo_Symbol", "Name")}, "no column 'Hugo_Symbol'"),
        ({"maf": MAF[:-10]}, "line 8: 4 cells, but the header on line 2 has 5"),
        (
            {"maf": "".join(sorted(MAF.replace("IDH1", "ATRX").splitlines(True)))},
            "line 2: this row is above the header",
        ),
        ({"maf": MAF, "sequenced": "x\ny\n"}, "none of these ids"),
        ({"seg": SEG.replace("126\t1000", "126\t100")}, "line 3: 126 to 100 is not a segment"),
        ({"seg": SEG.replace("0.5", "gain")}, "line 4, column 'seg.mean': 'gain' is not a number"),
        ({"seg": SEG, "annotation": gff(("A", "NC_000001.11", 1, 9))}, "Name them alike"),
        (
            {"seg": SEG + "a\t9\t1\t141000000\t0\n", "annotation": gff(("A", "1", 1, 9), ("B", "17", 1, 83_000_000))},
            "fit GRCh37, but those of .* fit GRCh38",
        ),
        ({"table": "probe,a\nTP53,0.1\n", "manifest": "probe,gene\ncg1,A\n"}, "Give this array's manifest"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(layer_of, keys, message):
    with pytest.raises(InputError, match=message):
        layer_of(**keys)


def test_the_laml_files_become_layers(shared, tmp_path):
    folder, generator = shared / "data" / "maf_seg", np.random.default_rng(0)
    starts = generator.integers(1, 45_000_000, 60)
    genes = [(f"G{i}", str(1 + i % 8), start, start + 3_000_000) for i, start in enumerate(starts)]
    (tmp_path / "genes.gff3").write_text(gff(*genes))
    cohort = Cohort(
        samples=folder / "tcga_laml_annot.tsv",
        reference={"annotation": tmp_path / "genes.gff3"},
        layers={"maf": {"maf": folder / "tcga_laml.maf.gz"}, "seg": {"seg": folder / "LAML_CBS_segments.tsv.gz"}},
    )
    maf, seg = (build_layer(cohort, name)[0] for name in cohort.layers)

    def rows(path):
        with gzip.open(path, "rt") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    sums = defaultdict(lambda: np.zeros(2))
    for row in rows(folder / "LAML_CBS_segments.tsv.gz"):
        for name, chrom, start, end in genes:
            overlap = min(end, float(row["End.bp"])) - max(start, float(row["Start.bp"])) + 1
            if chrom == row["Chromosome"] and overlap > 0:
                sums[row["Sample"], name] += [overlap * float(row["Seg.CN"]), overlap]
    expected = [[np.divide(*sums.get((one, gene), (np.nan, 1))) for gene in seg.features] for one in seg.ids]
    np.testing.assert_allclose(seg.values, expected, atol=1e-6)
    assert np.nanstd(seg.values) > 0.01

    calls = rows(folder / "tcga_laml.maf.gz")
    flt3 = {row["Tumor_Sample_Barcode"] for row in calls if row["Hugo_Symbol"] == "FLT3"}
    assert set(maf.ids[maf.values[:, maf.features.tolist().index("FLT3")] > 0]) == flt3
    samples = assemble(cohort, {"maf": (maf.ids, maf.studies), "seg": (seg.ids, seg.studies)})
    joined = join_layers(samples, {"maf": maf, "seg": seg}).layers["maf"]
    unsequenced = ~np.isin(samples.ids, [row["Tumor_Sample_Barcode"] for row in calls])
    assert unsequenced.any()
    assert np.isnan(joined.values).all(axis=1).tolist() == unsequenced.tolist()
