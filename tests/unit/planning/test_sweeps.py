"""Recipes with a `base`, lists in place of numbers, and which runs those keep."""

import shutil

import pytest
import yaml
from support.project import ROOT
from support.results import fill

from pairflow.base.errors import InputError
from pairflow.base.files import write_json
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.overrides import settings_of
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import load_settings

STUDY = {"source": "synthetic", "tasks": ["rude"], "datasets": {"plain": {}}, "seeds": [1, 2]}


@pytest.fixture
def load(tmp_path):
    def settings(recipes, *config, **study):
        content = STUDY | {"recipes": recipes, "models": list(recipes)} | study
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
        return settings_of(str(tmp_path / "study.yaml"), [f"results={tmp_path}", *config])

    return settings


@pytest.fixture
def plan(load):
    def checked(*arguments, **study):
        data = DataJobs(load(*arguments, **study))
        facts = {key: {"content": "examples"} for key in data.dataset_keys.values()}
        facts |= {job.key: {"revision": job.key} for job in data.encoders.values()}
        write_json(data.check.output / "facts.json", facts)
        return Plan(data)

    return checked


def finish(plan):
    for run in plan.select_runs():
        fill(run.output)


def unfinished(plan):
    return [
        model
        for (_, model), runs in plan.runs.items()
        if not all(run.output.exists() for run in runs.values())
    ]


def test_a_recipe_has_its_bases_values_under_its_own(load):
    recipes = load(
        {
            "last": {"base": "short", "warmup_share": 0.2},
            "short": {"base": "roberta", "epochs": 2},
            "roberta": {"batch_size": 8},
            "other": {"base": "short", "encoder": "owner/name"},
        }
    ).recipes
    last, other = recipes["last"], recipes["other"]
    assert (last.epochs, last.batch_size, last.learning_rate, last.select_by) == (2, 8, 3e-5, "f1")
    assert (last.warmup_steps, last.revision[:7]) == (None, "e2da8e2")
    assert (other.warmup_steps, other.revision) == (500, None)
    assert recipes["roberta"].epochs == 5


def test_a_base_takes_the_place_of_a_named_recipe(load):
    recipes = load({"minilm": {"base": "linear"}, "linear": {"base": "linear", "c": 2}}).recipes
    assert [(recipe.kind, recipe.c) for recipe in recipes.values()] == [("linear", 2)] * 2


def test_lists_give_each_combination_named_by_its_values(load):
    settings = load({"net": {"base": "bilstm", "learning_rate": [3e-5, 0.01], "epochs": [2, 10]}})
    assert {name: (one.epochs, one.learning_rate) for name, one in settings.recipes.items()} == {
        "net.epochs-2.learning_rate-3e-5": (2, 3e-5),
        "net.epochs-2.learning_rate-0.01": (2, 0.01),
        "net.epochs-10.learning_rate-3e-5": (10, 3e-5),
        "net.epochs-10.learning_rate-0.01": (10, 0.01),
    }


def test_a_study_file_a_config_file_and_the_command_line_agree(load, tmp_path):
    written = load({"minilm": {"learning_rate": [3e-5, 1e-4], "epochs": 2}}).recipes
    assert len(written) == 2
    own = {"minilm": {"learning_rate": [1, 2, 3], "epochs": 2}}
    assert load(own, "recipes={minilm: {learning_rate: [0.000030, 1e-4]}}").recipes == written
    (file := tmp_path / "more.yaml").write_text("recipes: {minilm: {learning_rate: [1e-4, 3e-5]}}")
    assert settings_of(str(tmp_path / "study.yaml"), configfile=[file]).recipes == written


def test_a_member_can_be_chosen_or_kept_by_its_name(load):
    recipes = {"linear": {"c": [1, 2, 3]}}
    alone = load(recipes, "models=linear.c-2", keep_models=["linear"])
    assert (alone.study.models, alone.compared) == (["linear.c-2"], {})
    assert "linear.c-2" in alone.study.keep_models
    two = load(recipes, "models=linear.c-1,linear.c-3", "keep_models=linear.c-3")
    assert two.compared == {"linear": {"linear.c-1": {"c": 1}, "linear.c-3": {"c": 3}}}
    assert two.study.keep_models == ["linear.c-3"]
    with pytest.raises(InputError, match="unknown model 'linear.c-4'.* linear.c-3"):
        load(recipes, "models=linear.c-4")


def test_a_studys_precision_yields_to_its_own_recipes_alone(load, tmp_path):
    config = shutil.copytree(ROOT / "config", tmp_path / "config")
    (config / "models.yaml").write_text("net: {kind: bilstm, precision: fp32, epochs: [1, 2]}")
    recipes = {"own": {"base": "net", "precision": "fp32", "epochs": [3]}, "heir": {"base": "own"}}
    content = STUDY | {"recipes": recipes, "models": ["net", "heir"], "precision": "mixed"}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(content))
    found = load_settings({"study": str(tmp_path / "study.yaml")}, config).recipes
    assert {name: recipe.precision for name, recipe in found.items()} == {
        "net.epochs-1": "mixed",
        "net.epochs-2": "mixed",
        "heir.epochs-3": "fp32",
    }


@pytest.mark.parametrize(
    ("recipes", "message"),
    [
        ({"a": {"base": "b"}, "b": {"base": "c"}, "c": {"base": "b"}}, "a circle, b → c → b"),
        ({"a": {"base": "a"}}, "a circle, a → a"),
        ({f"r{n}": {"base": f"r{n + 1}"} for n in range(200)}, "over 100 deep"),
        ({"a": {"base": "robert"}}, "'a': base: unknown recipe 'robert'. Did you mean 'roberta'"),
        ({"a": {"base": "owner/name"}}, "write `encoder`"),
        ({"a": {"base": ["roberta", "minilm"]}}, "base: name one recipe"),
        ({"a": {"base": None}}, "base: name one recipe"),
        ({"linear": {"c": []}}, r"c: list one number or more, not \[\]"),
        ({"linear": {"c": [True, 2]}}, "c: list one number or more"),
        ({"linear": {"c": [1, "1.0"]}}, "give linear.c-1 twice"),
        ({"linear": {"c": [1, -1]}}, "'linear': c: .* greater than 0, not -1"),
        ({"linear": {"c": [1, [2]]}}, "'linear': c: .* valid number"),
        ({"linear": {"C": [1, 2]}}, "unknown key 'C'"),
        ({"linear": {"kind": ["linear", "bilstm"]}}, "unknown kind"),
        ({"linear": {"ngrams": [[1, 2], [2, 5]]}}, "ngrams: only numbers can be swept"),
        ({"minilm": {"encoder": ["a/b", "c/d"]}}, "encoder: only numbers can be swept"),
        ({"minilm": {"epochs": [1, 1.5]}}, "epochs: .* integer"),
        ({"minilm": {"warmup_steps": 9, "warmup_share": [0, 1]}}, "one model many times"),
        ({"bilstm": dict.fromkeys(["epochs", "units"], [*range(1, 12)])}, "121 models.* is 100"),
        ({"linear": {"c": [1]}, "linear.c-1": {"kind": "linear"}}, "is a member of 'linear'"),
    ],
)
def test_a_slip_is_named_even_in_an_unused_recipe(load, recipes, message):
    with pytest.raises(InputError, match=message):
        load(recipes, models=["roberta"])


@pytest.mark.parametrize("model", ["minilm", "bilstm"])
def test_a_growing_sweep_trains_only_its_new_members(plan, model):
    rate = {"learning_rate": 0.001}
    steps = [
        (rate, [""]),
        ({"learning_rate": [0.001, 0.003]}, [".learning_rate-0.003"]),
        ({"learning_rate": [0.002, 0.003, "1e-3"]}, [".learning_rate-0.002"]),
        # The default is 1, which has another key than a 1 that is written out.
        (
            {"learning_rate": [0.003], "max_grad_norm": [1, 2]},
            [".learning_rate-0.003.max_grad_norm-2"],
        ),
        ({"learning_rate": 0.002}, []),
    ]
    for recipe, new in steps:
        now = plan({model: recipe})
        assert unfinished(now) == [model + name for name in new]
        finish(now)


def test_another_encoder_with_the_same_numbers_does_not_stand_in(plan):
    finish(plan({"first": {"encoder": "a/b"}}))
    assert unfinished(plan({"second": {"encoder": "a/b"}})) == []
    assert unfinished(plan({"second": {"encoder": "c/d"}})) == ["second"]


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize(
    ("base", "lists", "runs"),
    [("linear", {"c": [10, 20]}, 2), ("bilstm", {"weight_decay": [0, 0.1]}, 4)],
)
def test_a_member_that_equals_its_base_is_trained_once(plan, base, lists, runs, size):
    both = plan({"a": {"base": base, **lists}}, f"runs_per_job={size}", models=["a", base])
    assert len(both.select_runs()) == len(both.select_runs(model="a")) == runs
    jobs = {both.job_for(run) for run in both.select_runs()}
    assert sum(len(job.runs or [job]) for job in jobs) == runs
    assert set(both.batches) <= jobs
    assert {run.labels[3] for run in both.select_runs(model=base)} == {base}


def test_the_best_value_moves_into_the_base_and_nothing_is_trained(plan):
    tuned = {"base": "plain", "c": [1, 5]}
    finish(plan({"plain": {"base": "linear", "c": 1}, "tuned": tuned}))
    after = plan({"plain": {"base": "linear", "c": 5}, "tuned": tuned})
    assert [run.output.exists() for run in after.select_runs()] == [True, True]


def test_a_kept_member_does_not_share_runs_that_keep_nothing(plan):
    both = plan({"a": {"base": "linear", "c": [10]}}, models=["a", "linear"], keep_models=["a"])
    assert [run.arguments["keep"] for run in both.select_runs()] == [True, False]


def test_a_members_runs_are_found_for_cleaning_under_a_former_name(plan):
    finish(before := plan({"bilstm": {}}))
    swept = plan({"bilstm": {"epochs": [5]}})
    found = [run.output for name in swept.labelled() for run in swept.finished_as(name)]
    assert found == [run.output for run in before.select_runs()]


def test_members_and_their_base_share_one_download(plan):
    swept = plan(
        {"a": {"base": "roberta", "epochs": [1, 2], "max_tokens": [64, 96]}, "roberta": {}}
    )
    assert len(swept.select_runs()) == 10
    assert [job.stage for job in swept.jobs.values()].count("download_encoder") == 1
