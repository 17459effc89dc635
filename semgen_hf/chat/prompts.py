"""What a chat model is asked. Each prompt opens with worked examples, which show it how short an answer should be."""

from collections.abc import Sequence
from string import ascii_uppercase

from semgen_hf.language.language import Language
from semgen_hf.language.parts_of_speech import name_of
from semgen_hf.modeling.processing_judge import CandidateSense, write_question
from semgen_hf.modeling.queries import Query

from .chat import Prompt

# With other brackets, a user's text cannot spell a chat template's special tokens, such as <|im_end|> or [INST].
_HARMLESS = str.maketrans("<>[]", "\u2039\u203a()")


def _worked(instruction: str, *examples: tuple[str, str]) -> tuple[tuple[str, str], ...]:
    (question, answer), *rest = examples
    return ((f"{instruction}\n\n{question}", answer), *rest)


def _choice_example(sentence: str, right: str, *senses: tuple[str, str]) -> tuple[str, str]:
    before, word, after = sentence.split("*")
    shown = [CandidateSense(pos=pos, definition=definition) for pos, definition in senses]
    return write_question(before + word + after, (len(before), len(before + word)), shown)[0], right


_CHOOSING = _worked(
    "Choose the meaning that the word between stars has in its sentence. The part of speech must agree. "
    "Answer with one letter.",
    _choice_example(
        "They *tabled* the motion until spring.",
        "C",
        ("noun", "a set of data in rows and columns"),
        ("verb", "arrange in a list or chart"),
        ("verb", "put off to a later time"),
        ("noun", "a piece of furniture with a flat top"),
    ),
    _choice_example(
        "The loaf had a thick, dark *crust*.",
        "A",
        ("noun", "the hard outside of bread"),
        ("noun", "the outer layer of the Earth"),
        ("verb", "form a hard outer layer"),
    ),
    _choice_example(
        "A deafening *silence* met her proposal, and she sat down.",
        "B",
        ("verb", "make someone stop speaking"),
        ("noun", "the state of not speaking, as when a reply is expected"),
        ("noun", "the keeping of a secret"),
    ),
    _choice_example(
        "The kettle is empty, so there is no *hot water* for tea.",
        "B",
        ("noun", "trouble or disgrace"),
    ),
)
_DEFINING = _worked(
    "Define the word as it is used, as a dictionary would: one short definition that does not contain the word. "
    "Give its part of speech first, and write nothing else.",
    ('They *tabled* the motion until spring.\nDefine "tabled".', "verb: put off to a later time"),
    ('Define the noun "owl".', "noun: a bird with large eyes that hunts at night"),
    ('She gave a *brittle* laugh.\nDefine the adjective "brittle".', "adjective: seeming cheerful, but really tense"),
)
_USING = _worked(
    "Write one short, new example sentence that uses the word in the same sense, and write nothing else.",
    ('They *tabled* the motion until spring.\nUse "table".', "Let us table that question until we know the cost."),
    ('Use the noun "owl".', "An owl hooted in the barn all night."),
)
_SIMPLIFYING = (
    "Rewrite each definition for an adult learner of English at level {level}. Replace only its rare words. Keep the "
    "facts that tell it from similar things, and add none. Keep well-known words such as cancer, cell or molecule. "
    "Be short, and do not use the word that it defines. Write nothing else."
)
_SIMPLIFIED = (
    ("dwindle (verb): diminish gradually in magnitude or intensity", "slowly become smaller or weaker"),
    (
        "otter (noun): freshwater carnivorous mammal having webbed and clawed feet",
        "a river animal that eats fish and has skin between its toes",
    ),
    ("nephritis (noun): an inflammation of the renal tissue", "a disease in which the kidneys swell"),
    ("haughtily (adverb): in a haughty manner", "in a proud and unfriendly way"),
    (
        "oxidise (verb): To cause a compound to combine with oxygen, or to lose electrons.",
        "make a chemical join with oxygen",
    ),
)
_COMPARING = _worked(
    "A dictionary's definition of a word is followed by an attempt at it. Answer A if the attempt gives the same sense "
    "and is true, even if it is shorter. Answer B if it gives another sense, is false, or is too vague to tell.",
    ("owl\nDictionary: a nocturnal bird of prey with large eyes\nAttempt: a bird that hunts at night", "A"),
    ("table\nDictionary: put off to a later time\nAttempt: arrange in rows and columns", "B"),
    ("thrift\nDictionary: careful use of money\nAttempt: the quality of being good", "B"),
    ("brittle\nDictionary: hard but liable to break\nAttempt: easily broken", "A"),
    ("otter\nDictionary: a river mammal that eats fish\nAttempt: a large freshwater fish", "B"),
)


def same_sense_prompt(word: str, reference: str, attempt: str) -> tuple[Prompt, str]:
    """Return the question whether two definitions agree, and the letters for no and for yes."""
    return Prompt(f"{_data(word)}\nDictionary: {_data(reference)}\nAttempt: {_data(attempt)}", _COMPARING), "BA"


def choice_prompt(query: Query, senses: Sequence[CandidateSense]) -> tuple[Prompt, str]:
    """Return the question which sense a word has, and the answers' letters, with that of "none of these" first."""
    question, _ = write_question(" ".join(query.context.split("\n")), query.span, senses)
    letters = ascii_uppercase[len(senses)] + ascii_uppercase[: len(senses)]
    return Prompt(question.translate(_HARMLESS), _CHOOSING), letters


def writing_prompt(query: Query, task: str, template: str | None = None, language: Language | None = None) -> Prompt:
    """Return the request for a definition or a usage. A user's `template` takes the place of ours."""
    if template:
        context = query.context if query.has_context else ""
        return Prompt(template.format(word=_data(query.word), context=_data(context)).strip())
    text, (start, end) = query.context, query.span
    marked = f"{text[:start]}*{text[start:end]}*{text[end:]}" if start < end else text
    kind = f"the {name} " if (name := name_of(query.pos)) else ""
    verb, examples = ("Define", _DEFINING) if task == "definition" else ("Use", _USING)
    request = f'{verb} {kind}"{_data(query.word)}"'
    if language and not language.is_english:
        wording = "in English" if task == "definition" else f"in a sentence in {language.name}"
        request = f'{verb} the {language.name} {name or "word"} "{_data(query.word)}" {wording}'
    return Prompt(f"{_data(marked)}\n" * query.has_context + f"{request}.", examples)


def plain_prompt(word: str, pos: str | None, definition: str, level: str) -> Prompt:
    return Prompt(_entry(word, pos, definition), _worked(_SIMPLIFYING.format(level=level), *_SIMPLIFIED))


def translation_prompt(word: str, pos: str | None, definition: str, source: str, language: str) -> Prompt:
    request = f'Translate the {source} "{_data(word)}" into {language}, in this sense only.'
    return Prompt(f"{_entry(word, pos, definition)}\n{request} Answer with the {language} word or phrase alone.")


def translation_choice_prompt(
    word: str, pos: str | None, definition: str, language: str, translations: Sequence[str]
) -> tuple[Prompt, str]:
    """Return the question which listed translation is that of a sense, and its letters as `choice_prompt` does."""
    letters = ascii_uppercase[: len(translations) + 1]
    answers = [
        f"{letter}: {_data(text)}" for letter, text in zip(letters, [*translations, "none of these"], strict=True)
    ]
    question = f'Which is the {language} for "{_data(word)}" in this sense?'
    lines = [_entry(word, pos, definition), question, *answers, "Answer with one letter."]
    return Prompt("\n".join(lines)), letters[-1] + letters[:-1]


def _entry(word: str, pos: str | None, definition: str) -> str:
    return _data(f"{word} ({name}): {definition}" if (name := name_of(pos)) else f"{word}: {definition}")


def _data(text: str) -> str:
    return " ".join(text.split()).translate(_HARMLESS)
