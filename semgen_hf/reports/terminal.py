"""Glosses, explanations, senses and change, for reading in a terminal."""

import re
from collections.abc import Sequence
from itertools import groupby

from semgen_hf.concordance.change import WordChange
from semgen_hf.concordance.grouping import TypicalLine, WordSense
from semgen_hf.data.tables.row import Cells
from semgen_hf.explaining.alignment import AlignmentQuality
from semgen_hf.explaining.explainer import Area, Explanation
from semgen_hf.glossing.glosses import GENERATED, Gloss, first_of_each_sense

BAR_WIDTH = 10
AROUND = 45
UNKNOWN_WORD = "The model does not know this word, so the following is only a guess from its spelling and context."


def generated_report(cells: Cells, task: str) -> str:
    """A word's text, or its candidates with their scores, and what was looked up."""
    ranked = [f"{found['score']:.2f}  {found['generated_text']}" for found in cells.get("candidates", ())]
    lines = ranked or [cells[f"generated_{task}"]]
    if cells["unknown_word"]:
        lines.insert(0, UNKNOWN_WORD)
    if "looked_up_source" in cells:
        source, definition = cells["looked_up_source"], cells["looked_up_definition"]
        lines.append(f"Looked up in {source}: {definition}" if source else "Looked up: not in the dictionary")
        if cells["looked_up_fits"] is False:
            lines.append("That is the nearest listed sense, but it may not fit.")
    return "\n".join(lines)


def glossary_report(glosses: Sequence[Gloss]) -> str:
    """Each sense once. Only a generated one names its source."""
    return _printable(
        [
            f"{own['lemma']}: {own['definition']}" + f" ({source_text(own)})" * (own["source"] == GENERATED)
            for own in first_of_each_sense(glosses)
        ]
    )


def source_text(gloss: Gloss) -> str:
    return gloss["source"] + ("" if gloss["confidence"] is None else f", confidence {gloss['confidence']:.2f}")


def explanation_report(result: Explanation) -> str:
    lines = [f"{result['query'] or 'The vector'}{edits_text(result)}", *_details(result)]
    width = max(map(len, result["areas"]))
    for name, area in by_strength(result):
        bar = ("#" * round(BAR_WIDTH * area["strength"])).ljust(BAR_WIDTH, ".")
        lines += ["", f"{name:{width}} {bar} {area['strength']:.2f}", *_details(area)]
    return _printable(lines)


def layers_report(results: Sequence[Explanation]) -> str:
    lines = []
    for result in results:
        strong = ", ".join(f"{name} {area['strength']:.2f}" for name, area in by_strength(result)[:2])
        quality = f"{result['alignment']['top_10']:.0f}% of held-out words land near themselves"
        lines += ["", f"Layer {result['layer']}: {strong} ({quality})", *_details({**result, "usage": None})]
    return _printable(lines[1:])


def by_strength(result: Explanation) -> list[tuple[str, Area]]:
    return sorted(result["areas"].items(), key=lambda item: -item[1]["strength"])


def edits_text(result: Explanation) -> str:
    layer = f", layer {result['layer']}" if "layer" in result else ""
    return layer + "".join(f", {area} x {weight:g}" for area, weight in result["weights"].items() if weight != 1)


def alignment_text(quality: AlignmentQuality) -> str:
    return (
        "Aligned by {shared_words:,} shared words. Of {held_out_words:,} held out, {top_1:.0f}% land nearest to "
        "themselves and {top_10:.0f}% among the ten nearest, at a mean cosine of {cosine:.2f}."
    ).format(**quality)


def senses_report(senses: Sequence[WordSense]) -> str:
    lines = []
    for word, own in groupby(senses, lambda sense: sense["word"]):
        for number, sense in enumerate(own, 1):
            name = number if sense["cluster"] is None else f"cluster {sense['cluster']}"
            lines += ["", f"{word} {name}: {sense['definition']}", f"  lines:      {size_text(sense)}"]
            lines += [f"  by period:  {periods_text(sense)}"] * bool(sense["periods"])
            lines += [f"  known:      {known_text(sense)}"] if "is_new" in sense else []
            lines += [f"  example:    {sense['usage']}"] * bool(sense["usage"])
            lines += [f"  {short_place(line['place']) + ':':11} {_around(line)}" for line in sense["typical"]]
    return _printable(lines[1:])


def change_report(changes: Sequence[WordChange]) -> str:
    lines, width = [], max(len(found["word"]) for found in changes)
    for found in changes:
        lines.append(f"{found['word']:{width}}  {change_text(found)}")
        for kind, senses in (("gained:", found["gained"]), ("lost:", found["lost"])):
            for sense in senses:
                lines.append(f"  {kind:7} {sense['definition']} ({periods_text(sense)})")
                lines.append(f"          {_around(sense['typical'][0])}")
    return _printable(lines)


def change_text(found: WordChange) -> str:
    earlier, later = (f"{period} ({lines:,} lines)" for period, lines in found["periods"].items())
    figures = "{change:.3f} ({low:.3f} to {high:.3f})".format(**found)
    return f"{figures} from {earlier} to {later}; chance gives {found['chance']:.3f}"


def short_place(place: str) -> str:
    """A row as messages name it, without the folders of its file."""
    return re.sub(r"^.*[/\\]", "", place)


def known_text(sense: WordSense) -> str:
    known = sense.get("known")
    return f"{known['definition']} ({known['source']}, {known['id']})" if known else "New: no listed sense fits"


def periods_text(sense: WordSense) -> str:
    return "; ".join(f"{period}: {count_text(sense, period)}" for period in sense["periods"])


def size_text(sense: WordSense) -> str:
    return _clear_and_doubtful(len(sense["rows"]), len(sense["doubtful_rows"]))


def count_text(sense: WordSense, period: str) -> str:
    return _clear_and_doubtful(sense["periods"][period], sense["doubtful_periods"][period])


def _clear_and_doubtful(total: int, doubtful: int) -> str:
    return f"{total - doubtful} (+{doubtful} doubtful)" if doubtful else str(total)


def _details(part: Explanation | Area) -> list[str]:
    values = {"definition": part["definition"], "example": part["usage"], "near": ", ".join(part["neighbors"])}
    return [f"  {name + ':':11} {value}" for name, value in values.items() if value]


def _around(line: TypicalLine) -> str:
    text, (start, end) = line["context"], line["span"]
    before = re.sub(r"^\S*", "...", text[start - AROUND : start]) if start > AROUND else text[:start]
    after = re.sub(r"\S*$", "...", text[end : end + AROUND], count=1) if len(text) > end + AROUND else text[end:]
    return f"{before}[{text[start:end]}]{after}"


def _printable(lines: Sequence[str]) -> str:
    """A user's text must not move the cursor."""
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", line) for line in lines)
