rule metrics:
    """Put every method's metrics in one table."""
    input:
        lambda w: plan(w).scores,
    output:
        report(RESULTS / "metrics.tsv", category="{cohort}"),
    log:
        LOGS / "metrics.log",
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=memory(500, 4),
        runtime=minutes(10),
    params:
        source=source_digest("metrics.py"),
    script:
        "../scripts/metrics.py"


rule report:
    """Write the verdict and the page."""
    input:
        layers=lambda w: plan(w).layers,
        design=RESULTS / "design.safetensors",
        qc=lambda w: plan(w).qc,
        scores=lambda w: plan(w).scores,
        claims=lambda w: plan(w).folder / "claims.safetensors" if plan(w).scores else [],
        figures=lambda w: plan(w).figures,
        template=sorted((WORKFLOW / "resources" / "report").iterdir()),
    output:
        page=report(RESULTS / "report.html", category="{cohort}"),
        verdict=RESULTS / "verdict.txt",
    log:
        LOGS / "report.log",
    conda:
        "../envs/library.yaml"
    resources:
        # From the layers alone: in a group job, the other inputs do not exist yet.
        mem_mb=lambda w, input, attempt: round(attempt * (1500 + 4 * working_mb(input.layers))),
        runtime=minutes(20),
    params:
        cohort=lambda w: plan(w).cohort.model_dump_json(),
        source=source_digest("report.py"),
    script:
        "../scripts/report.py"
