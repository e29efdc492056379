from omicast.cohort.sequencing import TRANSCRIPTS, VARIANTS


rule variant_layer:
    """Score each sample's rare variants per gene, and rank the variants behind the scores."""
    input:
        unpack(lambda w: job.layer_inputs(w, VARIANTS)),
    output:
        layer=RESULTS / "layers" / "{layer}.h5ad",
        variants=RESULTS / "layers" / "{layer}.variants.tsv",
        qc=RESULTS / "qc" / "{layer}.json",
        dropped=RESULTS / "qc" / "{layer}.dropped.tsv",
    log:
        LOGS / "layers" / "{layer}.log",
    conda:
        "../envs/library.yaml"
    threads: 8
    resources:
        mem_mb=job.need(3000, samples=0.3),
        runtime=job.minutes(20, calls=0.2),
    params:
        cohort=lambda w: plan(w).layer_part(w.layer),
        frequencies=lambda w: list(map(str, plan(w).reference.paths(*job.layer(w).frequencies))),
        notes=lambda w: commands.what_was_run(job.layer(w)),
        source=source_digest("reads/layer.py"),
    script:
        "../scripts/reads/layer.py"


rule expression_layer:
    """Sum each sample's transcripts per gene."""
    input:
        unpack(lambda w: job.layer_inputs(w, TRANSCRIPTS)),
    output:
        layer=RESULTS / "layers" / "{layer}.h5ad",
        tables=multiext(str(RESULTS / "layers" / "{layer}"), ".counts.tsv", ".tpm.tsv", ".lengths.tsv"),
        qc=RESULTS / "qc" / "{layer}.json",
        dropped=RESULTS / "qc" / "{layer}.dropped.tsv",
    log:
        LOGS / "layers" / "{layer}.log",
    conda:
        "../envs/library.yaml"
    threads: lambda w, input: 1 if len(input) < 50 else 4
    resources:
        mem_mb=lambda w, input, attempt: attempt * (4000 + 6 * len(input)),
        runtime=lambda w, input, attempt: attempt * (20 + len(input) // 30),
    params:
        cohort=lambda w: plan(w).layer_part(w.layer),
        ids=lambda w: list(job.layer(w).abundances),
        genes=lambda w: job.layer(w).gene_files,
        notes=lambda w: commands.what_was_run(job.layer(w)),
        source=source_digest("reads/layer.py"),
    script:
        "../scripts/reads/layer.py"
