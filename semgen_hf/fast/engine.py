"""Moving a generator's parts to the engine, as far as it has graphs for them."""

import warnings

from safetensors.torch import load_file
from transformers import GenerationConfig, PreTrainedModel, ProcessorMixin

from semgen_hf.data.files import checkpoint_file
from semgen_hf.modeling.configuration_semgen_lm import SemGenLMConfig
from semgen_hf.modeling.portable import MODEL_FILES, check_files

from .encoder import FastBert
from .language_model import FastLanguageModel


def on_engine(model: PreTrainedModel, processor: ProcessorMixin) -> PreTrainedModel:
    """The model to use in place of this one. The processor's encoder is moved where it is."""
    if processor.contextual_encoder:
        processor.contextual_encoder.when_loaded(speed_up)
    if isinstance(model, FastLanguageModel) or not hasattr(model.config, "backbone_model"):
        return model
    if not FastLanguageModel.supports(model.config):
        warnings.warn(f"{model.config.backbone_model} is no plain Llama, so it stays in PyTorch.", stacklevel=2)
        return model
    model._check_backbone()
    frozen = model._keys_to_ignore_on_save
    weights = {name: weight for name, weight in model.state_dict().items() if name not in frozen}
    return FastLanguageModel(model.config, weights, model.generation_config)


def speed_up(model: PreTrainedModel, identity: str) -> None:
    if FastBert.supports(model) and not isinstance(model.forward, FastBert):
        model.forward = FastBert(model, identity)


def load_on_engine(source: str, config: SemGenLMConfig) -> FastLanguageModel | None:
    """Straight from a checkpoint, so that PyTorch never holds the backbone."""
    if not (FastLanguageModel.supports(config) and (file := checkpoint_file(source, "model.safetensors"))):
        return None
    check_files(source, MODEL_FILES)
    config.name_or_path = source
    return FastLanguageModel(config, load_file(file), GenerationConfig.from_pretrained(source))
