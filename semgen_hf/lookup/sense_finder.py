"""From words in their contexts to their senses: the dictionaries list them, and a judge chooses."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path

from torch.types import Device

from semgen_hf.data.tables.row import label_of
from semgen_hf.dictionaries.installed import DictionaryNames, names_in, open_stores
from semgen_hf.dictionaries.sense import Sense, key_of
from semgen_hf.dictionaries.store import Store
from semgen_hf.inference.chats import EndpointOrUrl
from semgen_hf.inference.sense_vectors import SenseEncoder, multilingual
from semgen_hf.language.codes import language_code
from semgen_hf.language.detection import check_english
from semgen_hf.language.language import Language
from semgen_hf.language.parts_of_speech import KNOWN_TAGS, universal_tag
from semgen_hf.modeling.inflections import ENGLISH
from semgen_hf.modeling.markup import without_markup
from semgen_hf.modeling.queries import MAX_WORD_LENGTH, Input, Query, find_target, locate, request_of

from .answers import Answer, answer_of, is_known
from .candidates import Candidates, candidates_for
from .dictionary import Dictionary
from .encoder_judge import EncoderJudge
from .judge import Verdict
from .judge_loading import ReadingJudges, load_judges
from .listing import Listings

QUERIES_AT_ONCE = 512


class SenseFinder:
    """Dictionaries, an encoder and a judge, which together find the sense of a word in its context.

    Every job for readers finds senses through this class. In its methods, `tags` are parts of speech as users write
    them, and `parts` are Universal ones. `quick_judge` is the encoder's own, and `reading_judges` come after it.
    """

    wordnet: str | os.PathLike | None = None  # WordNet's folder, where the user has named one
    is_language_given = False  # If it is not, a text that is plainly not English is refused.
    _load_for: Callable[[str], "SenseFinder"]

    def __init__(
        self, stores: Sequence[Store], encoder: SenseEncoder, is_safe: bool = False, judges: ReadingJudges | None = None
    ) -> None:
        self.encoder, self.dictionary, self.is_safe = encoder, Dictionary(stores, encoder.language), is_safe
        self.quick_judge = EncoderJudge.of(encoder.model.config)
        self.reading_judges, self.listings = judges or ReadingJudges(), Listings(encoder)

    @classmethod
    def load(
        cls,
        dictionary: DictionaryNames = None,
        wordnet: str | os.PathLike | None = None,
        encoder: str | os.PathLike | SenseEncoder = "senses",
        judge: str | os.PathLike | None = None,
        safe: bool = False,
        device: Device = None,
        engine: str | None = None,
        endpoint: EndpointOrUrl = None,
        language: str | None = None,
    ) -> "SenseFinder":
        """Load the parts by the names that `SenseLookup` takes."""
        names = None if dictionary is None else names_in(dictionary)
        judges = load_judges(judge, device, engine, endpoint)

        @cache
        def encoder_for(is_english: bool) -> SenseEncoder:
            if isinstance(encoder, SenseEncoder):
                return encoder
            return SenseEncoder.load(encoder if is_english else multilingual(encoder), engine or "onnx")

        def load_for(code: str | None, names: list[str] | None) -> SenseFinder:
            stores = open_stores(names, wordnet, code)
            finder = cls(stores, encoder_for(code in (None, ENGLISH)).in_language(code or ENGLISH), safe, judges)
            finder.wordnet, finder.is_language_given, finder._load_for = wordnet, code is not None, load_other
            return finder

        @cache
        def load_other(code: str) -> SenseFinder:
            # A file need not tell its language, so it serves only the one that it was given for.
            return load_for(code, names and ([name for name in names if not Path(name).exists()] or None))

        return load_for(language and language_code(language), names)

    @property
    def language(self) -> Language:
        return self.dictionary.language

    def in_language(self, tag: str | None) -> "SenseFinder":
        """Return the finder for a language that one text or request names. It shares this one's judges."""
        if tag is None:
            return self
        if (code := language_code(tag)) != self.language.code:
            return self._load_for(code)
        other = copy(self)
        other.is_language_given = True
        return other

    def with_dictionary(self, dictionary: Dictionary) -> "SenseFinder":
        other = copy(self)
        other.dictionary = dictionary
        return other

    def query(self, item: Input) -> Query:
        """Check an input, and locate its word."""
        if isinstance(item, Query):
            return item
        row, inflections = request_of(item), self.language.inflections
        word, context, span = row["word"], row["context"], row["span"]
        if (
            isinstance(word, str)
            and isinstance(context, str)
            and span is None
            and " " in word[:MAX_WORD_LENGTH].strip()
        ):
            plain = without_markup(context)
            if not find_target(word, plain, inflections):  # An idiom's blanks may be filled in.
                keys = {key_of(sense.word) for sense in self.dictionary.senses(word)}
                spans = [match.span for match in self.dictionary.phrases(plain) if match.key in keys]
                context, span = (plain, spans[0]) if spans else (context, None)
        query = locate(word, context, span, inflections, self.encoder.processor.context_window)
        if not self.is_language_given:
            check_english(query.context, "The context")
        return query if self.language.is_english else self._without_clitics(query)

    def _without_clitics(self, query: Query) -> Query:
        """Return the query for "eau" in place of "l'eau", unless the dictionaries list the word as it is written."""
        if self.dictionary.lists(query.word):
            return query
        word = query.word[slice(*self.language.without_clitics(query.word))]
        start, end = self.language.without_clitics(query.context[slice(*query.span)])
        if not query.has_context:
            return Query(word, word, (0, len(word)))
        return replace(query, word=word, span=(query.span[0] + start, query.span[0] + end))

    def candidates(
        self, queries: Sequence[Query], parts: Sequence[str | None], are_phrases: Sequence[bool] | None = None
    ) -> list[Candidates]:
        """Return each query with its listed senses. `are_phrases` marks words that were only found side by side."""
        are_phrases = are_phrases or [False] * len(queries)
        listed = list(map(self.dictionary.senses_for, queries, parts, are_phrases))
        uses = candidates_for(queries, listed, self.listings)
        return [
            use._replace(pos=pos, is_phrase=is_phrase, is_like_name=self._is_like_name(use))
            for use, pos, is_phrase in zip(uses, parts, are_phrases, strict=True)
        ]

    def _is_like_name(self, use: Candidates) -> bool:
        text, (start, end) = use.query.context, use.query.span
        if not (text[start:end].istitle() and self.language.continues_name(text, start)):
            return False
        return not any(sense.is_preferred or sense.is_spelled(text[start:end]) for sense in use.senses)

    def judge(self, uses: Sequence[Candidates]) -> list[Verdict]:
        return self.reconsider(self.quick_judge(uses))

    def reconsider(self, verdicts: list[Verdict]) -> list[Verdict]:
        """Return the quick judge's verdicts as the reading judges leave them."""
        for judge in self.reading_judges.of(self.language):
            verdicts = judge.reconsider(verdicts)
        return verdicts

    def verdicts(self, queries: Sequence[Query], parts: Sequence[str | None] | None = None) -> Iterator[Verdict]:
        """Yield the judge's verdict on each query's listed senses."""
        parts = parts or [None] * len(queries)
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            batch = slice(start, start + QUERIES_AT_ONCE)
            yield from self.judge(self.candidates(queries[batch], parts[batch]))

    def answer(self, verdict: Verdict) -> Answer | None:
        """Return the verdict's best listed sense, even if it does not fit, or None where there is none."""
        return answer_of(verdict, self.dictionary.defining_language, self.dictionary.columns, self.is_safe)

    def look_up(self, queries: Sequence[Query], tags: Sequence[object]) -> list[Answer | None]:
        return list(map(self.answer, self.verdicts(queries, parts_of_speech(tags))))

    def phrases_around(self, queries: Sequence[Query]) -> list[Answer | None]:
        """Return for each word the sense of the listed phrase that it is part of, where that phrase is meant."""
        found = [
            (place, match)
            for place, query in enumerate(queries)
            if query.has_context and " " not in query.word
            for match in self.dictionary.phrases(query.context)
            if match.has_own_word_at(query.span)
        ]
        phrases = [Query(match.key, queries[place].context, match.span) for place, match in found]
        uses = self.candidates(phrases, [match.pos for _, match in found], [True] * len(found)) if found else []
        answers: list[Answer | None] = [None] * len(queries)
        for (place, _), answer in zip(found, map(self.answer, self.judge(uses)), strict=True):
            answers[place] = answers[place] or (answer if is_known(answer) else None)
        return answers

    def chances_of(self, queries: Sequence[Query], definitions: Sequence[str]) -> list[float]:
        """Return the chance that each definition fits its query, as if it were the word's only listed sense."""
        listed = [[Sense(query.word, text)] for query, text in zip(queries, definitions, strict=True)]
        return [verdict.listed for verdict in self.judge(candidates_for(queries, listed, self.listings))]


def parts_of_speech(tags: Sequence[object]) -> list[str | None]:
    """Return the Universal part of speech for each tag, or None where the tag is missing or unknown.

    A column named pos may hold anything, so an unknown tag gets a warning and is no error.
    """
    texts = list(map(label_of, tags))
    parts = {text: universal_tag(text) for text in texts if text}
    if unknown := next((text for text, pos in parts.items() if pos is None), None):
        warnings.warn(f"The part of speech {unknown!r} is not known, so it is inferred. {KNOWN_TAGS}", stacklevel=2)
    return [parts.get(text) for text in texts]
