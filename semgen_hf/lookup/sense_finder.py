"""From words in their contexts to their senses: the dictionary lists them, and a judge chooses."""

import warnings
from collections.abc import Iterator, Sequence
from typing import TypedDict

from torch import Tensor

from semgen_hf.data.tables.row import Cells, label_of
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.language.parts_of_speech import KNOWN_TAGS, universal_tag
from semgen_hf.modeling.queries import Input, Query, locate, request_of

from .candidates import Candidates, candidates_for, sense_vectors
from .dictionary import Dictionary, Sense
from .encoder_judge import EncoderJudge
from .judge import Judge, Verdict

QUERIES_AT_ONCE = 512
ALTERNATIVES_IN_A_CELL = 3


class ListedSense(TypedDict):
    """A dictionary's sense with its probability. The other columns of a user's dictionary are further keys."""

    definition: str
    source: str
    probability: float
    lemma: str
    pos: str | None
    id: str


class KnownSense(ListedSense):
    """The likeliest sense of a use, with whether it fits and with the other senses in order."""

    fits: bool
    alternatives: list[ListedSense]


class SenseFinder:
    """A dictionary, an encoder and a judge, which together find the sense of a word in its context.

    Every job for readers finds senses through this class. In its methods, `tags` are parts of speech as users write
    them, and `parts` are Universal ones.
    """

    def __init__(self, senses: Sequence[Sense], encoder: SenseEncoder, judge: Judge | None = None) -> None:
        self.encoder, self.dictionary = encoder, Dictionary(senses, encoder.language)
        self.judge = judge or EncoderJudge.of(encoder.model.config)
        self._columns = list(dict.fromkeys(name for sense in senses for name in sense.columns or ()))

    def query(self, item: Input) -> Query:
        """Check an input, and locate its word."""
        if isinstance(item, Query):
            return item
        row, processor = request_of(item), self.encoder.processor
        return locate(row["word"], row["context"], row["span"], processor.inflections, processor.context_window)

    def verdicts(self, queries: Sequence[Query], parts: Sequence[str | None] | None = None) -> Iterator[Verdict]:
        """Yield the judge's verdict on each query's listed senses."""
        parts = parts or [None] * len(queries)
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            batch, batch_parts = queries[start : start + QUERIES_AT_ONCE], parts[start : start + QUERIES_AT_ONCE]
            uses = candidates_for(batch, list(map(self.dictionary.senses_for, batch, batch_parts)), self.encoder)
            yield from self.judge([use._replace(pos=pos) for use, pos in zip(uses, batch_parts, strict=True)])

    def look_up(self, queries: Sequence[Query], tags: Sequence[object]) -> list[KnownSense | None]:
        """Return each query's likeliest sense, or None where the dictionary lacks the word."""
        return list(map(self._result, self.verdicts(queries, parts_of_speech(tags))))

    def look_up_group(self, query: Query, embeds: Tensor) -> KnownSense | None:
        """Return the likeliest sense for several uses that share one, given their vectors and one use's `query`."""
        if not (senses := self.dictionary.senses_for(query)):
            return None
        centre = embeds.mean(0)
        cosines = sense_vectors(senses, self.encoder) @ centre
        return self._result(*self.judge([Candidates(query, senses, centre, cosines, uses=len(embeds))]))

    def cells(self, queries: Sequence[Query], tags: Sequence[object]) -> list[Cells]:
        """Return what `look_up` does as the cells of a table, whose rows all have the same columns."""
        senses: list[Cells] = [dict(sense or {}) for sense in self.look_up(queries, tags)]
        for sense in filter(None, senses):
            del sense["alternatives"][ALTERNATIVES_IN_A_CELL:]
        keys = [*KnownSense.__annotations__, *map(_key_of_column, self._columns)]
        return [{f"looked_up_{key}": sense.get(key) for key in keys} for sense in senses]

    def _result(self, verdict: Verdict) -> KnownSense | None:
        """Return a verdict as its likeliest sense with the alternatives, or None if it has no senses."""
        use = verdict.candidates
        if not use.senses:
            return None
        ranked = sorted(zip(use.senses, verdict.probabilities.tolist(), strict=True), key=lambda pair: -pair[1])
        best, *others = (self._listed(sense, probability, use.pos) for sense, probability in ranked)
        return {**best, "fits": verdict.fits, "alternatives": others}

    def _listed(self, sense: Sense, probability: float, pos: str | None) -> ListedSense:
        listed = ListedSense(
            definition=sense.definition,
            source=sense.source,
            probability=probability,
            lemma=sense.word,
            pos=sense.pos or pos,
            id=sense.id,
        )
        further = {_key_of_column(name): (sense.columns or {}).get(name) for name in self._columns}
        return listed | further  # type: ignore[return-value]  # A TypedDict cannot name a user's columns.


def _key_of_column(column: str) -> str:
    """Return the key for a column of the user's dictionary, which must not hide one of ours."""
    return f"dictionary_{column}" if column in KnownSense.__annotations__ else column


def parts_of_speech(tags: Sequence[object]) -> list[str | None]:
    """Return the Universal part of speech for each tag, or None where the tag is missing or unknown.

    A column named pos may hold anything, so an unknown tag gets a warning and is no error.
    """
    texts = list(map(label_of, tags))
    parts = {text: universal_tag(text) for text in texts if text}
    if unknown := next((text for text, pos in parts.items() if pos is None), None):
        warnings.warn(f"The part of speech {unknown!r} is not known, so it is inferred. {KNOWN_TAGS}", stacklevel=2)
    return [parts.get(text) for text in texts]
