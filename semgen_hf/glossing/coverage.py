"""How much of a text a reader knows, and which words would add most to that."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import TypedDict

from semgen_hf.data.documents.paragraph import Paragraph
from semgen_hf.dictionaries.labels import is_name
from semgen_hf.language.levels import CEFR_LEVELS

from .spotting import Spotter
from .vocabulary import Vocabulary

COMFORTABLE = 98  # With this percentage known, people read without help (Hu and Nation 2000).
LISTED_WORDS = 30


class WordToLearn(TypedDict):
    lemma: str
    uses: int
    known_after: float  # The percentage that is known with this word and those before it


class Coverage(TypedDict):
    """Percentages are of the running words. Names count as known."""

    words: int
    known: float
    unknown_lemmas: int
    lemmas_to_comfort: int  # How many of them bring the known share to `COMFORTABLE`
    known_by_level: dict[str, float]
    to_learn: list[WordToLearn]


def coverage_of(paragraphs: Sequence[Paragraph], vocabulary: Vocabulary) -> Coverage:
    """Return the text's coverage. It goes by the frequencies of words, and so sees no idiom and no rare sense."""
    counts, total = Counter[str](), 0
    for (word, is_a_name), count in Counter(Spotter(paragraphs, vocabulary).words()).items():
        total += count
        is_listed = vocabulary.dictionary.senses(word)
        # A compound is as hard as its hardest part.
        parts = [word] if is_listed else [part.word for part in vocabulary.dictionary.parts_of(word)] or word.split("-")
        parts = [part for part in parts if not vocabulary.is_known(part) and (is_listed or part.isalpha())]
        if parts and not is_a_name:
            counts[min(parts, key=vocabulary.zipf)] += count
    if not total:
        raise ValueError("The text has no words to count. Give a file with some.")

    def known_at(level: float) -> float:
        return 100 - 100 * sum(count for word, count in counts.items() if vocabulary.zipf(word) < level) / total

    lemmas = Counter[str]()
    for word in filter(vocabulary.is_hard, counts):
        lemmas[_lemma_of(word, vocabulary)] += counts[word]
    # Of two words with as many uses here, the one that is commoner elsewhere is more worth learning.
    ranked = sorted(lemmas, key=lambda lemma: (-lemmas[lemma], -vocabulary.language.zipf(lemma)))
    known, *after = accumulate((100 * lemmas[lemma] / total for lemma in ranked), initial=known_at(vocabulary.level))
    to_learn = zip(ranked[:LISTED_WORDS], after, strict=False)
    return Coverage(
        words=total,
        known=known,
        unknown_lemmas=len(lemmas),
        lemmas_to_comfort=sum(share < COMFORTABLE for share in (known, *after)),
        known_by_level={name: known_at(level) for name, level in CEFR_LEVELS.items()},
        to_learn=[
            WordToLearn(lemma=lemma, uses=lemmas[lemma], known_after=min(100, share)) for lemma, share in to_learn
        ],
    )


def _lemma_of(word: str, vocabulary: Vocabulary) -> str:
    """Return the commonest headword that the word is or is a form of."""
    headwords = dict.fromkeys(sense.word for sense in vocabulary.dictionary.senses(word) if not is_name(sense))
    return max(headwords, key=vocabulary.language.zipf, default=word)
