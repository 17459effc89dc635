"""A sense encoder as a generator's contextual encoder."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor
from torch.types import Device
from transformers import PreTrainedTokenizerFast

from .contextual_encoder import ContextualEncoder, EngineMaker, Layers
from .inflections import Span
from .modeling_senses import SenseEncoderModel
from .portable import Settings
from .pretrained import Pretrained


class CarriedEncoder(ContextualEncoder):
    """A sense encoder that serves as a generator's contextual encoder.

    It is saved with the processor, so it needs no Hub id. A target's top layer is the vector of that use of the word,
    and a sentence is embedded as if it were a sense text.
    """

    is_carried = True

    def __init__(self, name: str, hub: Settings | None = None) -> None:
        super().__init__(name)
        self._hub = hub or {}
        self._parts  # noqa: B018  Load it now, since a Trainer deletes the checkpoint that it resumed from.

    @cached_property
    def _parts(self) -> tuple[SenseEncoderModel, PreTrainedTokenizerFast]:
        with torch.random.fork_rng(devices=[]):
            model = SenseEncoderModel.from_pretrained(self.name, dtype=torch.float32, **self._hub)
        return model, PreTrainedTokenizerFast.from_pretrained(self.name, **self._hub)

    @property
    def whole(self) -> SenseEncoderModel:
        """Return the whole sense encoder with its heads, of which `model` is only the Transformer."""
        return self._parts[0]

    @property
    def _loaded(self) -> Pretrained:
        return self.whole.encoder, self._parts[1]

    @property
    def identity(self) -> str:
        return self.whole.digest()

    def use_engine(self, make_engine: EngineMaker) -> None:
        super().use_engine(make_engine)
        self.whole.engine = self._engine

    def _on(self, device: Device) -> SenseEncoderModel:
        """Return the whole encoder on the device. `to` visits every weight even where none has to move."""
        return self.whole if device is None or self.whole.device == torch.device(device) else self.whole.to(device)

    def _layers(self, inputs: Mapping[str, Tensor]) -> Layers:
        return self.whole.layers("use", inputs, all_layers=True)

    @torch.no_grad()
    def embed(self, texts: Sequence[str], spans: Sequence[Span], device: Device = "cpu") -> tuple[Tensor, Tensor]:
        head = self._on(device).use_head
        targets, sentences = super().embed(texts, spans, device)
        # In a batch the last bits vary with its size, and a generator that rounds to int8 would magnify them.
        for top in targets[:, -1].split(1) if self._engine else [targets[:, -1]]:
            top.copy_(head(top.to(device)).cpu() * top.any(1, keepdim=True))
        return targets, sentences

    @torch.no_grad()
    def sentences(self, texts: Sequence[str], device: Device = "cpu") -> Tensor:
        model, tokenizer = self._on(device), self.tokenizer
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        tokens = tokenizer(list(places), padding=True, truncation=True, return_tensors="pt").to(device)
        output = model(gloss_input_ids=tokens["input_ids"], gloss_attention_mask=tokens["attention_mask"])
        return output.gloss_embeds.cpu()[[places[text] for text in texts]]

    def save(self, folder: Path) -> None:
        model, tokenizer = self._parts
        # Half precision saves room wherever it loses nothing, as with the bundled weights.
        weights = {name: w.half() if w.half().eq(w).all() else w for name, w in model.state_dict().items()}
        model.save_pretrained(folder, state_dict=weights)
        tokenizer.save_pretrained(folder)
