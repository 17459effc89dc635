"""The semantics decoder of one task. Equations are numbered as in the paper."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_semgen import SemGenConfig
from .encoder_semgen import SemGenEncoderOutput
from .generator_cache import GeneratorCache


@dataclass
class SemGenCache(GeneratorCache):
    """Its size does not grow with the text."""

    state: Tensor  # (layers, batch, hidden)
    lower_state: Tensor | None  # s' of eq. 16, for the upper task of a hierarchical model
    features: Tensor
    feature_gate: Tensor | None  # The part of eq. 10 that is the same at every step

    def select(self, rows: Tensor) -> None:
        self.state, self.features = self.state[:, rows], self.features[rows]
        if self.lower_state is not None:
            self.lower_state = self.lower_state[:, rows]
        if self.feature_gate is not None:
            self.feature_gate = self.feature_gate[rows]


class SemGenGate(nn.Module):
    """W_g of eq. 10, split by columns so that the word's part is computed once a row."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        size = config.embedding_size + config.feature_size
        self.from_token = nn.Linear(config.embedding_size, size, bias=False)
        self.from_features = nn.Linear(config.feature_size, size, bias=False)

    def forward(self, token_embeds: Tensor, feature_gate: Tensor) -> Tensor:
        return (self.from_token(token_embeds) + feature_gate).sigmoid()


class SemGenFusion(nn.Linear):
    """W_p of eq. 17. It starts by passing its first input through, so a trained decoder can move on top."""


class SemGenTiedHead(nn.Module):
    """Eq. 7 with W_d built from the token embeddings, so rare tokens profit from their word vectors."""

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.projection = nn.Linear(config.hidden_size, config.embedding_size, bias=False)
        self.bias = nn.Parameter(torch.zeros(config.vocab_size))

    def forward(self, states: Tensor, embeddings: Tensor) -> Tensor:
        return F.linear(self.projection(states), embeddings, self.bias)


class SemGenDecoder(nn.Module):
    def __init__(self, config: SemGenConfig) -> None:
        super().__init__()
        self.config = config
        sizes = {"word": config.embedding_size, "context": 2 * config.context_hidden_size}
        self.state_sources = [name for name in config.initial_state.split("+") if name in sizes]
        state_size = sum(sizes[name] for name in self.state_sources)
        self.to_state = nn.Linear(state_size, config.hidden_size) if state_size else None
        self.gate = SemGenGate(config) if config.use_gate else None
        self.dropout = nn.Dropout(config.dropout)
        self.gru = nn.GRU(config.embedding_size + config.feature_size, config.hidden_size, config.num_hidden_layers)
        tied = config.tie_word_embeddings
        self.head = SemGenTiedHead(config) if tied else nn.Linear(config.hidden_size, config.vocab_size)

    def initial_state(self, encoded: SemGenEncoderOutput) -> Tensor:
        """Eq. 8, for every layer."""
        if self.to_state is None:
            state = encoded.features.new_zeros(len(encoded.features), self.config.hidden_size)
        else:
            state = self.to_state(torch.cat([encoded[f"{name}_embeds"] for name in self.state_sources], 1))
        return state.repeat(self.config.num_hidden_layers, 1, 1)

    def inputs(self, token_embeds: Tensor, rows: Tensor, cache: SemGenCache) -> Tensor:
        """Eq. 9 for a flat list of tokens, where `rows` says whose each token is."""
        x = torch.cat([token_embeds, cache.features.index_select(0, rows)], 1)
        if self.gate is not None and cache.feature_gate is not None:
            x = x * self.gate(token_embeds, cache.feature_gate.index_select(0, rows))
        return self.dropout(x)

    def logits(self, states: Tensor, embeddings: Tensor) -> Tensor:
        states = self.dropout(states)
        return self.head(states, embeddings) if self.config.tie_word_embeddings else self.head(states)
