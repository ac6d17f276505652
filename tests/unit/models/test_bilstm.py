import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from pairflow.data.examples import merge_items
from pairflow.models.base import Context
from pairflow.models.bilstm import Model, Network
from pairflow.models.cleaning import clean
from pairflow.settings.recipes import BiLstmRecipe


def test_cleaning():
    text = "@some_one The 2 WOMEN weren’t running to https://a.example/x?y=1 #cafés!!!"
    assert clean(text) == ["woman", "werent", "run", "café"]
    assert clean("the 42 🙂") == []


def test_the_encoder_is_torchs_bidirectional_lstm_on_packed_sequences():
    network = Network(20, 2, BiLstmRecipe())
    stock = nn.LSTM(32, 64, num_layers=2, bidirectional=True)
    stock.load_state_dict(
        {
            name.replace("l0", f"l{layer}") + suffix: weight
            for suffix, lstms in [("", network.onward), ("_reverse", network.backward)]
            for layer, lstm in enumerate(lstms)
            for name, weight in lstm.state_dict().items()
        }
    )
    texts = [np.random.default_rng(size).integers(20, size=size) for size in (3, 1, 9, 4)]
    embedded = [network.embedding(torch.from_numpy(text)) for text in texts]
    last = stock(nn.utils.rnn.pack_sequence(embedded, enforce_sorted=False))[1][0]
    torch.testing.assert_close(network.encode(texts), torch.cat([last[-2], last[-1]], dim=1))


@pytest.fixture(scope="module")
def items(annotations):
    rows = annotations[["item", "text"]].assign(weight=1.0, p_0=1.0 - annotations["rude"])
    return merge_items(rows.assign(p_1=1 - rows["p_0"]))


def fitted(items, context=None, **changes):
    model = Model(BiLstmRecipe(batch_size=16, **changes), context or Context(1, "cpu"))
    return model, model.fit(items[:130], items[130:])


@pytest.mark.parametrize(("hard", "units"), [(True, 1), (False, 2)])
def test_it_learns_with_one_output_for_hard_labels_and_two_for_soft(items, hard, units):
    model, _ = fitted(items.round() if hard else items, epochs=8)
    assert model.network.output.out_features == units
    q = model.predict([*items["text"][130:], "", "unseen"])
    assert q.sum(axis=1) == pytest.approx(1)
    assert pd.Series(q[:30, 1]).corr(items["p_1"][130:].reset_index(drop=True)) > 0.6


def test_the_penalty_shrinks_the_dense_layer(items):
    free, held = (fitted(items, l2=l2, epochs=2)[0].network.dense.weight.norm() for l2 in (0, 0.1))
    assert held < 0.7 * free


def test_a_run_resumes_from_its_checkpoint(items, tmp_path):
    context = Context(1, "cpu", checkpoint=tmp_path / "state.safetensors", checkpoint_seconds=0)
    (first, whole), (second, resumed) = (fitted(items, context, epochs=1) for _ in range(2))
    assert (whole.resumed_at_step, resumed.resumed_at_step) == (None, whole.steps)
    assert (first.predict(["a sloppy mess"]) == second.predict(["a sloppy mess"])).all()
