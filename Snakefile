import re

from snakemake.utils import min_version

min_version("9.27")

from omicast.evaluation.runs import MAIN_RUN
from omicast.methods.registry import METHODS
from omicast.paths import WORKFLOW
from omicast.workflow.launch import Launch
from omicast.workflow.literal_paths import allow_braces_in_inputs
from omicast.workflow.resources import memory, minutes, share_memory, working_mb
from omicast.workflow.source import source_digest
from omicast.workflow.tracked_dag import track_results
from omicast.workflow.workers import share_interpreters


configfile: WORKFLOW / "config" / "config.yaml"


share_interpreters()
share_memory(workflow)
allow_braces_in_inputs()
plan = Launch(config, check=workflow.is_main_process, is_dry_run=workflow.output_settings.dryrun)
if workflow.is_main_process:
    track_results(plan)
RESULTS = plan.results / "{cohort}"
LOGS = RESULTS / "logs"


wildcard_constraints:
    cohort="|".join(map(re.escape, plan.plans)),
    layer="[^/]+",
    method="|".join(METHODS),


for rules_file in sorted((WORKFLOW / "rules").glob("*.smk")):

    include: rules_file


rule all:
    default_target: True
    input:
        [one.targets for one in plan.plans.values()],


onstart:
    if not workflow.deployment_settings.deployment_method:
        plan.need_tools()


onsuccess:
    plan.announce()
