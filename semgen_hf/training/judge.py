"""Training the judge with Trainer, on the questions that `judge_questions` writes."""

import json
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer, BatchFeature, EvalPrediction, Trainer, TrainingArguments, set_seed

from semgen_hf.hub.provenance import Provenance
from semgen_hf.modeling.configuration_judge import JudgeConfig
from semgen_hf.modeling.modeling_judge import JudgeModel
from semgen_hf.modeling.processing_judge import JudgeProcessor

from .judge_questions import Question
from .precision import halve_frozen_matrices
from .resuming import last_checkpoint

BATCHES_SORTED_TOGETHER = 32
USUAL_WEIGHT = 0.12  # The adapter of a layer whose weights have this standard deviation learns at the plain rate.
# This says whose terms apply to a kind of question.
SOURCES = {"phrases": "semcor", "idioms": "wiktionary", "rare senses": "wiktionary"}


@dataclass
class JudgeArguments:
    """The questions that the judge trains on, and the model that it starts from.

    `questions` is a folder with train.jsonl and validation.jsonl. `start_from` is a judge to train further, and
    `skipped_questions` are those that it has seen. Any labelled questions are mixed into the next `labelled_among`.
    """

    questions: str = "runs/judge-questions"
    backbone_model: str = JudgeConfig.backbone_model
    backbone_revision: str | None = None
    start_from: str | None = None
    skipped_questions: int = 0
    labelled_among: int = 8000
    validation_questions: int = 250  # Of each source


def train_judge(args: JudgeArguments, training: TrainingArguments) -> dict[str, float]:
    """Train or resume, leave the judge in `output_dir`, and return its validation metrics."""
    set_seed(training.seed)
    if args.start_from:
        model, processor = JudgeModel.from_pretrained(args.start_from), JudgeProcessor.from_pretrained(args.start_from)
    else:
        model = JudgeModel(JudgeConfig(backbone_model=args.backbone_model, backbone_revision=args.backbone_revision))
        processor = JudgeProcessor(AutoTokenizer.from_pretrained(args.backbone_model, revision=args.backbone_revision))
    if training.bf16:
        halve_frozen_matrices(model)

    questions = _in_even_batches(_read(args.questions, "train"), processor, training)[args.skipped_questions :]
    if labelled := _read(args.questions, "labelled-train"):
        mixed = questions[: args.labelled_among] + labelled
        random.Random(training.seed).shuffle(mixed)
        questions[: args.labelled_among] = _in_even_batches(mixed, processor, training)
    validation = defaultdict(list)
    for question in [*_read(args.questions, "validation"), *_read(args.questions, "labelled-validation")]:
        validation[question["source"]].append(question)
    training.remove_unused_columns, training.train_sampling_strategy = False, "sequential"
    trainer = Trainer(
        model,
        training,
        partial(collate, processor),
        questions,
        {source: _by_length(rows[: args.validation_questions], processor) for source, rows in validation.items()},
        processing_class=processor,
        compute_metrics=accuracy,
        optimizers=(optimizer_for(model, training), None),
    )
    trainer.train(resume_from_checkpoint=last_checkpoint(training.output_dir))
    trainer.save_model()
    if training.should_save:
        Provenance().trained_on(*sorted({SOURCES.get(row["source"], row["source"]) for row in questions})).save(
            training.output_dir
        )
    return trainer.evaluate()


def optimizer_for(model: JudgeModel, training: TrainingArguments) -> torch.optim.AdamW:
    """Return an optimizer that moves each layer's adapter in proportion to the size of that layer's weights.

    T5's matrices differ thirtyfold in size, so at one rate most of them would hardly change.
    """
    rates = {
        weight: training.learning_rate * layer.weight.float().std().item() / USUAL_WEIGHT
        for layer in model.modules()
        if hasattr(layer, "lora_B")
        for weight in layer.lora_B.parameters()
    }
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    groups = [{"params": [weight], "lr": rates.get(weight, training.learning_rate)} for weight in trained]
    return torch.optim.AdamW(groups, weight_decay=training.weight_decay)


def collate(processor: JudgeProcessor, questions: Sequence[Question]) -> BatchFeature:
    """Return the judge's inputs, with labels that mark each right answer. Answer 0 is "none of these"."""
    inputs = processor(*zip(*((row["context"], row["span"], row["senses"]) for row in questions), strict=True))
    inputs["labels"] = torch.zeros(len(questions), int(inputs["answer_ids"].max()) + 1, dtype=torch.long)
    for labels, question in zip(inputs["labels"], questions, strict=True):
        labels[[place + 1 for place in question["right"]] or [0]] = 1
    return inputs


def accuracy(results: EvalPrediction) -> dict[str, float]:
    """Return the percentage of right answers, and that of right senses where one is listed and "none" is barred."""
    logits, is_right = np.where(results.label_ids < 0, -np.inf, results.predictions), results.label_ids == 1
    rows, is_listed = np.arange(len(logits)), ~is_right[:, 0]
    return {
        "accuracy": 100 * is_right[rows, logits.argmax(1)].mean(),
        "sense_accuracy": 100 * is_right[rows, 1 + logits[:, 1:].argmax(1)][is_listed].mean(),
    }


def _read(folder: str, name: str) -> list[Question]:
    """Return a file's questions. The labelled ones may be missing."""
    file = Path(folder, f"{name}.jsonl")
    if name.startswith("labelled") and not file.exists():
        return []
    with file.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _by_length(questions: Sequence[Question], processor: JudgeProcessor) -> list[Question]:
    """Return the questions sorted by their number of tokens."""
    texts = [processor.question(row["context"], row["span"], row["senses"])[0] for row in questions]
    lengths = [len(ids) for ids in processor.tokenizer(texts)["input_ids"]]
    return [questions[place] for place in np.argsort(lengths, kind="stable")]


def _in_even_batches(
    questions: Sequence[Question], processor: JudgeProcessor, training: TrainingArguments
) -> list[Question]:
    """Order the questions so that those of a batch have one length, since on a CPU padding costs as much as text.

    The order is fixed, so a later run can skip the questions that an earlier one has seen.
    """
    size, ordered = training.per_device_train_batch_size, []
    generator = np.random.default_rng(training.seed)
    for start in range(0, len(questions), size * BATCHES_SORTED_TOGETHER):
        block = _by_length(questions[start : start + size * BATCHES_SORTED_TOGETHER], processor)
        for first in generator.permutation(range(0, len(block), size)):
            ordered += block[first : first + size]
    return ordered
