"""A `datasets.Dataset` under Transformers' own trainers, and under ours."""

import pickle

import datasets
import pytest
import torch
from conftest import ENTRIES, column
from torch.testing import assert_close
from torch.utils.data import DataLoader
from transformers import AutoModel, AutoProcessor, Seq2SeqTrainer, Seq2SeqTrainingArguments, Trainer

from semgen_hf import DataCollatorForSemGen
from semgen_hf.training import SemGenTrainer, build_dataset

DATASET = datasets.Dataset.from_list(ENTRIES)


def processed(processor, dataset=DATASET):
    """In batches of four and two, so that the rows are padded to different lengths."""
    return dataset.map(lambda part: processor(**part), batched=True, batch_size=4, remove_columns=dataset.column_names)


def arguments(folder, **more):
    return Seq2SeqTrainingArguments(folder, use_cpu=True, max_steps=5, learning_rate=0.01, disable_tqdm=True, **more)


@pytest.fixture(params=["trained", "trained_lm"])
def loaded(request):
    folder = request.getfixturevalue(request.param)
    return AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)


def test_any_rows_are_collated_as_the_processor_would_batch_them(loaded):
    _, processor = loaded
    rows, collator, chosen = processed(processor), DataCollatorForSemGen(processor), [5, 3, 1]
    expected = dict(processor(**DATASET[chosen]))
    for source in (rows, rows.with_format("torch"), DATASET):
        assert_close(collator([source[row] for row in chosen]), expected)


def test_bare_vectors_may_fill_a_whole_part_of_a_dataset(processor):
    rows = [{"word": None, "vector": [1.0] * 8}] * 4 + [{"word": "bank", "vector": None}]
    batch = DataCollatorForSemGen(processor)(list(processed(processor, datasets.Dataset.from_list(rows))))
    assert batch["contextual_embeds"].flatten(1).any(1).tolist() == [False] * 4 + [True]


@pytest.mark.slow
def test_the_plain_trainer_learns_gives_a_loss_and_saves_a_whole_checkpoint(loaded, tmp_path):
    model, processor = loaded
    rows = processed(processor, datasets.Dataset.from_list([{"word": "owl", "definition": "a bird of the night"}] * 2))
    trainer = Trainer(model, arguments(tmp_path), DataCollatorForSemGen(processor), rows, rows)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before
    assert type(AutoProcessor.from_pretrained(tmp_path / "checkpoint-5")) is type(processor)


def test_a_single_task_model_takes_the_blank_labels_of_the_other_and_refuses_real_ones(make_model, processor):
    model, collator = make_model(), DataCollatorForSemGen(processor)
    assert model(**collator([{"word": "go", "definition": "move"}])).loss > 0
    with pytest.raises(ValueError, match="no 'usage' task"):
        model(**collator(ENTRIES))


@pytest.mark.parametrize("task", ["definition", "usage"])
def test_seq2seq_trainer_predicts_with_generate_under_the_constraints(loaded, tmp_path, task):
    model, processor = loaded
    args = arguments(tmp_path, predict_with_generate=True, per_device_eval_batch_size=4)
    rows = datasets.Dataset.from_list([*ENTRIES, ENTRIES[0] | {"word": "zyzzyva", "context": None}])
    trainer = Seq2SeqTrainer(model, args, DataCollatorForSemGen(processor), processing_class=processor)
    output = trainer.predict(processed(processor, rows), task=task)
    *texts, new = (text.lower() for text in processor.batch_decode(output.predictions, skip_special_tokens=True))
    assert texts == [text.lower() for text in column(task)] and ("zyzzyva" in new) == (task == "usage")


def test_our_trainer_gives_one_perplexity_for_every_kind_of_dataset(loaded, tmp_path):
    model, processor = loaded
    trainer = SemGenTrainer(model, arguments(tmp_path), processing_class=processor)
    renamed = DATASET.rename_columns({"word": "lemma", "definition": "gloss"})
    kinds = (renamed, build_dataset(renamed, processor, tmp_path), processed(processor))
    first, *others = (trainer.evaluate(rows)["eval_perplexity"] for rows in kinds)
    assert others == pytest.approx([first] * 2, rel=1e-3)


@pytest.mark.slow
def test_spawned_workers_give_the_same_batches_and_hold_no_model(trained, tmp_path):
    model, processor = AutoModel.from_pretrained(trained), AutoProcessor.from_pretrained(trained)
    rows, collator = build_dataset(DATASET, processor, tmp_path), DataCollatorForSemGen(processor, model)
    assert not [name for name in (b"BertModel", b"SemGenModel") if name in pickle.dumps((rows, collator))]
    workers = DataLoader(rows, 3, collate_fn=collator, num_workers=2, multiprocessing_context="spawn")
    assert_close(list(workers), list(DataLoader(rows, 3, collate_fn=collator)))


def test_use_cpu_keeps_the_features_off_an_accelerator(semgen, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr("semgen_hf.training.dataset.choose_device", lambda name: torch.device("meta"))
    assert semgen("train", recipe, "--output_dir", tmp_path, "--cache_dir", tmp_path / "cache")[0] == 0
