"""Glosses, explanations, senses and change, for reading in a terminal."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from semgen_hf.concordance.change import WordChange
from semgen_hf.concordance.definitions import MOST
from semgen_hf.concordance.entries import EntrySense
from semgen_hf.concordance.grouping import TypicalLine, WordSense
from semgen_hf.data.documents.document import Document
from semgen_hf.data.tables.row import Cells
from semgen_hf.explaining.alignment import AlignmentQuality
from semgen_hf.explaining.explanation import Area, Explanation
from semgen_hf.explaining.state_reader import MIN_SUPPORT
from semgen_hf.glossing.coverage import COMFORTABLE, Coverage
from semgen_hf.glossing.glosses import Gloss, first_of_each_sense
from semgen_hf.language.parts_of_speech import name_of
from semgen_hf.lookup.answers import GENERATED, labelled
from semgen_hf.modeling.confidence import LOW_CONFIDENCE

BAR_WIDTH = 10
AROUND = 45  # The characters of context that are shown on each side of a word
UNKNOWN_WORD = "The model does not know this word, so the following is only a guess from its spelling and context."
MAX_QUOTES = 10


def generated_report(cells: Cells, task: str) -> str:
    """Return a word's generated text, or its candidates with their scores, and the sense that was looked up."""
    ranked = [f"{candidate['score']:.2f}  {candidate['generated_text']}" for candidate in cells.get("candidates", ())]
    lines = ranked or [cells[f"generated_{task}"]]
    if cells["unknown_word"]:
        lines.insert(0, UNKNOWN_WORD)
    if "looked_up_source" in cells:
        sense = {key: cells[f"looked_up_{key}"] for key in ("source", "definition", "labels")}
        source = sense["source"]
        lines.append(f"Looked up in {source}: {labelled(sense)}" if source else "Looked up: not in the dictionary")
        if cells["looked_up_fits"] is False:
            lines.append("That is the nearest listed sense, but it may not fit.")
    return _printable(lines)


def answer_report(cells: Cells) -> str:
    """Return a looked-up meaning with its source, after that of any phrase that the word is part of."""
    if not (phrase := cells["in_phrase"]):
        return _printable(_meaning_lines(cells))
    lines = [f'Here it is part of "{phrase["lemma"]}": {labelled(phrase)}', f"  {source_text(phrase)}"]
    alone, *details = _meaning_lines(cells)
    return _printable([*lines, f"By itself: {alone}", *details] if cells["definition"] else lines)


def _meaning_lines(cells: Cells) -> list[str]:
    others = [f"{labelled(other)} ({source_text(other)})" for other in cells["alternatives"]]
    if cells["definition"] is None:
        cause = (
            "No listed sense fits, and the nearest is:"
            if others
            else "The dictionaries lack it, or all its senses are left out."
        )
        return [f"We don't know what it means here. {cause}", *(f"  {other}" for other in others[:1])]
    entry = " ".join(
        filter(None, [cells["lemma"], cells["pronunciation"], cells["pos"] and f"({cells['pos'].lower()})"])
    )
    rivals = [f"  or: {other}" for other in others[:1] if cells["is_close"]]
    return [labelled(cells), f"  {entry}, {source_text(cells)}", *_as_listed(cells), *rivals]


def glossary_report(glosses: Sequence[Gloss]) -> str:
    """Return a line for each glossed sense, without repeats. A generated or a doubtful one names its source."""
    lines = []
    for gloss in first_of_each_sense(glosses):
        is_noted = gloss["source"] == GENERATED or gloss["confidence"] < LOW_CONFIDENCE
        lines.append(f"{gloss['lemma']}: {labelled(gloss)}" + f" ({source_text(gloss)})" * is_noted)
        lines += [f"  {relative['lemma']}: {labelled(relative)}"] if (relative := gloss.get("relative")) else []
        lines += _as_listed(gloss) + [f"  or: {labelled(other)}" for other in gloss["alternatives"]]
    return _printable(lines)


def chapters_report(document: Document) -> str:
    lines = []
    for number, (title, paragraphs) in enumerate(document.chapters, 1):
        words = sum(len(document.paragraphs[place].text.split()) for place in paragraphs)
        lines.append(f"{number:3}  {words:7,} words  {title}")
    return _printable(lines)


def coverage_report(coverage: Coverage) -> str:
    levels = ", ".join(f"{level} {share:.1f}%" for level, share in coverage["known_by_level"].items())
    lines = [
        "A reader at this level knows {known:.1f}% of the {words:,} words.".format(**coverage),
        f"By level: {levels}.",
    ]
    if needed := coverage["lemmas_to_comfort"]:
        lines.append(
            f"Easy reading takes {COMFORTABLE}%, and so {needed:,} of the {coverage['unknown_lemmas']:,} unknown words."
        )
    if coverage["to_learn"]:
        width = max(len("Learn first"), *(len(word["lemma"]) for word in coverage["to_learn"]))
        lines += ["", f"{'Learn first':{width}}   Uses  Known then"]
        lines += [
            f"{word['lemma']:{width}} {word['uses']:6,}  {word['known_after']:9.1f}%" for word in coverage["to_learn"]
        ]
    return _printable(lines)


def _as_listed(sense: Mapping) -> list[str]:
    """Return a line with the dictionary's own wording, if the sense has been reworded."""
    return [f"  {sense['listed_source']}: {sense['listed_definition']}"] if sense.get("listed_definition") else []


def source_text(sense: Mapping) -> str:
    doubt = ", may well be wrong" * (sense["confidence"] < LOW_CONFIDENCE)
    return f"{sense['source']}, confidence {sense['confidence']:.2f}{doubt}"


def explanation_report(result: Explanation) -> str:
    lines = [f"{result['query'] or 'The vector'}{edits_text(result)}", *_details(result)]
    width = max(map(len, result["areas"]), default=0)
    for name, area in by_strength(result):
        bar = ("#" * round(BAR_WIDTH * area["strength"])).ljust(BAR_WIDTH, ".")
        lines += ["", f"{name:{width}} {bar} {area['strength']:.2f}", *_details(area)]
    return _printable(lines)


def readings_report(results: Sequence[Explanation]) -> str:
    """Return a line for each word at each layer."""
    lines = []
    for (word, _), readings in groupby(results, lambda result: (result["query"], result.get("span"))):
        lines += ["", word or "The vector"]
        for result in readings:
            areas = "".join(f", {name} {area['strength']:.2f}" for name, area in by_strength(result)[:2])
            lines.append(
                f"  layer {result['layer']:2}: {result['definition'] or '-'} (support {support_text(result)}{areas})"
            )
    return _printable(lines[1:])


def support_text(part: Explanation | Area) -> str:
    return f"{part['support']:.2f}" + ", too low to believe" * (part["support"] < MIN_SUPPORT)


def by_strength(result: Explanation) -> list[tuple[str, Area]]:
    """Return the areas with their names, the strongest first."""
    return sorted(result["areas"].items(), key=lambda item: -item[1]["strength"])


def edits_text(result: Explanation) -> str:
    """Return what follows the query in a heading: its layer, and the areas whose weight was changed."""
    layer = f", layer {result['layer']}" if "layer" in result else ""
    return layer + "".join(f", {area} x {weight:g}" for area, weight in result["weights"].items() if weight != 1)


def alignment_text(quality: AlignmentQuality) -> str:
    return (
        "Aligned by {shared_words:,} shared words. Of {held_out_words:,} held out, {top_1:.0f}% land nearest to "
        "themselves and {top_10:.0f}% among the ten nearest, at a mean cosine of {cosine:.2f}."
    ).format(**quality)


def senses_report(senses: Sequence[EntrySense]) -> str:
    lines = []
    for sense in senses:
        name = sense["number"] if sense["cluster"] is None else f"cluster {sense['cluster']}"
        title = " ".join(filter(None, [sense["word"], name, sense["phrase"] and f'"{sense["phrase"]}"']))
        lines += ["", f"{title}: {sense['definition']}"]
        lines += [f"  definition: {origin_text(sense)}"] * bool(sense["source"])
        lines += [f"  lines:      {size_text(sense)}"]
        lines += [f"  by period:  {periods_text(sense)}"] * bool(sense["periods"])
        lines += [f"  known:      {text}" for text in [known_text(sense)] if text]
        lines += [f"  example:    {sense['usage']}{' (written by a model)' * (sense['usage_row'] is None)}"] * bool(
            sense["usage"]
        )
        lines += [
            f"  {short_place(line['place']) + ':':11} {short_quote(line)}" for line in sense["typical"][:MAX_QUOTES]
        ]
    return _printable(lines[1:])


def origin_text(sense: EntrySense) -> str:
    """Return a sense's part of speech, where its definition is from, and any doubt of the judges."""
    known, source = sense.get("known"), sense["source"] or ""
    is_listed = known is not None and known["definition"] == sense["definition"]
    origin = {"generated": "written by a model", "given": "as given"}.get(source, source)
    parts = [
        name_of(sense["pos"]),
        *(known["labels"] if known and is_listed else ()),
        origin,
        known and is_listed and known["id"],
    ]
    is_doubted = sense["agreement"] is not None and sense["agreement"] < MOST
    return ", ".join(part for part in parts if part) + "; it may not suit most lines" * is_doubted


def change_report(changes: Sequence[WordChange]) -> str:
    lines, width = [], max(len(change["word"]) for change in changes)
    for change in changes:
        lines.append(f"{change['word']:{width}}  {change_text(change)}")
        for kind, senses in (("gained:", change["gained"]), ("lost:", change["lost"])):
            for sense in senses:
                lines.append(f"  {kind:7} {sense['definition']} ({periods_text(sense)})")
                lines.append(f"          {short_quote(sense['typical'][0])}")
    return _printable(lines)


def change_text(change: WordChange) -> str:
    earlier, later = (f"{period} ({lines:,} lines)" for period, lines in change["periods"].items())
    figures = "{change:.3f} ({low:.3f} to {high:.3f})".format(**change)
    return f"{figures} from {earlier} to {later}; chance gives {change['chance']:.3f}"


def short_place(place: str) -> str:
    """Return a row's place as messages name it, but without the folders of its file."""
    return re.sub(r"^.*[/\\]", "", place)


def known_text(sense: EntrySense) -> str:
    """Return the listed sense that a group's other definition falls under, or say that the group's sense is new."""
    if (known := sense.get("known")) and known["definition"] != sense["definition"]:
        return f"{labelled(known)} ({known['source']}, {known['id']})"
    return "New: no listed sense fits" * sense.get("is_new", False)


def periods_text(sense: WordSense) -> str:
    return "; ".join(f"{period}: {count_text(sense, period)}" for period in sense["periods"])


def size_text(sense: WordSense) -> str:
    return _clear_and_doubtful(len(sense["rows"]), len(sense["doubtful_rows"]))


def count_text(sense: WordSense, period: str) -> str:
    return _clear_and_doubtful(sense["periods"][period], sense["doubtful_periods"][period])


def _clear_and_doubtful(total: int, doubtful: int) -> str:
    return f"{total - doubtful} (+{doubtful} doubtful)" if doubtful else str(total)


def _details(part: Explanation | Area) -> list[str]:
    """Return the indented lines for a definition, an example and the neighbours, leaving out any that is empty."""
    values = {"definition": part["definition"], "example": part["usage"], "near": ", ".join(part["neighbors"])}
    values["support"] = support_text(part) if "support" in part else None
    return [f"  {name + ':':11} {value}" for name, value in values.items() if value]


def short_quote(line: TypicalLine) -> str:
    """Return a line's word in brackets, with up to `AROUND` characters of context on each side."""
    text, (start, end) = line["context"], line["span"]
    before = re.sub(r"^\S*", "...", text[start - AROUND : start]) if start > AROUND else text[:start]
    after = re.sub(r"\S*$", "...", text[end : end + AROUND], count=1) if len(text) > end + AROUND else text[end:]
    return f"{before}[{text[start:end]}]{after}"


def _printable(lines: Sequence[str]) -> str:
    """Join the lines, with spaces for control characters and lone surrogates.

    A user's text must not move the cursor.
    """
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", line) for line in lines)
