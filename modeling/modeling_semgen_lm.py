"""A generator with Semantics-Generator's inputs and tasks, and a pretrained causal language model to decode."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModelForCausalLM, Cache, PreTrainedModel
from transformers.pytorch_utils import Conv1D
from transformers.utils import ModelOutput

from .configuration_generator import LABEL_NAMES
from .configuration_semgen_lm import HEADWORD, TARGET, SemGenLMConfig
from .contextual_encoder import explain_load_failure
from .modeling_dwe import DWELayer
from .modeling_generator import GeneratorCache, GeneratorModel, SemGenOutput, kept_rows

try:
    import peft
except ImportError:
    peft = None  # type: ignore[assignment]


def pretrained_backbone(config: SemGenLMConfig, **options: Any) -> PreTrainedModel:
    with explain_load_failure(config.backbone_model):
        model = AutoModelForCausalLM.from_pretrained(
            config.backbone_model, revision=config.backbone_revision, **options
        )
    config.backbone_settings = model.config.to_diff_dict()
    return _with_adapter(model, config)


def empty_backbone(config: SemGenLMConfig) -> PreTrainedModel:
    """The backbone's layers, for a checkpoint's adapter to load into."""
    settings = (config.backbone_settings or {}) | {"dtype": config.dtype}
    model = _with_adapter(AutoModelForCausalLM.from_config(AutoConfig.for_model(**settings)), config)
    for module in model.modules():  # Drawing random weights would only cost time and memory.
        module._is_hf_initialized = True
    return model


def merge_adapter(model: PreTrainedModel) -> None:
    for name, layer in list(model.named_modules()):
        if isinstance(layer, peft.tuners.lora.LoraLayer):
            layer.merge()
            model.set_submodule(name, layer.get_base_layer())


def is_adapter(weight_name: str) -> bool:
    return ".lora_" in weight_name


def _with_adapter(model: PreTrainedModel, config: SemGenLMConfig) -> PreTrainedModel:
    if peft is None:
        raise ImportError("This model needs peft for its adapter. Install it with: pip install peft")
    adapter = peft.LoraConfig(
        r=config.lora_rank,
        lora_alpha=config.lora_alpha,
        lora_dropout=config.lora_dropout,
        target_modules=list(config.lora_modules) if config.lora_modules else "all-linear",
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in model.modules()),
    )
    return peft.inject_adapter_in_model(adapter, model)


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


# On a CPU padding costs as much as text, so rows are scored in groups of similar length.
CPU_GROUP_SIZE = 6


@dataclass
class SemGenLMCache(GeneratorCache):
    past: Cache | None  # The backbone's keys and values
    mask: Tensor
    unread: Tensor  # Embeddings that `past` lacks: all of them, for a backbone that keeps no keys and values

    def select(self, rows: Tensor) -> None:
        self.mask, self.unread = self.mask[rows], self.unread[rows]
        if self.past is not None:
            self.past.reorder_cache(rows)


class SemGenLMModel(GeneratorModel[SemGenLMEncoderOutput, SemGenLMCache]):
    """Writes definitions and usages with a pretrained causal language model, which loads by name.

    Only an adapter and the layers around that backbone are trained and saved. The backbone
    reads its start token, the encoder's prompt, a learned token for the task, and the text so far.

    Args:
        config: Its backbone, adapter and prefix.

    Example:
        >>> path = semgen_hf.checkpoint("base")
        >>> model, processor = AutoModel.from_pretrained(path), AutoProcessor.from_pretrained(path)
        >>> tokens = model.generate(**processor(word="violin"), task="usage")
        >>> "violin" in processor.decode(tokens[0], skip_special_tokens=True)
        True
    """

    config_class = SemGenLMConfig
    _keys_to_ignore_on_load_missing = [r"^backbone\.(?!.*\.lora_)"]

    def __init__(self, config: SemGenLMConfig) -> None:
        super().__init__(config)
        is_loading = torch.get_default_device().type == "meta"
        dtype = torch.get_default_dtype()
        backbone = empty_backbone(config) if is_loading else pretrained_backbone(config, dtype=dtype)
        size = backbone.get_input_embeddings().embedding_dim
        self.encoder = SemGenLMEncoder(config, size)
        self.embed_task = nn.Embedding(len(LABEL_NAMES), size)
        # The headword marker is the tokenizer's last token, and new to the backbone.
        self.embed_marker = nn.Embedding(1, size)
        self.marker_head = nn.Linear(backbone.get_output_embeddings().in_features, 1)
        self.post_init()
        self._attach(backbone)

    def _attach(self, backbone: PreTrainedModel) -> None:
        self.backbone = backbone
        self._keys_to_ignore_on_save = {f"backbone.{name}" for name in backbone.state_dict() if not is_adapter(name)}

    def _finish_loading(self, **kwargs: Any) -> None:
        adapter = {name: weight for name, weight in self.backbone.state_dict().items() if is_adapter(name)}
        hub = {name: kwargs[name] for name in ("cache_dir", "local_files_only", "token") if kwargs.get(name)}
        del self.backbone
        with torch.random.fork_rng(devices=[]):  # The new adapter's random start must not shift a seeded run.
            backbone = pretrained_backbone(self.config, dtype=self.dtype, **hub)
        backbone.load_state_dict(adapter, strict=False)
        self._attach(backbone.to(self.device).eval())

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear | nn.Embedding):
            for parameter in module.parameters():
                nn.init.zeros_(parameter)
        else:
            super()._init_weights(module)

    def set_dwe(self, layer: DWELayer) -> None:
        old = self.encoder
        if old.dwe is not None and old.dwe.areas.keys() != layer.areas.keys():
            raise ValueError(f"This model was trained on the areas {', '.join(old.dwe.areas)}. Give a layer of those.")
        super().set_dwe(layer)
        if old.from_areas is None:
            old.from_areas = nn.Linear(len(layer.areas), old.from_vector.out_features, bias=False)
            nn.init.zeros_(old.from_areas.to(self.device, self.dtype).weight)

    def merge_adapter(self) -> None:
        """Fold the adapter into the backbone. The model is then faster, and can no longer be trained or saved."""
        merge_adapter(self.backbone)
        self.requires_grad_(False)

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        if not any(map(is_adapter, self.backbone.state_dict())):
            raise ValueError("The adapter was merged, and would be lost. Save the model before merge_adapter().")
        super().save_pretrained(*args, **kwargs)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.get_input_embeddings()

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
        **kwargs: Any,
    ) -> SemGenOutput:
        """Score labels, or continue a text.

        Args:
            input_ids, attention_mask, word_embeds, token_type_ids: The processor's output.
            decoder_input_ids: A text to continue, from the start token.
            encoder_outputs, cache, use_cache, skip_finished: What `generate()` passes from step to step.
            labels, usage_labels: The definition's tokens and the usage's. A row of -100 is left out of that task.
            task: Which task `logits` are for.

        Returns:
            The loss, the logits, and each row's negative log-likelihood for each task.
        """
        encoded = encoder_outputs or self.encoder(input_ids, word_embeds, attention_mask, token_type_ids)
        targets = {"definition": labels, "usage": usage_labels}
        return self._decode(encoded, task, targets, decoder_input_ids, cache, use_cache, skip_finished)

    def _score(self, task: str, labels: Tensor, encoded: SemGenLMEncoderOutput) -> tuple[Tensor, Tensor]:
        tokens, lengths = self._shift(labels)
        is_real = torch.arange(labels.shape[1], device=labels.device) < lengths[:, None]
        embeds, mask = self._sequence(task, tokens, is_real, encoded)
        positions = torch.arange(labels.numel(), device=labels.device).view(labels.shape)
        positions = F.pad(positions, (mask.shape[1] - labels.shape[1], 0), value=-1).masked_fill(~mask, -1)

        rows = mask.sum(1).argsort()
        rows = rows[lengths[rows] > 0]
        states, places = [embeds.new_zeros(0, self.marker_head.in_features)], [positions.new_zeros(0)]
        size = CPU_GROUP_SIZE if self.device.type == "cpu" else len(labels)
        for group in rows.split(size) if len(rows) else ():
            # With the padding last, causal attention needs no mask.
            columns = (~mask[group]).long().argsort(stable=True)[:, : mask[group].sum(1).max()]
            place = positions[group[:, None], columns]
            output = self.backbone.base_model(inputs_embeds=embeds[group[:, None], columns], use_cache=False)
            states.append(output.last_hidden_state[place >= 0])
            places.append(place[place >= 0])
        return self._logits(torch.cat(states)), torch.cat(places)

    def _continue(
        self, task: str, tokens: Tensor, encoded: SemGenLMEncoderOutput, cache: SemGenLMCache | None
    ) -> tuple[Tensor, SemGenLMCache]:
        is_real = torch.ones_like(tokens, dtype=torch.bool)
        if cache is not None:
            embeds, mask = torch.cat([cache.unread, self._embed(tokens)], 1), torch.cat([cache.mask, is_real], 1)
            return self._read(embeds, mask, cache.past, tokens.shape[1])
        embeds, mask = self._sequence(task, tokens, is_real, encoded)
        # Beams and samples repeat their row in place, and its prompt is read once for them all.
        differs = embeds[1:].ne(embeds[:-1]).flatten(1).any(1) | mask[1:].ne(mask[:-1]).any(1)
        is_first = F.pad(differs, (1, 0), value=True)
        rows, copies = is_first.nonzero(), is_first.cumsum(0) - 1
        columns = mask[is_first].long().argsort(stable=True)[:, -mask.sum(1).max() :]  # The padding first
        logits, cache = self._read(embeds[rows, columns], mask[rows, columns], None, tokens.shape[1])
        if len(rows) < len(tokens):
            cache.select(copies)
        return logits[copies], cache

    def _read(self, embeds: Tensor, mask: Tensor, past: Cache | None, count: int) -> tuple[Tensor, SemGenLMCache]:
        """The logits after the last `count` of `embeds`. `mask` covers `past` too."""
        output = self.backbone.base_model(
            inputs_embeds=embeds,
            attention_mask=mask.long(),
            position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -embeds.shape[1] :],
            cache=past,
            use_cache=True,
        )
        past = output.get("cache")
        if not all(hasattr(layer, "keys") for layer in getattr(past, "layers", [None])):
            past = None  # Recurrent models differ in how they mask a cached step.
        cache = SemGenLMCache(past, mask, embeds if past is None else embeds[:, :0])
        return self._logits(output.last_hidden_state[:, -count:]), cache

    def _sequence(
        self, task: str, tokens: Tensor, is_real: Tensor, encoded: SemGenLMEncoderOutput
    ) -> tuple[Tensor, Tensor]:
        """The embeddings of the prompt and of `tokens`, whose first stands for the task, and which are real."""
        start = self._embed(torch.full_like(tokens[:, :1], self.config.bos_token_id))
        text = self._embed(encoded.input_ids) + encoded.marks
        task_token = self.embed_task.weight[list(LABEL_NAMES).index(task)].expand_as(start)
        embeds = torch.cat([start, encoded.prefix, text, task_token, self._embed(tokens[:, 1:])], 1)
        return embeds, F.pad(torch.cat([encoded.attention_mask, is_real], 1), (1 + encoded.prefix.shape[1], 0), value=1)

    def _embed(self, tokens: Tensor) -> Tensor:
        is_marker = tokens == self.config.headword_token_id
        embeds = self.get_input_embeddings()(tokens.masked_fill(is_marker, 0))
        return torch.where(is_marker[..., None], self.embed_marker.weight, embeds)

    def _logits(self, states: Tensor) -> Tensor:
        logits = self.backbone.get_output_embeddings()(states)[..., : self.config.headword_token_id]
        return torch.cat([logits, self.marker_head(states)], -1)
