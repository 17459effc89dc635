"""From a batch of queries to each one's candidate texts, best first, and how far to trust them.

The likeliest text is often generic, or one odd idea. A better definition shares words and meaning with the model's
other guesses, and is near the target word in the contextual encoder's space. A better usage has the target's sense.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NotRequired, TypedDict

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedModel, ProcessorMixin
from transformers.utils import ModelOutput

from .decoding import GUESS_LENGTHS, GuessLogitsProcessor, Rules, decode
from .generation import LikelihoodRecorder, settings_in_effect
from .inflections import ROOT_LETTERS, fold, tokens_of
from .portable import Settings
from .queries import Query, find_target, top_layer
from .word_table import MIN_KNOWN_WORDS, WordTable

# Rounded from a regression of ROUGE-L and Meaning on these measures, on validation rows.
WEIGHTS = {"shared words": 0.3, "shared meaning": 0.15, "target": 0.25, "likelihood": 0.2, "same sense": 0.4}
SENSE_WEIGHTS = WEIGHTS | {"target": 0.6}  # A sense encoder was trained to compare a target with a gloss.
FAULT_FACTOR = 0.8
LOW_CONFIDENCE = 0.5
MIN_SENTENCE_WORDS = 6
FUNCTION_WORDS = 300  # The first of a word table
GUESSING = {"num_beams": 1, "do_sample": False, "num_return_sequences": 1, "early_stopping": False, "length_penalty": 1}
_MAY_REPEAT = {"from", "into", "more", "someone", "something", "than", "that", "their", "which", "with"}

Measures = Mapping[str, float]


def agreement(texts: Sequence[str], embeds: Tensor | None, voters: int) -> dict[str, Tensor]:
    """What each of a row's texts shares with the last `voters` of them. `embeds` are their sentence embeddings."""
    others = F.normalize(1 - torch.eye(len(texts))[:, -voters:], p=1)  # No text votes for itself.
    bags = [Counter(re.findall(r"\w+", text.lower())) for text in texts]
    overlaps = [[2 * (a & b).total() / max(1, a.total() + b.total()) for b in bags[-voters:]] for a in bags]
    shared = {"shared words": (torch.tensor(overlaps) * others).sum(1)}
    return shared if embeds is None else shared | {"shared meaning": (embeds @ embeds[-voters:].T * others).sum(1)}


def weighted_mean(measures: Measures, weights: Measures = WEIGHTS) -> float:
    """From 0 to 1. A measure that a text lacks is left out."""
    total = sum(weights[name] * value for name, value in measures.items())
    return min(1.0, max(0.0, total / sum(weights[name] for name in measures)))


def count_faults(text: str, context: str, table: WordTable | None) -> int:
    """One for saying a word twice ("the sound of a sound"), and one for inventing a word."""
    words = [word for word in re.findall(r"[^\W\d_]{4,}", text.lower()) if word not in _MAY_REPEAT]
    stems = {word.removesuffix("s") for word in words}
    repeats = len(stems) < len(words)
    if table is None or len(table.words) < MIN_KNOWN_WORDS:
        return repeats
    return repeats + any(table.find(word) is None and word not in context.lower() for word in words)


class GeneratedText(TypedDict):
    """One of a pipeline's answers. A definition has a `confidence` if its model was calibrated.

    `unknown_word` is there, and true, if the model has never met the word, so that the text is only a guess.
    """

    generated_text: str
    score: float
    confidence: NotRequired[float]
    unknown_word: NotRequired[bool]


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float
    is_whole: bool = True  # It ended by itself, and was not cut off.
    measures: Measures = field(default_factory=dict)  # What consensus made its score of
    confidence: float | None = None
    unknown_word: bool = False

    @classmethod
    def of_result(cls, result: GeneratedText) -> "Candidate":
        confidence, is_unknown = result.get("confidence"), result.get("unknown_word", False)
        return cls(result["generated_text"], result["score"], confidence=confidence, unknown_word=is_unknown)

    def as_result(self) -> GeneratedText:
        result = GeneratedText(generated_text=self.text, score=self.score)
        if self.confidence is not None:
            result["confidence"] = self.confidence
        if self.unknown_word:
            result["unknown_word"] = True
        return result


Pools = list[list[Candidate]]


class Search:
    """Encodes the queries once, for any number of `generate()` calls. `fixed` goes to each of them."""

    def __init__(
        self, model: PreTrainedModel, processor: ProcessorMixin, queries: Sequence[Query], **fixed: str
    ) -> None:
        self.model, self.processor, self.queries, self.fixed = model, processor, queries, fixed
        self.task = fixed.get("task", "definition")
        headwords = processor.encode_headwords(queries, with_lemmas=self.task == "definition")
        inputs = processor.encode(queries, device=model.device) | headwords
        self.inputs = {name: tensor.to(model.device) for name, tensor in inputs.items()}

    def encode(self) -> ModelOutput:
        return self.model.get_encoder()(**self.inputs)

    @cached_property
    def _encoded(self) -> ModelOutput:
        return self.encode()

    def generate(self, copies: int = 1, **settings: Any) -> Pools:
        """Each query's texts with their likelihood. Beams come in the search's own order, best first."""
        chosen = settings_in_effect(self.model, settings)
        eos = self.model.config.eos_token_id
        recorder = LikelihoodRecorder(len(self.queries) * copies, eos)
        settings |= {"logits_processor": [recorder, *settings.get("logits_processor", ())]}
        with recorder.watch(self.model):
            sequences = self.model.generate(
                **_repeat(self.inputs, copies),
                encoder_outputs=_repeat(self._encoded, copies),
                **settings | self.fixed | {"return_dict_in_generate": False},
            )
        scores = recorder.scores(
            sequences, chosen.get("length_penalty", 1.0) if chosen.get("num_beams", 1) > 1 else 1.0
        )
        found = list(map(Candidate, self.texts(sequences), scores, sequences[:, 1:].eq(eos).any(1).tolist()))
        size = len(found) // len(self.queries)
        return [found[start : start + size] for start in range(0, len(found), size)]

    def with_guesses(self, guesses: int, **settings: Any) -> Pools:
        """What `generate` gives, and then so many guesses."""
        pools = self.generate(**settings)
        if not guesses:
            return pools
        limit = settings_in_effect(self.model, settings).get("max_new_tokens") or math.inf
        guessing = settings | GUESSING | {"max_new_tokens": min(limit, GUESS_LENGTHS[self.task])}
        guessing["logits_processor"] = [*settings.get("logits_processor", ()), GuessLogitsProcessor(guesses)]
        return list(map(list.__add__, pools, self.generate(guesses, **guessing)))

    def texts(self, sequences: Tensor | Sequence[Sequence[int]]) -> list[str]:
        return [text.strip() for text in self.processor.batch_decode(sequences, skip_special_tokens=True)]

    def by_consensus(self, pools: Pools, voters: int, constrain: bool = True) -> Pools:
        """The same texts with new scores, best first."""
        measured = self._of_definitions(pools, voters) if self.task == "definition" else self._of_usages(pools)
        weights = SENSE_WEIGHTS if getattr(self.processor.contextual_encoder, "is_carried", False) else WEIGHTS
        scored = []
        for query, pool, columns in zip(self.queries, pools, measured, strict=True):
            values, found = {name: column.tolist() for name, column in columns.items()}, []
            for i, candidate in enumerate(pool):
                measures = {"likelihood": candidate.score} | {name: column[i] for name, column in values.items()}
                score = weighted_mean(measures, weights) * self._factor(query, candidate.text, constrain)
                found.append(replace(candidate, score=score, measures=measures))
            scored.append(by_score(found))
        return scored

    def _of_definitions(self, pools: Pools, voters: int) -> list[dict[str, Tensor]]:
        texts, encoder = [[candidate.text for candidate in pool] for pool in pools], self.processor.contextual_encoder
        if encoder is None:
            return [agreement(own, None, voters) for own in texts]
        embeds = encoder.sentences(list(chain(*texts)), self.model.device).split(list(map(len, pools)))
        return [
            agreement(texts[row], embeds[row], voters)
            | ({"target": embeds[row] @ self._targets[row]} if query.word or query.sense is not None else {})
            for row, query in enumerate(self.queries)
        ]

    def _of_usages(self, pools: Pools) -> list[dict[str, Tensor]]:
        if (encoder := self.processor.contextual_encoder) is None:
            return [{} for _ in pools]
        uses = [(query.word, found.text) for query, pool in zip(self.queries, pools, strict=True) for found in pool]
        spans = [(word and find_target(word, text, self.processor.inflections)) or (0, 0) for word, text in uses]
        embeds = F.normalize(encoder([text for _, text in uses], spans, self.model.device)[:, -1])
        return [
            {"same sense": own @ self._targets[row]} if self.queries[row].has_context else {}
            for row, own in enumerate(embeds.split(list(map(len, pools))))
        ]

    @cached_property
    def _targets(self) -> Tensor:
        """The top layer of each target, at length 1. Most models have had it as an input."""
        if (layers := self.inputs.get("contextual_embeds")) is None:
            contexts, spans = [query.context for query in self.queries], [query.span for query in self.queries]
            layers = self.processor.contextual_encoder(contexts, spans, self.model.device)
        return F.normalize(top_layer(layers, self.queries))

    def _factor(self, query: Query, text: str, constrain: bool) -> float:
        """What is left of a text's score after its faults."""
        faults = count_faults(text, query.context, self.processor.word_table)
        if self.task == "usage":
            return FAULT_FACTOR ** (faults + 2 * (len(text.split()) < MIN_SENTENCE_WORDS))
        # The ban works on tokens, and so misses such spellings as "anti-Semitism", and unlisted plurals.
        is_circular = constrain and query.word and self.processor.inflections.restates(query.word, text)
        return 0.0 if is_circular else FAULT_FACTOR**faults


def search_plainly(searches: Sequence[Search], guesses: int, settings: Settings) -> list[Pools]:
    """What `with_guesses` gives for each search, where `is_plain` holds for the settings in effect."""
    model, task = searches[0].model, searches[0].task
    batches = ((search.encode(), Rules(model, task, search.inputs, settings)) for search in searches)
    rows, results, eos = iter(decode(model, task, batches, guesses)), [], model.config.eos_token_id
    for search in searches:
        own = [next(rows).results() for _ in search.queries]
        texts = iter(search.texts([ids for row in own for ids, _ in row]))
        results.append([[Candidate(next(texts), score, ids[-1] == eos) for ids, score in row] for row in own])
    return results


def echoes(query: Query, definition: str, processor: ProcessorMixin) -> list[str]:
    """The first tokens of the words by which a definition restates its word, or misspells it to get round the ban."""
    alike = [word for word in tokens_of(definition) if word[:ROOT_LETTERS] == fold(query.word)[:ROOT_LETTERS]]
    is_misspelt = any(processor.word_table.find(word) is None for word in alike)
    if not (alike and (is_misspelt or processor.inflections.restates(query.word, definition))):
        return []
    return [text.strip() for text in processor.batch_decode([ids[:1] for ids in processor.tokenize(alike)])]


def clues(query: Query, found: Candidate, processor: ProcessorMixin) -> dict[str, float]:
    """What tells whether a definition is right. A word table lists its words by frequency."""
    table, inflections = processor.word_table, processor.inflections
    words = query.word.replace("-", " ").split() if table.find(query.word) is None else [query.word]
    rows, size = [table.find(word) for word in words], len(table.words)
    rarity = math.log1p(max(size if row is None else row for row in rows)) / math.log1p(size)
    around = tokens_of(f"{query.context[: query.span[0]]} {query.context[query.span[1] :]}")
    bareness = 0.5 ** sum(table.index.get(token, size) >= FUNCTION_WORDS for token in around)
    return {
        "likelihood": found.score,
        **found.measures,
        "bias": 1.0,
        "length": math.log1p(len(found.text.split())),
        "rarity": rarity,
        "unknown": float(any(row is None and not inflections.knows(w) for w, row in zip(words, rows, strict=True))),
        "bare context": bareness,
        "bare context, rare word": bareness * rarity,  # A rare word has few senses to choose from.
        "circular": float(inflections.restates(query.word, found.text)),
    }


def with_confidence(query: Query, found: Candidate, processor: ProcessorMixin, weights: Measures) -> Candidate:
    logit = sum(weights.get(name, 0) * value for name, value in clues(query, found, processor).items())
    return replace(found, confidence=1 / (1 + math.exp(-logit)))


def best_distinct(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """The first `count` distinct ones, by their score. Flawed ones count only if all are."""
    whole = [c for c in candidates if c.is_whole and len(c.text.splitlines()) == 1]
    sound = [c for c in whole if c.text.count("(") == c.text.count(")")]
    return by_score(distinct(sound or candidates)[:count])


def distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Without those that repeat an earlier one but for case and punctuation."""
    first: dict[str, Candidate] = {}
    for candidate in candidates:
        first.setdefault(" ".join(re.findall(r"\w+", candidate.text.lower())), candidate)
    return list(first.values())


def by_score(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _repeat(tensors: dict[str, Tensor], copies: int) -> dict[str, Tensor]:
    """A new dict even for one copy, since `generate()` expands its entries for the beams."""
    batched = {name: tensor for name, tensor in tensors.items() if isinstance(tensor, Tensor)}
    return type(tensors)(**{name: tensor.repeat_interleave(copies, 0) for name, tensor in batched.items()})
