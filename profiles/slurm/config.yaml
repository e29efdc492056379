# Set SBATCH_ACCOUNT, SBATCH_PARTITION and SBATCH_QOS in your shell; see docs/cluster.md.
__use_yte__: true
__definitions__: [from omicast.workflow import cluster]
executor: slurm
jobs: 200
retries: 2
keep-going: true
latency-wait: 60
software-deployment-method: conda
default-resources: ?cluster.site()
resources: ?cluster.most_memory()
slurm-status-command: ?cluster.status_command()
slurm-init-seconds-before-status-checks: 10
# Otherwise the submitting shell would expand a '$' in a path.
slurm-pass-command-as-script: true
# Submitting a job costs a quarter of a minute, which is longer than these take.
groups:
  layer: prepare
  design: prepare
  splits: prepare
  genotype_figures: prepare
  batches: prepare
  score: finish
  apply_model: finish
  enrichment: finish
  iemoif_figures: finish
  imodern_figures: finish
  moals_figures: finish
  signature_svm_figures: finish
  stack_figures: finish
  widedeep_figures: finish
  metrics: finish
  claims: finish
  report: finish
