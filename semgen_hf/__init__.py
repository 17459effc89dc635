"""Readable word embeddings for Transformers. Importing this package registers its models and pipelines."""

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .explaining.areas import AreaIndex
from .explaining.explainer import Explainer, explain
from .hub.bundled import checkpoint
from .lookup.sense_lookup import SenseLookup
from .modeling.configuration_baseline import BaselineConfig
from .modeling.configuration_dwe import DWEConfig
from .modeling.configuration_semgen import SemGenConfig
from .modeling.configuration_semgen_lm import SemGenLMConfig
from .modeling.modeling_baseline import BaselineModel
from .modeling.modeling_dwe import DWELayer, DWEModel
from .modeling.modeling_semgen import SemGenModel
from .modeling.modeling_semgen_lm import SemGenLMModel
from .modeling.pipelines import DefinitionGenerationPipeline, UsageGenerationPipeline
from .modeling.processing_baseline import BaselineProcessor
from .modeling.processing_semgen import SemGenProcessor
from .modeling.processing_semgen_lm import SemGenLMProcessor
from .senses.grouping import group_senses

__all__ = [
    "AreaIndex",
    "BaselineConfig",
    "BaselineModel",
    "BaselineProcessor",
    "DWEConfig",
    "DWELayer",
    "DWEModel",
    "Explainer",
    "SemGenConfig",
    "SemGenLMConfig",
    "SemGenLMModel",
    "SemGenLMProcessor",
    "SemGenModel",
    "SemGenProcessor",
    "SenseLookup",
    "checkpoint",
    "explain",
    "group_senses",
]

AutoConfig.register(DWEConfig.model_type, DWEConfig)
AutoModel.register(DWEConfig, DWEModel)
for _config, _model, _processor in (
    (SemGenConfig, SemGenModel, SemGenProcessor),
    (SemGenLMConfig, SemGenLMModel, SemGenLMProcessor),
    (BaselineConfig, BaselineModel, BaselineProcessor),
):
    AutoConfig.register(_config.model_type, _config)
    AutoModel.register(_config, _model)
    AutoModelForSeq2SeqLM.register(_config, _model)
    AutoProcessor.register(_config, _processor)
PIPELINE_REGISTRY.register_pipeline("definition-generation", DefinitionGenerationPipeline, AutoModelForSeq2SeqLM)
PIPELINE_REGISTRY.register_pipeline("usage-generation", UsageGenerationPipeline, AutoModelForSeq2SeqLM)
