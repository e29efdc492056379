"""Whole commands from FASTQ to an annotated cohort VCF, against the same ones in turn, each with both cores.

Both sides start from the same simulated reads of four people, at 30x, and an unindexed genome. omicast's time includes
its start, its checks of the inputs, and reading each FASTQ to its end.
"""

import os

from benchmarks.speed.harness import CORES, OMICAST, Bench, Comparison, call, printed

GENES = {"gatk": 100, "bcftools": 1500}
ALIGN = r"""
cp ../genome.fa . && samtools faidx genome.fa && samtools dict -o genome.dict genome.fa && bwa index genome.fa
sed 's/^[12]/chr&/' ../population.vcf | bgzip >known.vcf.gz && tabix known.vcf.gz
tail -n +2 ../dna.tsv | while read sample r1 r2; do
    fastp -i ../$r1 -I ../$r2 --stdout -w $cores |
        bwa mem -t $cores -K 100000000 -Y -p -R "@RG\tID:$r1\tSM:$sample\tLB:$sample\tPL:ILLUMINA" genome.fa - |
        samtools fixmate -m -u - - | samtools sort -l 1 -@ $cores -o $r1.lane.bam
done
samples=$(tail -n +2 ../samples.tsv | cut -f 1)
for s in $samples; do
    samtools merge -u -o - $s.*.lane.bam | samtools markdup -@ $cores - $s.bam && samtools index $s.bam
done
"""
CALL = {
    "gatk": r"""
for s in $samples; do
    gatk BaseRecalibrator -R genome.fa -I $s.bam --known-sites known.vcf.gz -O $s.table
    gatk ApplyBQSR -R genome.fa -I $s.bam --bqsr-recal-file $s.table -O $s.bqsr.bam
    gatk HaplotypeCaller -R genome.fa -I $s.bqsr.bam -ERC GVCF --native-pair-hmm-threads $cores -O $s.g.vcf.gz
done
gatk GenomicsDBImport -L chr1 -L chr2 $(printf -- '-V %s ' *.g.vcf.gz) --genomicsdb-workspace-path database
gatk GenotypeGVCFs -R genome.fa -V gendb://database -O joint.vcf.gz
""",
    "bcftools": r"""
for s in $samples; do
    bcftools mpileup -Ou -f genome.fa -a FORMAT/AD,FORMAT/DP $s.bam | bcftools call -m --gvcf 1,10,20 -Oz -o $s.g.vcf.gz
    bcftools index $s.g.vcf.gz
done
bcftools merge --gvcf genome.fa -m both -Ou *.g.vcf.gz | bcftools view -i 'GT="alt"' -Oz -o joint.vcf.gz
""",
}
FINISH = r"""
bcftools norm -f genome.fa -m -any -Ou joint.vcf.gz | bcftools filter -s Fails -e "$filter" -Ou |
    bcftools csq -l -f genome.fa -g ../genes.ensembl.gff3 -Oz -o cohort.vcf.gz
bcftools index -t cohort.vcf.gz
"""


def ours(folder, *words):
    return lambda: call(OMICAST, "run", *words, "--cores", CORES, cwd=folder, env=os.environ | {"OMICAST_CACHE": ""})


def by_hand(folder, script, expression):
    variables = os.environ | {"cores": str(CORES), "filter": expression}
    return lambda: call("bash", "-eo", "pipefail", "-c", script, cwd=folder, env=variables)


def calls(vcf):
    query = ["-i", 'FILTER="PASS" && GT="alt"', "-f", "[%CHROM:%POS:%ALT:%SAMPLE\n]"]
    return set(printed("bcftools", "query", *query, vcf).split())


def compare(caller: str, bench: Bench) -> Comparison:
    from omicast.ingest.reference.annotation import write_gff
    from omicast.simulate.reads import write_read_cohort
    from omicast.workflow.commands import FILTERS

    bench.need("fastp", "bwa", "samtools", "bgzip", "tabix", "bcftools", caller)
    folder, tools = bench.folder / caller, {"aligner": "bwa", "caller": caller, "annotator": "bcftools"}
    keys = {"layers": {"variants": {"dna_reads": "dna.tsv"}}, "tools": tools, "outcomes": {}, "methods": None}
    cohort = write_read_cohort(folder, people=bench.size(4, 2), genes=bench.size(GENES[caller], 10), depth=30, **keys)
    write_gff(folder / "genes.gff3", ["chr1", "chr2"], folder / "genes.ensembl.gff3")
    (folder / "by_hand").mkdir()
    vcf, expression = "results/sequenced/layers/variants.vcf.gz", FILTERS["hard" if caller == "gatk" else "quality"][-1]
    own = bench.time(ours, folder, cohort.name, vcf, runs=1)
    peer = bench.time(by_hand, folder / "by_hand", ALIGN + CALL[caller] + FINISH, expression, runs=1)
    mine, theirs = calls(folder / vcf), calls(folder / "by_hand/cohort.vcf.gz")
    both, one = len(mine & theirs), len(mine ^ theirs)
    genome = f"{(folder / 'genome.fa').stat().st_size / 1e6:.2g} Mb"
    return Comparison(own, peer, one < 0.01 * both, f"{both:,} calls in both, {one} in one; {genome}; whole commands")
