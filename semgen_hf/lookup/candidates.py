"""A use of a word with the senses that the dictionaries list for it, as the sense encoder sees them."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from semgen_hf.dictionaries.sense import Sense
from semgen_hf.language.clauses import Grammar, grammar_of
from semgen_hf.modeling.inflections import tokens_of
from semgen_hf.modeling.queries import Query

from .listing import Listing, Listings


class Candidates(NamedTuple):
    """One use of a word, and the senses that a judge chooses from."""

    query: Query
    listing: Listing
    embed: Tensor  # The vector of the use
    zipf: float = 0.0  # The frequency of the word, or of a phrase's rarest word
    pos: str | None = None  # The use's Universal part of speech, where it is known
    is_phrase: bool = False  # The words were found side by side in a text, and may not be meant as a phrase.
    is_like_name: bool = False  # The word seems to be part of a name, and no sense has its capital.
    grammar: Grammar | None = None  # In a language other than English

    @property
    def senses(self) -> Sequence[Sense]:
        return self.listing.senses

    @property
    def has_several_words(self) -> bool:
        return " " in self.query.word

    @property
    def cosines(self) -> Tensor:
        """Return a row for each sense: the use's cosine with its text, and with its examples."""
        return self.listing.vectors @ self.embed

    def only(self, places: Sequence[int]) -> "Candidates":
        return self._replace(listing=self.listing.only(places))


def candidates_for(
    queries: Sequence[Query], listed: Sequence[Sequence[Sense]], listings: Listings, embeds: Tensor | None = None
) -> list[Candidates]:
    """Encode each query, unless `embeds` are given, and its listed senses, of which there may be none."""
    embeds, language = listings.encoder.uses(queries) if embeds is None else embeds, listings.encoder.language
    return [
        Candidates(
            query,
            listing,
            embed,
            min(map(language.zipf, tokens_of(query.word)), default=0.0),
            grammar=None if language.is_english else grammar_of(query.context, query.span, language.conventions),
        )
        for query, listing, embed in zip(queries, listings(listed), embeds, strict=True)
    ]
