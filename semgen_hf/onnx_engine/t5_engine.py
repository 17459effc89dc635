"""The engine for the backbone of a `JudgeModel`: a T5 in ONNX Runtime, which gives the logits of one token."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import Seq2SeqLMOutput

from .sessions import built, open_session, packing


class T5Engine(nn.Module):
    """A stand-in for a T5 whose decoder reads only its start token. A call takes one thread."""

    def __init__(self, model: PreTrainedModel, adapter_scale: float, identity: str) -> None:
        super().__init__()

        def build(folder: Path) -> None:
            from .t5_graph import write_t5  # Only building needs onnx.

            write_t5(folder, model, adapter_scale)

        self.config, self.embeddings = model.config, model.get_input_embeddings()
        self._position_bias = model.encoder.block[0].layer[0].SelfAttention.compute_bias
        self._session = open_session(built(identity, build), threads=1)

    @staticmethod
    def supports(config: PreTrainedConfig) -> bool:
        """Return whether the graph implements this model: a T5 since version 1.1, such as Flan-T5."""
        return config.model_type == "t5" and config.feed_forward_proj == "gated-gelu"

    def forward(self, input_ids: Tensor, mask: Tensor, decoder_input_ids: Tensor, **_: object) -> Seq2SeqLMOutput:
        """Read texts that are padded on the right to the longest. Only attention sees the padding."""
        lengths, width = mask.sum(1), mask.shape[1]
        inputs = packing(lengths) | {
            "embeds": self.embeddings(input_ids[mask.bool()]),
            "starts": self.embeddings(decoder_input_ids.squeeze(1)),
            "lengths": lengths.int(),
            "position bias": self._position_bias(width, width).contiguous(),
            "padding": mask[:, None].float().log(),
        }
        states, logits = map(torch.from_numpy, self._session.run(None, {n: t.numpy() for n, t in inputs.items()}))
        return Seq2SeqLMOutput(logits=logits[:, None], encoder_last_hidden_state=states)
