rule haplotype_caller:
    """Call one sample to a GVCF, with a GATK for each part of the genome."""
    input:
        ancient(job.made("genome", "intervals")),
        unpack(lambda w: job.layer(w).alignment(w.sample)),
    output:
        vcf=READS / "gatk" / "{sample}.g.vcf.gz",
        tbi=READS / "gatk" / "{sample}.g.vcf.gz.tbi",
    log:
        READ_LOGS / "{sample}.haplotype_caller.log",
    conda:
        "../envs/gatk.yaml"
    threads: job.scattered
    resources:
        mem_mb=job.need(0, scattered=4000),
        runtime=job.minutes(40, reads=8),
    params:
        fasta=job.path("genome"),
        intervals=job.path("intervals"),
        parts=lambda w: plan(w).reference.parts,
        extra=job.extra("HaplotypeCaller"),
    shell:
        with_java("""
        call() {{
            gatk --java-options "$java" HaplotypeCaller --tmp-dir "$tmp" -R {params.fasta:q} -I {input.alignment:q} \
                -L {params.intervals:q}/$1.bed -ERC GVCF --native-pair-hmm-threads 1 -O "$2" {params.extra:q}
        }}
        export -f call
        if [ {params.parts} = 1 ]; then
            call 1 {output.vcf:q}
        else
            seq {params.parts} | xargs -P {threads} -n 1 bash -c 'call $0 "$tmp/$0.g.vcf.gz"'
            find "$tmp" -name '*.g.vcf.gz' >"$tmp/parts.list"
            gatk --java-options "$java" MergeVcfs --TMP_DIR "$tmp" -I "$tmp/parts.list" -O {output.vcf:q}
        fi
        """)


rule list_gvcfs:
    """Wait for every sample. If each part of the genome did so itself, planning would take quadratic time."""
    input:
        gvcfs=lambda w: job.layer(w).gvcfs,
        indexes=lambda w: [f"{path}.tbi" for path in job.layer(w).gvcfs],
    output:
        temp(READS / "work" / "gvcfs.txt"),
    log:
        READ_LOGS / "list_gvcfs.log",
    conda:
        "../envs/bcftools.yaml"
    resources:
        mem_mb=job.need(1000),
        runtime=job.minutes(10),
    shell:
        with_log("""
        printf '%s\\n' {input.gvcfs:q} >{output:q}
        """)


rule genotype_gvcfs:
    """Genotype all samples together, in one part of the genome."""
    input:
        ancient(job.made("genome")),
        ancient(job.joint_parts),
        gvcfs=READS / "work" / "gvcfs.txt",
    output:
        vcf=temp(READS / "work" / "{part}.gatk.vcf.gz"),
        tbi=temp(READS / "work" / "{part}.gatk.vcf.gz.tbi"),
    log:
        READ_LOGS / "{part}.genotype.log",
    conda:
        "../envs/gatk.yaml"
    resources:
        mem_mb=job.need(4000, genome=1500, samples=20),
        runtime=job.minutes(40, calls=30),
    params:
        fasta=job.path("genome"),
        intervals=lambda w: str(job.layer(w).intervals.path),
        load=lambda w: commands.import_arguments(job.layer(w)),
        genotype=job.extra("GenotypeGVCFs"),
    shell:
        with_java("""
        while IFS= read -r gvcf; do
            sample=$(basename "$gvcf" .g.vcf.gz)
            ln -s "$(realpath "$gvcf")"{{,.tbi}} "$tmp"
            printf '%s\\t%s\\n' "$sample" "$tmp/$sample.g.vcf.gz"
        done <{input.gvcfs:q} >"$tmp/samples.tsv"
        part=(--tmp-dir "$tmp" -L {params.intervals:q}/{wildcards.part}.bed --merge-input-intervals)
        gatk --java-options "$java" GenomicsDBImport "${{part[@]}}" --sample-name-map "$tmp/samples.tsv" \
            --genomicsdb-workspace-path "$tmp/database" {params.load:q}
        gatk --java-options "$java" GenotypeGVCFs "${{part[@]}}" -R {params.fasta:q} -V "gendb://$tmp/database" \
            --only-output-calls-starting-in-intervals -O {output.vcf:q} {params.genotype:q}
        """)


rule bcftools_call:
    """Call one sample to a GVCF with bcftools."""
    input:
        ancient(job.made("genome", "intervals")),
        unpack(lambda w: job.layer(w).alignment(w.sample)),
    output:
        vcf=READS / "bcftools" / "{sample}.g.vcf.gz",
        tbi=READS / "bcftools" / "{sample}.g.vcf.gz.tbi",
    log:
        READ_LOGS / "{sample}.bcftools_call.log",
    conda:
        "../envs/bcftools.yaml"
    threads: job.scattered
    resources:
        mem_mb=job.need(1000, scattered=1000),
        runtime=job.minutes(20, reads=3),
    params:
        fasta=job.path("genome"),
        intervals=job.path("intervals"),
        parts=lambda w: plan(w).reference.parts,
        mpileup=job.extra("mpileup"),
        call=job.extra("call"),
    shell:
        with_log("""
        echo {wildcards.sample} >"$tmp/name"
        call() {{
            bcftools mpileup -Ou -f {params.fasta:q} -R {params.intervals:q}/$1.bed --ignore-RG -a FORMAT/AD,FORMAT/DP \
                {params.mpileup:q} {input.alignment:q} |
                bcftools call -m --gvcf 1,10,20 -Ob -o "$tmp/$1.bcf" {params.call:q}
        }}
        export -f call
        seq {params.parts} | xargs -P {threads} -n 1 bash -o pipefail -c 'call $0'
        bcftools concat -Oz -o "$tmp/all.vcf.gz" "$tmp"/{{1..{params.parts}}}.bcf
        bcftools reheader -s "$tmp/name" -o {output.vcf:q} "$tmp/all.vcf.gz"
        bcftools index -t {output.vcf:q}
        """)


rule merge_gvcfs:
    """Put all samples' calls side by side, in one part of the genome."""
    input:
        ancient(job.made("genome")),
        ancient(job.joint_parts),
        gvcfs=READS / "work" / "gvcfs.txt",
    output:
        vcf=temp(READS / "work" / "{part}.bcftools.vcf.gz"),
        tbi=temp(READS / "work" / "{part}.bcftools.vcf.gz.tbi"),
    log:
        READ_LOGS / "{part}.merge.log",
    conda:
        "../envs/bcftools.yaml"
    resources:
        mem_mb=job.need(1000, samples=15),
        runtime=job.minutes(20, calls=8),
    params:
        fasta=job.path("genome"),
        intervals=lambda w: str(job.layer(w).intervals.path),
        samples=lambda w: len(job.layer(w).samples),
    shell:
        with_log("""
        ulimit -n "$(ulimit -Hn)"
        bed={params.intervals:q}/{wildcards.part}.bed
        mapfile -t gvcfs <{input.gvcfs:q}
        join=(merge --gvcf {params.fasta:q} -m both)
        [ {params.samples} -gt 1 ] || join=(view)
        bcftools "${{join[@]}}" -R "$bed" -Ou "${{gvcfs[@]}}" |
            bcftools view -T "$bed" -i 'GT = "alt"' -Oz -o {output.vcf:q}
        bcftools index -t {output.vcf:q}
        """)
