"""The engine for an encoder: a BERT in ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path

import onnxruntime
import torch
from torch import Tensor
from transformers import PreTrainedModel

from .sessions import built, open_session, packing

MIN_SIZE = 128  # An encoder with a smaller hidden size would gain nothing.


def is_bert(model: PreTrainedModel) -> bool:
    """Return whether the model has the architecture that the graph implements: a BERT with GELU."""
    return model.config.model_type == "bert" and model.config.hidden_act == "gelu"


def bert_engine(model: PreTrainedModel, identity: str) -> "BertEngine | None":
    """Return an engine for the encoder, if it is a BERT that is large enough to gain from one."""
    return BertEngine(model, identity) if is_bert(model) and model.config.hidden_size >= MIN_SIZE else None


class BertEngine:
    """An engine that runs a BERT's layers on texts that are padded on the right. Each adapter has its own graph."""

    def __init__(self, model: PreTrainedModel, identity: str) -> None:
        self.model, self.identity = model, identity
        self._sessions: dict[str | None, onnxruntime.InferenceSession] = {}

    @torch.no_grad()
    def __call__(self, inputs: Mapping[str, Tensor], all_layers: bool, adapter: str | None = None) -> list[Tensor]:
        """Return the states of the embeddings and of every layer, or else of the top layer alone."""
        ids, mask = inputs["input_ids"], inputs["attention_mask"]
        embeds, lengths = self.model.embeddings(ids, inputs.get("token_type_ids")), mask.sum(1)
        packed = packing(lengths) | {"embeds": embeds[mask.bool()], "lengths": lengths.int()}
        session = self._session(adapter)
        wanted = [output.name for output in session.get_outputs()[0 if all_layers else -1 :]]
        layers = session.run(wanted, {name: tensor.numpy() for name, tensor in packed.items()})
        # Padding repeats a row's last token.
        grid = packed["grid"][:, torch.arange(ids.shape[1]).clamp(max=packed["grid"].shape[1] - 1)]
        states = [torch.from_numpy(layer)[grid] for layer in layers]
        return [embeds, *states] if all_layers else states

    def _session(self, adapter: str | None) -> onnxruntime.InferenceSession:
        """Return the session for an adapter, and build its graph first if the cache lacks it."""

        def build(folder: Path) -> None:
            from .bert_graph import write_bert  # Only building needs onnx.

            write_bert(folder, self.model, adapter)

        if adapter not in self._sessions:
            self._sessions[adapter] = open_session(built(f"{self.identity}{adapter}", build))
        return self._sessions[adapter]
