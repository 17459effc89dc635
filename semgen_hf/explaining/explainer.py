"""The explainer that users call, for word vectors and for a model's hidden states."""

import os
from collections.abc import Mapping
from functools import cache, partial

from torch import Tensor
from torch.types import Device

from semgen_hf.data.vectors.in_memory import Space, Words
from semgen_hf.inference.writer import Writer
from semgen_hf.modeling.modeling_dwe import Names
from semgen_hf.modeling.queries import Query, Request, Vector
from semgen_hf.modeling.word_table import WordTable

from .explanation import DEFINITIONS_ONLY, Asked, Explanation
from .state_loading import load_state_reader, model_of_areas
from .states import StateExplainer
from .vector_explainer import VectorExplainer


def explain(
    query: str | Vector,
    *,
    drop: Names = (),
    boost: Names = (),
    neighbors: int = 8,
    model: str | os.PathLike = "base",
    dwe: str | os.PathLike = "dwe",
    vectors: Space | None = None,
    device: Device = None,
    words: Words | None = None,
    from_model: str | os.PathLike | None = None,
    context: str | None = None,
    layer: int | None = None,
    way: str | None = None,
) -> Explanation:
    """Explain one vector. For many, or for all layers of a model, keep an `Explainer`.

    Args:
        query, drop, boost, neighbors, context, layer: As in a call of an `Explainer`.
        model, dwe, vectors, device, words, from_model, way: As for `Explainer`.

    Returns:
        The areas' strengths, and the neighbours and text of the whole vector and of each area.

    Example:
        >>> "chicken" in explain("turkey", model="small")["areas"]["animal"]["neighbors"]
        True
    """
    explainer = Explainer(model, dwe, vectors, device, words, from_model, way=way)
    return explainer(query, drop=drop, boost=boost, neighbors=neighbors, context=context, layer=layer)


class Explainer:
    """A tool that says in words what a vector or a hidden state holds, as a whole and in each DWE area.

    Args:
        model: The generator: a bundled name, a folder or a Hub id.
        dwe: A DWE model. One that was fitted to other vectors, or to hidden states, explains those.
        vectors: Another space, of any dimension, which is aligned to DWE's: a file, a model's name, a dict, gensim's
            KeyedVectors, or an array or `nn.Embedding` with its `words`.
        device: Where the models run.
        words: The word of each row of `vectors`, or a dict from a word to its row.
        from_model: A Hugging Face model, whose hidden states are explained in place of word vectors.
        wordnet: WordNet's folder, for fitting the maps of a `from_model`.
        way: "own-words" lets a causal `from_model` read its own states, and "maps" leads any model's states to the
            generator. By default the better one for the model is taken.

    Example:
        >>> Explainer("small")("turkey", drop="location")["areas"]["location"]["strength"]
        0.0
    """

    def __init__(
        self,
        model: str | os.PathLike | Writer = "base",
        dwe: str | os.PathLike = "dwe",
        vectors: Space | None = None,
        device: Device = None,
        words: Words | None = None,
        from_model: str | os.PathLike | None = None,
        wordnet: str | os.PathLike | None = None,
        way: str | None = None,
    ) -> None:
        from_model = from_model or model_of_areas(dwe)
        if from_model and vectors is not None:
            raise ValueError("A model's hidden states take the place of vectors. Give one of the two.")
        # A model that reads its own states needs no generator, so that is loaded only on demand.
        self.of_vectors = cache(partial(VectorExplainer, model, dwe, vectors, device, words))
        self._states = None
        if from_model:
            reader = load_state_reader(str(from_model), way, dwe, self.of_vectors, device, wordnet)
            self._states = StateExplainer(reader)
        else:
            self.of_vectors()

    def __call__(
        self,
        query: str | Vector,
        *,
        drop: Names = (),
        boost: Names = (),
        weights: Mapping[str, float] | None = None,
        neighbors: int = 8,
        context: str | None = None,
        layer: int | None = None,
    ) -> Explanation:
        """Explain one word, sum or vector.

        Args:
            query: A word, a sum such as "king - man + woman", or a vector. With `from_model`, a word, or any state or
                direction at the `layer`.
            drop, boost: The areas whose weight becomes 0, and those whose weight becomes 2.
            weights: Any area's weight. By default it is 1.
            neighbors: How many nearby words to give.
            context, layer: With `from_model`, the word's sentence and the layer. The default layer reads well.

        Returns:
            The areas' strengths, and the neighbours and text of the whole vector and of each area.
        """
        asked = Asked(drop, boost, weights or {}, neighbors)
        if self._states is None and context is None and layer is None:
            return self.of_vectors()(query, asked)
        return self.of_states.explain([self.locate(query, context)], [self.of_states.layer(layer)], asked)[0]

    def state(self, word: str, context: str | None = None, layer: int | None = None) -> Tensor:
        """Return the hidden state of `from_model` for a word. A sum or difference of such states can be explained.

        Args:
            word, context, layer: As in a call.
        """
        return self.of_states.states([self.locate(word, context)], [self.of_states.layer(layer)])[0, 0]

    def grid(self, sentence: str) -> list[Explanation]:
        """Define each word of a `sentence` at each layer of `from_model`.

        Returns:
            For each word, an explanation at each layer. It has the word's `span`, and the `nearness` of its
            definition to that of the last layer. `nearness_to_default` is the same for the default layer.
        """
        return self.of_states.through_layers(self.of_states.words_of(sentence), DEFINITIONS_ONLY)

    @property
    def layers(self) -> range:
        """Return the numbers of the layers of `from_model`, from its embeddings up. Without one, there are none."""
        return self._states.reader.layers if self._states else range(0)

    @property
    def table(self) -> WordTable:
        """Return the word vectors."""
        return self.of_vectors().table

    @property
    def of_states(self) -> StateExplainer:
        """Return the explainer of the hidden states of `from_model`, which takes many at once."""
        if self._states is None:
            raise ValueError("A word vector has no context or layer. They go with a model's hidden states.")
        return self._states

    def locate(self, query: str | Vector, context: str | None) -> Query:
        """Return the query for a word in its `context`, or for a vector."""
        if isinstance(query, str):
            return self.of_states.query(Request(word=query, context=context))
        if context is not None:
            raise ValueError("A vector is read as it is. Leave the context out, or give a word.")
        return self.of_states.query(Request(vector=query))
