rule variant_sites:
    """Gather the cohort's variants without their genotypes."""
    input:
        lambda w: [job.layer(w).genotyped(part)["calls"] for part in job.layer(w).parts],
    output:
        vcf=temp(READS / "work" / "sites.vcf.gz"),
        tbi=temp(READS / "work" / "sites.vcf.gz.tbi"),
    log:
        READ_LOGS / "sites.log",
    conda:
        "../envs/bcftools.yaml"
    resources:
        mem_mb=job.need(1000),
        runtime=job.minutes(20, calls=0.3),
    shell:
        with_log("""
        bcftools concat -Ou {input:q} | bcftools view -G -Oz -o {output.vcf:q}
        bcftools index -t {output.vcf:q}
        """)


rule learn_vqsr:
    """Learn from the training sets what true SNPs, or true indels, look like."""
    input:
        ancient(lambda w: plan(w).reference.marks("genome", *commands.TRAINING[w.mode])),
        sites=rules.variant_sites.output.vcf,
        tbi=rules.variant_sites.output.tbi,
    output:
        recal=temp(READS / "work" / "{mode}.recal"),
        index=temp(READS / "work" / "{mode}.recal.idx"),
        tranches=READ_QC / "{mode}.tranches",
    log:
        READ_LOGS / "vqsr_{mode}.log",
    conda:
        "../envs/gatk.yaml"
    resources:
        mem_mb=job.need(4000, genome=4000, calls=20),
        runtime=job.minutes(60, genome=30, calls=0.3),
    params:
        fasta=job.path("genome"),
        model=lambda w: commands.recalibration_arguments(job.layer(w), w.mode),
    shell:
        with_java("""
        gatk --java-options "$java" VariantRecalibrator --tmp-dir "$tmp" -R {params.fasta:q} -V {input.sites:q} \
            -mode {wildcards.mode} -tranche 100 -tranche 99.9 -tranche 99.7 -tranche 99.5 -tranche 99 -tranche 90 \
            --trust-all-polymorphic -O {output.recal:q} --tranches-file {output.tranches:q} {params.model:q}
        """)


rule apply_vqsr:
    """Filter one part of the genome by both models."""
    input:
        unpack(lambda w: job.layer(w).genotyped(w.part)),
        snps=READS / "work" / "SNP.recal",
        indels=READS / "work" / "INDEL.recal",
        indexes=[READS / "work" / "SNP.recal.idx", READS / "work" / "INDEL.recal.idx"],
        snp_levels=READ_QC / "SNP.tranches",
        indel_levels=READ_QC / "INDEL.tranches",
    output:
        vcf=temp(READS / "work" / "{part}.vqsr.vcf.gz"),
        tbi=temp(READS / "work" / "{part}.vqsr.vcf.gz.tbi"),
    log:
        READ_LOGS / "{part}.vqsr.log",
    conda:
        "../envs/gatk.yaml"
    resources:
        mem_mb=job.need(4000, samples=4),
        runtime=job.minutes(20, calls=2),
    params:
        level=lambda w: commands.sensitivity_arguments(job.layer(w)),
    shell:
        with_java("""
        gatk --java-options "$java" ApplyVQSR --tmp-dir "$tmp" -mode INDEL -V {input.calls:q} \
            --recal-file {input.indels:q} --tranches-file {input.indel_levels:q} -O "$tmp/half.vcf.gz" {params.level:q}
        gatk --java-options "$java" ApplyVQSR --tmp-dir "$tmp" -mode SNP -V "$tmp/half.vcf.gz" \
            --recal-file {input.snps:q} --tranches-file {input.snp_levels:q} -O {output.vcf:q} {params.level:q}
        """)


rule normalise_calls:
    """Give each allele a record of its own, shift indels to the left, and mark the calls that fail."""
    input:
        ancient(job.made("genome")),
        unpack(lambda w: job.layer(w).genotyped(w.part, filtered=True)),
    output:
        vcf=temp(READS / "work" / "{part}.normal.vcf.gz"),
        tbi=temp(READS / "work" / "{part}.normal.vcf.gz.tbi"),
    log:
        READ_LOGS / "{part}.normalise.log",
    conda:
        "../envs/bcftools.yaml"
    resources:
        mem_mb=job.need(2000),
        runtime=job.minutes(20, calls=1),
    params:
        fasta=job.path("genome"),
        filter=lambda w: commands.FILTERS[job.layer(w).filter],
    shell:
        with_log("""
        bcftools norm -f {params.fasta:q} -m -any -c w -Ou {input.calls:q} |
            bcftools view -i 'ALT != "*" && GT = "alt"' -Ou |
            bcftools filter -m + {params.filter:q} -Oz -o {output.vcf:q}
        bcftools index -t {output.vcf:q}
        """)


rule match_calls:
    """Give a VCF that is to be annotated the genome's contig names, and check its build."""
    input:
        ancient(job.made("genome")),
        calls=lambda w: job.layer(w).spec.vcf[int(w.number) - 1],
    output:
        vcf=temp(READS / "work" / "given{number}.matched.vcf.gz"),
        tbi=temp(READS / "work" / "given{number}.matched.vcf.gz.tbi"),
    log:
        READ_LOGS / "given{number}.match.log",
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=job.need(1000),
        runtime=job.minutes(20, calls=1),
    params:
        fasta=job.path("genome"),
    script:
        "../scripts/reads/match_calls.py"


use rule normalise_calls as normalise_given with:
    input:
        ancient(job.made("genome")),
        calls=rules.match_calls.output.vcf,
        tbi=rules.match_calls.output.tbi,
    output:
        vcf=temp(READS / "work" / "given{number}.split.vcf.gz"),
        tbi=temp(READS / "work" / "given{number}.split.vcf.gz.tbi"),
    log:
        READ_LOGS / "given{number}.normalise.log",
    params:
        fasta=job.path("genome"),
        filter=["-s", "LowQual", "-e", "QUAL < 0"],  # No call is below that: the caller's own filters stand.


rule annotate:
    """Predict consequences. The annotator sees only the sites, since genotypes would slow it tenfold."""
    input:
        ancient(lambda w: plan(w).reference.marks(*commands.annotator_needs(job.layer(w)))),
        calls=rules.normalise_calls.output.vcf,
        tbi=rules.normalise_calls.output.tbi,
    output:
        vcf=temp(READS / "work" / "{part}.annotated.vcf.gz"),
        tbi=temp(READS / "work" / "{part}.annotated.vcf.gz.tbi"),
    log:
        READ_LOGS / "{part}.annotate.log",
    conda:
        lambda w: f"../envs/{job.layer(w).tools.annotator}.yaml"
    threads: lambda w: 4 if job.layer(w).tools.annotator == "vep" and plan(w).reference.gigabases > 0.01 else 1
    resources:
        mem_mb=job.need(2000, genome=3000),
        runtime=job.minutes(30, genome=30, calls=3),
    params:
        annotator=lambda w: commands.annotator_command(job.layer(w)),
        tag=lambda w: "CSQ" if job.layer(w).tools.annotator == "vep" else "BCSQ",
    shell:
        with_log("""
        if [ "$(bcftools index -n {input.calls:q})" = 0 ]; then
            cp {input.calls:q} {output.vcf:q}
        else
            forks=()
            [ {threads} = 1 ] || forks=(--fork {threads})
            bcftools view -G {input.calls:q} | {params.annotator:q} "${{forks[@]}}" |
                bcftools view -Oz -o "$tmp/sites.vcf.gz"
            bcftools index -t "$tmp/sites.vcf.gz"
            bcftools annotate -a "$tmp/sites.vcf.gz" -c INFO/{params.tag} -Oz -o {output.vcf:q} {input.calls:q}
        fi
        bcftools index -t {output.vcf:q}
        """)


use rule annotate as annotate_given with:
    input:
        ancient(lambda w: plan(w).reference.marks(*commands.annotator_needs(job.layer(w)))),
        calls=rules.normalise_given.output.vcf,
        tbi=rules.normalise_given.output.tbi,
    output:
        vcf=RESULTS / "layers" / "{layer}.annotated" / "{number}.vcf.gz",
        tbi=RESULTS / "layers" / "{layer}.annotated" / "{number}.vcf.gz.tbi",
    log:
        READ_LOGS / "given{number}.annotate.log",


rule cohort_vcf:
    """Join the parts, and give the samples their own ids."""
    input:
        parts=lambda w: job.layer(w).finished("vcf.gz"),
        indexes=lambda w: job.layer(w).finished("vcf.gz.tbi"),
    output:
        vcf=RESULTS / "layers" / "{layer}.vcf.gz",
        tbi=RESULTS / "layers" / "{layer}.vcf.gz.tbi",
        counts=READ_QC / "{layer}-cohort.bcftools.txt",
    log:
        READ_LOGS / "cohort_vcf.log",
    conda:
        "../envs/bcftools.yaml"
    threads: 4
    resources:
        mem_mb=job.need(2000),
        runtime=job.minutes(20, calls=0.6),
    params:
        names=lambda w: commands.sample_names(job.layer(w)),
    shell:
        with_log("""
        printf '%s\\n' {params.names:q} >"$tmp/names"
        bcftools concat --allow-overlaps {input.parts:q} | bcftools reheader -s "$tmp/names" |
            bcftools view --threads $(({threads} - 1)) -Oz -o {output.vcf:q}
        bcftools index -t {output.vcf:q}
        bcftools stats -f PASS {output.vcf:q} >{output.counts:q}
        """)
