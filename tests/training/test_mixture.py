import copy
import json
from collections import Counter
from dataclasses import replace

import pytest
import torch
from conftest import SIZE, write_jsonl
from torch.testing import assert_close

from semgen_hf import DWEConfig, DWEModel
from semgen_hf.data import Entry
from semgen_hf.training import build_dataset
from semgen_hf.training.arguments import RecipeArguments
from semgen_hf.training.collator import DataCollatorForSemGen
from semgen_hf.training.corpus import load_corpus, mix, with_usage_share

AREAS = ["animal", "adjective", "unseen"]
FILES = ["noun.animal", "adj.all", "adj.pert", "verb.motion", "noun.food", "noun.act"]
WORDS = [Entry(f"w{i}", None, f"d{i}", "u", source="wordnet", lexicographer_file=file) for i, file in enumerate(FILES)]
HOPPERS = ["a full hopper", "we poured the grain into the hopper"]
SENTENCES = [Entry("w", f"w {i}", f"d{min(i, 2)}", source="semcor") for i in range(30)]


def test_a_kind_gives_its_count_and_repeats_no_definition_before_it_must():
    mixed = mix(WORDS + SENTENCES, {"semcor": 3}, AREAS)
    assert mixed[:6] == WORDS and sorted(entry.definition for entry in mixed[6:]) == ["d0", "d1", "d2"]


def test_a_view_is_of_its_senses_area_and_the_areas_share_the_views():
    views = mix(WORDS, {"wordnet_words": 0, "areas": 6}, AREAS)
    assert [view.area for view in sorted(views, key=lambda view: view.word)] == [
        *("animal", "adjective", "adjective"),
        *["unseen"] * 3,
    ]
    assert Counter(view.area for view in mix(WORDS, {"wordnet_words": 0, "areas": 3}, AREAS)) == Counter(AREAS)


def test_a_bad_mixture_is_named():
    with pytest.raises(ValueError, match="has no 'oxford'"):
        mix(WORDS, {"oxford": 1}, AREAS)
    with pytest.raises(ValueError, match="need a DWE layer"):
        mix(WORDS, {"areas": 1}, [])


def test_a_usage_stays_where_it_is_the_only_label():
    only = Entry("w", usage="u")
    assert [entry.usage for entry in with_usage_share([*WORDS[:2], only], 0.0)] == [None, None, "u"]


def test_a_view_shows_the_model_one_area_of_the_vector_and_no_text(make_model, processor, table, tmp_path):
    model, layer = make_model(), DWEModel(DWEConfig(attributes=["animal"], hidden_size=SIZE)).layer()
    model.set_dwe(layer)
    entries = [Entry("mouse", None, "a rodent", area=area) for area in ("animal", None)]
    batch = DataCollatorForSemGen(processor, model)(list(build_dataset(entries, processor, tmp_path)))

    for name in ("attention_mask", "char_ids", "contextual_embeds"):
        assert batch[name].flatten(1).any(1).tolist() == [False, True]
    seen, whole = layer(batch["word_embeds"][0]), layer(table.vector("mouse"))
    assert_close(seen[layer.areas["unseen"]], torch.zeros(len(layer.areas["unseen"])))
    assert torch.cosine_similarity(seen[layer.areas["animal"]], whole[layer.areas["animal"]], 0) > 0.9999


@pytest.mark.slow
def test_a_recipe_trains_on_area_views(semgen, recipe, tmp_path):
    DWEModel(DWEConfig(attributes=["animal"], hidden_size=SIZE)).save_pretrained(tmp_path / "dwe")
    data = ["--train_file", "", "--mixture", "{wordnet: 2, areas: 4}", "--dwe_model", tmp_path / "dwe"]
    status, output, error = semgen("train", recipe, "--output_dir", tmp_path / "run", *data)
    assert status == 0, error
    assert json.loads(output)["eval_perplexity"] > 1


def test_a_given_sense_has_its_definition_for_a_context_and_a_whole_sentence_to_write():
    sentence = "She works in a bank in town."
    rows = [Entry("bank", text, "a firm", source="wordnet") for text in ("a bank in the middle of town", sentence)]
    assert mix(rows, {"wordnet": 0, "given_senses": 5}, []) == [Entry("bank", "bank: a firm", usage=sentence)]


def test_only_the_contextual_encoder_reads_a_hint(processor, tmp_path):
    word = Entry("bank", None, "the side of a river", "A bank.", source="wordnet")
    alone, hinted = build_dataset(mix([word], {"hinted": 5}, []), processor, tmp_path)
    assert (hinted["context"], hinted["definition"], hinted["usage"]) == ("bank", word.definition, "")
    for row, text in ((alone, "bank"), (hinted, "bank: the side of a river")):
        expected = processor.contextual_encoder([text], [(0, 4)])[0].half()
        assert_close(torch.tensor(row["contextual_embeds"]), expected)


def test_an_engines_embeddings_are_cached_apart(processor, tmp_path):
    entries, changed = [Entry("bank", "The bank shut.", "a firm")], copy.deepcopy(processor)

    def negating_engine(model, identity):
        return lambda inputs, **_: [-layer for layer in model(**inputs, output_hidden_states=True).hidden_states]

    changed.contextual_encoder.use_engine(negating_engine)
    plain, other = (
        build_dataset(entries, variant, tmp_path)[0]["contextual_embeds"] for variant in (processor, changed)
    )
    assert (plain != other).any()


def test_a_recipe_may_ask_for_sentences_and_no_circular_definitions(wordnet_folder, table, tmp_path):
    examples = {"One who hops.": ["a hopper"], "A bin.": HOPPERS}
    senses = [{"glosses": [gloss], "examples": [{"text": text} for text in texts]} for gloss, texts in examples.items()]
    wiktionary = write_jsonl(tmp_path / "w.jsonl", [{"word": "hopper", "senses": senses}])
    args = RecipeArguments(wordnet=wordnet_folder, wiktionary=wiktionary)

    def rows(**settings):
        train, _ = load_corpus(replace(args, **settings), table, ["definition", "usage"])
        return {(entry.definition, entry.usage) for entry in train if entry.word == "hopper"}

    assert rows() == {("one who hops", None), *(("a bin", text) for text in HOPPERS)}
    assert rows(sentence_usages=True, skip_circular=True) == {
        ("a bin", "We poured the grain into the hopper."),
        ("a bin", None),
    }
