"""Settings of the baselines in the paper's Table 3."""

from .configuration_generator import GRUConfig

BASELINES = ("seed", "s_i", "s_h", "s_g", "s_g_ch", "s_i_adaptive", "s_i_attention")


class BaselineConfig(GRUConfig):
    """The settings of a `BaselineModel`, which say which baseline it is.

    Its sizes are those of `GRUConfig` and `GeneratorConfig`.

    Args:
        baseline: One of `BASELINES`.
        sense_size: The size of the sense vectors that "s_i_adaptive" reads. A recipe takes it from them.

    Example:
        >>> BaselineConfig(baseline="s_g_ch").feature_size
        460
    """

    model_type = "semgen_baseline"
    auto_models = dict.fromkeys(["AutoModel", "AutoModelForSeq2SeqLM"], "modeling_baseline.BaselineModel")
    choices = {"variant": ("definition", "usage"), "baseline": BASELINES}

    baseline: str = "seed"
    sense_size: int = 300

    @property
    def joins_inputs(self) -> bool:
        """Return whether the word's features are concatenated to every input of the decoder."""
        return self.baseline.startswith("s_i")

    @property
    def feature_size(self) -> int:
        """Return the size of the word's features, which the decoder is given at every step."""
        if self.baseline == "s_i_adaptive":
            return self.sense_size
        return self.embedding_size + (sum(self.char_channels) if self.baseline == "s_g_ch" else 0)
