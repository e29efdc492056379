"""Reference files: their dialects, their match to the genome, and their download."""

import gzip
import io
import random
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import anndata
import pysam
import pytest
import yaml
from building import run
from vcf_text import vcf

from omicast.check import check_cohort
from omicast.cohort.file import load_cohort
from omicast.errors import InputError
from omicast.ingest.reference import copies, intervals, store
from omicast.ingest.reference.annotation import write_gff
from omicast.ingest.reference.ensembl import download
from omicast.ingest.reference.vep_cache import cache_arguments, find_cache
from omicast.simulate.reads import write_read_cohort

ENSEMBL = """\
1 gene 1 900 - . ID=gene:g;Name=A;biotype=protein_coding
1 mRNA 1 900 - . ID=transcript:t;Parent=gene:g;biotype=protein_coding;tag=basic,Ensembl_canonical
1 mRNA 1 300 - . ID=transcript:other;Parent=gene:g;biotype=protein_coding
1 exon 1 300 - . Parent=transcript:t,transcript:other
1 exon 601 900 - . Parent=transcript:t
1 CDS 101 300 - 2 Parent=transcript:t
1 CDS 601 700 - 0 Parent=transcript:t
"""
ABOUT = 'gene_id~"g";~transcript_id~"t";~gene_name~"A";~transcript_type~"protein_coding";'
GTF = f"""\
chr1 exon 601 900 - . {ABOUT}
chr1 CDS 601 700 - . {ABOUT}
chr1 exon 1 300 - . {ABOUT}
chr1 CDS 104 300 - . {ABOUT}
chr1 stop_codon 101 103 - 0 {ABOUT}
chrUn exon 1 300 - . {ABOUT.replace('"t"', '"u"')}
"""


def test_gff3_and_gtf_give_one_annotation_of_canonical_transcripts(tmp_path):
    written = []
    for text in (ENSEMBL, GTF):
        rows = [line.split() for line in text.splitlines()]
        lines = ["\t".join([row[0], ".", *row[1:4], ".", *row[4:]]).replace("~", " ") for row in rows]
        (tmp_path / "given").write_text("\r\n".join(lines))
        write_gff(tmp_path / "given", ["chr1"], tmp_path / "made")
        written.append(sorted(line.split("\t") for line in (tmp_path / "made").read_text().splitlines()[1:]))
    assert written[0] == written[1]
    assert [(row[0], *row[2:5], row[7]) for row in written[0] if row[2] != "exon"] == [
        ("chr1", "CDS", "101", "300", "2"),
        ("chr1", "CDS", "601", "700", "0"),
        ("chr1", "five_prime_UTR", "701", "900", "."),
        ("chr1", "gene", "1", "900", "."),
        ("chr1", "mRNA", "1", "900", "."),
        ("chr1", "three_prime_UTR", "1", "100", "."),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "track x\r\n2 0 10\r\n\r\n1\t20\t30\tA\n1\t25\t40\n",
        "chr1:21-40\nchr2:1-10\n",
        "@HD\n1\t21\t40\t+\n2\t1\t10\t+\n",
    ],
)
def test_targets_are_matched_merged_and_padded(tmp_path, text):
    (tmp_path / "t").write_text(text)
    targets = intervals.read_targets(tmp_path / "t", contigs := {"chr1": 42, "chr2": 100})
    assert intervals.padded(targets, contigs, 5) == [("chr1", 15, 42), ("chr2", 0, 15)]


@pytest.mark.parametrize("parts", [1, 2, 7, 150])
def test_the_parts_cover_each_chromosome_once_and_no_decoy(parts):
    whole = intervals.whole_genome({"chr1": 100, "chrUn_decoy": 5, "chrX": 50})
    pieces = [[(name, at) for name, *span in part for at in range(*span)] for part in intervals.scattered(whole, parts)]
    assert [base for piece in pieces for base in piece] == [(name, at) for name, _, n in whole for at in range(n)]
    assert ([name for name, *_ in whole], len(pieces)) == (["chr1", "chrX"], parts)
    assert max(map(len, pieces)) - min(map(len, pieces)) <= 1


def test_reads_map_once_to_what_a_genome_holds_twice(tmp_path, tool, monkeypatch):
    shared, varied, own = ("".join(random.Random(seed).choices("ACGT", k=500)) for seed in range(3))
    contigs = {"chr6": varied, "chrX": shared, "chrY": own[:130] + shared + own[130:], "chr6_GL000250v2_alt": varied}
    (tmp_path / "given.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in contigs.items()))
    (tmp_path / "reads.fa").write_text(f">6\n{varied[:150]}\n>X\n{shared[-150:]}\n>Y\n{own[130:280]}\n")
    monkeypatch.setitem(copies.PARS_OF_Y, 1000, [(130, 630)])
    store.build_once("genome", tmp_path / "genome", [tmp_path / "given.fa"], {})
    store.build_once(
        "index", tmp_path / "bwa", [tmp_path / "genome/genome.fa"], {"command": [tool("bwa"), "index", "-p"]}
    )
    aligned = subprocess.run(["bwa", "mem", "bwa/index", "reads.fa"], cwd=tmp_path, capture_output=True, text=True)
    rows = [line.split("\t") for line in aligned.stdout.splitlines() if not line.startswith("@")]
    assert [row[2:6] for row in rows if int(row[1]) < 256] == [
        [name, start, "60", "150M"] for name, start in (("chr6", "1"), ("chrX", "351"), ("chrY", "631"))
    ]
    assert not (tmp_path / "bwa" / "masked.fa").exists()


def test_known_sites_take_the_genomes_contig_names(tmp_path):
    (tmp_path / "given.fa").write_text(">chr1\nACGT\n>chrM\nACGT\n")
    store.build_once("genome", tmp_path / "genome", [tmp_path / "given.fa"], {})
    (tmp_path / "known.vcf").write_text(vcf(["2 C T AF=1 ."], tag="", samples="x") + "MT\t3\t.\tG\tA" + "\t." * 5)
    store.build_once("sites", tmp_path / "sites", [tmp_path / "known.vcf", tmp_path / "genome/genome.fa"], {})
    with pysam.VariantFile(tmp_path / "sites" / "sites.vcf.gz") as sites:
        assert [record.pos for name in ("chr1", "chrM") for record in sites.fetch(name)] == [2, 3]


def test_two_runs_at_once_build_once_and_a_failed_build_leaves_nothing(tmp_path, monkeypatch):
    built = []

    def build(folder, fails):
        built.append((folder / "file").write_text("whole"))
        if fails:
            raise InputError("failed")

    monkeypatch.setitem(store.BUILDERS, "test", build)
    with pytest.raises(InputError):
        store.build_once("test", tmp_path / "made", [], {"fails": True})
    assert not (tmp_path / "made").exists()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: store.build_once("test", tmp_path / "made", [], {"fails": False}), range(4)))
    assert (len(built), (tmp_path / "made" / "file").read_text()) == (2, "whole")


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("genes.gff3", "\n1\t|\n2\t", "\nNC_1\t", r"genes.gff3: none of its contigs \(NC_1\) is in the genome \(chr1"),
        ("population.vcf", "\n1\t|\n2\t", "\nNC_1\t", "population.vcf: none of its contigs"),
        ("population.vcf", "##INFO", "##contig=<ID=1,length=9>\n##INFO", "different builds"),
        ("population.vcf", "ID=AF", "ID=AF_joint", "'frequency_field'. Choose from: AF_joint"),
        ("genome.fa", ">chr2", ">chr1", "'chr1' is empty or repeated"),
        ("transcripts.fa", " gene:|GENE", "_", "gives no gene for 2 of 2 transcripts"),
        ("dna.tsv", "P02.dna1_R2", "P02.dna1_R1", "line 4: P02.dna1_R1.fastq.gz is also on line 4"),
        ("dna.tsv", "P02.dna1_R2", "absent", "line 4: .*absent.fastq.gz does not exist"),
        ("dna.tsv", "P02.dna1_R2.fastq.gz", "genome.fa", "sample 'P02': .*genome.fa is empty or not FASTQ"),
        ("rna.tsv", "\tP02.rna_R2.fastq.gz", "\t", "Add 'fragment_length'"),
        ("sequenced.yaml", "  frequencies: population.vcf", "", "nothing in 'reference' gives population frequencies"),
        ("sequenced.yaml", "  fasta: genome.fa", "", "'reference' lacks 'fasta'"),
    ],
)
def test_a_fault_in_reads_or_reference_is_found_before_any_job(tmp_path, file, old, new, cause):
    path = write_read_cohort(tmp_path, people=2, genes=2, depth=1, outcomes={}, methods=None)
    text = (tmp_path / file).read_text()
    for one in old.split("|"):
        text = text.replace(one, new)
    (tmp_path / file).write_text(text)
    with pytest.raises(InputError, match=cause):
        check_cohort(load_cohort(path), read_values=False)


@pytest.fixture
def mirror(tmp_path):
    """Ensembl's layout on loopback. Returns its address, what was asked of it, and a function that adds a file."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    def publish(name, content):
        (path := tmp_path / "site" / "release-115" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(content))
        checksum = subprocess.run(["sum", path], capture_output=True, text=True, check=True).stdout.split()[:2]
        with path.with_name("CHECKSUMS").open("a") as file:
            print(*checksum, path.name, file=file)
        return path

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked, publish
        server.shutdown()


def test_a_download_is_checked_joined_and_unpacked(mirror, tmp_path):
    url, _, publish = mirror
    fetch = partial(download, tmp_path, url=url, species="homo_sapiens", build="GRCh38", release=115)
    parts = [publish(f"variation/vcf/homo_sapiens/homo_sapiens-chr{n}.vcf.gz", b"%d\n" % n) for n in (1, 2)]
    fetch(what="known_sites")
    assert gzip.decompress((tmp_path / "known.vcf.gz").read_bytes()) == b"1\n2\n"
    parts[1].write_bytes(gzip.compress(b"3\n"))
    with pytest.raises(InputError, match=r"chr2\.vcf\.gz: the download does not have its checksum"):
        fetch(what="known_sites")
    with pytest.raises(InputError, match=r"404.*give 'fasta' as a file"):
        fetch(what="fasta")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("homo_sapiens/115_GRCh38/info.txt"), io.BytesIO())
    publish("variation/indexed_vep_cache/homo_sapiens_vep_115_GRCh38.tar.gz", packed.getvalue())
    fetch(what="vep_cache")
    arguments = " ".join(cache_arguments(find_cache(tmp_path, None, None)))
    assert f"--dir_cache {tmp_path} --species homo_sapiens --assembly GRCh38 --cache_version 115" in arguments


def test_two_cohorts_share_one_download_and_one_index(mirror, tmp_path, light_tools):
    url, asked, publish = mirror
    write_read_cohort(tmp_path, people=1, depth=1)
    publish("fasta/mus_musculus/cdna/Mus_musculus.GRCm39.cdna.all.fa.gz", (tmp_path / "transcripts.fa").read_bytes())
    reference = {"species": "Mus musculus", "build": "GRCm39", "release": 115, "url": url}
    for name in ("first", "second"):
        keys = {"layers": {"rna": {"rna_reads": "rna.tsv"}}, "reference": reference, "tools": light_tools}
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(keys))
        run(tmp_path, "run", f"{name}.yaml", layer := f"results/{name}/layers/rna.h5ad")
        assert anndata.read_h5ad(tmp_path / layer).shape == (1, 8)
    assert sum(path.endswith(".fa.gz") for path in asked) == 1
    assert len(list(tmp_path.glob("results/_references/kallisto-*"))) == 1
    assert "Nothing to be done" in run(tmp_path, "run", "first.yaml", "results/first/layers/rna.h5ad", "-n")
