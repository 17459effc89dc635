"""What all our models share."""

from collections.abc import Callable
from typing import Any, ClassVar

from transformers import PreTrainedModel


class PortableModel(PreTrainedModel):
    _auto_class = "AutoModel"
    accepts_loss_kwargs = False  # Trainer's single token count suits none of our losses.
    # Importing semgen_hf sets this. A checkpoint's own code does without the card and the processor.
    publisher: ClassVar[Callable[..., Any] | None] = None

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        """Publish the weights and the code and, where semgen-hf is installed, the processor and a card."""
        return (PortableModel.publisher or PreTrainedModel.push_to_hub)(self, repo_id, **options)
