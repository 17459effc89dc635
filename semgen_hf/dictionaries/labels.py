"""What a sense's labels say about when it may be chosen."""

import re
from functools import lru_cache

from semgen_hf.language.conventions import conventions_of

from .sense import Sense

NAME, INTRANSITIVE = "name", "intransitive"
_OFFENSIVE = re.compile(r"\b(offensive|vulgar|obscen\w+|slur|derogatory|pejorative|disparag\w+|taboo|racist|rude)\b")
_REFLEXIVE = re.compile(r"reflexive.*|pronominal|takes a reflexive pronoun")
_OBSOLETE = re.compile(r"\b(obsolete|archai\w+)\b")
_UNUSUAL = re.compile(r"\b(rare|dated|dialect\w*|uncommon|nonstandard|regional|scotland)\b")
# Some dictionaries give the label within the definition.
_OFFENSIVE_WORDING = re.compile(
    r"\b(offensive|obscene|vulgar|derogatory|disparaging|pejorative)( \w+)? (terms?|names?|words?|slang|references?)\b"
    r"|\bethnic slur\b|\((\w+ )?(offensive|vulgar|obscene)\)"
)
# WordNet leaves most senses of these words without a label.
_ALWAYS_VULGAR = re.compile(r"fuck|\b(cunt|twat|wank(er)?|(bull|horse)?shit(e|ty)?|cocksucker|(ass|arse) ?hole)\b")
_ABUSE_OF_PEOPLE = {"ass", "bastard", "bitch", "cock", "dick", "prick", "pussy", "retard", "slut", "tit", "whore"}
_SEXUAL_WORDING = re.compile(
    r"\b(semen|penis|vagina\w*|vulva|testicles?|genital\w*|masturbat\w+|orgasm\w*|copulat\w+|fellat\w+|prostitutes?"
    r"|(sexual|anal|oral) (intercourse|sex|act|activity|stimulation|arousal)|have sex|sexually)\b"
)
# These labels are frequent, and are about grammar, so a reader can do without them.
_GRAMMATICAL = re.compile(r"(un)?countable|(in|ambi|di)?transitive|(not[ -])?comparable|usually|also|chiefly|often")


def is_unlabelled_abuse(sense: Sense) -> bool:
    """Return whether the sense is offensive, though only its definition or its word says so."""
    word = sense.word.lower()
    is_abuse = word in _ABUSE_OF_PEOPLE and sense.lexicographer_file in ("noun.person", "noun.body")
    is_implied = is_abuse or _ALWAYS_VULGAR.search(word) or _OFFENSIVE_WORDING.search(sense.definition.lower())
    return bool(is_implied) and not is_offensive(sense)


def is_offensive(sense: Sense) -> bool:
    return _has(_OFFENSIVE, sense.labels)


def is_delicate(sense: Sense) -> bool:
    """Return whether the sense would embarrass in the place of an innocent one, though no label may say so."""
    return is_offensive(sense) or _has(_SEXUAL_WORDING, (sense.definition,))


def is_obsolete(sense: Sense) -> bool:
    return _has(_OBSOLETE, sense.labels)


def is_unusual(sense: Sense) -> bool:
    return _has(_UNUSUAL, sense.labels)


def takes_no_object(sense: Sense) -> bool:
    return INTRANSITIVE in sense.labels and "transitive" not in sense.labels


def is_name(sense: Sense) -> bool:
    """Return whether the sense is that of a name, or of another word that always has a capital.

    A user's dictionary may open every headword with a capital, as German does every noun. There only the label counts.
    """
    capital_tells = not (sense.is_preferred or conventions_of(sense.language).capitalises_nouns)
    return NAME in sense.labels or (capital_tells and sense.word != sense.word.lower())


def is_reflexive(sense: Sense) -> bool:
    """Return whether the sense is a verb's that needs a reflexive pronoun."""
    patterns = conventions_of(sense.language).reflexive_headwords.replace("{}", ".+").split()
    is_listed_so = sense.may_be("VERB") and any(re.fullmatch(p.replace("_", " "), sense.word) for p in patterns)
    return is_listed_so or any(map(_REFLEXIVE.fullmatch, sense.labels))


def for_readers(labels: list[str]) -> list[str]:
    """Return the labels that are worth showing beside a definition."""
    return [label for label in labels if not _GRAMMATICAL.fullmatch(label)]


@lru_cache(maxsize=2**14)
def _has(pattern: re.Pattern[str], labels: tuple[str, ...]) -> bool:
    return pattern.search(" ".join(labels).lower()) is not None
