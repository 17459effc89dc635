"""Settings of Semantics-Generator. The defaults are the paper's (section 6.3)."""

from .configuration_generator import GRUConfig

INITIAL_STATES = ("word+context", "word", "context", "zeros")


class SemGenConfig(GRUConfig):
    """The sizes, variant and ablations of a `SemGenModel`, beside those of `GRUConfig` and `GeneratorConfig`.

    Args:
        context_hidden_size: The size of the context GRU, in each direction.
        attention_size: The size of the sense attention.
        contextual_size, num_contextual_layers: The contextual encoder's shape. A recipe takes it from the encoder.
        use_gate: Gate the decoder's inputs. Figure 4 ablates this.
        use_characters, use_contextual: Read the spelling, and the contextual embedding. Table 5 ablates these.
        initial_state: What the decoder starts from, as in Figure 5: "word+context", "word", "context" or "zeros".
        sense_residual: Add the word vector to a*. Otherwise it is only the initial state and the attention's query.
        share_context_embeddings: Use one token table for the context encoder and the decoders.
        tie_word_embeddings: Build the output layer from the token embeddings.

    Example:
        >>> SemGenConfig(variant="hir_ud", use_gate=False).tasks
        ('usage', 'definition')
    """

    model_type = "semgen"
    auto_models = dict.fromkeys(["AutoModel", "AutoModelForSeq2SeqLM"], "modeling_semgen.SemGenModel")
    choices = GRUConfig.choices | {"initial_state": INITIAL_STATES}

    context_hidden_size: int = 150
    attention_size: int = 300
    contextual_size: int = 1024
    num_contextual_layers: int = 3

    # The ablations of section 7.2.
    use_gate: bool = True
    use_characters: bool = True
    use_contextual: bool = True
    initial_state: str = "word+context"

    # Departures from the paper.
    sense_residual: bool = False
    share_context_embeddings: bool = False
    tie_word_embeddings: bool = False

    @property
    def upper_task(self) -> str | None:
        """Return the task whose decoder sits on top of the other's, or None if the variant is not hierarchical."""
        return self.tasks[1] if self.variant.startswith("hir_") else None

    @property
    def feature_size(self) -> int:
        """Return the size of [a*; c*; e*], which is concatenated to every decoder input."""
        characters = sum(self.char_channels) if self.use_characters else 0
        return self.embedding_size + characters + (self.contextual_size if self.use_contextual else 0)
