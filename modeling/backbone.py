"""A pretrained causal language model with a LoRA adapter."""

from typing import Any

from transformers import AutoConfig, AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D

from .configuration_semgen_lm import SemGenLMConfig
from .contextual_encoder import explain_load_failure

try:
    import peft
except ImportError:
    peft = None  # type: ignore[assignment]


def pretrained_backbone(config: SemGenLMConfig, **options: Any) -> Any:
    with explain_load_failure(config.backbone_model):
        model = AutoModelForCausalLM.from_pretrained(
            config.backbone_model, revision=config.backbone_revision, **options
        )
    config.backbone_settings = model.config.to_diff_dict()
    return _with_adapter(model, config)


def empty_backbone(config: SemGenLMConfig) -> Any:
    """The backbone's layers, for a checkpoint's adapter to load into."""
    settings = (config.backbone_settings or {}) | {"dtype": config.dtype}
    model = _with_adapter(AutoModelForCausalLM.from_config(AutoConfig.for_model(**settings)), config)
    for module in model.modules():  # Drawing random weights would only cost time and memory.
        module._is_hf_initialized = True
    return model


def merge_adapter(model: Any) -> None:
    for name, layer in list(model.named_modules()):
        if isinstance(layer, peft.tuners.lora.LoraLayer):
            layer.merge()
            model.set_submodule(name, layer.get_base_layer())


def is_adapter(weight_name: str) -> bool:
    return ".lora_" in weight_name


def _with_adapter(model: Any, config: SemGenLMConfig) -> Any:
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
