# Partition, account, GPU type and QOS are set in config/config.yaml.
executor: slurm
jobs: 100
local-cores: 2
scheduler: greedy
latency-wait: 60

retries: 2
keep-going: true
slurm-requeue: true

# The workflow asks squeue, which needs no accounting.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5

# Outputs appear whole or not at all, so a run that ended unseen by its controller is kept.
keep-incomplete: true
ignore-incomplete: true
# The workflow holds a lock of its own, which a killed controller does not leave behind.
nolock: true
