"""The best answer that we have: a listed sense where one fits, else a generated one if it is probably right."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial

from torch import Tensor
from torch.types import Device

from semgen_hf.concordance.clustering import SAME_SENSE
from semgen_hf.dictionaries.labels import is_delicate
from semgen_hf.hub.bundled import resolve_model
from semgen_hf.inference.loading import load_definer
from semgen_hf.language.language import FUNCTION_WORD, Language
from semgen_hf.modeling.candidates import GeneratedText
from semgen_hf.modeling.confidence import LOW_CONFIDENCE
from semgen_hf.modeling.definer import Definer
from semgen_hf.modeling.inflections import fold
from semgen_hf.modeling.queries import Query, Request

from .answers import GENERATED, Answer, FullAnswer, is_known, listed_senses
from .candidates import Candidates
from .judge import Verdict
from .sense_finder import SenseFinder, parts_of_speech

MIN_LETTERS, MIN_LETTERS_IF_UNLISTED = 3, 5  # Texts and word lists are full of scraps such as "ing" and "tion".

# This holds each lemma's generated texts, each with the vector of the use that it was written for.
Written = dict[str, list[tuple[Tensor, GeneratedText]]]


class Answerer:
    """A finder of senses with a generator to fall back on.

    `definer` returns the generator. It is not called until a word without a fitting sense needs it. Without one,
    nothing is generated.
    """

    def __init__(self, finder: SenseFinder, definer: Callable[[], Definer] | None = None) -> None:
        self.finder, self._definer = finder, cache(definer) if definer else None

    @classmethod
    def load(cls, finder: SenseFinder, model: str | os.PathLike | None, device: Device = None) -> "Answerer":
        """Check the generator's name now, and load it when it is first needed."""
        return cls(finder, partial(load_definer, resolve_model(model), "definition", device) if model else None)

    def without_generator(self) -> "Answerer":
        return Answerer(self.finder)

    def look_up(self, queries: Sequence[Query], tags: Sequence[object]) -> list[Answer | None]:
        """Return the answer for each word, with the sense of any phrase that the word is part of."""
        answers = self.answers(list(self.finder.verdicts(queries, parts_of_speech(tags))))
        return [
            FullAnswer(**answer, in_phrase=listed_senses(phrase)[0]) if answer and phrase else answer
            for answer, phrase in zip(answers, self.finder.phrases_around(queries), strict=True)
        ]

    def answers(self, verdicts: Sequence[Verdict], written: Written | None = None) -> list[Answer | None]:
        """Return each verdict's answer. `is_known` tells whether it is good enough to give.

        With `written`, a use whose vector lies near an earlier use of its word shares that use's generated text.
        """
        answers = list(map(self.finder.answer, verdicts))
        places = [
            place
            for place, answer in enumerate(answers)
            if not is_known(answer) and self._may_generate(verdicts[place])
        ]
        inflections = self.finder.dictionary.language.inflections
        uses = [verdicts[place].candidates for place in places]
        lemmas = [
            listed["lemma"] if (listed := answers[place]) else inflections.headword(fold(use.query.word))
            for place, use in zip(places, uses, strict=True)
        ]
        for place, lemma, text in zip(places, lemmas, self._write(lemmas, uses, written), strict=True):
            answers[place] = _generated(verdicts[place], lemma, text, answers[place]) or answers[place]
        return answers

    def _write(self, lemmas: list[str], uses: list[Candidates], written: Written | None) -> list[GeneratedText]:
        """Return a text for each use, and write all the new ones in one batch."""
        texts, new = [], []
        for lemma, use in zip(lemmas, uses, strict=True):
            earlier = [] if written is None else written.setdefault(lemma, [])
            text = next((text for embed, text in earlier if embed @ use.embed >= SAME_SENSE), None)
            if text is None:
                earlier.append((use.embed.clone(), text := GeneratedText(generated_text="", score=0.0)))
                new.append((text, Request(word=lemma, context=use.query.context, span=use.query.span)))
            texts.append(text)
        results = self._definer()([request for _, request in new]) if new and self._definer else []
        for (text, _), (best, *_) in zip(new, results, strict=True):
            text.update(best)
        return texts

    def _may_generate(self, verdict: Verdict) -> bool:
        """Return whether a text may be generated for a use that has no answer."""
        use = verdict.candidates
        if self._definer is None or use.is_phrase or any(sense.is_translation for sense in use.senses):
            return False
        if self.finder.is_safe and any(map(is_delicate, use.senses)):
            return False
        is_real = (bool(use.senses) or use.zipf > 0) and use.zipf < FUNCTION_WORD
        if not is_real or _is_name_or_fragment(use.query, self.finder.dictionary.language):
            return False
        return self._definer().gives_confidence and not self._definer().is_unknown(use.query)


def _is_name_or_fragment(query: Query, language: Language) -> bool:
    """Return whether the target is a name or only a piece of a word, so that any meaning would be invented."""
    text, (start, end) = query.context, query.span
    is_listed = all(map(language.inflections.knows, fold(query.word).split()))
    if text[start].isupper() and (language.capital_marks_name(text, start) or not is_listed):
        return True
    before, after = text[:start][-2:], text[end : end + 1]
    is_glued = before[-1:].isalpha() or after.isalpha()
    is_broken = "-" in before + after and not is_listed
    return len(query.word) < (MIN_LETTERS if is_listed else MIN_LETTERS_IF_UNLISTED) or is_glued or is_broken


def _generated(verdict: Verdict, lemma: str, text: GeneratedText, listed: Answer | None) -> Answer | None:
    """Return a generated answer, with the listed senses as its alternatives, or None if it is probably wrong."""
    # The generator's confidence was fitted to all kinds of words, and it seldom knows a sense that no one has listed.
    confidence = text["confidence"] * (1 - verdict.listed)
    if confidence <= LOW_CONFIDENCE:
        return None
    return Answer(
        definition=text["generated_text"],
        source=GENERATED,
        confidence=confidence,
        probability=0.0,
        lemma=lemma,
        pos=verdict.candidates.pos,
        id=None,
        labels=[],
        pronunciation=None,
        fits=False,
        is_close=False,
        alternatives=listed_senses(listed),
    )
