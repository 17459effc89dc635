"""Grouping each word's lines in a concordance into senses, and labelling each sense with a definition."""

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

import torch
from torch import Tensor
from torch.types import Device
from tqdm.auto import tqdm

from semgen_hf.data.tables.row import Cells
from semgen_hf.data.tables.writing import extend_row
from semgen_hf.dictionaries.installed import DictionaryNames
from semgen_hf.inference.chats import EndpointOrUrl
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.inference.writer import Writer
from semgen_hf.language.codes import language_code
from semgen_hf.lookup.answers import Answer
from semgen_hf.lookup.sense_finder import SenseFinder

from .clustering import cluster_uses, is_doubtful
from .labellers import Labeller, load_labeller
from .labels import label_groups, request_for
from .lines import Concordance, Line, Source, check_english_lines, read_concordance, warn_of
from .periods import in_order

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
    known: NotRequired[Answer | None]
    is_new: NotRequired[bool]


def group_senses(
    lines: Source,
    model: str | os.PathLike | Writer = "base",
    *,
    columns: Mapping[str, str] | None = None,
    clusters: str | os.PathLike | None = None,
    device: Device = None,
    dictionary: DictionaryNames = None,
    encoder: str | os.PathLike = "senses",
    judge: str | os.PathLike | None = None,
    safe: bool = False,
    endpoint: EndpointOrUrl = None,
    language: str | None = None,
) -> list[WordSense]:
    """Group a concordance into senses, and label each. A line that cannot be used is left out, with a warning.

    Args:
        lines: A table's path, a folder of DWUG, a DataFrame, or dicts of word and context.
        model: The generator or the chat model that writes the labels.
        columns: The names of any columns that are not named as usual, such as {"period": "decade"}.
        clusters: A table of identifier and cluster, whose groups are labelled as they stand.
        device: Where the generator runs.
        dictionary: One dictionary or several, in which each group's known sense is looked up. By default there is none.
        encoder: The sense encoder: the bundled one, a folder or a Hub id.
        judge, safe, endpoint: As for `SenseLookup`.
        language: The code of the lines' language. By default it is English, and lines in another are refused.

    Returns:
        Each word's senses, the largest first.

    Example:
        >>> lines = [{"word": "bat", "context": "A bat flew out of the cave.", "year": 1900}] * 2
        >>> [(sense["rows"], sense["periods"]) for sense in group_senses(lines, "small")]
        [([0, 1], {'1900': 2})]
    """
    sense_encoder = SenseEncoder.load(encoder, language=language_code(language))
    concordance = read_concordance(lines, sense_encoder.language, columns or {}, clusters)
    check_english_lines(concordance, language)
    for failure in concordance.failures:
        warnings.warn(failure, stacklevel=2)
    finder = (
        SenseFinder.load(dictionary, None, sense_encoder, judge, safe, device, endpoint=endpoint, language=language)
        if dictionary
        else None
    )
    labeller = load_labeller(model, sense_encoder.language, device, endpoint, finder)
    return find_senses(concordance.lines, labeller, sense_encoder, finder)


@dataclass(eq=False)
class Group:
    """The lines of one word that share a sense, and the vectors of their uses."""

    lines: list[Line]  # The most typical first
    doubtful_rows: set[int]
    embeds: Tensor

    @property
    def typical(self) -> list[Line]:
        """Return the few most typical lines, no two with the same context."""
        by_text = {line.query.context: line for line in self.lines[::-1]}
        return [by_text[text] for text in dict.fromkeys(line.query.context for line in self.lines)][:TYPICAL_LINES]


def find_senses(
    lines: Sequence[Line], writer: Labeller, encoder: SenseEncoder, finder: SenseFinder | None = None
) -> list[WordSense]:
    """Return each word's labelled senses. With a `finder`, each is also looked up in its dictionary."""
    senses, periods = [], in_order(line.period for line in lines)
    warn_of([line.place for line in lines if periods and line.period is None], "no period, and count in none")
    for word_lines in each_word(lines):
        groups = groups_of(word_lines, encoder.uses([line.query for line in word_lines]))
        for group, sense in zip(groups, describe(groups, groups, periods, writer, encoder), strict=True):
            if finder:
                known = finder.look_up_group(replace(group.lines[0].query, word=sense["word"]), group.embeds)
                sense["known"] = known if known and known["fits"] else None
                sense["is_new"] = sense["known"] is None
            senses.append(sense)
    return senses


def each_word(lines: Sequence[Line]) -> Iterable[list[Line]]:
    """Return the lines of each word in turn, with a progress bar."""
    by_word = defaultdict(list)
    for line in lines:
        by_word[line.word].append(line)
    return tqdm(by_word.values(), unit="word", disable=None, leave=False, delay=10)


def groups_of(lines: Sequence[Line], embeds: Tensor) -> list[Group]:
    """Return one word's groups, the largest first. Lines that come with clusters are grouped by those."""
    if lines[0].cluster is None:
        numbers = cluster_uses(embeds)
        doubtful = is_doubtful(embeds, numbers)
    else:
        number_of = {cluster: i for i, cluster in enumerate(dict.fromkeys(line.cluster for line in lines))}
        numbers, doubtful = torch.tensor([number_of[line.cluster] for line in lines]), torch.zeros(len(lines)).bool()
    groups = []
    for number in dict.fromkeys(numbers.tolist()):
        rows = numbers.eq(number).nonzero()[:, 0]
        typicality = embeds[rows] @ embeds[rows].mean(0) - doubtful[rows].float()
        order = rows[typicality.argsort(descending=True, stable=True)].tolist()
        groups.append(Group([lines[i] for i in order], {lines[i].row for i in order if doubtful[i]}, embeds[rows]))
    return sorted(groups, key=lambda group: -len(group.lines))


def describe(
    groups: Sequence[Group],
    all_groups: Sequence[Group],
    periods: Sequence[str],
    writer: Labeller,
    encoder: SenseEncoder,
    with_usages: bool = True,
) -> list[WordSense]:
    """Return a sense for each of `groups`, with a definition that tells it apart from the rest of `all_groups`."""
    typical = [[replace(line.query, word=line.word) for line in group.typical] for group in groups]
    centres = torch.stack([group.embeds.mean(0) for group in dict.fromkeys([*groups, *all_groups])])
    definitions = label_groups(typical, centres, writer, encoder)
    usages = writer.usages([request_for(queries[0]) for queries in typical]) if with_usages else [None] * len(groups)
    return [
        _sense(group, definition, usage, periods)
        for group, definition, usage in zip(groups, definitions, usages, strict=True)
    ]


def labelled_rows(concordance: Concordance, senses: Sequence[WordSense]) -> Iterator[Cells]:
    """Yield every row of the input, with its sense's number within its word and that sense's definition."""
    numbers: Counter[str] = Counter()
    added: dict[int, Cells] = {
        row: {"error": error} for row, error in (concordance.skipped | concordance.errors).items()
    }
    blank = dict.fromkeys(["sense", "sense_definition", "doubtful"])
    for sense in senses:
        numbers[sense["word"]] += 1
        label: Cells = {"sense": numbers[sense["word"]], "sense_definition": sense["definition"]}
        if "is_new" in sense:
            known = sense["known"]
            label |= {"known_definition": known and known["definition"], "known_id": known and known["id"]}
            label["is_new"] = sense["is_new"]
        doubtful = set(sense["doubtful_rows"])
        blank = blank | dict.fromkeys(label)
        added |= {row: label | {"doubtful": row in doubtful} for row in sense["rows"]}
    for number, row in enumerate(concordance.rows):
        yield extend_row(row.cells, blank | added.get(number, {}), reserved=[*blank, "error"])


def _sense(group: Group, definition: str, usage: str | None, periods: Sequence[str]) -> WordSense:
    def by_period(lines: Iterable[Line]) -> dict[str, int]:
        counts = Counter(line.period for line in lines)
        return {period: counts[period] for period in periods}

    return {
        "word": group.lines[0].word,
        "definition": definition,
        "usage": usage,
        "cluster": group.lines[0].cluster,
        "rows": sorted(line.row for line in group.lines),
        "doubtful_rows": sorted(group.doubtful_rows),
        "periods": by_period(group.lines),
        "doubtful_periods": by_period(line for line in group.lines if line.row in group.doubtful_rows),
        "typical": [
            {
                "row": line.row,
                "place": line.place,
                "context": (quote := line.quoted()).context,
                "span": list(quote.span),
            }
            for line in group.typical
        ],
    }
