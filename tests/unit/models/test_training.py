import logging
import os
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from support.encoders import save_tiny_encoder

from pairflow.data.examples import merge_items
from pairflow.models import linear, transformer
from pairflow.models.base import Context
from pairflow.models.neural import progress
from pairflow.models.neural.loop import Loop, weighted_loss
from pairflow.settings.recipes import LinearRecipe, TransformerRecipe

CPU = Context(seed=1, device="cpu")


@pytest.fixture(scope="module")
def rows(annotations):
    """One row per annotation, with uneven weights and uneven counts per item."""
    rows = annotations.sample(400, random_state=0)[["item", "text", "rude"]]
    weight = np.random.default_rng(0).uniform(0.2, 3, len(rows))
    return rows.assign(weight=weight, p_0=1.0 - rows["rude"], p_1=1.0 * rows.pop("rude"))


def model_of(encoder, context=CPU, **changes):
    recipe = TransformerRecipe(encoder=str(encoder), **{"learning_rate": 0.01} | changes)
    return transformer.Model(recipe, context)


def fitted(rows, encoder, context=CPU, **changes):
    model = model_of(encoder, context, **changes)
    fit = model.fit(rows[:300], rows[300:])
    return fit, model.predict(rows["text"].tolist())


def test_soft_labels_with_total_weights_have_the_loss_and_gradient_of_the_rows(rows, encoder):
    model = model_of(encoder)

    def loss_and_gradient(examples):
        with model.training(examples) as loop:
            loop.network.eval()
            loss = weighted_loss(loop.network(loop.tokens), loop.targets, loop.weights)
            loss = loss / len(loop.tokens)
            return loss, torch.autograd.grad(loss, list(loop.network.parameters()))

    merged = loss_and_gradient(rows)
    model = model_of(encoder, merge_items=False)
    individual = loss_and_gradient(rows)
    torch.testing.assert_close(merged, individual, rtol=1e-4, atol=1e-7)
    unweighted = loss_and_gradient(merge_items(rows).assign(weight=1.0))
    assert not torch.allclose(unweighted[1][-1], individual[1][-1], rtol=0.01)


def test_the_loop_ends_with_the_weights_of_the_stock_trainer(rows, tmp_path):
    """Packing, the trimmed embedding table, decay, warm-up and clipping, all at once."""
    off = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    encoder = save_tiny_encoder(tmp_path / "encoder", [*rows["text"], "unused words"], **off)
    rows = rows[:24].assign(weight=1.0)
    settings = {"warmup_steps": 2, "weight_decay": 0.3, "max_grad_norm": 0.05}
    model = model_of(encoder, merge_items=False, batch_size=8, epochs=2, **settings)
    with model.training(rows) as loop:
        batches = [*loop.batches(0), *loop.batches(1)]
        for batch in batches:
            loop.take_step(batch)

    torch.manual_seed(CPU.seed)
    stock = transformers.AutoModelForSequenceClassification.from_pretrained(encoder)
    ordered = rows.iloc[np.concatenate(batches)]
    transformers.Trainer(
        stock,
        transformers.TrainingArguments(
            tmp_path,
            per_device_train_batch_size=8,
            num_train_epochs=1,
            learning_rate=0.01,
            train_sampling_strategy="sequential",
            save_strategy="no",
            use_cpu=True,
            **settings,
        ),
        train_dataset=[
            {**model.tokenizer(row.text), "label": int(row.p_1)} for row in ordered.itertuples()
        ],
        processing_class=model.tokenizer,
    ).train()
    ours, theirs = model.network.model.state_dict(), stock.state_dict()
    torch.testing.assert_close(ours, theirs, rtol=0, atol=5e-5)


def test_the_seed_decides_the_outcome(rows, encoder):
    first, again, other = (
        fitted(rows, encoder, replace(CPU, seed=seed), epochs=1)[1] for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert not np.allclose(first, other)


@pytest.mark.parametrize("select_by", ["cross_entropy", "f1"])
def test_the_epoch_that_is_best_on_dev_is_kept(rows, encoder, select_by):
    contrary = rows.rename(columns={"p_0": "p_1", "p_1": "p_0"})[rows.columns]
    model = model_of(encoder, select_by=select_by, epochs=8)
    curve = pd.DataFrame(model.fit(rows, contrary).curve)
    best = (curve["dev_f1"] if select_by == "f1" else -curve["dev_cross_entropy"]).idxmax()
    assert curve.index[curve["selected"]].tolist() == [best]
    assert best < 7
    losses = -np.log(model.predict(rows["text"].tolist())) * contrary[["p_0", "p_1"]]
    loss = np.average(losses.sum(axis=1), weights=rows["weight"])
    assert loss == pytest.approx(curve["dev_cross_entropy"][best], rel=1e-5)


def warned_and_killed(monkeypatch, at_step, *arguments, **changes):
    take_step = Loop.take_step

    def disturbed(loop, rows):
        if loop.state.step == at_step + 1:
            raise KeyboardInterrupt
        take_step(loop, rows)
        if loop.state.step == at_step:
            os.kill(os.getpid(), signal.SIGURG)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Loop, "take_step", disturbed)
        fitted(*arguments, **changes)


@pytest.mark.parametrize("at_step", [2, 5, 12])  # an epoch has five
def test_a_resumed_run_ends_as_an_unbroken_one(rows, encoder, tmp_path, monkeypatch, at_step):
    context = replace(CPU, checkpoint=tmp_path / "run.safetensors", fingerprint="a")
    warned_and_killed(monkeypatch, at_step, rows, encoder, context)
    resumed, predicted = fitted(rows, encoder, context)
    unbroken, expected = fitted(rows, encoder)
    assert resumed == replace(unbroken, resumed_at_step=at_step)
    assert (predicted == expected).all()


def test_another_runs_checkpoint_is_not_resumed(rows, encoder, tmp_path):
    context = replace(CPU, checkpoint=tmp_path / "run.safetensors", checkpoint_seconds=0)
    fitted(rows, encoder, replace(context, fingerprint="a"), epochs=1)
    assert context.checkpoint.exists()
    fit, _ = fitted(rows, encoder, replace(context, fingerprint="b"), epochs=1)
    assert fit.resumed_at_step is None


def test_a_warm_up_that_outlasts_the_run_is_reported(rows, encoder):
    assert "warm-up of 500" in fitted(rows, encoder, epochs=1, warmup_steps=500)[0].warnings[0]


@pytest.mark.parametrize(("steps", "first_rate"), [(0, 0.01), (None, 0)])
def test_no_warm_up_steps_means_no_warm_up(rows, encoder, steps, first_rate):
    with model_of(encoder, warmup_steps=steps).training(rows) as loop:
        assert loop.learning_rate(0) == pytest.approx(first_rate)


def test_odd_texts_get_probabilities(rows, encoder):
    for model in (model_of(encoder, epochs=1), linear.Model(LinearRecipe(), CPU)):
        model.fit(rows, rows)
        predicted = model.predict(["", "<pad> </s>", "🙂", "word " * 10_000])
        assert predicted.sum(axis=1) == pytest.approx(1)


def test_the_linear_model_is_unmoved_by_copies_and_matches_the_weighted_mean(rows):
    once, thrice = linear.Model(LinearRecipe(), CPU), linear.Model(LinearRecipe(), CPU)
    once.fit(rows, rows)
    thrice.fit(pd.concat([rows] * 3), rows)
    predicted = once.predict(rows["text"].tolist())
    np.testing.assert_allclose(predicted, thrice.predict(rows["text"].tolist()), atol=1e-6)
    # The intercept is not penalised, so at the optimum the weighted residuals cancel.
    residual = np.average(predicted[:, 1] - rows["p_1"], weights=rows["weight"])
    assert residual == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("pause", "lines"), [(0, 2), (3600, 0)])
def test_the_log_tells_the_step_once_in_a_while(pause, lines, monkeypatch, caplog):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", pause)
    caplog.set_level(logging.INFO)
    assert list(progress.steps_with_progress(1, 3)) == [1, 2]
    assert [text[:11] for text in caplog.messages] == ["step 2 of 3", "step 3 of 3"][:lines]
