"""The model of van Raalte's thesis: an embedding, two bidirectional LSTMs and a dense layer."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor, nn

from pairflow.base.errors import InputError
from pairflow.base.files import read_json, write_json
from pairflow.data.examples import class_columns, distributions, merge_items
from pairflow.models.base import Context, Fit
from pairflow.models.cleaning import clean
from pairflow.models.neural.devices import explaining_full_gpu, hardware_for, to_device
from pairflow.models.neural.loop import Loop, Rows, Tokens, padded, probabilities

if TYPE_CHECKING:
    from pairflow.settings.recipes import BiLstmRecipe

UNKNOWN = 0


class Network(nn.Module):
    def __init__(self, words: int, outputs: int, recipe: "BiLstmRecipe") -> None:
        super().__init__()
        self.l2 = recipe.l2
        self.embedding = nn.Embedding(words, recipe.embedding_size)
        nn.init.uniform_(self.embedding.weight, -0.05, 0.05)  # N(0, 1) drowns rare words in noise
        self.onward, self.backward = (
            nn.ModuleList(
                nn.LSTM(width, recipe.units, batch_first=True)
                for width in (recipe.embedding_size, 2 * recipe.units)
            )
            for _ in range(2)
        )
        self.dense = nn.Linear(2 * recipe.units, recipe.dense_units)
        self.output = nn.Linear(recipe.dense_units, outputs)

    def forward(self, texts: Sequence[Tokens]) -> Tensor:
        logits: Tensor = self.output(self.dense(self.encode(texts)).relu())
        # A softmax over (0, z) is the sigmoid of z.
        return nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits

    def encode(self, texts: Sequence[Tokens]) -> Tensor:
        """Encode each text as the last state of each direction.

        The backward LSTMs read each text reversed within its own length, so padding affects neither
        direction. Packed sequences would do the same, but cannot use the CPU's fused kernel.
        """
        tokens, is_token = padded(texts, UNKNOWN)
        last, places = is_token.sum(axis=1) - 1, np.arange(tokens.shape[1])
        mirror = np.where(is_token, last[:, None] - places, places)
        rows, ends, mirrored, ids = (
            to_device(array, self.embedding.weight.device)
            for array in (np.arange(len(texts)), last, mirror, tokens)
        )
        states = self.embedding(ids)
        for onward, backward in zip(self.onward, self.backward, strict=True):
            ahead, behind = onward(states)[0], backward(states[rows[:, None], mirrored])[0]
            states = torch.cat([ahead, behind[rows[:, None], mirrored]], dim=-1)
        return torch.cat([ahead[rows, ends], behind[rows, ends]], dim=-1)

    def penalty(self) -> Tensor:
        return self.l2 * self.dense.weight.square().sum()


class Model:
    def __init__(self, recipe: "BiLstmRecipe", context: Context) -> None:
        self.recipe, self.context = recipe, context
        # Always use fp32: in mixed precision, cuDNN runs LSTMs in fp16 and small gradients vanish.
        self.hardware = hardware_for(context.device, "fp32")

    @explaining_full_gpu()
    def fit(self, train: pd.DataFrame, dev: pd.DataFrame) -> Fit:
        counts = Counter(word for text in train["text"].unique() for word in clean(text))
        words = sorted(word for word, count in counts.items() if count >= self.recipe.min_count)
        if not words:
            raise InputError(
                "The training texts share no words to learn from. Check `source.text`, "
                "or lower the recipe's `min_count`."
            )
        self.ids = {word: number for number, word in enumerate(words, UNKNOWN + 1)}
        train = merge_items(train) if self.recipe.merge_items else train
        outputs = len(class_columns(train))
        if outputs == 2 and np.isin(distributions(train), (0, 1)).all():
            outputs = 1  # hard labels get one sigmoid unit
        torch.manual_seed(self.context.seed)
        self.network = Network(len(words) + 1, outputs, self.recipe)
        rows = Rows.of(train, self._tokens)
        loop = Loop(self.network, rows, self.recipe, self.context, self.hardware)
        return loop.run(Rows.of(merge_items(dev), self._tokens))

    @explaining_full_gpu()
    def predict(self, texts: Sequence[str]) -> NDArray[np.float64]:
        tokens = self._tokens(texts)
        return probabilities(self.network, tokens, self.hardware, self.context.heads)

    def save(self, folder: Path, outputs: Sequence[str]) -> None:
        write_json(folder / "vocabulary.json", self.ids)
        weights = {name: tensor.cpu().clone() for name, tensor in self.network.state_dict().items()}
        (folder / "model.safetensors").write_bytes(save(weights))

    def load(self, folder: Path) -> None:
        self.ids = read_json(folder / "vocabulary.json")
        weights = load_file(folder / "model.safetensors")
        self.network = Network(len(self.ids) + 1, len(weights["output.bias"]), self.recipe)
        self.network.load_state_dict(weights)
        self.network.to(self.hardware.device)

    def _tokens(self, texts: Sequence[str]) -> list[Tokens]:
        def ids(text: str) -> Tokens:
            words = clean(text)[: self.recipe.max_tokens]
            return np.array([self.ids.get(word, UNKNOWN) for word in words] or [UNKNOWN])

        tokens = {text: ids(text) for text in dict.fromkeys(texts)}
        return [tokens[text] for text in texts]
