rule claims:
    """Decide for each outcome whether a model beats chance, and whether the layers add to all that is not molecular."""
    input:
        design=RESULTS / "design.safetensors",
        scores=lambda w: plan(w).scores,
    output:
        table=report(RESULTS / "claims.tsv", category="{cohort}"),
        claims=RESULTS / "claims.safetensors",
    log:
        LOGS / "claims.log",
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=memory(1000, 4),
        runtime=minutes(10),
    params:
        saved_models=lambda w: list(plan(w).cohort.apply),
        source=source_digest("claims.py"),
    script:
        "../scripts/claims.py"
