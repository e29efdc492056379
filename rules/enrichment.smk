rule enrichment:
    """Test every method's features against the gene sets, and draw the enrichment map."""
    input:
        layers=lambda w: plan(w).layers,
        design=RESULTS / "design.safetensors",
        gene_sets=lambda w: plan(w).cohort.gene_sets,
        scores=lambda w: plan(w).score_files(plan(w).molecular),
        claims=RESULTS / "claims.safetensors",
        folds=lambda w: [path for method in plan(w).molecular for path in plan(w).fold_files(method, MAIN_RUN)],
    output:
        figures=directory(RESULTS / "enrichment" / "figures"),
        over_representation=RESULTS / "enrichment" / "over_representation.tsv",
        gsea=RESULTS / "enrichment" / "gsea.tsv",
        map=RESULTS / "enrichment" / "map.graphml",
    log:
        LOGS / "enrichment.log",
    conda:
        "../envs/library.yaml"
    threads: 4
    resources:
        mem_mb=memory(2000, 4),
        runtime=minutes(60),
    params:
        patterns=lambda w: plan(w).gene_patterns,
        source=source_digest("enrichment.py"),
    script:
        "../scripts/enrichment.py"
