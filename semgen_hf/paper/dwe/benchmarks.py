"""The test sets of the DWE paper, in their usual file formats."""

import json
from collections.abc import Iterator
from itertools import groupby, permutations
from pathlib import Path

from semgen_hf.data.files import open_binary
from semgen_hf.modeling.inflections import tokens_of

# In the analogy (a, b, c, answers), a is to b as c is to any of the answers.
Analogy = tuple[str, str, str, list[str]]
CONLL_TASKS = ("POS", "Chunking", "NER")


def _lines(path: Path) -> list[str]:
    with open_binary(path) as stream:
        return stream.read().decode("utf-8-sig").splitlines()


def read_similarities(path: Path, score_column: int) -> list[tuple[str, str, float]]:
    """Read MEN or SimLex-999, which have two words and a human score on each line."""
    rows = [fields for line in _lines(path) if (fields := line.split()) and fields[0] != "word1"]
    return [(row[0], row[1], float(row[score_column])) for row in rows]


def read_google_analogies(path: Path) -> list[Analogy]:
    rows = [line.lower().split() for line in _lines(path) if line.strip() and not line.startswith(":")]
    return [(a, b, c, [d]) for a, b, c, d in rows]


def read_bats(folder: Path) -> list[Analogy]:
    """Read BATS, and return an analogy for every ordered pair of two lines within a category."""
    analogies = []
    for file in sorted(folder.glob("*/*.txt")):
        pairs = [(row[0], row[1].split("/")) for line in _lines(file) if len(row := line.lower().split()) == 2]
        analogies += [(a, b[0], c, answers) for (a, b), (c, answers) in permutations(pairs, 2)]
    if not analogies:
        raise FileNotFoundError(f"{folder} holds no BATS categories. Unpack BATS 3.0 there.")
    return analogies


def read_conll(path: Path) -> list[list[list[str]]]:
    """Read a CoNLL-2003 file as sentences, in which each token is [word, POS, chunk, entity]."""
    rows = [line.split() for line in _lines(path) if not line.startswith("-DOCSTART-")]
    return [list(sentence) for has_words, sentence in groupby(rows, bool) if has_words]


def read_oracle(path: Path) -> dict[str, dict[str, float]]:
    """Read a QVEC oracle, which gives each word's weights over linguistic properties."""
    return {word: json.loads(weights) for word, weights in (line.split("\t") for line in _lines(path) if line)}


def read_reviews(path: Path) -> Iterator[tuple[list[str], int]]:
    """Yield the tokens and label of each IMDB review, from JSON Lines with `text` and `label`."""
    with open_binary(path) as stream:
        for review in map(json.loads, stream):
            yield tokens_of(review["text"].replace("<br />", " ")), int(review["label"])
