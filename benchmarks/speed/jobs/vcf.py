"""Gene scores from a simulated VCF with VEP's annotation, against `bcftools +split-vep` into `query` and pandas.

The VCF has genotypes only, and three in ten of its variants score, as in exomes.
"""

import subprocess

import numpy as np

from benchmarks.speed.harness import CORES, Bench, Comparison

FIELDS = (
    "Allele|Consequence|IMPACT|SYMBOL|Gene|Feature_type|Feature|BIOTYPE|EXON|INTRON|HGVSc|HGVSp|cDNA_position|"
    "CDS_position|Protein_position|Amino_acids|Codons|Existing_variation|DISTANCE|STRAND|FLAGS|SYMBOL_SOURCE|HGNC_ID|"
    "CANONICAL|gnomAD_AF"
)
SCORING = ["missense_variant|MODERATE"] * 17 + ["stop_gained|HIGH"] + ["splice_region_variant&intron_variant|LOW"] * 2
SILENT = [
    "synonymous_variant|LOW",
    "intron_variant|MODIFIER",
    "intron_variant|MODIFIER",
    "3_prime_UTR_variant|MODIFIER",
]
TRANSCRIPTS, GENES, SAMPLES, CODING = 6, 20_000, 672, 0.3


def write_vcf(path, variants):
    rng = np.random.default_rng(0)
    names, nobody = "\t".join(f"S{index:04}" for index in range(SAMPLES)), b"\t0/0" * SAMPLES + b"\n"
    command = ["bgzip", "-l", "4", "-@", str(CORES)]
    with path.open("wb") as file, subprocess.Popen(command, 2**20, stdin=subprocess.PIPE, stdout=file) as bgzip:
        bgzip.stdin.write(
            f'##fileformat=VCFv4.2\n##contig=<ID=1>\n##FILTER=<ID=Low,Description="">\n'
            f'##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
            f'##INFO=<ID=CSQ,Number=.,Type=String,Description="Consequence annotations from Ensembl VEP. Format: '
            f'{FIELDS}">\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{names}\n'.encode()
        )
        for index, (kind, pick, size, passing) in enumerate(rng.random((variants, 4)).tolist()):
            # Half of the variants are singletons, and one in eight is common.
            copies = min(int(size**-1.25), SAMPLES)
            calls = bytearray(nobody)
            for at in rng.integers(0, SAMPLES, copies).tolist():
                calls[4 * at + 1 : 4 * at + 4] = b"1/1" if copies > at else b"0/1"
            kinds, gene = SCORING if kind < CODING else SILENT, index * GENES // variants
            frequency = f"{copies / (2 * SAMPLES) * pick * 2:.3g}" if pick > 0.3 or copies > 1 else ""
            entries = ",".join(
                f"T|{kinds[int(pick * 1e4) % len(kinds)] if number < 3 else SILENT[1]}|G{gene}|ENSG{gene:011}|"
                f"Transcript|ENST{gene:010}{number}|protein_coding|3/9||ENST{gene:010}{number}.1:c.{index % 999}C>T|"
                f"||||||||1||HGNC|HGNC:{gene}|{'YES' * (number == 1)}|{frequency}"
                for number in range(TRANSCRIPTS)
            )
            start = f"1\t{100 * index + 1}\t.\tC\tT\t90\t{'PASS' if passing > 0.05 else 'Low'}\tCSQ={entries}\tGT"
            bgzip.stdin.write(start.encode() + calls)


def ours(path):
    from omicast.cohort.schema import Cohort
    from omicast.ingest.vcf.scores import score_genes

    cohort = Cohort(layers={"variants": {"vcf": [path]}})

    def scores():
        table = score_genes(cohort, "variants", [path], path.with_suffix(".variants.tsv"))
        return table.ids, table.features, table.values

    return scores


def peer(path):
    import pandas as pd

    def scores():
        # split-vep drops what cannot score, so that query sees as little as it can. They run side by side.
        wanted = 'FILTER="PASS" && CANONICAL="YES" && IMPACT!="MODIFIER" && Consequence!="synonymous_variant"'
        split = ["bcftools", "+split-vep", "-d", "-s", "all:synonymous+", "-Ou", path]
        split += ["-c", "SYMBOL,IMPACT,Consequence,CANONICAL,gnomAD_AF:Float"]
        split += ["-i", f'{wanted} && (gnomAD_AF="." || gnomAD_AF<0.01)']
        query = ["bcftools", "query", "-i", 'GT="alt"', "-f", "[%SYMBOL\t%IMPACT\t%SAMPLE\t%GT\n]"]
        with (
            subprocess.Popen(split, stdout=subprocess.PIPE) as first,
            subprocess.Popen(query, stdin=first.stdout, stdout=subprocess.PIPE) as second,
        ):
            calls = pd.read_csv(second.stdout, sep="\t", names=["gene", "impact", "sample", "gt"], dtype="category")
        copies = calls["gt"].map(lambda call: call.count("1")).astype(int)
        calls["score"] = calls["impact"].map({"HIGH": 5, "MODERATE": 3, "LOW": 2}).astype(int) * copies
        table = calls.groupby(["sample", "gene"], observed=True)["score"].sum().unstack(fill_value=0)
        return list(table.index), list(table.columns), table.to_numpy()

    return scores


def compare(bench: Bench) -> Comparison:
    import pandas as pd

    bench.need("bgzip", "bcftools")
    write_vcf(path := bench.folder / "annotated.vcf.gz", bench.size(1_000_000, 2000))
    own, theirs = bench.time(ours, path, runs=2), bench.time_peer(peer, path, runs=1)
    scores, expected = (pd.DataFrame(values, ids, genes) for ids, genes, values in (own.answer, theirs.answer))
    same = not scores.sub(expected, fill_value=0).fillna(0).to_numpy().any()
    return Comparison(own, theirs, same, f"{'The same' if same else 'Other'} scores for {scores.shape[1]:,} genes")
