"""Seeded VCFs from each annotator: scores agree with a count from cyvcf2's genotypes, and damage is never silent."""

import random

import numpy as np
import pysam
import pytest
from cyvcf2 import VCF
from damage import BYTE_KINDS, survivors
from vcf_text import vcf

TERMS = {"stop_gained": ("HIGH", 5), "missense_variant": ("MODERATE", 3), "synonymous_variant": ("LOW", 0)}
TITLES = {
    "CSQ": {"Allele": "allele", "Consequence": "term", "IMPACT": "impact", "SYMBOL": "gene", "Gene": "other"},
    "ANN": {"Allele": "alt", "Annotation": "term", "Annotation_Impact": "impact", "Gene_Name": "gene"},
    "BCSQ": {"Consequence": "term", "gene": "gene", "transcript": "other", "dna_change": "change"},
}
SAMPLES = "a b c d e"


def simulated(tag, seed, count=25):
    """The text, and for each position and allele its gene and what a copy scores."""
    rng, records, truth = random.Random(seed), [], {}
    titles = rng.sample(list(TITLES[tag]), len(TITLES[tag]))
    for position in range(10, 10 * count + 1, 10):
        ref, pool = rng.choice([("A", ["C", "G", "T"]), ("GAA", ["G", "GA", "GAAT"])])
        alts, entries, frequencies = rng.sample(pool, rng.randint(1, 3)), [], []
        for number, alt in enumerate(alts, 1):
            term, gene, frequency = rng.choice(list(TERMS)), rng.choice("GHK"), rng.choice([".", "1e-4", "0.3"])
            cells = {"term": term, "impact": TERMS[term][0], "gene": gene, "other": "t", "alt": alt}
            cells |= {"allele": alt if len(ref) == 1 else alt[1:] or "-", "change": f"{position}{ref}>{alt}"}
            entries.append("|".join(cells[TITLES[tag][title]] for title in titles))
            frequencies.append(frequency)
            truth[position, number] = gene, TERMS[term][1] * (frequency != "0.3")
        alts += ["*"] * (rng.random() < 0.2)
        frequencies += ["."] * (len(alts) - len(frequencies))
        ploidies, depth = rng.choice([[2], [2], [1, 2, 3]]), rng.choice(["", ":9"])
        choices = [".", *map(str, range(len(alts) + 1))]
        calls = [rng.choice("/|").join(rng.choices(choices, k=rng.choice(ploidies))) + depth for _ in SAMPLES.split()]
        info = f"gnomAD_AF={','.join(frequencies)};{tag}={','.join(rng.sample(entries, len(entries)))}"
        records.append(" ".join([*["Low"] * (rng.random() < 0.1), str(position), ref, ",".join(alts), info, *calls]))
    text = vcf(records, "|".join(titles), tag, SAMPLES, more=["gnomAD_AF"])
    declared = '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">\n##FILTER=<ID=Low,Description="">\n'
    return text.replace("##contig", declared + "##contig"), truth


def counted(path, truth):
    scores = {gene: np.zeros(5) for gene in "GHK"}
    for variant in VCF(str(path)):
        for number in range(1, len(variant.ALT) + 1) if not variant.FILTER else ():
            gene, score = truth.get((variant.POS, number), ("G", 0))
            scores[gene] += [score * call[:-1].count(number) for call in variant.genotypes]
    return nonzero({gene: values.tolist() for gene, values in scores.items()})


def nonzero(scores):
    return {gene: values for gene, values in scores.items() if any(values)}


@pytest.mark.parametrize("tag", TITLES)
@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_a_count_from_cyvcf2(scored, tmp_path, tag, seed):
    text, truth = simulated(tag, seed)
    assert nonzero(scored(text)) == counted(tmp_path / "0.vcf", truth) != {}


@pytest.mark.parametrize("tag", TITLES)
def test_damage_is_refused_or_changes_only_what_its_record_says(scored, tmp_path, tag):
    """A flipped letter or two swapped calls leave a valid file. Any other harm must not change a score unseen."""
    text, _ = simulated(tag, 0, 12)
    whole, lines = nonzero(scored(text)), text.splitlines(keepends=True)
    for damage, scores in survivors(tmp_path / "0.vcf", scored, 64):
        if damage.kind in ("line doubled", "line swapped", "cell doubled", "cell dropped"):
            assert nonzero(scores) == whole, damage
        elif damage.kind == "line dropped" and not lines[damage.place].startswith("#"):
            assert all(np.less_equal(values, whole[gene]).all() for gene, values in nonzero(scores).items()), damage
        elif damage.kind == "cut":
            assert damage.data.rpartition(b"\n")[2].count(b"\t") in (0, 13), damage


@pytest.mark.parametrize("name", ["a.vcf.gz", "a.bcf"])
def test_a_damaged_compressed_file_is_refused_or_gives_the_same_scores(scored, tmp_path, name):
    whole = scored(simulated("CSQ", 0)[0])
    with (
        pysam.VariantFile(tmp_path / "0.vcf") as old,
        pysam.VariantFile(tmp_path / name, "wb" if name.endswith("bcf") else "wz", header=old.header) as new,
    ):
        for record in old:
            new.write(record)
    assert scored(tmp_path / name) == whole
    assert all(scores == whole for _, scores in survivors(tmp_path / name, scored, 60, kinds=BYTE_KINDS))
