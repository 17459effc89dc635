"""From what a user names to a model's hidden states, and from those to explanations, whichever way they are read."""

import math
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.language.language import Language
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.markup import without_markup
from semgen_hf.modeling.queries import Query, Request, Vector, checked_vector, locate
from semgen_hf.modeling.text_to_text import CONTEXT_WINDOW

from .editing import EMPTY
from .explanation import Asked, Explanation
from .state_reader import StateReader

MAX_GRID_WORDS = 40


def word_query(request: Request, inflections: Inflections) -> Query:
    """Return the query for a word's state, which is never read without a context that was given for it."""
    word, context, span = request.get("word"), request.get("context"), request.get("span")
    query = locate(word, context, span, inflections, CONTEXT_WINDOW, keep_context=True)
    if query.span[0] == query.span[1]:
        raise ValueError(f"{query.word!r} is not in its context, so it has no state there. Check its spelling.")
    return query


class StateExplainer:
    """An explainer of one model's states. A query stands for its `vector` if it has one, and else for its word."""

    def __init__(self, reader: StateReader) -> None:
        self.reader, self._language = reader, Language(bundled_inflections())

    def layer(self, layer: int | None) -> int:
        """Return a layer's number, checked. None gives the reader's default, and a negative counts from the top."""
        count = len(self.reader.layers)
        if not (layer is None or (isinstance(layer, int) and -count <= layer < count)):
            raise ValueError(f"There is no layer {layer!r}. Give a number from 0 to {count - 1}.")
        return self.reader.default_layer if layer is None else layer % count

    def query(self, request: Request) -> Query:
        """Check a request, and locate its word."""
        vector = request.get("vector")
        return word_query(request, self._language.inflections) if vector is None else self._direction(vector)

    def states(self, queries: Sequence[Query], layers: Sequence[int]) -> Tensor:
        """Return each query's vector at each of the layers, as (queries, layers, size)."""
        words = [query for query in queries if query.vector is None]
        states = iter(self.reader.states(words, layers) if words else ())
        return torch.stack(
            [next(states) if query.vector is None else query.vector.expand(len(layers), -1) for query in queries]
        )

    def explain(
        self, queries: Sequence[Query], layers: Sequence[int], asked: Asked, minus: Query | None = None
    ) -> list[Explanation]:
        """Return an explanation for each query, and within it for each layer. `minus` is subtracted from each."""
        states = self.states(queries, layers)
        if minus:
            differences = states - self.states([minus], layers)
            if (differences.norm(dim=2) <= EMPTY * states.norm(dim=2)).all():
                raise ValueError(
                    "The two states are the same. A causal model sees only the text before a word, and its "
                    "embeddings see no context at all. Give contexts that differ before the word, or a higher layer."
                )
            states = differences
        results = self.reader.explain(list(states.flatten(0, 1)), [*layers] * len(queries), asked)
        for place, result in enumerate(results):
            word = queries[place // len(layers)].word
            result["query"] = f"{word or 'The vector'} - {minus.word}" if minus else word or None
        return results

    def through_layers(self, queries: Sequence[Query], asked: Asked, minus: Query | None = None) -> list[Explanation]:
        """Explain each query at all layers, and say how near each definition is to the last and the default layer's."""
        results, count = self.explain(queries, self.reader.layers, asked, minus), len(self.reader.layers)
        embeds = self._sense_encoder.sense_texts([result["definition"] or "?" for result in results])
        for place, result in enumerate(results):
            row = place // count
            result["nearness"] = float(embeds[place] @ embeds[row * count + count - 1])
            result["nearness_to_default"] = float(embeds[place] @ embeds[row * count + self.reader.default_layer])
            result["span"] = list(queries[row].span)
        return results

    def words_of(self, sentence: str, max_words: int = MAX_GRID_WORDS) -> list[Query]:
        """Return a query for each word of a sentence."""
        text = without_markup(sentence)
        spans = self._language.words(text)
        if not 0 < len(spans) <= max_words:
            raise ValueError(f"Give a sentence of 1 to {max_words} words. This one has {len(spans):,}.")
        return [Query(text[start:end], text, (start, end)) for start, end in spans]

    @cached_property
    def _sense_encoder(self) -> SenseEncoder:
        return SenseEncoder.load(engine="onnx")

    def _direction(self, vector: Vector) -> Query:
        values = checked_vector(vector, self.reader.size)
        if not 0 < (peak := values.abs().max()) < math.inf:
            raise ValueError("The vector is zero, so it has no direction. Give another.")
        return Query(vector=values if 1e-6 < peak < 1e12 else values / peak)  # Its squares must fit into a float.
