"""Opening the single .safetensors files that users may have saved: a sense encoder, or a linear head of format 1."""

import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoTokenizer

from semgen_hf.data.corpora.wordnet import LEXICOGRAPHER_FILES
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.lookup.candidates import candidates_for
from semgen_hf.lookup.encoder_judge import EncoderJudge
from semgen_hf.lookup.listing import Listings
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.modeling_senses import SenseEncoderModel
from semgen_hf.modeling.processing_senses import SenseEncoderProcessor
from semgen_hf.modeling.queries import Query

from .grouping import Embed

# A matcher takes queries and the senses listed for each, and returns a score for every sense.
Match = Callable[[Sequence[Query], Sequence[Sequence[Sense]]], list[Tensor]]


def load_space(file: str) -> Embed:
    """Return a function that embeds uses with the sense encoder, or the linear projection, in `file`."""
    if encoder := _sense_encoder(file):
        return encoder.uses
    frozen, projection = ContextualEncoder(*json.loads(_metadata(file)["encoder"])), load_file(file)["projection"]
    return lambda queries: F.normalize(_features(frozen, queries, [2, 4, 6]) @ projection.float())


def load_matcher(file: str) -> Match:
    """Return a function that scores senses with the sense encoder, or the linear head, in `file`."""

    def match(queries: Sequence[Query], listed: Sequence[Sequence[Sense]]) -> list[Tensor]:
        if encoder is None:
            return _match_by_head(file, queries, listed)
        # WordNet's examples are the rows being scored, so they must not count as evidence.
        listed = [[replace(sense, examples=()) for sense in senses] for senses in listed]
        config = encoder.model.config
        judge = EncoderJudge.of(config) if config.calibration else EncoderJudge.uncalibrated(config)
        return [verdict.probabilities for verdict in judge(candidates_for(queries, listed, Listings(encoder)))]

    encoder = _sense_encoder(file)
    return match


def _sense_encoder(file: str) -> SenseEncoder | None:
    """Return the sense encoder in `file`, or None if it holds a linear head. It may also name a model or folder."""
    if not Path(file).is_file():
        return SenseEncoder.load(file)
    if not (start := _metadata(file).get("sense_encoder")):
        return None
    model = SenseEncoderModel.from_encoder(start)
    model.load_state_dict(load_file(file))
    return SenseEncoder(model, SenseEncoderProcessor(AutoTokenizer.from_pretrained(start), bundled_inflections()))


def _metadata(file: str) -> dict[str, str]:
    try:
        with safe_open(file, "pt") as opened:
            return opened.metadata()
    except SafetensorError as error:
        raise ValueError(f"{file} is damaged or cut short ({error}). Train it again.") from None


def _features(frozen: ContextualEncoder, queries: Sequence[Query], layers: list[int]) -> Tensor:
    """Return each target's normalized states in the given layers, joined with its sentence's vector."""
    targets, sentences = frozen.embed([query.context for query in queries], [query.span for query in queries])
    chosen = targets[:, [max(layer, -targets.shape[1]) for layer in layers]]
    return torch.cat([F.normalize(chosen, dim=2).flatten(1), sentences], 1)


def _match_by_head(file: str, queries: Sequence[Query], listed: Sequence[Sequence[Sense]]) -> list[Tensor]:
    """Return the scores that a linear head gives to each query's senses.

    The head predicts the vector of the sense text to look for, the lexicographer file to expect, and how far to trust a
    sense's frequency.
    """
    (name, revision, size), saved = json.loads(_metadata(file)["encoder"]), load_file(file)
    frozen = ContextualEncoder(name, revision)
    count_of = dict(zip(saved["sense_ids"].tolist(), saved["sense_counts"].tolist(), strict=True))
    features = _features(frozen, queries, [-5, -3, -1])
    head = F.linear(features, saved["head.weight"].float(), saved["head.bias"].float())
    shifts, files, trusts = head.split([size, len(LEXICOGRAPHER_FILES), 1], 1)
    wanted = shifts + features[:, -2 * size : -size]
    texts = list({sense.text for senses in listed for sense in senses})
    text_vectors, scores = dict(zip(texts, frozen.sentences(texts), strict=True)), []
    for row, senses in enumerate(listed):
        names = [f"{sense.word.lower()}\t" + sense.definition.partition('"')[0].rstrip(" ;:") for sense in senses]
        counts = torch.tensor([count_of.get(zlib.crc32(name.encode()), 0) for name in names]).log1p()
        nearness = torch.stack([text_vectors[sense.text] for sense in senses]) @ wanted[row]
        expected = files[row, [LEXICOGRAPHER_FILES.index(sense.lexicographer_file) for sense in senses]]
        scores.append(12 * (nearness + expected + trusts[row] * counts) + counts)
    return scores
