"""Chromosomes 23 to 26 are X, Y, XY and MT in human data only."""

import numpy as np
import pandas as pd
import pytest
from filesets import BIM, write_fileset

from omicast.cohort.genotypes import read_genotypes
from omicast.cohort.schema import Cohort
from omicast.ingest.genotype_layer import build_genotypes
from omicast.ingest.layers import build_layer
from omicast.workflow.layer_plan import LayerPlan

CATTLE = {"species": "Bos taurus", "build": "ARS-UCD2.0", "release": 115}
HUMAN = {"species": "homo_sapiens", "build": "GRCh38", "release": 115}
SEGMENT_HEADER = "ID\tchrom\tloc.start\tloc.end\tseg.mean\n"


def make_job_cohort(directory, layer, reference):
    """The part of the cohort file that the layer's job receives."""
    keys = {"layers": {"x": layer}, "reference": reference}
    cohort = Cohort.model_validate(keys, context={"folder": directory})
    return Cohort.model_validate_json(LayerPlan(cohort, directory / "results").layer_part("x"))


def build_gene_values(directory, segment_values, gene_chromosomes, reference):
    segments = "".join(f"a\t{name}\t1\t1000\t{value}\n" for name, value in segment_values.items())
    (directory / "segments.tsv").write_text(SEGMENT_HEADER + segments)
    genes = "".join(f"{name}\t.\tgene\t10\t90\t.\t+\t.\tName=ON_{name}\n" for name in gene_chromosomes)
    (directory / "genes.gff3").write_text(genes)
    cohort = make_job_cohort(directory, {"seg": "segments.tsv"}, reference | {"annotation": "genes.gff3"})
    layer, qc = build_layer(cohort, "x")
    return dict(zip(layer.features.tolist(), layer.values[0].tolist(), strict=True)), " ".join(qc.notes)


@pytest.mark.parametrize("reference", [CATTLE, {}])
def test_segments_on_23_and_x_stay_apart_in_cattle(tmp_path, reference):
    values, notes = build_gene_values(tmp_path, {"23": 1, "X": -1}, ["23", "X"], reference)
    assert values == {"ON_23": 1, "ON_X": -1}
    assert "23 to 26 are read as autosomes" in notes


@pytest.mark.parametrize("reference", [HUMAN, {}])
def test_segments_on_23_are_on_x_in_humans(tmp_path, reference):
    values, notes = build_gene_values(tmp_path, {"1": 1, "23": -1}, ["1", "X"], reference)
    assert values == {"ON_1": 1, "ON_X": -1}
    assert "autosomes" not in notes


@pytest.mark.parametrize(
    ("reference", "chromosomes", "expected"),
    [
        (CATTLE, ["1", "23", "26"], ["1", "23", "26"]),
        ({}, ["23", "26", "29"], ["23", "26", "29"]),
        ({}, [*map(str, range(1, 27)), "X"], [*map(str, range(1, 27)), "X"]),
        ({}, ["1", "23", "26"], ["1", "X", "MT"]),
        (HUMAN, ["1", "23", "29"], ["1", "X", "29"]),
    ],
)
def test_plink_codes_follow_the_species(tmp_path, reference, chromosomes, expected):
    copies = np.random.default_rng(0).integers(0, 3, (len(chromosomes), 8), np.int8)
    variants = pd.DataFrame([(name, f"v{name}", 0, 1, "A", "G") for name in chromosomes], columns=BIM)
    write_fileset(tmp_path / "given", copies, variants)
    cohort = make_job_cohort(tmp_path, {"plink": "given"}, reference)
    build_genotypes(cohort, "x", tmp_path / "x", tmp_path / "x", only_scored=True)
    assert read_genotypes(tmp_path / "x.bed").variants["chrom"].to_list() == expected


@pytest.mark.parametrize(("reference", "expected"), [(CATTLE, "G:23:5:A>T"), ({}, "G:X:5:A>T")])
def test_a_mutation_is_named_for_the_chromosome_of_its_species(tmp_path, reference, expected):
    (tmp_path / "calls.maf").write_text(
        "sample\tgene\teffect\tchrom\tpos\tref\talt\na\tG\tMissense_Mutation\tchr23\t5\tA\tT\n"
    )
    layer, _ = build_layer(make_job_cohort(tmp_path, {"maf": "calls.maf", "per": "mutation"}, reference), "x")
    assert layer.features.tolist() == [expected]
