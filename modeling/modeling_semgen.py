"""Semantics-Generator and its multi-task variants (sections 5.1 and 5.2 of the paper)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from .configuration_semgen import SemGenConfig
from .decoder_semgen import SemGenCache, SemGenDecoder, SemGenFusion, SemGenTiedHead
from .encoder_semgen import SemGenEncoder, SemGenEncoderOutput, SemGenLayerMix
from .generation import HeadwordGenerationMixin
from .layer_dwe import DWELayer

# Transformers saves the files that this one imports, and a checkpoint needs its pipelines.
from .pipelines import DefinitionGenerationPipeline  # noqa: F401
from .processing_semgen import IGNORED


@dataclass
class SemGenOutput(ModelOutput):
    """
    loss: the sum over tasks of the mean negative log-likelihood of a token.
    logits: (batch, length, vocabulary) for `task`. Left out in training, which scores real tokens only.
    definition_nll, usage_nll: each row's summed negative log-likelihood, 0 where it has no label.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: SemGenCache | None = None
    definition_nll: Tensor | None = None
    usage_nll: Tensor | None = None


class SemGenModel(PreTrainedModel, HeadwordGenerationMixin):
    """Writes a word's definition, an example of its use, or both, from its vector and a context."""

    config_class = SemGenConfig
    base_model_prefix = "semgen"
    _auto_class = "AutoModel"
    # Trainer's single token count cannot scale two losses. SemGenTrainer counts each task.
    accepts_loss_kwargs = False

    def __init__(self, config: SemGenConfig) -> None:
        super().__init__(config)
        self.encoder = SemGenEncoder(config)
        shared = config.share_context_embeddings
        self.embed_tokens = None if shared else nn.Embedding(config.vocab_size, config.embedding_size)
        self.decoders = nn.ModuleDict({task: SemGenDecoder(config) for task in config.tasks})
        size = config.embedding_size + config.feature_size
        self.fusion = SemGenFusion(size + config.hidden_size, size, bias=False) if config.upper_task else None
        self.post_init()
        self._freeze()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(*args, **kwargs)
        (loaded[0] if isinstance(loaded, tuple) else loaded)._freeze()  # Loading resets requires_grad.
        return loaded

    def _freeze(self) -> None:
        self.get_input_embeddings().requires_grad_(not self.config.freeze_embeddings)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, SemGenFusion):
            nn.init.eye_(module.weight)
        elif isinstance(module, SemGenLayerMix):
            nn.init.zeros_(module.layer_logits)
            nn.init.constant_(module.scale, 0.5)
        elif isinstance(module, DWELayer):
            nn.init.eye_(module.rotation)
            for correction in module.parameters():
                nn.init.zeros_(correction)
        elif isinstance(module, SemGenTiedHead):
            nn.init.zeros_(module.bias)
        elif isinstance(module, nn.Linear | nn.Conv1d | nn.GRU | nn.Embedding):
            module.reset_parameters()

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    def set_dwe(self, layer: DWELayer) -> None:
        """Pass word vectors through `layer`, which is then saved and loaded with this model."""
        if layer.size != self.config.embedding_size:
            raise ValueError(
                f"The DWE layer takes {layer.size} dimensions and the word vectors have "
                f"{self.config.embedding_size}. Fit it to this model's vectors."
            )
        self.encoder.dwe, self.config.dwe = layer.to(self.device, self.dtype), layer.settings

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
        **kwargs: Any,
    ) -> SemGenOutput:
        """Score `labels` (the definition) and `usage_labels`, or continue `decoder_input_ids` for `task`."""
        task = self.config.resolve_task(task)
        encoded = encoder_outputs or self.encoder(input_ids, word_embeds, attention_mask, char_ids, contextual_embeds)
        outputs: dict[str, Any] = {}
        for name, targets in (("definition", labels), ("usage", usage_labels)):
            if targets is not None:
                nll, logits = self._score(self.config.resolve_task(name), targets, encoded)
                outputs[f"{name}_nll"] = nll
                outputs["loss"] = outputs.get("loss", 0) + nll.sum() / targets.ne(IGNORED).sum().clamp(min=1)
                if name == task or "logits" not in outputs:
                    outputs["logits"] = logits
        if decoder_input_ids is not None:
            lengths = torch.full(decoder_input_ids.shape[:1], decoder_input_ids.shape[1])
            logits, positions, cache = self._decode(task, decoder_input_ids, lengths, encoded, cache)
            outputs["logits"] = _unpack(logits, positions, decoder_input_ids.shape)
            outputs["cache"] = cache if use_cache else None
        if not outputs:
            raise ValueError("Nothing to decode. Pass labels or decoder_input_ids, or call generate().")
        return SemGenOutput(**outputs)

    def _score(self, task: str, labels: Tensor, encoded: SemGenEncoderOutput) -> tuple[Tensor, Tensor | None]:
        """Each row's negative log-likelihood and, outside training, the logits."""
        tokens = F.pad(labels[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        tokens = tokens.masked_fill(tokens == IGNORED, self.config.pad_token_id)
        # A row without this label still takes one step, so every weight is in the graph, as DDP expects.
        steps = torch.arange(1, labels.shape[1] + 1, device=labels.device)
        lengths = (steps * labels.ne(IGNORED)).amax(1).clamp(min=1).cpu()
        logits, positions, _ = self._decode(task, tokens, lengths, encoded)
        losses = F.cross_entropy(logits.float(), labels.flatten()[positions], reduction="none")
        nll = _unpack(losses, positions, labels.shape).sum(1)
        return nll, None if self.training else _unpack(logits, positions, labels.shape)

    def _decode(
        self,
        task: str,
        tokens: Tensor,
        lengths: Tensor,
        encoded: SemGenEncoderOutput,
        cache: SemGenCache | None = None,
    ) -> tuple[Tensor, Tensor, SemGenCache]:
        """Logits of the real tokens alone, their positions in `tokens.flatten()`, and the next cache."""
        decoder: Any = self.decoders[task]
        lower: Any = self.decoders[self.config.tasks[0]] if task == self.config.upper_task else None
        if not isinstance(cache, SemGenCache):
            cache = SemGenCache(
                state=decoder.initial_state(encoded),
                lower_state=lower and lower.initial_state(encoded),
                feature_gate=decoder.gate and decoder.gate.from_features(encoded.features),
            )
        grid = torch.arange(tokens.numel(), device=tokens.device).view(tokens.shape)
        packing = pack_padded_sequence(grid, lengths, batch_first=True, enforce_sorted=False)
        positions, embeddings = packing.data, self.get_input_embeddings()

        token_embeds = embeddings(tokens.flatten()[positions])
        x = decoder.inputs(token_embeds, positions // tokens.shape[1], encoded.features, cache)
        lower_state = None
        if lower and self.fusion:  # Eqs. 16 and 17
            below, lower_state = _run(lower.gru, packing._replace(data=x), cache.lower_state)
            x = self.fusion(torch.cat([x, below], 1))
        states, state = _run(decoder.gru, packing._replace(data=x), cache.state)
        logits = decoder.logits(states, embeddings.weight)
        return logits, positions, SemGenCache(state, lower_state, cache.feature_gate)


def _run(gru: nn.GRU, inputs: PackedSequence, state: Any) -> tuple[Tensor, Tensor]:
    # Under autocast, the inputs and the state can come in different types.
    outputs, state = gru(inputs, state.to(inputs.data.dtype))
    return outputs.data, state


def _unpack(values: Tensor, positions: Tensor, shape: torch.Size) -> Tensor:
    """Put a value for each real token back on the (batch, length) grid, with zeros for padding."""
    grid = values.new_zeros(shape.numel(), *values.shape[1:])
    return grid.index_copy_(0, positions, values).unflatten(0, shape)
