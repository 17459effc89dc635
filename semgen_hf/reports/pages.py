"""Glossed texts, explanations, senses and change as HTML, with no script and nothing to fetch."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, pairwise, starmap
from os.path import commonprefix
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from semgen_hf.concordance.change import Ranking
from semgen_hf.concordance.entries import EntrySense
from semgen_hf.data.documents.paragraph import Container, Paragraph
from semgen_hf.data.files import write_whole
from semgen_hf.explaining.explanation import Explanation
from semgen_hf.explaining.state_reader import MIN_SUPPORT
from semgen_hf.glossing.glosses import Gloss, Placed
from semgen_hf.lookup.answers import labelled
from semgen_hf.modeling.candidates import GeneratedText
from semgen_hf.modeling.confidence import LOW_CONFIDENCE

from .terminal import (
    UNKNOWN_WORD,
    alignment_text,
    by_strength,
    change_text,
    count_text,
    edits_text,
    known_text,
    origin_text,
    periods_text,
    short_place,
    short_quote,
    size_text,
    source_text,
    support_text,
)

CONTENTS_DEPTH = 3
_PUNCTUATION = ".,;:!?()[]'\"\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb\u00bf\u00a1\u2026"


def generated_html(word: str, generated: GeneratedText) -> Markup:
    is_doubtful, note = generated.get("confidence", 1) < LOW_CONFIDENCE, generated.get("unknown_word") and UNKNOWN_WORD
    return _render("generated", word=word, generated=generated, is_doubtful=is_doubtful, note=note)


def answer_html(word: str, cells: Mapping) -> Markup:
    return _render("answer", word=word, answer=cells, low_confidence=LOW_CONFIDENCE)


def explanation_html(*results: Explanation) -> Markup:
    return Markup().join(_render("explanation", result=result) for result in results)


def grid_html(title: str, results: Sequence[Explanation], default_layer: int) -> Markup:
    """Return a table of words by layers. `results` has each word's explanations together, from its lowest layer up."""
    words = [list(readings) for _, readings in groupby(results, lambda result: result["span"])]
    layers = list(zip(*words, strict=True))
    return _render("grid", title=title, layers=layers, default_layer=default_layer, min_support=MIN_SUPPORT)


def senses_html(senses: Sequence[EntrySense], failures: Sequence[str], dates: Mapping[str, str]) -> Markup:
    words = {word: list(word_senses) for word, word_senses in groupby(senses, lambda sense: sense["word"])}
    return _render("senses", words=words, failures=failures, dates=dates)


def change_html(ranking: Ranking, failures: Sequence[str], dates: Mapping[str, str]) -> Markup:
    failures = [*failures, *ranking.left_out]
    return _render("change", changes=ranking.changes, description=ranking.description, failures=failures, dates=dates)


def notes_html(notes: Sequence[str]) -> Markup:
    paragraphs = Markup().join(Markup('<p class="warning" role="alert">{}</p>').format(note) for note in notes)
    return Markup('<div class="semgen">{}</div>').format(paragraphs)


def reader_html(paragraphs: Sequence[Paragraph], placed: Sequence[Placed]) -> Markup:
    """Return the text as HTML, with each hard word marked and its gloss in a tooltip."""
    marked: list[list[tuple[int, Placed]]] = [[] for _ in paragraphs]
    for number, placement in enumerate(placed):
        marked[placement.paragraph].append((number, placement))
    parts = map(_parts, map(_unwrapped, paragraphs), marked)
    containers = [(), *(paragraph.containers for paragraph in paragraphs), ()]
    *before_each, after_all = starmap(_between, pairwise(containers))
    levels = sorted({paragraph.level for paragraph in paragraphs} - {0})[:CONTENTS_DEPTH]
    contents = [
        (number, levels.index(each.level), each.text) for number, each in enumerate(paragraphs) if each.level in levels
    ]
    blocks = zip(before_each, paragraphs, parts, strict=True)
    values = {"contents": contents, "after_all": after_all, "count": len(placed), "low_confidence": LOW_CONFIDENCE}
    return _render("reader", paragraphs=blocks, **values)


class _Part(NamedTuple):
    """A stretch of a paragraph. A glossed one has its punctuation, from which a line must not part it."""

    text: str
    gloss: Gloss | None = None
    number: int = 0
    before: str = ""
    after: str = ""


def _parts(text: str, marked: Sequence[tuple[int, Placed]]) -> Iterator[_Part]:
    copied = 0
    next_starts = [*(placement.place[0] for _, placement in marked[1:]), len(text)]
    for (number, (gloss, _, (start, end))), next_start in zip(marked, next_starts, strict=False):
        plain = text[copied:start].rstrip(_PUNCTUATION)
        closed = next_start - len(text[end:next_start].lstrip(_PUNCTUATION))
        yield _Part(plain)
        yield _Part(text[start:end], gloss, number, text[copied + len(plain) : start], text[end:closed])
        copied = closed
    yield _Part(text[copied:].rstrip())


def _between(above: Sequence[Container], below: Sequence[Container]) -> Markup:
    """Return the tags that leave one paragraph's lists and tables, and enter the next one's."""
    shared = len(commonprefix([above, below]))  # type: ignore[list-item]
    tags = [f"</{container.tag}>" for container in reversed(above[shared:])]
    for depth, (tag, number) in enumerate(below[shared:], shared):
        if tag in ("td", "th"):  # An empty cell has no paragraph, and must still keep its place.
            tags += ["<td></td>"] * (number - (above[depth].number + 1 if depth == shared < len(above) else 0))
        tags.append(f"<{tag}>")
    return Markup("".join(tags))


def _unwrapped(paragraph: Paragraph) -> str:
    """Return the text with spaces for its line ends if it is prose, which the browser wraps to its own width."""
    return paragraph.text if paragraph.is_verse else paragraph.text.replace("\n", " ")


def style() -> Markup:
    """Return the CSS that all the reports share."""
    return Markup(_templates().get_template("report.css").render())


def save_page(title: str, body: Markup, path: str | os.PathLike, notes: Sequence[str] = ()) -> None:
    """Write a page that stands by itself, with the run's warnings at its top."""
    body = notes_html(notes) + body if notes else body
    with write_whole(path, "wb") as stream:
        stream.write(_render("page", title=title, body=body, style=style()).encode(errors="replace"))


def _render(name: str, **values: object) -> Markup:
    return Markup(_templates().get_template(f"{name}.html.jinja").render(**values))


@cache
def _templates() -> Environment:
    templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    templates.trim_blocks = templates.lstrip_blocks = True
    texts = (alignment_text, change_text, count_text, edits_text, known_text, periods_text, size_text, source_text)
    templates.filters |= {
        function.__name__: function
        for function in (*texts, by_strength, labelled, origin_text, short_place, short_quote, support_text)
    }
    templates.filters["shares"] = lambda values, whole: [f"{value / whole:.2%}" for value in values]
    templates.filters["period_total"] = lambda senses, period: sum(sense["periods"][period] for sense in senses)
    return templates
