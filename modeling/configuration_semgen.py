"""Settings of Semantics-Generator. The defaults are the paper's (section 6.3)."""

from collections.abc import Sequence
from typing import Any

from .portable_config import PortableConfig

# The tasks of each variant. In a hierarchical variant the lower decoder comes first.
VARIANTS = {
    "definition": ("definition",),
    "usage": ("usage",),
    "parallel": ("definition", "usage"),
    "hir_du": ("definition", "usage"),
    "hir_ud": ("usage", "definition"),
}
INITIAL_STATES = ("word+context", "word", "context", "zeros")
LABEL_NAMES = {"definition": "labels", "usage": "usage_labels"}


class SemGenConfig(PortableConfig):
    """Sizes, variant and ablations of a `SemGenModel`. docs/models.md describes every value."""

    model_type = "semgen"
    keys_to_ignore_at_inference = ["cache"]
    auto_models = dict.fromkeys(["AutoModel", "AutoModelForSeq2SeqLM"], "modeling_semgen.SemGenModel")
    pipelines = {
        "definition-generation": "pipelines.DefinitionGenerationPipeline",
        "usage-generation": "pipelines.UsageGenerationPipeline",
    }

    variant: str = "definition"

    vocab_size: int = 8000
    embedding_size: int = 300
    hidden_size: int = 300
    num_hidden_layers: int = 2
    context_hidden_size: int = 150
    attention_size: int = 300
    char_embedding_size: int = 20
    char_kernel_sizes: Sequence[int] = (2, 3, 4, 5, 6)
    char_channels: Sequence[int] = (10, 30, 40, 40, 40)
    num_highway_layers: int = 2
    contextual_size: int = 1024
    num_contextual_layers: int = 3

    # The ablations of section 7.2.
    use_gate: bool = True
    use_characters: bool = True
    use_contextual: bool = True
    initial_state: str = "word+context"

    # Departures from the paper.
    sense_residual: bool = False
    freeze_embeddings: bool = True
    share_context_embeddings: bool = False
    tie_word_embeddings: bool = False
    # The settings of a DWELayer that the word vector passes through. See SemGenModel.set_dwe().
    dwe: dict[str, Any] | None = None

    dropout: float = 0.2
    context_dropout: float = 0.0
    vector_dropout: float = 0.0
    spelling_dropout: float = 0.0

    pad_token_id: int = 0
    bos_token_id: int = 1
    eos_token_id: int = 2
    headword_token_id: int = 3
    decoder_start_token_id: int = 1
    is_encoder_decoder: bool = True
    use_cache: bool = True

    def __post_init__(self, **kwargs: Any) -> None:
        for name, choices in (("variant", VARIANTS), ("initial_state", INITIAL_STATES)):
            if getattr(self, name) not in choices:
                raise ValueError(f"Unknown {name} {getattr(self, name)!r}. Choose from {', '.join(choices)}.")
        if len(self.char_kernel_sizes) != len(self.char_channels):
            raise ValueError("char_kernel_sizes and char_channels differ in length. Give one of each a filter.")
        super().__post_init__(**kwargs)

    @property
    def tasks(self) -> tuple[str, ...]:
        return VARIANTS[self.variant]

    @property
    def upper_task(self) -> str | None:
        """The task whose decoder sits on top of the other's, in a hierarchical variant."""
        return self.tasks[1] if self.variant.startswith("hir_") else None

    @property
    def feature_size(self) -> int:
        """Size of [a*; c*; e*], which joins every decoder input."""
        characters = sum(self.char_channels) if self.use_characters else 0
        return self.embedding_size + characters + (self.contextual_size if self.use_contextual else 0)

    def resolve_task(self, task: str | None) -> str:
        """The task asked for, checked; by default the definition, if the model writes one."""
        if task is None:
            return "definition" if "definition" in self.tasks else "usage"
        if task not in self.tasks:
            raise ValueError(
                f"This checkpoint has no {task!r} task: its variant {self.variant!r} writes only "
                f"{' and '.join(self.tasks)}. Ask for that, or use a multi-task checkpoint such as 'small'."
            )
        return task
