"""Settings of the baselines in the paper's Table 3."""

from .configuration_gru import GRUConfig

BASELINES = ("seed", "s_i", "s_h", "s_g", "s_g_ch", "s_i_adaptive", "s_i_attention")


class BaselineConfig(GRUConfig):
    """Which baseline a `BaselineModel` is, and its sizes. docs/models.md describes every value."""

    model_type = "semgen_baseline"
    auto_models = dict.fromkeys(["AutoModel", "AutoModelForSeq2SeqLM"], "modeling_baseline.BaselineModel")
    choices = {"variant": ("definition", "usage"), "baseline": BASELINES}

    baseline: str = "seed"
    sense_size: int = 300  # Of the sense vectors that s_i_adaptive reads

    @property
    def joins_inputs(self) -> bool:
        return self.baseline.startswith("s_i")

    @property
    def feature_size(self) -> int:
        """Size of what the decoder is told about the word at every step."""
        if self.baseline == "s_i_adaptive":
            return self.sense_size
        return self.embedding_size + (sum(self.char_channels) if self.baseline == "s_g_ch" else 0)
