"""Loading a definer, given a model's name."""

from typing import Any, cast

from torch.types import Device
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM

from semgen_hf.chat.definer import ChatDefiner
from semgen_hf.hub.bundled import bundled_inflections, resolve_model
from semgen_hf.language.codes import language_code
from semgen_hf.language.language import Language
from semgen_hf.modeling.configuration_generator import GeneratorConfig
from semgen_hf.modeling.definer import Definer, check_language
from semgen_hf.modeling.generator_definer import GeneratorDefiner
from semgen_hf.modeling.inflections import ENGLISH
from semgen_hf.modeling.modeling_semgen_lm import SemGenLMModel
from semgen_hf.modeling.pipelines import DefinitionGenerationPipeline, UsageGenerationPipeline
from semgen_hf.modeling.portable import check_files
from semgen_hf.modeling.processor_files import read_json

from .chats import EndpointOrUrl, chat_named
from .devices import choose_device

PIPELINES = {"definition": DefinitionGenerationPipeline, "usage": UsageGenerationPipeline}


def load_definer(
    model: str,
    task: str = "definition",
    device: Device = None,
    dtype: str = "float32",
    engine: str | None = None,
    endpoint: EndpointOrUrl = None,
    language: str | None = None,
    **settings: Any,
) -> Definer:
    """Load a bundled name, a folder or a Hub id as the kind of definer that its config calls for."""
    language = language and language_code(language)
    if chat := chat_named(model, device, endpoint, engine):
        return ChatDefiner(chat, task, language, **settings)
    source = resolve_model(model)
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    if isinstance(config, GeneratorConfig):
        check_language(model, language and language_of_model(source), language)
        return load_generator(source, task, device, dtype, engine, **settings)
    if not config.is_encoder_decoder:
        raise ValueError(
            f"{model} is a model of type {config.model_type!r}. Give a generator, a text-to-text or a chat model."
        )
    if engine == "onnx":
        raise ValueError(f"The engine 'onnx' runs this package's generators, and {model} is none. Leave it out.")
    return _load_text_to_text(source, task, device, dtype, language, **settings)


def language_of_model(source: str) -> str | None:
    """Return the language that one of our generators was trained on, or None for another kind of model."""
    if not isinstance(AutoConfig.from_pretrained(source, trust_remote_code=False), GeneratorConfig):
        return None
    check_files(source, ["processor_config.json"])
    return read_json(source, "processor_config.json", {}).get("language", ENGLISH)


def load_generator(
    model: str,
    task: str = "definition",
    device: Device = None,
    dtype: str = "float32",
    engine: str | None = None,
    **settings: Any,
) -> GeneratorDefiner:
    """Load one of this package's generators. On a CPU it gets the engine "onnx", unless another is named."""
    source, device = resolve_model(model, GeneratorConfig), choose_device(None) if device is None else device
    config, generator = AutoConfig.from_pretrained(source, trust_remote_code=False), None
    pipeline_class = PIPELINES[config.resolve_task(task)]
    if str(device).partition(":")[0] in ("cpu", "-1") and dtype == "float32" and engine != "torch":
        from semgen_hf.onnx_engine.loading import load_on_engine  # Only then is ONNX Runtime imported.

        generator = load_on_engine(source, config)
        engine = engine or ("onnx" if generator or not hasattr(config, "backbone_model") else "torch")
    generator = generator or AutoModel.from_pretrained(source, dtype=dtype)
    pipeline = pipeline_class(generator, device=device, engine=engine or "torch", **settings)
    definer = cast(GeneratorDefiner, pipeline.definer)
    if isinstance(definer.model, SemGenLMModel):
        definer.model.merge_adapter()
    return definer


def _load_text_to_text(
    source: str, task: str, device: Device, dtype: str, language: str | None, **settings: Any
) -> Definer:
    settings.pop("constrain", None)  # A text-to-text model has no constraints to turn off.
    model = AutoModelForSeq2SeqLM.from_pretrained(source, dtype=dtype)
    pipeline = PIPELINES[task](model, device=choose_device(None) if device is None else device, **settings)
    # With the same table of forms, every system's circularity is counted alike.
    pipeline.definer.inflections = pipeline.processor.inflections = Language(
        bundled_inflections(), language or ENGLISH
    ).inflections
    return pipeline.definer
