"""From annotated variants to gene scores."""

import gzip
import io
import subprocess
import tracemalloc

import pandas as pd
import pysam
import pytest
from building import table
from vcf_text import CSQ, MISSENSE, STOP, vcf

from omicast.check import check_cohort
from omicast.cohort.schema import Cohort
from omicast.errors import InputError
from omicast.ingest.reference.sites import write_frequencies
from omicast.ingest.vcf import bgzf, ranking, scan

BCSQ = "Consequence|gene|transcript|biotype|strand|amino_acid_change|dna_change"
PLAIN = [f"10 A T T|{STOP} 0/1 0/0", f"20 A T T|{MISSENSE}0.001 0/1 1/1"]


def test_a_gene_is_the_sum_of_scores_times_copies_and_its_variants_are_ranked(scored, tmp_path):
    others = [
        "30 A T T|splice_region_variant&synonymous_variant|LOW|G|t|YES| 0/0 0/1",
        "40 A T T|synonymous_variant|LOW|G|t|YES| 1/1 1/1",
        f"50 A T T|{STOP}0.01 1/1 1/1",
        "60 A T T|stop_gained|HIGH|G|other||,T|intron_variant|MODIFIER|G|t|YES| 1/1 1/1",
        "70 A T T|stop_gained|HIGH||t|YES| 1/1 1/1",
        f"LowQual 80 A T T|{STOP} 1/1 0/0",
        f"90 A T T|{MISSENSE},T|stop_gained|HIGH|=H|u|YES| 0/1 0/0",
    ]
    assert scored(vcf(PLAIN + others)) == {"=H": [5, 0], "G": [11, 8]}
    ranked = table(tmp_path / "variants.tsv")
    assert ranked[["gene", "rank", "pos", "score", "sample", "copies"]].to_numpy().tolist() == [
        ["'=H", 1, 90, 5, "a", 1],
        ["G", 1, 10, 5, "a", 1],
        ["G", 2, 90, 3, "a", 1],
        ["G", 3, 20, 3, "a", 1],
        ["G", 3, 20, 3, "b", 2],
        ["G", 4, 30, 2, "b", 1],
    ]
    own = {"synonymous": 1, "HIGH": 10}
    assert scored(vcf(PLAIN + others), scores=own, filters="lowqual", max_frequency=0.02)["G"] == [58, 30]


@pytest.mark.parametrize(
    ("calls", "copies"),
    [("0|1 1|0", [1, 1]), ("1 0", [1, 0]), ("./1 ./.", [1, 0]), ("0/1/1 .", [2, 0]), ("1/1:9 ./1:.", [2, 1])],
)
def test_each_called_copy_counts_once(scored, calls, copies):
    assert scored(vcf([f"1 A T T|{STOP} {calls}"])) == {"G": [5 * n for n in copies]}


def test_a_call_that_fails_its_own_filter_counts_as_missing(scored):
    text = vcf([f"1 A T T|{STOP} 0/1:PASS 1/1:LowGQ 0/1 0/1:"], samples="a b c d").replace("GT:DP", "GT:FT")
    assert (scored(text), scored(text, filters="LowGQ")) == ({"G": [5, 0, 5, 5]}, {"G": [5, 10, 5, 5]})


def test_vcf_4_4_may_lead_a_call_with_its_phase_and_order_a_headers_keys_freely(scored):
    text = vcf([f"1 A T T|{STOP} |1|1 /1"]).replace("v4.2", "v4.4")
    assert scored(text.replace("ID=CSQ,Number=.", 'Source="a,ID=b",Number=.,ID=CSQ')) == {"G": [10, 5]}


@pytest.mark.parametrize(
    ("site", "changes", "score"),
    [
        ("7 A C", "7A>T 7A>C", 3),
        ("7 A T", "7A>T 7A>C", 5),
        ("7 AT A", "7ATT>A 7ATT>AT", 3),
        ("7 A C", "7A>C+9G>T 7A>C", 3),
        ("70 A C", "7A>C 7A>C", 5),
    ],
)
def test_bcftools_consequences_of_another_allele_or_haplotype_do_not_count(scored, site, changes, score):
    info = "stop_gained|G|t|coding|+|x|{},missense|G|t|coding|+|x|{}".format(*changes.split())
    assert scored(vcf([f"{site} {info} 0/1 0/0"], BCSQ, "BCSQ"), frequency="none") == {"G": [score, 0]}


@pytest.mark.parametrize(
    ("ref", "alts", "first", "second"),
    [
        ("A", "T,C", "T", "C"),
        ("GAA", "GA,G", "A", "-"),
        ("C", "CC,CCC", "C", "CC"),
        ("CT", "C,AT", "C", "AT"),
        ("CT", "C,CTT,*", "-", "TT"),
        ("CTG", "CG,CTTG", "-", "T"),
    ],
)
def test_each_allele_gets_its_own_consequence(scored, ref, alts, first, second):
    record = f"1 {ref} {alts} {second}|{MISSENSE},{first}|{STOP} 0/1 2/2"
    assert scored(vcf([record])) == {"G": [5, 6]}


def test_an_overlapping_deletion_and_an_allele_that_was_split_away_do_not_score(scored):
    records = [f"1 A T,* T|{MISSENSE},*|{STOP} 1/2 2/2", f"2 A C T|{STOP},C|{MISSENSE} 0/1 0/0"]
    assert scored(vcf(records)) == {"G": [6, 0]}


@pytest.mark.parametrize(
    ("tag", "fields", "info"),
    [
        ("CSQ", "SYMBOL|IMPACT|ALLELE_NUM|Consequence", "G|HIGH|1|stop_gained,G|MODERATE|2|missense_variant"),
        ("CSQ", "Allele|Consequence|SYMBOL|CANONICAL", "T|missense_variant|G|,T|stop_gained|G|,C|missense_variant|G|"),
        (
            "ANN",
            "Allele | Annotation | Annotation_Impact | Gene_Name | Feature_Type",
            "T|stop_gained|HIGH|G|transcript,C|missense_variant|MODERATE|G|transcript,C|contact|HIGH|G|interaction",
        ),
        (
            "BCSQ",
            BCSQ,
            "stop_gained|G|t|coding|+|1K>1*|7A>T,*missense&splice_region|G|t|coding|+|1K>1Q|7A>C+9G>T,@3",
        ),
    ],
)
def test_annotators_are_read_from_the_header_and_the_worst_counts_where_none_is_canonical(scored, tag, fields, info):
    assert scored(vcf([f"7 A T,C {info} 0/1 0/2"], fields, tag), frequency="none") == {"G": [5, 3]}


@pytest.mark.parametrize("field", ["gnomAD_AF", "gnomADe_AF", "gnomADg_AF", "MAX_AF", "AF", "GMAF"])
@pytest.mark.parametrize(
    ("value", "rare"),
    [
        ("", True),
        ("2e-04", True),
        ("0.0001&0.3", False),
        ("T:0.0002", True),
        ("C:0.4&T:0.0002", True),
        ("C:0.4", True),
        ("T:0.2", False),
        ("A:0.0002", False),
        ("-1", True),
    ],
)
def test_frequencies_are_read_per_allele(scored, field, value, rare):
    assert scored(vcf([f"1 A T T|{STOP}{value} 0/1 0/0"], CSQ.replace("gnomAD_AF", field))) == {"G": [5 * rare, 0]}


def test_info_frequencies_are_per_allele_and_the_cohorts_own_af_is_not_taken_for_a_populations(scored):
    fields, csq = CSQ.removesuffix("|gnomAD_AF"), f"CSQ=T|{STOP[:-1]},C|{STOP[:-1]}"
    text = vcf([f"1 A T,C AF=0.001,0.5;GNOMADAF=0.3,.;{csq} 0/1 0/2"], fields, more=["AF", "GNOMADAF"])
    assert scored(text) == {"G": [0, 5]}
    assert scored(text, frequency="AF") == {"G": [5, 0]}
    with pytest.raises(InputError, match=r"no field holds population frequencies.*'frequency: cohort'"):
        scored(text.replace("GNOMADAF", "OTHER"))
    with pytest.raises(InputError, match="Did you mean 'GNOMADAF'"):
        scored(text, frequency="gnomad_af")


def test_a_frequency_field_that_is_never_filled_is_no_source(scored):
    with pytest.raises(InputError, match="none of 300 coding alleles has a value in gnomAD_AF"):
        scored(vcf([f"{n} A T T|{STOP} 0/1 0/0" for n in range(1, 301)]))


def test_a_file_of_frequencies_is_matched_across_contig_names_and_padding(scored, tmp_path):
    listed = ["10 A C,T AF=0.5,0.001 .", "29 GCAA GCA AF=0.2 .", "90000 A T AF=0.4 ."]
    source = tmp_path / "gnomad.vcf.gz"
    source.write_bytes(
        gzip.compress(vcf(listed, tag="", more=["AF"], samples="x").replace("\n1\t", "\nchr1\t").encode())
    )
    write_frequencies(source, "AF", tmp_path / "made.vcf.gz")
    records = [f"10 A T T|{STOP} 0/1 0/0", f"30 CA C -|{STOP} 0/1 0/1", f"90000 A T T|{STOP} 1/1 1/1", PLAIN[1]]
    assert scored(vcf(records), frequencies=[tmp_path / "made.vcf.gz"]) == {"G": [8, 6]}


def test_of_two_files_of_frequencies_the_highest_counts(scored, tmp_path):
    for name, listed in {"exomes": ["10 A T AF=0.2 ."], "genomes": ["10 A T AF=0 .", "20 A T AF=0.3 ."]}.items():
        (tmp_path / name).write_text(vcf(listed, tag="", more=["AF"], samples="x"))
        write_frequencies(tmp_path / name, "AF", tmp_path / f"{name}.gz")
    assert scored(vcf(PLAIN), frequencies=[tmp_path / "exomes.gz", tmp_path / "genomes.gz"]) == {"G": [0, 0]}


def test_a_contig_without_frequencies_is_left_out_and_much_of_the_genome_is_refused(scored):
    def files(chrom, count):
        unlisted = vcf([f"{n} A T T|{STOP.replace('|G|', '|H|')} 1/1 1/1" for n in range(1, count)])
        return vcf([f"{n} A T T|{STOP}0.2 0/1 0/0" for n in range(1, 700)]), unlisted.replace("\n1\t", f"\n{chrom}\t")

    assert scored(*files("MT", 210)) == {"G": [0, 0]}
    assert "Left out MT, where no allele has a population frequency." in scored.table.notes
    listed, unlisted = files("2", 400)
    with pytest.raises(InputError, match="no coding allele on 2 has a population frequency"):
        scored(listed + unlisted)


def test_a_contig_stays_where_few_alleles_are_listed_anywhere_as_in_tumours(scored):
    first = vcf([f"{n} A T T|{STOP}{'0.001' * (n % 100 == 0)} 0/1 0/0" for n in range(1, 401)])
    second = vcf([f"{n} A T T|{STOP.replace('|G|', '|H|')} 0/0 0/1" for n in range(1, 61)]).replace("\n1\t", "\n2\t")
    assert scored(first, second) == {"G": [2000, 0], "H": [0, 300]}


def test_files_by_sample_or_by_region_give_what_one_file_gives(scored):
    by_sample = [vcf([f"10 A T T|{STOP} 0/1", f"20 A T T|{MISSENSE} 0/1"], samples="a")]
    by_sample.append(vcf([f"20 A T T|{MISSENSE} 1/1"], samples="b"))
    swapped = vcf([f"20 A T T|{MISSENSE} 1/1 0/1"], samples="b a")
    assert scored(*by_sample) == scored(vcf(PLAIN[:1]), swapped) == scored(vcf(PLAIN), swapped) == {"G": [8, 6]}
    for files in (by_sample, [vcf(PLAIN)]):
        assert scored(*files, frequency="cohort", max_frequency=0.3) == {"G": [5, 0]}
    with pytest.raises(InputError, match="even a single copy"):
        scored(*by_sample, frequency="cohort")


def test_a_saved_models_genes_without_a_variant_are_zeros(scored):
    assert scored(vcf(PLAIN), known={"QUIET"}) == {"G": [8, 6], "QUIET": [0, 0]}


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_every_container_gives_the_same_scores(scored, tmp_path, monkeypatch):
    text = vcf([f"{n} A T T|{STOP}{n % 3 / 100} 0/1:1 {n % 2}/1:2" for n in range(1, 6001)])
    expected = {"G": [10_000, 15_000]}
    (tmp_path / "plain.vcf.gz").write_bytes(gzip.compress(text.encode()))
    assert scored("\ufeff" + text.replace("\n", "\r\n") + "\r\n") == scored(tmp_path / "plain.vcf.gz") == expected
    declared = text.replace("##contig", '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">\n##contig')
    assert scored(declared) == expected
    with (
        pysam.VariantFile(tmp_path / "0.vcf") as old,
        pysam.VariantFile(tmp_path / "a.bcf", "wb", header=old.header) as new,
    ):
        for record in old:
            new.write(record)
    pysam.tabix_compress(str(tmp_path / "0.vcf"), str(tmp_path / "a.vcf.gz"))
    monkeypatch.setattr(bgzf, "CHUNK_BYTES", 1)
    monkeypatch.setattr(scan, "BYTES_PER_WORKER", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert len(list(bgzf.chunks(tmp_path / "a.vcf.gz"))) > 5
    assert scored(tmp_path / "a.bcf") == scored(tmp_path / "a.vcf.gz") == expected
    whole = (tmp_path / "a.vcf.gz").read_bytes()
    (tmp_path / "cut.vcf.gz").write_bytes(whole[: list(bgzf.chunks(tmp_path / "a.vcf.gz"))[2].offset])
    with pytest.raises(InputError, match="truncated"):
        scored(tmp_path / "cut.vcf.gz")


@pytest.mark.parametrize("seam", range(-2, 3))
def test_no_line_is_lost_or_read_twice_at_the_seam_of_two_chunks(tmp_path, monkeypatch, seam):
    lines = [b"x" * (0xFF00 - 1 + seam), b"y" * 200_000, b"z"]
    (tmp_path / "a").write_bytes(b"\n".join([*lines, b""]))
    pysam.tabix_compress(str(tmp_path / "a"), str(path := tmp_path / "a.gz"))
    monkeypatch.setattr(bgzf, "CHUNK_BYTES", 1)
    assert b" ".join(line for chunk in bgzf.chunks(path) for line in bgzf.read_lines(path, chunk)).split() == lines


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (vcf(PLAIN)[:-5], "cut short"),
        (vcf(PLAIN).replace("0/0", "x/y"), r"at 1:10: there is not one readable GT"),
        (vcf(PLAIN).replace("0/0", "0/2"), "at 1:10: a GT names allele 2, which ALT does not list"),
        (vcf(PLAIN).replace("\t0/0", ""), "at 1:10: the record is cut short, with 10 of 11 columns"),
        (vcf(PLAIN).replace("0/0", "0/0\t1/1"), "at 1:10: the record has 12 columns"),
        (vcf(PLAIN) + vcf(PLAIN, samples="b a"), "several VCFs of different samples"),
        (vcf(PLAIN).replace("0.001", "12"), "gnomAD_AF is '12', which is not a frequency"),
        (vcf(PLAIN, samples="a a"), "'a' is repeated"),
        (vcf([], samples=""), "no samples"),
        ("gene,a\nG,1\n", "not a VCF"),
        (vcf(["1 A T,C stop_gained|G| 0/1 0/2"], "Consequence|SYMBOL|AF"), "does not say which of the alleles"),
        (vcf(["1 A T odd|G| 0/1 0/1"], "Consequence|SYMBOL|AF"), r"scores: \{odd: 3\}"),
        (vcf(PLAIN, CSQ.replace("SYMBOL", "Gene")), "no SYMBOL field"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(scored, text, cause):
    with pytest.raises(InputError, match=cause):
        scored(text)


def test_a_misspelt_consequence_in_scores_is_refused(scored):
    with pytest.raises(InputError, match="Did you mean 'stop_gained'"):
        scored(vcf(PLAIN), scores={"stop_gaind": 9})


def test_memory_does_not_grow_with_the_variants(scored, tmp_path, monkeypatch):
    monkeypatch.setattr(bgzf, "CHUNK_BYTES", 20_000)
    monkeypatch.setattr(ranking, "BATCH_BYTES", 20_000)
    peaks = []
    for count in (2_000, 2_000, 20_000):
        records = [f"{n + 1} A T T|stop_gained|HIGH|G{n % 200}|t|YES|0 0/1 0/0" for n in range(count)]
        (tmp_path / "many.vcf").write_text(vcf(records))
        tracemalloc.start()
        assert scored(tmp_path / "many.vcf")["G0"] == [count / 40, 0]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("file", "keys", "outcome"),
    [
        ("bcftools_split-vep.vcf", {}, "no samples"),
        ("cmgg_Ashkenazim.vcf.gz", {}, "needs consequences, and 'reference' lacks 'fasta'"),
        ("cyvcf2_test.vcf.gz", {}, "has 189 of the 189 samples"),
        ("nfcore_test2_haplotc.ann.vcf.gz", {}, "no field holds population frequencies"),
        ("nfcore_test2_haplotc.ann.vcf.gz", {"frequency": "none"}, "72 features"),
        ("scout_643594.clinical.vcf.gz", {}, "has 3 of the 3 samples"),
        ("scout_vep113_existing_variation.vcf", {}, "no passing variant has a consequence that scores"),
        ("tvtb_chr15.phase3_integrated.vcf.gz", {}, "has 2,504 of the 2,504 samples"),
    ],
)
def test_each_public_file_becomes_a_layer_or_is_refused_with_its_cause(shared, file, keys, outcome):
    cohort = Cohort(layers={"x": {"vcf": shared / "data" / "vcf" / file, **keys}})
    try:
        said = " ".join(check_cohort(cohort, read_values=True))
    except InputError as error:
        said = str(error)
    assert outcome in said


def test_thousand_genomes_agrees_with_a_count_by_bcftools(scored, shared, tool):
    path = shared / "data" / "vcf" / "tvtb_chr15.phase3_integrated.vcf.gz"
    columns = ["REF", "ALT", "Allele", "SYMBOL", "IMPACT", "Consequence", "CANONICAL", "GMAF"]
    layout = "\t".join(f"%{name}" for name in columns) + "[\t%GT]\n"
    text = subprocess.run([tool("bcftools"), "+split-vep", "-d", "-f", layout, path], capture_output=True, check=True)
    rows = pd.read_csv(io.BytesIO(text.stdout), sep="\t", header=None, dtype=str)
    rows = rows[(rows[6] == "YES") & (rows[4] != "MODIFIER") & (rows[5] != "synonymous_variant")]
    expected = {}
    for ref, alts, allele, gene, impact, _, _, minor, *calls in rows.to_numpy():
        spelt = [alt if len(alt) == len(ref) else alt[1:] or "-" for alt in alts.split(",")]
        named, _, frequency = minor.partition(":")
        rare = named != ref and (named != allele or float(frequency) < 0.01)
        copies = pd.Series([call.split("|").count(str(spelt.index(allele) + 1)) for call in calls])
        expected[gene] = expected.get(gene, 0) + rare * {"HIGH": 5, "MODERATE": 3, "LOW": 2}[impact] * copies
    assert expected["SLC24A5"].sum() > 100
    assert scored(path, frequency="GMAF") == {gene: scores.tolist() for gene, scores in expected.items()}
