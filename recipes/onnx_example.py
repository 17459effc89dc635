"""Define a word and score definitions without PyTorch, in a folder that `semgen export --onnx` wrote.

pip install onnxruntime numpy tokenizers
python example.py bank "We fished from the bank." "the side of a river" "a firm that keeps money"
"""

import json
import os
import re
import sys
from functools import cache
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It must be set before ONNX Runtime is imported.

import numpy as np
from onnxruntime import InferenceSession
from tokenizers import Encoding, Tokenizer

HERE = Path(__file__).parent
read = cache(lambda name: json.loads((HERE / f"{name}.json").read_bytes()))
graph = cache(lambda name: InferenceSession(HERE / f"{name}.onnx"))
tokenizer = cache(lambda name: Tokenizer.from_file(str(HERE / f"{name}.json")))


def forms(word: str) -> list[str]:
    """Return the word in lower case, followed by its inflected forms."""
    return [word.lower(), *read("inflections").get(word.lower(), [])]


def encode(encoder: str, text: str) -> Encoding:
    tokenizer(f"{encoder}-tokenizer").no_padding()
    return tokenizer(f"{encoder}-tokenizer").encode(text)


def target_layers(encoder: str, word: str, context: str) -> np.ndarray:
    """Return the word's state in each layer of an encoder, in the shape (layers, size).

    A sense encoder's last layer is the use's vector.
    """
    if not (match := re.search(rf"\b({'|'.join(map(re.escape, forms(word)))})\b", context, re.IGNORECASE)):
        raise ValueError(f"{word!r} is not in its context.")
    pieces = encode(encoder, context)
    pooled = [start < match.end() and end > match.start() for start, end in pieces.offsets]
    return graph(f"{encoder}-use").run(None, {"input_ids": pieces.ids, "pooled": np.array(pooled, np.float32)})[0]


def cosine(word: str, context: str, definition: str) -> float:
    """Return how well a definition fits the word in its context, as the cosine of the use and the sense text."""
    ids = encode("senses", f"{word}: {definition}").ids
    [layers] = graph("senses-gloss").run(None, {"input_ids": ids, "pooled": np.ones(len(ids), np.float32)})
    return float(layers[-1] @ target_layers("senses", word, context)[-1])


def define(word: str, context: str) -> str:
    """Write a definition by greedy search, avoiding the word's forms and repeated n-grams."""
    settings, words, vectors = read("export"), read("words"), np.load(HERE / "vectors.npy", mmap_mode="r")
    ids, *banned = (
        encoding.ids for encoding in tokenizer("tokenizer").encode_batch([context, *forms(word)], False, False)
    )
    spelling = [1, *(3 + byte for byte in word.lower().encode()), 2]
    vector = vectors[words.index(word.lower())] if word.lower() in words else np.zeros_like(vectors[0])
    inputs = {"input_ids": ids, "word_embeds": vector, "char_ids": spelling}
    inputs["layers"] = target_layers(settings["encoder"], word, context)
    state, features = graph("definition-start").run(None, inputs)

    text, size = [settings["start"]], settings["ngram_size"]
    while len(text) <= settings["max_tokens"] and text[-1] != settings["end"]:
        [logits], state = graph("definition-step").run(None, {"token": text[-1:], "state": state, "features": features})
        repeats = [text[i : i + size] for i in range(len(text) - size + 1)] + [[last] for last in text[-2:]]
        for form in banned + (repeats if size else []):
            if text[len(text) - len(form) + 1 :] == form[:-1]:
                logits[form[-1]] = -np.inf
        text.append(int(logits.argmax()))
    return tokenizer("tokenizer").decode(text).strip()


if __name__ == "__main__":
    word, context, *definitions = sys.argv[1:]
    print(define(word, context))
    for definition in definitions:
        print(f"{cosine(word, context, definition):.3f} {definition}")
