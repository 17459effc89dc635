"""What every generator does alike: it scores each task's labels, continues a text, and takes a DWE layer."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from .configuration_generator import IGNORED
from .generation import HeadwordGenerationMixin
from .modeling_dwe import DWELayer

# Transformers saves the files that this one imports, and a checkpoint needs its pipelines.
from .pipelines import DefinitionGenerationPipeline  # noqa: F401
from .portable import PortableModel


class GeneratorCache:
    rows: Tensor | None = None  # The rows of the batch that it still holds, where finished ones are skipped

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. A row may come more than once."""
        raise NotImplementedError

    def reorder_cache(self, beam_idx: Tensor) -> None:
        self.select(beam_idx)


def kept_rows(batch: Tensor, dropout: float, training: bool) -> Tensor:
    """(rows, 1): which rows keep an input."""
    if not training:
        return batch.new_ones(len(batch), 1, dtype=torch.bool)
    return torch.rand(len(batch), 1, device=batch.device) >= dropout


Encoded = TypeVar("Encoded", bound=ModelOutput)
Memory = TypeVar("Memory", bound=GeneratorCache)


@dataclass
class SemGenOutput(ModelOutput):
    """
    loss: the weighted sum over tasks of the mean negative log-likelihood of a token.
    logits: (batch, length, vocabulary) for `task`. Left out in training, which scores real tokens only.
    definition_nll, usage_nll: each row's summed negative log-likelihood, 0 where it has no label.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: GeneratorCache | None = None
    definition_nll: Tensor | None = None
    usage_nll: Tensor | None = None


class GeneratorModel(PortableModel, HeadwordGenerationMixin, Generic[Encoded, Memory]):
    """A subclass has an `encoder`, which runs once a word, and supplies `_score` and `_continue`."""

    base_model_prefix = "semgen"

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(*args, **kwargs)
        (loaded[0] if isinstance(loaded, tuple) else loaded)._finish_loading(**kwargs)
        return loaded

    def _finish_loading(self, **kwargs: Any) -> None:
        """Restore what a checkpoint does not hold."""

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, DWELayer):
            nn.init.eye_(module.rotation)
            for correction in module.parameters():
                nn.init.zeros_(correction)
        elif isinstance(module, nn.Linear | nn.Conv1d | nn.GRU | nn.Embedding):
            module.reset_parameters()

    def set_dwe(self, layer: DWELayer) -> None:
        """Pass word vectors through `layer`, which is then saved and loaded with this model."""
        if layer.size != self.config.embedding_size:
            raise ValueError(
                f"The DWE layer takes {layer.size} dimensions and the word vectors have "
                f"{self.config.embedding_size}. Fit it to this model's vectors."
            )
        self.encoder.dwe, self.config.dwe = layer.to(self.device, self.dtype), layer.settings

    def _decode(
        self,
        encoded: Encoded,
        task: str | None,
        labels: dict[str, Tensor | None],
        decoder_input_ids: Tensor | None,
        cache: Memory | None,
        use_cache: bool,
        skip_finished: bool,
    ) -> SemGenOutput:
        task = self.config.resolve_task(task)
        outputs: dict[str, Tensor] = {}
        for name, targets in labels.items():
            if targets is not None:
                logits, positions = self._score(self.config.resolve_task(name), targets, encoded)
                losses = nn.functional.cross_entropy(logits.float(), targets.flatten()[positions], reduction="none")
                outputs[f"{name}_nll"] = unpack(losses, positions, targets.shape).sum(1)
                loss = losses.sum() / targets.ne(IGNORED).sum().clamp(min=1)
                outputs["loss"] = outputs.get("loss", 0) + self.config.loss_weight(name) * loss
                if not self.training and (name == task or "logits" not in outputs):
                    outputs["logits"] = unpack(logits, positions, targets.shape)
        if decoder_input_ids is not None:
            outputs["logits"], cache = self._step(task, decoder_input_ids, encoded, cache, skip_finished)
        if not outputs:
            raise ValueError("Nothing to decode. Pass labels or decoder_input_ids, or call generate().")
        return SemGenOutput(cache=cache if use_cache and decoder_input_ids is not None else None, **outputs)

    def _step(
        self, task: str, tokens: Tensor, encoded: Encoded, cache: Memory | None, skip_finished: bool
    ) -> tuple[Tensor, Memory]:
        """Stock generation feeds a row until the whole batch has ended. Such a row only gets zeros here."""
        if not isinstance(cache, GeneratorCache):
            return self._continue(task, tokens, encoded, None)
        if not skip_finished:
            return self._continue(task, tokens, encoded, cache)
        rows = torch.arange(len(tokens), device=tokens.device) if cache.rows is None else cache.rows
        going = tokens[rows, -1].ne(self.config.eos_token_id).nonzero()[:, 0]
        if 0 < len(going) < len(rows):
            cache.select(going)
            rows = rows[going]
        logits, cache = self._continue(task, tokens[rows], encoded, cache)
        cache.rows = rows
        return logits if len(rows) == len(tokens) else unpack(logits, rows, tokens.shape[:1]), cache

    def _score(self, task: str, labels: Tensor, encoded: Encoded) -> tuple[Tensor, Tensor]:
        """Logits for the real tokens alone, and their positions in `labels.flatten()`."""
        raise NotImplementedError

    def _continue(self, task: str, tokens: Tensor, encoded: Encoded, cache: Memory | None) -> tuple[Tensor, Memory]:
        """The logits after each of `tokens`, and the next cache."""
        raise NotImplementedError

    def _shift(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The decoder's inputs for `labels`, and each row's length."""
        tokens = nn.functional.pad(labels[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        steps = torch.arange(1, labels.shape[1] + 1, device=labels.device)
        return tokens.masked_fill(tokens == IGNORED, self.config.pad_token_id), (steps * labels.ne(IGNORED)).amax(1)


def unpack(values: Tensor, positions: Tensor, shape: torch.Size) -> Tensor:
    """Put a value for each real token back on the (batch, length) grid, with zeros for padding."""
    grid = values.new_zeros(shape.numel(), *values.shape[1:])
    return grid.index_copy_(0, positions, values).unflatten(0, shape)
