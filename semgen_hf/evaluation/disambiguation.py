"""How often look-up chooses the right WordNet sense, and how well it knows that."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from semgen_hf.concordance.lines import WINDOW
from semgen_hf.data.bootstrap import Score, Scores, mean_with_interval
from semgen_hf.data.corpora.tagged_words import TaggedWord, example_words, semcor_words
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.dictionaries.wordnet import wordnet_senses
from semgen_hf.lookup.candidates import Candidates
from semgen_hf.lookup.judge import Judge, Verdict
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import locate

from .encoder_files import Match

BINS = 10
GIVEN = ("Lemma and part of speech", "Lemma", "The word as it stands")


@dataclass(frozen=True)
class Choice:
    """A word that people tagged, and our verdict on its senses."""

    word: TaggedWord
    verdict: Verdict

    @property
    def is_right(self) -> Tensor:
        """Return for each candidate sense whether it is a tagged one."""
        return torch.tensor([sense.id in self.word.keys for sense in self.verdict.candidates.senses], dtype=torch.bool)

    @property
    def unrelated(self) -> Candidates:
        """Return the candidates without any sense that shares a lexicographer file with a right one."""
        use = self.verdict.candidates
        files = {sense.lexicographer_file for sense in use.senses if sense.id in self.word.keys}
        kept = [place for place, sense in enumerate(use.senses) if sense.lexicographer_file not in files]
        return use.only(kept)


def choices_for(finder: SenseFinder, words: Sequence[TaggedWord], given: str = GIVEN[0]) -> list[Choice]:
    """Look each word up, and return the choices. `given`, one of `GIVEN`, says what look-up is told of the word."""
    queries = [
        finder.query({"word": None if given == GIVEN[2] else word.lemma, "context": word.context, "span": word.span})
        for word in words
    ]
    verdicts = finder.verdicts(queries, [word.pos if given == GIVEN[0] else None for word in words])
    return list(map(Choice, words, verdicts))


def without_counts_of(words: Sequence[TaggedWord], senses: Sequence[Sense]) -> list[Sense]:
    """Return the senses with these tagged words taken out of their counts, and ranked again.

    WordNet counts all of SemCor and orders senses by those counts, so both the counts and the order would give away the
    answers of held-out documents.
    """
    counts = Counter(key for word in words for key in word.keys)
    senses = [replace(sense, count=max(0, (sense.count or 0) - counts[sense.id])) for sense in senses]
    entries = defaultdict(list)
    ranks: dict[str, int] = {}
    for sense in senses:
        entries[sense.word.lower(), sense.pos].append(sense)
    for entry in entries.values():
        if any(counts[sense.id] for sense in entry):
            # A hash breaks ties, so that the old order cannot show through.
            entry.sort(key=lambda sense: (-(sense.count or 0), zlib.crc32(sense.id.encode())))
            ranks |= {sense.id: rank for rank, sense in enumerate(entry, 1)}
    return [replace(sense, rank=ranks.get(sense.id, sense.rank)) for sense in senses]


def lookup_scores(choices: Sequence[Choice]) -> Scores:
    """Return the accuracy of look-up and of two controls, and how well its confidence is calibrated, in percent.

    A word that is not found counts as wrong, so F1 is the accuracy. Its interval comes from resampling sentences.
    """
    rows = np.zeros((len(choices), 4))
    for row, choice in zip(rows, choices, strict=True):
        if senses := (use := choice.verdict.candidates).senses:
            confidence, best = choice.verdict.probabilities.max(0)
            first, nearest_sense = senses.index(_first(senses)), int(use.cosines[:, 0].argmax())
            row[:] = confidence, *choice.is_right[[int(best), first, nearest_sense]]
    confidences, hits, firsts, nearest = rows.T
    sentences = [choice.word.context for choice in choices]
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    return {
        "F1": mean_with_interval((100 * hits).tolist(), sentences),
        "First sense": _percent(firsts),
        "Encoder alone": _percent(nearest),
        "Calibration error": Score(value=100 * np.abs(np.bincount(bins, confidences - hits)).sum() / len(hits)),
        "Surest half": _percent(hits[np.argsort(-confidences, kind="stable")[: (len(hits) + 1) // 2]]),
    }


def fits_scores(choices: Sequence[Choice], judge: Judge) -> Scores:
    """Return how often `fits` is false with the whole dictionary, and with only unrelated senses left."""
    listed = [choice.verdict for choice in choices if choice.verdict.candidates.senses]
    unlisted = judge([unrelated for choice in choices if (unrelated := choice.unrelated).senses])
    return {
        name: _percent(np.array([not verdict.fits for verdict in verdicts]))
        for name, verdicts in (("No fit, sense listed", listed), ("No fit, sense removed", unlisted))
        if verdicts
    }


def held_out_accuracies(match: Match, wordnet: WordNet, semcor: str, split: str) -> dict[str, dict[str, float]]:
    """Return the accuracy of a matcher, of the first sense and of chance, given each word's lemma.

    The words are those with several senses in a split of WordNet's examples and of SemCor's documents.
    """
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
        results[name] = {"rows": len(words)} | {title: round(100 * fmean(values), 1) for title, values in hits.items()}
    return results


def _first(senses: Iterable[Sense]) -> Sense:
    """Return WordNet's first sense. Among the first senses of several parts of speech, take the most frequent."""
    return min(senses, key=lambda sense: (sense.rank, -(sense.count or 0)))


def _percent(values: np.ndarray) -> Score:
    return Score(value=100 * float(values.mean()))
