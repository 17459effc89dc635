"""Calibrating a sense encoder or a judge: the uses that it is fitted to, and saving the result in its config."""

import os
import random
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import torch

from semgen_hf.chat.reader import ChatReader
from semgen_hf.data.corpora.masc import read_masc
from semgen_hf.data.corpora.tagged_words import semcor_words
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.dictionaries.installed import open_stores
from semgen_hf.dictionaries.store import Store
from semgen_hf.dictionaries.wordnet import wordnet_contents, wordnet_senses
from semgen_hf.hub.config_file import update_config
from semgen_hf.inference.sense_reader import SenseReader
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup import reading_judge
from semgen_hf.lookup.candidates import Candidates, candidates_for
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.lookup.encoder_judge import EncoderJudge, evidence_of
from semgen_hf.lookup.judge import Evidence, Verdict
from semgen_hf.lookup.judge_loading import load_judges
from semgen_hf.lookup.listing import Listing, Listings
from semgen_hf.lookup.reading_judge import Reader, ReadingJudge
from semgen_hf.lookup.weighing import Calibration

from .disambiguation import without_counts_of
from .labelled_uses import LabelledUse, judged_uses, tagged_phrases, tagged_uses, written_idioms
from .weight_fitting import Example, fitted

RUNNING_WORDS, TAGGED_PHRASES = 1500, 600
GLOSSARY_ON_TOPIC = 0.5  # A glossary is taken to have the text's sense this often, and otherwise any of the word's.
READ_FOR_A_JUDGE = 1800  # Reading takes time, and a judge has few weights.


@dataclass(frozen=True)
class CalibrationData:
    """The files that a calibration can use. With fewer, it is fitted to fewer kinds of use."""

    wordnet: WordNet
    semcor: str | None = None
    masc: str | None = None
    dictionaries: Sequence[str] = ()  # Beside WordNet: Wiktionary, and its idioms
    most_read: int = READ_FOR_A_JUDGE


def calibrate_encoder(folder: str | os.PathLike, data: CalibrationData) -> Calibration | None:
    """Fit a calibration for the sense encoder in a folder, and save it there. Return None if no use serves for that."""
    encoder = SenseEncoder.load(folder, "onnx")
    if not (examples := examples_from(data, encoder)):
        return None
    # Uses that were written for narrow senses would teach it that a sense's frequency does not matter.
    calibration = fitted(examples, EncoderJudge.uncalibrated(encoder.model.config).calibration, unranked=["subsenses"])
    update_config(folder, calibration=asdict(calibration))
    return calibration


def calibrate_judge(folder: str | os.PathLike, data: CalibrationData) -> Calibration | None:
    """Do the same for a judge, on the uses of which the bundled encoder is unsure."""
    calibration = _fitted_to(SenseReader(str(folder)), [], reading_judge.UNCALIBRATED, data)
    if calibration:
        update_config(folder, calibration=asdict(calibration))
    return calibration


def calibrate_chat_judge(reader: ChatReader, data: CalibrationData) -> Calibration | None:
    """Return a calibration for a chat model, from the uses of which the encoder and the default judge are unsure."""
    return _fitted_to(reader, load_judges("small").in_order, reading_judge.UNCALIBRATED_CHAT, data)


def _fitted_to(
    reader: Reader, earlier: Sequence[ReadingJudge], start: Calibration, data: CalibrationData
) -> Calibration | None:
    encoder = SenseEncoder.load(engine="onnx")
    examples = examples_from(data, encoder)
    verdicts = EncoderJudge.of(encoder.model.config)([example.use for example in examples])
    unsure = _at_most(data.most_read * (1 + len(earlier)), _unsure(examples, verdicts))
    for judge in earlier:
        unsure = _unsure([example for example, _ in unsure], judge.reconsider([verdict for _, verdict in unsure]))
    unsure = unsure[: data.most_read]
    readings = reading_judge.read([verdict for _, verdict in unsure], reader)
    examples = [
        example._replace(evidence=evidence)
        for (example, _), evidence in zip(unsure, readings, strict=True)
        if isinstance(evidence, Evidence)
    ]
    return fitted(examples, start) if examples else None


def _unsure(examples: Sequence[Example], verdicts: Sequence[Verdict]) -> list[tuple[Example, Verdict]]:
    return [pair for pair in zip(examples, verdicts, strict=True) if reading_judge.is_unsure(pair[1])]


def examples_from(data: CalibrationData, encoder: SenseEncoder) -> list[Example]:
    """Return the examples, with the encoder's evidence. None of them is a use that a bundled model was trained on."""
    running_text = semcor_words(data.wordnet, data.semcor, "validation") if data.semcor else []
    senses = without_counts_of(running_text, wordnet_senses(data.wordnet))
    wordnet = Store.build(wordnet_contents(data.wordnet, senses))
    others = open_stores(data.dictionaries) if data.dictionaries else []
    alone = Dictionary([wordnet], encoder.language)
    stack = Dictionary([*others, wordnet], encoder.language)

    sentences = {word.context for word in read_masc(data.masc)} if data.masc else set()
    judged = examples_of(judged_uses(sentences), stack, encoder)
    phrases = _at_most(TAGGED_PHRASES, list(tagged_phrases(running_text, alone)))
    return [
        *(smaller for example in judged for smaller in _with_fewer_dictionaries(example, data.wordnet.name)),
        *_idiom_examples(Dictionary(others, encoder.language), encoder),
        *_idiom_examples(alone, encoder),
        *examples_of(phrases, alone, encoder),
        *examples_of(_at_most(RUNNING_WORDS, tagged_uses(running_text, "semcor")), alone, encoder),
    ]


def examples_of(uses: Sequence[LabelledUse], dictionary: Dictionary, encoder: SenseEncoder) -> list[Example]:
    """Return an example for each use that has senses to choose from."""
    listed = [(use, dictionary.senses_for(use.query, use.pos, use.is_phrase)) for use in uses]
    if not (listed := [(use, senses) for use, senses in listed if senses and senses[0].may_be(use.pos)]):
        return []
    found = candidates_for([use.query for use, _ in listed], [senses for _, senses in listed], Listings(encoder))
    return [
        _example(candidates._replace(is_phrase=use.is_phrase, pos=use.pos), use.are_right(senses), use.source)
        for (use, senses), candidates in zip(listed, found, strict=True)
    ]


def _idiom_examples(dictionary: Dictionary, encoder: SenseEncoder) -> list[Example]:
    # Nearly half of the written uses of idioms are literal, which is about twice their share in real text.
    uses = written_idioms("validation", dictionary)
    return examples_of([use for number, use in enumerate(uses) if use.right or number % 2], dictionary, encoder)


def _with_fewer_dictionaries(example: Example, wordnet: str) -> Iterator[Example]:
    """Yield the example as it is, with WordNet alone, and sometimes with only a small glossary of a user's."""
    yield example
    use, is_right = example.use, example.is_right.tolist()
    in_wordnet = [place for place, sense in enumerate(use.senses) if sense.source == wordnet]
    if 0 < len(in_wordnet) < len(use.senses):
        yield _example(use.only(in_wordnet), [is_right[place] for place in in_wordnet], example.source)
    chance = random.Random(use.query.context)
    if chance.random() < 1 / 2:
        right = [place for place, value in enumerate(is_right) if value]
        # A wrong sense that is near a right one would be no clear case of a missing sense.
        clear = [
            i for i in range(len(is_right)) if is_right[i] or not right or use.listing.likeness[i, right].max() < 0.5
        ]
        places = chance.sample(clear, min(len(clear), chance.choice([1, 1, 2])))
        if right and chance.random() < GLOSSARY_ON_TOPIC and not any(is_right[place] for place in places):
            places[0] = chance.choice(right)
        glossary = use.only(places)
        senses = [
            replace(sense, source="glossary", is_preferred=True, count=None, labels=()) for sense in glossary.senses
        ]
        if senses:
            vectors = glossary.listing.vectors[:, [0, 0]]  # A glossary has no examples.
            yield _example(
                glossary._replace(listing=Listing(senses, vectors)),
                [is_right[place] for place in places],
                example.source,
            )


def _example(use: Candidates, are_right: list[bool], source: str) -> Example:
    return Example(use, evidence_of(use), torch.tensor(are_right), source)


def _at_most(count: int, items: list) -> list:
    return random.Random(0).sample(items, min(count, len(items)))
