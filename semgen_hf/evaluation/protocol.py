"""A generator scored beside its controls, with everything needed to repeat the measurement."""

import hashlib
import math
from collections.abc import Sequence
from importlib.metadata import version
from statistics import fmean
from typing import NotRequired, TypedDict

from tqdm.auto import tqdm
from transformers import set_seed

from semgen_hf.data.bootstrap import Scores
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.data.entry import Entry, queries_for, text_key
from semgen_hf.hub.bundled import BUNDLE
from semgen_hf.hub.fingerprint import Fingerprint
from semgen_hf.modeling.candidates import GeneratedText
from semgen_hf.modeling.definer import Definer
from semgen_hf.modeling.queries import Query
from semgen_hf.modeling.word_table import WORD_TABLE_NAME, WordTable

from .controls import constant_answers, damaged_inputs, nearest_glosses
from .model_metrics import FLUENCY_MODEL, MEANING_MODELS
from .scoring import NO_OPTIONS, Scorer, ScoringOptions, halves_by_score, subsets_of


class Evaluation(TypedDict):
    """The report that `semgen evaluate --json` prints. `systems[system][subset][metric]` is a score."""

    task: str
    rows: dict[str, int]
    perplexity: float | None
    definitions_in_training: float | None
    systems: dict[str, dict[str, Scores]]
    signature: str
    outputs: list[str]
    scores: list[float]
    data: NotRequired[str]
    failed_requests: NotRequired[int]  # Those of a chat model, whose texts count as empty


def evaluate_definer(
    definer: Definer,
    entries: Sequence[Entry],
    training: Sequence[Entry] = (),
    trained_on: Fingerprint | None = None,
    models: Sequence[str] | None = None,
    controls: bool = True,
    seed: int = 0,
    options: ScoringOptions = NO_OPTIONS,
) -> Evaluation:
    """Score a definer and its controls on the entries, and return the report of docs/evaluation.md.

    `training` supplies the definitions of the "nearest gloss" control, and `trained_on` decides the subsets.
    """
    task = definer.task
    entries = [entry for entry in entries if getattr(entry, task)]
    if not entries:
        raise ValueError(f"No row has a {task} to compare with. Add a column named {task}.")
    models = {"definition": MEANING_MODELS, "usage": [FLUENCY_MODEL]}[task] if models is None else models
    scorer = Scorer(entries, task, definer.inflections, models, options)
    queries, references = queries_for(entries, definer.locate), [getattr(entry, task) for entry in entries]

    failures: list[str] = []

    def search(name: str, inputs: list[Query], **settings: bool) -> list[GeneratedText]:
        set_seed(seed)
        results = tqdm(definer(iter(inputs), **settings), name, len(inputs), disable=None, leave=False)
        best = [candidates[0] for candidates in results]
        failures.extend(text["error"] for text in best if "error" in text)
        return best

    def generate(name: str, inputs: list[Query], **settings: bool) -> list[str]:
        return [result["generated_text"] for result in search(name, inputs, **settings)]

    best = search("model", queries)
    outputs = {"model": [result["generated_text"] for result in best]}
    scores = [result["score"] for result in best]
    table = definer.word_table
    if controls:
        outputs["constant answer"] = constant_answers(entries, task)
        if task == "usage":
            if table:
                outputs["unconstrained"] = generate("unconstrained", queries, constrain=False)
            outputs["references"] = references
        elif training:
            outputs["nearest gloss"] = nearest_glosses(
                entries, training, table or WordTable.load(BUNDLE / WORD_TABLE_NAME)
            )
        outputs |= {name: generate(name, inputs) for name, inputs in damaged_inputs(queries, table, seed).items()}

    subsets = subsets_of(entries, trained_on)
    ranked = [-math.inf if "error" in result else result["score"] for result in best]
    halves = halves_by_score(ranked) if any(scores) else {}  # Some servers give no scores.
    systems = {
        name: scorer(texts, subsets | halves if name == "model" else subsets)
        for name, texts in tqdm(outputs.items(), "scoring", disable=None, leave=False)
    }
    definitions = [entry.definition for entry in entries if entry.definition]
    overlap = 100 * fmean(map(trained_on.has_definition, definitions)) if trained_on and definitions else None
    report: Evaluation = {
        "task": task,
        "rows": {name: len(rows) for name, rows in (subsets | halves).items()},
        "perplexity": definer.perplexity(queries, references),
        "definitions_in_training": overlap,
        "systems": systems,
        "signature": _signature(definer, entries, models, seed, str(scorer.sacrebleu.get_signature()), options),
        "outputs": outputs["model"],
        "scores": scores,
    }
    if failures:
        report["failed_requests"] = len(failures)
    return report


def with_new_definitions(entries: Sequence[Entry], wordnet: WordNet, trained_on: Fingerprint | None) -> list[Entry]:
    """Return the entries whose definition is in no split of WordNet, and was not trained on."""
    known = {text_key(synset.definition) for synset in wordnet.synsets}
    new = [entry for entry in entries if text_key(entry.definition or "") not in known]
    new = [entry for entry in new if not (trained_on and trained_on.has_definition(entry.definition or ""))]
    if not new:
        raise ValueError("Every definition is in WordNet or in the training data. Leave out --new-only.")
    return new


def _signature(
    definer: Definer,
    entries: list[Entry],
    models: Sequence[str],
    seed: int,
    sacrebleu: str,
    options: ScoringOptions,
) -> str:
    """Return one line that names the rows, decoding, metrics and versions behind the scores."""
    task = definer.task
    rows = repr([(entry.word, entry.context, entry.span, getattr(entry, task)) for entry in entries])
    decoding = definer.decoding_settings()
    parts = {
        "task": task,
        "rows": f"{len(entries)}#{_digest(rows)}",
        "decoding": ",".join(f"{name}={value}" for name, value in sorted(decoding.items())),
        "seed": seed,
        "references": f"best-of-word#{_digest(repr(options.references))}" if options.references else "own",
        "bleu": "moses-add-one",
        "rouge": f"rouge_score-{version('rouge-score')}",
        "meaning" if task == "definition" else "fluency": ",".join(models),
        **{name: value for name in ("bertscore", "judge") if (value := getattr(options, name))},
        "sacrebleu": f"({sacrebleu.replace('|', ',')})",
        "semgen-hf": version("semgen-hf"),
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
