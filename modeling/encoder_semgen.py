"""Everything that Semantics-Generator computes once for a word. Equations are numbered as in the paper."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from transformers.utils import ModelOutput

from .configuration_gru import GRUConfig
from .configuration_semgen import SemGenConfig
from .input_dropout import kept_rows
from .layer_dwe import DWELayer
from .queries import NUM_CHAR_IDS


class SemGenContextEncoder(nn.Module):
    """Eq. 2: a bidirectional GRU and its max pooling. An empty context gives zeros."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.gru = nn.GRU(config.embedding_size, config.context_hidden_size, bidirectional=True)

    def forward(self, embeds: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        lengths = mask.sum(1).clamp(min=1).cpu()
        packed = pack_padded_sequence(embeds, lengths, batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.gru(packed)[0], batch_first=True, total_length=mask.shape[1])
        pooled = states.masked_fill(~mask[..., None], -torch.inf).amax(1)
        return states, pooled.masked_fill(~mask.any(1, keepdim=True), 0)


class SemGenSenseAttention(nn.Module):
    """Eqs. 3 to 5: the word vector queries its context for a*. An empty context gives zeros."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.query = nn.Linear(config.embedding_size, config.attention_size, bias=False)
        self.key = nn.Linear(2 * config.context_hidden_size, config.attention_size, bias=False)
        self.value = nn.Linear(2 * config.context_hidden_size, config.attention_size, bias=False)
        self.output = nn.Linear(config.attention_size, config.embedding_size, bias=False)

    def forward(self, word_embeds: Tensor, states: Tensor, mask: Tensor) -> Tensor:
        # With a single query, the key and value maps can be applied once a row instead of once a token.
        query = self.query(word_embeds) @ self.key.weight / self.key.out_features**0.5
        scores = torch.einsum("bd,btd->bt", query, states)
        weights = scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(1) * mask
        return self.output(self.value(torch.einsum("bt,btd->bd", weights, states)))


class SemGenHighway(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.transform = nn.Linear(size, size)
        self.gate = nn.Linear(size, size)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.gate(x).sigmoid()
        return gate * self.transform(x).relu() + (1 - gate) * x


class SemGenCharCNN(nn.Module):
    """Eq. 11: convolutions over the spelling, max pooling and highway layers. No spelling gives zeros."""

    def __init__(self, config: GRUConfig) -> None:
        super().__init__()
        self.widths = config.char_kernel_sizes
        self.embed_chars = nn.Embedding(NUM_CHAR_IDS, config.char_embedding_size, padding_idx=0)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(config.char_embedding_size, channels, width)
            for channels, width in zip(config.char_channels, self.widths, strict=True)
        )
        size = sum(config.char_channels)
        self.highway = nn.Sequential(*(SemGenHighway(size) for _ in range(config.num_highway_layers)))

    def forward(self, char_ids: Tensor) -> Tensor:
        lengths = char_ids.ne(0).sum(1)[:, None, None]
        embeds = self.embed_chars(F.pad(char_ids, (0, max(0, max(self.widths) - char_ids.shape[1]))))
        pooled = []
        for width, convolution in zip(self.widths, self.convolutions, strict=True):
            windows = convolution(embeds.transpose(1, 2))
            # A word shorter than the filter keeps its first window.
            padding = torch.arange(windows.shape[2], device=windows.device) > (lengths - width).clamp(min=0)
            pooled.append(windows.masked_fill(padding, -torch.inf).amax(2).tanh())
        return self.highway(torch.cat(pooled, 1)) * (lengths[:, 0] > 0)


class SemGenLayerMix(nn.Module):
    """Eq. 12: ELMo's learned, scaled average over the normalised layers of a contextual encoder."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.layer_logits = nn.Parameter(torch.zeros(config.num_contextual_layers))
        self.scale = nn.Parameter(torch.ones(1))

    def forward(self, layers: Tensor) -> Tensor:
        normalised = F.layer_norm(layers, layers.shape[-1:])
        return self.scale * torch.einsum("l,bld->bd", self.layer_logits.softmax(0), normalised)


@dataclass
class SemGenEncoderOutput(ModelOutput):
    """`features` is [a*; c*; e*] of eq. 9. `word_embeds` and `context_embeds` are v* and v_c of eq. 8."""

    features: Tensor
    word_embeds: Tensor = None  # type: ignore[assignment]
    context_embeds: Tensor = None  # type: ignore[assignment]


class SemGenEncoder(nn.Module):
    main_input_name = "input_ids"

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.config = config
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        self.dwe = DWELayer(**config.dwe) if config.dwe else None
        self.context = SemGenContextEncoder(config)
        self.attention = SemGenSenseAttention(config)
        self.characters = SemGenCharCNN(config) if config.use_characters else None
        self.layer_mix = SemGenLayerMix(config) if config.use_contextual else None

    def forward(
        self,
        input_ids: Tensor,
        word_embeds: Tensor,
        attention_mask: Tensor | None = None,
        char_ids: Tensor | None = None,
        contextual_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> SemGenEncoderOutput:
        config, dtype = self.config, self.embed_tokens.weight.dtype
        has_context = kept_rows(input_ids, config.context_dropout, self.training)
        mask = input_ids.ne(config.pad_token_id) if attention_mask is None else attention_mask.bool()
        mask = mask & has_context
        word_embeds = word_embeds.to(dtype) * kept_rows(input_ids, config.vector_dropout, self.training)
        if self.dwe is not None:  # Rotating back keeps the vector in the space of the token embeddings.
            word_embeds = self.dwe.inverse(self.dwe(word_embeds))

        states, context_embeds = self.context(self.embed_tokens(input_ids), mask)
        sense = self.attention(word_embeds, states, mask)
        features = [sense + word_embeds if config.sense_residual else sense]
        if self.characters is not None:
            char_ids = torch.zeros_like(input_ids) if char_ids is None else char_ids
            features.append(self.characters(char_ids * kept_rows(input_ids, config.spelling_dropout, self.training)))
        if self.layer_mix is not None:
            if contextual_embeds is None:
                features.append(sense.new_zeros(len(sense), config.contextual_size))
            else:
                features.append(self.layer_mix(contextual_embeds.to(dtype)) * has_context)
        return SemGenEncoderOutput(torch.cat(features, 1), word_embeds, context_embeds)
