"""The settings of each kind of model. Imports nothing heavy: the Snakefile reads it."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from pairflow.strict import Strict


class LinearRecipe(Strict):
    kind: Literal["linear"] = "linear"
    ngrams: tuple[PositiveInt, PositiveInt] = (2, 5)
    c: PositiveFloat = 10

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.ngrams[0] > self.ngrams[1]:
            raise ValueError("ngrams is [shortest, longest].")
        return self


class NeuralRecipe(Strict):
    merge_items: bool = True
    epochs: PositiveInt = 5
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 5e-5
    warmup_share: Annotated[float, Field(ge=0, le=1)] = 0.1
    warmup_steps: NonNegativeInt | None = None  # takes the place of warmup_share
    weight_decay: NonNegativeFloat = 0.01
    max_grad_norm: PositiveFloat = 1
    select_by: Literal["cross_entropy", "f1"] = "cross_entropy"
    precision: Literal["fp32", "mixed"] = "fp32"


class TransformerRecipe(NeuralRecipe):
    kind: Literal["transformer"] = "transformer"
    encoder: str
    revision: str | None = None
    max_tokens: Annotated[int, Field(ge=3)] = 128


class BiLstmRecipe(NeuralRecipe):
    kind: Literal["bilstm"] = "bilstm"
    embedding_size: PositiveInt = 32
    units: PositiveInt = 64
    dense_units: PositiveInt = 24
    l2: NonNegativeFloat = 0.01
    min_count: PositiveInt = 2
    max_tokens: PositiveInt = 100
    learning_rate: PositiveFloat = 1e-2
    weight_decay: NonNegativeFloat = 0


Recipe = LinearRecipe | TransformerRecipe | BiLstmRecipe

# A kind is also the name of the module, beside this one, whose `Model` trains it.
RECIPES: dict[str, type[Recipe]] = {
    "linear": LinearRecipe,
    "transformer": TransformerRecipe,
    "bilstm": BiLstmRecipe,
}
