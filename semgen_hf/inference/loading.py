"""A pipeline from a model's name."""

from typing import Any

from transformers import AutoConfig, pipeline

from semgen_hf.hub.bundled import bundled_inflections, resolve_model
from semgen_hf.modeling.configuration_generator import GeneratorConfig
from semgen_hf.modeling.modeling_semgen_lm import SemGenLMModel
from semgen_hf.modeling.pipelines import SemanticsGenerationPipeline


def load_generator(model: str, task: str, **settings: Any) -> SemanticsGenerationPipeline:
    """The pipeline of a bundled name, a folder or a Hub id. `settings` go to the pipeline."""
    source = resolve_model(model)
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    if isinstance(config, GeneratorConfig):
        generator = pipeline(f"{config.resolve_task(task)}-generation", model=source, **settings)
        if isinstance(generator.model, SemGenLMModel):
            generator.model.merge_adapter()
        return generator
    if not config.is_encoder_decoder:
        raise ValueError(f"{model} is a model of type {config.model_type!r}. Give a generator or a text-to-text model.")
    settings.pop("constrain", None)  # It has no constraints to lift.
    generator = pipeline(f"{task}-generation", model=source, **settings)
    generator.processor.inflections = bundled_inflections()  # So that every system's circularity is counted alike
    return generator
