"""Readable word embeddings for Transformers. Importing this package registers its models and pipelines."""

from importlib import import_module
from typing import TYPE_CHECKING

from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .chat.endpoint import Endpoint
from .concordance.change import rank_change
from .concordance.entry_files import write_entries
from .concordance.senses import group_senses
from .explaining.areas import AreaIndex
from .explaining.explainer import Explainer, explain
from .glossing.interface import DefaultModel, GlossingPipeline, gloss
from .hub.bundled import checkpoint
from .lookup.sense_lookup import SenseLookup
from .modeling.configuration_baseline import BaselineConfig
from .modeling.configuration_dwe import DWEConfig
from .modeling.configuration_judge import JudgeConfig
from .modeling.configuration_semgen import SemGenConfig
from .modeling.configuration_semgen_lm import SemGenLMConfig
from .modeling.configuration_senses import SenseEncoderConfig
from .modeling.modeling_baseline import BaselineModel
from .modeling.modeling_dwe import DWELayer, DWEModel
from .modeling.modeling_judge import JudgeModel
from .modeling.modeling_semgen import SemGenModel
from .modeling.modeling_semgen_lm import SemGenLMModel
from .modeling.modeling_senses import SenseEncoderModel
from .modeling.pipelines import DefinitionGenerationPipeline, UsageGenerationPipeline
from .modeling.processing_baseline import BaselineProcessor
from .modeling.processing_judge import JudgeProcessor
from .modeling.processing_semgen import SemGenProcessor
from .modeling.processing_semgen_lm import SemGenLMProcessor
from .modeling.processing_senses import SenseEncoderProcessor

if TYPE_CHECKING:
    from .evaluation.scripts import metric
    from .training.collator import DataCollatorForSemGen
    from .training.new_generator import new_generator

# Their packages load `datasets` and `evaluate`, so these wait until they are asked for.
_LATER = {"DataCollatorForSemGen": ".training.collator", "metric": ".evaluation.scripts"}
_LATER["new_generator"] = ".training.new_generator"

__all__ = [
    "AreaIndex",
    "BaselineConfig",
    "BaselineModel",
    "BaselineProcessor",
    "DWEConfig",
    "DWELayer",
    "DWEModel",
    "DataCollatorForSemGen",
    "Endpoint",
    "Explainer",
    "JudgeConfig",
    "JudgeModel",
    "JudgeProcessor",
    "SemGenConfig",
    "SemGenLMConfig",
    "SemGenLMModel",
    "SemGenLMProcessor",
    "SemGenModel",
    "SemGenProcessor",
    "SenseEncoderConfig",
    "SenseEncoderModel",
    "SenseEncoderProcessor",
    "SenseLookup",
    "checkpoint",
    "explain",
    "gloss",
    "group_senses",
    "metric",
    "new_generator",
    "rank_change",
    "write_entries",
]


def __getattr__(name: str) -> object:
    if name not in _LATER:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LATER[name], __name__), name)


AutoConfig.register(DWEConfig.model_type, DWEConfig)
AutoModel.register(DWEConfig, DWEModel)
AutoConfig.register(SenseEncoderConfig.model_type, SenseEncoderConfig)
AutoModel.register(SenseEncoderConfig, SenseEncoderModel)
AutoProcessor.register(SenseEncoderConfig, SenseEncoderProcessor)
AutoConfig.register(JudgeConfig.model_type, JudgeConfig)
AutoModel.register(JudgeConfig, JudgeModel)
AutoProcessor.register(JudgeConfig, JudgeProcessor)
for _config, _model, _processor in (
    (SemGenConfig, SemGenModel, SemGenProcessor),
    (SemGenLMConfig, SemGenLMModel, SemGenLMProcessor),
    (BaselineConfig, BaselineModel, BaselineProcessor),
):
    AutoConfig.register(_config.model_type, _config)
    AutoModel.register(_config, _model)
    AutoModelForSeq2SeqLM.register(_config, _model)
    AutoProcessor.register(_config, _processor)
_WRITERS = (AutoModelForSeq2SeqLM, AutoModelForCausalLM)
PIPELINE_REGISTRY.register_pipeline("definition-generation", DefinitionGenerationPipeline, _WRITERS)
PIPELINE_REGISTRY.register_pipeline("usage-generation", UsageGenerationPipeline, _WRITERS)
PIPELINE_REGISTRY.register_pipeline("glossing", GlossingPipeline, _WRITERS, {"model": DefaultModel()})
