"""The settings that every generator has, whatever decodes for it."""

from typing import Any, ClassVar

from .portable_config import PortableConfig

# The tasks of each variant. In a hierarchical variant the lower decoder comes first.
VARIANTS = {
    "definition": ("definition",),
    "usage": ("usage",),
    "parallel": ("definition", "usage"),
    "hir_du": ("definition", "usage"),
    "hir_ud": ("usage", "definition"),
}
HEADWORD_MARKERS = ("before_word", "none")
LABEL_NAMES = {"definition": "labels", "usage": "usage_labels"}


class GeneratorConfig(PortableConfig):
    keys_to_ignore_at_inference = ["cache"]
    pipelines = {
        "definition-generation": "pipelines.DefinitionGenerationPipeline",
        "usage-generation": "pipelines.UsageGenerationPipeline",
    }
    choices: ClassVar[dict[str, tuple[str, ...]]] = {"variant": tuple(VARIANTS)}
    # How many beams or rows a pipeline decodes together, unless it is given a batch size.
    sequences_at_once: ClassVar[int] = 128

    variant: str = "definition"
    vocab_size: int = 8000
    embedding_size: int = 300
    # The settings of a DWELayer that the word vector passes through. See set_dwe().
    dwe: dict[str, Any] | None = None

    context_dropout: float = 0.0
    vector_dropout: float = 0.0
    spelling_dropout: float = 0.0
    usage_weight: float = 1.0  # Of the usage loss, beside the definition's
    headword_marker: str = "before_word"  # Where a training usage has <headword>. The paper's have none.

    pad_token_id: int = 0
    bos_token_id: int = 1
    eos_token_id: int = 2
    headword_token_id: int = 3
    decoder_start_token_id: int = 1
    is_encoder_decoder: bool = True
    use_cache: bool = True

    def __post_init__(self, **kwargs: Any) -> None:
        for name, choices in (self.choices | {"headword_marker": HEADWORD_MARKERS}).items():
            if getattr(self, name) not in choices:
                raise ValueError(f"Unknown {name} {getattr(self, name)!r}. Choose from {', '.join(choices)}.")
        super().__post_init__(**kwargs)

    @property
    def tasks(self) -> tuple[str, ...]:
        return VARIANTS[self.variant]

    def loss_weight(self, task: str) -> float:
        return self.usage_weight if task == "usage" else 1.0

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
