"""Reading a chat model's reply as a choice among letters, or as one line of text."""

import math
import re
from collections.abc import Sequence

import regex
import torch
from torch import Tensor

from .chat import Chat, Decoding, Failure, Prompt, Reply

LEAST_LOGIT = -12.0
MIN_LETTERS_CHANCE = 0.01
UNCHOSEN_LOGIT = -6.0  # Each other letter gets this where only the reply's text is known.
MAX_CHARACTERS = 300
_LETTER = re.compile(r"\W*(?i:(?:the )?(?:correct |right )?(?:answer|option)(?: is)?\W*)?([A-Z])(?![\w']| +\w)")
_PARTS_OF_SPEECH = r"(?:proper |phrasal |(?:in)?transitive )?(?:noun|verb|adjective|adverb|preposition|conjunction|pronoun|determiner|interjection|idiom|phrase)"  # noqa: E501
_REFUSAL = r"(?i)(?:I['\u2019]m sorry|I am sorry|sorry, (?:but )?I|I can(?:not|['\u2019]t)|as an AI)\b"
_ASSENT = r"(?i)^(?:sure|certainly|of course|okay)(?:!|\.(?= )|,(?= here))\s*"


def choose(chat: Chat, questions: Sequence[tuple[Prompt, str]]) -> list[Tensor | Failure]:
    """Return the logits of each question's letters."""
    letters = dict(questions)
    prompts = [prompt for prompt, _ in questions]

    def read(prompt: Prompt, reply: Reply) -> Tensor | None:
        # A model may write out its answer in the place of the answer's letter.
        spelled_out = re.search(rf"(?im)^([A-Z]): {re.escape(reply.text.rstrip('. '))}$", prompt.question)
        return logits_of(reply._replace(text=spelled_out[1]) if spelled_out else reply, letters[prompt])

    return chat.ask(prompts, Decoding(chat.tokens_for_a_letter), read)


def logits_of(reply: Reply, letters: str) -> Tensor | None:
    """Return the letters' logits by the first token's probabilities, or else by the text. None means no answer."""
    logits = _by_first_token(reply.first_tokens, letters)
    match = _LETTER.match(reply.text)
    if not (match and match[1] in letters):
        return logits
    if logits is not None and letters[logits.argmax()] == match[1]:
        return logits
    return torch.tensor([0 if letter == match[1] else UNCHOSEN_LOGIT for letter in letters])


def _by_first_token(tokens: dict[str, float], letters: str) -> Tensor | None:
    """Return the letters' log-probabilities among themselves, or None if the model was not about to write one."""
    chances = torch.zeros(len(letters), dtype=torch.double)
    for token, value in tokens.items():
        if (letter := token.strip(" \n*(.:)")) in set(letters):
            chances[letters.index(letter)] += math.exp(value)
    if chances.sum() < MIN_LETTERS_CHANCE:
        return None
    # A letter that is not among the likeliest tokens is less likely than they all are.
    unlisted = min(tokens.values()) if len(tokens) > 1 else UNCHOSEN_LOGIT
    return chances.log().clamp(min=unlisted).log_softmax(0).clamp(min=LEAST_LOGIT).float()


def one_line(text: str) -> str:
    """Return the first line that says something, without preamble, Markdown, quotes or invisible characters."""
    for line in regex.sub(r"[^\P{C}\n\u200c\u200d]|[*`]", "", text.replace("\t", " ")).splitlines():
        line = re.sub(r"^(?:[-#>\u2022]+|\d+[.)])\s+", "", re.sub(_ASSENT, "", " ".join(line.split())))
        line = re.sub(
            r"(?i)^(?:here(?:'s| is)[^:]*|definition|meaning|example|sentence|translation|answer):\s*", "", line
        )
        if regex.search(r"\p{L}", line) and not line.endswith(":"):
            return _unquoted(line[:MAX_CHARACTERS])
    return ""


def one_definition(text: str, word: str) -> str:
    """Return a reply's first definition alone, as in "noun: ...", "Bat (noun): ..." and "Bat means ..."."""
    headword = rf"(?:the (?:word|term) )?[\"'\u201c]?{re.escape(word)}\w{{0,3}}[\"'\u201d]?"
    part = rf"(?:\({_PARTS_OF_SPEECH}\):?|{_PARTS_OF_SPEECH}(?::|$))"
    lead = rf"(?i)^(?:in this (?:context|sentence), )?(?:{headword}\s*(?:{part}|:| - |means |refers to )|{part})\s*"
    # The part of speech and the word may both come first, in either order.
    lines = (re.sub(lead, "", re.sub(lead, "", one_line(line))) for line in text.splitlines())
    first = next(filter(None, lines), "")
    if re.match(_REFUSAL, first):
        return ""
    return _unquoted(re.split(r"(?<=[a-z]{3})\.\s+(?=[A-Z])", first)[0].rstrip(".; "))


def _unquoted(text: str) -> str:
    return re.sub(r'^["\u201c\u201e\u00ab]\s*([^"\u201c\u201d\u00bb]*?)\s*["\u201c\u201d\u00bb]\.?$', r"\1", text)
