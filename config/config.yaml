# Which study to run, and the settings of this machine or cluster. docs/settings.md explains each.
# To change one for a single command, add `--config KEY=VALUE`.
study: pair # a name under config/studies/, or the path of a study file
results: results
device: auto # auto requires a GPU on Slurm, any falls back to the CPU, and cpu uses no GPU
mirror: null # a folder or URL with copies of downloads, as <source>/<file>; or set PAIRFLOW_MIRROR
checkpoint_minutes: 10 # how often a neural model saves its progress
runs_per_job: 1 # raise it to let several short neural runs share a job
container: null # the image for --sdm apptainer, such as pairflow.sif

# Where `--profile slurm` sends jobs. null leaves the choice to the cluster.
slurm:
  gpu_partition: gpu
  cpu_partition: null
  account: null
  gpu_type: null # such as a100
  constraint: null # features that a GPU node must have
  qos: null
  gres: null # such as gpu:a100:1, for a site that does not take --gpus
  gpu_account: null # if GPU jobs need a different account
  gpu_qos: null # if GPU jobs need a different QOS
  sbatch_flags: [] # extra flags for every job, such as [--exclude=node7]
  before_job: [] # commands that each job runs first, such as [module load cuda]
  max_minutes: 1440 # no job asks for more time than this
