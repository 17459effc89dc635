"""A causal model's readings of its own states, through the command and the Python class."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoModel

import semgen_hf
from semgen_hf.data.attributes import LabelledWords
from semgen_hf.data.vectors.matrices import read_matrix
from semgen_hf.explaining.language_model import LanguageModel
from semgen_hf.explaining.state_loading import _reads_itself_better
from semgen_hf.explaining.state_reader import MIN_SUPPORT, LayerScale
from semgen_hf.training.state_dwe import fit_in_components

RIVER, MONEY = "We fished from the bank.", "She works in a bank."
SIZE = 32


@pytest.fixture(scope="module")
def folder(make_backbone):
    return make_backbone("llama", num_hidden_layers=6)


@pytest.fixture(scope="module")
def explainer(folder):
    return semgen_hf.Explainer(from_model=folder)


@pytest.fixture
def explain(semgen, folder):
    return lambda *words: semgen("explain", *words, "--from-model", folder)


@pytest.fixture
def directions():
    return torch.randn(5, SIZE, generator=torch.Generator().manual_seed(0))


def test_the_model_writes_from_the_state_alone_and_no_generator_is_loaded(explainer, monkeypatch):
    model, prompts = explainer.of_states.reader.model, []
    generate = model.model.generate
    monkeypatch.setattr(
        model.model, "generate", lambda **given: prompts.append(given["input_ids"]) or generate(**given)
    )
    results = [explainer("bank", context=context) for context in (RIVER, MONEY)]
    assert torch.equal(prompts[0], prompts[2]) and "bank" not in model.tokenizer.decode(prompts[0][0])
    assert results[0]["definition"] != results[1]["definition"] and results[0]["usage"] and results[0]["layer"] == 2
    assert explainer.of_vectors.cache_info().misses == 0


def test_a_state_reads_as_its_word_does_at_any_length(explainer):
    expected = explainer("bank", context=RIVER, layer=3)
    for length in (1e-20, 1, 1e20):
        result = explainer(explainer.state("bank", RIVER, 3) * length, layer=3)
        assert result["definition"] == expected["definition"]
        assert result["support"] == pytest.approx(expected["support"], abs=1e-3)


def test_support_ignores_what_all_states_share():
    scale = LayerScale(torch.tensor([9.0, 0, 0]), torch.ones(3), torch.tensor(1.0))
    state = torch.tensor([9.0, 1, 0])
    assert scale.support(state, torch.tensor([5.0, 2, 0])) == pytest.approx(1)
    assert scale.support(state, torch.tensor([9.0, 0, 1])) == scale.support(scale.centre, state) == 0


def test_the_difference_of_two_states_is_read_unless_they_are_the_same(explain, explainer):
    status, output, _ = explain("bank", "--context", RIVER, "--minus-context", MONEY, "--json")
    expected = explainer(explainer.state("bank", RIVER) - explainer.state("bank", MONEY))
    assert status == 0 and json.loads(output)["definition"] == expected["definition"]
    status, _, errors = explain("bank", "--context", "The bank lent it.", "--minus-context", "The bank was steep.")
    assert status == 2 and "sees only the text before" in errors


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["owl", "--context", RIVER], "not in its context"),
        (["bank", "--layer", "7"], "from 0 to 6"),
        (["bank", "--drop", "animal"], "no areas yet"),
        (["[1, 2, 3]"], "Give 32 numbers"),
        ([str([0] * SIZE)], "no direction"),
        ([str([1] * SIZE), "--context", RIVER], "Leave the context out"),
        (["bank", "--row", "1"], "Add --vector"),
        (["bank", "--input", "rows.csv"], "Leave out WORD"),
        (["--context", "word " * 41], "1 to 40 words"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_remedy(explain, words, message):
    status, output, errors = explain(*words)
    assert (status, output) == (2, "") and message in errors


def test_each_model_gets_the_better_way():
    gpt2 = {"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"], "n_embd": 768}
    assert not _reads_itself_better(gpt2) and _reads_itself_better(gpt2 | {"n_embd": 1600})
    assert not _reads_itself_better({"model_type": "bert", "architectures": ["BertForMaskedLM"]})


def test_a_decoder_is_found_among_an_autoencoders_tensors_however_it_was_saved(directions, tmp_path):
    others = {"W_enc": -directions.T.contiguous(), "b_dec": torch.ones(SIZE)}
    save_file({"W_dec": directions, **others}, tmp_path / "rows.safetensors")
    save_file({"decoder.weight": directions.T.contiguous().bfloat16(), **others}, tmp_path / "columns.safetensors")
    np.savez(tmp_path / "params.npz", W_dec=directions, **others)
    np.save(tmp_path / "one.npy", directions.double()[None])
    for file in tmp_path.iterdir():
        assert torch.allclose(read_matrix(file, SIZE).float(), directions, atol=0.02), file
    assert torch.equal(read_matrix(tmp_path / "params.npz", SIZE, "W_enc"), -directions)


def test_a_file_without_one_clear_matrix_is_refused(directions, tmp_path):
    save_file({"layer_1": directions, "layer_2": -directions}, file := tmp_path / "two.safetensors")
    (tmp_path / "cut.safetensors").write_bytes(file.read_bytes()[:-9])
    np.save(tmp_path / "objects.npy", np.array([{}]))
    for arguments, message in [
        ((file, SIZE), r"layer_1 \(5, 32\).*Name one"),
        ((file, SIZE, "layer_3"), "no tensor 'layer_3'"),
        ((file, 8), "no vectors of 8"),
        ((tmp_path / "cut.safetensors", SIZE), "Save it again"),
        ((tmp_path / "objects.npy", SIZE), "Save it again"),
        ((tmp_path / "steering.pt", SIZE), "pickle"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_matrix(*arguments)


def test_all_the_rows_of_a_matrix_are_read_as_each_is_alone_and_a_dead_one_fails_alone(explain, directions, tmp_path):
    directions[3] = 0
    save_file({"W_dec": directions}, file := tmp_path / "sae.safetensors")
    status, output, _ = explain("--input", file)
    rows = list(map(json.loads, output.splitlines()))
    assert status == 1 and [row["row"] for row in rows if "error" in row] == [3] and len(rows) == 5
    assert list(rows[4]) == ["row", "definition", "support", "layer"]
    assert rows[4]["definition"] == json.loads(explain("--vector", file, "--row", 4, "--json")[1])["definition"]
    assert "Choose one with --row" in explain("--vector", file)[2]


def test_a_table_keeps_its_columns_and_an_interrupted_run_goes_on(explain, explainer, tmp_path, monkeypatch):
    table, output, read = tmp_path / "rows.csv", tmp_path / "out.jsonl", []
    table.write_text("word,context,definition\n" + f"bank,{RIVER},mine\n" * 4 + f"bank,{MONEY},\nowl,{MONEY},\n")
    word_states = LanguageModel.word_states

    def counted(self, queries, layers):
        read.append(len(queries))
        if len(read) == 2:
            raise KeyboardInterrupt
        return word_states(self, queries, layers)

    expected = explainer("bank", context=MONEY)
    monkeypatch.setattr(LanguageModel, "word_states", counted)
    assert [explain("--input", table, "--output", output, "--usages")[0] for _ in range(2)] == [130, 1]
    rows = list(map(json.loads, output.read_text().splitlines()))
    assert read == [4, 1, 1] and rows[0]["input_definition"] == "mine" and "not in its context" in rows[5]["error"]
    assert (rows[4]["definition"], rows[4]["usage"]) == (expected["definition"], expected["usage"])


def test_a_sentence_gives_a_grid_of_words_by_layers_in_which_text_stays_text(explain, explainer, tmp_path):
    page, sentence = tmp_path / "grid.html", "The bank & the bank <script"
    status, output, _ = explain("--context", sentence, "--layer", "all", "--html", page, "--json")
    cells, html = json.loads(output), page.read_text()
    assert status == 0 and len(cells) == html.count("<td") == 5 * 7 and "<script" not in html
    assert [cell["nearness"] for cell in cells[6::7]] == pytest.approx([1] * 5, abs=1e-3)
    assert cells[7 + 4]["definition"] == explainer("bank", context=sentence, layer=4)["definition"]
    assert html.count('"unsupported"') == sum(cell["support"] < MIN_SUPPORT for cell in cells)


def test_areas_that_are_fitted_among_the_components_serve_the_whole_state(monkeypatch, tmp_path):
    monkeypatch.setattr("semgen_hf.training.state_dwe.UNSEEN_COMPONENTS", 4)
    torch.manual_seed(0)
    labels = (torch.rand(600, 2) < 0.3).float()
    states = torch.randn(600, 40) + labels @ torch.randn(2, 40) + 20 * torch.randn(40)
    config = semgen_hf.DWEConfig(attributes=["a", "b"], hidden_size=40, unseen_size=32)
    words = LabelledWords(["a", "b"], ["word"] * 600, states, labels)
    model = fit_in_components(words, config, output_dir=str(tmp_path), max_steps=150, use_cpu=True)
    assert ((model(states).logits > 0) == labels.bool()).float().mean() > 0.95
    unseen = model(states).last_hidden_state[:, model.areas()["unseen"]]
    assert (unseen[labels[:, 0] > 0].mean(0) - unseen[labels[:, 0] == 0].mean(0)).norm() < 0.01


def test_areas_are_fitted_to_a_layer_and_then_read_and_dropped(semgen, folder, make_backbone, tmp_path):
    rows = [
        f"{start}{end},{before} the {start}{end},{attribute}"
        for start in "bcdfghklmn"
        for end in ("at", "ox", "ip", "un")
        for before, attribute in (("We ate", "food"), ("She goes by", ""))
    ]
    (labels := tmp_path / "labels.csv").write_text("\n".join(["word,context,attribute", *rows]))
    areas = tmp_path / "areas"
    status, output, _ = semgen(
        "disentangle", folder, "--layer", 3, "--labels", labels, "--steps", 60, "--output", areas
    )
    assert status == 0 and "| food" in output and AutoModel.from_pretrained(areas).config.from_layer == 3

    explainer = semgen_hf.Explainer(dwe=areas)
    eaten, ridden = (explainer("bat", context=f"{before} the bat") for before in ("We ate", "She goes by"))
    assert eaten["areas"]["food"]["strength"] > 0.5 > ridden["areas"]["food"]["strength"] and eaten["layer"] == 3
    assert eaten["areas"]["food"]["definition"] and ridden["areas"]["food"]["definition"] is None
    dropped = explainer("bat", context="We ate the bat", drop="food")
    assert dropped["areas"]["food"]["strength"] == 0 and dropped["definition"] != eaten["definition"]
    assert "fitted to layer 3" in semgen("explain", "bat", "--dwe", areas, "--layer", 2)[2]
    assert "were fitted to" in semgen("explain", "bat", "--dwe", areas, "--from-model", make_backbone("llama"))[2]


@pytest.mark.slow
def test_a_real_model_tells_two_senses_apart_and_does_not_vouch_for_noise():
    explainer = semgen_hf.Explainer(from_model="HuggingFaceTB/SmolLM2-135M-Instruct")
    bird = explainer("crane", context="Wading through the marsh was a tall grey crane")
    assert "bird" in bird["definition"] and bird["support"] > MIN_SUPPORT
    assert "bird" not in explainer("crane", context="The steel beams were lifted by a tower crane")["definition"]
    noise = torch.randn(4, 576, generator=torch.Generator().manual_seed(0))
    assert sum(explainer(vector)["support"] for vector in noise) / 4 < MIN_SUPPORT
