"""Which runs share a job, and what each job waits for."""

import pytest
from support.project import ROOT
from support.results import fill

from pairflow.base.files import write_json
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.resources import START_UP_MINUTES, minutes
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import load_settings

FIVE_RUNS = {
    **{"tasks": "hate_speech", "subsets": "all", "beta": 0.3, "datasets": "adjusted"},
    **{"models": "minilm", "seeds": "1,2,3,4,5"},
}


@pytest.fixture
def plan_with(tmp_path):
    def plan(size, forced=(), **changes):
        settings = FIVE_RUNS | {"results": str(tmp_path), "runs_per_job": size} | changes
        data = DataJobs(load_settings(settings, ROOT / "config"))
        facts = {key: {"content": "examples"} for key in data.dataset_keys.values()}
        facts |= {job.key: {"revision": "commit"} for job in data.encoders.values()}
        write_json(data.check.output / "facts.json", facts)
        return Plan(data, "any", forced)

    return plan


def finish(*jobs):
    for job in jobs:
        fill(job.output)


def outputs(jobs):
    return [job.output for job in jobs]


def awaited(plan):
    (evaluation,) = plan.evaluations.values()
    return outputs(evaluation.waits_for)


def test_runs_are_cut_into_batches_within_a_cell(plan_with):
    plan = plan_with(2, beta="0.1,0.3")
    seeds = [[run.arguments["seed"] for run in runs] for runs in plan.batches.values()]
    assert seeds == [[1, 2], [3, 4], [5]] * 2
    assert len(set(outputs(plan.batches))) == 6
    assert plan_with(1).batches == {}


def test_the_setting_moves_no_runs_folder_and_no_tables(plan_with):
    singly, together = plan_with(1), plan_with(3)
    assert outputs(singly.select_runs()) == outputs(together.select_runs())
    assert singly.report.output == together.report.output


def test_batches_stay_as_runs_finish_and_only_those_that_lack_one_are_awaited(plan_with):
    before = plan_with(2)
    runs, batches = before.select_runs(), list(before.batches)
    assert awaited(before) == outputs(batches)
    finish(*runs[:3])
    after = plan_with(2)
    assert outputs(after.batches) == outputs(batches)
    assert awaited(after) == outputs([*runs[:3], *batches[1:]])
    finish(*runs[3:])
    assert [awaited(plan_with(size)) for size in (1, 2, 3)] == [outputs(runs)] * 3


def test_a_batch_asks_for_the_time_of_its_missing_runs(plan_with):
    def working_minutes(job):
        return minutes(job.workload, "gpu") - START_UP_MINUTES

    runs = plan_with(1).select_runs()
    one = working_minutes(runs[0])
    finish(*runs[:2])
    for forced, missing in [([], 3), (["minilm"], 5)]:
        (batch,) = plan_with(5, forced).batches
        assert missing * (one - 1) < working_minutes(batch) <= missing * one


def test_a_finished_batch_that_lost_a_run_is_done_again(plan_with):
    plan = plan_with(5)
    finish(*plan.select_runs()[1:], *plan.batches)
    assert [path.exists() for path in awaited(plan_with(5))] == [False] + [True] * 4


def test_a_users_rule_waits_for_the_batches_of_its_own_missing_runs(plan_with):
    plan = plan_with(2)
    runs, batches = plan.select_runs(), list(plan.batches)
    finish(runs[0])
    assert plan.fitted(runs[:1]) is None
    assert plan.fitted([runs[0], runs[4]]).inputs == batches[2:]
    assert plan_with(1).fitted(runs) is None


def test_a_forced_models_batches_are_awaited_though_their_runs_exist(plan_with):
    finish(*plan_with(1).select_runs())
    plan = plan_with(3, forced=["minilm"])
    assert awaited(plan) == outputs(plan.batches)
