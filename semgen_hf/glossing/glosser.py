"""The meaning of each hard word in a text: the dictionary's sense where one fits, and else a generated one."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

from torch import Tensor
from torch.types import Device
from tqdm.auto import tqdm

from semgen_hf.concordance.clustering import SAME_SENSE
from semgen_hf.data.documents.paragraph import Paragraph
from semgen_hf.hub.bundled import resolve_model
from semgen_hf.inference.loading import load_definer
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.dictionary import read_dictionary
from semgen_hf.lookup.judge import Verdict
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.definer import Definer
from semgen_hf.modeling.inflections import fold
from semgen_hf.modeling.markup import plain_text
from semgen_hf.modeling.queries import Request

from .glosses import GENERATED, Meaning, Placed
from .known_words import Known
from .spotting import Spot, Spotter
from .vocabulary import Vocabulary

SPOTS_AT_ONCE, SPOTS_IN_A_STEP = 512, 8
MAX_NAMED_WORDS = 20
MIN_RARE_CHANCE = 0.8  # On SemCor's validation documents, where this was chosen, 95% of such senses really are rare.


class HardSpot(NamedTuple):
    """A spot that gets a gloss, with the judge's verdict and the reason that it is hard."""

    spot: Spot
    verdict: Verdict
    reason: str
    listed: Meaning | None  # None where no listed sense fits


# This holds each lemma's generated meanings, each with the vector of the use that it was written for.
Written = dict[str, list[tuple[Tensor, Meaning]]]


class Glosser:
    """A finder of a text's hard words and their meanings.

    `definer` returns the generator. It is not called until a word without a fitting sense needs it.
    """

    def __init__(self, finder: SenseFinder, definer: Callable[[], Definer]) -> None:
        self.finder, self._definer = finder, cache(definer)

    @classmethod
    def load(
        cls,
        dictionary: str | os.PathLike = "wordnet",
        model: str | os.PathLike = "base",
        wordnet: str | os.PathLike | None = None,
        encoder: str | os.PathLike = "senses",
        device: Device = None,
    ) -> "Glosser":
        definer = partial(load_definer, resolve_model(model), "definition", device)
        return cls(SenseFinder(read_dictionary(dictionary, wordnet), SenseEncoder.load(encoder, "onnx")), definer)

    def __call__(self, paragraphs: Sequence[Paragraph], level: str | float, known: Known = ()) -> Iterator[Placed]:
        """Return an iterator over the glosses for a reader of this `level`, in the text's order."""
        return chain.from_iterable(self._steps(paragraphs, level, known, SPOTS_AT_ONCE, SPOTS_AT_ONCE))

    def in_steps(self, paragraphs: Sequence[Paragraph], level: str | float, known: Known) -> Iterator[list[Placed]]:
        """Yield the same glosses a few at a time, so that a server can do other work between the steps."""
        return self._steps(paragraphs, level, known, SPOTS_IN_A_STEP, 1)

    def _steps(
        self, paragraphs: Sequence[Paragraph], level: str | float, known: Known, read_at_once: int, glossed_at_once: int
    ) -> Iterator[list[Placed]]:
        """Yield the glosses in lists, and at the end warn about the words that nothing knows.

        The judge reads about `read_at_once` spots at a time, and each list has at most `glossed_at_once` glosses.
        """
        vocabulary = Vocabulary(self.finder.dictionary, level, known)
        written: Written = defaultdict(list)
        unknown: dict[str, None] = {}
        for spots in _batches(Spotter(paragraphs, vocabulary), read_at_once):
            hard_spots = list(_hard(spots, self.finder.verdicts([spot.query for spot in spots]), vocabulary))
            for start in range(0, max(1, len(hard_spots)), glossed_at_once):
                step = []
                for hard_spot in hard_spots[start : start + glossed_at_once]:
                    if hard_spot.listed is None and self._is_no_word(hard_spot.verdict, vocabulary):
                        unknown[hard_spot.spot.query.word] = None
                    else:
                        step.append(hard_spot)
                generated = iter(
                    self.generate([hard_spot.verdict for hard_spot in step if hard_spot.listed is None], written)
                )
                yield [_placed(hard_spot, hard_spot.listed or next(generated), paragraphs) for hard_spot in step]
        if unknown:
            words = ", ".join(islice(unknown, MAX_NAMED_WORDS)) + ", ..." * (len(unknown) > MAX_NAMED_WORDS)
            warnings.warn(f"Unknown to the dictionary and the model, and so not glossed: {words}", stacklevel=2)

    def _is_no_word(self, verdict: Verdict, vocabulary: Vocabulary) -> bool:
        """Return whether no dictionary, frequency list or model knows the word, so any meaning would be invented."""
        query = verdict.candidates.query
        if verdict.candidates.senses or vocabulary.zipf(fold(query.word)) > 0:
            return False
        return self._definer().is_unknown(query)

    def generate(self, verdicts: Sequence[Verdict], written: Written) -> list[Meaning]:
        """Return a generated meaning for each use, and add the new ones to `written`.

        A use whose vector lies near an earlier use of its word shares that use's definition.
        """
        inflections = self.finder.dictionary.language.inflections
        meanings, new = [], []
        for verdict in verdicts:
            use, query = verdict.candidates, verdict.candidates.query
            lemma = likeliest(verdict)["lemma"] if use.senses else inflections.headword(fold(query.word))
            meaning = next((earlier for embed, earlier in written[lemma] if embed @ use.embed >= SAME_SENSE), None)
            if meaning is None:
                meaning = Meaning(lemma=lemma, definition="", source=GENERATED, confidence=None, pos=None, id=None)
                written[lemma].append((use.embed.clone(), meaning))
                new.append((meaning, Request(word=lemma, context=query.context, span=query.span)))
            meanings.append(meaning)
        results = self._definer()([request for _, request in new]) if new else []
        for (meaning, _), (best, *_) in zip(new, results, strict=True):
            meaning["definition"], meaning["confidence"] = best["generated_text"], best.get("confidence")
        return meanings


def looked_up(verdict: Verdict) -> Meaning | None:
    """Return the likeliest listed meaning, or None where no listed sense fits."""
    return likeliest(verdict) if verdict.fits else None


def likeliest(verdict: Verdict, allowed: Sequence[bool] | None = None) -> Meaning:
    """Return the likeliest meaning of a hard word, among all its senses or the `allowed` ones."""
    chances = verdict.if_hard.tolist()
    best = max((place for place in range(len(chances)) if not allowed or allowed[place]), key=chances.__getitem__)
    sense = verdict.candidates.senses[best]
    return Meaning(
        lemma=sense.word,
        definition=sense.definition,
        source=sense.source,
        confidence=chances[best],
        pos=sense.pos,
        id=sense.id,
    )


def _placed(hard_spot: HardSpot, meaning: Meaning, paragraphs: Sequence[Paragraph]) -> Placed:
    """Return the gloss of a hard spot, with its place in its paragraph."""
    spot = hard_spot.spot
    seen = {"span": list(spot.span), "word": paragraphs[spot.paragraph].text[slice(*spot.place)]}
    gloss = seen | meaning | {"reason": hard_spot.reason, "context": plain_text(spot.query.context)}
    return Placed(gloss, spot.paragraph, spot.place)  # type: ignore[arg-type]


def _hard(spots: Sequence[Spot], verdicts: Iterable[Verdict], vocabulary: Vocabulary) -> Iterator[HardSpot]:
    """Yield the spots that get a gloss. The words within a phrase get none, even if the phrase is an easy one."""
    phrase_end = (0, 0)
    for spot, verdict in zip(spots, verdicts, strict=True):
        if (spot.paragraph, spot.place[0]) < phrase_end:
            continue
        senses = verdict.candidates.senses
        if spot.is_phrase:
            # Words often meet by chance, as in "came to the door", but not with hyphens between them.
            is_compound = " " not in spot.query.word
            if meaning := likeliest(verdict) if is_compound and senses else looked_up(verdict):
                phrase_end = (spot.paragraph, spot.place[1])
                if vocabulary.is_hard_phrase(spot.query.word, meaning["definition"], senses):
                    yield HardSpot(spot, verdict, "phrase", meaning)
        elif vocabulary.is_hard(fold(spot.query.word)):
            yield HardSpot(spot, verdict, "rare word", looked_up(verdict))
        elif verdict.fits:
            rare = vocabulary.rare_senses(senses)
            if verdict.probabilities[rare].sum() >= MIN_RARE_CHANCE:
                yield HardSpot(spot, verdict, "rare sense", likeliest(verdict, rare))


def _batches(spotter: Spotter, size: int) -> Iterator[list[Spot]]:
    """Yield the spots in batches of about `size`, with a progress bar.

    A batch holds whole sentences, so that each sentence is encoded only once.
    """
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
