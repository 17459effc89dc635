"""The judge that needs only the sense encoder: it weighs each sense's cosines against how common that sense is."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from math import log, log1p

import torch
from torch import Tensor

from semgen_hf.modeling.configuration_senses import SenseEncoderConfig

from .candidates import Candidates
from .judge import Verdict

COSINES = ("text cosine", "example cosine")
PRIORS = ("log count", "log rank", "is headword")
EVIDENCE = (*COSINES, *PRIORS)  # The columns of `evidence`
CALIBRATE = "python -m semgen_hf.recipes.calibrate_encoder FOLDER"


@dataclass(frozen=True)
class EncoderJudge:
    """A judge that ranks senses by a weighted sum of their cosines and priors.

    Its fields are saved as the `calibration` in the encoder's config, since they hold for that encoder alone.

    Args:
        weights: The weight of each kind of `EVIDENCE` in a sense's logit.
        min_fitting_cosine: Nothing fits a use whose cosine with every sense text is below this.
        prior_for_hard_words: The share of their weight that the `PRIORS` keep for a word that needs a gloss.
    """

    weights: dict[str, float]
    min_fitting_cosine: float = -1.0
    prior_for_hard_words: float = 1.0

    @classmethod
    def of(cls, config: SenseEncoderConfig) -> "EncoderJudge":
        """Return the judge that was saved with an encoder, or else warn and rank as the encoder's training did."""
        if config.calibration:
            return cls(**config.calibration)
        message = "The sense encoder is not calibrated, so its probabilities are rough and every word seems to fit."
        warnings.warn(f"{message} Run: {CALIBRATE}", stacklevel=2)
        return cls.uncalibrated(config)

    @classmethod
    def uncalibrated(cls, config: SenseEncoderConfig) -> "EncoderJudge":
        return cls(dict.fromkeys(EVIDENCE, 0.0) | {"text cosine": config.sharpness, "log count": 1.0})

    def __call__(self, uses: Sequence[Candidates]) -> list[Verdict]:
        weights = torch.tensor([self.weights[name] for name in EVIDENCE])
        for_hard_words = weights * torch.tensor([1.0] * len(COSINES) + [self.prior_for_hard_words] * len(PRIORS))
        return [
            Verdict(use, (rows @ weights).softmax(0), (rows @ for_hard_words).softmax(0), self._fits(use))
            for use, rows in zip(uses, map(evidence, uses), strict=True)
        ]

    def _fits(self, use: Candidates) -> bool:
        """Return whether the senses have the use's part of speech and, given a context, one is near enough."""
        if not (use.senses and use.senses[0].may_be(use.pos)):
            return False
        return not use.query.has_context or use.cosines[:, 0].max().item() >= self.min_fitting_cosine


def evidence(use: Candidates) -> Tensor:
    """Return a matrix with a row for each sense, and a column for each kind of `EVIDENCE`.

    The cosines of several uses of one sense are scaled up, so that together they count for more against its rarity.
    """
    priors = [(log1p(sense.count), log(sense.rank), sense.is_of(use.query.word)) for sense in use.senses]
    return torch.column_stack([use.uses**0.5 * use.cosines, torch.tensor(priors).view(-1, len(PRIORS))])
