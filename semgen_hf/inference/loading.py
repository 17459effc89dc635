"""A pipeline from a model's name."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModel, pipeline

from semgen_hf.hub.bundled import bundled_inflections, resolve_model
from semgen_hf.modeling.configuration_generator import GeneratorConfig
from semgen_hf.modeling.modeling_semgen_lm import SemGenLMModel
from semgen_hf.modeling.pipelines import (
    DefinitionGenerationPipeline,
    SemanticsGenerationPipeline,
    UsageGenerationPipeline,
)

from .processes import own_device

PIPELINES = {"definition": DefinitionGenerationPipeline, "usage": UsageGenerationPipeline}


def load_generator(
    model: str,
    task: str,
    device: torch.types.Device = None,
    dtype: str = "float32",
    engine: str | None = None,
    **settings: Any,
) -> SemanticsGenerationPipeline:
    """The pipeline of a bundled name, a folder or a Hub id. A CPU gets the engine "onnx" unless another is named."""
    source, device = resolve_model(model), own_device(None) if device is None else device
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    if isinstance(config, GeneratorConfig):
        kind, loaded = PIPELINES[config.resolve_task(task)], None
        suits_engine = str(device) in ("cpu", "-1") and dtype == "float32"
        if suits_engine and engine != "torch":
            from semgen_hf.fast.engine import load_on_engine  # Only then is ONNX Runtime imported.

            loaded = load_on_engine(source, config)
            engine = engine or ("onnx" if loaded or not hasattr(config, "backbone_model") else "torch")
        loaded = loaded or AutoModel.from_pretrained(source, dtype=dtype)
        generator = kind(loaded, device=device, engine=engine or "torch", **settings)
        if isinstance(generator.model, SemGenLMModel):
            generator.model.merge_adapter()
        return generator
    if not config.is_encoder_decoder:
        raise ValueError(f"{model} is a model of type {config.model_type!r}. Give a generator or a text-to-text model.")
    if engine == "onnx":
        raise ValueError(f"The engine 'onnx' runs this package's generators, and {model} is none. Leave it out.")
    settings.pop("constrain", None)  # It has no constraints to lift.
    generator = pipeline(f"{task}-generation", model=source, device=device, dtype=dtype, **settings)
    generator.processor.inflections = bundled_inflections()  # So that every system's circularity is counted alike
    return generator
