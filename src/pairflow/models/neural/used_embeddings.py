"""Train only the rows of the embedding table that the texts use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn


class _UsedRows(nn.Module):
    def __init__(self, table: nn.Embedding, used: Tensor) -> None:
        super().__init__()
        # An extra row of ones that no token reads. It records how much the unused rows decay.
        witness = torch.ones_like(table.weight[:1])
        self.weight = nn.Parameter(torch.cat([table.weight.detach()[used], witness]))
        row_of_token = used.new_full((table.num_embeddings,), -1)
        row_of_token[used] = torch.arange(len(used), device=used.device)
        self.row_of_token = nn.Buffer(row_of_token, persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return nn.functional.embedding(self.row_of_token[tokens], self.weight)


@contextmanager
def used_rows_only(model: Any, texts: Sequence[NDArray[np.int64]]) -> Iterator[None]:
    """Within the block, `model` has embeddings only for the tokens of `texts`.

    A row that gets no gradient has no moments either, so AdamW only decays it. That decay is
    applied when the full table is restored, so the result is the same as training all of it.
    """
    table = model.get_input_embeddings()
    used = torch.from_numpy(np.unique(np.concatenate(texts))).to(table.weight.device)
    small = _UsedRows(table, used)
    model.set_input_embeddings(small)
    try:
        yield
    finally:
        with torch.no_grad():
            table.weight.mul_(small.weight[-1])
            table.weight[used] = small.weight[:-1]
        model.set_input_embeddings(table)
