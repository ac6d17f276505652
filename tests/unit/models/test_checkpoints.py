"""Damaged checkpoints, and saving by the clock."""

import logging
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest
from golden.cases import examples
from safetensors import safe_open
from safetensors.torch import load, save_file

from pairflow.models.base import Context, model_for
from pairflow.models.neural import checkpoints
from pairflow.models.neural.loop import Loop
from pairflow.settings.recipes import BiLstmRecipe

TABLE = examples("soft")
TRAIN, DEV = (TABLE[TABLE["split"] == name] for name in ("train", "dev"))
STEPS = 12


def fitted(context, units=4):
    model = model_for(BiLstmRecipe(epochs=2, batch_size=8, units=units), context)
    return model.fit(TRAIN, DEV), model.predict(DEV["text"].tolist()).tolist()


@pytest.fixture
def context(tmp_path):
    return Context(1, "cpu", checkpoint=tmp_path / "run.safetensors", fingerprint="a")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A run's last checkpoint, and what the run gave."""
    path = tmp_path_factory.mktemp("sound") / "run.safetensors"
    outcome = fitted(Context(1, "cpu", checkpoint=path, checkpoint_seconds=0, fingerprint="a"))
    return SimpleNamespace(path=path, content=path.read_bytes(), outcome=outcome)


DAMAGES = {
    "empty": lambda content: b"",
    "cut in its header": lambda content: content[:100],
    "cut in its numbers": lambda content: content[:-100],
    "a block of zeros": lambda content: content[:-2000] + bytes(1000) + content[-1000:],
    "another step": lambda content: content.replace(b'"progress":"[12', b'"progress":"[11'),
    "no metadata": lambda content: content.replace(b'"run"', b'"nur"'),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_checkpoint_is_set_aside_and_the_result_is_the_same(
    context, sound, damage, caplog
):
    context.checkpoint.write_bytes(damaged := DAMAGES[damage](sound.content))
    assert fitted(context) == sound.outcome
    assert not context.checkpoint.exists()
    assert context.checkpoint.with_suffix(".damaged").read_bytes() == damaged
    assert "damaged checkpoint" in caplog.text


def test_a_checkpoint_of_other_shapes_is_set_aside(context, sound):
    fitted(replace(context, checkpoint_seconds=0), units=5)
    assert fitted(context) == sound.outcome


def test_a_checkpoint_from_before_the_checksum_is_resumed(context, sound):
    with safe_open(sound.path, "pt") as file:
        metadata = {name: file.metadata()[name] for name in ("run", "progress")}
    save_file(load(sound.content), context.checkpoint, metadata)
    fit, predicted = fitted(context)
    assert (fit.resumed_at_step, predicted) == (STEPS, sound.outcome[1])


@pytest.fixture
def saved_at(context, monkeypatch, caplog):
    """The seconds at which a run saves, on a clock that only its steps move."""

    def run(limit, seconds_per_step, interval=10_000):
        clock, take_step = SimpleNamespace(now=0), Loop.take_step
        clock.monotonic, clock.time = lambda: clock.now, lambda: 1_800_000_000 + clock.now

        def timed(loop, rows):
            take_step(loop, rows)
            clock.now += seconds_per_step

        monkeypatch.setattr(Loop, "take_step", timed)
        monkeypatch.setattr(checkpoints, "time", clock)
        monkeypatch.setenv("PAIRFLOW_DEADLINE", "" if limit is None else str(clock.time() + limit))
        caplog.set_level(logging.INFO)
        fitted(replace(context, checkpoint_seconds=interval))
        steps = re.findall(r"checkpoint at step (\d+)", caplog.text)
        return [int(step) * seconds_per_step for step in steps]

    return run


@pytest.mark.parametrize(
    ("limit", "seconds_per_step", "expected"),
    [(600, 60, [480]), (60, 5, [30]), (-5, 5, [5]), (3600, 60, []), (None, 60, [])],
)
def test_a_run_saves_once_before_its_deadline(saved_at, limit, seconds_per_step, expected):
    assert saved_at(limit, seconds_per_step) == expected


def test_the_periodic_saves_go_on_around_that(saved_at):
    assert saved_at(600, 60, interval=180) == [180, 360, 480, 660]


def test_a_save_that_takes_long_begins_earlier(saved_at, sound, monkeypatch):
    monkeypatch.setattr(checkpoints, "BYTES_PER_SECOND", len(sound.content) / 150)
    assert saved_at(600, 60) == [360]
