rule design:
    """Join the layers to the sheet, find duplicates and copies of outcomes, and split."""
    input:
        layers=lambda w: plan(w).layers,
        sheet=lambda w: plan(w).sheet,
    output:
        design=RESULTS / "design.safetensors",
    log:
        LOGS / "design.log",
    conda:
        "../envs/library.yaml"
    threads: lambda w: 1 if plan(w).sample_count < 3000 else 4  # The search for duplicates is quadratic.
    resources:
        mem_mb=memory(1000, 6),
        runtime=minutes(20),
    params:
        cohort=lambda w: plan(w).design_part(),
        source=source_digest("design.py"),
    script:
        "../scripts/design.py"


rule splits:
    """List every sample's role in every split."""
    input:
        design=RESULTS / "design.safetensors",
    output:
        RESULTS / "splits.tsv",
    log:
        LOGS / "splits.log",
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=memory(500, 2),
        runtime=minutes(10),
    params:
        audit=lambda w: plan(w).cohort.audit,
        source=source_digest("splits.py"),
    script:
        "../scripts/splits.py"
