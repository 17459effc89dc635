"""The line that makes the best example of its sense, by the marks of GDEX (Kilgarriff et al. 2008)."""

import re
from collections.abc import Container

from semgen_hf.language.language import Language
from semgen_hf.modeling.inflections import Span, fold
from semgen_hf.modeling.markup import plain_text

from .grouping import Group, TypicalLine, quote_of
from .lines import Line

MAX_CANDIDATES = 200
BEST_WORDS = range(8, 21)
RARE_ZIPF = 3.3
GOOD_ENOUGH = -1.5  # Where no line scores this, an example is written.
TYPICALITY = 4.0  # The weight of a line's cosine with its group's centre, less that of the most typical line
_WHOLE = re.compile(r"[\"\u201c\u00ab\u201e\u00bf\u00a1']*[^\W\d_].*[.!?\u3002][\"\u201d\u00bb\u201c']*", re.DOTALL)
_CLUTTER = re.compile(r"[][(){}<>|@#*_/=;]|\d+|--|\.\.\.|\b[A-Z]{3,}\b")
# A sentence that opens with one of these leans on the one before it.
_LEANING = frozenset("and but or so yet then thus however also this that these those such it they he she".split())  # noqa: SIM905


def best_example(group: Group, rejected_rows: Container[int], language: Language) -> tuple[TypicalLine, bool]:
    """Return the best sentence among the group's lines, and whether it is good enough to stand in an entry."""
    cosines = (group.embeds @ group.embeds.mean(0)).tolist()
    scored = []
    for line, cosine in zip(group.lines[:MAX_CANDIDATES], cosines, strict=False):
        quote = _sentence_of(line, language)
        is_doubted = line.row in group.doubtful_rows or line.row in rejected_rows
        score = example_score(quote["context"], (quote["span"][0], quote["span"][1]), language)
        scored.append((score + TYPICALITY * (cosine - cosines[0]) - is_doubted, score, quote))
    _, score, quote = max(scored, key=lambda item: item[0])
    return quote, score >= GOOD_ENOUGH


def example_score(text: str, span: Span, language: Language) -> float:
    """Return 0 for a whole sentence of middling length, with common words and no names, and less for each fault."""
    words = [text[start:end] for start, end in language.words(text) if not span[0] <= start < span[1]]
    length = len(words) + 1
    is_whole = bool(_WHOLE.fullmatch(text)) and not text.lstrip("\"'\u201c")[:1].islower()
    names = 0 if language.conventions.capitalises_nouns else sum(word.istitle() and word != "I" for word in words[1:])
    faults = (
        2.0 * (not is_whole),
        0.25 * max(0, BEST_WORDS.start - length) + 0.06 * max(0, length - BEST_WORDS[-1]),
        0.2 * sum(language.zipf(fold(word)) < RARE_ZIPF for word in words),
        0.15 * names,
        0.3 * len(_CLUTTER.findall(text)) + 0.3 * (len(re.findall('["\u201c\u201d]', text)) % 2),
        0.2 * (bool(words) and span[0] > 0 and fold(words[0]) in _LEANING),
    )
    return -sum(faults)


def _sentence_of(line: Line, language: Language) -> TypicalLine:
    """Return the sentence that has the line's word. An ellipsis shows where a very long one is cut."""
    quote = quote_of(line)
    text, (start, end) = quote["context"], quote["span"]
    sentences = (span for span in language.sentences(text) if span[0] <= start and end <= span[1])
    first, last = next(sentences, (0, len(text)))
    whole = plain_text(line.cell)
    before, _, after = whole.partition(text) if text in whole else ("", "", "")
    opening = "\u2026" * (first == 0 and bool(before.strip())) + text[first:start].lstrip()
    ending = text[end:last].rstrip() + "\u2026" * (last == len(text) and bool(after.strip()))
    return quote | {"context": opening + text[start:end] + ending, "span": [len(opening), len(opening) + end - start]}
