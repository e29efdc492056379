rule association:
    """Test every variant on the whole cohort. No model uses these statistics."""
    input:
        layers=lambda w: [path for path in plan(w).layers if path.suffix == ".bed"],
        design=RESULTS / "design.safetensors",
        annotation=lambda w: plan(w).cohort.reference.annotation or [],
    output:
        table=RESULTS / "widedeep" / "association.tsv",
        disequilibrium=RESULTS / "widedeep" / "hardy_weinberg_failures.tsv",
        figures=directory(RESULTS / "association" / "figures"),
    log:
        LOGS / "widedeep" / "association.log",
    conda:
        "../envs/library.yaml"
    threads: 8
    resources:
        mem_mb=memory(2000, 15),
        runtime=minutes(30),
    params:
        components=lambda w: getattr(plan(w).methods.get("widedeep"), "components", None),
        species=lambda w: plan(w).cohort.reference.ensembl_name,
        source=source_digest("widedeep/association.py"),
    script:
        "../scripts/widedeep/association.py"


rule widedeep_figures:
    """List the variants that the folds chose, draw the curves, and read rules from a forest's best tree."""
    input:
        layers=lambda w: plan(w).layers,
        design=RESULTS / "design.safetensors",
        folds=lambda w: [path for path in plan(w).fold_files("widedeep") if path.name.startswith("held_out.real.")],
        annotation=lambda w: plan(w).cohort.reference.annotation or [],
    output:
        figures=directory(RESULTS / "widedeep" / "figures"),
        selected=RESULTS / "widedeep" / "selected.tsv",
        rules=RESULTS / "widedeep" / "rules.tsv",
    log:
        LOGS / "widedeep" / "figures.log",
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=memory(1500, 10),
        runtime=minutes(20),
    params:
        species=lambda w: plan(w).cohort.reference.ensembl_name,
        source=source_digest("widedeep/figures.py"),
    script:
        "../scripts/widedeep/figures.py"
