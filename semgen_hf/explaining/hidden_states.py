"""A Transformer's hidden states as a generator's inputs, through maps for each layer that are fitted once and cached.

A map to the words' own vectors would learn to ignore the context. So each training word's vector is turned towards
the words of its sense's definition. A word vector still holds little of a sense, so a second map leads to the
generator's contextual encoder.
"""

import hashlib
import os
import random
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.types import Device
from tqdm.auto import tqdm

from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.files import write_whole
from semgen_hf.data.vectors.texts import TextVectors
from semgen_hf.hub.cache import cached_folder
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.pretrained import Pretrained, load_pretrained
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.word_table import WordTable

from .alignment import Alignment, DirectionMap, fit_alignment, fit_map

MAPS_NAME = "maps.pt"
FITTED_ROWS, ROWS_AT_ONCE = 8000, 256
DEFINITION_WEIGHT = 1.0  # The weight of the definition's vector, where the word's vector has 1


class _AnyModel(ContextualEncoder):
    """A contextual encoder over any Hugging Face model. Of an encoder-decoder, it uses only the encoder."""

    @cached_property
    def _loaded(self) -> Pretrained:
        model, tokenizer = load_pretrained(self.name, trust_remote_code=False)
        return (model.get_encoder() if model.config.is_encoder_decoder else model).float().eval(), tokenizer

    @cached_property
    def opening(self) -> str:
        """Return the text to put before each context, which is empty if the tokenizer adds tokens by itself.

        A decoder's first state is huge whatever its token, so no word may stand there.
        """
        return "" if self.tokenizer("")["input_ids"] else f"{self.tokenizer.bos_token or '.'} "


class HiddenStates:
    """A model's hidden states, mapped layer by layer to word vectors and sense vectors.

    Layer 0 is the embeddings. A word's state is the mean over its pieces.
    """

    def __init__(
        self,
        name: str | os.PathLike,
        target: WordTable,
        encoder: ContextualEncoder | None,
        wordnet: str | os.PathLike | None,
        device: Device = "cpu",
    ) -> None:
        self._model, self._device = _AnyModel(str(name)), device
        targets = len(target.words), target.rows([-1]).tolist(), encoder and encoder.identity
        key = repr((self._model.identity, FITTED_ROWS, DEFINITION_WEIGHT, targets))

        def fit(folder: Path) -> None:
            fitted = [
                [asdict(layer_map) for layer_map in maps] for maps in self._fit(target, encoder, WordNet(wordnet))
            ]
            with write_whole(folder / MAPS_NAME, "wb") as stream:
                torch.save(fitted, stream)

        folder = cached_folder(f"layers-{hashlib.sha256(key.encode()).hexdigest()[:16]}", fit)
        to_vectors, to_senses = torch.load(folder / MAPS_NAME, weights_only=True)
        self.alignments = [Alignment(**fields) for fields in to_vectors]
        self._to_senses = [DirectionMap(**fields) for fields in to_senses]

    def layer(self, layer: int | None) -> int:
        """Return a layer's number, checked. None gives the layer two thirds up, and a negative counts from the top."""
        count = len(self.alignments)
        if not (layer is None or (isinstance(layer, int) and -count <= layer < count)):
            raise ValueError(f"There is no layer {layer!r}. Give a number from 0 to {count - 1}.")
        return round((count - 1) * 2 / 3) if layer is None else layer % count

    def __call__(self, queries: Sequence[Query]) -> list[list[tuple[Tensor, Tensor | None]]]:
        """Return a pair of a word vector and a sense vector for each layer, and within it for each query.

        The first is in the target's space. The second is in the encoder's, or is None if there is no encoder.
        """
        return [
            [(to_vector(state), to_sense(state) if to_sense else None) for state in states]
            for states, to_vector, to_sense in zip_longest(
                self._states(queries).unbind(1), self.alignments, self._to_senses
            )
        ]

    def _states(self, queries: Sequence[Query]) -> Tensor:
        opening = self._model.opening
        spans = [(len(opening) + query.span[0], len(opening) + query.span[1]) for query in queries]
        return self._model([opening + query.context for query in queries], spans, self._device)

    def _fit(
        self, target: WordTable, encoder: ContextualEncoder | None, wordnet: WordNet
    ) -> tuple[list[Alignment], list[DirectionMap]]:
        """Fit each layer's maps on WordNet's examples. Return those to word vectors, and those to sense vectors."""
        data = OpenData(wordnet)
        entries = [entry for entry in data.benchmark("train") if entry.word in target.index]
        entries = random.Random(0).sample(entries, min(FITTED_ROWS, len(entries)))
        entries.sort(key=lambda entry: len(entry.context or ""))
        texts = [entry.context or "" for entry in entries]
        spans = [data.inflections.find(entry.word, text) or (0, 0) for entry, text in zip(entries, texts, strict=True)]
        queries = list(map(Query, (entry.word for entry in entries), texts, spans))
        starts = tqdm(range(0, len(queries), ROWS_AT_ONCE), "Fitting the maps, once", disable=None, leave=False)
        states = torch.cat([self._states(queries[start : start + ROWS_AT_ONCE]) for start in starts])

        rows, text_vectors = [target.index[entry.word] for entry in entries], TextVectors(target)
        definition_vectors = F.normalize(torch.stack([text_vectors(entry.definition or "") for entry in entries]))
        vectors = F.normalize(target.rows(rows)) + DEFINITION_WEIGHT * definition_vectors
        alignments = [fit_alignment(layer, vectors, rows, target, standardise=True) for layer in states.unbind(1)]
        if encoder is None:
            return alignments, []
        senses = encoder(texts, spans, self._device)[:, -1]
        return alignments, [fit_map(layer, senses, standardise=True) for layer in states.unbind(1)]
