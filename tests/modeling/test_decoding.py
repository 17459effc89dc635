"""Our own decoding loop must write what `generate()` writes."""

import pytest
from conftest import ENTRIES
from transformers import AutoModel, AutoProcessor

from semgen_hf.modeling.decoding import is_plain
from semgen_hf.modeling.generation import settings_in_effect
from semgen_hf.modeling.search import Search, search_plainly

RULES = {"max_new_tokens": 24, "no_repeat_ngram_size": 2}
SETTINGS = [
    (RULES, 3),
    ({"max_new_tokens": 14, "no_repeat_ngram_size": 0, "constrain": False}, 0),
    (RULES | {"min_new_tokens": 9, "no_repeat_ngram_size": 3, "encoder_no_repeat_ngram_size": 1}, 1),
    (RULES | {"num_beams": 3, "num_return_sequences": 3, "early_stopping": True}, 2),
    (RULES | {"num_beams": 2, "num_return_sequences": 2, "length_penalty": 1.5, "max_new_tokens": 14}, 0),
]


@pytest.fixture(scope="module", params=["trained", "trained_lm", "hir_ud"])
def parts(request, make_model, processor):
    if request.param == "hir_ud":
        return make_model(variant="hir_ud"), processor
    folder = request.getfixturevalue(request.param)
    return AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)


def searches(parts, task, size):
    model, processor = parts
    queries = [processor.query(entry["word"], entry["context"]) for entry in ENTRIES] + [processor.query("owl")]
    return [Search(model, processor, queries[i : i + size], task=task) for i in range(0, len(queries), size)]


@pytest.mark.parametrize("task", ["definition", "usage"])
@pytest.mark.parametrize(("settings", "guesses"), SETTINGS, ids=str)
def test_the_texts_and_their_likelihoods_are_those_of_generate(parts, task, settings, guesses):
    expected = [found for pool in searches(parts, task, 7)[0].with_guesses(guesses, **settings) for found in pool]
    chosen = settings_in_effect(parts[0], settings)
    assert is_plain(parts[0], chosen)
    batches = search_plainly(searches(parts, task, 2), guesses, chosen)
    found = [one for pools in batches for pool in pools for one in pool]
    assert [(one.text, one.is_whole) for one in found] == [(one.text, one.is_whole) for one in expected]
    assert [one.score for one in found] == pytest.approx([one.score for one in expected], abs=1e-4)


def test_new_rows_take_the_place_of_finished_ones(trained, monkeypatch):
    model, sizes = AutoModel.from_pretrained(trained), []
    model.register_forward_hook(lambda _, inputs, output: sizes.append(len(output.logits)))
    batches = searches((model, AutoProcessor.from_pretrained(trained)), "definition", 2)
    search_plainly(batches, 2, RULES)
    steps, tokens = len(sizes), sum(sizes)
    sizes.clear()
    monkeypatch.setattr("semgen_hf.modeling.modeling_semgen.SemGenCache.can_grow", False)
    search_plainly(batches, 2, RULES)
    assert steps < len(sizes) and tokens == sum(sizes)


def test_texts_that_begin_alike_are_read_once(trained):
    model, sizes = AutoModel.from_pretrained(trained), []
    model.register_forward_hook(lambda _, inputs, output: sizes.append(len(output.logits)))
    batches = searches((model, AutoProcessor.from_pretrained(trained)), "definition", 7)
    search_plainly(batches, 0, RULES)
    greedy = sum(sizes)
    search_plainly(batches, 8, RULES)
    assert sum(sizes) - greedy < 5 * greedy  # It has learned its rows by heart, so most guesses agree.


@pytest.mark.parametrize(
    "other",
    [{"early_stopping": "never"}, {"do_sample": True}, {"repetition_penalty": 2}, {"eos_token_id": [2, 5]}, {"bad": 1}],
)
def test_any_other_setting_goes_to_generate(make_model, other):
    assert is_plain(make_model(), RULES) and not is_plain(make_model(), RULES | other)
