"""The settings that Semantics-Generator and its baselines share. The defaults are the paper's (section 6.3)."""

from collections.abc import Sequence
from typing import Any

from .configuration_generator import GeneratorConfig


class GRUConfig(GeneratorConfig):
    sequences_at_once = 256

    hidden_size: int = 300
    num_hidden_layers: int = 2
    char_embedding_size: int = 20
    char_kernel_sizes: Sequence[int] = (2, 3, 4, 5, 6)
    char_channels: Sequence[int] = (10, 30, 40, 40, 40)
    num_highway_layers: int = 2
    freeze_embeddings: bool = True
    dropout: float = 0.2

    def __post_init__(self, **kwargs: Any) -> None:
        if len(self.char_kernel_sizes) != len(self.char_channels):
            raise ValueError("char_kernel_sizes and char_channels differ in length. Give one of each a filter.")
        super().__post_init__(**kwargs)
