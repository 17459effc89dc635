"""Fitting what look-up needs to know of a sense encoder, and saving that with the encoder."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch.nn.utils.rnn import pad_sequence

from semgen_hf.data.corpora.tagged_words import TaggedWord, example_words, semcor_words
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.hub.config_file import update_config
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.dictionary import wordnet_senses
from semgen_hf.lookup.encoder_judge import EVIDENCE, EncoderJudge, evidence
from semgen_hf.lookup.sense_finder import SenseFinder

from .disambiguation import GIVEN, Choice, choices_for, without_counts_of

FALSE_ALARMS = 0.1  # This share of the words whose sense is listed are said to have none that fits.
# A word that needs a gloss is less often in its usual sense. This was chosen on SemCor's validation documents and on
# Oxford's training rows.
PRIOR_FOR_HARD_WORDS = 0.4


def calibrate_encoder(folder: str | os.PathLike, wordnet: WordNet, semcor: str | None = None) -> EncoderJudge | None:
    """Fit a judge for the encoder in a folder, and save it there. Return None if no word can be used for that.

    The words are those of SemCor's validation documents, or else WordNet's validation examples.
    """
    if semcor:
        words = semcor_words(wordnet, semcor, "validation")
        senses = without_counts_of(words, wordnet_senses(wordnet))
    else:
        words = example_words(wordnet, "validation")
        # A held-out example must not be evidence for its own sense. All other examples stay.
        held_out = {word.context for word in words}
        senses = [
            replace(sense, examples=tuple(text for text in sense.examples if text not in held_out))
            for sense in wordnet_senses(wordnet)
        ]
    encoder = SenseEncoder.load(folder, "onnx")
    start = EncoderJudge.uncalibrated(encoder.model.config)
    if judge := fitted_judge(SenseFinder(senses, encoder, start), words):
        update_config(folder, calibration=asdict(judge))
    return judge


def fitted_judge(finder: SenseFinder, words: Sequence[TaggedWord]) -> EncoderJudge | None:
    """Return the judge that suits these words, or None if no right sense of any is listed."""
    choices = [choice for given in GIVEN for choice in choices_for(finder, words, given) if choice.is_right.any()]
    if not choices:
        return None
    best_cosines = torch.stack([choice.verdict.candidates.cosines[:, 0].max() for choice in choices])
    start = EncoderJudge.uncalibrated(finder.encoder.model.config).weights
    return EncoderJudge(
        fit_weights(choices, start), round(best_cosines.quantile(FALSE_ALARMS).item(), 3), PRIOR_FOR_HARD_WORDS
    )


def fit_weights(choices: Sequence[Choice], start: dict[str, float]) -> dict[str, float]:
    """Return the weights under which the right senses are likeliest."""
    rows = [evidence(choice.verdict.candidates) for choice in choices]
    features = pad_sequence(rows, batch_first=True).double()
    is_right = pad_sequence([choice.is_right for choice in choices], batch_first=True)
    is_padding = torch.arange(features.shape[1]) >= torch.tensor([[len(use_rows)] for use_rows in rows])

    def loss(weights: np.ndarray) -> float:
        logs = (features @ torch.tensor(weights)).masked_fill(is_padding, -torch.inf).log_softmax(1)
        return -logs.masked_fill(~is_right, -torch.inf).logsumexp(1).mean().item()

    fitted = minimize(loss, [start[name] for name in EVIDENCE]).x
    return dict(zip(EVIDENCE, fitted.round(2).tolist(), strict=True))
