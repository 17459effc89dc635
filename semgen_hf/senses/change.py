"""Ranking words by how far their use moved between two periods."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TypedDict

import torch
from torch import Tensor
from torch.types import Device

from semgen_hf.data.bootstrap import RESAMPLES
from semgen_hf.inference.sense_encoder import SenseEncoder
from semgen_hf.inference.writer import Writer

from .clustering import tightness
from .concordance import Line, Source, read_concordance
from .grouping import Group, WordSense, describe, each_word, groups_of
from .periods import in_order

CENTRE_SHARE = 0.5  # The recipe dwug_scores cross-validates it.
# A sense is present with at least this share of a period's lines, and absent with at most that (SemEval-2020 task 1).
PRESENT, ABSENT, MIN_LINES = 0.05, 0.02, 2
STRAYS = 0.1  # Or with this part of its share in the other period, since a large group draws in stray lines.


class WordChange(TypedDict):
    """docs/change.md describes the keys."""

    word: str
    change: float
    low: float
    high: float
    spread: float
    periods: dict[str, int]
    gained: list[WordSense]
    lost: list[WordSense]


def rank_change(
    lines: Source,
    model: str | os.PathLike | Writer = "base",
    *,
    periods: Sequence[str | int] | None = None,
    columns: Mapping[str, str] | None = None,
    encoder: str | os.PathLike = "senses",
    device: Device = None,
) -> list[WordChange]:
    """Rank words by how far their use moved. A line or a word that cannot be used is left out, with a warning.

    Args:
        lines: A table's path, a folder of DWUG, a DataFrame, or dicts of word, context and period.
        model: The generator that labels the senses gained and lost.
        periods: The two to compare. By default each word's first and last.
        columns: The columns that have other names than the usual, such as {"period": "decade"}.
        encoder: The sense encoder: the bundled one, a folder or a Hub id.
        device: Where the generator runs.

    Returns:
        An item for each word, the most changed first.

    Example:
        >>> texts = {1900: "The cat chased a mouse across the barn.", 2000: "Click the left button of the mouse."}
        >>> lines = [{"word": w, "context": texts[year], "year": year} for year in texts for w in ("the", "mouse")]
        >>> sorted(found["word"] for found in rank_change(lines, "small"))
        ['mouse', 'the']
    """
    sense_encoder = SenseEncoder.load(encoder)
    concordance = read_concordance(lines, sense_encoder.processor.inflections, columns or {})
    changes, left_out = find_changes(concordance.lines, periods, sense_encoder, Writer.of(model, device))
    for failure in (*concordance.failures, *left_out):
        warnings.warn(failure, stacklevel=2)
    return changes


def find_changes(
    lines: Sequence[Line], periods: Sequence[str | int] | None, encoder: SenseEncoder, writer: Writer
) -> tuple[list[WordChange], list[str]]:
    """The ranking, and what it leaves out."""
    found = in_order(line.period for line in lines)
    wanted = _checked(found, periods)
    undated = [line.place for line in lines if line.period is None]
    changes, left_out = [], [f"{len(undated)} lines have no period. The first is {own}." for own in undated[:1]]
    for own in each_word([line for line in lines if line.period]):
        shown = [period for period in wanted if any(line.period == period for line in own)]
        if len(shown) < 2:
            left_out.append(f"{own[0].word!r} is not ranked: it needs lines from two of {', '.join(wanted)}.")
            continue
        embeds = encoder.uses([line.query for line in own])
        earlier, later = first_and_last(embeds, [line.period for line in own], shown)
        sizes = {shown[0]: len(earlier), shown[-1]: len(later)}
        groups = groups_of(own, embeds)
        kinds = [_fate(group, sizes) for group in groups]
        moved = [group for group, kind in zip(groups, kinds, strict=True) if kind]
        senses = describe(moved, groups, found, writer, encoder, with_usages=False) if moved else []
        fates = list(zip(filter(None, kinds), senses, strict=True))
        low, high = _interval(earlier, later)
        changes.append(
            WordChange(
                word=own[0].word,
                change=change_between(earlier, later),
                low=low,
                high=high,
                spread=max(0.0, 1 - (tightness(earlier) + tightness(later)) / 2),
                periods=sizes,
                gained=[sense for kind, sense in fates if kind == "gained"],
                lost=[sense for kind, sense in fates if kind == "lost"],
            )
        )
    if not changes:
        raise ValueError(f"No word can be ranked. {left_out[-1]}")
    return sorted(changes, key=lambda own: -own["change"]), left_out


def first_and_last(embeds: Tensor, periods: Sequence[str | None], order: Sequence[str]) -> list[Tensor]:
    return [embeds[[own == period for own in periods]] for period in (order[0], order[-1])]


def change_between(earlier: Tensor, later: Tensor, centre_share: float = CENTRE_SHARE) -> float:
    """A mix of two cosine distances: the mean over all pairs of an earlier and a later use, and that of the centres.

    The first is high for any word of many senses, and the second for any word of few lines (Kutuzov et al. 2022).
    """
    a, b = earlier.mean(0), later.mean(0)
    return max(0.0, 1 - float((a @ b).lerp(torch.cosine_similarity(a, b, 0), centre_share)))


def _interval(earlier: Tensor, later: Tensor) -> list[float]:
    """The 95% interval, with each period's lines resampled."""
    random = torch.Generator().manual_seed(0)

    def resampled(embeds: Tensor) -> Tensor:
        draws = torch.randint(len(embeds), (len(embeds),), generator=random)
        return draws.bincount(minlength=len(embeds)).float()[None] @ embeds / len(embeds)

    distances = torch.tensor([change_between(resampled(earlier), resampled(later)) for _ in range(RESAMPLES)])
    return distances.quantile(torch.tensor([0.025, 0.975])).tolist()


def _fate(group: Group, sizes: dict[str, int]) -> str | None:
    """A doubtful line does not show that a sense is present."""
    for kind, (without, within) in (("gained", list(sizes)), ("lost", list(sizes)[::-1])):
        clear = [line.period for line in group.lines if line.row not in group.doubtful_rows]
        is_absent = clear.count(without) <= max(ABSENT, STRAYS * clear.count(within) / sizes[within]) * sizes[without]
        if is_absent and clear.count(within) >= max(MIN_LINES, PRESENT * sizes[within]):
            return kind
    return None


def _checked(found: list[str], periods: Sequence[str | int] | None) -> list[str]:
    if len(found) < 2:
        has = f"only the period {found[0]}" if found else "no periods"
        raise ValueError(f"The lines have {has}. Give two or more, in a column such as period or year.")
    wanted = found if periods is None else list(dict.fromkeys(map(str, periods)))
    if periods is not None and (len(wanted) != 2 or not set(wanted) <= set(found)):
        raise ValueError(f"Cannot compare {' and '.join(wanted)}. Give two of the periods {', '.join(found)}.")
    return wanted
