from omicast.workflow import commands
from omicast.workflow.commands import with_java, with_log
from omicast.workflow.sequencing_jobs import Jobs

# This file is the first to be included, and the other rules for reads use these too.
job = Jobs(plan)
READS = RESULTS / "reads" / "{layer}"
READ_QC = RESULTS / "qc" / "reads" / "{layer}"
READ_LOGS = LOGS / "reads" / "{layer}"


wildcard_constraints:
    sample=r"[\w-]+",
    lane=r"[\w-]+",


rule align:
    """Trim a lane's reads, align them and sort them, without a file in between."""
    input:
        ancient(job.made("aligner")),
        READS / "lanes" / "{sample}.{lane}.reads",
        lambda w: job.lane(w).files,
    output:
        bam=temp(READS / "work" / "{sample}.{lane}.aligned.bam"),
        trimming=READ_QC / "{layer}-{sample}.{lane}.fastp.json",
    log:
        READ_LOGS / "{sample}.{lane}.align.log",
    # A lane that starts last would leave its sample's chain of jobs to run alone at the end.
    priority: 5
    conda:
        lambda w: f"../envs/{job.layer(w).tools.aligner}.yaml"
    threads: job.threads(16)
    resources:
        mem_mb=job.need(6000, index=1500),
        runtime=job.minutes(30, reads=12),
    params:
        aligner=lambda w: job.layer(w).tools.aligner,
        fastp=lambda w: commands.fastp_arguments(job.layer(w), w.sample, w.lane),
        mem=lambda w: commands.aligner_arguments(job.layer(w), w.sample, w.lane),
    shell:
        with_log("""
        rm -f {output.bam:q}.tmp.*
        fastp {params.fastp:q} --stdout --thread $((({threads} + 3) / 4)) --json {output.trimming:q} --html "$tmp/html" |
            {params.aligner} mem -t {threads} {params.mem:q} /dev/stdin |
            samtools fixmate -m -u - - |
            samtools sort -l 1 -@ $(({threads} / 4)) -T {output.bam:q}.tmp -o {output.bam:q}
        """)


rule sort_alignment:
    """Give a BAM or CRAM that is not ready for calling its read group, mate scores and order."""
    input:
        ancient(job.made("genome")),
        given=lambda w: job.lane(w).files,
    output:
        temp(READS / "work" / "{sample}.{lane}.sorted.bam"),
    log:
        READ_LOGS / "{sample}.{lane}.sort.log",
    conda:
        "../envs/samtools.yaml"
    threads: job.threads(4)
    resources:
        mem_mb=job.need(6000, genome=1000),
        runtime=job.minutes(30, reads=6),
    params:
        fasta=job.path("genome"),
        group=lambda w: job.lane(w).read_group(w.sample),
    shell:
        with_log("""
        rm -f {output:q}.tmp.*
        samtools collate -O -u --reference {params.fasta:q} {input.given:q} {output:q}.tmp.names |
            samtools fixmate -m -u - - |
            samtools addreplacerg -u -w -m overwrite_all -r {params.group:q} -o - - |
            samtools sort -l 1 -@ $(({threads} - 1)) -T {output:q}.tmp -o {output:q}
        """)


rule mark_duplicates:
    """Merge a sample's lanes and mark the duplicates among them."""
    input:
        lambda w: job.layer(w).lanes(w.sample),
    output:
        bam=temp(READS / "work" / "{sample}.bam"),
        index=temp(READS / "work" / "{sample}.bam.bai"),
        counts=READ_QC / "{layer}-{sample}.markdup.txt",
    log:
        READ_LOGS / "{sample}.duplicates.log",
    conda:
        "../envs/samtools.yaml"
    threads: job.threads(4)
    resources:
        mem_mb=job.need(2000, reads=60),
        runtime=job.minutes(20, reads=3),
    params:
        extra=job.extra("markdup"),
    shell:
        with_log("""
        samtools merge -u -p -o - {input:q} |
            samtools markdup -@ $(({threads} - 1)) -T "$tmp/marks" -f {output.counts:q} \
                {params.extra:q} - {output.bam:q}
        samtools index -@ $(({threads} - 1)) {output.bam:q}
        """)


rule recalibrate_bases:
    """Learn each read group's errors away from the known sites, and correct its base qualities."""
    input:
        ancient(job.made("genome", "intervals", "known_sites")),
        bam=READS / "work" / "{sample}.bam",
        index=READS / "work" / "{sample}.bam.bai",
    output:
        bam=READS / "alignments" / "{sample}.bqsr.bam",
        index=READS / "alignments" / "{sample}.bqsr.bai",
        table=READ_QC / "{layer}-{sample}.bqsr.table",
    log:
        READ_LOGS / "{sample}.bqsr.log",
    conda:
        "../envs/gatk.yaml"
    resources:
        mem_mb=job.need(3000, genome=1000),
        runtime=job.minutes(30, reads=12),
    params:
        fasta=job.path("genome"),
        intervals=job.path("intervals"),
        known=lambda w: commands.each("--known-sites", plan(w).reference.paths("known_sites")),
        learn=job.extra("BaseRecalibrator"),
        apply=job.extra("ApplyBQSR"),
    shell:
        with_java("""
        gatk --java-options "$java" BaseRecalibrator --tmp-dir "$tmp" -R {params.fasta:q} -I {input.bam:q} \
            -L {params.intervals:q}/called.bed {params.known:q} -O {output.table:q} {params.learn:q}
        gatk --java-options "$java" ApplyBQSR --tmp-dir "$tmp" -R {params.fasta:q} -I {input.bam:q} \
            --bqsr-recal-file {output.table:q} -O {output.bam:q} {params.apply:q}
        """)


rule keep_alignment:
    """Keep an alignment that is not recalibrated."""
    input:
        bam=READS / "work" / "{sample}.bam",
        index=READS / "work" / "{sample}.bam.bai",
    output:
        bam=READS / "alignments" / "{sample}.bam",
        index=READS / "alignments" / "{sample}.bam.bai",
    log:
        READ_LOGS / "{sample}.keep.log",
    conda:
        "../envs/samtools.yaml"
    resources:
        mem_mb=job.need(1000),
        runtime=job.minutes(10, reads=0.5),
    shell:
        with_log("""
        ln -f {input.bam:q} {output.bam:q} || cp {input.bam:q} {output.bam:q}
        cp {input.index:q} {output.index:q}
        """)


rule index_alignment:
    """Index a BAM or CRAM that is ready for calling, beside a link to it."""
    input:
        ancient(job.made("genome")),
        given=lambda w: job.sample(w).files,
    output:
        link=READS / "alignments" / "{sample}.given.{kind}am",
        index=READS / "alignments" / "{sample}.given.{kind}am.{kind}ai",
    log:
        READ_LOGS / "{sample}.index_{kind}am.log",
    wildcard_constraints:
        kind="b|cr",
    conda:
        "../envs/samtools.yaml"
    threads: job.threads(4)
    resources:
        mem_mb=job.need(1000),
        runtime=job.minutes(15, reads=0.5),
    params:
        fasta=job.path("genome"),
    shell:
        with_log("""
        samtools view -H {input.given:q} | sed -n 's/^@SQ\\tSN:\\([^\\t]*\\)\\tLN:\\([0-9]*\\).*/\\1\\t\\2/p' >"$tmp/contigs"
        cut -f 1,2 {params.fasta:q}.fai >"$tmp/genome"
        grep -qFxf "$tmp/genome" "$tmp/contigs" || {{ echo {input.given:q} is aligned to another genome.; exit 1; }}
        ln -s {input.given:q} {output.link:q}
        samtools index -@ $(({threads} - 1)) {output.link:q} {output.index:q}
        """)
