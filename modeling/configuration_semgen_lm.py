"""Settings of the generator that decodes with a pretrained causal language model."""

from collections.abc import Sequence
from typing import Any

from .configuration_generator import GeneratorConfig


class SemGenLMConfig(GeneratorConfig):
    """The backbone, adapter and prefix of a `SemGenLMModel`. docs/models.md describes every value."""

    model_type = "semgen_lm"
    auto_models = dict.fromkeys(["AutoModel", "AutoModelForSeq2SeqLM"], "modeling_semgen_lm.SemGenLMModel")
    choices = {"variant": ("definition", "usage", "parallel")}

    variant: str = "parallel"

    backbone_model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    backbone_revision: str | None = None
    backbone_settings: dict[str, Any] | None = None  # The backbone's own config, recorded when it is first loaded

    num_prefix_tokens: int = 2
    lora_rank: int = 8
    lora_alpha: int = 16
    lora_dropout: float = 0.0
    lora_modules: Sequence[str] | None = None  # By default, every linear layer but the output
