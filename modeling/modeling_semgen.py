"""Semantics-Generator and its multi-task variants (sections 5.1 and 5.2 of the paper)."""

from typing import Any

import torch
from torch import Tensor, nn

from .configuration_semgen import SemGenConfig
from .decoder_semgen import SemGenCache, SemGenDecoder, SemGenFusion, SemGenTiedHead
from .encoder_semgen import SemGenEncoder, SemGenEncoderOutput, SemGenLayerMix
from .modeling_generator import GeneratorModel, SemGenOutput
from .packed_gru import pack_positions, run_gru


class SemGenModel(GeneratorModel):
    """Writes a word's definition, an example of its use, or both, from its vector and a context."""

    config_class = SemGenConfig

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__(config)
        self.encoder = SemGenEncoder(config)
        shared = config.share_context_embeddings
        self.embed_tokens = None if shared else nn.Embedding(config.vocab_size, config.embedding_size)
        self.decoders = nn.ModuleDict({task: SemGenDecoder(config) for task in config.tasks})
        size = config.embedding_size + config.feature_size
        self.fusion = SemGenFusion(size + config.hidden_size, size, bias=False) if config.upper_task else None
        self.post_init()
        self._finish_loading()

    def _finish_loading(self, **kwargs: Any) -> None:
        self.get_input_embeddings().requires_grad_(not self.config.freeze_embeddings)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, SemGenFusion):
            nn.init.eye_(module.weight)
        elif isinstance(module, SemGenLayerMix):
            nn.init.zeros_(module.layer_logits)
            nn.init.constant_(module.scale, 0.5)
        elif isinstance(module, SemGenTiedHead):
            nn.init.zeros_(module.bias)
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> nn.Embedding:
        """The decoders' token embeddings."""
        return self.encoder.embed_tokens if self.embed_tokens is None else self.embed_tokens

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        word_embeds: Tensor | None = None,
        char_ids: Tensor | None = None,
        contextual_embeds: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: SemGenEncoderOutput | None = None,
        cache: SemGenCache | None = None,
        labels: Tensor | None = None,
        usage_labels: Tensor | None = None,
        task: str | None = None,
        use_cache: bool = False,
        skip_finished: bool = False,
        **kwargs: Any,
    ) -> SemGenOutput:
        """Score `labels` (the definition) and `usage_labels`, or continue `decoder_input_ids` for `task`."""
        encoded = encoder_outputs or self.encoder(input_ids, word_embeds, attention_mask, char_ids, contextual_embeds)
        targets = {"definition": labels, "usage": usage_labels}
        return self._decode(encoded, task, targets, decoder_input_ids, cache, use_cache, skip_finished)

    def _score(self, task: str, labels: Tensor, encoded: SemGenEncoderOutput) -> tuple[Tensor, Tensor]:
        return self._run(task, *self._shift(labels), encoded)[:2]

    def _continue(self, task: str, tokens: Tensor, encoded: SemGenEncoderOutput, cache: Any) -> tuple[Tensor, Any]:
        logits, _, cache = self._run(task, tokens, None, encoded, cache)
        return logits.unflatten(0, tokens.T.shape).transpose(0, 1), cache

    def _run(
        self,
        task: str,
        tokens: Tensor,
        lengths: Tensor | None,
        encoded: SemGenEncoderOutput,
        cache: SemGenCache | None = None,
    ) -> tuple[Tensor, Tensor, SemGenCache]:
        """Logits of the real tokens alone, their positions in `tokens.flatten()`, and the next cache."""
        decoder: Any = self.decoders[task]
        lower: Any = self.decoders[self.config.tasks[0]] if task == self.config.upper_task else None
        if cache is None:
            cache = SemGenCache(
                state=decoder.initial_state(encoded),
                lower_state=lower and lower.initial_state(encoded),
                features=encoded.features,
                feature_gate=decoder.gate and decoder.gate.from_features(encoded.features),
            )
        packing = pack_positions(tokens, lengths)
        positions, embeddings = packing.data, self.get_input_embeddings()

        token_embeds = embeddings(tokens.flatten()[positions])
        x = decoder.inputs(token_embeds, positions // tokens.shape[1], cache)
        lower_state = None
        if lower and self.fusion:  # Eqs. 16 and 17
            below, lower_state = run_gru(lower.gru, packing._replace(data=x), cache.lower_state)
            x = self.fusion(torch.cat([x, below], 1))
        states, state = run_gru(decoder.gru, packing._replace(data=x), cache.state)
        logits = decoder.logits(states, embeddings.weight)
        return logits, positions, SemGenCache(state, lower_state, cache.features, cache.feature_gate)
