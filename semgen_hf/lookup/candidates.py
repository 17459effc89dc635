"""A use of a word with the senses that the dictionaries list for it, as the sense encoder sees them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.dictionaries.sense import Sense
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.language.clauses import Grammar, grammar_of
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.modeling.inflections import Inflections, tokens_of
from semgen_hf.modeling.queries import Query, find_target, within_window

MAX_EXAMPLES, EXAMPLE_WINDOW = 3, 300
SAME_MEANING = 0.75  # Two dictionaries' senses whose texts have this cosine say the same thing.


class Candidates(NamedTuple):
    """One use of a word, and the senses that a judge chooses from."""

    query: Query
    senses: Sequence[Sense]
    embed: Tensor  # The vector of the use
    vectors: Tensor  # For each sense, the vector of its text and that of its examples
    zipf: float = 0.0  # The frequency of the word, or of a phrase's rarest word
    pos: str | None = None  # The use's Universal part of speech, where it is known
    is_phrase: bool = False  # The words were found side by side in a text, and may not be meant as a phrase.
    is_like_name: bool = False  # The word seems to be part of a name, and no sense has its capital.
    grammar: Grammar | None = None  # In a language other than English

    @property
    def has_several_words(self) -> bool:
        return " " in self.query.word

    @property
    def cosines(self) -> Tensor:
        """Return a row for each sense: the use's cosine with its text, and with its examples."""
        return self.vectors @ self.embed

    @property
    def likeness(self) -> Tensor:
        """Return the cosine of each two senses' texts, or 0 where their parts of speech differ."""
        tags = [universal_tag(sense.pos) for sense in self.senses]
        numbers = torch.tensor([tags.index(tag) if tag else -1 for tag in tags], dtype=torch.long)
        may_agree = (numbers == numbers[:, None]) | (numbers < 0) | (numbers[:, None] < 0)
        return (self.vectors[:, 0] @ self.vectors[:, 0].T) * may_agree

    def meanings(self) -> list[list[int]]:
        """Return the places of the senses in groups that say the same thing, with at most one from each dictionary."""
        groups = [[place] for place in range(len(self.senses))]
        if len({sense.source for sense in self.senses}) > 1:
            likeness = self.likeness.triu(1)
            pairs = (likeness >= SAME_MEANING).nonzero().tolist()
            for first, second in sorted(pairs, key=lambda pair: -likeness[pair[0], pair[1]].item()):
                joined = sorted(groups[first] + groups[second])
                if len({self.senses[place].source for place in joined}) == len(joined):
                    for place in joined:
                        groups[place] = joined
        return [group for place, group in enumerate(groups) if group[0] == place]

    def only(self, places: Sequence[int]) -> "Candidates":
        return self._replace(senses=[self.senses[place] for place in places], vectors=self.vectors[list(places)])


def candidates_for(
    queries: Sequence[Query], listed: Sequence[Sequence[Sense]], encoder: SenseEncoder, embeds: Tensor | None = None
) -> list[Candidates]:
    """Encode each query, unless `embeds` are given, and its listed senses, of which there may be none."""
    rows = {sense: row for row, sense in enumerate(dict.fromkeys(sense for senses in listed for sense in senses))}
    embeds = encoder.uses(queries) if embeds is None else embeds
    vectors = sense_vectors(list(rows), encoder) if rows else torch.zeros(0, 2, embeds.shape[1])
    language = encoder.language
    return [
        Candidates(
            query,
            senses,
            embed,
            vectors[[rows[sense] for sense in senses]],
            min(map(language.zipf, tokens_of(query.word)), default=0.0),
            grammar=None if language.is_english else grammar_of(query.context, query.span, language.conventions),
        )
        for query, senses, embed in zip(queries, listed, embeds, strict=True)
    ]


def sense_vectors(senses: Sequence[Sense], encoder: SenseEncoder) -> Tensor:
    """Return two vectors for each sense: that of its sense text, and the centre of its examples.

    A sense without examples gets the vector of its sense text twice.
    """
    text_vectors = encoder.cached_sense_texts([sense.text for sense in senses])
    inflections, totals = encoder.language.inflections, torch.zeros_like(text_vectors)
    examples = [(row, use) for row, sense in enumerate(senses) for use in _examples(sense, inflections)]
    if examples:
        totals.index_add_(
            0, torch.tensor([row for row, _ in examples]), encoder.cached_uses([use for _, use in examples])
        )
    return torch.stack([text_vectors, F.normalize(totals).where(totals.any(1, keepdim=True), text_vectors)], 1)


@lru_cache(maxsize=2**14)
def _examples(sense: Sense, inflections: Inflections) -> list[Query]:
    """Return the sense's first examples with their targets located. An example may show any of the synonyms."""
    uses = []
    for text in sense.examples[:MAX_EXAMPLES]:
        spans = (find_target(word, text, inflections) for word in sense.synonyms or [sense.word])
        if span := next(filter(None, spans), None):
            start, end = span
            uses.append(within_window(sense.word, text[:start], text[start:end], text[end:], EXAMPLE_WINDOW))
    return uses
