"""The sense encoder: one Transformer puts a word in its context, and a gloss, into one space."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_senses import SenseEncoderConfig
from .contextual_encoder import explain_load_failure, masked_mean
from .portable import PortableModel

TEXTS_AT_ONCE = 24


@dataclass
class SenseEncoderOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # (uses, glosses)
    use_embeds: Tensor | None = None
    gloss_embeds: Tensor | None = None


class SenseEncoderModel(PortableModel):
    """A bi-encoder as in Blevins and Zettlemoyer 2020, but with one set of weights for both sides.

    Args:
        config: A `SenseEncoderConfig`.

    Example:
        >>> model = SenseEncoderModel.from_encoder("sentence-transformers/all-MiniLM-L6-v2")
        >>> processor = SenseEncoderProcessor(AutoTokenizer.from_pretrained(model.config.encoder_model))
        >>> model(**processor("bat", "Bats fly at night.", gloss=["a flying mammal", "a club"])).logits.shape
        torch.Size([1, 2])
    """

    config: SenseEncoderConfig
    supports_gradient_checkpointing = True

    def __init__(self, config: SenseEncoderConfig) -> None:
        super().__init__(config)
        self.encoder = AutoModel.from_config(AutoConfig.for_model(**config.encoder_settings or {"model_type": "bert"}))
        if hasattr(self.encoder, "pooler"):  # It gets no gradient, which several processes would wait for.
            self.encoder.pooler = None
        self.post_init()

    @classmethod
    def from_encoder(cls, name: str) -> Self:
        """An untrained model with the weights of `name`, the Hub id or folder of an encoder."""
        with explain_load_failure(name):
            encoder = AutoModel.from_pretrained(name, dtype=torch.float32)
        model = cls(SenseEncoderConfig(encoder_settings=encoder.config.to_diff_dict(), encoder_model=name))
        model.encoder.load_state_dict({key: encoder.state_dict()[key] for key in model.encoder.state_dict()})
        return model.eval()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        target_mask: Tensor | None = None,
        gloss_input_ids: Tensor | None = None,
        gloss_attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> SenseEncoderOutput:
        """Embed uses of words, glosses or both, at length 1.

        Args:
            input_ids, attention_mask, target_mask: The contexts, padded on the right, and their targets' pieces.
            gloss_input_ids, gloss_attention_mask: The glosses, of any number.
            labels: Which of the glosses is right for each use.

        Returns:
            `use_embeds` and `gloss_embeds`. With both, every pair's `logits`, and with `labels` their `loss`.
        """
        uses = None if input_ids is None else self._embed(input_ids, attention_mask, target_mask)
        glosses = None if gloss_input_ids is None else self._embed(gloss_input_ids, gloss_attention_mask)
        if uses is None or glosses is None:
            return SenseEncoderOutput(use_embeds=uses, gloss_embeds=glosses)
        logits = self.config.sharpness * uses @ glosses.T
        return SenseEncoderOutput(None if labels is None else F.cross_entropy(logits, labels), logits, uses, glosses)

    def _embed(self, ids: Tensor, mask: Tensor | None, pooled: Tensor | None = None) -> Tensor:
        """Texts of similar length go together, since padding would take half the time."""
        mask = torch.ones_like(ids) if mask is None else mask
        pooled = mask if pooled is None else pooled
        order, embeds = mask.sum(1).argsort(), []
        for rows in order.split(TEXTS_AT_ONCE):
            part = rows, slice(int(mask[rows[-1]].sum()))
            states = self.encoder(input_ids=ids[part], attention_mask=mask[part]).last_hidden_state
            embeds.append(masked_mean(states, pooled[part]))
        return F.normalize(torch.cat(embeds))[order.argsort()]
