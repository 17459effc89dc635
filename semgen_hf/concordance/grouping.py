"""A word's groups of lines, and what `senses` and `change` both report of a group."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

import torch
from torch import Tensor
from tqdm.auto import tqdm

from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.modeling.queries import Query

from .clustering import cluster_uses, is_doubtful
from .labellers import Labeller
from .labels import label_groups
from .lines import Line

TYPICAL_LINES = 3


class TypicalLine(TypedDict):
    """A line that is quoted as an example of its sense."""

    row: int
    place: str
    context: str
    span: list[int]


class WordSense(TypedDict):
    """One sense of a word: a group of its lines, with a definition. docs/senses.md describes the keys."""

    word: str
    definition: str
    usage: str | None
    cluster: str | None
    rows: list[int]
    doubtful_rows: list[int]
    periods: dict[str, int]
    doubtful_periods: dict[str, int]
    typical: list[TypicalLine]


@dataclass(eq=False)
class Group:
    """The lines of one word that share a sense, and the vectors of their uses."""

    lines: list[Line]  # The most typical first
    doubtful_rows: set[int]
    embeds: Tensor  # In the same order

    @property
    def typical(self) -> list[Line]:
        """Return the few most typical lines, no two with the same context."""
        by_text = {line.query.context: line for line in self.lines[::-1]}
        return [by_text[text] for text in dict.fromkeys(line.query.context for line in self.lines)][:TYPICAL_LINES]

    @property
    def typical_queries(self) -> list[Query]:
        return [replace(line.query, word=line.word) for line in self.typical]


def each_word(lines: Sequence[Line]) -> Iterable[list[Line]]:
    """Return the lines of each word in turn, with a progress bar."""
    by_word = defaultdict(list)
    for line in lines:
        by_word[line.word].append(line)
    return tqdm(by_word.values(), unit="word", disable=None, leave=False, delay=10)


def groups_of(lines: Sequence[Line], embeds: Tensor) -> list[Group]:
    """Return one word's groups, the largest first. Lines that come with clusters are grouped by those."""
    if lines[0].cluster is None:
        return numbered_groups(lines, embeds, cluster_uses(embeds), are_given=False)
    return numbered_groups(lines, embeds, numbers_of([line.cluster for line in lines]), are_given=True)


def numbers_of(labels: Sequence[object]) -> Tensor:
    """Return a number for each label, counting from 0 in the order in which they first come."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return torch.tensor([numbers[label] for label in labels])


def numbered_groups(lines: Sequence[Line], embeds: Tensor, numbers: Tensor, are_given: bool) -> list[Group]:
    """Return the groups of the lines that share a number, the largest first. No given number is doubted."""
    numbers = numbers_of(numbers.tolist())
    doubtful = torch.zeros(len(lines)).bool() if are_given else is_doubtful(embeds, numbers)
    doubtful &= torch.tensor([line.sense is None for line in lines])
    groups = []
    for number in range(int(numbers.max()) + 1):
        rows = numbers.eq(number).nonzero()[:, 0]
        typicality = embeds[rows] @ embeds[rows].mean(0) - doubtful[rows].float()
        order = rows[typicality.argsort(descending=True, stable=True)].tolist()
        groups.append(Group([lines[i] for i in order], {lines[i].row for i in order if doubtful[i]}, embeds[order]))
    return sorted(groups, key=lambda group: -len(group.lines))


def describe(
    groups: Sequence[Group],
    all_groups: Sequence[Group],
    periods: Sequence[str],
    writer: Labeller,
    encoder: SenseEncoder,
) -> list[WordSense]:
    """Return a sense for each of `groups`, with a written definition that tells it from the rest of `all_groups`."""
    centres = torch.stack([group.embeds.mean(0) for group in dict.fromkeys([*groups, *all_groups])])
    definitions = label_groups([group.typical_queries for group in groups], centres, writer, encoder)
    return [sense_of(group, definition, periods) for group, definition in zip(groups, definitions, strict=True)]


def sense_of(group: Group, definition: str, periods: Sequence[str]) -> WordSense:
    def by_period(lines: Iterable[Line]) -> dict[str, int]:
        counts = Counter(line.period for line in lines)
        return {period: counts[period] for period in periods}

    return {
        "word": group.lines[0].word,
        "definition": definition,
        "usage": None,
        "cluster": group.lines[0].cluster,
        "rows": sorted(line.row for line in group.lines),
        "doubtful_rows": sorted(group.doubtful_rows),
        "periods": by_period(group.lines),
        "doubtful_periods": by_period(line for line in group.lines if line.row in group.doubtful_rows),
        "typical": list(map(quote_of, group.typical)),
    }


def quote_of(line: Line) -> TypicalLine:
    quote = line.quoted()
    return {"row": line.row, "place": line.place, "context": quote.context, "span": list(quote.span)}
