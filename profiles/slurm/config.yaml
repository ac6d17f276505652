# Partition, account, GPU type and QOS are set in config/config.yaml.
# This executor extends Snakemake's Slurm plugin, and takes its settings as pairflow-….
executor: pairflow
logger: pairflow # a few lines of progress; --verbose shows all that Snakemake says
jobs: 100
local-cores: 2
scheduler: greedy
latency-wait: 60

retries: 2
keep-going: true
pairflow-requeue: true

# The executor asks squeue, which needs no accounting.
pairflow-status-command: squeue
pairflow-init-seconds-before-status-checks: 5

# After a kill, jobs that no controller saw end run again. Their finished runs are spared.
rerun-incomplete: true
# The workflow holds a lock of its own, which a killed controller does not leave behind.
nolock: true
