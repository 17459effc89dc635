import re

import pytest
import torch
from conftest import INFLECTIONS, column
from torch.nn.utils.rnn import pack_padded_sequence
from torch.testing import assert_close
from transformers import AutoModel, AutoProcessor, EncoderNoRepeatNGramLogitsProcessor, GenerationConfig

from semgen_hf import SemGenConfig, SemGenProcessor
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.modeling_semgen import SemGenContextEncoder, run_gru
from semgen_hf.training.vocabulary import train_tokenizer

STRATEGIES = {
    "greedy": {},
    "beams": {"num_beams": 3, "num_return_sequences": 2},
    "sampling": {"do_sample": True, "top_k": 0, "num_return_sequences": 3},
    "cold sampling": {"do_sample": True, "top_k": 0, "temperature": 0.05},
    "beam sampling": {"do_sample": True, "num_beams": 2},
}
CASES = [("definition", "definition"), ("usage", "usage")]
CASES += [(variant, task) for variant in ("parallel", "hir_du", "hir_ud") for task in ("definition", "usage")]
FORMS = {
    "mouse": "mouse|mice",
    "go": "|".join(["go", *INFLECTIONS["go"]]),
    "ice cream": "ice creams?",
    "Zyzzyva": "zyzzyva",
    "café": "café",
    "bye bye bye": "bye bye bye",
}


def generate(model, inputs, **settings):
    torch.manual_seed(0)
    return model.generate(**inputs, **{"max_new_tokens": 8} | settings)


@pytest.mark.parametrize("strategy", ["greedy", "beams", "sampling"])
@pytest.mark.parametrize(("variant", "task"), CASES)
def test_cached_equals_uncached(make_model, inputs, variant, task, strategy):
    model = make_model(variant=variant)
    settings = STRATEGIES[strategy] | {"task": task, "constrain": False}
    cached = generate(model, inputs, **settings)
    assert len(cached) == len(inputs["input_ids"]) * settings.get("num_return_sequences", 1)
    assert len(cached.unique(dim=0)) > 1
    assert_close(cached, generate(model, inputs, use_cache=False, **settings))


def test_greedy_follows_the_teacher_forced_logits(make_model, inputs):
    model = make_model(variant="hir_du")
    tokens = generate(model, inputs, task="usage", constrain=False)
    assert_close(model(**inputs, usage_labels=tokens[:, 1:]).logits.argmax(2), tokens[:, 1:])


def test_each_step_reads_one_token_and_the_encoder_runs_once(make_model, inputs):
    model, steps, encodings = make_model(), [], []
    model.decoders["definition"].gru.register_forward_hook(lambda _, args, out: steps.append(len(args[0].data)))
    model.encoder.register_forward_hook(lambda *_: encodings.append(1))
    generate(model, inputs, num_beams=2, min_new_tokens=8)
    assert steps == [2 * len(inputs["input_ids"])] * 8
    assert encodings == [1]


def test_finished_rows_are_not_decoded_further(trained):
    model, processor, rows = AutoModel.from_pretrained(trained), AutoProcessor.from_pretrained(trained), []
    model.decoders["definition"].gru.register_forward_hook(lambda _, args, out: rows.append(len(args[0].data)))
    tokens = model.generate(**processor(word=column("word"), context=column("context")))
    assert processor.batch_decode(tokens, skip_special_tokens=True) == column("definition")
    assert rows == tokens[:, 1:].ne(model.config.pad_token_id).sum(0).tolist() and rows[-1] < rows[0]


def test_the_training_gru_is_torchs():
    torch.manual_seed(0)
    gru, x, state = torch.nn.GRU(3, 4, 2), torch.randn(5, 6, 3, requires_grad=True), torch.randn(2, 5, 4)
    results = []
    for training in (True, False):
        packed = pack_padded_sequence(x, [2, 6, 1, 6, 3], batch_first=True, enforce_sorted=False)
        [*_, outputs], last = run_gru(gru.train(training), packed, state)
        results.append((outputs, last, torch.autograd.grad(outputs.square().sum(), [x, *gru.parameters()])))
    assert_close(*results)


def test_the_context_encoder_trains_as_torchs_gru():
    torch.manual_seed(0)
    encoder = SemGenContextEncoder(SemGenConfig(embedding_size=3, context_hidden_size=4))
    x, mask = torch.randn(5, 7, 3, requires_grad=True), torch.arange(7) < torch.tensor([[2], [6], [0], [6], [1]])
    results = []
    for training in (True, False):
        states, pooled = encoder.train(training)(x, mask)
        loss = states.square().sum() + pooled.sum()
        results.append((states, pooled, torch.autograd.grad(loss, [x, *encoder.parameters()])))
    assert_close(*results)


@pytest.mark.parametrize("eos_bias", [0.0, 30.0], ids=["never stops", "stops at once"])
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("marker", ["before_word", "none"])
def test_every_usage_has_its_own_headword_as_a_whole_word(make_model, processor, marker, strategy, eos_bias):
    model = make_model(variant="usage", headword_marker=marker)
    model.decoders["usage"].head.bias.data[model.config.eos_token_id] += eos_bias
    inputs = processor(word=list(FORMS))

    def hits(**more):
        tokens = generate(model, inputs, max_new_tokens=16, no_repeat_ngram_size=2, **STRATEGIES[strategy], **more)
        texts = processor.batch_decode(tokens, skip_special_tokens=True)
        patterns = [pattern for pattern in FORMS.values() for _ in range(len(texts) // len(FORMS))]
        return [bool(re.search(rf"\b({pattern})\b", text)) for pattern, text in zip(patterns, texts, strict=True)]

    assert all(hits())
    assert not all(hits(constrain=False))


@pytest.mark.parametrize(
    "limit", [{}, {"max_length": 9}, {"generation_config": GenerationConfig(max_new_tokens=9)}], ids=str
)
@pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
def test_the_headword_fits_however_the_length_is_limited(make_model, processor, limit):
    tokens = make_model(variant="usage").generate(**processor(word="zyzzy"), **limit)
    assert "zyzzy" in processor.decode(tokens[0], skip_special_tokens=True)


@pytest.mark.parametrize("form", ["go", "went"])
def test_the_model_chooses_the_inflection(make_model, processor, form):
    model = make_model(variant="usage")
    bias = model.decoders["usage"].head.bias.data
    bias[model.config.eos_token_id] += 60
    bias[processor.tokenizer(form)["input_ids"]] += 30
    assert processor.decode(generate(model, processor(word="go"))[0], skip_special_tokens=True) == form


def test_a_definition_avoids_its_own_headword_only(make_model, processor):
    model = make_model()
    model.decoders["definition"].head.bias.data[processor.tokenizer("bank")["input_ids"]] += 30
    inputs = processor(word=["bank", "mouse", None], vector=[None, None, [1.0] * 8])

    def has_bank(**settings):
        return ["bank" in text for text in processor.batch_decode(generate(model, inputs, num_beams=2, **settings))]

    assert has_bank() == [False, True, True]
    assert has_bank(constrain=False) == [True, True, True]


def test_the_rule_on_repeats_also_stops_stutters(make_model, inputs):
    model = make_model()
    model.decoders["definition"].head.bias.data[[50, 60]] += 30

    def stutters(**settings):
        tokens = generate(model, inputs, **settings)
        return any(tokens[:, gap:].eq(tokens[:, :-gap]).any() for gap in (1, 2))

    assert stutters() and not stutters(no_repeat_ngram_size=3)


def test_a_usage_does_not_get_its_headword_unmarked_and_then_again(make_model, processor):
    model = make_model(variant="usage")
    bias = model.decoders["usage"].head.bias.data
    bias[processor.tokenizer("bank")["input_ids"]] += 30
    assert processor.decode(generate(model, processor(word="bank"))[0]).startswith("<s><headword> bank")


def test_a_bare_vector_has_no_constraint(make_model, processor):
    model, inputs = make_model(variant="usage"), processor(vector=[0.3] * 8)
    assert_close(generate(model, inputs), generate(model, inputs, constrain=False))


def test_too_little_room_for_the_headword_is_an_error(make_model, processor):
    with pytest.raises(ValueError, match=r"may have 3.*raise max_new_tokens"):
        generate(make_model(variant="usage"), processor(word="zyzzyva"), max_new_tokens=3)


def test_a_word_level_vocabulary_says_when_it_cannot_write_the_word(table):
    processor = SemGenProcessor(train_tokenizer(["a bank"], 20, "word"), table)
    with pytest.warns(UserWarning, match="cannot write 'mouse'"):
        ids = processor(word=["bank", "mouse"])["headword_ids"]
    assert ids.ge(0).sum((1, 2)).tolist() == [1, 0]


def test_a_task_that_the_model_lacks_is_an_error(make_model, inputs):
    with pytest.raises(ValueError, match="no 'usage' task"):
        generate(make_model(), inputs, task="usage")


@pytest.mark.parametrize("variant", ["definition", "hir_ud"])
def test_bfloat16_generates_and_autocast_trains(make_model, inputs, batch, variant):
    assert generate(make_model(variant=variant).bfloat16(), inputs, num_beams=2).shape[0] == 6
    model, given = make_model(variant=variant).train(), dict(inputs, labels=batch["labels"])
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(**given).loss
    loss.backward()
    assert_close(loss, model(**given).loss, rtol=0.05, atol=0)


@pytest.mark.parametrize("rule", [{"encoder_no_repeat_ngram_size": 1}, {"encoder_repetition_penalty": 50.0}], ids=str)
def test_the_rules_on_the_context_do_not_read_its_padding(trained_lm, rule):
    """This model pads with its end token, so a padded row could not end, or would at once."""
    model, processor = AutoModel.from_pretrained(trained_lm), AutoProcessor.from_pretrained(trained_lm)

    def first_text(**rows):
        tokens = model.generate(**processor(**rows), task="usage", constrain=False, max_new_tokens=30, **rule)
        return processor.decode(tokens[0], skip_special_tokens=True)

    assert first_text(word="go") == first_text(word=["go", "bank"], context=[None, "We fished from the bank."])


@pytest.mark.parametrize("settings", [{}, {"num_beams": 3}], ids=str)
def test_a_row_without_padding_keeps_clear_of_its_context_as_in_stock_generation(make_model, processor, settings):
    model, inputs = make_model(), processor(word="bank", context="the bank of a river")
    model.decoders["definition"].head.bias.data[inputs["input_ids"][0]] += 30
    stock = EncoderNoRepeatNGramLogitsProcessor(2, inputs["input_ids"])
    ours = generate(model, inputs, encoder_no_repeat_ngram_size=2, **settings)
    assert_close(ours, generate(model, inputs, logits_processor=[stock], **settings))
    assert not generate(model, inputs, encoder_no_repeat_ngram_size=1).equal(generate(model, inputs))


@pytest.mark.parametrize(
    ("before", "word", "expected"),
    [
        ("a", "ugly dog", "an ugly dog"),
        ("we saw an", "bank", "we saw a bank"),
        ("it took a", "hour", "it took an hour"),
        ("an", "university", "a university"),
        ("a", "unimportant one", "an unimportant one"),
        ("an", "european", "a european"),
        ("a", "éclair", "an éclair"),
        ("plan a", "applies", "plan a applies"),
        ("plan a applies to the", "owl", "plan a applies to the owl"),
        ("a banana", "eater", "a banana eater"),
    ],
)
def test_the_article_before_the_headword_suits_it(processor, table, before, word, expected):
    inflecting = SemGenProcessor(processor.tokenizer, table, Inflections({"apply": ["applies"]}))
    start, rest = inflecting.tokenize([before, word])
    ids = [1, *start, inflecting.tokenizer.convert_tokens_to_ids("<headword>"), *rest, 2]
    assert inflecting.batch_decode(torch.tensor([ids]), skip_special_tokens=True) == [expected]


def test_a_capital_a_is_an_article_only_where_it_opens_a_sentence():
    texts = ["A", "Look. A", "Vitamin A"]
    assert [Inflections().with_article_for(" owl", text) for text in texts] == ["An", "Look. An", "Vitamin A"]
