"""From a judge's evidence to its verdict, by weights that were fitted to that judge."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from semgen_hf.dictionaries.labels import is_delicate, is_name, is_obsolete

from .candidates import Candidates
from .judge import Evidence, Verdict
from .listing import KEPT_LISTINGS, Listing

Weights = dict[str, float]

# These are subtracted from a sense's logit, so that it needs clear evidence. They are chosen, not fitted, since a slur
# in the place of an innocent sense does more harm than another mistake.
DELICATE_PENALTY, OBSOLETE_PENALTY = 2.0, 1.5
NAME_PENALTY, NAME_PENALTY_IN_UNCASED_TEXT = 3.0, 1.0  # For a name's sense, where the word has no capital
LISTED_IF_NAME = 0.25  # The chance of a listed sense is multiplied by this for a word such as "Baker" in "Tom Baker".
LISTED_IF_TRANSLATED = 0.7  # No model here can tell whether a translation fits, so this chance is assumed.
# At this cosine between two senses' texts, there is an even chance that both are right if one is. Within one dictionary
# the cosine must be higher, since its editors have told the two apart.
HALF_ALIKE, HALF_ALIKE_IN_ONE_DICTIONARY, ALIKE_SLOPE = 0.72, 0.88, 13.0


@dataclass(frozen=True)
class Calibration:
    """The weights by which a judge's evidence becomes probabilities. They are saved in its model's config.

    Args:
        ranking: The weights of the evidence in a sense's logit.
        listed, listed_phrase: A logistic regression for whether any sense is right, for a word and for a phrase.
        right: A logistic regression for whether a sense is right, given that some listed one is.
    """

    ranking: Weights
    listed: Weights
    listed_phrase: Weights
    right: Weights


def weigh(use: Candidates, evidence: Evidence, calibration: Calibration) -> Verdict:
    """Return the verdict that the evidence leads to."""
    if not use.senses:
        return Verdict(use, evidence, probabilities=torch.zeros(0), listed=0.0, confidences=torch.zeros(0))
    probabilities = probabilities_of(use, evidence.of_senses, calibration)
    listed = _chance_of_any(use, evidence, calibration)
    if not is_weighable(use) or len(use.senses) == 1:
        right_if_listed = agreement(use, probabilities)
    else:
        right_if_listed = _weighted_sum(clues_to_right(use, probabilities), calibration.right).sigmoid()
    return Verdict(use, evidence, probabilities, listed, confidences=listed * right_if_listed)


def probabilities_of(use: Candidates, of_senses: Mapping[str, Tensor], calibration: Calibration) -> Tensor:
    """Return each sense's probability among the listed ones."""
    return (_weighted_sum(of_senses, calibration.ranking) - penalties(use)).softmax(0)


def _chance_of_any(use: Candidates, evidence: Evidence, calibration: Calibration) -> float:
    """Return the chance that any of the listed senses is right."""
    if not any(sense.may_be(use.pos) for sense in use.senses):
        return 0.0
    if not is_weighable(use):
        return LISTED_IF_TRANSLATED if use.query.has_context else 1.0
    weights = calibration.listed_phrase if use.has_several_words else calibration.listed
    return _weighted_sum(evidence.of_use, weights).sigmoid().item() * (LISTED_IF_NAME if use.is_like_name else 1)


def is_weighable(use: Candidates) -> bool:
    """Return whether a calibration holds for this use: it has a context, and senses that are in English."""
    return bool(use.senses) and use.query.has_context and not any(sense.is_translation for sense in use.senses)


def penalties(use: Candidates) -> Tensor:
    """Return what is subtracted from each sense's logit for being offensive, sexual, obsolete or a name."""
    query = use.query
    is_uncased = query.has_context and query.context.islower()
    name = NAME_PENALTY_IN_UNCASED_TEXT if is_uncased else NAME_PENALTY * query.context[slice(*query.span)].islower()
    return _penalties(use.listing, name)


@lru_cache(KEPT_LISTINGS)
def _penalties(listing: Listing, name: float) -> Tensor:
    return torch.tensor(
        [
            DELICATE_PENALTY * is_delicate(sense) + OBSOLETE_PENALTY * is_obsolete(sense) + name * is_name(sense)
            for sense in listing.senses
        ]
    )


def agreement(use: Candidates, probabilities: Tensor) -> Tensor:
    """Return for each sense the probability of itself and of the senses that are like it."""
    return (_are_alike(use.listing) @ probabilities).clamp(max=1)


@lru_cache(KEPT_LISTINGS)
def _are_alike(listing: Listing) -> Tensor:
    sources = [sense.source for sense in listing.senses]
    numbers = torch.tensor(list(map(sources.index, sources)))
    half_alike = torch.where(numbers == numbers[:, None], HALF_ALIKE_IN_ONE_DICTIONARY, HALF_ALIKE)
    return (ALIKE_SLOPE * (listing.likeness - half_alike)).sigmoid().fill_diagonal_(1)


def clues_to_right(use: Candidates, probabilities: Tensor) -> dict[str, Tensor]:
    """Return the values for each sense that tell whether it is right, given that some listed one is."""
    return {
        "bias": torch.ones_like(probabilities),
        "probability": probabilities.logit(1e-3),
        "agreement": agreement(use, probabilities).logit(1e-3),
        "text cosine": use.cosines[:, 0],
    }


def _weighted_sum(values: Mapping[str, Tensor] | Mapping[str, float], weights: Weights) -> Tensor:
    first, *_ = columns = list(values.values())
    table = torch.stack(columns, 1) if isinstance(first, Tensor) else torch.tensor(columns)  # type: ignore[arg-type]
    return table @ torch.tensor([weights.get(name, 0.0) for name in values], dtype=table.dtype)
