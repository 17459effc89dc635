"""How often look-up chooses the right WordNet sense, how well it knows that, and the weights that it ranks by."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from semgen_hf.data.bootstrap import Score, Scores, mean_with_interval
from semgen_hf.data.corpora.tagged_words import TaggedWord, example_words, semcor_words
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.lookup.dictionary import Sense, wordnet_senses
from semgen_hf.lookup.ranking import MIN_FITTING_COSINE, WEIGHTS, evidence, probabilities
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import locate
from semgen_hf.senses.concordance import WINDOW

from .encoder_files import Match

BINS = 10
FALSE_ALARMS = 0.1  # The share of words with a right sense that are said to have none
GIVEN = ("Lemma and part of speech", "Lemma", "The word as it stands")


@dataclass(frozen=True)
class Choice:
    word: TaggedWord
    asked: str  # Its lemma, or its form
    senses: list[Sense]
    cosines: Tensor

    @property
    def gloss_cosines(self) -> Tensor:
        return self.cosines[:, 0]

    @property
    def is_right(self) -> Tensor:
        return torch.tensor([sense.id in self.word.keys for sense in self.senses], dtype=torch.bool)

    @property
    def unrelated(self) -> Tensor:
        """The cosines that would be left in a dictionary without any sense of the right one's lexicographer file."""
        files = {sense.lexicographer_file for sense in self.senses if sense.id in self.word.keys}
        return self.gloss_cosines[[sense.lexicographer_file not in files for sense in self.senses]]


def choices_for(finder: SenseFinder, words: Sequence[TaggedWord], given: str = GIVEN[0]) -> list[Choice]:
    queries = [
        finder.query({"word": None if given == GIVEN[2] else word.lemma, "context": word.context, "span": word.span})
        for word in words
    ]
    found = finder.candidates(queries, [word.pos if given == GIVEN[0] else None for word in words])
    return [Choice(word, query.word, *own) for word, query, own in zip(words, queries, found, strict=True)]


def without_counts_of(words: Sequence[TaggedWord], senses: Sequence[Sense]) -> list[Sense]:
    """WordNet counts all SemCor and lists senses by those counts, so both tell the answers of held-out documents."""
    counts = Counter(key for word in words for key in word.keys)
    senses = [replace(sense, count=max(0, sense.count - counts[sense.id])) for sense in senses]
    entries = defaultdict(list)
    ranks: dict[str, int] = {}
    for sense in senses:
        entries[sense.word.lower(), sense.pos].append(sense)
    for entry in entries.values():
        if any(counts[sense.id] for sense in entry):
            entry.sort(key=lambda sense: (-sense.count, zlib.crc32(sense.id.encode())))  # Ties, blind to the old order
            ranks |= {sense.id: rank for rank, sense in enumerate(entry, 1)}
    return [replace(sense, rank=ranks.get(sense.id, sense.rank)) for sense in senses]


def lookup_scores(choices: Sequence[Choice]) -> Scores:
    """In percent. A word that is not found counts as wrong, so F1 is the accuracy. Sentences are resampled."""
    rows = np.zeros((len(choices), 4))
    for row, choice in zip(rows, choices, strict=True):
        if choice.senses:
            confidence, best = probabilities(choice.asked, choice.senses, choice.cosines).max(0)
            first = choice.senses.index(_first(choice.senses))
            row[:] = confidence, *choice.is_right[[int(best), first, int(choice.gloss_cosines.argmax())]]
    (confidences, hits, firsts, nearest), sentences = rows.T, [choice.word.context for choice in choices]
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    return {
        "F1": mean_with_interval((100 * hits).tolist(), sentences),
        "First sense": _percent(firsts),
        "Encoder alone": _percent(nearest),
        "Calibration error": Score(value=100 * np.abs(np.bincount(bins, confidences - hits)).sum() / len(hits)),
        "Surest half": _percent(hits[np.argsort(-confidences, kind="stable")[: (len(hits) + 1) // 2]]),
    }


def fits_scores(choices: Sequence[Choice]) -> Scores:
    """How often `fits` is false with the whole dictionary, and with only unrelated senses left."""
    listed = [choice.gloss_cosines for choice in choices if choice.senses]
    unlisted = [own for choice in choices if len(own := choice.unrelated)]
    return {
        name: _percent(np.array([own.max() < MIN_FITTING_COSINE for own in cosines]))
        for name, cosines in (("No fit, sense listed", listed), ("No fit, sense removed", unlisted))
        if cosines
    }


def fit_ranking(choices: Sequence[Choice]) -> dict[str, list[float] | float]:
    """The weights under which the right senses are likeliest, and the cosine below which few of them lie."""
    choices = [choice for choice in choices if choice.is_right.any()]
    features = pad_sequence([evidence(own.asked, own.senses, own.cosines) for own in choices], True).double()
    is_right = pad_sequence([own.is_right for own in choices], batch_first=True)
    is_padding = torch.arange(features.shape[1]) >= torch.tensor([[len(own.senses)] for own in choices])

    def loss(weights: np.ndarray) -> float:
        logs = (features @ torch.tensor(weights)).masked_fill(is_padding, -torch.inf).log_softmax(1)
        return -logs.masked_fill(~is_right, -torch.inf).logsumexp(1).mean().item()

    best = torch.stack([choice.gloss_cosines.max() for choice in choices])
    return {
        "WEIGHTS": minimize(loss, WEIGHTS).x.round(2).tolist(),
        "MIN_FITTING_COSINE": round(best.quantile(FALSE_ALARMS).item(), 3),
    }


def held_out_accuracies(match: Match, wordnet: WordNet, semcor: str, split: str) -> dict[str, dict[str, float]]:
    """On the words with several senses in WordNet's examples and SemCor's documents of a split, given their lemmas."""
    running_text, by_lemma = semcor_words(wordnet, semcor, split), defaultdict(list)
    for sense in without_counts_of(running_text, wordnet_senses(wordnet)):
        by_lemma[sense.word.lower()].append(sense)
    results = {}
    for name, part in {"wordnet": example_words(wordnet, split), "semcor": running_text}.items():
        if not (words := [word for word in part if len(by_lemma[word.lemma]) > 1]):
            continue
        listed, hits = [by_lemma[word.lemma] for word in words], defaultdict(list)
        queries = [locate(word.lemma, word.context, word.span, Inflections(), WINDOW) for word in words]
        for word, senses, scores in zip(words, listed, match(queries, listed), strict=True):
            for told, pos in (("", None), (", given the part of speech", word.pos)):
                kept = {sense: score for sense, score in zip(senses, scores, strict=True) if sense.may_be(pos)}
                hits[f"matcher{told}"].append(float(max(kept, key=kept.__getitem__).id in word.keys))
                hits[f"first sense{told}"].append(float(_first(kept).id in word.keys))
                hits[f"chance{told}"].append(1 / len(kept))
        results[name] = {"rows": len(words)} | {title: round(100 * fmean(own), 1) for title, own in hits.items()}
    return results


def _first(senses: Iterable[Sense]) -> Sense:
    """WordNet's first, and of several parts of speech the most frequent."""
    return min(senses, key=lambda sense: (sense.rank, -sense.count))


def _percent(values: np.ndarray) -> Score:
    return Score(value=100 * float(values.mean()))
