"""What every generator does alike: it scores each task's labels, continues a text, and takes a DWE layer."""

import math
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers.utils import ModelOutput

from .configuration_generator import IGNORED, GeneratorConfig, misfit
from .generation import HeadwordGenerationMixin
from .generator_cache import GeneratorCache
from .modeling_dwe import DWELayer

# Transformers saves the files that this one imports, and a checkpoint needs its pipelines.
from .pipelines import DefinitionGenerationPipeline  # noqa: F401
from .portable import PortableModel, Settings

States = tuple[Tensor, ...]
Encoded = TypeVar("Encoded", bound=ModelOutput)
Memory = TypeVar("Memory", bound=GeneratorCache)


@dataclass
class SemGenOutput(ModelOutput):
    """The output of a generator's `forward`.

    loss: the weighted sum over tasks of the mean negative log-likelihood of a token.
    logits: (batch, length, vocabulary) for `task`. They are left out in training, which scores real tokens only.
    definition_nll, usage_nll: each row's summed negative log-likelihood, 0 where it has no label.

    The hidden states and attentions are those of `task`, and come when they are asked for.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: GeneratorCache | None = None
    definition_nll: Tensor | None = None
    usage_nll: Tensor | None = None
    decoder_hidden_states: States | None = None
    decoder_attentions: States | None = None
    cross_attentions: States | None = None
    encoder_hidden_states: States | None = None
    encoder_attentions: States | None = None


@dataclass
class Trace:
    """A request for the decoder's hidden states or attentions, which the decoder fills in. A GRU has no attention."""

    wants_states: bool
    wants_attentions: bool
    states: States = ()
    attentions: States = ()
    cross_attentions: States = ()

    def outputs(self, encoded: ModelOutput) -> dict[str, States]:
        """Return the fields of `SemGenOutput` that were asked for."""
        states = {"decoder_hidden_states": self.states, "encoder_hidden_states": encoded.get("hidden_states", ())}
        attentions = {
            "decoder_attentions": self.attentions,
            "cross_attentions": self.cross_attentions,
            "encoder_attentions": encoded.get("attentions", ()),
        }
        return (states if self.wants_states else {}) | (attentions if self.wants_attentions else {})


class GeneratorModel(PortableModel, HeadwordGenerationMixin, Generic[Encoded, Memory]):
    """The base class of the generators.

    A subclass has an `encoder`, which runs once for each word, and supplies `_score` and `_continue`.
    """

    base_model_prefix = "semgen"
    supports_gradient_checkpointing = True
    vocabulary_layers = ("embed_tokens", "head")  # The names of the layers with a row for each token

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
        self._check_dwe(layer)
        self.encoder.dwe, self.config.dwe = layer.to(self.device, self.dtype), layer.settings

    def _check_dwe(self, layer: DWELayer) -> None:
        if layer.size != self.config.embedding_size:
            raise ValueError(
                f"The DWE layer takes {layer.size} dimensions and the word vectors have "
                f"{self.config.embedding_size}. Fit it to this model's vectors."
            )

    def resize_token_embeddings(
        self, new_num_tokens: int | None = None, pad_to_multiple_of: int | None = None, mean_resizing: bool = True
    ) -> nn.Embedding:
        """Resize every task's embeddings and output layer as Transformers would, and return the input embeddings."""
        multiple = pad_to_multiple_of or 1
        size = math.ceil((new_num_tokens or self.config.vocab_size) / multiple) * multiple
        if size <= self.config.headword_token_id:
            raise ValueError(f"The model needs its first {self.config.headword_token_id + 1} tokens. Keep them.")
        for name, layer in self.named_modules():
            if name.rpartition(".")[2] in self.vocabulary_layers:
                _add_rows(layer, size - self.config.vocab_size, mean_resizing)
        self.config.vocab_size = size
        return self.get_input_embeddings()

    def _trace(self, states: bool | None, attentions: bool | None) -> Trace | None:
        """Return an empty trace if the caller or the config asks for hidden states or attentions, and else None."""
        states = self.config.output_hidden_states if states is None else states
        attentions = self.config.output_attentions if attentions is None else attentions
        return Trace(states, attentions) if states or attentions else None

    def _decode(
        self,
        encoded: Encoded,
        task: str | None,
        labels: dict[str, Tensor | None],
        decoder_input_ids: Tensor | None,
        cache: Memory | None,
        use_cache: bool,
        skip_finished: bool,
        trace: Trace | None,
    ) -> SemGenOutput:
        """Score the labels and continue `decoder_input_ids`, whichever are given, and return the model's output."""
        task = self.config.resolve_task(task)
        # A collator gives blank labels for a task that the model may lack.
        given = {
            self.config.resolve_task(name): targets
            for name, targets in labels.items()
            if targets is not None and (name in self.config.tasks or targets.ne(IGNORED).any())
        }
        outputs = self._losses(task, given, encoded)
        if decoder_input_ids is not None:
            outputs["logits"], cache = self._step(task, decoder_input_ids, encoded, cache, skip_finished, trace)
        elif not given:
            raise ValueError("Nothing to decode. Pass labels or decoder_input_ids, or call generate().")
        elif trace:  # Scoring skips the padding, and so has no grid of states.
            traced = task if task in given else next(iter(given))
            self._continue(traced, self._shift(given[traced])[0], encoded, None, trace)
        cache = cache if use_cache and decoder_input_ids is not None else None
        fields: Settings = outputs | (trace.outputs(encoded) if trace else {})
        return SemGenOutput(cache=cache, **fields)

    def _losses(self, task: str, labels: dict[str, Tensor], encoded: Encoded) -> dict[str, Tensor]:
        """Return the loss, each row's negative log-likelihood for each task and, outside training, the logits."""
        outputs: dict[str, Tensor] = {}
        for name, targets in labels.items():
            check_tokens(targets, self.config)
            if self.training and getattr(self, "gradient_checkpointing", False):
                logits, positions = checkpoint(self._score, name, targets, encoded, use_reentrant=False)
            else:
                logits, positions = self._score(name, targets, encoded)
            losses = nn.functional.cross_entropy(logits.float(), targets.flatten()[positions], reduction="none")
            outputs[f"{name}_nll"] = unpack(losses, positions, targets.shape).sum(1)
            loss = losses.sum() / targets.ne(IGNORED).sum().clamp(min=1)
            outputs["loss"] = outputs.get("loss", 0) + self.config.loss_weight(name) * loss
            if not self.training and (name == task or "logits" not in outputs):
                outputs["logits"] = unpack(logits, positions, targets.shape)
        return outputs

    def _step(
        self,
        task: str,
        tokens: Tensor,
        encoded: Encoded,
        cache: Memory | None,
        skip_finished: bool,
        trace: Trace | None,
    ) -> tuple[Tensor, Memory]:
        """Return the logits after `tokens` and the next cache, as `_continue` does, but skip finished rows if asked.

        Stock generation feeds a row until the whole batch has ended. A row that is skipped gets zeros as its logits.
        """
        if not isinstance(cache, GeneratorCache):
            return self._continue(task, tokens, encoded, None, trace)
        if trace or not skip_finished:
            return self._continue(task, tokens, encoded, cache, trace)
        rows = torch.arange(len(tokens), device=tokens.device) if cache.rows is None else cache.rows
        going = tokens[rows, -1].ne(self.config.eos_token_id).nonzero()[:, 0]
        if 0 < len(going) < len(rows):
            cache.select(going)
            rows = rows[going]
        logits, cache = self._continue(task, tokens[rows], encoded, cache, None)
        cache.rows = rows
        return logits if len(rows) == len(tokens) else unpack(logits, rows, tokens.shape[:1]), cache

    def _score(self, task: str, labels: Tensor, encoded: Encoded) -> tuple[Tensor, Tensor]:
        """Return the logits for the real tokens alone, and their positions in `labels.flatten()`."""
        raise NotImplementedError

    def _continue(
        self, task: str, tokens: Tensor, encoded: Encoded, cache: Memory | None, trace: Trace | None
    ) -> tuple[Tensor, Memory]:
        """Return the logits after each of `tokens`, and the next cache."""
        raise NotImplementedError

    def _shift(self, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the decoder's inputs for `labels`, and each row's length."""
        tokens = nn.functional.pad(labels[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        steps = torch.arange(1, labels.shape[1] + 1, device=labels.device)
        return tokens.masked_fill(tokens == IGNORED, self.config.pad_token_id), (steps * labels.ne(IGNORED)).amax(1)


def check_tokens(ids: Tensor, config: GeneratorConfig) -> None:
    """Raise a ValueError if a token id lies outside the model's vocabulary."""
    if ids.max() >= config.vocab_size:
        raise misfit("vocab_size", config.vocab_size, f"token {ids.max()}")


def check_inputs(input_ids: Tensor, word_embeds: Tensor, config: GeneratorConfig) -> None:
    """Raise a ValueError if the tokens or the word vectors do not fit the model's config."""
    check_tokens(input_ids, config)
    if word_embeds.shape[-1] != config.embedding_size:
        raise misfit("embedding_size", config.embedding_size, word_embeds.shape[-1])


def kept_rows(batch: Tensor, dropout: float, training: bool) -> Tensor:
    """Return a mask of the shape (rows, 1) that says which rows keep an input. Outside training, all do."""
    if not training:
        return batch.new_ones(len(batch), 1, dtype=torch.bool)
    return torch.rand(len(batch), 1, device=batch.device) >= dropout


def unpack(values: Tensor, positions: Tensor, shape: torch.Size) -> Tensor:
    """Return the real tokens' values on their (batch, length) grid, with zeros for the padding."""
    grid = values.new_zeros(shape.numel(), *values.shape[1:])
    return grid.index_copy_(0, positions, values).unflatten(0, shape)


def _add_rows(layer: nn.Module, count: int, at_the_mean: bool) -> None:
    """Add `count` rows to the layer's parameters, at their mean or at random. A negative count takes rows off."""
    for name, old in list(layer.named_parameters(recurse=False)):
        rows = old.new_empty(max(count, 0), *old.shape[1:])
        rows = rows.copy_(old.mean(0)) if at_the_mean else rows.normal_(std=0.02)
        setattr(layer, name, nn.Parameter(torch.cat([old[: len(old) + count], rows]).detach(), old.requires_grad))
    for size in {"num_embeddings", "out_features"} & vars(layer).keys():
        setattr(layer, size, getattr(layer, size) + count)
