# Which study to run, and how this site works. `--config KEY=VALUE` changes any of it for one run.
study: pair # a name under config/studies/, or the path of a study file
results: results
device: auto # auto, cpu or any
mirror: null # a folder or URL that holds <source>/<file>; or set PAIRFLOW_MIRROR
checkpoint_minutes: 10
runs_per_job: 1 # more lets short neural runs share a job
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
  gpu_account: null # if jobs with a GPU have another
  gpu_qos: null
  sbatch_flags: [] # such as [--exclude=node7]
  before_job: [] # such as [module load cuda]
  max_minutes: 1440 # no job asks for more time than this
