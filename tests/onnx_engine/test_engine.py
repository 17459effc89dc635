"""The engine "onnx" beside PyTorch, on small models that are just large enough for it."""

import json
import os
import shutil
import threading
from pathlib import Path

import pytest
import torch
from conftest import ENTRIES, column, learn_by_heart
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, T5Config, T5ForConditionalGeneration, pipeline

from semgen_hf import SenseEncoderModel
from semgen_hf.inference.loading import load_generator
from semgen_hf.modeling.encoder_loading import load_encoder
from semgen_hf.onnx_engine.bert_engine import bert_engine
from semgen_hf.onnx_engine.graph import WEIGHTS_NAME, Graph
from semgen_hf.onnx_engine.llama_engine import EngineCache
from semgen_hf.onnx_engine.sessions import GRAPH_NAME, built, open_session
from semgen_hf.onnx_engine.t5_engine import T5Engine

QUERIES = [{"word": entry["word"], "context": entry["context"]} for entry in ENTRIES]
UNSEEN = """sprocket|The chain slipped off the rear sprocket.|a wheel whose teeth catch a chain
ghost|She ghosted him after their second date.|stop answering someone without saying why
patch|Install the patch before you restart the server.|a small update that mends a program
proof|Let the dough proof for an hour.|rise through the action of yeast
rake|The stage has a steep rake towards the stalls.|the slope of a theatre floor
spoiler|The review was full of spoilers.|a remark that gives away the plot of a story
crane|He craned to see over the crowd.|stretch the neck in order to see
tender|Three firms put in a tender for the bridge.|an offer to do work at a stated price"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/semgen-hf/entries"


@pytest.fixture(scope="module")
def llama(lm_recipe, make_backbone, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("llama"), json.loads(lm_recipe.read_text())
    backbone = make_backbone("llama", missing_tokens=1, head_dim=16)
    (folder / "recipe.yaml").write_text(json.dumps(settings | {"backbone_model": backbone}))
    return learn_by_heart(folder / "recipe.yaml", folder / "run", 120, saves=1)


def texts(results):
    return [[found["generated_text"] for found in row] for row in results]


def test_the_rotation_saves_a_product_from_a_huge_channel_and_no_row_depends_on_its_batch(tmp_path, monkeypatch):
    torch.manual_seed(0)
    x, weight = torch.randn(8, 192) * torch.logspace(-3, 3, 8)[:, None], torch.randn(50, 192)
    x[:, 5] = 300 * x.std(1)

    def error(folder):
        folder.mkdir()
        with (folder / WEIGHTS_NAME).open("wb") as weights:
            graph = Graph({"x": torch.float32}, weights)
            graph.save(folder / GRAPH_NAME, [graph.linear("x", weight)])
        [found], [alone] = (open_session(folder).run(None, {"x": rows.numpy()}) for rows in (x, x[:1]))
        assert (alone == found[:1]).all()
        return ((torch.from_numpy(found) - x @ weight.T).norm(dim=1) / (x @ weight.T).norm(dim=1)).mean()

    rotated = error(tmp_path / "rotated")
    monkeypatch.setattr("semgen_hf.onnx_engine.graph.BLOCK", 1)
    assert rotated < 0.02 < error(tmp_path / "plain")


@pytest.mark.slow
@pytest.mark.parametrize("task", ["definition", "usage"])
@pytest.mark.parametrize("settings", [{}, {"num_beams": 1}, {"num_beams": 3}, {"batch_size": 2}], ids=str)
def test_the_engine_writes_what_pytorch_writes(llama, task, settings):
    slow, fast = (pipeline(f"{task}-generation", model=llama, engine=engine) for engine in ("torch", "onnx"))
    assert fast.model.has_engine and not slow.model.has_engine
    found, expected = fast(QUERIES, **settings), slow(QUERIES, **settings)
    assert texts(found) == texts(expected)
    assert [row[0]["score"] for row in found] == pytest.approx([row[0]["score"] for row in expected], abs=0.1)


@pytest.mark.slow
def test_on_words_that_no_model_has_memorised_the_engine_gives_pytorchs_probabilities():
    words, contexts, definitions = zip(*(line.split("|") for line in UNSEEN.splitlines()), strict=True)
    fast, slow = (load_generator("base", engine=engine) for engine in ("onnx", "torch"))

    def log_probabilities(generator, contexts):
        inputs = generator.processor(word=list(words), context=list(contexts), definition=list(definitions))
        with torch.no_grad():
            return generator.model(**inputs).logits[inputs["labels"] >= 0].log_softmax(1)

    def divergence(found):
        return torch.nn.functional.kl_div(found, expected, reduction="batchmean", log_target=True)

    expected, found = log_probabilities(slow, contexts), log_probabilities(fast, contexts)
    assert expected.exp().amax(1).median() < 0.9, "The model must be unsure, or any engine would agree with it."
    assert (found.argmax(1) == expected.argmax(1)).float().mean() > 0.85
    # Leaving out the contexts is the control: it must show as a far larger difference.
    assert 0 < divergence(found) < 0.02 < divergence(log_probabilities(slow, words)) / 5


def test_it_scores_as_pytorch_does_and_continues_as_it_scores(llama):
    fast, slow = load_generator(llama, "definition"), AutoModel.from_pretrained(llama)
    long = " ".join(column("definition"))  # The cache must grow.
    inputs = fast.processor(word=column("word"), context=column("context"), definition=[long] * 6)
    scored = fast.model(**inputs)
    assert_close(scored.definition_nll, slow(**inputs).definition_nll, rtol=0.05, atol=0)

    labels = inputs.pop("labels")
    start = fast.model(**inputs, decoder_input_ids=torch.zeros(6, 1, dtype=torch.long), use_cache=True)
    rest = fast.model(**inputs, decoder_input_ids=labels[:, :-1], cache=start.cache)
    assert_close(torch.cat([start.logits, rest.logits], 1).softmax(2), scored.logits.softmax(2), rtol=0, atol=0.1)


def test_a_row_gets_the_very_same_logits_alone_as_in_a_batch(llama):
    torch.manual_seed(0)
    model, size = AutoModel.from_pretrained(llama), 300  # Shorter vectors take one kernel in any batch.
    model.config.embedding_size = size
    model.encoder.from_vector = torch.nn.Linear(size, model.encoder.from_vector.out_features)
    fast = pipeline("definition-generation", model=model, engine="onnx")
    inputs = fast.processor(word=column("word"), context=column("context"))
    inputs |= {"word_embeds": torch.randn(len(ENTRIES), size), "decoder_input_ids": torch.ones(len(ENTRIES), 1).long()}

    def logits(rows):
        return fast.model(**{name: values[rows] for name, values in inputs.items()}).logits

    assert torch.equal(torch.cat([logits([row]) for row in range(len(ENTRIES))]), logits(slice(None)))


@pytest.mark.slow
def test_the_default_model_gives_a_row_the_same_result_alone_as_in_a_batch():
    rows = [dict(zip(("word", "context"), line.split("|"), strict=False)) for line in UNSEEN.splitlines()]
    define = load_generator("base")
    for [together], [[alone]] in zip(define(rows), (define([row]) for row in rows), strict=True):
        assert together == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize("device", ["cpu", "cpu:0", -1, torch.device("cpu", 0)])
def test_every_name_of_the_cpu_gets_the_engine(llama, device):
    assert load_generator(llama, "definition", device).decoding_settings()["engine"] == "onnx"


def test_the_commands_take_the_engine_unless_told_otherwise(llama, semgen, cache):
    status, output, _ = semgen("define", "mouse", "Two mice ate the cheese.", "--model", llama, "--engine", "torch")
    assert (status, output) == (0, "a small furry animal\n") and not list(cache.glob("onnx-*"))
    assert semgen("define", "mouse", "Two mice ate the cheese.", "--model", llama)[1] == output
    [graph] = cache.glob(f"onnx-*/{GRAPH_NAME}")
    for file in (graph, graph.with_name("weights.bin")):
        whole, stat = file.read_bytes(), file.stat()
        file.write_bytes(whole[: len(whole) // 9] + bytes(len(whole) - len(whole) // 9))
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))  # A failing disk changes neither size nor time.
        assert semgen("define", "mouse", "Two mice ate the cheese.", "--model", llama)[:2] == (0, output)
        assert file.read_bytes() == whole


def test_a_changed_adapter_gets_a_graph_of_its_own(llama):
    model = AutoModel.from_pretrained(llama)
    before = pipeline("definition-generation", model=model, engine="onnx", num_beams=1)(QUERIES)
    for name, weight in model.named_parameters():
        weight.data *= "lora_B" not in name
    assert texts(pipeline("definition-generation", model=model, engine="onnx", num_beams=1)(QUERIES)) != texts(before)


def test_what_the_engine_cannot_do_is_named(llama, trained_lm, tmp_path):
    fast = pipeline("definition-generation", model=llama, engine="onnx")
    with pytest.raises(ValueError, match="cannot be saved"):
        fast.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="no hidden states"):
        fast("bank", output_hidden_states=True)
    with pytest.raises(ValueError, match="float32 on a CPU"):
        pipeline("definition-generation", model=llama, engine="onnx", dtype="bfloat16")
    with pytest.raises(ValueError, match="no engine 'fast'"):
        pipeline("definition-generation", model=llama, engine="fast")
    with pytest.warns(UserWarning, match="stays in PyTorch"):
        assert pipeline("definition-generation", model=trained_lm, engine="onnx")("bank")


@pytest.mark.parametrize("has_sides", [False, True])
def test_an_encoder_gives_nearly_the_same_embeddings(encoder, tmp_path, has_sides, cache):
    folder, sizes = shutil.copytree(encoder, tmp_path / "bert"), {"hidden_size": 128, "intermediate_size": 192}
    torch.manual_seed(0)
    BertModel(BertConfig.from_pretrained(encoder, initializer_range=0.1, **sizes)).save_pretrained(folder)
    if has_sides:
        model = SenseEncoderModel.from_encoder(folder := str(folder))
        for name, weight in model.named_parameters():
            weight.data += 0.05 * torch.randn_like(weight) * (".up." in name)
        model.save_pretrained(folder := tmp_path / "senses")
        AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    slow, fast, contexts = load_encoder(str(folder)), load_encoder(str(folder)), column("context")
    fast.use_engine(bert_engine)
    for embed in (lambda loaded: loaded(contexts, [(0, 2)] * 6), lambda loaded: loaded.sentences(contexts)):
        assert 0 < (embed(fast) - embed(slow)).norm() / embed(slow).norm() < 0.06
    assert len(list(cache.glob(f"*/{GRAPH_NAME}"))) == 1 + has_sides


@pytest.mark.parametrize("is_scaled", [False, True])
def test_a_t5_gives_nearly_pytorchs_states_and_first_logits_whatever_the_padding(is_scaled):
    torch.manual_seed(0)
    sizes = {"d_model": 128, "d_kv": 32, "num_heads": 3, "d_ff": 192, "num_layers": 2, "vocab_size": 50}
    model = T5ForConditionalGeneration(T5Config(**sizes, feed_forward_proj="gated-gelu", tie_word_embeddings=is_scaled))
    for name, weight in model.eval().requires_grad_(False).named_parameters():
        if ".q." in name or "attention_bias" in name:  # At the start of training, attention is nearly even.
            weight.mul_(20 if "bias" in name else 2)
    ids, start = torch.randint(50, (3, 9)), torch.zeros(3, 1, dtype=torch.long)
    mask = (torch.arange(9) < torch.tensor([[9], [4], [6]])).long()
    engine = T5Engine(model, 1, "tiny")
    exact, rounded = (run(ids, mask, decoder_input_ids=start) for run in (model, engine))
    for name, real in (("logits", ...), ("encoder_last_hidden_state", mask.bool())):
        assert (rounded[name] - exact[name])[real].norm() < 0.08 * exact[name][real].norm()
    assert_close(engine(ids[1:2, :4], mask[1:2, :4], start[:1]).logits, rounded.logits[1:2], atol=1e-3, rtol=0)


def test_the_cache_gives_each_row_its_source_even_where_that_is_overwritten():
    store, rows = torch.arange(3.0).view(1, 3, 1, 1, 1).repeat(2, 1, 2, 4, 2), torch.tensor([1, 0, 0, 2, 1])
    cache = EngineCache(store, torch.tensor([2, 4, 3]))
    cache.select(rows)
    assert cache.lengths.tolist() == [4, 2, 2, 3, 4]
    assert all(cache.store[:, place, :, : cache.lengths[place]].eq(row).all() for place, row in enumerate(rows))


def test_a_build_that_dies_leaves_nothing_that_is_used():
    def dies(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        built("model", dies)
    folder = built("model", lambda folder: (folder / "whole").touch())
    assert [file.name for file in folder.glob("[!.]*")] == ["whole"] and not list(folder.parent.glob("*.partial"))


def test_of_two_that_start_together_one_builds_and_both_get_the_whole():
    builds, results, second = [], [], threading.Thread(target=lambda: results.append(built("model", build)))

    def build(folder):
        builds.append(folder)
        second.start()
        second.join(0.2)  # It waits for the lock.
        (folder / "whole").touch()

    results.append(built("model", build))
    second.join()
    assert len(builds) == 1 and [Path(folder, "whole").exists() for folder in results] == [True, True]
