"""A training step of the paper's configuration, beside a plain loop over time steps with the same weights.

python benchmarks/training_step.py [--batches 4]

The loop applies the whole gate and the output layer to padded batches. It needs WordNet.
"""

import argparse
import random
import time

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoProcessor

from semgen_hf import SemGenConfig, SemGenModel, checkpoint
from semgen_hf.data.corpora.open_data import OpenData
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import queries_for

BATCH_SIZE = 64


def plain_loss(model: SemGenModel, labels: Tensor, **inputs: Tensor) -> Tensor:
    """Return the same loss as the model's, computed in a plain loop over time steps."""
    encoded, decoder = model.encoder(**inputs), model.decoders["definition"]
    gate = torch.cat([decoder.gate.from_token.weight, decoder.gate.from_features.weight], 1)
    tokens = F.pad(labels[:, :-1].clamp(min=0), (1, 0), value=model.config.decoder_start_token_id)
    state, logits = decoder.initial_state(encoded), []
    for token in tokens.T:
        x = torch.cat([model.embed_tokens(token), encoded.features], 1)
        output, state = decoder.gru(decoder.dropout(x * F.linear(x, gate).sigmoid())[None], state)
        logits.append(decoder.head(decoder.dropout(output[0])))
    return F.cross_entropy(torch.stack(logits, 1).flatten(0, 1), labels.flatten())


def our_loss(model: SemGenModel, **batch: Tensor) -> Tensor:
    return model(**batch).loss


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--batches", type=int, default=4)
count = parser.parse_args().batches

processor, config = AutoProcessor.from_pretrained(checkpoint("small")), SemGenConfig()
rows, batches = OpenData(WordNet()).benchmark("train"), []
for seed in range(count):
    entries = random.Random(seed).sample(rows, BATCH_SIZE)
    queries = queries_for(entries, processor.query)
    embeds = torch.randn(BATCH_SIZE, config.num_contextual_layers, config.contextual_size)  # Of ELMo's shape
    labels = processor.encode_labels("definition", [entry.definition for entry in entries], queries)
    batches.append(processor.encode(queries, embeds) | {"labels": labels})

model = SemGenModel(config).eval()
torch.testing.assert_close(our_loss(model, **batches[0]), plain_loss(model, **batches[0]))
optimizer = torch.optim.AdamW(model.train().parameters(), fused=True)
seconds = dict.fromkeys([plain_loss, our_loss], 0.0)
for number, batch in enumerate(batches[:1] + batches):  # The first is a warm-up.
    for loss in seconds:
        start = time.perf_counter()
        optimizer.zero_grad()
        loss(model, **batch).backward()
        optimizer.step()
        seconds[loss] += (time.perf_counter() - start) / count if number else 0
plain, ours = seconds.values()
print(f"A step takes {ours:.2f} s, and {plain:.2f} s in the plain loop: {plain / ours:.1f} times as long.")
