"""What a gloss says where it is written into a document or onto a card."""

import re
from collections.abc import Mapping
from typing import Any

from semgen_hf.lookup.answers import GENERATED, labelled
from semgen_hf.modeling.confidence import LOW_CONFIDENCE

HINT_WORDS, SUBTITLE_WORDS = 5, 8
_ASIDE = re.compile(r"\s*[(\[][^()\[\]]*[)\]]")
_OPENING = re.compile(
    r"(?i)^(?:(?:any|one) of (?:an? \w+ of |the )?(?:several|various|numerous|many|two)?\s*"
    r"|(?:an?|the|any|to)\s+(?=\S))"
)
# A definition can end before one of these, and still be true.
_BOUNDARY = re.compile(
    r"(?i),|\s(?=(?:that|which|who|where|when|with|having|used|especially|usually|typically|often|such|as|in|on|for|by|from|and)\s)"
)
_UNFINISHED = re.compile(
    r"(?i)\b(?:or|and|not|an?|the|of|relating|related|pertaining|characterized|marked|lacking|used|cause|caused|act|state|quality"
    r"|part|kind|type|piece|person|someone|something|one|able|unable|willing|unwilling|tending|inclined|made|consisting|free|full"
    r"|based|associated|known|composed|belonging|derived|resulting|due|capable|considered|that|which|who|is|are"
    r"|usually|especially|often|typically|either|worn|accordance)$"
)


def short_gloss(gloss: Mapping[str, Any], max_words: int) -> str:
    """Return the opening of a gloss's definition, cut where it still makes sense. A doubtful one ends in "?"."""
    whole = " ".join(gloss["definition"].split())
    text = re.split(r"[;:]\s|\.\s+(?=[A-Z])", _ASIDE.sub("", whole).strip() or whole)[0].rstrip(". ")
    text = _OPENING.sub("", text) or text
    if len(words := text.split()) > max_words + 2:
        ends = (boundary.start() for boundary in _BOUNDARY.finditer(text))
        heads = [text[:end].rstrip(",") for end in ends if " " in text[:end] or text[end] == ","]
        fitting = [head for head in heads if len(head.split()) <= max_words + 1 and not _UNFINISHED.search(head)]
        text = fitting[-1] if fitting else " ".join(words[: max_words + 1]).rstrip(",") + "\u2026"
    return text + "?" * (gloss["confidence"] < LOW_CONFIDENCE)


def note_lines(gloss: Mapping[str, Any]) -> list[str]:
    """Return the definition, and then whatever else a reader should know of it."""
    lines = [labelled(gloss), *(f"Or: {labelled(other)}" for other in gloss["alternatives"])]
    lines += [f"{relative['lemma']}: {labelled(relative)}"] if (relative := gloss.get("relative")) else []
    lines += [f"{gloss['listed_source']}: {gloss['listed_definition']}"] if gloss.get("listed_definition") else []
    lines += ["This may well be wrong."] * (gloss["confidence"] < LOW_CONFIDENCE)
    return [" ".join(line.split()) for line in lines]


def source_of(gloss: Mapping[str, Any]) -> str:
    return "written by a model" if gloss["source"] == GENERATED else gloss["source"]
