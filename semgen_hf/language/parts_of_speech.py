"""Parts of speech, from the tags of corpora and dictionaries to the Universal ones."""

import re
from functools import lru_cache

# These match Universal tags, WordNet's letters, full and short names, and the Penn and CLAWS tags of the open classes.
_SPELLINGS = {
    "NOUN": r"n|noun|propn|proper noun|name|n[np][a-z]?[a-z012]?",
    "VERB": r"v|verb|aux|((in)?transitive|phrasal) verb|vt|vi|v[bv][a-z0]?",
    "ADJ": r"a|s|adj|adjective|j|jj[a-z]?",
    "ADV": r"r|adv|adverb|r[br][a-z]?",
    "ADP": r"adp|prep|preposition",
    "CONJ": r"[cs]?conj|conjunction",
    "DET": r"det|determiner|article",
    "INTJ": r"intj|interj|interjection",
    "NUM": r"num|numeral",
    "PART": r"part|prt|particle",
    "PRON": r"pron|pronoun",
    "X": r"x|sym|punct",
}
_NAMES = {"NOUN": "noun", "VERB": "verb", "ADJ": "adjective", "ADV": "adverb"}
KNOWN_TAGS = "Give a Universal tag (NOUN, VERB, ADJ, ADV) or WordNet's (n, v, a, s, r)."


@lru_cache
def universal_tag(tag: str | None) -> str | None:
    """Return the Universal tag for a corpus's or a dictionary's tag, or None for a tag that we do not know."""
    text = (tag or "").strip().lower().rstrip(".")
    return next((name for name, spellings in _SPELLINGS.items() if re.fullmatch(spellings, text)), None)


def name_of(tag: str | None) -> str | None:
    """Return "noun", "verb", "adjective" or "adverb" for a tag of one of these, and else None."""
    return _NAMES.get(universal_tag(tag) or "")
