rule stack_figures:
    """Measure what each layer adds, check the prediction sets, and choose the panel."""
    input:
        layers=lambda w: plan(w).layers,
        design=RESULTS / "design.safetensors",
        folds=lambda w: plan(w).fold_files("stack", MAIN_RUN),
        scores=lambda w: plan(w).score_files(["chance", "clinical", "stack"]),
    output:
        figures=directory(RESULTS / "stack" / "figures"),
        layers=RESULTS / "stack" / "layers.tsv",
        panel=RESULTS / "stack" / "panel.tsv",
    log:
        LOGS / "stack" / "figures.log",
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=memory(1500, 8),
        runtime=minutes(20),
    params:
        options=lambda w: plan(w).options("stack"),
        source=source_digest("stack/figures.py"),
    script:
        "../scripts/stack/figures.py"
