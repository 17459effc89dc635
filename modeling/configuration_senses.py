"""Settings of the sense encoder."""

from .portable import PortableConfig, Settings


class SenseEncoderConfig(PortableConfig):
    """The settings of a `SenseEncoderModel`: its Transformer, its adapters and the scale of its scores.

    Args:
        encoder_settings: The config of any Hugging Face encoder, as a dict. By default a BERT's.
        encoder_model: The name of the model that training started from.
        adapter_rank: The rank of each side's update of the encoder's linear layers.
        sharpness: What the cosines are multiplied by, to give the logits.
        calibration: How look-up turns this encoder's cosines into probabilities. Training fits it.

    Example:
        >>> SenseEncoderConfig(encoder_settings={"model_type": "bert", "num_hidden_layers": 2}).sharpness
        16.0
    """

    model_type = "sense_encoder"
    auto_models = {"AutoModel": "modeling_senses.SenseEncoderModel"}

    encoder_settings: Settings | None = None
    encoder_model: str | None = None
    adapter_rank: int = 32
    sharpness: float = 16.0
    calibration: Settings | None = None
