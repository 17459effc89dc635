"""What a vector holds in each DWE area, in numbers and in words."""

import math
import os
from collections.abc import Mapping
from typing import NotRequired, TypedDict

from torch import Tensor
from torch.nn import functional as F
from torch.types import Device

from semgen_hf.data.files import checkpoint_file
from semgen_hf.data.vectors.in_memory import Space, Words, table_of
from semgen_hf.hub.bundled import load_dwe, resolve_model
from semgen_hf.inference.writer import Writer
from semgen_hf.modeling.modeling_dwe import Names
from semgen_hf.modeling.queries import Query, Vector, checked_vector, locate
from semgen_hf.modeling.text_to_text import CONTEXT_WINDOW
from semgen_hf.modeling.word_table import WORD_TABLE_NAME, WordTable

from .alignment import AlignmentQuality, align, is_same_space
from .area_texts import NO_TEXT, AreaReader
from .areas import AreaIndex
from .arithmetic import evaluate_sum
from .editing import AreaEditor
from .hidden_states import HiddenStates

STRONG = 0.5


class Area(TypedDict):
    """What a vector holds in one area.

    `strength` is DWE's probability of the area's attribute. Only a strong area gets a definition and a usage.
    """

    strength: float
    neighbors: list[str]
    definition: str | None
    usage: str | None


class Explanation(TypedDict):
    """What the whole vector holds after the edits, and each of its areas. docs/explaining.md describes the keys."""

    query: str | None
    weights: dict[str, float]
    neighbors: list[str]
    definition: str | None
    usage: str | None
    areas: dict[str, Area]
    alignment: NotRequired[AlignmentQuality]
    layer: NotRequired[int]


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
) -> Explanation:
    """Explain one vector. For many, or for all layers of a model, keep an `Explainer`.

    Args:
        query, drop, boost, neighbors, context, layer: As in a call of an `Explainer`.
        model, dwe, vectors, device, words, from_model: As for `Explainer`.

    Returns:
        The areas' strengths, and the neighbours and text of the whole vector and of each area.

    Example:
        >>> "chicken" in explain("turkey", model="small")["areas"]["animal"]["neighbors"]
        True
    """
    explainer = Explainer(model, dwe, vectors, device, words, from_model)
    return explainer(query, drop=drop, boost=boost, neighbors=neighbors, context=context, layer=layer)


class Explainer:
    """A tool that says what a vector holds in each DWE area, in numbers and in words.

    Args:
        model: The generator: a bundled name, a folder or a Hub id.
        dwe: A DWE model. One that was fitted to other vectors than the generator's explains those.
        vectors: Another space, of any dimension, which is aligned to DWE's: a file, a model's name, a dict, gensim's
            KeyedVectors, or an array or `nn.Embedding` with its `words`.
        device: Where the generator runs.
        words: The word of each row of `vectors`, or a dict from a word to its row.
        from_model: A Hugging Face model, whose hidden states are explained in place of word vectors.
        wordnet: WordNet's folder, for the first use of a `from_model`.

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
    ) -> None:
        if from_model and vectors is not None:
            raise ValueError("A model's hidden states take the place of vectors. Give one of the two.")
        given = None if vectors is None else table_of(vectors, words)
        self.writer, self.dwe = Writer.of(model, device), load_dwe(dwe).float()
        generator_table = self.writer.word_table
        space = _space_of(dwe, self.dwe.config.hidden_size, generator_table, given)
        self.alignment = align(given, space) if given and given is not space else None
        self.table = given or space
        encoder, device = self.writer.contextual_encoder, self.writer.device
        self._states = HiddenStates(from_model, space, encoder, wordnet, device) if from_model else None
        self.index = AreaIndex(self.dwe, WordTable(self.table.words, self._aligned(self.table.rows())))
        self.editor, self.layer = AreaEditor(self.dwe), self.index.layer
        self._reader = AreaReader(self.writer, self.index, space)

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
            query: A word, a sum such as "king - man + woman", or a vector. With `from_model`, a word.
            drop, boost: The areas whose weight becomes 0, and those whose weight becomes 2.
            weights: Any area's weight. By default it is 1.
            neighbors: How many nearby words to give.
            context, layer: With `from_model`, the word's sentence and the layer. The default is two thirds up.

        Returns:
            The areas' strengths, and the neighbours and text of the whole vector and of each area.
        """
        weights = self.editor.weights(drop, boost, weights or {})
        used_rows: set[int] = set()
        alignment, sense = self.alignment or self._reader.alignment, None
        if self._states:
            layer = self._states.layer(layer)
            [(vector, sense)] = self._states([self.locate(query, context)])[layer]
            alignment = self._states.alignments[layer]
            alignment.warn_if_poor()
        elif context is not None or layer is not None:
            raise ValueError("A word vector has no context or layer. They go with a model's hidden states.")
        else:
            vector, used_rows = self._vector(query)
        edited, strengths = self.editor.edit(vector, weights, is_sum=len(used_rows) > 1)

        def nearest(names: Names) -> list[str]:
            return [word for word, _ in self.index.nearest(edited, names, neighbors, used_rows)]

        strong = [area for area, strength in strengths.items() if strength >= STRONG]
        is_edited = any(weight != 1 for weight in weights.values())  # A sense would bring back what was dropped.
        whole, texts = self._reader(edited, strong, None if is_edited else sense)
        result: Explanation = {
            "query": query if isinstance(query, str) else None,
            "weights": weights,
            "neighbors": nearest([area for area, weight in weights.items() if weight]),
            **whole,
            "areas": {
                area: {"strength": strength, "neighbors": nearest(area) if strength else [], **texts.get(area, NO_TEXT)}
                for area, strength in strengths.items()
            },
        }
        if alignment:
            result["alignment"] = alignment.quality
        if layer is not None:
            result["layer"] = layer
        return result

    @property
    def layers(self) -> range:
        """Return the numbers of the layers of `from_model`, from its embeddings up. Without one, there are none."""
        return range(len(self._states.alignments) if self._states else 0)

    def _aligned(self, vectors: Tensor) -> Tensor:
        return self.alignment(vectors) if self.alignment else vectors

    def _vector(self, query: str | Vector) -> tuple[Tensor, set[int]]:
        """Return the query's vector in DWE's space, and the table's rows that went into it."""
        if isinstance(query, str):
            vector, used = evaluate_sum(query, self.table)
        else:
            vector, used = checked_vector(query, self.table.size), set()
        if not 1e-6 < vector.norm() < math.inf:
            raise ValueError("The vector is zero, or too long to compute with. Give another word, sum or vector.")
        if len(used) > 1:  # A sum's length would pass for strength.
            vector = F.normalize(vector, dim=0) * self.table.rows(sorted(used)).norm(dim=1).mean()
        else:
            self.table.check_length(vector)
        return self._aligned(vector), used

    def locate(self, word: str | Vector, context: str | None) -> Query:
        """Return the query for `word` in its `context`, from which a hidden state is read."""
        if not isinstance(word, str):
            raise ValueError("A model's hidden state is that of a word. Give one, and no vector.")
        return locate(word, context, None, self.writer.inflections, CONTEXT_WINDOW)


def _space_of(dwe: str | os.PathLike, size: int, generator_table: WordTable, given: WordTable | None) -> WordTable:
    """Return the vectors that a DWE model was fitted to.

    If the model was saved without them, the generator's or the given vectors are taken, whichever first has its size.
    """
    saved = checkpoint_file(resolve_model(dwe), WORD_TABLE_NAME)
    candidates = (
        [WordTable.load(saved)]
        if saved
        else [table for table in (generator_table, given) if table and table.size == size]
    )
    if not candidates:
        raise ValueError(f"{dwe} rotates vectors of {size} dimensions, and was saved without them. Give those vectors.")
    return next(
        (table for table in (generator_table, given) if table and is_same_space(table, candidates[0])), candidates[0]
    )
