import pytest
import torch
import transformers
from support.encoders import tiny_config

from pairflow.models.output_bias import add_to_output_bias

CLASSIFIER = transformers.AutoModelForSequenceClassification


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "electra", "albert", "llama"])
def test_a_shift_reaches_every_head_or_says_that_it_cannot(kind, tmp_path):
    model = CLASSIFIER.from_config(tiny_config(kind, num_labels=4)).eval()
    model.save_pretrained(tmp_path)
    assert add_to_output_bias(tmp_path, [0, 0.5]) == (kind != "llama")
    tokens = torch.tensor([[0, 5, 6, 2]])
    change = CLASSIFIER.from_pretrained(tmp_path)(tokens).logits - model(tokens).logits
    assert change[0].tolist() == pytest.approx([0, 0.5 * (kind != "llama")] * 2, abs=1e-6)
