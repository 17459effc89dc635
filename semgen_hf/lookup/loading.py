"""From the names that users give to an `Answerer`, with its generator and any chat model that rewords its answers."""

import os
import warnings
from collections.abc import Callable
from functools import cache, partial

from torch.types import Device

from semgen_hf.chat.chat import Chat
from semgen_hf.chat.definer import ChatDefiner
from semgen_hf.dictionaries.installed import WORDNET, open_stores
from semgen_hf.hub.bundled import configs_in, resolve_model
from semgen_hf.inference.chats import EndpointOrUrl, chat_named
from semgen_hf.inference.loading import language_of_model, load_definer
from semgen_hf.language.codes import language_code, language_name
from semgen_hf.language.detection import is_written_in
from semgen_hf.modeling.definer import Definer, check_language
from semgen_hf.modeling.inflections import ENGLISH

from .answerer import Answerer
from .dictionary import Dictionary
from .rewording import PlainWords, Translator
from .sense_finder import SenseFinder

_A_CHAT_MODEL = "a chat model as the judge, such as large, or as the model"
DEFAULT_MODEL, NO_MODEL = "base", "none"


def load_answerer(
    finder: SenseFinder,
    model: str | os.PathLike | None,
    device: Device = None,
    endpoint: EndpointOrUrl = None,
    plain: bool = False,
    translate_to: str | None = None,
) -> Answerer:
    """Check the generator's name now, and load it when it is first needed.

    The default generator writes only about English words, so another language has none unless one is named.
    """
    model = None if model == NO_MODEL else model
    chat, language = chat_named(model, device, endpoint) if model else None, finder.language.code
    if endpoint and not (chat or finder.reading_judges.chat):
        raise ValueError("Nothing would be sent to the endpoint. Name one of its models as the judge or the model.")
    definer = None
    if model and (model != DEFAULT_MODEL or language == ENGLISH):
        if not chat:
            check_language(model, language_of_model(resolve_model(configs_in(model))), language)
        endpoint = endpoint if chat else None
        definer = partial(load_definer, str(model), device=device, endpoint=endpoint, language=language)
    return answerer_with(finder, definer, chat, plain, translate_to)


def answerer_with(
    finder: SenseFinder,
    definer: Callable[[], Definer] | None,
    chat: Chat | None = None,
    plain: bool = False,
    translate_to: str | None = None,
) -> Answerer:
    """Return the answerer that rewords as it is asked to, with `chat` or else with the judge's chat model."""
    chat = chat or finder.reading_judges.chat
    if plain and translate_to:
        raise ValueError("An answer is either in plain words or translated. Ask for one of the two.")
    if not (plain or translate_to):
        return Answerer(finder, definer)
    if not translate_to:
        if chat is None:
            raise ValueError(f"For plain words, give {_A_CHAT_MODEL}.")
        return Answerer(_in_english(finder), definer, PlainWords(chat))
    language, stores = language_name(translate_to), finder.dictionary.stores
    bilingual = [store for store in stores if store.about.is_preferred and is_written_in(translate_to, store.sample())]
    if not bilingual:
        others = ", ".join(store.about.title for store in stores if store.about.is_translation)
        note = f"The definitions of {others} do not seem to be {language}. " * bool(others)
        if chat is None:
            kind = f"{'an' if finder.language.name[0] in 'AEIO' else 'a'} {finder.language.name}-{language}"
            raise ValueError(f"{note}To translate, give {kind} dictionary, or {_A_CHAT_MODEL}.")
        if others:
            warnings.warn(f"{note}The chat model translates instead.", stacklevel=2)
    translations = Dictionary(bilingual, finder.language)
    return Answerer(_in_english(finder, translations), definer, Translator(language, translations, chat))


class Answerers:
    """The answerer for each language that a text or a request may name, beside a `definer` that is loaded already."""

    def __init__(self, finder: SenseFinder, definer: Definer, plain: bool, translate_to: str | None) -> None:
        self._finder, self._definer, self._rewording = finder, definer, (plain, translate_to)
        self._of_code = cache(self._answerer)
        self(None)  # This checks the options.

    def __call__(self, tag: str | None) -> Answerer:
        return self._of_code(tag and language_code(tag))

    def _answerer(self, code: str | None) -> Answerer:
        finder, chat = self._finder.in_language(code), getattr(self._definer, "chat", None)
        definer = ChatDefiner(chat, "definition", finder.language.code) if chat else self._definer
        is_usable = definer.inflections.language == finder.language.code
        return answerer_with(finder, (lambda: definer) if is_usable else None, chat, *self._rewording)


def _in_english(finder: SenseFinder, translations: Dictionary | None = None) -> SenseFinder:
    """Return a finder that chooses among English definitions, and gives `translations` only for words without any."""
    bilingual = translations.stores if translations else ()
    stores = [store for store in finder.dictionary.stores if not (store.about.is_translation or store in bilingual)]
    stores = stores or (open_stores(WORDNET, finder.wordnet) if finder.language.is_english else list(bilingual))
    return finder.with_dictionary(Dictionary(stores, finder.dictionary.language, fallback=translations))
