"""The meaning of each hard word in a text."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from typing import NamedTuple, TypeVar

import torch
from tqdm.auto import tqdm

from semgen_hf.data.documents.paragraph import Paragraph
from semgen_hf.lookup.answerer import Answerer, Written
from semgen_hf.lookup.answers import Answer, is_known, listed_senses
from semgen_hf.lookup.judge import Verdict
from semgen_hf.modeling.inflections import fold
from semgen_hf.modeling.markup import plain_text
from semgen_hf.modeling.queries import Query

from .glosses import Gloss, Placed
from .hardness import HardSpot, hard_spots, may_be_hard, needs_judging
from .known_words import Known
from .spotting import Spot, Spotter
from .vocabulary import Vocabulary

Item = TypeVar("Item")

MAX_NAMED_WORDS = 20


class Pace(NamedTuple):
    """The most that one step does. The encoder always reads all the spots of a sentence together."""

    spots: int
    judged: int
    glossed: int


IN_BULK = Pace(2048, 2048, 2048)  # The generator takes little longer for many words than for one.
WITH_A_CHAT_MODEL = Pace(512, 512, 512)  # It is slow, and a run that is killed loses its last step.


class Glosser:
    """A finder of a text's hard words and their meanings."""

    def __init__(self, answerer: Answerer) -> None:
        self.answerer, self.finder = answerer, answerer.finder
        self._pace = WITH_A_CHAT_MODEL if answerer.rewording or self.finder.reading_judges.chat else IN_BULK

    def __call__(self, paragraphs: Sequence[Paragraph], level: str | float, known: Known = ()) -> Iterator[Placed]:
        """Return an iterator over the glosses for a reader of this `level`, in the text's order."""
        return chain.from_iterable(self._steps(paragraphs, level, known, self._pace))

    def by_paragraph(
        self, paragraphs: Sequence[Paragraph], level: str | float, known: Known, first: int = 0
    ) -> Iterator[list[Placed]]:
        """Yield the glosses of each paragraph from the `first` on. The earlier ones only tell which words are names."""
        steps = self._steps(paragraphs, level, known, self._pace, first)
        for number, placed in groupby(chain.from_iterable(steps), lambda placed: placed.paragraph):
            yield from [[]] * (number - first)
            yield list(placed)
            first = number + 1
        yield from [[]] * (len(paragraphs) - first)

    def in_steps(self, paragraphs: Sequence[Paragraph], level: str | float, known: Known) -> Iterator[list[Placed]]:
        """Yield the same glosses a few at a time, so that a server can do other work between the steps."""
        return self._steps(paragraphs, level, known, Pace(spots=1, judged=torch.get_num_threads(), glossed=1))

    def most_glosses(self, paragraphs: Sequence[Paragraph], level: str | float, known: Known = ()) -> int:
        """Return about how many glosses a text can get, by its rare words and listed phrases, without any model."""
        vocabulary = Vocabulary(self.finder.dictionary, level, known)
        spots = (spot for _, in_sentence in Spotter(paragraphs, vocabulary) for spot in in_sentence)
        return sum(spot.is_phrase or vocabulary.is_hard(fold(spot.query.word)) for spot in spots)

    def _steps(
        self, paragraphs: Sequence[Paragraph], level: str | float, known: Known, pace: Pace, first: int = 0
    ) -> Iterator[list[Placed]]:
        """Yield each step's glosses, which may be none. At the end, warn of the words whose meaning we do not know."""
        vocabulary = Vocabulary(self.finder.dictionary, level, known)
        written: Written = {}
        unknown: dict[str, None] = {}
        spotter = Spotter(paragraphs, vocabulary, first)
        yield from ([] for _ in spotter.learn_names())
        for batch in _batches(spotter, pace.spots):
            spots, verdicts = self._weighed(batch, vocabulary)
            likely = [place for place, verdict in enumerate(verdicts) if needs_judging(verdict, vocabulary)]
            for places in _in_parts(likely, pace.judged):
                yield []
                for place, verdict in zip(places, self.finder.reconsider([verdicts[i] for i in places]), strict=True):
                    verdicts[place] = verdict
            yield []
            for step in _in_parts(list(hard_spots(spots, verdicts, vocabulary)), pace.glossed):
                placed = []
                answers = self.answerer.answers([hard_spot.verdict for hard_spot in step], written, level)
                for hard_spot, answer in zip(step, answers, strict=True):
                    if answer and is_known(answer):
                        placed.append(_placed(hard_spot, answer, paragraphs))
                    else:
                        unknown[hard_spot.spot.query.word] = None
                self._explain_relatives([placement.gloss for placement in placed], vocabulary)
                yield placed
        if unknown:
            words = ", ".join(islice(unknown, MAX_NAMED_WORDS)) + ", ..." * (len(unknown) > MAX_NAMED_WORDS)
            warnings.warn(f"We have no meaning to give for these words, so they are not glossed: {words}", stacklevel=2)

    def _weighed(self, spots: list[Spot], vocabulary: Vocabulary) -> tuple[list[Spot], list[Verdict]]:
        """Return the spots that may be hard, and the encoder's verdicts on them."""
        queries, parts, are_phrases = zip(*((spot.query, spot.pos, spot.is_phrase) for spot in spots), strict=True)
        uses, judge = self.finder.candidates(queries, parts, are_phrases), self.finder.quick_judge
        kept = [place for place, use in enumerate(uses) if may_be_hard(use, judge, vocabulary)]
        return [spots[place] for place in kept], judge([uses[place] for place in kept])

    def _explain_relatives(self, glosses: Sequence[Gloss], vocabulary: Vocabulary) -> None:
        """Where a definition rests on a hard word of the same stem, add that word's own sense to the gloss."""
        circular: dict[Query, list[Gloss]] = {}
        for gloss in (
            gloss for gloss in glosses if "listed_definition" not in gloss and vocabulary.language.is_english
        ):
            if span := vocabulary.language.relative_in(definition := gloss["definition"], gloss["lemma"]):
                relative = fold(definition[slice(*span)])
                if vocabulary.is_hard(relative) and not vocabulary.is_known(relative):
                    circular.setdefault(Query(relative, definition, span), []).append(gloss)
        for query, verdict in zip(circular, self.finder.verdicts(list(circular)), strict=True):
            answer = self.finder.answer(verdict)
            for gloss in circular[query]:
                if answer and is_known(answer) and answer["lemma"] != gloss["lemma"]:
                    gloss["relative"] = listed_senses(answer)[0]


def _in_parts(items: list[Item], size: int) -> Iterator[list[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _placed(hard_spot: HardSpot, answer: Answer, paragraphs: Sequence[Paragraph]) -> Placed:
    """Return the gloss of a hard spot, with its place in its paragraph."""
    spot = hard_spot.spot
    text, (start, end) = spot.query.context, spot.query.span
    gloss = Gloss(
        span=list(spot.span),
        word=paragraphs[spot.paragraph].text[slice(*spot.place)],
        lemma=answer["lemma"],
        definition=answer["definition"],
        source=answer["source"],
        confidence=answer["confidence"],
        pos=answer["pos"],
        id=answer["id"],
        labels=answer["labels"],
        pronunciation=answer["pronunciation"],
        alternatives=answer["alternatives"][:1] if answer["is_close"] else [],
        reason=hard_spot.reason,
        context=plain_text(text),
        context_span=[len(plain_text(text[:start] + "x")) - 1, len(plain_text(text[:end]))],
    )
    gloss |= {key: answer[key] for key in Gloss.__optional_keys__ & answer.keys()}  # type: ignore[typeddict-item, literal-required]
    return Placed(gloss, spot.paragraph, spot.place)


def _batches(spotter: Spotter, size: int) -> Iterator[list[Spot]]:
    """Yield the spots in batches of about `size`, with a progress bar.

    A batch holds whole sentences, so that each sentence is encoded only once.
    """
    batch: list[Spot] = []
    lengths = [len(paragraph.text) for paragraph in spotter.paragraphs]
    with tqdm(
        total=sum(lengths),
        initial=sum(lengths[: spotter.first]),
        unit="char",
        unit_scale=True,
        disable=None,
        leave=False,
        delay=2,
    ) as progress:
        for length, spots in spotter:
            if batch and len(batch) + len(spots) > size:
                yield batch
                batch = []
            batch += spots
            progress.update(length)
        if batch:
            yield batch
