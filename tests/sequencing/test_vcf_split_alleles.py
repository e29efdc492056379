"""Records that were split and trimmed after annotation."""

import numpy as np
import pytest
from vcf_text import CSQ, vcf

from omicast.errors import InputError
from omicast.ingest.vcf import bgzf
from omicast.ingest.vcf.alleles import as_vep_writes, from_the_left
from omicast.ingest.vcf.split_alleles import AnnotatedAllele, SplitRecord, Variant

FRAMESHIFT = "frameshift_variant|HIGH|G|t|YES|"
INFRAME = "inframe_deletion|MODERATE|G|t|YES|"
SPLICE_REGION = "splice_region_variant&intron_variant|LOW|G|t|YES|"
SNPEFF_FIELDS = "Allele | Annotation | Annotation_Impact | Gene_Name | Feature_ID | CANONICAL | gnomAD_AF"


@pytest.mark.parametrize(
    ("tag", "fields", "short_deletion", "long_deletion"),
    [("CSQ", CSQ, "AA", "-"), ("CSQ", CSQ, "-", "-"), ("ANN", SNPEFF_FIELDS, "GAA", "G")],
    ids=["vep", "vep_minimal", "snpeff"],
)
def test_reading_frame_identifies_a_split_deletion(scored, tag, fields, short_deletion, long_deletion):
    annotation = f"{short_deletion}|{FRAMESHIFT}0.002,{long_deletion}|{INFRAME}0.001"
    assert scored(vcf([f"50 GA G {annotation} 0/1 0/0"], fields, tag)) == {"G": [5, 0]}
    assert scored(vcf([f"50 GAAA G {annotation} 0/0 0/1"], fields, tag)) == {"G": [0, 3]}


@pytest.mark.parametrize("chunk_bytes", [1, 1_000_000])
def test_sibling_records_identify_alleles_with_one_consequence(scored, monkeypatch, chunk_bytes):
    monkeypatch.setattr(bgzf, "CHUNK_BYTES", chunk_bytes)
    annotation = f"AA|{SPLICE_REGION}0.001,-|{SPLICE_REGION}0.4"
    assert scored(vcf([f"50 GA G {annotation} 0/1 0/0", f"50 GAAA G {annotation} 0/0 0/1"])) == {"G": [2, 0]}


def test_substitution_split_from_a_deletion_gets_its_own_consequence(scored):
    annotation = f"AC|missense_variant|MODERATE|G|t|YES|,C|{FRAMESHIFT}"
    assert scored(vcf([f"50 GAT GC {annotation} 0/1 0/0", f"52 T C {annotation} 0/0 0/1"])) == {"G": [5, 3]}


@pytest.mark.parametrize(("frequency", "expected"), [("-:0.3", [5, 0]), ("AA:0.3", [0, 3]), ("AAA:0.001", [0, 0])])
def test_frequency_that_names_its_allele_uses_the_original_spelling(scored, frequency, expected):
    annotation = f"AA|{FRAMESHIFT}{frequency},-|{INFRAME}{frequency}"
    assert scored(vcf([f"50 GA G {annotation} 0/1 0/0", f"50 GAAA G {annotation} 0/0 0/1"])) == {"G": expected}


@pytest.mark.parametrize(("first", "second", "expected"), [("0.001", "0.001", 2), ("0.2", "0.4", 0)])
def test_ambiguity_that_cannot_change_the_score_is_accepted(scored, first, second, expected):
    record = f"50 GA G AA|{SPLICE_REGION}{first},-|{SPLICE_REGION}{second} 0/1 0/0"
    assert scored(vcf([record])) == {"G": [expected, 0]}


@pytest.mark.parametrize(
    ("annotation", "fields"),
    [
        (f"AA|{SPLICE_REGION}0.001,-|{SPLICE_REGION}0.4", CSQ),
        (f"1|{SPLICE_REGION}0.001,2|{SPLICE_REGION}0.4", CSQ.replace("Allele", "ALLELE_NUM")),
        (f"-|{INFRAME}0.001", CSQ),
    ],
    ids=["sibling_removed", "allele_numbers_only", "picked_other_allele"],
)
def test_unresolvable_record_is_refused_with_its_position_and_the_remedy(scored, annotation, fields):
    with pytest.raises(InputError, match=r"at 1:50: CSQ does not say which .* is GA>G\..*'annotate: true'"):
        text = vcf([f"50 GA G {annotation} 0/1 0/0"], fields)
        scored(text.replace("##contig", "##VEP-command-line='vep --pick --vcf'\n##contig"))


def normalize_variant(genome, start, ref, alt):
    """Trim and left-align, as `bcftools norm` does."""
    while not ref or not alt or ref[-1] == alt[-1]:
        if ref and alt:
            ref = ref[:-1]
            alt = alt[:-1]
        else:
            start -= 1
            ref = genome[start] + ref
            alt = genome[start] + alt
    while min(len(ref), len(alt)) > 1 and ref[0] == alt[0]:
        ref = ref[1:]
        alt = alt[1:]
    return Variant(ref, alt)


@pytest.mark.parametrize("spelling", ["snpeff", "vep", "vep_minimal"])
def test_true_allele_is_always_a_candidate_in_random_repeats(spelling):
    rng = np.random.default_rng(0)
    candidate_counts = []
    for _ in range(300):
        unit = "".join(rng.choice(list("ACT"), rng.integers(1, 4)))
        genome = "G" + unit * 12
        start = int(rng.integers(0, 3)) * len(unit)
        ref_copies, *alt_copies = rng.choice(7, rng.integers(3, 5), replace=False)
        ref = genome[start] + unit * ref_copies
        alts = [genome[start] + unit * copies for copies in alt_copies]
        names = {
            "snpeff": alts,
            "vep": as_vep_writes(ref, alts)[1:],
            "vep_minimal": [from_the_left(ref, alt)[1] for alt in alts],
        }[spelling]
        alleles = [AnnotatedAllele(name, str(index), frozenset()) for index, name in enumerate(names)]
        variants = [normalize_variant(genome, start, ref, alt) for alt in alts]
        for variant, expected in zip(variants, alleles, strict=True):
            record = SplitRecord(*variant, alleles, is_vep=spelling != "snpeff")
            assert expected in record.find_candidates([variant])
            candidates = record.find_candidates(variants)
            assert expected in candidates
            candidate_counts.append(len(candidates))
    # The minimal form names all deletions alike.
    assert np.mean(np.array(candidate_counts) == 1) > (0.5 if spelling == "vep_minimal" else 0.95)
