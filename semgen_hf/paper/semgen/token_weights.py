"""How much of each token reaches Semantics-Generator's decoder, which is what the paper's Figure 6 shows."""

import warnings
from collections.abc import Sequence
from statistics import fmean
from typing import TypedDict

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from semgen_hf.data.entry import Entry, queries_for
from semgen_hf.modeling.modeling_semgen import SemGenModel
from semgen_hf.modeling.processing_semgen import SemGenProcessor
from semgen_hf.modeling.queries import TargetNotFoundWarning

PAPER_EXAMPLE = "session"
ROWS_AVERAGED = 200


class TokenWeights(TypedDict):
    """The weight of each token in one word's definition, and the mean weights of content and function words."""

    word: str
    tokens: list[tuple[str, float]]  # Of that word's definition
    content: float
    function: float


@torch.no_grad()
def token_weights(
    model: SemGenModel, processor: SemGenProcessor, entries: Sequence[Entry], outputs: Sequence[str]
) -> TokenWeights:
    """Return the token weights of one generated definition, and their means over many by kind of word.

    A token's weight is the mean absolute value of its embedding after the gate.
    """
    example = next((row for row, entry in enumerate(entries) if entry.word == PAPER_EXAMPLE), 0)
    rows = [example, *range(min(ROWS_AVERAGED, len(entries)))]
    with warnings.catch_warnings():  # Missing targets were reported for all rows when the outputs were written.
        warnings.simplefilter("ignore", TargetNotFoundWarning)
        inputs = processor.encode(queries_for([entries[row] for row in rows], processor.query), device=model.device)
    features = model.encoder(**{name: tensor.to(model.device) for name, tensor in inputs.items()}).features
    gate, texts = model.get_submodule("decoders.definition").gate, []
    for row_features, ids in zip(features, processor.tokenize([outputs[row] for row in rows]), strict=True):
        embeds = model.get_input_embeddings()(torch.tensor(ids, dtype=torch.long, device=model.device))
        if gate:
            embeds = embeds * gate(embeds, gate.from_features(row_features))[:, : embeds.shape[1]]
        tokens = [processor.decode([token]).strip() for token in ids]
        texts.append(list(zip(tokens, embeds.abs().mean(1).tolist(), strict=True)))

    words = [pair for text in texts[1:] for pair in text if pair[0].isalpha()]
    content, function = (
        fmean([weight for token, weight in words if (token in ENGLISH_STOP_WORDS) == is_function] or [0])
        for is_function in (False, True)
    )
    return {"word": entries[example].word, "tokens": texts[0], "content": content, "function": function}
