"""Which of a word's lines go together in its entry."""

from collections.abc import Sequence

import torch
from torch import Tensor

from semgen_hf.lookup.answers import Answer
from semgen_hf.lookup.sense_finder import SenseFinder

from .clustering import ENOUGH_LINES, UNPLACED, USUAL, Granularity
from .corrections import completed
from .grouping import Group, numbered_groups, numbers_of
from .line_readings import idioms_in, likeliest_sense, with_parts_of_speech
from .lines import Line


def entry_groups(
    lines: Sequence[Line], embeds: Tensor, finder: SenseFinder, granularity: Granularity = USUAL
) -> tuple[list[Group], list[tuple[Group, Answer]], Group | None]:
    """Return one word's groups of senses, its idioms' groups with their listed senses, and its unplaced lines."""
    lines = with_parts_of_speech(lines, embeds, finder)
    if lines[0].cluster is not None:
        return numbered_groups(lines, embeds, numbers_of([line.cluster for line in lines]), are_given=True), [], None

    def groups_at(places: list[int], numbers: Tensor, are_given: bool) -> list[Group]:
        return numbered_groups([lines[place] for place in places], embeds[places], numbers, are_given) if places else []

    idioms = idioms_in(lines, finder)
    keys = [idiom and (idiom["source"], idiom["id"]) for idiom in idioms]
    # A given sense is an idiom's if all its lines show that idiom. Other lines with the idiom then join it.
    plain_senses = {line.sense for line, key in zip(lines, keys, strict=True) if key is None} - {None}
    in_idiom = [place for place, key in enumerate(keys) if key and lines[place].sense not in plain_senses]
    sense_of_idiom = {keys[place]: lines[place].sense for place in in_idiom if lines[place].sense}
    names = [lines[place].sense or sense_of_idiom.get(keys[place]) or keys[place] for place in in_idiom]
    answer_of_row = {lines[place].row: idioms[place] for place in in_idiom}
    idiom_groups = [
        (group, answer_of_row[group.lines[0].row]) for group in groups_at(in_idiom, numbers_of(names), True)
    ]

    rest = sorted(set(range(len(lines))) - set(in_idiom))
    if not rest:
        return [], idiom_groups, None  # type: ignore[return-value]
    parts = numbers_of([lines[place].pos for place in rest])
    numbers = completed([lines[place] for place in rest], embeds[rest], parts, granularity)
    placed = [place for place, number in zip(rest, numbers, strict=True) if number != UNPLACED]
    unplaced = groups_at(sorted(set(rest) - set(placed)), numbers[numbers == UNPLACED], True)
    groups = groups_at(placed, numbers[numbers != UNPLACED], False)
    if granularity.count is None and (merged := _merged_numbers(groups, finder)):
        groups = groups_at(placed, torch.tensor([merged[lines[place].row] for place in placed]), False)
    return groups, idiom_groups, next(iter(unplaced), None)  # type: ignore[return-value]


def _merged_numbers(groups: Sequence[Group], finder: SenseFinder) -> dict[int, int]:
    """Return each row's group number, after each tiny group has joined a larger one with the same listed sense."""
    numbers, first_with = dict[int, int](), dict[object, int]()
    for number, group in enumerate(groups):
        first = first_with.setdefault(likeliest_sense(group, finder) or number, number)
        is_tiny = len(group.lines) < ENOUGH_LINES and all(line.sense is None for line in group.lines)
        numbers |= {line.row: first if is_tiny else number for line in group.lines}
    return numbers
