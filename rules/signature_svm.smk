rule signature_svm_figures:
    """Draw the sweep, each class against the rest, and the signature."""
    input:
        layers=lambda w: plan(w).layers,
        design=RESULTS / "design.safetensors",
        folds=lambda w: plan(w).fold_files("signature_svm", MAIN_RUN),
        claims=RESULTS / "claims.safetensors",
        model=RESULTS / "signature_svm" / "model",
        gene_sets=lambda w: plan(w).cohort.gene_sets,
    output:
        figures=directory(RESULTS / "signature_svm" / "figures"),
        signature=RESULTS / "signature_svm" / "signature.tsv",
        sweep=RESULTS / "signature_svm" / "sweep.tsv",
        classes=RESULTS / "signature_svm" / "classes.tsv",
        gene_list=RESULTS / "signature_svm" / "gene_list.tsv",
    log:
        LOGS / "signature_svm" / "figures.log",
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=memory(1500, 6),
        runtime=minutes(20),
    params:
        gene_list=lambda w: plan(w).methods["signature_svm"].gene_list,
        patterns=lambda w: plan(w).gene_patterns,
        source=source_digest("signature_svm/figures.py"),
    script:
        "../scripts/signature_svm/figures.py"
