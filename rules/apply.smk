rule apply_model:
    """Score a cohort with a saved model."""
    input:
        layers=lambda w: plan(w).layers,
        design=RESULTS / "design.safetensors",
        model=lambda w: plan(w).model_files(w.applied),
    output:
        scores=RESULTS / "{applied}" / "scores.safetensors",
        predictions=RESULTS / "{applied}" / "predictions.tsv",
    log:
        LOGS / "{applied}" / "apply.log",
    wildcard_constraints:
        applied="|".join(re.escape(name) for one in plan.plans.values() for name in one.cohort.apply) or "(?!)",
    conda:
        "../envs/library.yaml"
    resources:
        mem_mb=memory(1500, 8),
        runtime=minutes(30),
    params:
        source=lambda w: source_digest("apply_model.py", plan(w).get_model_module(w.applied)),
        shifts=lambda w: plan(w).cohort.shifts,
    script:
        "../scripts/apply_model.py"
