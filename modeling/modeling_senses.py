"""The sense encoder: one Transformer puts a word in its context, and a sense text, into one space."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, Self, get_args

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_senses import SenseEncoderConfig
from .contextual_encoder import EncoderEngine, Layers, masked_mean
from .lora import Layout, add_adapter, using_adapter
from .portable import PortableModel
from .pretrained import explain_load_failure

MAX_TOKENS_IN_PASS = 1536
MAX_PADDING_IN_PASS = 64  # One more pass costs about as much as this many tokens.

Side = Literal["use", "gloss"]  # The side "gloss" reads sense texts: "its words: its definition".
ADAPTERS = Layout("down", "up", get_args(Side))


@dataclass
class SenseEncoderOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # (uses, sense texts)
    use_embeds: Tensor | None = None
    gloss_embeds: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class SenseEncoderHead(nn.Module):
    """A residual layer that gives vectors of length 1."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(size, 2 * size), nn.Linear(2 * size, size)

    def forward(self, states: Tensor) -> Tensor:
        return F.normalize(states + self.up(F.gelu(self.down(states))))


class SenseEncoderModel(PortableModel):
    """A bi-encoder as in Blevins and Zettlemoyer 2020, but with one Transformer for both sides.

    One side reads uses of words, and the other reads sense texts. Each side has an adapter and a head of its own.

    Args:
        config: A `SenseEncoderConfig`.

    Example:
        >>> model = SenseEncoderModel.from_encoder("sentence-transformers/all-MiniLM-L6-v2")
        >>> processor = SenseEncoderProcessor(AutoTokenizer.from_pretrained(model.config.encoder_model))
        >>> model(**processor("bat", "Bats fly at night.", gloss=["a flying mammal", "a club"])).logits.shape
        torch.Size([1, 2])
    """

    config: SenseEncoderConfig

    def __init__(self, config: SenseEncoderConfig) -> None:
        super().__init__(config)
        settings = AutoConfig.for_model(**config.encoder_settings or {"model_type": "bert"})
        # While `from_pretrained` builds the model, the default dtype is the one that it loads in.
        self.encoder = AutoModel.from_config(settings, dtype=torch.get_default_dtype())
        if hasattr(self.encoder, "pooler"):  # It gets no gradient, and distributed training would wait for one.
            self.encoder.pooler = None
        linear = [layer for layer in self.encoder.modules() if isinstance(layer, nn.Linear)]
        add_adapter(linear, config.adapter_rank, scale=1, layout=ADAPTERS)
        self.engine: EncoderEngine | None = None  # With one, the model is faster, and cannot be trained.
        size = self.encoder.config.hidden_size
        self.use_head, self.gloss_head = SenseEncoderHead(size), SenseEncoderHead(size)
        self.post_init()

    @classmethod
    def from_encoder(cls, name: str, adapter_rank: int = 32) -> Self:
        """Return an untrained model with the weights of `name`, the Hub id or folder of an encoder.

        `adapter_rank` is as in the config.
        """
        with explain_load_failure(name):
            encoder = AutoModel.from_pretrained(name, dtype=torch.float32)
        # Dropout is slow on a CPU, and a few passes over the data do not need it.
        settings = encoder.config.to_diff_dict()
        settings |= {key: 0.0 for key, value in settings.items() if "dropout" in key and value}
        model = cls(SenseEncoderConfig(encoder_settings=settings, encoder_model=name, adapter_rank=adapter_rank))
        model.encoder.load_state_dict(encoder.state_dict(), strict=False)
        for key, weight in model.named_parameters():
            if ".up.use." in key or ".up.gloss." in key or "_head.up." in key:
                nn.init.zeros_(weight)
            elif ".down.use." in key or ".down.gloss." in key or key.endswith("_head.down.weight"):
                nn.init.normal_(weight, std=weight.shape[1] ** -0.5)
        return model.eval()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        target_mask: Tensor | None = None,
        context_index: Tensor | None = None,
        gloss_input_ids: Tensor | None = None,
        gloss_attention_mask: Tensor | None = None,
        use_states: Tensor | None = None,
        gloss_states: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool = False,
    ) -> SenseEncoderOutput:
        """Embed uses of words, sense texts or both, as vectors of length 1.

        Args:
            input_ids, attention_mask: The contexts, padded on the right.
            target_mask, context_index: Each use's pieces, and its context. By default each use has its own.
            gloss_input_ids, gloss_attention_mask: Any number of sense texts.
            use_states, gloss_states: In place of either side's tokens, what `encode` gave for them.
            labels: Which of the sense texts is right for each use.
            output_hidden_states: Also give the contexts' `hidden_states`, which takes a second pass.

        Returns:
            `use_embeds` and `gloss_embeds`. With both, every pair's `logits`, and with `labels` their `loss`.
        """
        layers = None
        if input_ids is not None:
            use_states = self.encode("use", input_ids, attention_mask, target_mask, context_index)
            if output_hidden_states:
                mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
                layers = tuple(self.layers("use", {"input_ids": input_ids, "attention_mask": mask}, all_layers=True))
        if gloss_input_ids is not None:
            gloss_states = self.encode("gloss", gloss_input_ids, gloss_attention_mask)
        uses = None if use_states is None else self.use_head(use_states)
        senses = None if gloss_states is None else self.gloss_head(gloss_states)
        if uses is None or senses is None:
            return SenseEncoderOutput(use_embeds=uses, gloss_embeds=senses, hidden_states=layers)
        logits = self.config.sharpness * uses @ senses.T
        loss = None if labels is None else F.cross_entropy(logits, labels)
        return SenseEncoderOutput(loss, logits, uses, senses, layers)

    def encode(
        self,
        side: Side,
        ids: Tensor,
        mask: Tensor | None = None,
        pooled: Tensor | None = None,
        texts: Tensor | None = None,
    ) -> Tensor:
        """Return means of the top layer's states under the adapter of one `side`, before its head.

        Args:
            ids, mask: The texts.
            pooled, texts: For each mean, a mask of its pieces and the row of its text. By default there is one mean
                for each text, over all its pieces.
        """
        mask = torch.ones_like(ids) if mask is None else mask
        pooled = mask if pooled is None else pooled
        texts = torch.arange(len(ids), device=ids.device) if texts is None else texts
        lengths = mask.sum(1).tolist()
        places, means = [], []
        for rows in _passes(lengths):
            width = lengths[rows[-1]]
            states = self.layers(side, {"input_ids": ids[rows, :width], "attention_mask": mask[rows, :width]})[-1]
            mean_indices, rows_in_pass = (texts[:, None] == texts.new_tensor(rows)).nonzero(as_tuple=True)
            places.append(mean_indices)
            means.append(masked_mean(states.index_select(0, rows_in_pass), pooled[mean_indices, :width]))
        return torch.cat(means)[torch.cat(places).argsort()]

    def layers(self, side: Side, inputs: Mapping[str, Tensor], all_layers: bool = False) -> Layers:
        """Return the top states of `inputs` under one `side`'s adapter, or with `all_layers` those of every layer."""
        if self.engine:
            return self.engine(inputs, all_layers, side)
        with using_adapter(side):
            output = self.encoder(**inputs, output_hidden_states=all_layers)
        return output.hidden_states if all_layers else [output.last_hidden_state]

    def digest(self) -> str:
        """Return a short hash of the weights, which any training changes."""
        digest = hashlib.sha256()
        for weight in self.gloss_head.parameters():
            digest.update(weight.detach().float().cpu().numpy().tobytes())
        for weight in self.encoder.parameters():
            digest.update(weight.detach().flatten()[-256:].float().cpu().numpy().tobytes())
        return digest.hexdigest()[:12]


def _passes(lengths: list[int]) -> Iterator[list[int]]:
    """Yield the rows to encode in each pass, shortest first.

    Texts of similar length go together, since padding would otherwise take half the time.
    """
    rows: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = len(rows) * lengths[row]
        if padded > min(MAX_TOKENS_IN_PASS, sum(lengths[member] for member in rows) + MAX_PADDING_IN_PASS):
            yield rows
            rows = []
        rows.append(row)
    yield rows
