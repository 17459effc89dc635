"""A generator scored beside its controls, with everything needed to repeat the measurement."""

import hashlib
import math
from collections.abc import Sequence
from importlib.metadata import version
from statistics import fmean
from typing import Any

import torch
from tqdm.auto import tqdm
from transformers import set_seed

from ..data.entry import Entry, queries_for
from ..data.fingerprint import Fingerprint
from ..modeling.configuration_semgen import LABEL_NAMES
from ..modeling.pipelines import DEFAULT_BATCH_SIZE, SemanticsGenerationPipeline
from ..modeling.processing_semgen import IGNORED
from ..modeling.queries import Query
from .controls import constant_answers, damaged_inputs, nearest_glosses
from .model_metrics import FLUENCY_MODEL, MEANING_MODELS
from .scoring import Scorer, subsets_of


def evaluate_generator(
    generator: SemanticsGenerationPipeline,
    entries: Sequence[Entry],
    training: Sequence[Entry] = (),
    trained_on: Fingerprint | None = None,
    models: Sequence[str] | None = None,
    controls: bool = True,
    seed: int = 0,
) -> dict[str, Any]:
    """The report of docs/evaluation.md. `training` supplies the nearest glosses, `trained_on` the subsets."""
    task, processor = generator.generation_task, generator.processor
    entries = [entry for entry in entries if getattr(entry, task)]
    if not entries:
        raise ValueError(f"No row has a {task} to compare with. Add a column named {task}.")
    models = {"definition": MEANING_MODELS, "usage": [FLUENCY_MODEL]}[task] if models is None else models
    scorer = Scorer(entries, task, processor.inflections, models)
    queries, references = queries_for(entries, processor), scorer.columns["references"]

    def generate(name: str, inputs: list[Query], **settings: Any) -> list[str]:
        set_seed(seed)
        results = tqdm(generator(iter(inputs), **settings), name, len(inputs), disable=None, leave=False)
        return [candidates[0]["generated_text"] for candidates in results]

    outputs = {"model": generate("model", queries)}
    if controls:
        outputs["constant answer"] = constant_answers(entries, task)
        if task == "usage":
            outputs["unconstrained"] = generate("unconstrained", queries, constrain=False)
            outputs["references"] = references
        elif training:
            outputs["nearest gloss"] = nearest_glosses(entries, training, processor.word_table)
        outputs |= {
            name: generate(name, inputs) for name, inputs in damaged_inputs(queries, processor.word_table, seed).items()
        }

    subsets = subsets_of(entries, trained_on)
    systems = {
        name: scorer(texts, subsets) for name, texts in tqdm(outputs.items(), "scoring", disable=None, leave=False)
    }
    definitions = [entry.definition for entry in entries if entry.definition]
    overlap = 100 * fmean(map(trained_on.has_definition, definitions)) if trained_on and definitions else None
    return {
        "task": task,
        "rows": {name: len(rows) for name, rows in subsets.items()},
        "perplexity": _perplexity(generator, queries, references),
        "definitions_in_training": overlap,
        "systems": systems,
        "signature": _signature(generator, entries, models, seed, str(scorer.sacrebleu.get_signature())),
        "outputs": outputs["model"],
    }


@torch.no_grad()
def _perplexity(generator: SemanticsGenerationPipeline, queries: list[Query], references: list[str]) -> float:
    task, processor = generator.generation_task, generator.processor
    nll = count = 0.0
    for start in range(0, len(queries), DEFAULT_BATCH_SIZE):
        batch, texts = (part[start : start + DEFAULT_BATCH_SIZE] for part in (queries, references))
        labels = processor.encode_labels(task, texts, batch)
        inputs = processor.encode(batch, device=generator.device) | {LABEL_NAMES[task]: labels}
        nll += generator.model(**generator.ensure_tensor_on_device(**inputs))[f"{task}_nll"].sum().item()
        count += labels.ne(IGNORED).sum().item()
    return math.exp(nll / count)


def _signature(
    generator: SemanticsGenerationPipeline,
    entries: list[Entry],
    models: Sequence[str],
    seed: int,
    sacrebleu: str,
) -> str:
    task = generator.generation_task
    rows = repr([(entry.word, entry.context, entry.span, getattr(entry, task)) for entry in entries])
    decoding = generator.decoding_settings()
    parts = {
        "task": task,
        "rows": f"{len(entries)}#{hashlib.sha256(rows.encode()).hexdigest()[:8]}",
        "decoding": ",".join(f"{name}={value}" for name, value in sorted(decoding.items())),
        "seed": seed,
        "bleu": "moses-add-one",
        "rouge": f"rouge_score-{version('rouge-score')}",
        "meaning" if task == "definition" else "fluency": ",".join(models),
        "sacrebleu": f"({sacrebleu.replace('|', ',')})",
        "semgen-hf": version("semgen-hf"),
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())
