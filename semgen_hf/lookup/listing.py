"""The senses that are listed for a word, with all that is known of them before any context is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from semgen_hf.dictionaries.sense import Sense
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.modeling.queries import find_target, within_window

MAX_EXAMPLES, EXAMPLE_WINDOW = 3, 300
SAME_MEANING = 0.75  # Two dictionaries' senses whose texts have this cosine say the same thing.
KEPT_LISTINGS = 1024  # With two large dictionaries, these take about 50 MB.


@dataclass(frozen=True, eq=False)
class Listing:
    """A word's senses and their vectors. All uses with the same senses share one, so nothing is worked out twice."""

    senses: Sequence[Sense]
    vectors: Tensor  # For each sense, the vector of its text and that of its examples

    @cached_property
    def likeness(self) -> Tensor:
        """Return the cosine of each two senses' texts, or 0 where their parts of speech differ."""
        tags = [universal_tag(sense.pos) for sense in self.senses]
        numbers = np.array([tags.index(tag) if tag else -1 for tag in tags], dtype=int)
        may_agree = (numbers == numbers[:, None]) | (numbers < 0) | (numbers[:, None] < 0)
        texts = self.vectors.numpy()[:, 0]
        # A matrix library would wake its threads, which takes longer than the product.
        return torch.from_numpy(np.einsum("ik,jk->ij", texts, texts) * may_agree)

    @cached_property
    def is_stacked(self) -> bool:
        return len({sense.source for sense in self.senses}) > 1

    @cached_property
    def meanings(self) -> list[list[int]]:
        """Return the places of the senses in groups that say the same thing, with at most one from each dictionary."""
        groups = [[place] for place in range(len(self.senses))]
        if self.is_stacked:
            likeness = self.likeness.triu(1).numpy()
            pairs = zip(*(places.tolist() for places in (likeness >= SAME_MEANING).nonzero()), strict=True)
            for first, second in sorted(pairs, key=lambda pair: -likeness[pair]):
                joined = sorted(groups[first] + groups[second])
                if len({self.senses[place].source for place in joined}) == len(joined):
                    for place in joined:
                        groups[place] = joined
        return [group for place, group in enumerate(groups) if group[0] == place]

    def only(self, places: Sequence[int]) -> "Listing":
        return Listing([self.senses[place] for place in places], self.vectors[list(places)])


class Listings:
    """A maker of listings, which keeps those that were last asked for."""

    def __init__(self, encoder: SenseEncoder) -> None:
        self.encoder, self._kept = encoder, dict[tuple[Sense, ...], Listing]()

    def __call__(self, listed: Sequence[Sequence[Sense]]) -> list[Listing]:
        numbers: dict[tuple[Sense, ...], int] = {}
        order = [numbers.setdefault(tuple(senses), len(numbers)) for senses in listed]
        kept = [self._kept.pop(senses, None) for senses in numbers]
        new = [senses for senses, listing in zip(numbers, kept, strict=True) if listing is None]
        parts = sense_vectors([sense for senses in new for sense in senses], self.encoder).split([*map(len, new), 0])
        made = (Listing(senses, vectors.clone()) for senses, vectors in zip(new, parts, strict=False))
        listings = [listing or next(made) for listing in kept]
        self._kept.update(zip(numbers, listings, strict=True))
        for oldest in list(self._kept)[:-KEPT_LISTINGS]:
            del self._kept[oldest]
        return [listings[number] for number in order]


def sense_vectors(senses: Sequence[Sense], encoder: SenseEncoder) -> Tensor:
    """Return two vectors for each sense: that of its sense text, and the centre of its examples.

    A sense without examples gets the vector of its sense text twice.
    """
    if not senses:
        return torch.zeros(0, 2, encoder.size)
    vectors = encoder.cached_sense_texts([sense.text for sense in senses])[:, None].repeat(1, 2, 1)
    if rows := [row for row, sense in enumerate(senses) if sense.examples]:
        keys = [_key_of_examples(senses[row]) for row in rows]
        by_key = {key: senses[row] for key, row in zip(keys, rows, strict=True)}
        centres = encoder.cache.vectors(keys, lambda missing: _centres([by_key[key] for key in missing], encoder))
        vectors[rows, 1] = centres.where(centres.any(1, keepdim=True), vectors[rows, 0])
    return vectors


def _key_of_examples(sense: Sense) -> str:
    return "\0".join([sense.language, *(sense.synonyms or [sense.word]), "", *sense.examples[:MAX_EXAMPLES]])


def _centres(senses: Sequence[Sense], encoder: SenseEncoder) -> Tensor:
    """Return the centre of each sense's examples, or zeros if none of them shows its word or a synonym."""
    rows, uses, totals = [], [], torch.zeros(len(senses), encoder.size)
    for row, sense in enumerate(senses):
        for text in sense.examples[:MAX_EXAMPLES]:
            spans = (find_target(word, text, encoder.language.inflections) for word in sense.synonyms or [sense.word])
            if span := next(filter(None, spans), None):
                start, end = span
                rows.append(row)
                uses.append(within_window(sense.word, text[:start], text[start:end], text[end:], EXAMPLE_WINDOW))
    return F.normalize(totals.index_add_(0, torch.tensor(rows), encoder.uses(uses))) if uses else totals
