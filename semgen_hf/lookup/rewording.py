"""A chosen sense in plain words, or in the reader's own language.

A chat model is shown the word and its definition, and none of the user's text. So one reply serves all its uses.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from semgen_hf.chat.chat import Chat, Decoding, Failure, Prompt, Reply
from semgen_hf.chat.prompts import plain_prompt, translation_choice_prompt, translation_prompt
from semgen_hf.chat.replies import choose, one_definition
from semgen_hf.dictionaries.labels import is_delicate
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.language.levels import cefr_of
from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.modeling.inflections import tokens_of

from .answers import GENERATED, Answer, FullAnswer, ListedSense
from .dictionary import Dictionary

PLAIN_TOKENS, TRANSLATION_TOKENS = 32, 24
MAX_TRANSLATIONS = 12


class Wording(NamedTuple):
    text: str
    source: str


class Rewording(Protocol):
    def __call__(self, senses: Sequence[ListedSense], level: str | float) -> Sequence[Wording | Failure | None]:
        """Return each sense's new wording, or None where it keeps its own."""


def reword(answers: Sequence[Answer], rewording: Rewording, level: str | float) -> None:
    """Reword the senses that a reader is shown, in place, and keep their dictionaries' wording beside them."""
    shown: list[tuple[FullAnswer, FullAnswer]] = []
    for answer in answers:
        senses = [answer, *answer["alternatives"][: answer["is_close"]], answer.get("in_phrase")]
        shown += [(answer, sense) for sense in senses if sense]  # type: ignore[misc]
    for (answer, sense), wording in zip(shown, rewording([sense for _, sense in shown], level), strict=True):
        if isinstance(wording, Failure):
            answer["error"] = wording.reason
        elif wording:
            sense["listed_definition"], sense["listed_source"] = sense["definition"], sense["source"]
            sense["definition"], sense["source"] = wording
    for answer in answers:  # Two meanings may have one translation.
        answer["is_close"] = answer["is_close"] and answer["alternatives"][0]["definition"] != answer["definition"]


@dataclass(frozen=True)
class PlainWords:
    """A chat model that rewrites a definition in a few words at the reader's level."""

    chat: Chat

    def __call__(self, senses: Sequence[ListedSense], level: str | float) -> list[Wording | Failure | None]:
        prompts = [plain_prompt(sense["lemma"], sense["pos"], sense["definition"], cefr_of(level)) for sense in senses]
        texts = _short_texts(self.chat, prompts, senses, PLAIN_TOKENS)
        return [
            text if isinstance(text, Failure) else _plain_wording(sense, text)
            for sense, text in zip(senses, texts, strict=True)
        ]


def _short_texts(
    chat: Chat, prompts: Sequence[Prompt], senses: Sequence[ListedSense], max_tokens: int
) -> list[str | Failure]:
    """Return the first statement of the reply about each sense. One that was cut off is unusable."""
    words = {prompt: sense["lemma"] for prompt, sense in zip(prompts, senses, strict=True)}

    def read(prompt: Prompt, reply: Reply) -> str | None:
        text = one_definition(reply.text, words[prompt])
        return text if text and (reply.is_whole or not reply.text.endswith(text)) else None

    return chat.ask(prompts, Decoding(max_tokens), read)


def _plain_wording(sense: ListedSense, text: str) -> Wording | None:
    """Return the rewritten text, unless it is no new text or explains the word by itself."""
    words, lemma, own = (f" {' '.join(tokens_of(part))} " for part in (text, sense["lemma"], sense["definition"]))
    return None if lemma in words or words == own else Wording(text, GENERATED)


@dataclass(frozen=True)
class Translator:
    """Bilingual dictionaries and a chat model, of which one may be missing, that translate a word in one sense.

    The chat model picks among the listed translations, and writes one where none of them is right.
    """

    language: str  # Its English name
    bilingual: Dictionary
    chat: Chat | None

    def __call__(self, senses: Sequence[ListedSense], level: str | float) -> list[Wording | Failure | None]:
        titles = {store.about.title for store in self.bilingual.stores}  # A word that only they list is translated.
        wordings = iter(self._translated([sense for sense in senses if sense["source"] not in titles]))
        return [None if sense["source"] in titles else next(wordings) for sense in senses]

    def _translated(self, senses: Sequence[ListedSense]) -> list[Wording | Failure | None]:
        listed = list(map(self._listed, senses))
        if self.chat is None:
            if not all(listed):
                message = f"The {self.language} dictionary lacks some words, which keep their English definitions."
                warnings.warn(f"{message} A chat model as the judge would translate them.", stacklevel=2)
            return [_joined(translations) if translations else None for translations in listed]
        wordings = self._chosen(self.chat, senses, listed)
        places = [place for place, wording in enumerate(wordings) if wording is None]
        prompts = [
            translation_prompt(*_entry(senses[place]), self.bilingual.language.name, self.language) for place in places
        ]
        texts = _short_texts(self.chat, prompts, [senses[place] for place in places], TRANSLATION_TOKENS)
        for place, text in zip(places, texts, strict=True):
            wordings[place] = text if isinstance(text, Failure) else Wording(text.rstrip(".\u3002"), GENERATED)
        return wordings

    def _listed(self, sense: ListedSense) -> list[Sense]:
        lemma, pos = sense["lemma"], universal_tag(sense["pos"])
        # An offensive translation may stand only for a sense that is offensive itself.
        may_offend = is_delicate(Sense(lemma, sense["definition"], labels=tuple(sense["labels"])))
        translations = [
            other
            for other in self.bilingual.senses(lemma)
            if other.may_be(pos) and (may_offend or not is_delicate(other))
        ]
        return ([other for other in translations if other.is_of(lemma)] or translations)[:MAX_TRANSLATIONS]

    def _chosen(
        self, chat: Chat, senses: Sequence[ListedSense], listed: Sequence[list[Sense]]
    ) -> list[Wording | Failure | None]:
        """Return the listed translation that the chat model picks for each sense, or None if it picks none."""
        places = [place for place, translations in enumerate(listed) if translations]
        questions = [
            translation_choice_prompt(*_entry(senses[at]), self.language, [other.definition for other in listed[at]])
            for at in places
        ]
        wordings: list[Wording | Failure | None] = [None] * len(senses)
        for place, logits in zip(places, choose(chat, questions), strict=True):
            if isinstance(logits, Failure):
                wordings[place] = logits
            elif answer := int(logits.argmax()):
                wordings[place] = _joined([listed[place][answer - 1]])
        return wordings


def _entry(sense: ListedSense) -> tuple[str, str | None, str]:
    return sense["lemma"], sense["pos"], sense["definition"]


def _joined(translations: Sequence[Sense]) -> Wording:
    texts, sources = (
        dict.fromkeys(getattr(sense, name) for sense in translations) for name in ("definition", "source")
    )
    return Wording("; ".join(texts), ", ".join(sources))
