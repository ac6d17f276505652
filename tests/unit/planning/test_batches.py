"""Which runs share a job, and what each job waits for."""

from pathlib import Path

import pytest
from support.project import ROOT
from support.results import fill

from pairflow.base.files import whole_folder, write_json
from pairflow.control.wiring import Wiring
from pairflow.planning.data_jobs import DataJobs
from pairflow.planning.resources import START_UP_MINUTES, minutes
from pairflow.planning.run_jobs import Plan
from pairflow.planning.settings import load_settings
from pairflow.store.layout import write_marker

FIVE_RUNS = {
    **{"tasks": "hate_speech", "subsets": "all", "beta": 0.3, "datasets": "adjusted"},
    **{"models": "minilm", "seeds": "1,2,3,4,5"},
}


@pytest.fixture
def plan_with(tmp_path):
    def plan(size, **changes):
        settings = FIVE_RUNS | {"results": str(tmp_path), "runs_per_job": size} | changes
        data = DataJobs(load_settings(settings, ROOT / "config"))
        facts = {key: {"content": "examples"} for key in data.dataset_keys.values()}
        facts |= {job.key: {"revision": "commit"} for job in data.encoders.values()}
        with whole_folder(data.check.output) as folder:
            write_json(folder / "facts.json", facts)
        return Plan(data)

    return plan


def finish(*jobs):
    for job in jobs:
        fill(job.output)


def outputs(jobs):
    return [job.output for job in jobs]


def awaited(plan):
    """The evaluation's inputs, as its rule names them."""
    (evaluation,) = plan.evaluations.values()
    paths = Wiring(plan.settings, [], force=None).runs_of()([*evaluation.labels, evaluation.key])
    return list(map(Path, paths))


def records(runs):
    return [run.output / "run.json" for run in runs]


def test_runs_are_cut_into_batches_within_a_cell(plan_with):
    plan = plan_with(2, beta="0.1,0.3")
    seeds = [[run.arguments["seed"] for run in batch.runs] for batch in plan.batches]
    assert seeds == [[1, 2], [3, 4], [5]] * 2
    assert len(set(outputs(plan.batches))) == 6
    assert plan_with(1).batches == []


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
    assert awaited(after) == records(runs[:3]) + outputs(batches[1:])
    finish(*runs[3:])
    assert [awaited(plan_with(size)) for size in (1, 2, 3)] == [records(runs)] * 3


def test_a_batch_asks_for_the_time_of_its_missing_runs(plan_with):
    def working_minutes(job):
        return minutes(job.workload, "gpu") - START_UP_MINUTES

    runs = plan_with(1).select_runs()
    one = working_minutes(runs[0])
    finish(*runs[:2])
    (batch,) = plan_with(5).batches
    assert 3 * (one - 1) < working_minutes(batch) <= 3 * one


def test_the_marker_of_a_batch_that_lost_a_run_is_forced(plan_with):
    plan, forced = plan_with(5), []
    (batch,) = plan.batches
    finish(*batch.runs[1:])
    write_marker(batch.marker)
    Wiring(plan.settings, [], forced.append).markers([batch])
    assert forced == [batch.marker]


def test_a_users_rule_waits_for_the_batches_of_its_own_missing_runs(plan_with):
    plan = plan_with(2)
    wiring = Wiring(plan.settings, [], force=None)
    finish(plan.select_runs()[0])
    assert wiring.chosen_runs({"seed": 1})[1] is None
    _, key = wiring.chosen_runs({"seed": [1, 5]})
    assert wiring.awaited([key]) == [str(plan.batches[2].marker)]
