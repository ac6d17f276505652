# Ties the rule `doctor` to the job that the library plans for it.

from pairflow.operating.doctor import node_job
from pairflow.settings.recipes import NeuralRecipe

HAS_NEURAL_RUNS = any(isinstance(recipe, NeuralRecipe) for recipe in SETTINGS.recipes.values())


def inputs_of_doctor(wildcards):
    if not DATA.check.is_done():
        checkpoints.check.get()
    return [ancient(str(path)) for path in node_job.NodeJob(plan()).inputs]


def command_of_doctor(wildcards):
    order = shlex.quote(node_job.NodeJob(plan()).order())
    return f"{shlex.join([*PYTHON, str(SCRIPTS / 'doctor.py')])} <<< {order}"
