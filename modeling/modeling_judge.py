"""The judge: it reads a sentence and a few senses of one of its words together, and picks one of them or none."""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, PreTrainedConfig, PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_judge import JudgeConfig
from .lora import add_adapter, is_adapter
from .portable import PortableModel, Settings
from .pretrained import announce_download, explain_load_failure, source_identity


@dataclass
class JudgeOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # (questions, answers): "none of these", then the senses


class JudgeModel(PortableModel):
    """A model that scores the answers of a multiple-choice question about a word's sense.

    Only an adapter and a small head are trained and saved. An answer's score is read from the encoder's states of its
    tokens. A text-to-text backbone adds the logit with which it would write the answer's letter, so that it starts from
    what it knows of such questions.

    Args:
        config: A `JudgeConfig`.

    Example:
        >>> path = checkpoint("judge")
        >>> model, processor = AutoModel.from_pretrained(path), AutoProcessor.from_pretrained(path)
        >>> senses = [{"definition": text, "pos": "noun"} for text in ("a pointing device", "a small rodent")]
        >>> model(**processor(["Two mice ate the cheese."], [(4, 8)], [senses])).logits.argmax()  # 0 is "none".
        tensor(2)
    """

    config: JudgeConfig
    _keys_to_ignore_on_load_missing = [r"^backbone\.(?!.*\.lora_)"]

    def __init__(self, config: JudgeConfig) -> None:
        super().__init__(config)
        is_loading = torch.get_default_device().type == "meta"
        backbone = _empty_backbone(config) if is_loading else _pretrained_backbone(config, torch.get_default_dtype())
        self.answer_head = nn.Linear(backbone.config.hidden_size, 1, bias=False)
        self.post_init()
        self._attach(backbone)

    def _init_weights(self, module: nn.Module) -> None:
        if module is self.answer_head:
            nn.init.zeros_(self.answer_head.weight)

    def _attach(self, backbone: PreTrainedModel) -> None:
        """Take the backbone, and keep its frozen weights out of checkpoints."""
        self.backbone = backbone
        self._keys_to_ignore_on_save = {f"backbone.{name}" for name in backbone.state_dict() if not is_adapter(name)}

    def _finish_loading(self) -> None:
        """Replace the empty backbone by the pretrained one, with the checkpoint's adapter on it."""
        adapter = {name: weight for name, weight in self.backbone.state_dict().items() if is_adapter(name)}
        options = {name: self.origin[name] for name in self.origin.keys() - {"revision", "subfolder"}}
        with torch.random.fork_rng(devices=[]):  # The new adapter's random start must not shift a seeded run.
            backbone = _pretrained_backbone(self.config, self.dtype, options)
        backbone.load_state_dict(adapter, strict=False)
        self._attach(backbone.to(self.device).eval())

    def tie_weights(self, *args: object, **kwargs: object) -> None:
        """Tie nothing, since the backbone was tied when it loaded.

        Trainer calls this when it resumes, which would replace the output layer of a T5 that has one of its own.
        """

    def digest(self) -> str:
        """Return a short hash of the backbone's name and of the trained weights, which any training changes."""
        digest = hashlib.sha256(source_identity(self.config.backbone_model, self.config.backbone_revision).encode())
        for name, weight in self.state_dict().items():
            if name not in self._keys_to_ignore_on_save:
                digest.update(weight.float().cpu().numpy().tobytes())
        return digest.hexdigest()[:12]

    @can_return_tuple
    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, answer_ids: Tensor, labels: Tensor | None = None
    ) -> JudgeOutput:
        """Score each answer of each question.

        Args:
            input_ids, attention_mask: The questions.
            answer_ids: The answer that each token belongs to: 0 for "none of these", from 1 for the senses, else -1.
            labels: For each answer, whether it is right. Several may be.

        Returns:
            The answers' `logits`, which are minus infinity past a question's last answer, and with `labels` the `loss`.
        """
        in_answer = F.one_hot(answer_ids + 1)[..., 1:].transpose(1, 2)  # (questions, answers, tokens)
        lengths = in_answer.sum(2)
        if self.backbone.config.is_encoder_decoder:
            start = input_ids.new_full((len(input_ids), 1), self.backbone.config.decoder_start_token_id)
            output = self.backbone(input_ids, attention_mask, decoder_input_ids=start, use_cache=False)
            letters = input_ids.gather(1, in_answer.argmax(2))
            states, logits = output.encoder_last_hidden_state, output.logits[:, 0].float().gather(1, letters)
        else:
            states, logits = self.backbone(input_ids, attention_mask).last_hidden_state, 0
        token_scores = self.answer_head(states).float().transpose(1, 2)
        logits = logits + (in_answer * token_scores).sum(2) / lengths.clamp(min=1)
        logits = logits.masked_fill(lengths == 0, -torch.inf)
        if labels is None:
            return JudgeOutput(logits=logits)
        right = logits.masked_fill(~labels.bool(), -torch.inf)
        return JudgeOutput((logits.logsumexp(1) - right.logsumexp(1)).mean(), logits)


def _pretrained_backbone(config: JudgeConfig, dtype: torch.dtype, hub: Settings | None = None) -> PreTrainedModel:
    """Load the backbone by its name, record its settings in `config`, and return it with a new adapter."""
    name = config.backbone_model
    options: Settings = {"revision": config.backbone_revision, **(hub or {})}
    with explain_load_failure(name), _without_tying_notice():
        announce_download(name, config.backbone_revision, hub or {})
        settings = _quickened(AutoConfig.from_pretrained(name, **options))
        # On texts as short as ours, plain attention is faster than the fused kernel.
        options |= {"config": settings, "dtype": dtype, "attn_implementation": "eager"}
        backbone = _auto_class(settings).from_pretrained(name, **options)
    config.backbone_settings = backbone.config.to_diff_dict()
    return _adapted(backbone, config)


@contextmanager
def _without_tying_notice() -> Iterator[None]:
    """Hide Transformers' notice that it does not tie the output layer, which is true of every T5 since version 1.1."""

    def is_other(record: logging.LogRecord) -> bool:
        return "will NOT tie" not in record.getMessage()

    (logger := logging.getLogger("transformers.modeling_utils")).addFilter(is_other)
    try:
        yield
    finally:
        logger.removeFilter(is_other)


def _empty_backbone(config: JudgeConfig) -> PreTrainedModel:
    """Return the backbone's layers without their weights, for a checkpoint's adapter to load into."""
    settings = AutoConfig.for_model(**(config.backbone_settings or {}) | {"dtype": config.dtype})
    backbone = _adapted(_auto_class(settings).from_config(settings), config)
    for module in backbone.modules():  # Drawing random weights would only cost time and memory.
        module._is_hf_initialized = True
    return backbone


def _auto_class(settings: PreTrainedConfig) -> type[AutoModel]:
    return AutoModelForSeq2SeqLM if settings.is_encoder_decoder else AutoModel


def _quickened(settings: PreTrainedConfig) -> PreTrainedConfig:
    """Return the settings without dropout, which is slow on a CPU, and with a fused kernel for T5's activation."""
    settings.update({name: 0.0 for name, value in settings.to_dict().items() if "dropout" in name and value})
    if getattr(settings, "dense_act_fn", None) == "gelu_new":
        settings.dense_act_fn = "gelu_pytorch_tanh"
    return settings


def _adapted(backbone: PreTrainedModel, config: JudgeConfig) -> PreTrainedModel:
    """Freeze the backbone, and return it with an adapter on the encoder's layers above the `frozen_share`."""
    encoder = backbone.get_encoder() if backbone.config.is_encoder_decoder else backbone
    lowest = config.frozen_share * backbone.config.num_hidden_layers
    layers = [
        layer
        for name, layer in encoder.named_modules()
        if isinstance(layer, nn.Linear) and (depth := re.search(r"\.(\d+)\.", name)) and int(depth[1]) >= lowest
    ]
    backbone.requires_grad_(False)
    add_adapter(layers, config.lora_rank, config.lora_alpha / config.lora_rank)
    return backbone
