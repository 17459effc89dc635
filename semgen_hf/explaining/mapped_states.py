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
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm.auto import tqdm
from transformers import AutoModel, AutoTokenizer

from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.files import write_whole
from semgen_hf.data.vectors.texts import TextVectors
from semgen_hf.hub.cache import cached_folder
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.pretrained import Pretrained, explain_load_failure, without_load_report
from semgen_hf.modeling.queries import Query

from .alignment import STATES_PENALTY, Alignment, DirectionMap, fit_alignment, fit_map
from .explanation import Asked, Explanation
from .state_reader import LayerScale
from .vector_explainer import VectorExplainer

MAPS_NAME = "maps.pt"
FITTED_ROWS, ROWS_AT_ONCE = 5000, 256
DEFINITION_WEIGHT = 1.0  # The weight of the definition's vector, where the word's vector has 1


class _AnyModel(ContextualEncoder):
    """A contextual encoder over any Hugging Face model. Of an encoder-decoder, it uses only the encoder."""

    @cached_property
    def _loaded(self) -> Pretrained:
        with explain_load_failure(self.name), without_load_report():
            model, report = AutoModel.from_pretrained(self.name, trust_remote_code=False, output_loading_info=True)
            tokenizer = AutoTokenizer.from_pretrained(self.name, trust_remote_code=False)
        if missing := sorted(key for key in report["missing_keys"] if not key.startswith(("pooler.", "decoder."))):
            raise ValueError(f"{self.name} lacks weights, such as {missing[0]}. Give a whole model.")
        return (model.get_encoder() if model.config.is_encoder_decoder else model).float().eval(), tokenizer

    @cached_property
    def opening(self) -> str:
        """Return the text to put before each context, which is empty if the tokenizer adds tokens by itself.

        A decoder's first state is huge whatever its token, so no word may stand there.
        """
        return "" if self.tokenizer("")["input_ids"] else f"{self.tokenizer.bos_token or '.'} "


class MappedStates:
    """A reader of any model's states that maps them to word vectors and sense vectors, for one of our generators.

    A word's state is the mean over its pieces.
    """

    def __init__(self, name: str, explainer: VectorExplainer, wordnet: str | os.PathLike | None) -> None:
        self._model, self._explainer, self._device = _AnyModel(name), explainer, explainer.writer.device
        target, encoder = explainer.table, explainer.writer.contextual_encoder
        targets = len(target.words), target.rows([-1]).tolist(), encoder and encoder.identity
        key = repr((self._model.identity, FITTED_ROWS, DEFINITION_WEIGHT, STATES_PENALTY, targets))

        def fit(folder: Path) -> None:
            fitted = [[asdict(layer_map) for layer_map in maps] for maps in self._fit(WordNet(wordnet))]
            with write_whole(folder / MAPS_NAME, "wb") as stream:
                torch.save(fitted, stream)

        folder = cached_folder(f"layers-{hashlib.sha256(key.encode()).hexdigest()[:16]}", fit)
        to_vectors, to_senses = torch.load(folder / MAPS_NAME, weights_only=True)
        self._alignments = [Alignment(**fields) for fields in to_vectors]
        self._to_senses = [DirectionMap(**fields) for fields in to_senses]
        self.layers, self.size = range(len(to_vectors)), len(self._alignments[0].centre)
        self.default_layer = round(self.layers[-1] * 2 / 3)

    def states(self, queries: Sequence[Query], layers: Sequence[int]) -> Tensor:
        return self._states(queries)[:, list(layers)]

    def explain(self, vectors: Sequence[Tensor], layers: Sequence[int], asked: Asked) -> list[Explanation]:
        scales = [LayerScale(to_words.centre, to_words.spread, to_words.spread.norm()) for to_words in self._alignments]
        states = [(scales[layer].state(vector), layer) for vector, layer in zip(vectors, layers, strict=True)]
        for layer in sorted(set(layers)):
            self._alignments[layer].warn_if_poor()
        results = self._explainer.explain(
            [self._alignments[layer](state) for state, layer in states],
            [self._to_senses[layer](state) if self._to_senses else None for state, layer in states],
            asked,
        )
        texts = [result["definition"] or "" for result in results]
        text_states = self._states([Query(text, text, (0, len(text))) for text in texts])
        for result, (state, layer), text_state in zip(results, states, text_states, strict=True):
            result |= {"alignment": self._alignments[layer].quality, "layer": layer}
            result["support"] = scales[layer].support(state, text_state[layer])
        return results

    def _states(self, queries: Sequence[Query]) -> Tensor:
        opening = self._model.opening
        spans = [(len(opening) + query.span[0], len(opening) + query.span[1]) for query in queries]
        return self._model([opening + query.context for query in queries], spans, self._device)

    def _fit(self, wordnet: WordNet) -> tuple[list[Alignment], list[DirectionMap]]:
        """Fit each layer's maps on WordNet's examples. Return those to word vectors, and those to sense vectors."""
        target, encoder = self._explainer.table, self._explainer.writer.contextual_encoder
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
        alignments = [fit_alignment(layer, vectors, rows, target, are_states=True) for layer in states.unbind(1)]
        if encoder is None:
            return alignments, []
        senses = encoder(texts, spans, self._device)[:, -1]
        return alignments, [fit_map(layer, senses, are_states=True) for layer in states.unbind(1)]
