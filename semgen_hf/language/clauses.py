"""What the rest of a clause says about one of its words."""

import re
from itertools import pairwise
from typing import NamedTuple

from semgen_hf.modeling.inflections import Span, fold, tokens_of

from .conventions import Conventions

MAX_CLAUSE, NEARBY = 300, 80  # Characters
_PUNCTUATION = re.compile(r"[,;:()\u2013\u2014]|\s-\s")
_SENTENCE_END = re.compile(r"(?<!\d)\.|[!?\"\u201c\u201d\u00ab\u00bb]")


class Grammar(NamedTuple):
    """Signs of a word's part of speech, and of whether it is a reflexive verb."""

    follows_article: bool = False
    follows_pronoun: bool = False
    has_reflexive_pronoun: bool = False


def grammar_of(text: str, span: Span, conventions: Conventions) -> Grammar:
    if not conventions.articles:
        return Grammar()
    before = tokens_of(_PUNCTUATION.split(text[max(0, span[0] - NEARBY) : span[0]])[-1])
    target, pronouns = fold(text[slice(*span)]), conventions.reflexive_pronouns.split()
    following = _PUNCTUATION.split(text[span[1] : span[1] + NEARBY])[0]
    if conventions.clause_ends:  # The pronoun may stand anywhere in such a language's clause.
        nearby = [*before, *tokens_of(following)[:4]]
    else:
        attached = [pronoun for pronoun in pronouns if re.search(rf"{pronoun}(l[aeo]s?)?$", target)]
        nearby = [*before[-3:], *(attached if conventions.attached_clitics else [])]
        nearby += tokens_of(following)[:1] if following.startswith("-") else []
    last = before[-1] if before else None
    return Grammar(
        follows_article=last in conventions.articles.split(),
        follows_pronoun=last in conventions.before_verbs.split(),
        has_reflexive_pronoun=not set(nearby).isdisjoint(pronouns),
    )


def separated_particles(text: str, span: Span, conventions: Conventions) -> list[str]:
    """Return the words that would be the particle if the word at `span` were a separable verb: "an" in "fängt ... an".

    That is the last word of its clause, or a word that stands alone after an inserted clause.
    """
    is_within = re.search(r"[\w,]\s+$", text[max(0, span[0] - NEARBY) : span[0]])
    if not conventions.clause_ends or (text[span[0]].isupper() and is_within):
        return []
    ends = conventions.clause_ends.split()
    sentence = _SENTENCE_END.split(text[span[1] : span[1] + MAX_CLAUSE])[0]
    for pair in conventions.fixed_pairs.split():
        sentence = sentence.replace(pair.replace("_", " "), "X")
    first, *later = (re.findall(r"[\w-]+", part) for part in _PUNCTUATION.split(sentence))
    particles = []
    for word, following in pairwise([fold(text[slice(*span)]), *first, ends[0]]):
        if word.islower() and following in (*ends, *conventions.comparisons.split()):
            particles.append(word)
            if following in ends:  # After a noun, a conjunction may only join another noun.
                break
    if not (first and first[-1].islower()) and len(later) > 1 and set(later[0][:2]) & set(conventions.articles.split()):
        particles += [word for word in later[1][-1:] if word.islower()]  # The clause goes on after a relative one.
    return particles + [words[0] for words in later if len(words) == 1 and words[0].islower()]
