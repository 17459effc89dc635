"""Ranking words by how far their use moved between two periods."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np
import torch
from torch import Tensor
from torch.types import Device

from semgen_hf.data.bootstrap import interval
from semgen_hf.data.tables.row import Cells
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.inference.writer import Writer
from semgen_hf.language.codes import language_code

from .clustering import tightness
from .comparison import Comparison, comparison_of
from .grouping import Group, WordSense, describe, each_word, groups_of
from .labellers import Labeller, load_labeller
from .lines import Line, Source, check_english_lines, read_concordance

CENTRE_SHARE = 0.5  # The recipe dwug_scores cross-validates it.
PRESENT, MIN_LINES = 0.05, 2  # A sense is present in a period if it has this share of the lines, and this many.
ABSENT = 0.02  # A sense is absent if it has no more than this share. Both shares are those of SemEval-2020 task 1.
MIN_SENTENCES = 3  # A word needs this many different sentences on each side, or its interval has almost no width.
SHUFFLES = 200
# A large group draws in stray lines. So a sense with 60% of one period is absent from the other with up to 6% of it.
STRAYS = 0.1


class WordChange(TypedDict):
    """How far one word's use moved, and the senses that it gained and lost. docs/change.md describes the keys."""

    word: str
    change: float
    low: float
    high: float
    chance: float
    spread: float
    periods: dict[str, int]
    gained: list[WordSense]
    lost: list[WordSense]


class Ranking(NamedTuple):
    """The words in order of change, with a message for whatever was left out."""

    changes: list[WordChange]  # The most changed first
    description: str  # Of the two periods, and how they were formed
    left_out: list[str]


def rank_change(
    lines: Source,
    model: str | os.PathLike | Writer = "base",
    *,
    periods: Sequence[str | int] | None = None,
    columns: Mapping[str, str] | None = None,
    encoder: str | os.PathLike = "senses",
    device: Device = None,
    language: str | None = None,
) -> list[WordChange]:
    """Rank words by how far their use moved. A line or a word that cannot be used is left out, with a warning.

    Args:
        lines: A table's path, a folder of DWUG, a DataFrame, or dicts of word, context and period.
        model: The generator that labels the senses gained and lost.
        periods: The earlier and the later period, or range of years. By default all the lines are split in two.
        columns: The names of any columns that are not named as usual, such as {"period": "decade"}.
        encoder: The sense encoder: the bundled one, a folder or a Hub id.
        device: Where the generator runs.
        language: The code of the lines' language. By default it is English, and lines in another are refused.

    Returns:
        An item for each word, the most changed first.

    Example:
        >>> old = ["The cat chased a mouse.", "A mouse ate the cheese.", "The owl caught a mouse."]
        >>> new = ["Click the mouse.", "Plug the mouse into the laptop.", "Drag the icon with the mouse."]
        >>> texts = {1900: old, 2000: new}
        >>> lines = [{"word": "mouse", "context": text, "year": year} for year in texts for text in texts[year]]
        >>> rank_change(lines, "small")[0]["periods"]
        {'1900': 3, '2000': 3}
    """
    sense_encoder = SenseEncoder.load(encoder, language=language_code(language))
    concordance = read_concordance(lines, sense_encoder.language, columns or {})
    check_english_lines(concordance, language)
    ranking = find_changes(
        concordance.lines, periods, sense_encoder, load_labeller(model, sense_encoder.language, device)
    )
    for failure in (*concordance.failures, *ranking.left_out):
        warnings.warn(failure, stacklevel=2)
    return ranking.changes


def find_changes(
    lines: Sequence[Line], periods: Sequence[str | int] | None, encoder: SenseEncoder, writer: Labeller
) -> Ranking:
    """Rank the words by their change between two sides. A word with too few sentences on a side is left out."""
    comparison = comparison_of(lines, periods)
    undated = [line.place for line in lines if line.period is None]
    changes = []
    left_out = [f"{len(undated)} lines have no period. The first is {place}." for place in undated[:1]]
    for all_uses in each_word(lines):
        sides = comparison.side_of_row
        compared = [replace(line, period=sides[line.row]) for line in all_uses if line.row in sides]
        counts = [len({line.query.context for line in compared if line.period == name}) for name in comparison.names]
        if min(counts) < MIN_SENTENCES:
            left_out.append(
                f"{all_uses[0].word!r} is not ranked: it needs {MIN_SENTENCES} different sentences in each period, and "
                f"has {counts[0]} in {comparison.names[0]} and {counts[1]} in {comparison.names[1]}."
            )
        else:
            changes.append(_change_of(compared, comparison, encoder, writer))
    if not changes:
        raise ValueError(f"No word can be ranked. {left_out[-1]}")
    return Ranking(sorted(changes, key=lambda change: -change["change"]), comparison.description(), left_out)


def _change_of(lines: Sequence[Line], comparison: Comparison, encoder: SenseEncoder, writer: Labeller) -> WordChange:
    """Measure one word's change. Each line's period is the name of its side."""
    embeds = encoder.uses([line.query for line in lines])
    earlier, later = first_and_last(embeds, [line.period for line in lines], comparison.names)
    sizes = dict(zip(comparison.names, (len(earlier), len(later)), strict=True))
    groups = groups_of(lines, embeds)
    fates = {group: fate for group in groups if (fate := _fate(group, sizes))}
    senses = describe(list(fates), groups, comparison.names, writer, encoder) if fates else []
    low, high = _interval(earlier, later)
    return WordChange(
        word=lines[0].word,
        change=change_between(earlier, later),
        low=low,
        high=high,
        chance=_by_chance(earlier, later),
        spread=max(0.0, 1 - (tightness(earlier) + tightness(later)) / 2),
        periods=sizes,
        gained=[sense for fate, sense in zip(fates.values(), senses, strict=True) if fate == "gained"],
        lost=[sense for fate, sense in zip(fates.values(), senses, strict=True) if fate == "lost"],
    )


def ranking_rows(ranking: Ranking, notes: Sequence[str] = ()) -> Iterator[Cells]:
    """Yield a table's row for each word, and then one for each note, so that the file says all that the report does."""
    for change in ranking.changes:
        (earlier, earlier_lines), (later, later_lines) = change["periods"].items()
        yield {
            **{key: value for key, value in change.items() if isinstance(value, str | float)},
            "earlier": earlier,
            "earlier_lines": earlier_lines,
            "later": later,
            "later_lines": later_lines,
            "gained": " | ".join(sense["definition"] for sense in change["gained"]),
            "lost": " | ".join(sense["definition"] for sense in change["lost"]),
            "note": None,
        }
    yield from ({"note": note} for note in (ranking.description, *ranking.left_out, *notes))


def first_and_last(embeds: Tensor, periods: Sequence[str | None], order: Sequence[str]) -> list[Tensor]:
    """Return the vectors of the first period in `order`, and those of the last. `periods` has each row's period."""
    return [embeds[[row_period == period for row_period in periods]] for period in (order[0], order[-1])]


def change_between(earlier: Tensor, later: Tensor, centre_share: float = CENTRE_SHARE) -> float:
    """Return how far a word's uses moved, as a mix of two cosine distances.

    One is the mean distance over all pairs of an earlier and a later use, which is high for any word of many senses.
    The other is the distance between the centres, which is high for any word of few lines (Kutuzov et al. 2022).
    """
    earlier_mean, later_mean = earlier.mean(0), later.mean(0)
    pair_cosine = earlier_mean @ later_mean  # For vectors of length 1, this is the mean cosine over all pairs.
    centre_cosine = torch.cosine_similarity(earlier_mean, later_mean, 0)
    return max(0.0, 1 - float(pair_cosine.lerp(centre_cosine, centre_share)))


def _interval(earlier: Tensor, later: Tensor) -> tuple[float, float]:
    """Return the 95% interval of the change, with each period's lines resampled."""

    def centre(embeds: Tensor, drawn: np.ndarray) -> Tensor:
        return torch.from_numpy(np.bincount(drawn, minlength=len(embeds))).float()[None] @ embeds / len(embeds)

    def change(of_earlier: np.ndarray, of_later: np.ndarray) -> float:
        return change_between(centre(earlier, of_earlier), centre(later, of_later))

    return interval(change, [len(earlier), len(later)])


def _by_chance(earlier: Tensor, later: Tensor) -> float:
    """Return what the word would score if nothing had changed: the median with its lines dealt out at random."""
    embeds, random = torch.cat([earlier, later]), torch.Generator().manual_seed(0)
    shuffles = (embeds[torch.randperm(len(embeds), generator=random)] for _ in range(SHUFFLES))
    changes = [change_between(*shuffled.split([len(earlier), len(later)])) for shuffled in shuffles]
    return float(torch.tensor(changes).median())


def _fate(group: Group, sizes: dict[str, int]) -> str | None:
    """Return "gained" or "lost" if the group's sense is present on one side and absent on the other, or else None.

    Lines that fit their group poorly are not counted, since they do not show that a sense is present.
    """
    for kind, (absent_in, present_in) in (("gained", list(sizes)), ("lost", list(sizes)[::-1])):
        clear = [line.period for line in group.lines if line.row not in group.doubtful_rows]
        is_absent = (
            clear.count(absent_in)
            <= max(ABSENT, STRAYS * clear.count(present_in) / sizes[present_in]) * sizes[absent_in]
        )
        if is_absent and clear.count(present_in) >= max(MIN_LINES, PRESENT * sizes[present_in]):
            return kind
    return None
