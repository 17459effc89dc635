"""Multiple-choice questions for the judge, in which the wrong answers are those that the sense encoder likes best."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import log1p
from typing import TypedDict

import torch
from torch import Tensor
from tqdm.auto import tqdm

from semgen_hf.data.corpora.masc import read_masc
from semgen_hf.data.corpora.open_data import OpenData, split_of
from semgen_hf.data.corpora.semcor import read_semcor
from semgen_hf.data.corpora.sense_uses import sense_text
from semgen_hf.data.corpora.tagged_words import TaggedWord, semcor_words
from semgen_hf.data.corpora.wiktionary import read_wiktionary_senses
from semgen_hf.data.corpora.wordnet import lemma_of_key
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.language.parts_of_speech import name_of
from semgen_hf.modeling.inflections import Span
from semgen_hf.modeling.processing_judge import CandidateSense
from semgen_hf.modeling.queries import Query, find_target, within_window

SHORTLIST = 6
# Each source gives at most this many uses of a sense, or common senses would take up all the training time.
USES_OF_A_SENSE = {"semcor": 2, "masc": 5, "wordnet": 2, "wiktionary": 3}
NONE_SHARE = 0.12
LOWER_CASE_SHARE = 0.15
EASY_CHANCE = 0.9  # A use is easy if the encoder gives its right senses a higher probability than this.
EASY_SHARE = 0.5  # This share of the easy uses is kept.
NEAR_COSINE = 0.6  # A sense this near the right one might be right too, so "none of these" is no sure answer beside it.
MAX_USES = 36_000  # A CPU core needs several hours to train on that many.
USES_AT_ONCE = 2048


class Question(TypedDict):
    """A word in its context, and the senses from which the judge must choose."""

    context: str
    span: Span
    senses: list[CandidateSense]
    right: list[int]  # Places in `senses`. It is empty where none of them is right.
    source: str


@dataclass(frozen=True, eq=False)
class Option:
    """One sense of one word, which a question may offer as an answer."""

    dictionary: str
    shown: CandidateSense  # To the judge
    text: str  # For the encoder
    count: int = 0  # In SemCor


@dataclass(frozen=True)
class Use:
    """A word in a sentence, with the senses that are right for it there."""

    word: str
    context: str
    span: Span
    right: tuple[Option, ...]
    source: str
    split: str


class QuestionWriter:
    """A writer of the judge's questions, from WordNet, Wiktionary, SemCor and MASC.

    Training questions show no held-out sentence or definition, even as a wrong answer.
    """

    def __init__(self, data: OpenData, masc: str | None, encoder: SenseEncoder, seed: int = 0) -> None:
        self.data, self.encoder, self.random = data, encoder, random.Random(seed)
        self.held_out = data.held_out(list(read_semcor(data.semcor)) if data.semcor else [])
        self._is_held_out = cache(lambda option: self.held_out.has_definition(option.shown["definition"]))
        self.options: dict[str, list[Option]] = defaultdict(list)
        self._by_key: dict[str, Option] = {}
        self.uses = [*self._read_wordnet(), *self._read_wiktionary()]
        for split in ("train", "validation") if data.semcor else ():
            self.uses += self._tagged(semcor_words(data.wordnet, data.semcor or "", split), "semcor")
        self.uses += self._tagged(read_masc(masc) if masc else (), "masc")

    def questions(self, split: str, max_uses: int = MAX_USES) -> list[Question]:
        """Return the questions of "train" or "validation" in random order, about at most `max_uses` uses."""
        uses = list(self._sample(split))
        uses = self.random.sample(uses, min(len(uses), max_uses))
        uses.sort(key=lambda use: use.word)  # A word's sense texts are then read once.
        questions = []
        for start in tqdm(range(0, len(uses), USES_AT_ONCE), unit="batch", disable=None):
            batch = uses[start : start + USES_AT_ONCE]
            listed = [self._options_for(use) for use in batch]
            text_vectors = self.encoder.cached_sense_texts([option.text for options in listed for option in options])
            use_vectors = self.encoder.uses(list(map(_query, batch)))
            questions += list(map(self._question, batch, listed, use_vectors, text_vectors.split([*map(len, listed)])))
        self.random.shuffle(questions)
        return [question for question in questions if question]

    def _sample(self, split: str) -> Iterator[Use]:
        """Yield the split's uses that have several options, in random order, and only a few for each sense."""
        uses, counts = [use for use in self.uses if use.split == split], Counter[tuple]()
        for use in self.random.sample(uses, len(uses)):
            is_held_out = any(map(self._is_held_out, use.right)) or self.held_out.is_in(use.context)
            if len(self._options_for(use)) > 1 and not (split == "train" and is_held_out):
                counts[use.source, use.right] += 1
                if counts[use.source, use.right] <= USES_OF_A_SENSE[use.source]:
                    yield use

    def _options_for(self, use: Use) -> list[Option]:
        """Return the senses that a question about this use may offer.

        The other dictionary may have the right sense too, so only its other parts of speech are surely wrong.
        """
        first = use.right[0]
        return [
            option
            for option in self.options[use.word]
            if (option.dictionary == first.dictionary or option.shown["pos"] != first.shown["pos"])
            and not (use.split == "train" and self._is_held_out(option))
        ]

    def _question(self, use: Use, options: list[Option], use_vector: Tensor, text_vectors: Tensor) -> Question | None:
        """Return a question that offers the encoder's best-scored senses, or None for an easy use that is dropped.

        Some questions offer only senses far from the right one, so that the answer is "none of these".
        """
        is_right = torch.tensor([option in use.right for option in options])
        priors = torch.tensor([0.3 * log1p(option.count) for option in options])
        scores = self.encoder.model.config.sharpness * text_vectors @ use_vector + priors
        if scores.softmax(0)[is_right].sum() > EASY_CHANCE and self.random.random() > EASY_SHARE:
            return None
        order = scores.argsort(descending=True).tolist()
        is_far = (text_vectors @ text_vectors[is_right].T).amax(1) < NEAR_COSINE
        if self.random.random() < NONE_SHARE and is_far.any():
            chosen = [place for place in order if is_far[place]][:SHORTLIST]
        else:
            best_right = next(place for place in order if is_right[place])
            chosen = [best_right, *[place for place in order if place != best_right][: SHORTLIST - 1]]
        self.random.shuffle(chosen)
        query = _query(use)
        is_lowered = self.random.random() < LOWER_CASE_SHARE and query.context.isascii()
        return Question(
            context=query.context.lower() if is_lowered else query.context,
            span=query.span,
            senses=[options[place].shown for place in chosen],
            right=[number for number, place in enumerate(chosen) if is_right[place]],
            source=use.source,
        )

    def _read_wordnet(self) -> Iterator[Use]:
        """List WordNet's senses as options, and yield their examples as uses."""
        counts = self.data.wordnet.tag_counts()
        for key, synset in self.data.wordnet.sense_keys().items():
            word, definition = lemma_of_key(key), synset.whole_definition
            synonyms = [lemma for lemma in synset.lemmas if lemma.lower() != word]
            shown = CandidateSense(definition=definition, pos=name_of(synset.pos), synonyms=synonyms)
            text = sense_text(synset.lemmas, definition, synset.lexicographer_file)
            self._by_key[key] = Option("wordnet", shown, text, counts.get(key, 0))
            yield from self._add(word, self._by_key[key], synset.examples, split_of(synset.definition))

    def _read_wiktionary(self) -> Iterator[Use]:
        """List Wiktionary's senses as options, and yield their examples as uses."""
        for sense in read_wiktionary_senses(self.data.wiktionary) if self.data.wiktionary else ():
            pos = name_of(sense.pos) or sense.pos
            shown = CandidateSense(definition=sense.definition, pos=pos, labels=sense.labels)
            option = Option("wiktionary", shown, sense_text([sense.word], sense.definition))
            yield from self._add(sense.word.lower(), option, sense.examples, split_of(sense.definition))

    def _add(self, word: str, option: Option, examples: Sequence[str], split: str) -> list[Use]:
        """List the option under its word, and return the examples that show the word."""
        self.options[word].append(option)
        spans = ((example, find_target(word, example, self.data.inflections)) for example in examples)
        return [Use(word, example, span, (option,), option.dictionary, split) for example, span in spans if span]

    def _tagged(self, words: Iterable[TaggedWord], source: str) -> Iterator[Use]:
        """Yield a use for each word of a corpus that is tagged with a WordNet sense of its lemma."""
        for word in words:
            keys = [key for key in word.keys if key in self._by_key and lemma_of_key(key) == word.lemma]
            if keys and word.span[0] < word.span[1]:
                right = tuple(self._by_key[key] for key in keys)
                yield Use(word.lemma, word.context, word.span, right, source, split_of(word.document))


def _query(use: Use) -> Query:
    start, end = use.span
    return within_window(use.word, use.context[:start], use.context[start:end], use.context[end:], 200)
