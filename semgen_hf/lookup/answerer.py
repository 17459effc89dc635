"""The best answer that we have: a listed sense where one fits, else a generated one if it is probably right."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import cast

from torch import Tensor

from semgen_hf.concordance.clustering import SAME_SENSE
from semgen_hf.dictionaries.labels import is_delicate
from semgen_hf.language.language import FUNCTION_WORD, Language
from semgen_hf.language.levels import DEFAULT_LEVEL
from semgen_hf.modeling.candidates import GeneratedText
from semgen_hf.modeling.confidence import LOW_CONFIDENCE
from semgen_hf.modeling.definer import Definer
from semgen_hf.modeling.inflections import fold
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.queries import Query, UsageRequest

from .answers import GENERATED, Answer, FullAnswer, is_known, listed_senses
from .candidates import Candidates
from .judge import Verdict
from .rewording import Rewording, reword
from .sense_finder import SenseFinder, parts_of_speech

MIN_LETTERS, MIN_LETTERS_IF_UNLISTED = 3, 5  # Texts and word lists are full of scraps such as "ing" and "tion".

MAX_UNRATED = 0.8  # A text that was written to suit a sentence may suit it and still be wrong.

# This holds each lemma's generated texts, each with the vector of the use that it was written for.
Written = dict[str, list[tuple[Tensor, GeneratedText]]]


class Answerer:
    """A finder of senses with a generator to fall back on.

    `definer` returns the generator. It is not called until a word without a fitting sense needs it. Without one,
    nothing is generated. A `rewording` puts the answers into plain words or another language.
    """

    def __init__(
        self, finder: SenseFinder, definer: Callable[[], Definer] | None = None, rewording: Rewording | None = None
    ) -> None:
        self.finder, self._definer, self.rewording = finder, cache(definer) if definer else None, rewording

    def without_generator(self) -> "Answerer":
        return Answerer(self.finder, None, self.rewording)

    def look_up(
        self, queries: Sequence[Query], tags: Sequence[object], level: str | float = DEFAULT_LEVEL
    ) -> list[Answer | None]:
        """Return the answer for each word, with the sense of any phrase that the word is part of."""
        answers = self._answers(list(self.finder.verdicts(queries, parts_of_speech(tags))), None)
        return self._reworded(list(map(_with_phrase, answers, self.finder.phrases_around(queries))), level)

    def answers(self, verdicts: Sequence[Verdict], written: Written, level: str | float) -> list[Answer | None]:
        """Return each verdict's answer. `is_known` tells whether it is good enough to give.

        A use whose vector lies near that of an earlier use of its word in `written` shares that use's generated text.
        """
        return self._reworded(self._answers(verdicts, written), level)

    def _reworded(self, answers: list[Answer | None], level: str | float) -> list[Answer | None]:
        if self.rewording:
            reword([answer for answer in answers if answer and is_known(answer)], self.rewording, level)
        return answers

    def _answers(self, verdicts: Sequence[Verdict], written: Written | None) -> list[Answer | None]:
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
        """Return a text for each use. A new one starts empty, so that later uses can share it before it is written."""
        texts, new_texts, new_queries = [], [], []
        for lemma, use in zip(lemmas, uses, strict=True):
            earlier = [] if written is None else written.setdefault(lemma, [])
            text = next((text for embed, text in earlier if embed @ use.embed >= SAME_SENSE), None)
            if text is None:
                earlier.append((use.embed.clone(), text := GeneratedText(generated_text="", score=0.0)))
                new_texts.append(text)
                new_queries.append(replace(use.query, word=lemma, pos=use.pos))
            texts.append(text)
        for text, result in zip(new_texts, self._defined(new_queries), strict=True):
            text.update(result)
        return texts

    def _defined(self, queries: list[Query]) -> list[GeneratedText]:
        """Return each query's best text. The judges stand in for the confidence of a definer that gives none."""
        if not (queries and self._definer):
            return []
        requests = [UsageRequest(word=q.word, context=q.context, span=q.span, pos=q.pos) for q in queries]
        texts = [best for best, *_ in self._definer()(requests)]
        if unrated := [place for place, text in enumerate(texts) if not text.keys() & {"confidence", "error"}]:
            definitions = [texts[place]["generated_text"] for place in unrated]
            chances = self.finder.chances_of([queries[place] for place in unrated], definitions)
            for place, chance in zip(unrated, chances, strict=True):
                texts[place]["confidence"] = min(chance, MAX_UNRATED)
        return texts

    def _may_generate(self, verdict: Verdict) -> bool:
        """Return whether a text may be generated for a use that has no answer."""
        use = verdict.candidates
        if self._definer is None or use.is_phrase or any(sense.is_translation for sense in use.senses):
            return False
        if MAX_UNRATED * (1 - verdict.listed) <= LOW_CONFIDENCE:  # Hardly any text would be sure enough to be given.
            return False
        if self.finder.is_safe and any(map(is_delicate, use.senses)):
            return False
        is_real = (bool(use.senses) or use.zipf > 0) and use.zipf < FUNCTION_WORD
        if not is_real or _is_name_or_fragment(use.query, self.finder.dictionary.language):
            return False
        definer = self._definer()
        return (definer.gives_confidence or use.query.has_context) and not definer.is_unknown(use.query)


def _with_phrase(answer: Answer | None, phrase: Answer | None) -> Answer | None:
    """Return the word's answer with that of its phrase, or only the phrase's if the word has no meaning of its own."""
    if not (answer and phrase and is_known(answer)):
        return phrase or answer
    return FullAnswer(**answer, in_phrase=listed_senses(phrase)[0])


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
    if "error" in text:
        unknown: Settings = {"definition": None, "source": None, "lemma": lemma, "fits": False, "alternatives": []}
        return cast(Answer, (listed or unknown) | {"error": text["error"]})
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
