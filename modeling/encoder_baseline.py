"""What a baseline computes once for a word."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from .configuration_baseline import BaselineConfig
from .encoder_semgen import SemGenCharCNN
from .input_dropout import kept_rows
from .layer_dwe import DWELayer


class BaselineContextMask(nn.Module):
    """Gadetsky et al.'s soft mask: a sigmoid of the mean over the context of a small network's outputs."""

    def __init__(self, config: BaselineConfig) -> None:
        super().__init__()
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        self.hidden = nn.Linear(config.embedding_size, config.hidden_size)
        self.output = nn.Linear(config.hidden_size, config.embedding_size)

    def forward(self, input_ids: Tensor, is_real: Tensor) -> Tensor:
        states = self.hidden(self.embed_tokens(input_ids)).tanh() * is_real[..., None]
        return self.output(states.sum(1) / is_real.sum(1, keepdim=True).clamp(min=1)).sigmoid()


@dataclass
class BaselineEncoderOutput(ModelOutput):
    """`word_embeds` is the seed. `features` is what the decoder is told at every step."""

    word_embeds: Tensor
    features: Tensor = None  # type: ignore[assignment]


class BaselineEncoder(nn.Module):
    main_input_name = "input_ids"

    def __init__(self, config: BaselineConfig) -> None:
        super().__init__()
        self.config = config
        self.dwe = DWELayer(**config.dwe) if config.dwe else None
        self.characters = SemGenCharCNN(config) if config.baseline == "s_g_ch" else None
        self.mask = BaselineContextMask(config) if config.baseline == "s_i_attention" else None

    def forward(
        self,
        input_ids: Tensor,
        word_embeds: Tensor,
        attention_mask: Tensor,
        char_ids: Tensor,
        sense_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> BaselineEncoderOutput:
        config = self.config
        has_vector = kept_rows(input_ids, config.vector_dropout, self.training)
        word_embeds = word_embeds * has_vector
        if self.dwe is not None:
            word_embeds = self.dwe.inverse(self.dwe(word_embeds.to(self.dwe.rotation)))

        features = word_embeds
        if self.characters is not None:
            spelling = self.characters(char_ids * kept_rows(input_ids, config.spelling_dropout, self.training))
            features = torch.cat([word_embeds, spelling], 1)
        elif self.mask is not None:
            has_context = kept_rows(input_ids, config.context_dropout, self.training)
            features = word_embeds * self.mask(input_ids, attention_mask.bool() & has_context)
        elif config.baseline == "s_i_adaptive":
            if sense_embeds is None:
                raise ValueError("s_i_adaptive needs sense_embeds. Use the processor that was saved with the model.")
            features = sense_embeds * has_vector
        return BaselineEncoderOutput(word_embeds, features)
