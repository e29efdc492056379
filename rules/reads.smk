rule count_reads:
    """Read a lane to its end, since the aligners take a truncated file for a short one."""
    input:
        lambda w: job.lane(w).files,
    output:
        READS / "lanes" / "{sample}.{lane}.reads",
    log:
        READ_LOGS / "{sample}.{lane}.count.log",
    priority: 5
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=job.need(1000),
        runtime=job.minutes(10, reads=1),
    params:
        id=lambda w: job.sample(w).id,
    shell:
        with_log("""
        refuse() {{ echo "omicast: error: sample" {params.id:q}": $1. Copy the lane's files again."; exit 2; }}
        for file in {input:q}; do
            lines=$(gzip -cdf <"$file" | {{ grep -c '' || true; }}) || refuse "$file is truncated or corrupt"
            [ $((lines % 4)) -le 1 ] || refuse "$file ends inside a read"
            [ "${{reads:=$((lines / 4))}}" = $((lines / 4)) ] || refuse "$file has $((lines / 4)) reads, its mate $reads"
        done
        echo "$reads" >{output:q}
        """)


rule fastqc:
    """Run FastQC on a sample's raw reads."""
    input:
        lambda w: job.layer(w).counted(w.sample),
    output:
        directory(READ_QC / "{layer}-{sample}.fastqc"),
    log:
        READ_LOGS / "{sample}.fastqc.log",
    conda:
        "../envs/fastqc.yaml"
    threads: job.threads(2)
    resources:
        mem_mb=job.need(1500),
        runtime=job.minutes(15, reads=2),
    params:
        names=lambda w: commands.fastqc_names(job.layer(w), w.sample),
        extra=job.extra("fastqc"),
    shell:
        with_log("""
        set -- {params.names:q}
        while [ $# -gt 0 ]; do ln -s "$1" "$tmp/$2" && shift 2; done
        mkdir -p {output:q}
        fastqc --threads {threads} --dir "$tmp" --outdir {output:q} {params.extra:q} "$tmp"/*.fastq*
        """)


rule kallisto:
    """Quantify a sample's transcripts, from all its lanes."""
    input:
        ancient(job.made("kallisto")),
        lambda w: job.layer(w).counted(w.sample),
        reads=lambda w: job.sample(w).files,
    output:
        abundance=READS / "kallisto" / "{sample}" / "abundance.tsv",
        info=READS / "kallisto" / "{sample}" / "run_info.json",
        report=READ_QC / "{layer}-{sample}.kallisto.log",
    log:
        READ_LOGS / "{sample}.kallisto.log",
    conda:
        "../envs/kallisto.yaml"
    threads: job.threads(8)
    resources:
        mem_mb=job.need(2000, genome=2000),
        runtime=job.minutes(20, reads=4),
    params:
        quant=lambda w: commands.kallisto_arguments(job.layer(w), w.sample),
    shell:
        with_log("""
        # kallisto reports a failure where no read maps. Such a sample is flagged, and must not stop the cohort.
        kallisto quant --plaintext -t {threads} -o "$(dirname {output.info:q})" {params.quant:q} {input.reads:q} ||
            grep -q '"n_pseudoaligned": 0,' {output.info:q}
        cp {log:q} {output.report:q}
        """)


rule alignment_quality:
    """Count a sample's mapped and duplicate reads, and its coverage of the targets."""
    input:
        ancient(job.made("genome", "intervals")),
        unpack(lambda w: job.layer(w).alignment(w.sample)),
    output:
        stats=READ_QC / "{layer}-{sample}.stats",
        summary=READ_QC / "{layer}-{sample}.mosdepth.summary.txt",
        depths=READ_QC / "{layer}-{sample}.mosdepth.region.dist.txt",
    log:
        READ_LOGS / "{sample}.quality.log",
    conda:
        "../envs/mosdepth.yaml"
    threads: job.threads(3)
    resources:
        mem_mb=job.need(1000, genome=1500),
        runtime=job.minutes(15, reads=2),
    params:
        fasta=job.path("genome"),
        intervals=job.path("intervals"),
        extra=job.extra("mosdepth"),
    shell:
        with_log("""
        samtools stats -@ $(({threads} - 1)) --reference {params.fasta:q} {input.alignment:q} >{output.stats:q}
        mosdepth -t $(({threads} - 1)) --no-per-base --fasta {params.fasta:q} --by {params.intervals:q}/targets.bed \
            {params.extra:q} "$tmp/depth" {input.alignment:q}
        cp "$tmp/depth.mosdepth.summary.txt" {output.summary:q}
        cp "$tmp/depth.mosdepth.region.dist.txt" {output.depths:q}
        """)


rule sample_quality:
    """Put a layer's mapping and coverage in one table, and flag the samples that fail."""
    input:
        lambda w: [path for sample in job.layer(w).samples for path in job.layer(w).measures(sample)],
    output:
        table=RESULTS / "qc" / "{layer}.samples.tsv",
        flags=READ_QC / "flags_mqc.json",
    log:
        READ_LOGS / "sample_quality.log",
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=job.need(1000),
        runtime=job.minutes(10, samples=0.01),
    params:
        layer=lambda w: job.layer(w).spec.model_dump_json(include={"dna_reads", "rna_reads", "min_depth", "min_mapped"}),
        ids=lambda w: {key: sample.id for key, sample in job.layer(w).samples.items()},
        source=source_digest("reads/sample_quality.py"),
    script:
        "../scripts/reads/sample_quality.py"


rule multiqc:
    """Gather the reports of all tools and samples in one page."""
    input:
        reports=lambda w: [path for layer in plan(w).sequenced.values() for path in layer.reports],
        settings=WORKFLOW / "resources" / "report" / "multiqc.yaml",
    output:
        page=RESULTS / "qc" / "multiqc.html",
        tables=directory(RESULTS / "qc" / "multiqc_data"),
    log:
        LOGS / "multiqc.log",
    conda:
        "../envs/multiqc.yaml"
    resources:
        mem_mb=lambda w, input, attempt: attempt * (2000 + 3 * len(input)),
        runtime=lambda w, input, attempt: attempt * (20 + len(input) // 100),
    params:
        extra=lambda w: next(iter(plan(w).sequenced.values())).extra("multiqc"),
    shell:
        with_log("""
        printf '%s\\n' {input.reports:q} >"$tmp/reports"
        multiqc --force --config {input.settings:q} --title {wildcards.cohort:q} --filename multiqc.html \
            --outdir "$(dirname {output.page:q})" {params.extra:q} --file-list "$tmp/reports"
        """)


rule read_figures:
    """Draw each sample's mapping and coverage."""
    input:
        lambda w: plan(w).read_quality,
    output:
        directory(RESULTS / "reads" / "figures"),
    log:
        LOGS / "read_figures.log",
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=memory(1000, 10),
        runtime=minutes(10),
    params:
        source=source_digest("reads/figures.py"),
    script:
        "../scripts/reads/figures.py"
