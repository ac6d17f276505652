import pytest
from support.project import ROOT

from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.resources import minutes
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import load_settings
from pairflow.planning.step_times import step_of, step_times, store
from pairflow.settings.recipes import TransformerRecipe

pytestmark = pytest.mark.usefixtures("in_empty_folder")

MEASURED = {"seconds": 0.03, "device": "gpu", "mean_characters": 60}


def settings(**config):
    narrow = {"tasks": "hate_speech", "subsets": "all", "beta": 0.3, "seeds": 10}
    return load_settings({"study": "pair", **narrow, **config}, ROOT / "config")


@pytest.mark.parametrize(("characters", "expected"), [(60, 20), (6, 20), (126, 30)])
def test_a_request_is_twice_the_measured_steps_and_the_start_up(characters, expected):
    """10,000 steps of 0.03 s are 5 minutes. Texts of 126 characters have twice the tokens."""
    recipe = TransformerRecipe(encoder="any", merge_items=False, epochs=10, batch_size=32)
    facts = {"train_rows": 32_000, "train_items": 9, "items": 9, "mean_characters": characters}
    assert minutes([(recipe, facts | {"step_time": MEASURED})], "gpu") == expected


def test_a_measured_step_moves_the_request_and_no_key():
    before = Plan(DataJobs(settings()))
    store(settings(), {"roberta": MEASURED})
    after = Plan(DataJobs(settings()))
    assert before.jobs.keys() == after.jobs.keys()
    old, new = (plan.select_runs()[0].workload for plan in (before, after))
    assert minutes(new, "gpu") < minutes(old, "gpu")
    assert minutes(new, "cpu") == minutes(old, "cpu")  # `device=any` may get no GPU


def test_a_time_holds_only_for_its_nodes_and_its_kind_of_step():
    store(settings(), {"roberta": MEASURED})
    assert step_times(settings(slurm={"account": "lab"})) == {"roberta": MEASURED}
    assert step_times(settings(slurm={"gpu_type": "k80"})) == {}
    assert step_times(settings(precision="mixed")) == {}
    one, other = (TransformerRecipe(encoder="any", learning_rate=rate) for rate in (1e-5, 2e-5))
    assert step_of(one) == step_of(other)


def test_a_damaged_file_of_times_is_passed_over():
    store(settings(), {"roberta": MEASURED})
    (file,) = settings().results.rglob("step_times.json")
    file.write_text(file.read_text().replace("0.03", "-1"))
    assert step_times(settings()) == {}
