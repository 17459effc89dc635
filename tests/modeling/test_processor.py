import unicodedata

import numpy as np
import pytest
import torch
from conftest import INFLECTIONS
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer

from semgen_hf import SemGenProcessor
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.markup import plain_text
from semgen_hf.modeling.queries import TargetNotFoundWarning, find_target, locate

DECOMPOSED = unicodedata.normalize("NFD", "café")


@pytest.mark.parametrize(
    ("word", "context", "target"),
    [
        ("bank", "BANK on it", "BANK"),
        ("go", "Long ago they went home", "went"),
        ("mouse", "Three Mice.", "Mice"),
        ("ice cream", "two ice  creams", "ice  creams"),
        ("ice_cream", "an ice-cream van", "ice-cream"),
        ("give up", "she gave up", "gave up"),
        ("go under", "it went under", "went under"),
        ("bank", "banks by the bank", "bank"),
        ("bank", "the bank's door", "bank"),
        ("selfie", "no selfies", "selfies"),
        ("blog", "he blogged", "blogged"),
        ("café", f"a {DECOMPOSED} here", DECOMPOSED),
        ("o'clock", "one o\u2019clock", "o\u2019clock"),
        ("C++", "in c++ code", "c++"),
        ("bank", "İİİ bank", "bank"),
        ("corn", "the corner", None),
        ("bank", "an embankment", None),
    ],
)
def test_the_target_is_found(word, context, target):
    span = Inflections(INFLECTIONS).find(word, context)
    assert (span and context[slice(*span)]) == target
    assert find_target(word, context, Inflections(INFLECTIONS)) == span


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=80), st.text(max_size=80), st.integers(1, 30))
def test_the_cut_context_keeps_the_target_and_the_window(before, after, window):
    context = f"{before} Mice {after}"
    query = locate("mouse", context, None, Inflections(INFLECTIONS), window)
    assert query.context in plain_text(context)
    assert query.context[slice(*query.span)].lower() in ("mice", "mouse")
    assert max(query.span[0], len(query.context) - query.span[1]) <= window


def test_a_late_target_keeps_its_neighbours(processor):
    query = processor.query("mouse", "filler " * 3000 + "a grey mouse ate it " + "filler " * 3000)
    assert "a grey mouse ate it" in query.context
    assert set(query.context.split()) == {"filler", "a", "grey", "mouse", "ate", "it"}
    assert len(query.context) < 320


def test_the_contextual_embedding_is_the_mean_of_the_spans_pieces(processor, encoder):
    text = "go to bank go"
    embeds = processor(word=["go", "go"], context=[text, text], span=[None, (11, 13)])["contextual_embeds"]
    inputs = AutoTokenizer.from_pretrained(encoder)(text, return_tensors="pt")  # [CLS] g o t o bank g o [SEP]
    layers = torch.cat(AutoModel.from_pretrained(encoder)(**inputs, output_hidden_states=True).hidden_states)
    assert_close(embeds, torch.stack([layers[:, 1:3].mean(1), layers[:, 6:8].mean(1)]))


def test_a_span_alone_names_the_word(processor):
    assert processor.query(context="Bank by the mouse", span=(12, 17)).word == "mouse"


def test_an_absent_target_warns_and_is_the_word_alone(processor):
    with pytest.warns(TargetNotFoundWarning, match="'bank' is not in its context"):
        absent = processor(word="bank", context="Nothing here.")
    assert_close(dict(absent), dict(processor(word="bank")))


def test_word_vectors_of_known_words_phrases_and_unknown_words(processor, table):
    bank, ice, cream = (table.values[table.words.index(word)] for word in ("bank", "ice", "cream"))
    embeds = processor(word=["Bank", "ice cream", "zyzzyva", "bank"], vector=[None, None, None, np.ones(8)])
    assert_close(embeds["word_embeds"], torch.stack([bank, (ice + cream) / 2, torch.zeros(8), torch.ones(8)]))


def test_a_matrix_is_a_batch_of_vectors(processor):
    vectors = torch.arange(24.0).view(3, 8) / 10
    assert_close(processor(vector=vectors)["word_embeds"], vectors)


def test_a_usage_label_marks_the_headword_and_special_tokens_in_text_stay_text(processor):
    labels = processor(word="mouse", usage="Two Mice </s> ran")["usage_labels"][0]
    assert processor.decode(labels) == "two<headword> mice </s> ran</s>"
    assert labels.eq(processor.tokenizer.eos_token_id).sum() == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"word": " "}, "word is empty"),
        ({"word": 3}, "not text"),
        ({"word": "a" * 201}, "limit of 200"),
        ({"word": "a", "context": "a \ud800"}, "not valid Unicode"),
        ({"word": "a", "context": "a b", "span": (2, 9)}, r"\(2, 9\) is out of range for a context of 3"),
        ({"word": "a", "context": "a b", "span": (2, 2)}, "out of range"),
        ({"word": "a", "context": "a b", "span": (1, 2)}, "blank"),
        ({"word": "a", "context": "a b", "span": (0.5, 2)}, "two whole numbers"),
        ({"vector": [1.0, 2.0]}, "Give 8 numbers"),
        ({"vector": [float("nan")] * 8}, "NaN"),
        ({"vector": "abc"}, "not a list of numbers"),
        ({"vector": [1.0] * 8, "context": "a b"}, "no target"),
        ({"word": ["a", "b"], "context": ["a"]}, "number of rows"),
        ({}, "nothing to process"),
    ],
)
def test_bad_input_gets_one_line_with_the_cause(processor, arguments, message):
    with pytest.raises(ValueError, match=message) as error:
        processor(**arguments)
    assert "\n" not in str(error.value)


def test_a_missing_encoder_is_named_and_a_bare_vector_does_without(processor, tmp_path):
    broken = SemGenProcessor(processor.tokenizer, processor.word_table, contextual_model=str(tmp_path / "a/b"))
    assert broken(vector=[1.0] * 8)["word_embeds"].shape == (1, 8)
    with pytest.raises(OSError, match=r"^Cannot load '.*a/b'.*$"):
        broken(word="bank")


def test_quantising_keeps_vectors_within_half_a_step(table):
    error = (table.quantized().rows() - table.values).abs().amax(1)
    assert (error <= table.values.abs().amax(1) / 253).all()
