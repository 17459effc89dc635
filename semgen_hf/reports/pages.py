"""Glossed texts, explanations, senses and change as HTML, with no script and nothing to fetch."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from semgen_hf.concordance.change import Ranking
from semgen_hf.concordance.entries import EntrySense
from semgen_hf.data.documents.paragraph import Paragraph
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
    # Each paragraph is cut into plain and glossed parts. `ends` says how far each has been cut.
    parts: list[list[tuple[str, Gloss | None, int]]] = [[] for _ in paragraphs]
    ends, texts = [0] * len(paragraphs), [_unwrapped(paragraph) for paragraph in paragraphs]
    for number, (gloss, index, (start, end)) in enumerate(placed):
        text = texts[index]
        parts[index] += [(text[ends[index] : start], None, 0), (text[start:end], gloss, number)]
        ends[index] = end
    for text, paragraph_parts, end in zip(texts, parts, ends, strict=True):
        paragraph_parts.append((text[end:].rstrip(), None, 0))
    pairs = zip(paragraphs, parts, strict=True)
    return _render("reader", paragraphs=pairs, count=len(placed), low_confidence=LOW_CONFIDENCE)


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
