"""Whether the text that is read from a hidden state comes from that state."""

import random
from collections.abc import Sequence
from dataclasses import replace

import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional as F

from semgen_hf.data.bootstrap import Scores, mean_with_interval
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import Entry
from semgen_hf.explaining.explanation import DEFINITIONS_ONLY, Explanation
from semgen_hf.explaining.state_reader import MIN_SUPPORT
from semgen_hf.explaining.states import StateExplainer
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.modeling.queries import Query, find_target

from .model_metrics import MEANING_MODELS, Meaning
from .protocol import with_new_definitions

OWN, RANDOM = "The state", "A random vector"


def sample_rows(entries: Sequence[Entry], wordnet: WordNet, limit: int) -> list[Entry]:
    """Return random rows that show their word, and whose definition is not WordNet's, which our generators know."""
    rows, inflections = with_new_definitions(entries, wordnet, None), bundled_inflections()
    found = (
        replace(row, span=span)
        for row in random.Random(0).sample(rows, len(rows))
        if row.definition and (span := row.span or find_target(row.word, row.context or "", inflections))
    )
    return [row for row, _ in zip(found, range(limit), strict=False)]


def queries_of(rows: Sequence[Entry], explainer: StateExplainer) -> list[Query]:
    return [explainer.query({"word": row.word, "context": row.context, "span": row.span}) for row in rows]


def mpnet_meaning() -> Meaning:
    return Meaning(MEANING_MODELS[1], bundled_inflections())


def meanings(texts: Sequence[str | None], rows: Sequence[Entry], meaning: Meaning) -> list[float]:
    references, words = [row.definition for row in rows], [row.word for row in rows]
    predictions = [text or "" for text in texts]
    return meaning.compute(predictions=predictions, references=references, words=words, per_row=True)[meaning.key]


def readings_with_controls(
    explainer: StateExplainer, rows: Sequence[Entry], layer: int
) -> dict[str, list[Explanation]]:
    """Return the readings of the rows' states, and those of each control."""
    queries = queries_of(rows, explainer)
    alone = [Query(form, form, (0, len(form))) for form in (query.context[slice(*query.span)] for query in queries)]
    states, states_alone = (explainer.states(part, [layer])[:, 0] for part in (queries, alone))
    noise = torch.randn(states.shape, generator=torch.Generator().manual_seed(0))
    own, without_context, of_noise = (
        explainer.reader.explain(list(vectors), [layer] * len(rows), DEFINITIONS_ONLY)
        for vectors in (states, states_alone, F.normalize(noise) * states.norm(dim=1, keepdim=True))
    )
    return {
        OWN: own,
        "The word without its context": without_context,
        "Another row's state": own[1:] + own[:1],
        RANDOM: of_noise,
    }


def state_scores(readings: dict[str, list[Explanation]], rows: Sequence[Entry]) -> dict[str, Scores]:
    """Return each kind of reading's Meaning and support, and how far the state's own Meaning lies above it."""
    meaning, words = mpnet_meaning(), [row.word for row in rows]
    values = {name: meanings([r["definition"] for r in results], rows, meaning) for name, results in readings.items()}
    supports = {name: [result["support"] for result in results] for name, results in readings.items()}
    scores = {
        name: {
            "Meaning": mean_with_interval(values[name], words),
            "The state's gain": mean_with_interval(
                [a - b for a, b in zip(values[OWN], values[name], strict=True)], words
            ),
            "Support": mean_with_interval(supports[name], words),
            "Supported, %": mean_with_interval([100.0 * (value >= MIN_SUPPORT) for value in supports[name]], words),
        }
        for name in readings
    }
    separation = roc_auc_score([1] * len(rows) + [0] * len(rows), supports[OWN] + supports[RANDOM])
    scores[RANDOM]["AUC of support"] = {"value": float(separation)}
    ranked = [value for _, value in sorted(zip(supports[OWN], values[OWN], strict=True))]
    third = max(1, len(ranked) // 3)
    for name, part in (("least", ranked[:third]), ("most", ranked[-third:])):
        scores[f"The third of the states with the {name} support"] = {"Meaning": {"value": sum(part) / third}}
    return scores
