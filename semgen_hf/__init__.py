"""Readable word embeddings for Transformers. Importing this package registers its models and pipelines."""

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .checkpoints import checkpoint
from .lexicon.areas import AreaIndex
from .modeling.configuration_dwe import DWEConfig
from .modeling.configuration_semgen import SemGenConfig
from .modeling.layer_dwe import DWELayer
from .modeling.modeling_dwe import DWEModel
from .modeling.modeling_semgen import SemGenModel
from .modeling.pipelines import DefinitionGenerationPipeline, UsageGenerationPipeline
from .modeling.processing_semgen import SemGenProcessor

__all__ = [
    "AreaIndex",
    "DWEConfig",
    "DWELayer",
    "DWEModel",
    "SemGenConfig",
    "SemGenModel",
    "SemGenProcessor",
    "checkpoint",
]

AutoConfig.register(DWEConfig.model_type, DWEConfig)
AutoModel.register(DWEConfig, DWEModel)
AutoConfig.register(SemGenConfig.model_type, SemGenConfig)
AutoModel.register(SemGenConfig, SemGenModel)
AutoModelForSeq2SeqLM.register(SemGenConfig, SemGenModel)
AutoProcessor.register(SemGenConfig, SemGenProcessor)
PIPELINE_REGISTRY.register_pipeline("definition-generation", DefinitionGenerationPipeline, AutoModel)
PIPELINE_REGISTRY.register_pipeline("usage-generation", UsageGenerationPipeline, AutoModel)
