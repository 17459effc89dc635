"""Putting a generator's backbone and encoder on the engine, where there is a graph for their architecture."""

import copy
import warnings
from collections.abc import Mapping

from safetensors.torch import load_file
from torch import Tensor
from transformers import GenerationConfig, PreTrainedModel, ProcessorMixin

from semgen_hf.data.files import checkpoint_file
from semgen_hf.modeling.configuration_semgen_lm import SemGenLMConfig
from semgen_hf.modeling.lora import is_adapter
from semgen_hf.modeling.modeling_semgen_lm import SemGenLMModel
from semgen_hf.modeling.portable import MODEL_FILES, check_files

from .bert_engine import bert_engine
from .llama_engine import LlamaEngine


def on_engine(model: PreTrainedModel, processor: ProcessorMixin) -> PreTrainedModel:
    """Give the processor's encoder its engine, and return the model to use in place of this one."""
    if processor.contextual_encoder:
        processor.contextual_encoder.use_engine(bert_engine)
    if not hasattr(model.config, "backbone_model") or model.has_engine:
        return model
    if not LlamaEngine.supports(model.config):
        warnings.warn(f"{model.config.backbone_model} is no plain Llama, so it stays in PyTorch.", stacklevel=2)
        return model
    return _with_engine(model.config, model.trained_weights(), model.generation_config)


def load_on_engine(source: str, config: SemGenLMConfig) -> SemGenLMModel | None:
    """Load a checkpoint so that PyTorch never holds its backbone. Return None if there is no engine for it."""
    if not (LlamaEngine.supports(config) and (file := checkpoint_file(source, "model.safetensors"))):
        return None
    check_files(source, MODEL_FILES)
    config.name_or_path = source
    return _with_engine(config, load_file(file), GenerationConfig.from_pretrained(source))


def _with_engine(config: SemGenLMConfig, weights: Mapping[str, Tensor], generation: GenerationConfig) -> SemGenLMModel:
    """Return a frozen model with these trained weights, whose backbone runs on a `LlamaEngine`."""
    engine, config = LlamaEngine(config, weights), copy.deepcopy(config)
    config.sequences_at_once = engine.sequences_at_once
    model = SemGenLMModel(config, engine)
    model.load_state_dict({name: weight for name, weight in weights.items() if not is_adapter(name)})
    model.generation_config = generation
    return model.eval().requires_grad_(False)
