"""The meaning of each hard word in a text: the dictionary's sense where one fits, and else a generated one."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

import torch
from torch import Tensor
from torch.types import Device
from tqdm.auto import tqdm

from semgen_hf.data.documents.paragraph import Paragraph
from semgen_hf.hub.bundled import resolve_model
from semgen_hf.inference.loading import load_generator
from semgen_hf.inference.sense_encoder import SenseEncoder
from semgen_hf.lookup.dictionary import Sense, read_dictionary
from semgen_hf.lookup.ranking import MIN_FITTING_COSINE, probabilities, sense_vectors
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.inflections import fold
from semgen_hf.modeling.markup import plain_text
from semgen_hf.modeling.pipelines import SemanticsGenerationPipeline
from semgen_hf.modeling.queries import Query, Request
from semgen_hf.senses.clustering import SAME_SENSE

from .glosses import GENERATED, Meaning, Placed
from .known_words import Known
from .spotting import Spot, Spotter
from .vocabulary import Vocabulary

SPOTS_AT_ONCE, SPOTS_IN_A_STEP = 512, 8
MAX_NAMED_WORDS = 20
MIN_RARE_CHANCE = 0.8  # Chosen on SemCor's validation documents, where 95% are then rare indeed
# A word that needs a gloss is less often in its usual sense. Chosen on those documents and on Oxford's training rows.
PRIOR_WEIGHT = 0.4


class Reading(NamedTuple):
    """What the encoder makes of a query."""

    query: Query
    embed: Tensor
    senses: list[Sense]
    cosines: Tensor  # (senses, 2), as `sense_vectors` has them

    @property
    def fits(self) -> bool:
        return bool(self.senses) and (
            not self.query.has_context or self.cosines[:, 0].max().item() >= MIN_FITTING_COSINE
        )

    def chance_of(self, chosen: list[bool]) -> float:
        """That a word of running text has one of these senses."""
        return probabilities(self.query.word, self.senses, self.cosines)[chosen].sum().item()

    def likeliest(self, allowed: Iterable[bool] | None = None) -> Meaning:
        chances = probabilities(self.query.word, self.senses, self.cosines, PRIOR_WEIGHT).tolist()
        places = [i for i, is_allowed in enumerate(allowed or [True] * len(self.senses)) if is_allowed]
        best = max(places, key=chances.__getitem__)
        sense, chance = self.senses[best], chances[best]
        return Meaning(
            lemma=sense.word,
            definition=sense.definition,
            source=sense.source,
            confidence=chance,
            pos=sense.pos,
            id=sense.id,
        )


class HardSpot(NamedTuple):
    spot: Spot
    reading: Reading
    reason: str
    listed: Meaning | None  # None where no listed sense fits


Written = dict[str, list[tuple[Tensor, Meaning]]]  # By lemma: the use that each definition was written for


class Glosser:
    """`definer` gives the generator's pipeline. It is not called until a word needs it."""

    def __init__(self, finder: SenseFinder, definer: Callable[[], SemanticsGenerationPipeline]) -> None:
        self.finder, self._definer = finder, cache(definer)
        self._inflections = finder.encoder.processor.inflections

    @classmethod
    def load(
        cls,
        dictionary: str | os.PathLike = "wordnet",
        model: str | os.PathLike = "base",
        wordnet: str | os.PathLike | None = None,
        encoder: str | os.PathLike = "senses",
        device: Device = None,
    ) -> "Glosser":
        definer = partial(load_generator, resolve_model(model), "definition", device)
        return cls(SenseFinder(read_dictionary(dictionary, wordnet), SenseEncoder.load(encoder, "onnx")), definer)

    def __call__(self, paragraphs: Sequence[Paragraph], level: str | float, known: Known = ()) -> Iterator[Placed]:
        return chain.from_iterable(self._steps(paragraphs, level, known, SPOTS_AT_ONCE, SPOTS_AT_ONCE))

    def in_steps(self, paragraphs: Sequence[Paragraph], level: str | float, known: Known) -> Iterator[list[Placed]]:
        """Yield the same glosses a few at a time, so that a server can do other work between the steps."""
        return self._steps(paragraphs, level, known, SPOTS_IN_A_STEP, 1)

    def _steps(
        self, paragraphs: Sequence[Paragraph], level: str | float, known: Known, read_at_once: int, glossed_at_once: int
    ) -> Iterator[list[Placed]]:
        vocabulary = Vocabulary(self.finder.dictionary, self._inflections, level, known)
        written: Written = defaultdict(list)
        unknown: dict[str, None] = {}
        for spots in _batches(Spotter(paragraphs, vocabulary), read_at_once):
            chosen = list(_hard(spots, self.read([spot.query for spot in spots]), vocabulary))
            for start in range(0, max(1, len(chosen)), glossed_at_once):
                step = []
                for found in chosen[start : start + glossed_at_once]:
                    if found.listed is None and self._is_no_word(found.reading, vocabulary):
                        unknown[found.spot.query.word] = None
                    else:
                        step.append(found)
                generated = iter(self.generate([found.reading for found in step if found.listed is None], written))
                yield [_placed(found, found.listed or next(generated), paragraphs) for found in step]
        if unknown:
            words = ", ".join(islice(unknown, MAX_NAMED_WORDS)) + ", ..." * (len(unknown) > MAX_NAMED_WORDS)
            warnings.warn(f"Unknown to the dictionary and the model, and so not glossed: {words}", stacklevel=2)

    def _is_no_word(self, reading: Reading, vocabulary: Vocabulary) -> bool:
        """Whether no dictionary, frequency list or model has met the word, so that any meaning would be invented."""
        if reading.senses or vocabulary.zipf(fold(reading.query.word)) > 0:
            return False
        processor, query = self._definer().processor, reading.query
        return processor.is_unknown(processor.query(query.word, query.context, query.span))

    def read(self, queries: Sequence[Query]) -> list[Reading]:
        encoder, listed = self.finder.encoder, list(map(self.finder.dictionary.senses_for, queries))
        senses = list(dict.fromkeys(sense for own in listed for sense in own))
        rows = {sense: row for row, sense in enumerate(senses)}
        vectors = sense_vectors(senses, encoder) if senses else torch.zeros(0)
        return [
            Reading(query, embed, own, vectors[[rows[sense] for sense in own]] @ embed if own else torch.zeros(0, 2))
            for query, embed, own in zip(queries, encoder.uses(queries), listed, strict=True)
        ]

    def generate(self, readings: Sequence[Reading], written: Written) -> list[Meaning]:
        """A use that lies near an earlier one of its word shares that one's definition."""
        meanings, new = [], []
        for reading in readings:
            query = reading.query
            lemma = reading.likeliest()["lemma"] if reading.senses else self._inflections.headword(fold(query.word))
            meaning = next((own for embed, own in written[lemma] if embed @ reading.embed >= SAME_SENSE), None)
            if meaning is None:
                meaning = Meaning(lemma=lemma, definition="", source=GENERATED, confidence=None, pos=None, id=None)
                written[lemma].append((reading.embed.clone(), meaning))
                new.append((meaning, Request(word=lemma, context=query.context, span=query.span)))
            meanings.append(meaning)
        results = self._definer()([request for _, request in new]) if new else []
        for (meaning, _), (best, *_) in zip(new, results, strict=True):
            meaning["definition"], meaning["confidence"] = best["generated_text"], best.get("confidence")
        return meanings


def looked_up(reading: Reading) -> Meaning | None:
    """None where no listed sense fits."""
    return reading.likeliest() if reading.fits else None


def _placed(found: HardSpot, meaning: Meaning, paragraphs: Sequence[Paragraph]) -> Placed:
    spot = found.spot
    seen = {"span": list(spot.span), "word": paragraphs[spot.paragraph].text[slice(*spot.place)]}
    gloss = seen | meaning | {"reason": found.reason, "context": plain_text(spot.query.context)}
    return Placed(gloss, spot.paragraph, spot.place)  # type: ignore[arg-type]


def _hard(spots: Sequence[Spot], readings: Sequence[Reading], vocabulary: Vocabulary) -> Iterator[HardSpot]:
    """Those that get a gloss, with the reason and any listed sense. A phrase stands for its words, even an easy one."""
    taken = (0, 0)
    for spot, reading in zip(spots, readings, strict=True):
        if (spot.paragraph, spot.place[0]) < taken:
            continue
        if spot.is_phrase:
            # Words often meet by chance, as in "came to the door", but not with hyphens between them.
            is_compound = " " not in spot.query.word
            if meaning := reading.likeliest() if is_compound and reading.senses else looked_up(reading):
                taken = (spot.paragraph, spot.place[1])
                if vocabulary.is_hard_phrase(spot.query.word, meaning["definition"], reading.senses):
                    yield HardSpot(spot, reading, "phrase", meaning)
        elif vocabulary.is_hard(fold(spot.query.word)):
            yield HardSpot(spot, reading, "rare word", looked_up(reading))
        elif reading.fits:
            rare = vocabulary.rare_senses(reading.senses)
            if reading.chance_of(rare) >= MIN_RARE_CHANCE:
                yield HardSpot(spot, reading, "rare sense", reading.likeliest(rare))


def _batches(spotter: Spotter, size: int) -> Iterator[list[Spot]]:
    """Of whole sentences, so that each is encoded once."""
    batch: list[Spot] = []
    total = sum(len(paragraph.text) for paragraph in spotter.paragraphs)
    with tqdm(total=total, unit="char", unit_scale=True, disable=None, leave=False, delay=2) as progress:
        for length, spots in spotter:
            if batch and len(batch) + len(spots) > size:
                yield batch
                batch = []
            batch += spots
            progress.update(length)
        if batch:
            yield batch
