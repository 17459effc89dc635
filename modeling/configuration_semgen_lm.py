"""Settings of the generator that decodes with a pretrained causal language model."""

from collections.abc import Sequence

from .configuration_generator import GeneratorConfig
from .portable import Settings

# The values of token_type_ids
CONTEXT, TARGET, HEADWORD = range(3)


class SemGenLMConfig(GeneratorConfig):
    """The backbone, adapter and prefix of a `SemGenLMModel`, beside the values of `GeneratorConfig`.

    Args:
        variant: "parallel", "definition" or "usage". One adapter serves both tasks.
        backbone_model, backbone_revision: Any causal language model with a fast tokenizer.
        backbone_settings: The backbone's own config, recorded when it is first loaded.
        num_prefix_tokens: The number of soft tokens that the word vector becomes.
        use_contextual, contextual_size: Add the top layer of the target's contextual embedding to those tokens. A
            recipe takes the size from the encoder.
        text_dropout: The share of training rows that keep those tokens and lose the prompt's text, without which
            the backbone has little need to read them.
        num_added_tokens: The number of tokens that `resize_token_embeddings` has added after the headword marker.
        lora_rank, lora_alpha, lora_dropout: The adapter's rank, scale and dropout rate.
        lora_modules: The layers to adapt: by default every linear layer but the output. Mamba needs a list, such as
            ["in_proj"].

    Example:
        >>> SemGenLMConfig(backbone_model="HuggingFaceTB/SmolLM2-360M-Instruct", lora_rank=16).tasks
        ('definition', 'usage')
    """

    model_type = "semgen_lm"
    auto_models = dict.fromkeys(["AutoModel", "AutoModelForSeq2SeqLM"], "modeling_semgen_lm.SemGenLMModel")
    choices = {"variant": ("definition", "usage", "parallel")}

    variant: str = "parallel"

    backbone_model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    backbone_revision: str | None = None
    backbone_settings: Settings | None = None

    num_prefix_tokens: int = 2
    use_contextual: bool = False
    contextual_size: int = 384
    text_dropout: float = 0.0
    num_added_tokens: int = 0
    lora_rank: int = 8
    lora_alpha: int = 16
    lora_dropout: float = 0.0
    lora_modules: Sequence[str] | None = None
