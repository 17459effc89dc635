"""A generator with Semantics-Generator's inputs and tasks, and a pretrained causal language model to decode."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModelForCausalLM, Cache, PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_generator import LABEL_NAMES, misfit
from .configuration_semgen_lm import HEADWORD, TARGET, SemGenLMConfig
from .generator_cache import GeneratorCache
from .lora import add_adapter, is_adapter, linear_layers, merge_adapter
from .modeling_dwe import DWELayer
from .modeling_generator import GeneratorModel, SemGenOutput, States, Trace, check_inputs, kept_rows
from .portable import Settings, hub_arguments
from .pretrained import announce_download, explain_load_failure

# Adam moves every weight at one pace, so the one input that names an area must be large to be learned in time.
AREA_GAIN = 4
# On a CPU padding costs as much as text, so rows are scored in groups of similar length.
CPU_GROUP_SIZE = 6


def adapted(backbone: PreTrainedModel, config: SemGenLMConfig) -> PreTrainedModel:
    """Freeze the backbone, and return it with the adapter that the config describes."""
    layers = linear_layers(backbone, config.lora_modules)
    if not layers:
        raise ValueError(f"{config.backbone_model} has no linear layers named {config.lora_modules}. Check the names.")
    backbone.requires_grad_(False)
    add_adapter(layers, config.lora_rank, config.lora_alpha / config.lora_rank, config.lora_dropout)
    return backbone


def load_backbone(config: SemGenLMConfig, **options: Any) -> PreTrainedModel:
    """Return the pretrained language model that the config names, without an adapter."""
    name, revision = config.backbone_model, config.backbone_revision
    with explain_load_failure(name):
        announce_download(name, revision, hub_arguments(options))
        return AutoModelForCausalLM.from_pretrained(name, revision=revision, **options)


def pretrained_backbone(config: SemGenLMConfig, **options: Any) -> PreTrainedModel:
    """Load the backbone, record its settings in `config`, and return it with a new adapter."""
    model = load_backbone(config, **options)
    config.backbone_settings = model.config.to_diff_dict()
    return adapted(model, config)


def empty_backbone(config: SemGenLMConfig) -> PreTrainedModel:
    """Return the backbone's layers without their weights, for a checkpoint's adapter to load into."""
    settings = (config.backbone_settings or {}) | {"dtype": config.dtype}
    model = adapted(AutoModelForCausalLM.from_config(AutoConfig.for_model(**settings)), config)
    for module in model.modules():  # Drawing random weights would only cost time and memory.
        module._is_hf_initialized = True
    return model


@dataclass
class SemGenLMEncoderOutput(ModelOutput):
    """The backbone's prompt. `prefix` holds the soft tokens, and `marks` is added to the embeddings of `input_ids`."""

    prefix: Tensor
    input_ids: Tensor = None  # type: ignore[assignment]
    marks: Tensor = None  # type: ignore[assignment]
    attention_mask: Tensor = None  # type: ignore[assignment]
    hidden_states: States | None = None
    attentions: States | None = None


class SemGenLMEncoder(nn.Module):
    """The part of the model that turns the word vector into soft tokens, and marks the target in the prompt."""

    main_input_name = "input_ids"

    def __init__(self, config: SemGenLMConfig, size: int) -> None:
        super().__init__()
        self.config, self.size = config, size
        self.dwe = DWELayer(**config.dwe) if config.dwe else None
        self.from_vector = nn.Linear(config.embedding_size, config.num_prefix_tokens * size)
        # Which areas a vector fills is no linear function of it, so it is an input of its own.
        areas = len(self.dwe.areas) if self.dwe else 0
        self.from_areas = nn.Linear(areas, config.num_prefix_tokens * size, bias=False) if areas else None
        self.from_contextual = (
            nn.Linear(config.contextual_size, config.num_prefix_tokens * size, False) if config.use_contextual else None
        )
        self.target_mark = nn.Embedding(1, size)

    def forward(
        self,
        input_ids: Tensor,
        word_embeds: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor,
        contextual_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> SemGenLMEncoderOutput:
        config = self.config
        check_inputs(input_ids, word_embeds, config)
        has_vector, has_context, has_spelling, has_text = (
            kept_rows(input_ids, dropout, self.training)
            for dropout in (config.vector_dropout, config.context_dropout, config.spelling_dropout, config.text_dropout)
        )
        # A context spells the word too, so it is dropped with the spelling. A row without any text keeps its vector.
        mask = attention_mask.bool() & has_text & has_spelling & (has_context | token_type_ids.eq(HEADWORD))
        prefix = self.soft_tokens(word_embeds * (has_vector | ~mask.any(1, keepdim=True)))
        if self.from_contextual is not None:
            if contextual_embeds is None or not contextual_embeds.numel():
                contextual_embeds = prefix.new_zeros(len(prefix), 1, config.contextual_size)
            if contextual_embeds.shape[-1] != config.contextual_size:
                raise misfit("contextual_size", config.contextual_size, contextual_embeds.shape[-1])
            sense = F.normalize(contextual_embeds[:, -1].to(prefix.dtype), eps=1e-4) * (has_context & has_spelling)
            prefix = prefix + self.from_contextual(sense).view(prefix.shape)
        marks = token_type_ids.eq(TARGET)[..., None] * self.target_mark.weight
        return SemGenLMEncoderOutput(prefix, input_ids, marks, mask, hidden_states=(prefix,), attentions=())

    def direction(self, word_embeds: Tensor) -> Tensor:
        """Return the rotated vector at length 1, so that one area of it alone is as strong an input as the whole."""
        x = word_embeds.to(self.from_vector.weight.dtype)
        return F.normalize(x if self.dwe is None else self.dwe(x), eps=1e-4)

    def soft_tokens(self, word_embeds: Tensor) -> Tensor:
        """Return the embeddings that stand for the word vectors in the prompt, as (rows, prefix tokens, size)."""
        z = self.direction(word_embeds)
        tokens = self.from_vector(z)
        if self.dwe is not None and self.from_areas is not None:
            shares = torch.stack([z[:, area].square().sum(1) for area in self.dwe.areas.values()], 1)
            tokens = tokens + self.from_areas(shares * AREA_GAIN)
        return tokens.unflatten(1, (-1, self.size))


class Tokens(NamedTuple):
    """The ids and embeddings of the tokens that the backbone reads. A soft token has the id 0."""

    ids: Tensor
    embeds: Tensor

    def take(self, *index: Tensor | slice) -> "Tokens":
        """Return the tokens at `index`, which selects rows and then columns."""
        return Tokens(self.ids[index], self.embeds[index])

    def then(self, *others: "Tokens") -> "Tokens":
        """Return these tokens followed, in each row, by the others."""
        return Tokens(*(torch.cat(parts, 1) for parts in zip(self, *others, strict=True)))


@dataclass
class SemGenLMCache(GeneratorCache):
    """What the backbone has read of each text, and what it has yet to read."""

    past: Cache | None  # The backbone's keys and values
    mask: Tensor
    unread: Tokens  # What `past` lacks: everything, for a backbone that keeps no keys and values
    prompt_length: int

    def select(self, rows: Tensor) -> None:
        self.mask, self.unread = self.mask[rows], self.unread.take(rows)
        if self.past is not None:
            self.past.reorder_cache(rows)


class BackboneEngine(Protocol):
    """An engine that runs a backbone, with its adapter and our markers merged in, faster than PyTorch does."""

    embeddings: nn.Embedding

    def start(self, embeds: Tensor, mask: Tensor, count: int) -> tuple[Tensor, GeneratorCache]:
        """Read new texts. Return the logits after each real token of the last `count` columns, and the cache."""

    def read_on(self, embeds: Tensor, cache: Any) -> Tensor:
        """Read one more token of each text into the cache, and return the logits after it."""


class SemGenLMModel(GeneratorModel[SemGenLMEncoderOutput, GeneratorCache]):
    """A model that writes definitions and usages with a pretrained causal language model, which loads by name.

    Only an adapter and the layers around that backbone are trained and saved. The backbone reads its start token, the
    encoder's prompt, a learned token for the task, and the text so far.

    Args:
        config: Its backbone, adapter and prefix.
        engine: It runs in place of the backbone, which is then not loaded. The model cannot be trained or saved.

    Example:
        >>> path = semgen_hf.checkpoint("base")
        >>> model, processor = AutoModel.from_pretrained(path), AutoProcessor.from_pretrained(path)
        >>> tokens = model.generate(**processor(word="violin"), task="usage")
        >>> "violin" in processor.decode(tokens[0], skip_special_tokens=True)
        True
    """

    config_class = SemGenLMConfig
    vocabulary_layers = ("embed_marker", "marker_head")
    _keys_to_ignore_on_load_missing = [r"^backbone\.(?!.*\.lora_)"]
    _supports_sdpa = _supports_flash_attn = _supports_flex_attn = True  # As far as the backbone supports them

    def __init__(self, config: SemGenLMConfig, engine: BackboneEngine | None = None) -> None:
        attention = config._attn_implementation  # Read the user's choice before the next line fills in a default.
        super().__init__(config)
        self._backbone_options = {"attn_implementation": attention} if attention else {}
        self._engine = engine
        if engine:
            self._add_layers(engine.embeddings.embedding_dim, engine.embeddings.embedding_dim)
            self.encoder.double()  # In float32 its last bits vary with the batch, and rounding to int8 magnifies them.
            return
        is_loading = torch.get_default_device().type == "meta"
        dtype = torch.get_default_dtype()
        backbone = (
            empty_backbone(config) if is_loading else pretrained_backbone(config, dtype=dtype, **self._backbone_options)
        )
        self._add_layers(backbone.get_input_embeddings().embedding_dim, backbone.get_output_embeddings().in_features)
        self._attach(backbone)

    @property
    def dtype(self) -> torch.dtype:
        """Return the type of the decoder's weights. Transformers would give the encoder's, which an engine widens."""
        return self.embed_task.weight.dtype

    def _add_layers(self, size: int, output_size: int) -> None:
        config = self.config
        self.encoder = SemGenLMEncoder(config, size)
        self.embed_task = nn.Embedding(len(LABEL_NAMES), size)
        # The headword marker, and any token that was added after it, is new to the backbone.
        added = 1 + config.num_added_tokens
        config.vocab_size = config.headword_token_id + added
        self.embed_marker = nn.Embedding(added, size)
        self.marker_head = nn.Linear(output_size, added)
        self.post_init()

    def _attach(self, backbone: PreTrainedModel) -> None:
        """Take the backbone, note samples of its frozen weights, and keep those weights out of checkpoints."""
        self.backbone, self._backbone_samples = backbone, _samples(backbone)
        self._keys_to_ignore_on_save = {f"backbone.{name}" for name in backbone.state_dict() if not is_adapter(name)}

    def _finish_loading(self) -> None:
        """Replace the empty backbone by the pretrained one, with the checkpoint's adapter on it."""
        adapter = {name: weight for name, weight in self.backbone.state_dict().items() if is_adapter(name)}
        options = {name: self.origin[name] for name in self.origin.keys() - {"revision", "subfolder"}}
        del self.backbone
        with torch.random.fork_rng(devices=[]):  # The new adapter's random start must not shift a seeded run.
            backbone = pretrained_backbone(self.config, dtype=self.dtype, **options, **self._backbone_options)
        backbone.load_state_dict(adapter, strict=False)
        self._attach(backbone.to(self.device).eval())

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear | nn.Embedding):
            for parameter in module.parameters():
                nn.init.zeros_(parameter)
        else:
            super()._init_weights(module)

    def set_dwe(self, layer: DWELayer) -> None:
        """Pass word vectors through `layer`. One that drops nothing leaves the model's outputs as they were."""
        self._check_dwe(layer)
        encoder, rotation = self.encoder, layer.rotation.to(self.device, self.dtype)
        if layer.compact:
            raise ValueError("The soft tokens are made from every dimension. Give a layer that is not compact.")
        if encoder.dwe is None:
            with torch.no_grad():
                encoder.from_vector.weight.copy_(encoder.from_vector.weight @ rotation)
            encoder.from_areas = nn.Linear(len(layer.areas), encoder.from_vector.out_features, bias=False)
            nn.init.zeros_(encoder.from_areas.to(self.device, self.dtype).weight)
        elif layer.areas != encoder.dwe.areas or not rotation.allclose(encoder.dwe.rotation, atol=0.01):
            raise ValueError(
                f"This model was trained to read the areas {', '.join(encoder.dwe.areas)} of one rotation, and another "
                "would scramble its input. Give a layer of the same DWE model and threshold, or train a new model."
            )
        super().set_dwe(layer)

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        """Resize the vocabulary, and return the backbone's embedding, which stays as it is.

        New tokens are trained and saved beside the backbone's.
        """
        embeddings = super().resize_token_embeddings(*args, **kwargs)
        self.config.num_added_tokens = self.embed_marker.num_embeddings - 1
        return embeddings

    def set_attn_implementation(self, *args: Any, **kwargs: Any) -> None:
        self.backbone.set_attn_implementation(*args, **kwargs)

    def merge_adapter(self) -> None:
        """Fold the adapter into the backbone. The model is then faster, and can no longer be trained or saved."""
        if not self._engine:
            merge_adapter(self.backbone, self.config.lora_alpha / self.config.lora_rank)
        self.requires_grad_(False)

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        self.trained_weights()  # This raises an error if the checkpoint would not restore the model.
        super().save_pretrained(*args, **kwargs)

    def trained_weights(self) -> dict[str, Tensor]:
        """Return all that a checkpoint holds: every weight but the frozen backbone's."""
        if self._engine:
            raise ValueError("A model on the engine 'onnx' cannot be saved. Load it again without that engine.")
        current, original = _samples(self.backbone), self._backbone_samples
        # The tolerance allows for a change of dtype.
        is_same = current.keys() == original.keys() and all(
            current[name].allclose(original[name], rtol=2**-7, atol=1e-6) for name in current
        )
        if not (is_same and any(map(is_adapter, self.backbone.state_dict()))):
            raise ValueError(
                "The backbone has changed, and is not saved, so the change would be lost. Save before merge_adapter(). "
                "With peft, save its own adapter, unmerged."
            )
        return {name: weight for name, weight in self.state_dict().items() if name not in self._keys_to_ignore_on_save}

    @property
    def has_engine(self) -> bool:
        """Return whether an engine runs the decoder in the place of PyTorch."""
        return self._engine is not None

    def get_input_embeddings(self) -> nn.Embedding:
        return self._engine.embeddings if self._engine else self.backbone.get_input_embeddings()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        word_embeds: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: SemGenLMEncoderOutput | None = None,
        cache: SemGenLMCache | None = None,
        labels: Tensor | None = None,
        usage_labels: Tensor | None = None,
        task: str | None = None,
        use_cache: bool = False,
        skip_finished: bool = False,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        headword_ids: Tensor | None = None,
        contextual_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> SemGenOutput:
        """Score labels, or continue a text.

        Args:
            input_ids, attention_mask, word_embeds, token_type_ids, contextual_embeds: The processor's output.
            decoder_input_ids: A text to continue, from the start token.
            encoder_outputs, cache, use_cache, skip_finished: What `generate()` passes from step to step.
            labels, usage_labels: The definition's tokens and the usage's. A row of -100 is left out of that task.
            task: Which task `logits` are for.
            output_hidden_states, output_attentions: Also give `decoder_hidden_states` and so on.
            headword_ids: Not used here. It is named so that a Trainer keeps the column for `generate()`.

        Returns:
            The loss, the logits, and each row's negative log-likelihood for each task.
        """
        inputs = input_ids, word_embeds, attention_mask, token_type_ids, contextual_embeds
        encoded = encoder_outputs or self.encoder(*inputs)
        targets = {"definition": labels, "usage": usage_labels}
        trace = self._trace(output_hidden_states, output_attentions)
        return self._decode(encoded, task, targets, decoder_input_ids, cache, use_cache, skip_finished, trace)

    def _score(self, task: str, labels: Tensor, encoded: SemGenLMEncoderOutput) -> tuple[Tensor, Tensor]:
        tokens, lengths = self._shift(labels)
        is_real = torch.arange(labels.shape[1], device=labels.device) < lengths[:, None]
        sequence, mask = self._sequence(task, tokens, is_real, encoded)
        if self._engine:
            return self._engine.start(sequence.embeds, mask, labels.shape[1])[0], is_real.flatten().nonzero()[:, 0]
        positions = torch.arange(labels.numel(), device=labels.device).view(labels.shape)
        positions = F.pad(positions, (mask.shape[1] - labels.shape[1], 0), value=-1).masked_fill(~mask, -1)

        rows = mask.sum(1).argsort()
        rows = rows[lengths[rows] > 0]
        # These empty logits keep the markers' head in the graph, as DDP expects even of a batch without labels.
        no_states = sequence.embeds.new_zeros(0, self.marker_head.in_features)
        logits, places = [self._with_markers(no_states[:, :0], no_states)], [positions.new_zeros(0)]
        for group in rows.split(CPU_GROUP_SIZE if labels.is_cpu else len(labels)) if len(rows) else ():
            # With the padding last, causal attention needs no mask.
            columns = (~mask[group]).long().argsort(stable=True)[:, : mask[group].sum(1).max()]
            count = columns.shape[1] - int((mask[group].sum(1) - lengths[group]).min())
            place = positions[group[:, None], columns[:, -count:]]
            output = self._run(sequence.take(group[:, None], columns), count, use_cache=False)
            backbone_logits, states = (x[:, -count:][place >= 0] for x in (output.logits, _top_states(output)))
            logits.append(self._with_markers(backbone_logits, states))
            places.append(place[place >= 0])
        return torch.cat(logits), torch.cat(places)

    def _continue(
        self,
        task: str,
        tokens: Tensor,
        encoded: SemGenLMEncoderOutput,
        cache: GeneratorCache | None,
        trace: Trace | None,
    ) -> tuple[Tensor, GeneratorCache]:
        if self._engine:
            if trace:
                raise ValueError("The engine 'onnx' gives no hidden states or attentions. Use the engine 'torch'.")
            return self._continue_on(self._engine, task, tokens, encoded, cache)
        is_real, count = torch.ones_like(tokens, dtype=torch.bool), tokens.shape[1]
        if isinstance(cache, SemGenLMCache):
            unread, mask = cache.unread.then(self._embed(tokens)), torch.cat([cache.mask, is_real], 1)
            return self._read(replace(cache, unread=unread, mask=mask), count, trace)
        sequence, mask = self._sequence(task, tokens, is_real, encoded)
        is_first = distinct_rows(sequence.embeds, mask) | bool(trace)
        rows, copies = is_first.nonzero(), is_first.cumsum(0) - 1
        columns = mask[is_first].long().argsort(stable=True)[:, -mask.sum(1).max() :]  # The padding goes first.
        start = SemGenLMCache(None, mask[rows, columns], sequence.take(rows, columns), columns.shape[1] - count)
        logits, cache = self._read(start, count, trace)
        if len(rows) < len(tokens):
            cache.select(copies)
        return logits[copies], cache

    def _continue_on(
        self,
        engine: BackboneEngine,
        task: str,
        tokens: Tensor,
        encoded: SemGenLMEncoderOutput,
        cache: GeneratorCache | None,
    ) -> tuple[Tensor, GeneratorCache]:
        """Return the logits after each of `tokens` and the next cache, as `_continue` does, but from the engine."""
        if cache is not None:
            steps = [engine.read_on(self._embed(step).embeds, cache) for step in tokens.T]
            return torch.stack(steps, 1) if len(steps) > 1 else steps[0][:, None], cache
        sequence, mask = self._sequence(task, tokens, torch.ones_like(tokens, dtype=torch.bool), encoded)
        is_first = distinct_rows(sequence.embeds, mask)
        logits, cache = engine.start(sequence.embeds[is_first], mask[is_first], tokens.shape[1])
        logits = logits.unflatten(0, (-1, tokens.shape[1]))
        if is_first.all():
            return logits, cache
        cache.select(copies := is_first.cumsum(0) - 1)
        return logits[copies], cache

    def _read(self, cache: SemGenLMCache, count: int, trace: Trace | None) -> tuple[Tensor, SemGenLMCache]:
        """Read the cache's unread tokens, and return the logits after the last `count` of them and the next cache."""
        positions = (cache.mask.cumsum(1) - 1).clamp(min=0)[:, -cache.unread.ids.shape[1] :]
        with self._attentions(bool(trace and trace.wants_attentions)) as options:
            options |= {"attention_mask": cache.mask.long(), "position_ids": positions, "cache": cache.past}
            output = self._run(cache.unread, count, use_cache=True, **options)
        if trace:
            trace.states = tuple(layer[..., -count:, :] for layer in output.hidden_states)
            weights = [layer[:, :, -count:] for layer in output.get("attentions") or ()]
            # Count from the end, since a sliding window cuts off the start.
            written = cache.mask.shape[1] - cache.prompt_length
            trace.attentions = tuple(layer[..., -written:] for layer in weights)
            trace.cross_attentions = tuple(layer[..., :-written] for layer in weights)
        past = output.get("cache")
        if all(hasattr(layer, "keys") for layer in getattr(past, "layers", [None])):
            cache = replace(cache, past=past, unread=cache.unread.take(slice(None), slice(0)))
        # A recurrent model reads everything again, since such models differ in how they mask a cached step.
        return self._with_markers(output.logits[:, -count:], _top_states(output)[:, -count:]), cache

    def _run(self, tokens: Tokens, count: int, **options: Any) -> ModelOutput:
        """Run the backbone, and return its output with the logits of the last `count` tokens.

        The whole backbone is run, because its head may scale or cap the logits.
        """
        decoder = self.backbone.get_decoder()
        if getattr(decoder.config, "hidden_size_per_layer_input", None):  # Gemma embeds a token anew for each layer.
            options["per_layer_inputs"] = decoder.embed_tokens_per_layer(tokens.ids).unflatten(
                2, (-1, decoder.config.hidden_size_per_layer_input)
            )
        return self.backbone(inputs_embeds=tokens.embeds, logits_to_keep=count, output_hidden_states=True, **options)

    @contextmanager
    def _attentions(self, are_wanted: bool) -> Iterator[Settings]:
        """Yield the options that make the backbone return its attention weights, if they are wanted.

        Only the "eager" implementation gives them, so it is used within the `with` block.
        """
        if not are_wanted:
            yield {}
            return
        usual = self.backbone.config._attn_implementation
        self.set_attn_implementation("eager")
        try:
            yield {"output_attentions": True}
        finally:
            self.set_attn_implementation(usual)

    def _sequence(
        self, task: str, tokens: Tensor, is_real: Tensor, encoded: SemGenLMEncoderOutput
    ) -> tuple[Tokens, Tensor]:
        """Return the prompt followed by `tokens`, and a mask of the real tokens.

        The task's learned token takes the place of the first of `tokens`.
        """
        start = self._embed(torch.full_like(tokens[:, :1], self.config.bos_token_id))
        text = self._embed(encoded.input_ids)
        task_token = self.embed_task(torch.full_like(start.ids, list(LABEL_NAMES).index(task)))
        prefix, task_id = (Tokens(tokens.new_zeros(soft.shape[:2]), soft) for soft in (encoded.prefix, task_token))
        sequence = start.then(
            prefix, Tokens(text.ids, text.embeds + encoded.marks), task_id, self._embed(tokens[:, 1:])
        )
        return sequence, F.pad(torch.cat([encoded.attention_mask, is_real], 1), (1 + prefix.ids.shape[1], 0), value=1)

    def _embed(self, tokens: Tensor) -> Tokens:
        """Return the tokens with their embeddings: ours for the marker and added tokens, and else the backbone's."""
        embed, added = self.get_input_embeddings(), tokens - self.config.headword_token_id
        # A tokenizer may have tokens that its model lacks, as Gemma's has for images.
        ids = tokens.masked_fill((added >= 0) | (tokens >= len(embed.weight)), 0)
        return Tokens(ids, torch.where(added[..., None] >= 0, self.embed_marker(added.clamp(min=0)), embed(ids)))

    def _with_markers(self, logits: Tensor, states: Tensor) -> Tensor:
        """Return the backbone's logits, cut or filled to its tokenizer's size, followed by those of our tokens."""
        size = self.config.headword_token_id
        markers = self.marker_head(states)
        missing = markers.new_full((*states.shape[:-1], max(0, size - logits.shape[-1])), -torch.inf)
        return torch.cat([logits[..., :size], missing, markers], -1)


def distinct_rows(embeds: Tensor, mask: Tensor) -> Tensor:
    """Return a mask of the rows that differ from the row before them.

    Beams and samples repeat their row in place, and this lets its prompt be read once for them all.
    """
    return F.pad(embeds[1:].ne(embeds[:-1]).flatten(1).any(1) | mask[1:].ne(mask[:-1]).any(1), (1, 0), value=True)


def _top_states(output: ModelOutput) -> Tensor:
    states = output.hidden_states[-1]
    return states[0] if states.dim() == 4 else states  # Gemma 3n has several streams.


def _samples(backbone: PreTrainedModel) -> dict[str, Tensor]:
    """Return the first few numbers of each frozen weight, which are enough to show that it has changed."""
    weights = {name: weight for name, weight in backbone.named_parameters() if not (is_adapter(name) or weight.is_meta)}
    return {
        name: weight.detach().flatten()[:256].to("cpu", torch.float32, copy=True) for name, weight in weights.items()
    }
