"""The definition models of Noraset et al. 2017 and Gadetsky et al. 2018: a GRU whose first token is the word."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from .configuration_baseline import BaselineConfig
from .encoder_baseline import BaselineEncoder, BaselineEncoderOutput
from .generator_cache import GeneratorCache
from .modeling_generator import GeneratorModel, SemGenOutput
from .packed_gru import pack_positions, run_gru


@dataclass
class BaselineCache(GeneratorCache):
    state: Tensor  # (layers, batch, hidden)
    features: Tensor

    def select(self, rows: Tensor) -> None:
        self.state, self.features = self.state[:, rows], self.features[rows]


class BaselineHiddenMix(nn.Module):
    """S+H: one tanh layer over the word and the output state."""

    def __init__(self, config: BaselineConfig) -> None:
        super().__init__()
        self.mix = nn.Linear(config.feature_size + config.hidden_size, config.hidden_size)

    def forward(self, features: Tensor, states: Tensor) -> Tensor:
        return self.mix(torch.cat([features, states], 1)).tanh()


class BaselineGatedMix(BaselineHiddenMix):
    """S+G: as in a GRU, one gate filters the word, and another says how much of the mix replaces the state."""

    def __init__(self, config: BaselineConfig) -> None:
        super().__init__(config)
        self.reset = nn.Linear(self.mix.in_features, config.feature_size)
        self.update = nn.Linear(self.mix.in_features, config.hidden_size)

    def forward(self, features: Tensor, states: Tensor) -> Tensor:
        both = torch.cat([features, states], 1)
        update = self.update(both).sigmoid()
        return (1 - update) * states + update * super().forward(self.reset(both).sigmoid() * features, states)


MIXES = {"s_h": BaselineHiddenMix, "s_g": BaselineGatedMix, "s_g_ch": BaselineGatedMix}


class BaselineModel(GeneratorModel):
    """Any of the seven baselines, as `config.baseline` says."""

    config_class = BaselineConfig

    def __init__(self, config: BaselineConfig) -> None:
        super().__init__(config)
        self.encoder = BaselineEncoder(config)
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        size = config.embedding_size + (config.feature_size if config.joins_inputs else 0)
        self.gru = nn.GRU(size, config.hidden_size, config.num_hidden_layers)
        self.mix = MIXES[config.baseline](config) if config.baseline in MIXES else None
        self.dropout = nn.Dropout(config.dropout)
        self.head = nn.Linear(config.hidden_size, config.vocab_size)
        self.post_init()
        self._finish_loading()

    def _finish_loading(self, **kwargs: Any) -> None:
        self.embed_tokens.requires_grad_(not self.config.freeze_embeddings)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embed_tokens

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        word_embeds: Tensor | None = None,
        char_ids: Tensor | None = None,
        sense_embeds: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: BaselineEncoderOutput | None = None,
        cache: BaselineCache | None = None,
        labels: Tensor | None = None,
        usage_labels: Tensor | None = None,
        task: str | None = None,
        use_cache: bool = False,
        skip_finished: bool = False,
        **kwargs: Any,
    ) -> SemGenOutput:
        """Score `labels` or `usage_labels`, or continue `decoder_input_ids`."""
        encoded = encoder_outputs or self.encoder(input_ids, word_embeds, attention_mask, char_ids, sense_embeds)
        targets = {"definition": labels, "usage": usage_labels}
        return self._decode(encoded, task, targets, decoder_input_ids, cache, use_cache, skip_finished)

    def _score(self, task: str, labels: Tensor, encoded: BaselineEncoderOutput) -> tuple[Tensor, Tensor]:
        return self._run(*self._shift(labels), self._seed(encoded))[:2]

    def _continue(self, task: str, tokens: Tensor, encoded: BaselineEncoderOutput, cache: Any) -> tuple[Tensor, Any]:
        logits, _, cache = self._run(tokens, None, cache or self._seed(encoded))
        return logits.unflatten(0, tokens.T.shape).transpose(0, 1), cache

    def _seed(self, encoded: BaselineEncoderOutput) -> BaselineCache:
        """The state after the word's vector, read as if it were a token."""
        seed, features = encoded.word_embeds.to(self.dtype), encoded.features.to(self.dtype)
        return BaselineCache(self.gru(self._inputs(seed, features)[None])[1], features)

    def _inputs(self, token_embeds: Tensor, features: Tensor) -> Tensor:
        return self.dropout(torch.cat([token_embeds, features], 1) if self.config.joins_inputs else token_embeds)

    def _run(
        self, tokens: Tensor, lengths: Tensor | None, cache: BaselineCache
    ) -> tuple[Tensor, Tensor, BaselineCache]:
        """Logits of the real tokens alone, their positions in `tokens.flatten()`, and the next cache."""
        packing = pack_positions(tokens, lengths)
        positions = packing.data
        features = cache.features.index_select(0, positions // tokens.shape[1])
        x = self._inputs(self.embed_tokens(tokens.flatten()[positions]), features)
        states, state = run_gru(self.gru, packing._replace(data=x), cache.state)
        states = self.mix(features, states) if self.mix else states
        return self.head(self.dropout(states)), positions, BaselineCache(state, cache.features)
