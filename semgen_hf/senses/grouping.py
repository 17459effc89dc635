"""From a concordance to each word's senses, labelled."""

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

import torch
from torch import Tensor
from torch.types import Device
from tqdm.auto import tqdm

from semgen_hf.data.tables.row import Cells
from semgen_hf.data.tables.writing import extend_row
from semgen_hf.hub.bundled import SENSE_SPACE, bundled_inflections
from semgen_hf.inference.writer import Writer
from semgen_hf.modeling.inflections import fold
from semgen_hf.modeling.queries import Query, Request

from .clustering import cluster_uses, is_doubtful
from .concordance import Concordance, Line, Source, read_concordance
from .periods import in_order
from .space import SenseSpace

TYPICAL_LINES = 3


class TypicalLine(TypedDict):
    row: int
    context: str
    span: list[int]


class WordSense(TypedDict):
    """A group of a word's lines. docs/senses.md describes the keys."""

    word: str
    definition: str
    usage: str | None
    cluster: str | None
    rows: list[int]
    doubtful_rows: list[int]
    periods: dict[str, int]
    doubtful_periods: dict[str, int]
    typical: list[TypicalLine]


def group_senses(
    lines: Source,
    model: str | os.PathLike | Writer = "base",
    *,
    columns: Mapping[str, str] | None = None,
    clusters: str | os.PathLike | None = None,
    device: Device = None,
) -> list[WordSense]:
    """Group a concordance into senses, and label each. A line that cannot be used is left out, with a warning.

    Args:
        lines: A table's path, a DataFrame, or dicts of word and context.
        model: The generator that writes the labels.
        columns: The columns that have other names than the usual, such as {"period": "decade"}.
        clusters: A table of identifier and cluster, whose groups are labelled as they stand.
        device: Where the generator runs.

    Returns:
        Each word's senses, the largest first.

    Example:
        >>> lines = [{"word": "bat", "context": "A bat flew out of the cave.", "year": 1900}] * 2
        >>> [(sense["rows"], sense["periods"]) for sense in group_senses(lines, "small")]
        [([0, 1], {'1900': 2})]
    """
    concordance = read_concordance(lines, bundled_inflections(), columns or {}, clusters)
    for failure in concordance.failures:
        warnings.warn(failure, stacklevel=2)
    return find_senses(concordance.lines, Writer.of(model, device=device))


@dataclass
class _Group:
    lines: list[Line]  # The most typical first
    doubtful: list[Line]

    @property
    def typical(self) -> list[Line]:
        by_text = {line.query.context: line for line in self.lines[::-1]}
        return [by_text[text] for text in dict.fromkeys(line.query.context for line in self.lines)][:TYPICAL_LINES]


def find_senses(lines: Sequence[Line], writer: Writer) -> list[WordSense]:
    by_word = defaultdict(list)
    for line in lines:
        by_word[fold(line.query.word)].append(line)
    space, periods = SenseSpace.load(SENSE_SPACE), in_order(line.period for line in lines)
    senses = []
    for own in tqdm(by_word.values(), unit="word", disable=None, leave=False, delay=10):
        groups = sorted(_groups(own, space([line.query for line in own])), key=lambda group: -len(group.lines))
        for group, (definition, usage) in zip(groups, _labels(groups, writer, space), strict=True):
            senses.append(_sense(own[0].query.word, definition, usage, group, periods))
    return senses


def labelled_rows(concordance: Concordance, senses: Sequence[WordSense]) -> Iterator[Cells]:
    """Every row of the input, with its sense's number within its word and that sense's definition."""
    numbers: Counter[str] = Counter()
    added: dict[int, Cells] = {row: {"error": error} for row, error in concordance.errors.items()}
    for sense in senses:
        numbers[sense["word"]] += 1
        label, doubtful = (
            {"sense": numbers[sense["word"]], "sense_definition": sense["definition"]},
            set(sense["doubtful_rows"]),
        )
        added |= {row: label | {"doubtful": row in doubtful} for row in sense["rows"]}
    blank = dict.fromkeys(["sense", "sense_definition", "doubtful"])
    for number, row in enumerate(concordance.rows):
        yield extend_row(row.cells, blank | added.get(number, {}), reserved=[*blank, "error"])


def _groups(lines: Sequence[Line], embeds: Tensor) -> Iterator[_Group]:
    if lines[0].cluster is None:
        groups = cluster_uses(embeds)
        doubtful = is_doubtful(embeds, groups)
    else:
        number_of = {cluster: i for i, cluster in enumerate(dict.fromkeys(line.cluster for line in lines))}
        groups, doubtful = torch.tensor([number_of[line.cluster] for line in lines]), torch.zeros(len(lines)).bool()
    for group in dict.fromkeys(groups.tolist()):
        rows = groups.eq(group).nonzero()[:, 0]
        typicality = embeds[rows] @ embeds[rows].mean(0) - doubtful[rows].float()
        order = rows[typicality.argsort(descending=True, stable=True)].tolist()
        yield _Group([lines[row] for row in order], [lines[row] for row in order if doubtful[row]])


def _labels(groups: Sequence[_Group], writer: Writer, space: SenseSpace) -> list[tuple[str, str | None]]:
    """Of its typical lines' definitions, each sense takes the one most like those lines and the other definitions."""
    inputs = [[line.query for line in group.typical] for group in groups]
    written = iter(writer.definitions([_request(query) for own in inputs for query in own]))
    chosen: list[tuple[str, Request]] = []
    for own in inputs:
        texts = [next(written) for _ in own]
        embeds, contexts = space.encoder.sentences(texts), space.encoder.sentences([query.context for query in own])
        is_taken = torch.tensor([any(text == other for other, _ in chosen) for text in texts])
        best = int((embeds @ (embeds.mean(0) + contexts.mean(0)) - 4 * is_taken).argmax())
        chosen.append((texts[best], _request(own[best])))
    return list(zip((text for text, _ in chosen), writer.usages([item for _, item in chosen]), strict=True))


def _request(query: Query) -> Request:
    return {"word": query.word, "context": query.context, "span": query.span}


def _sense(word: str, definition: str, usage: str | None, group: _Group, periods: Sequence[str]) -> WordSense:
    def by_period(lines: Sequence[Line]) -> dict[str, int]:
        counts = Counter(line.period for line in lines)
        return {period: counts[period] for period in periods}

    return {
        "word": word,
        "definition": definition,
        "usage": usage,
        "cluster": group.lines[0].cluster,
        "rows": sorted(line.row for line in group.lines),
        "doubtful_rows": sorted(line.row for line in group.doubtful),
        "periods": by_period(group.lines),
        "doubtful_periods": by_period(group.doubtful),
        "typical": [
            {"row": line.row, "context": (quote := line.quoted()).context, "span": list(quote.span)}
            for line in group.typical
        ],
    }
