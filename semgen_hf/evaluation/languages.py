"""Calibrating and scoring a sense encoder on languages other than English."""

import csv
import os
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from semgen_hf.data.bootstrap import Scores, mean_with_interval
from semgen_hf.dictionaries.sense import key_of
from semgen_hf.hub.bundled import SENSE_ENCODER, config_of, resolve_model
from semgen_hf.hub.config_file import update_config
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.answers import is_known
from semgen_hf.lookup.encoder_judge import evidence_of
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.lookup.weighing import Calibration
from semgen_hf.modeling.queries import Query, within_window

from .labelled_uses import WINDOW, hash_of, written_forms, written_in
from .lookup_calibration import examples_of
from .weight_fitting import Example, fitted

MEASURED = ("de", "es", "fr")
WITHOUT_ITS_SENSE = 0.1  # Few written uses lack a right sense, so this share is also fitted with theirs taken out.


def calibrate_for_languages(folder: str | os.PathLike, finders: Sequence[SenseFinder]) -> Calibration:
    """Fit look-up's weights to the written uses in the finders' languages, and save them with the encoder."""
    examples, chance = [], random.Random(0).random
    for finder in finders:
        for example in examples_of(written_in(finder.language.code), finder.dictionary, finder.encoder):
            examples.append(example)
            if (
                not example.use.is_phrase
                and chance() < WITHOUT_ITS_SENSE
                and (wrong := (~example.is_right).nonzero()[:, 0].tolist())
            ):
                use = example.use.only(wrong)
                examples.append(Example(use, evidence_of(use), example.is_right[wrong], example.source))
    # The weights for evidence that these uses lack, such as a user's own dictionary, stay the English encoder's.
    calibration = fitted(examples, Calibration(**config_of(resolve_model(SENSE_ENCODER))["calibration"]))
    update_config(folder, calibration=asdict(calibration))
    return calibration


def written_scores(finder: SenseFinder) -> Scores:
    """Return how often the answer is right for each kind of written use. The bundled weights were fitted to these."""
    uses, hits = [use for use in written_in(finder.language.code) if not use.is_phrase], defaultdict(list)
    for use, answer in zip(uses, finder.look_up([use.query for use in uses], [None] * len(uses)), strict=True):
        hits[use.source].append(
            100.0 * bool(answer and is_known(answer) and hash_of(answer["definition"]) in use.right)
        )
    return {kind: mean_with_interval(values, list(map(str, range(len(values))))) for kind, values in hits.items()}


def headword_hits(finder: SenseFinder, split: str) -> list[tuple[str, str, Query, bool]]:
    """Return each hard form's kind, headword and use, and whether look-up's answer is of that headword."""
    rows = [row[1:] for row in written_forms(split) if row[0] == finder.language.code]
    rows = [(kind, headword, query) for kind, headword, query in rows if finder.dictionary.lists(headword)]
    queries = [finder.query({"word": query.word, "context": query.context, "span": query.span}) for *_, query in rows]
    answers = zip(finder.look_up(queries, [None] * len(queries)), finder.phrases_around(queries), strict=True)
    hits = []
    for (kind, headword, query), (word, phrase) in zip(rows, answers, strict=True):
        answer, right = phrase if kind == "phrase" else word, [headword, *finder.language.reflexive_headwords(headword)]
        # A compound that the dictionary lists needs no splitting.
        is_whole = kind == "compound" and bool(finder.dictionary.senses(query.word))
        hits.append((kind, headword, query, is_whole or bool(answer and key_of(answer["lemma"]) in map(key_of, right))))
    return hits


def am2ico_hits(encoder: SenseEncoder, folder: Path, split: str) -> list[float]:
    """Return 100 for each pair of the split that the cosine gets right, with the threshold that is best on dev."""
    cosines, are_same = _am2ico_cosines(encoder, folder / "dev.tsv")
    threshold = cosines[((cosines >= cosines[:, None]) == are_same).sum(1).argmax()]
    if split != "dev":
        cosines, are_same = _am2ico_cosines(encoder, folder / f"{split}.tsv")
    return (100.0 * ((cosines >= threshold) == are_same)).tolist()


def _am2ico_cosines(encoder: SenseEncoder, file: Path) -> tuple[Tensor, Tensor]:
    with file.open(encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    first, second = (encoder.uses([_tagged(row[column]) for row in rows]) for column in ("context1", "context2"))
    return (first * second).sum(1), torch.tensor([row["label"] == "T" for row in rows])


def _tagged(context: str) -> Query:
    before, word, after = re.split("</?word>", " ".join(context.split()), maxsplit=2)
    return within_window(word, before, word, after, WINDOW)
