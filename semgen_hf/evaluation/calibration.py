"""Fitting a generator's `confidence`: the probability that a definition is right, from clues that need no reference.

Few definitions have been judged, and many have a reference. So the judged ones only say how likely a definition is to
be right at each Meaning, and that likelihood labels the others.
"""

import os
import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from semgen_hf.data.entry import Entry, queries_for
from semgen_hf.data.tables.reading import read_table
from semgen_hf.hub.bundled import folder_of
from semgen_hf.modeling.confidence import clues
from semgen_hf.modeling.generator_definer import GeneratorDefiner
from semgen_hf.modeling.portable import Settings
from semgen_hf.modeling.queries import Query

from .model_metrics import Meaning

JUDGED = folder_of("recipes") / "judged_definitions.tsv"
JUDGED_COLUMNS = ("word", "generated", "definition", "model_judged_right")
# One row in this many is repeated with an invented word, one with a bare context, and one with no context.
ODD_SHARE = 8
BARE_CONTEXTS = ("They said {}.", "It was {}.", "What about the {}?", "I think of {}.")
SYLLABLES = "bl br dr fl gl gr kr pl sk sn spl thr v z", "a e i o u oo or ar", "mp nk ng rp sh tch x ff b d"
BATCH_SIZE = 12


def calibrate(
    generator: GeneratorDefiner, entries: Sequence[Entry], judged: str | os.PathLike = JUDGED
) -> dict[str, dict[str, float]]:
    """Fit and return the `confidence_weights` of the generator's config, on entries that it was not trained on."""
    processor, draw = generator.processor, random.Random(0)
    meaning = Meaning(inflections=processor.inflections)
    rows = list(zip(queries_for(entries, generator.locate), (entry.definition for entry in entries), strict=True))
    odd = [draw.sample(rows, max(1, len(rows) // ODD_SHARE)) for _ in range(3)]
    rows += [(_with_invented_word(query, draw), None) for query, _ in odd[0]]
    for query, sense in odd[1]:
        rows.append((processor.query(query.word, draw.choice(BARE_CONTEXTS).format(query.word)), sense))
    rows += [(processor.query(query.word), sense) for query, sense in odd[2]]
    queries, references = zip(*sorted(rows, key=lambda row: len(row[0].context)), strict=True)
    batches = [list(queries[start : start + BATCH_SIZE]) for start in range(0, len(queries), BATCH_SIZE)]

    weights: dict[str, dict[str, float]] = {}
    rightness = _rightness_by_meaning(meaning, judged)
    modes: dict[str, Settings] = {"plain": {"num_beams": 1, "do_sample": False}}
    if (default := generator.with_defaults({})).get("consensus"):
        modes["consensus"] = default
    for name, settings in modes.items():
        best = [pool[0] for pool in generator.search(batches, **settings)]
        texts, words = [candidate.text for candidate in best], [query.word for query in queries]
        meanings = _meanings(meaning, texts, [reference or "" for reference in references], words)
        chances = rightness.predict_proba(meanings)[:, 1]
        seen = [clues(*pair, processor) for pair in zip(queries, best, strict=True)]
        # No definition of an invented word is right, and none that only restates its word.
        chances *= [bool(reference and not row["circular"]) for reference, row in zip(references, seen, strict=True)]
        # Consensus rarely lets a circular definition through, and so may give no example of one.
        unseen = {clue: value for clue, value in weights.get("plain", {}).items() if not any(row[clue] for row in seen)}
        weights[name] = fit_weights(seen, chances) | unseen
    return weights


def fit_weights(rows: Sequence[dict[str, float]], chances: np.ndarray) -> dict[str, float]:
    """Fit a logistic regression on soft labels, and return the weight of each clue.

    Each row counts as right with its chance, and as wrong with the rest.
    """
    names = list(rows[0])
    values, labels = [[row[name] for name in names] for row in rows] * 2, [1] * len(rows) + [0] * len(rows)
    fitted = LogisticRegression(C=30, fit_intercept=False, max_iter=1000)
    fitted.fit(values, labels, np.concatenate([chances, 1 - chances]))
    return dict(zip(names, fitted.coef_[0].round(3).tolist(), strict=True))


def _rightness_by_meaning(meaning: Meaning, judged: str | os.PathLike) -> LogisticRegression:
    """Fit the chance that a definition is right, given its Meaning, to a table of judged definitions."""
    rows = [row.checked() for row in read_table(judged, used=())]
    columns = [[str(row.get(name) or "") for row in rows] for name in JUDGED_COLUMNS]
    words, texts, references, verdicts = columns
    if not all(map(all, columns)) or set(verdicts) != {"yes", "no"}:
        raise ValueError(f"{judged} needs {', '.join(JUDGED_COLUMNS)} in every row, and both yes and no in the last.")
    labels = [verdict == "yes" for verdict in verdicts]
    return LogisticRegression(C=100).fit(_meanings(meaning, texts, references, words), labels)


def _meanings(meaning: Meaning, texts: list[str], references: list[str], words: list[str]) -> np.ndarray:
    """Return each text's Meaning against its reference, as a matrix of one column."""
    scores = meaning.compute(predictions=texts, references=references, words=words, per_row=True)["meaning"]
    return np.array(scores)[:, None]


def _with_invented_word(query: Query, draw: random.Random) -> Query:
    """Return the query with a made-up word of two syllables in place of its target."""
    word = "".join(draw.choice(part.split()) for part in SYLLABLES * 2)
    (start, end), context = query.span, query.context
    return replace(query, word=word, context=context[:start] + word + context[end:], span=(start, start + len(word)))
