"""The settings that generators share."""

from collections.abc import Sequence
from typing import Any, ClassVar

from .portable import PortableConfig, Settings

# The tasks of each variant. In a hierarchical variant the lower decoder comes first.
VARIANTS = {
    "definition": ("definition",),
    "usage": ("usage",),
    "parallel": ("definition", "usage"),
    "hir_du": ("definition", "usage"),
    "hir_ud": ("usage", "definition"),
}
HEADWORD_MARKERS = ("before_word", "none")
IGNORED = -100  # The label that no loss counts
LABEL_NAMES = {"definition": "labels", "usage": "usage_labels"}


class GeneratorConfig(PortableConfig):
    """The settings that every generator has, whatever its decoder is.

    Args:
        variant: The tasks, and how their decoders are joined: a key of `VARIANTS`.
        vocab_size: The number of tokens.
        embedding_size: The size of the word vectors.
        dwe: The settings of a `DWELayer` that the word vector passes through. `set_dwe()` fills them in.
        context_dropout, vector_dropout, spelling_dropout: The share of training rows that lose each input,
            independently. They let one checkpoint serve a bare vector and an unknown word.
        usage_weight: The weight of the usage loss, beside the definition's.
        headword_marker: Where a training usage has a marker for its headword: "before_word", or the paper's "none".
        search_defaults: For "definition" or "usage", how its pipeline decodes, in place of the usual defaults.
        confidence_weights: For "consensus" and for "plain" decoding, the logistic regression that gives a definition's
            `confidence`. The recipe `calibrate` fills them in.
        pad_token_id, bos_token_id, eos_token_id, headword_token_id, decoder_start_token_id: The special tokens.
        is_encoder_decoder, use_cache: As in Transformers.
    """

    keys_to_ignore_at_inference = ["cache", "definition_nll", "usage_nll"]
    pipelines = {
        "definition-generation": "pipelines.DefinitionGenerationPipeline",
        "usage-generation": "pipelines.UsageGenerationPipeline",
    }
    choices: ClassVar[dict[str, tuple[str, ...]]] = {"variant": tuple(VARIANTS)}
    # How many beams or rows a pipeline decodes together, unless it is given a batch size.
    sequences_at_once = 128
    usual_context: ClassVar[int | None] = 60  # In characters. A longer one takes more memory, so fewer go together.

    variant: str = "definition"
    vocab_size: int = 8000
    embedding_size: int = 300
    dwe: Settings | None = None

    context_dropout: float = 0.0
    vector_dropout: float = 0.0
    spelling_dropout: float = 0.0
    usage_weight: float = 1.0
    headword_marker: str = "before_word"
    search_defaults: Settings | None = None
    confidence_weights: Settings | None = None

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
        """Return what the model writes: "definition", "usage" or both."""
        return VARIANTS[self.variant]

    def loss_weight(self, task: str) -> float:
        """Return the weight of `task` in the loss."""
        return self.usage_weight if task == "usage" else 1.0

    def resolve_task(self, task: str | None) -> str:
        """Return `task` after checking that the model has it. The default is "definition", if the model writes one."""
        if task is None:
            return "definition" if "definition" in self.tasks else "usage"
        if task not in self.tasks:
            raise ValueError(
                f"This checkpoint has no {task!r} task: its variant {self.variant!r} writes only "
                f"{' and '.join(self.tasks)}. Ask for that, or use a multi-task checkpoint such as 'small'."
            )
        return task


class GRUConfig(GeneratorConfig):
    """The settings that Semantics-Generator and its baselines share. The defaults are the paper's (section 6.3).

    Args:
        hidden_size, num_hidden_layers: The size and depth of the decoder GRU.
        char_embedding_size: The size of the embeddings of the spelling's UTF-8 bytes.
        char_kernel_sizes, char_channels: The width and the channels of each filter of the character CNN.
        num_highway_layers: The number of highway layers after that CNN.
        freeze_embeddings: Keep the decoders' token embeddings at the word vectors.
        dropout: The dropout rate on the decoder's inputs and outputs.
        vector_scale: The factor of the word vectors. Training sets it, so that they are about as long as GloVe's.
    """

    sequences_at_once = 256
    usual_context: ClassVar[int | None] = None  # A context leaves only one state behind.

    hidden_size: int = 300
    num_hidden_layers: int = 2
    char_embedding_size: int = 20
    char_kernel_sizes: Sequence[int] = (2, 3, 4, 5, 6)
    char_channels: Sequence[int] = (10, 30, 40, 40, 40)
    num_highway_layers: int = 2
    freeze_embeddings: bool = True
    dropout: float = 0.2
    vector_scale: float = 1.0

    def __post_init__(self, **kwargs: Any) -> None:
        if len(self.char_kernel_sizes) != len(self.char_channels):
            raise ValueError("char_kernel_sizes and char_channels differ in length. Give one of each a filter.")
        super().__post_init__(**kwargs)


def misfit(name: str, configured: object, given: object) -> ValueError:
    """Return the error to raise when the processor's output does not fit the config's setting `name`."""
    return ValueError(
        f"The model's config has {name} = {configured}, and the processor gives {given}. Use the processor that was "
        "saved with the model, or a config of the processor's sizes."
    )
