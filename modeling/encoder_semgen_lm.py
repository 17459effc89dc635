"""The prompt of a language-model generator: the word vector as soft tokens, then the context and the headword."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.utils import ModelOutput

from .configuration_semgen_lm import SemGenLMConfig
from .input_dropout import kept_rows
from .layer_dwe import DWELayer
from .processing_semgen_lm import HEADWORD, TARGET

# Adam moves every weight at one pace, so the one input that names an area must be large to be learned in time.
AREA_GAIN = 4


@dataclass
class SemGenLMEncoderOutput(ModelOutput):
    """`prefix` holds the soft tokens, and `marks` what is added to the embeddings of `input_ids`."""

    prefix: Tensor
    input_ids: Tensor = None  # type: ignore[assignment]
    marks: Tensor = None  # type: ignore[assignment]
    attention_mask: Tensor = None  # type: ignore[assignment]


class SemGenLMEncoder(nn.Module):
    main_input_name = "input_ids"

    def __init__(self, config: SemGenLMConfig, size: int) -> None:
        super().__init__()
        self.config, self.size = config, size
        self.dwe = DWELayer(**config.dwe) if config.dwe else None
        self.from_vector = nn.Linear(config.embedding_size, config.num_prefix_tokens * size)
        # Which areas a vector fills is no linear function of it, so it is an input of its own.
        areas = len(self.dwe.areas) if self.dwe else 0
        self.from_areas = nn.Linear(areas, config.num_prefix_tokens * size, bias=False) if areas else None
        self.target_mark = nn.Embedding(1, size)

    def forward(
        self,
        input_ids: Tensor,
        word_embeds: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor,
        **kwargs: Any,
    ) -> SemGenLMEncoderOutput:
        config = self.config
        has_vector, has_context, has_spelling = (
            kept_rows(input_ids, dropout, self.training)
            for dropout in (config.vector_dropout, config.context_dropout, config.spelling_dropout)
        )
        # A context spells the word too, so it goes when the spelling does. Something must stay.
        mask = attention_mask.bool() & has_spelling & (has_context | token_type_ids.eq(HEADWORD))
        prefix = self.soft_tokens(word_embeds * (has_vector | ~mask.any(1, keepdim=True)))
        marks = token_type_ids.eq(TARGET)[..., None] * self.target_mark.weight
        return SemGenLMEncoderOutput(prefix, input_ids, marks, mask)

    def direction(self, word_embeds: Tensor) -> Tensor:
        """The rotated vector at length 1, so that one area of it speaks as loudly as the whole."""
        x = word_embeds.to(self.from_vector.weight.dtype)
        return F.normalize(x if self.dwe is None else self.dwe(x), eps=1e-4)

    def soft_tokens(self, word_embeds: Tensor) -> Tensor:
        z = self.direction(word_embeds)
        tokens = self.from_vector(z)
        if self.dwe is not None and self.from_areas is not None:
            shares = torch.stack([z[:, area].square().sum(1) for area in self.dwe.areas.values()], 1)
            tokens = tokens + self.from_areas(shares * AREA_GAIN)
        return tokens.unflatten(1, (-1, self.size))
