from omicast.workflow.cluster import within_time_limit


rule reference:
    """Prepare or index a reference file in the shared folder, unless another cohort has done so."""
    input:
        ancient(lambda w: plan(w).reference.recipes[w.name].marks),
    output:
        touch(RESULTS / "reference" / "{name}"),
    log:
        LOGS / "reference" / "{name}.log",
    wildcard_constraints:
        name=r"(?!download)[\w-]+",
    # Files of another build are found before the long jobs start.
    priority: 10
    conda:
        lambda w: f"../envs/{plan(w).reference.recipes[w.name].environment}.yaml"
    resources:
        mem_mb=lambda w, attempt: round(attempt * (2000 + plan(w).reference.recipes[w.name].memory_mb)),
        runtime=lambda w, attempt: within_time_limit(round(attempt * (30 + 120 * plan(w).reference.gigabases))),
    params:
        recipe=lambda w: plan(w).reference.recipes[w.name].arguments,
    script:
        "../scripts/reads/reference.py"


use rule reference as download_reference with:
    wildcard_constraints:
        name=r"download-\w+",
    # Compute nodes often have no way out.
    localrule: True
