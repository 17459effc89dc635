"""From a dataset and word vectors to a trained model, without a recipe."""

import datasets
import pytest
import torch
from conftest import ENTRIES, TINY, WORDS
from transformers import AutoModel, Trainer, TrainingArguments, pipeline, set_seed

import semgen_hf


@pytest.fixture
def dataset():
    return datasets.Dataset.from_list([entry | {"pos": "NOUN", "id": number} for number, entry in enumerate(ENTRIES)])


@pytest.mark.parametrize("has_backbone", [False, True])
def test_a_new_generator_learns_in_the_plain_trainer_and_loads_again(
    dataset, table, encoder, wordnet_folder, make_backbone, tmp_path, has_backbone
):
    set_seed(0)
    config = {"backbone_model": make_backbone("llama")} if has_backbone else TINY
    vectors = dict(zip(WORDS, table.values.tolist(), strict=True))
    model, processor = semgen_hf.new_generator(
        dataset, vectors, contextual_model=encoder, wordnet=wordnet_folder, **config
    )
    rows = dataset.map(lambda part: processor(**part), batched=True, remove_columns=dataset.column_names)
    args = TrainingArguments(tmp_path, max_steps=15, learning_rate=0.01, use_cpu=True, save_strategy="no")
    trainer = Trainer(model, args, semgen_hf.DataCollatorForSemGen(processor), train_dataset=rows, eval_dataset=rows)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before - 0.2
    trainer.save_model()
    assert AutoModel.from_pretrained(tmp_path).config.embedding_size == table.size
    assert pipeline("definition-generation", model=str(tmp_path))("bank")[0]["generated_text"]


def test_a_gru_starts_alike_however_long_its_vectors_are(dataset, table, wordnet_folder):
    losses = []
    for factor in (1 / 16, 64):
        set_seed(0)
        options = TINY | {"use_contextual": False, "wordnet": wordnet_folder}
        model, processor = semgen_hf.new_generator(dataset, (WORDS, factor * table.values), **options)
        losses.append(model.eval()(**processor(**dataset[:])).loss)
    assert torch.isclose(*losses)


def test_a_misspelt_setting_is_refused(dataset):
    with pytest.raises(ValueError, match="hidden_sizes"):
        semgen_hf.new_generator(dataset, "small", hidden_sizes=3)


@pytest.mark.parametrize("other", [{"contexts": ["A bank."]}, {"sentence": ["A bank."]}, {"padding": True}], ids=str)
def test_the_processor_ignores_other_columns_but_none_that_was_meant_as_an_input(processor, other):
    assert torch.equal(processor(word=["bank"], pos=["NOUN"])["input_ids"], processor(word=["bank"])["input_ids"])
    with pytest.raises(TypeError, match=r"Rename it to 'context'|Leave it out"):
        processor(word=["bank"], **other)
