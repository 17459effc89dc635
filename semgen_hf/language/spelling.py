"""The conventions of written English that no library gives, and what counts as a word in any language."""

from functools import cache

import regex

from semgen_hf.modeling.inflections import ENGLISH, UNSPACED

from .conventions import conventions_of

# The rest of a compound with one of these means something other than it does alone, often the opposite.
PREFIXES = frozenset(
    "a ab ante anti co contra counter de dis ex extra hyper hypo il ill im in inter intra ir lack mal mis mock "  # noqa: SIM905
    "ne'er neo never no non not post pre pro pseudo quasi re semi sub un under would zero".split()
)
SUFFIXES = frozenset(["free", "less", "proof", "resistant", "averse", "deficient", "deprived"])
VERB_ENDINGS = ("ed", "ing")
ALWAYS_CAPITAL = frozenset(["i"])  # These have a capital, and yet are not names.
CONJUNCTIONS = ("and", "or", "nor", "to")  # A hyphen may hang before them, as in "pre- and post-war".
ARCHAIC_VERBS = {"hast": "have", "hath": "have", "hadst": "have", "dost": "do", "doth": "do", "didst": "do"}
ARCHAIC_VERBS |= {"wast": "be", "wert": "be", "saith": "say", "spake": "speak"}

# A dictionary writes these in a phrase where a text has any possessive, any object or any reflexive pronoun.
SOMEONE = frozenset(["someone", "somebody", "something", "sb", "sth"])
ANY_OWNER = SOMEONE | {"one"}  # Before "'s"
ANY_POSSESSIVE = "your"
ANY_SELF = frozenset(["oneself", "yourself"])
POSSESSIVES = frozenset(["my", "your", "his", "her", "its", "our", "their", "whose", "thy"])
ARTICLES = frozenset(["a", "an", "the"])
DETERMINERS = ARTICLES | POSSESSIVES | {"this", "that", "these", "those", "some", "any", "each", "every", "no"}
OBJECT_PRONOUNS = frozenset(["me", "you", "him", "her", "it", "us", "them", "thee"])
ONLY_PARTICLES = frozenset(
    ["apart", "aside", "away", "back", "forward", "out", "together", "up"]
)  # Hardly prepositions
SELF_ENDINGS = ("self", "selves")

_LETTERS = r"[\p{Latin}\d][\p{Latin}\p{M}\d]*"
_ADDRESS = r"(?:\w+://|www\.)\S+|[\w.+-]{1,64}@\S+|\w+(?:\.[a-z]\w+)+"
_IDENTIFIER_OR_NUMBER = r"\w*[^\W_]_[^\W_]\w*|\d+(?:st|nd|rd|th|s)?\b"
_PART = rf"{_LETTERS}(?:'(?!s\b){_LETTERS})*"
# Only a match with the group `word` is a word. The other branches consume what must not be taken for one.
_TOKEN = regex.compile(rf"{_ADDRESS}|{_IDENTIFIER_OR_NUMBER}|(?P<word>{_PART}(?:(?:'s)?-{_PART})*)(?:'s\b)?")
# This matches the text before a word that does not open a sentence or a quotation.
WITHIN_SENTENCE = regex.compile(r"(?:[\p{L}\d,;]|\b(?:Mr|Mrs|Ms|Dr|St)\.)(?P<gap>\s+)[_*(]?$")
NAME_SO_FAR = regex.compile(r"(?:\b(?:Mr|Mrs|Ms|Dr|Miss|Sir)\.?|\b\p{Ll}+,? \p{Lu}\p{Ll}+)\s$")
# After "Mavis" in "Mavis, please sit down", and before "rosetta" in "S. rosetta" or "the Salpingoeca rosetta"
AFTER_ADDRESS = regex.compile(
    r",\s+(?:I|you|we|s?he|they|it|this|that|what|where|why|how|please|come|look|are|do|don't)\b"
)
BEFORE_SPECIES = regex.compile(r"(?:(?<![\w.])\p{Lu}\.|\b\p{Ll}+,? (?P<genus>\p{Lu}\p{Ll}+(?:a|us|um|is)))\s$")
LATIN_ENDINGS = ("a", "ae", "i", "is", "um", "us", "ans", "ens", "aster")
TITLE_IN_CAPITALS = regex.compile(r"\b(?:MR|MRS|MS|DR|MISS|SIR)\.?\s+$")
# Within a phrase, the parts of a hyphenated word and a possessive's ending each count as a token.
PHRASE_TOKEN = regex.compile(r"(?i)'s\b|[\p{L}\p{M}\d]+(?:'(?!s\b)\p{L}+)*")


@cache
def token_pattern(code: str) -> regex.Pattern:
    """Return the pattern whose group `word` is a word of this language, and `unspaced` a run of several words."""
    if code == ENGLISH:
        return _TOKEN
    letters = rf"[[\p{{L}}\d]--{UNSPACED}][[\p{{L}}\p{{M}}\d]--{UNSPACED}]*"
    elision = "|".join(conventions_of(code).elisions.split()) or "(?!)"
    word = rf"(?i:(?:{elision})['\u2019])?(?P<word>{letters}(?:['\u2019\-]{letters})*)"
    # Without the flag for ASCII, an address or a number would take the unspaced text around it along.
    skipped = rf"(?a:{_ADDRESS}|\w*[^\W_]_[^\W_]\w*|\d+(?![A-Za-z\d]))"
    return regex.compile(rf"(?V1)(?P<unspaced>(?:{UNSPACED}[\p{{M}}\u30fc]*)+)|{skipped}|{word}")
