"""Scoring the sheets that raters have filled."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import variance
from typing import TypedDict

from semgen_hf.data.bootstrap import Score, mean_with_interval
from semgen_hf.data.tables.reading import read_table
from semgen_hf.data.tables.row import column_key
from semgen_hf.reports.tables import markdown_table, score_text

from .rating_sheets import ASPECTS, KEY_FORMAT, Key, RatedText


class MeanRating(Score):
    ratings: int


class Ratings(TypedDict):
    """The report on the filled sheets. `systems[system][aspect]` is a mean rating, and `blank` counts empty cells."""

    systems: dict[str, dict[str, MeanRating | None]]
    agreement: dict[str, float | None]
    raters: int
    blank: int


def score_sheets(sheets: Sequence[str], key_file: str) -> Ratings:
    """Return each system's mean ratings, with intervals over entries, and how far the raters agree."""
    key = _read_key(key_file)
    if len({Path(sheet).resolve() for sheet in sheets}) < len(sheets):
        raise ValueError("A sheet is given twice. Give one for each rater.")
    ratings: dict[str, dict[str, list[int]]] = {aspect: defaultdict(list) for aspect in ASPECTS}
    for sheet in sheets:
        for (aspect, name), rating in _read_sheet(sheet, key["texts"]).items():
            ratings[aspect][name].append(rating)
    given = sum(len(marks) for texts in ratings.values() for marks in texts.values())
    if not given:
        raise ValueError("The sheets hold no rating. Fill in the columns quality and readability.")

    def mean(system: str, aspect: str) -> MeanRating | None:
        texts = [(key["texts"][name], marks) for name, marks in ratings[aspect].items()]
        pairs = [(rating, text["entry"]) for text, marks in texts if system in text["systems"] for rating in marks]
        if not pairs:
            return None
        given, entries = zip(*pairs, strict=True)
        return {**mean_with_interval(given, entries), "ratings": len(pairs)}

    return {
        "systems": {system: {aspect: mean(system, aspect) for aspect in ASPECTS} for system in key["systems"]},
        "agreement": {aspect: krippendorff_alpha(list(ratings[aspect].values())) for aspect in ASPECTS},
        "raters": len(sheets),
        "blank": len(sheets) * len(key["texts"]) * len(ASPECTS) - given,
    }


def krippendorff_alpha(ratings: Sequence[Sequence[int]]) -> float | None:
    """Return Krippendorff's alpha for interval data, from each text's ratings: 1 is full agreement and 0 is chance.

    Only texts with two ratings or more count. Return None if there are none, or if all their ratings are the same.
    """
    paired = [marks for marks in ratings if len(marks) > 1]
    values = [rating for marks in paired for rating in marks]
    if len(set(values)) < 2:
        return None
    return 1 - sum(len(marks) * variance(marks) for marks in paired) / len(values) / variance(values)


def _read_key(path: str) -> Key:
    try:
        key = json.loads(Path(path).read_bytes())
        if key["format"] == KEY_FORMAT and key["systems"] and key["texts"]:
            return key
    except (ValueError, KeyError, TypeError):
        pass
    raise ValueError(f"{path} is no key that this version reads. Give the key.json of `semgen ratings export`.")


def _read_sheet(path: str, texts: dict[str, RatedText]) -> dict[tuple[str, str], int]:
    """Check one rater's sheet, and return its ratings by aspect and text id."""
    ratings, seen = {}, set()
    for row in read_table(path, {"word": "id"}):
        cells = {column_key(name): "" if value is None else str(value).strip() for name, value in row.checked().items()}
        if not any(cells.values()):
            continue
        if missing := [aspect for aspect in ASPECTS if aspect not in cells]:
            raise ValueError(f"{path} has no column named {missing[0]}. Keep the sheet's headings.")
        name = cells.get("id", "").lower()
        if name not in texts:
            raise ValueError(f"{row.place}: the key has no id {name!r}. Give the key that came with this sheet.")
        if name in seen:
            raise ValueError(f"{row.place}: the id {name} stands twice. Give each rater's sheet as its own file.")
        seen.add(name)
        for aspect in filter(cells.get, ASPECTS):
            if not re.fullmatch(r"[1-5]([.,]0+)?", cells[aspect]):
                raise ValueError(f"{row.place}: the {aspect} is {cells[aspect]!r}. Give a whole number from 1 to 5.")
            ratings[aspect, name] = int(cells[aspect][0])
    return ratings


def ratings_report(report: Ratings) -> str:
    """Return the report as a Markdown table with notes."""
    rows = [
        [name, *(score_text("rating", mean) for mean in means.values())] for name, means in report["systems"].items()
    ]
    alphas = ["n/a" if alpha is None else f"{alpha:.2f}" for alpha in report["agreement"].values()]
    table = markdown_table(
        ["System", *map(str.capitalize, report["agreement"])], [*rows, ["Raters' agreement", *alphas]]
    )
    notes = [
        "Raters: {raters}. Blank cells: {blank}.".format(**report),
        "± is half the width of the 95% bootstrap interval over entries. Agreement is Krippendorff's alpha.",
    ]
    return "\n".join([table, "", *notes])
