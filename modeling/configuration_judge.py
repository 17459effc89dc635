"""Settings of the judge, which chooses among a word's listed senses."""

from .portable import PortableConfig, Settings


class JudgeConfig(PortableConfig):
    """The backbone and adapter of a `JudgeModel`.

    Args:
        backbone_model, backbone_revision: A text-to-text model or an encoder, with a fast tokenizer.
        backbone_settings: The backbone's own config, recorded when it is first loaded.
        lora_rank, lora_alpha: The rank and scale of the adapter, which covers the encoder's linear layers.
        frozen_share: The share of the encoder's layers, from the bottom, that get no adapter and so no backward pass.
        calibration: How look-up weighs this judge's answers against the sense encoder's.

    Example:
        >>> JudgeConfig(backbone_model="answerdotai/ModernBERT-base").lora_rank
        16
    """

    model_type = "sense_judge"
    auto_models = {"AutoModel": "modeling_judge.JudgeModel"}

    backbone_model: str = "google/flan-t5-base"
    backbone_revision: str | None = None
    backbone_settings: Settings | None = None
    lora_rank: int = 16
    lora_alpha: int = 32
    frozen_share: float = 0.25
    calibration: Settings | None = None
