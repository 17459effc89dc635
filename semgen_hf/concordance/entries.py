"""One word's entry: its senses with their subsenses, its idioms, and the lines that are left over."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NotRequired, TypedDict

from semgen_hf.language.parts_of_speech import universal_tag
from semgen_hf.lookup.answers import Answer
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.queries import find_target, within_window

from .clustering import USUAL, Granularity, cluster_uses
from .corrections import UNPLACED_LABEL
from .definitions import Definition, definitions_for, listed_definitions
from .entry_groups import entry_groups
from .examples import best_example
from .grouping import Group, TypicalLine, WordSense, numbered_groups, quote_of, sense_of
from .labellers import Labeller
from .labels import request_for
from .lines import WINDOW, Line

SENSE, IDIOM, LEFT_OVER = "sense", "idiom", "unplaced"
SUBSENSE_FINENESS, MAX_SUBSENSES, MIN_SUBSENSE_LINES = 0.3, 6, 3


class Subsense(TypedDict):
    definition: str | None  # A listed sense that suits it, and that labels nothing else in the entry
    rows: list[int]
    typical: list[TypicalLine]


class EntrySense(WordSense):
    """One part of a word's entry. docs/senses.md describes the keys."""

    kind: str
    number: str | None
    phrase: str | None
    pos: str | None
    source: str | None
    agreement: float | None
    usage_row: int | None
    subsenses: list[Subsense]
    known: NotRequired[Answer | None]
    is_new: NotRequired[bool]


@dataclass
class EntryWriter:
    """A writer of entries, with the models and the settings that all words share."""

    writer: Labeller
    finder: SenseFinder
    granularity: Granularity
    periods: Sequence[str]

    def parts(self, lines: Sequence[Line], given: Mapping[str, str]) -> Iterator[EntrySense]:
        embeds = self.finder.encoder.uses([line.query for line in lines])
        groups, idioms, unplaced = entry_groups(lines, embeds, self.finder, self.granularity)
        if self.granularity.count not in (None, len(groups)):
            warnings.warn(
                f"{lines[0].word!r} has {len(groups)} senses and not {self.granularity.count}, since parts of "
                "speech and given senses stay apart, and equal lines stay together.",
                stacklevel=2,
            )
        used = {line.sense for line in lines}
        free = (str(number) for number in count(1) if str(number) not in used)
        texts = [given.get(_given_sense(group) or "") for group in groups]
        definitions = definitions_for(groups, texts, self.finder, self.writer) if groups else []
        taken = {definition.text for definition in definitions}
        for group, definition in zip(groups, definitions, strict=True):
            sense = self._described(group, definition, SENSE, _given_sense(group) or next(free), groups)
            yield sense | {"subsenses": self._subsenses(group, taken)}
        for group, idiom in idioms:
            text = given.get(_given_sense(group) or "", idiom["definition"])
            definition = Definition(text, idiom["source"] if text == idiom["definition"] else "given", 1.0, idiom)
            sense = self._described(group, definition, IDIOM, _given_sense(group) or next(free), [])
            yield sense | {"phrase": idiom["lemma"], "pos": universal_tag(idiom["pos"])}
        if unplaced:
            yield self._part(unplaced, UNPLACED_LABEL, LEFT_OVER) | {"typical": list(map(quote_of, unplaced.lines))}

    def _part(self, group: Group, definition: str, kind: str) -> EntrySense:
        return EntrySense(
            **sense_of(group, definition, self.periods),
            kind=kind,
            number=None,
            phrase=None,
            pos=None,
            source=None,
            agreement=None,
            usage_row=None,
            subsenses=[],
            **({"known": None, "is_new": False} if self.finder.dictionary.stores else {}),  # type: ignore[typeddict-item]
        )

    def _described(
        self, group: Group, definition: Definition, kind: str, number: str, rivals: Sequence[Group]
    ) -> EntrySense:
        sense, tags = self._part(group, definition.text, kind), [line.pos for line in group.lines]
        sense |= {"number": number, "pos": max(tags[:99], key=tags[:99].count), "source": definition.source}
        sense["agreement"] = definition.agreement
        if "known" in sense:
            sense |= {"known": definition.known, "is_new": definition.known is None}
        quote, is_good = best_example(group, definition.rejected_rows, self.finder.language)
        written = self._written_example(group, rivals) if rivals and not is_good else None
        return sense | {"usage": written or quote["context"], "usage_row": None if written else quote["row"]}

    def _written_example(self, group: Group, rivals: Sequence[Group]) -> str | None:
        """Return a written example, if its word has the group's sense more than any other of the entry."""
        word = group.lines[0].word
        [text] = self.writer.usages([request_for(group.typical_queries[0])])
        if not (text and (span := find_target(word, text, self.finder.language.inflections))):
            return None
        [use] = self.finder.encoder.uses(
            [within_window(word, text[: span[0]], text[slice(*span)], text[span[1] :], WINDOW)]
        )
        cosines = {rival: float(use @ rival.embeds.mean(0)) for rival in rivals}
        return text if cosines[group] >= max(1 - USUAL.cut, *cosines.values()) else None

    def _subsenses(self, group: Group, taken: set[str]) -> list[Subsense]:
        """Return the branches of the tree within a sense, if it has several. Their labels are added to `taken`."""
        numbers = cluster_uses(group.embeds, replace(self.granularity, count=None).finer(SUBSENSE_FINENESS))
        sizes = numbers.bincount()
        if (branches := min(MAX_SUBSENSES, int((sizes >= MIN_SUBSENSE_LINES).sum()))) < 2:
            return []
        kept = sizes.argsort(descending=True, stable=True)[:branches]
        centres = (numbers == kept[:, None]).float() @ group.embeds / sizes[kept, None]
        numbers = numbers.where((numbers == kept[:, None]).any(0), kept[(group.embeds @ centres.T).argmax(1)])
        subsenses = []
        for branch in numbered_groups(group.lines, group.embeds, numbers, are_given=True):
            listed = (offer.text for offer in listed_definitions(branch, self.finder)[:1] if offer.text not in taken)
            taken.add((label := next(listed, None)) or "")
            rows = sorted(line.row for line in branch.lines)
            subsenses.append(Subsense(definition=label, rows=rows, typical=list(map(quote_of, branch.typical))))
        return subsenses


def _given_sense(group: Group) -> str | None:
    return next((line.sense for line in group.lines if line.sense), None)
