"""A contextual encoder's BERT in ONNX Runtime."""

from pathlib import Path

import onnxruntime
import torch
from torch import Tensor
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from semgen_hf.modeling.modeling_senses import SIDE, SenseEncoderLinear

from .sessions import built, open_session, packing

MIN_SIZE = 128  # A smaller one would gain nothing.


def is_bert(model: PreTrainedModel) -> bool:
    return model.config.model_type == "bert" and model.config.hidden_act == "gelu"


class FastBert:
    """It stands in for the model's `forward`, for texts that are padded on the right."""

    def __init__(self, model: PreTrainedModel, identity: str) -> None:
        self.model, self.identity = model, identity
        self.has_sides = any(isinstance(layer, SenseEncoderLinear) for layer in model.modules())
        self.sessions: dict[str, onnxruntime.InferenceSession] = {}

    @staticmethod
    def supports(model: PreTrainedModel) -> bool:
        return is_bert(model) and model.config.hidden_size >= MIN_SIZE

    @torch.no_grad()
    def __call__(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None, **options: bool
    ) -> BaseModelOutput:
        embeds, lengths = self.model.embeddings(input_ids, token_type_ids), attention_mask.sum(1)
        inputs = packing(lengths) | {"embeds": embeds[attention_mask.bool()], "lengths": lengths.int()}
        session = self._session(SIDE.get() if self.has_sides else "")
        wanted = session.get_outputs()[0 if options.get("output_hidden_states") else -1 :]
        layers = session.run([own.name for own in wanted], {name: x.numpy() for name, x in inputs.items()})
        # Padding repeats a row's last token.
        grid = inputs["grid"][:, torch.arange(input_ids.shape[1]).clamp(max=inputs["grid"].shape[1] - 1)]
        states = [torch.from_numpy(layer)[grid] for layer in layers]
        return BaseModelOutput(states[-1], (embeds, *states) if options.get("output_hidden_states") else None)

    def _session(self, side: str) -> onnxruntime.InferenceSession:
        def build(folder: Path) -> None:
            from .bert_graph import write_bert  # Only building needs onnx.

            write_bert(folder, self.model, side)

        if side not in self.sessions:
            self.sessions[side] = open_session(built(self.identity + side, build))
        return self.sessions[side]
