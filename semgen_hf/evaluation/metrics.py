"""Metrics of generated text that need no model and no network."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from statistics import fmean
from types import SimpleNamespace
from typing import Any

import datasets
import evaluate
import regex
from rouge_score.rouge_scorer import RougeScorer

from semgen_hf.modeling.inflections import UNSPACED, Inflections, fold

# A letter keeps its vowel signs and accents. In a script without spaces, each letter counts as a word.
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
_WORD = regex.compile(rf"(?V1){UNSPACED}\p{{M}}*|{_LETTER}+")
_WORD_OR_MARK = regex.compile(rf"(?V1){UNSPACED}\p{{M}}*|[{_LETTER}_]+(?:-[{_LETTER}_]+)*|\S")


def _words_and_marks(text: str) -> list[str]:
    return _WORD_OR_MARK.findall(fold(text))


def words_of(text: str) -> list[str]:
    """Return the words of a text, case-folded and without punctuation."""
    return _WORD.findall(fold(text))


def _as_list(references: object) -> object:
    return [references] if isinstance(references, str) else references


class TextMetric(evaluate.Metric):
    """A metric over columns of text, kept in memory."""

    columns: tuple[str, ...] = ("predictions", "references")

    def __init__(self, **kwargs: Any) -> None:
        # evaluate.load() passes its own default, with which two metrics of a kind would wait for each other's file.
        super().__init__(**kwargs | {"keep_in_memory": kwargs.get("num_process", 1) == 1})

    def add_batch(self, **columns: Any) -> None:
        """Add rows. A lone reference becomes a list, since `evaluate` forces all into the first row's shape."""
        if (references := columns.get("references")) is not None:
            columns["references"] = list(map(_as_list, references))
        super().add_batch(**columns)

    def add(self, **cells: Any) -> None:
        """Add one row."""
        super().add(**{name: _as_list(cell) if name.startswith("reference") else cell for name, cell in cells.items()})

    def _info(self) -> evaluate.MetricInfo:
        features = {name: datasets.Value("string") for name in self.columns}
        shapes = [features]
        if "references" in features:  # A row has one reference, or a list of them.
            shapes = [features | {"references": datasets.List(datasets.Value("string"))}, features]
        description, kinds = (self.__doc__ or "").partition("\n")[0], list(map(datasets.Features, shapes))
        return evaluate.MetricInfo(description=description, citation="", features=kinds if kinds[1:] else kinds[0])


class RowMetric(TextMetric):
    """A metric that scores each row, and gives the mean under `key`, or each row's score with `per_row=True`.

    A row with several references gets its score against the best of them, as in Noraset et al. 2017.
    """

    key: str

    def _compute(self, per_row: bool = False, **columns: Sequence) -> dict[str, float | list[float]]:
        rows = [
            dict(zip(self.columns, row, strict=True))
            for row in zip(*map(columns.__getitem__, self.columns), strict=True)
        ]
        variants = list(map(_with_each_reference, rows))
        flat = iter(self._score_rows(*([row[name] for each in variants for row in each] for name in self.columns)))
        scores = [max(islice(flat, len(each))) for each in variants]
        return {self.key: scores if per_row else fmean(scores)}

    def _score_rows(self, *columns: list[str]) -> list[float]:
        return [float(self._score(*row)) for row in zip(*columns, strict=True)]

    def _score(self, *row: Any) -> float:
        raise NotImplementedError


def _with_each_reference(row: dict[str, Any]) -> list[dict[str, str]]:
    if not isinstance(references := row.get("references"), list):
        return [row]
    if not (references := [reference for reference in references if reference is not None]):
        raise ValueError(f"The prediction {row['predictions']!r} has no reference. Give it at least one.")
    return [row | {"references": reference} for reference in references]


def _ngrams(tokens: list[str], n: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(tokens[start : start + n]) for start in range(len(tokens) - n + 1))


class SentenceBleu(RowMetric):
    """Moses `sentence-bleu`, from 0 to 100: one is added to the counts of every n-gram order, up to four.

    Args:
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> SentenceBleu().compute(predictions=["a small dog"], references=["A small dog"])
        {'bleu': 100.0}
    """

    key = "bleu"

    def _score(self, prediction: str, reference: str) -> float:
        if not words_of(prediction):  # Smoothing would reward a lone full stop.
            return 0.0
        output, target = _words_and_marks(prediction), _words_and_marks(reference)
        pairs = [(_ngrams(output, n), _ngrams(target, n)) for n in range(1, 5)]
        precision = fmean(math.log(((ours & theirs).total() + 1) / (ours.total() + 1)) for ours, theirs in pairs)
        return 100 * math.exp(precision + min(0, 1 - len(target) / len(output)))


class RougeL(RowMetric):
    """The F-measure of `rouge_score`'s ROUGE-L without stemming, from 0 to 100.

    Args:
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> RougeL().compute(predictions=["a small dog"], references=["a dog"])
        {'rouge_l': 80.0}
    """

    key = "rouge_l"
    _scorer = RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=words_of))

    def _score(self, prediction: str, reference: str) -> float:
        return 100 * self._scorer.score(reference, prediction)["rougeL"].fmeasure


class PaperRougeL(RowMetric):
    """ROUGE-L of the `rouge` package, which the paper used. It counts commas, and a repeated word only once."""

    key = "rouge_package"

    def _score(self, prediction: str, reference: str) -> float:
        from rouge import Rouge

        if not (words_of(prediction) and words_of(reference)):  # The package would raise.
            return 0.0
        texts = (" ".join(_words_and_marks(text)) for text in (prediction, reference))
        return 100 * Rouge(["rouge-l"]).get_scores(*texts)[0]["rouge-l"]["f"]


class ContainsHeadword(RowMetric):
    """The percentage of texts with a form of their word: a fault in a definition, a must in a usage.

    Args:
        inflections: Each lemma's forms, such as a processor's. By default only regular ones are found.
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> ContainsHeadword().compute(predictions=["two owls", "a bird"], words=["owl", "owl"])
        {'contains_headword': 50.0}
    """

    key = "contains_headword"
    columns = ("predictions", "words")

    def __init__(self, inflections: Inflections | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.inflections = inflections or Inflections()

    def _score(self, prediction: str, word: str) -> float:
        return 100 * (self.inflections.find(word, prediction) is not None)


class Restates(ContainsHeadword):
    """The percentage of definitions with their word or its lemma, or with nothing but a derivation of it."""

    key = "restates"

    def _score(self, prediction: str, word: str) -> float:
        return 100 * self.inflections.restates(word, prediction)


class CopiesContext(RowMetric):
    """The percentage of texts that are their context, or that take half of their word triples from it.

    Args:
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> CopiesContext().compute(predictions=["an owl hooted"], contexts=["Then an owl hooted."])
        {'copies_context': 100.0}
    """

    key = "copies_context"
    columns = ("predictions", "contexts")

    def _score(self, prediction: str, context: str) -> float:
        output, source = words_of(prediction), words_of(context)
        triples = _ngrams(output, 3)
        if not triples:
            return 100 * (bool(output) and output == source)
        return 100 * (2 * (triples & _ngrams(source, 3)).total() >= triples.total())


class Loops(RowMetric):
    """The percentage of texts that repeat a word triple, or say a word or a pair twice running.

    Args:
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> Loops().compute(predictions=["a very very big dog", "a big dog"])
        {'loops': 50.0}
    """

    key = "loops"
    columns = ("predictions",)

    def _score(self, prediction: str) -> float:
        tokens = words_of(prediction)
        stutters = any(tokens[i : i + n] == tokens[i + n : i + 2 * n] for n in (1, 2) for i in range(len(tokens)))
        return 100 * (stutters or any(count > 1 for count in _ngrams(tokens, 3).values()))


class DistinctBigrams(TextMetric):
    """The percentage of all the texts' word pairs that are distinct. It falls as the texts grow in number.

    Args:
        **kwargs: Those of `evaluate.Metric`.

    Example:
        >>> DistinctBigrams().compute(predictions=["a big dog", "a big cat"])
        {'distinct_bigrams': 75.0}
    """

    columns = ("predictions",)

    def _compute(self, predictions: Sequence[str], **others: Sequence[str]) -> dict[str, float]:
        bigrams = [bigram for text in predictions for bigram in _ngrams(words_of(text), 2).elements()]
        return {"distinct_bigrams": 100 * len(set(bigrams)) / max(1, len(bigrams))}
