"""The judge that needs only the sense encoder: it weighs each sense's cosines against how common that sense is."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log, log1p

import torch
from torch import Tensor

from semgen_hf.dictionaries.labels import is_reflexive, is_unusual
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.language.clauses import Grammar
from semgen_hf.language.frequencies import zipf
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.language.phrases import PREPOSITIONS, is_before_object
from semgen_hf.modeling.configuration_senses import SenseEncoderConfig

from .candidates import Candidates
from .judge import Evidence, Verdict
from .listing import KEPT_LISTINGS, Listing
from .weighing import Calibration, penalties, probabilities_of, weigh

CALIBRATE = "python -m semgen_hf.recipes.calibrate_encoder FOLDER"
MIDDLING_ZIPF = 4.0
NEARLY_SURE = 3.0  # As a logit


@dataclass(frozen=True)
class EncoderJudge:
    """A judge that ranks senses by a weighted sum of their cosines and priors."""

    calibration: Calibration

    @classmethod
    def of(cls, config: SenseEncoderConfig) -> "EncoderJudge":
        """Return the judge that was saved with an encoder, or else warn and rank as the encoder's training did."""
        if config.calibration:
            return cls(Calibration(**config.calibration))
        message = "The sense encoder is not calibrated, so its probabilities are rough and every word seems to fit."
        warnings.warn(f"{message} Run: {CALIBRATE}", stacklevel=2)
        return cls.uncalibrated(config)

    @classmethod
    def uncalibrated(cls, config: SenseEncoderConfig) -> "EncoderJudge":
        weights, listed = {"text cosine": config.sharpness, "log count": 0.5}, {"bias": NEARLY_SURE}
        return cls(Calibration(weights, listed, listed, {"agreement": 1.0}))

    def __call__(self, uses: Sequence[Candidates]) -> list[Verdict]:
        return [weigh(use, evidence_of(use), self.calibration) for use in uses]

    def probabilities(self, use: Candidates) -> Tensor:
        """Return only the probabilities of the use's verdict, in a fraction of its time."""
        return probabilities_of(use, _of_senses(use), self.calibration) if use.senses else torch.zeros(0)


def evidence_of(use: Candidates) -> Evidence:
    """Return what the encoder and the dictionaries say for and against each sense."""
    if not use.senses:
        return Evidence({}, {})
    best_text, best_example = use.cosines.amax(0).tolist()
    of_use = {
        "bias": 1.0,
        "best text cosine": best_text,
        "best example cosine": best_example,
        "log senses": log(len(use.senses)),
        "frequency": use.zipf,
        "several dictionaries": float(use.listing.is_stacked),
        "only the user's": float(all(sense.is_preferred for sense in use.senses)),
        "caution": penalties(use).min().item(),
    }
    # The encoder knows rare words poorly, and a frequent word has more senses that a glossary may lack.
    for name in ("best text cosine", "only the user's"):
        of_use[f"{name}, frequent word"] = of_use[name] * (use.zipf - MIDDLING_ZIPF)
    return Evidence(_of_senses(use), of_use | (_phrase_clues(use) if use.has_several_words else {}))


def _of_senses(use: Candidates) -> dict[str, Tensor]:
    values = dict(zip(("text cosine", "example cosine"), use.cosines.T, strict=True))
    values |= _priors(use.listing, use.query.word, use.grammar)
    # A count says more of a frequent word.
    return values | {"log count, frequent word": values["log count"] * (use.zipf - MIDDLING_ZIPF)}


def _phrase_clues(use: Candidates) -> dict[str, float]:
    """Return what the phrase's shape says of whether its words have met by chance, as in "lay in a manger"."""
    words, (start, end) = use.query.word.split(), use.query.span
    has_object = is_before_object(use.query.context, use.query.span)
    return {
        "log words": log(len(words)),
        "words between": float(len(use.query.context[start:end].split()) > len(words)),
        "ends with a preposition": float(words[-1] in PREPOSITIONS),
        "preposition with an object": float(has_object),
        "in or on with an object": float(has_object and words[-1] in ("in", "on")),
    }


def _grammar_clues(sense: Sense, grammar: Grammar | None) -> dict[str, float]:
    """Return whether the words around the use suit the sense. The encoder was trained on English, which lacks these."""
    if grammar is None:
        return {}
    is_verb, is_noun = (universal_tag(sense.pos) == tag for tag in ("VERB", "NOUN"))
    return {
        "verb": float(is_verb),
        "verb after an article": float(is_verb and grammar.follows_article),
        "verb after a pronoun": float(is_verb and grammar.follows_pronoun),
        "frequency of its word": zipf(sense.word, sense.language),
        "adjective": float(universal_tag(sense.pos) == "ADJ"),
        "noun after an article": float(is_noun and grammar.follows_article),
        "reflexive with its pronoun": float(is_reflexive(sense) and grammar.has_reflexive_pronoun),
        "reflexive without its pronoun": float(is_reflexive(sense) and not grammar.has_reflexive_pronoun),
    }


@lru_cache(KEPT_LISTINGS)
def _priors(listing: Listing, word: str, grammar: Grammar | None) -> dict[str, Tensor]:
    rows = [_priors_of(sense, word) | _grammar_clues(sense, grammar) for sense in listing.senses]
    return dict(zip(rows[0], torch.tensor([list(row.values()) for row in rows]).T, strict=True))


def _priors_of(sense: Sense, word: str) -> dict[str, float]:
    """Return what speaks for a sense whatever the context. Only WordNet has counts."""
    is_counted = sense.count is not None
    log_rank = 0.0 if sense.is_preferred else log(max(1, sense.rank))  # A user's senses may be in any order.
    return {
        "log count": log1p(sense.count or 0),
        "log rank": log_rank * is_counted,
        "uncounted": float(not is_counted),
        "log rank, uncounted": log_rank * (not is_counted),
        "has examples, uncounted": float(bool(sense.examples) and not is_counted),
        "is headword": float(sense.is_of(word)),
        "is variant": float(sense.is_variant and not sense.is_preferred),
        "is unusual": float(is_unusual(sense)),
    }
