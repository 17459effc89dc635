"""DWE on synthetic vectors: each attribute shifts its words along a direction, and the directions overlap."""

import csv
import json
import math

import pytest
import torch
from conftest import write_text_vectors
from gensim.models import KeyedVectors
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForMaskedLM

from semgen_hf import AreaIndex, DWEConfig, DWELayer, DWEModel
from semgen_hf.data.attributes import LabelledWords, read_attributes, wordnet_attributes
from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.evaluation.probes import probe_summary, probe_table
from semgen_hf.modeling.word_table import WordTable
from semgen_hf.paper.dwe.rotations import densray, random_rotation
from semgen_hf.training.dwe import dwe_trainer

ATTRIBUTES, SIZE = ["bird", "tool", "city"], 24
AREAS = {"bird": [0, 1], "tool": [2, 3, 4], "unseen": [5, 6, 7]}


@pytest.fixture(scope="module")
def words():
    random = torch.Generator().manual_seed(0)
    labels = (torch.rand(2500, 3, generator=random) < 0.25).float()
    directions = torch.randn(3, SIZE, generator=random)
    vectors = torch.randn(2500, SIZE, generator=random) * torch.linspace(0.3, 3, SIZE) + labels @ directions
    return LabelledWords(ATTRIBUTES, [f"w{i}" for i in range(2500)], vectors, labels)


def fit(words, folder, resume=None, **config):
    arguments = {"max_steps": 200, "per_device_train_batch_size": 128, "save_strategy": "steps", "save_steps": 100}
    config = DWEConfig(attributes=ATTRIBUTES, hidden_size=SIZE, **config)
    trainer = dwe_trainer(words.split()[0], config, output_dir=folder, use_cpu=True, **arguments)
    trainer.train(resume)
    return trainer.model.eval()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tmp_path_factory.mktemp("dwe")


@pytest.fixture(scope="module")
def model(words, run):
    return fit(words, run)


@pytest.fixture
def layer_of():
    return lambda **options: DWELayer(AREAS, random_rotation(8), **options)


@pytest.fixture
def x():
    return torch.randn(5, 8, generator=torch.Generator().manual_seed(0))


@pytest.mark.slow
def test_w_is_orthogonal_after_training_reloading_and_resuming(model, words, run, tmp_path):
    reloaded = AutoModel.from_pretrained(run / "checkpoint-200")
    resumed = fit(words, tmp_path, resume=str(run / "checkpoint-100"))
    for other in (model, reloaded, resumed):
        assert_close(other.rotation @ other.rotation.T, torch.eye(SIZE), atol=1e-5, rtol=0)
        assert_close(other.rotation, model.rotation)
        assert other.areas() == model.areas()
    assert_close(reloaded(inputs_embeds=words.vectors).last_hidden_state, words.vectors @ model.rotation)


@pytest.mark.slow
def test_areas_carry_their_own_attribute_and_unseen_none(model, words, tmp_path):
    def means(rotation, areas):
        return probe_summary(probe_table(words.split()[1], rotation, areas))

    ours, random = means(model.rotation, model.areas()), means(random_rotation(SIZE), model.areas())
    paper = fit(words, tmp_path, erase_leakage=False)
    leaky = means(paper.rotation, paper.areas())
    assert ours["own"] > 90 > random["own"]
    assert ours["unseen"] < 56 < leaky["unseen"]
    assert ours["others"] < 60 < random["others"] and ours["others"] < leaky["others"]


def test_the_class_means_coincide_in_unseen(model, words):
    fitted = words.split()[0]
    z = model(fitted.vectors).last_hidden_state
    for has in fitted.labels.T.bool():
        gap = z[has].mean(0) - z[~has].mean(0)
        assert gap[model.areas()["unseen"]].norm() < 1e-4 * gap.norm()


def test_the_classifiers_read_the_attributes(model, words):
    held_out = words.split()[1]
    assert (model(held_out.vectors).logits > 0).eq(held_out.labels).float().mean() > 0.9


def test_the_threshold_moves_the_areas_but_not_the_reserved_dimensions():
    model = DWEModel(DWEConfig(attributes=["a", "b"], hidden_size=6, unseen_size=2))
    model.log_alpha.data = torch.tensor([[0.05, 0.3, 0.6, 0.9], [0.9, 0.6, 0.9, 0.05]]).logit()
    assert model.areas(0.1) == {"a": [0], "b": [3], "unseen": [1, 2, 4, 5]}
    assert model.areas() == {"a": [0, 1], "b": [3], "unseen": [2, 4, 5]}
    assert model.areas(0.7) == {"a": [0, 1, 2], "b": [1, 3], "unseen": [4, 5]}
    assert model.areas(1)["unseen"] == [4, 5]


def test_eq_2_is_bounded_and_least_when_one_attribute_keeps_a_dimension():
    model = DWEModel(DWEConfig(attributes=["a", "b", "c"], hidden_size=15))

    def loss(*log_alphas):
        model.log_alpha.data = torch.tensor(log_alphas)[:, None].expand(3, 6)
        return model._assignment_loss().item()

    assert loss(-20.0, 20.0, 20.0) == loss(-60.0, 60.0, 60.0) == pytest.approx(0, abs=1e-4)
    assert loss(-20.0, 20.0, 20.0) < min(loss(20.0, 20.0, 20.0), loss(-20.0, -20.0, 20.0), loss(0.0, 0.0, 20.0))


def test_densray_puts_each_attribute_first_in_its_area(words):
    rotation, areas = densray(words, dict.fromkeys(ATTRIBUTES, 1))
    assert_close(rotation.T @ rotation, torch.eye(SIZE))
    assert probe_summary(probe_table(words, rotation, areas))["own"] > 90


def test_the_layer_keeps_drops_and_inverts(layer_of, x):
    z = x @ random_rotation(8)
    assert_close(layer_of().inverse(layer_of()(x)), x)
    assert_close(layer_of(keep="tool", compact=True)(x), z[:, 2:5])
    assert_close(layer_of(drop=["bird"])(x), z * torch.tensor([0, 0, 1, 1, 1, 1, 1, 1]))
    kept, rest = layer_of(keep="bird", compact=True), layer_of(drop="bird")
    assert_close(kept.inverse(kept(x)) + rest.inverse(rest(x)), x)
    with pytest.raises(ValueError, match=r"no area 'fish'\. Choose from bird, tool, unseen"):
        layer_of(drop="fish")


@pytest.mark.parametrize("kind", ["layer", "embedding"])
def test_tuning_moves_only_the_chosen_areas(layer_of, x, kind):
    module = layer_of(tune="tool") if kind == "layer" else layer_of().embedding(x, tune="tool")
    inputs = x if kind == "layer" else torch.arange(5)
    optimizer = torch.optim.AdamW(module.parameters(), lr=0.1, weight_decay=0.5)
    module(inputs).square().sum().backward()
    optimizer.step()
    assert module(inputs).ne(layer_of()(x)).any(0).nonzero().flatten().tolist() == AREAS["tool"]


def test_the_generator_saves_and_loads_its_layer(make_model, layer_of, batch, tmp_path):
    generator = make_model(variant="parallel")
    plain = generator(**batch).logits
    generator.set_dwe(layer_of())
    assert_close(generator(**batch).logits, plain, atol=1e-4, rtol=1e-4)

    generator.set_dwe(layer_of(drop="bird", tune="tool"))
    generator.encoder.dwe.correction.data += 0.1
    generator.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    assert_close(loaded(**batch).logits, generator(**batch).logits)
    assert not loaded(**batch).logits.allclose(plain, atol=0.01)


def test_a_recipe_names_the_layer(semgen, recipe, tmp_path):
    dwe = DWEModel(DWEConfig(attributes=["bird"], hidden_size=8))
    dwe.save_pretrained(tmp_path / "dwe")
    assert (
        semgen(
            "train", recipe, "--output_dir", tmp_path / "run", "--dwe_model", tmp_path / "dwe", "--dwe_tune", "bird"
        )[0]
        == 0
    )
    layer = AutoModel.from_pretrained(tmp_path / "run").encoder.dwe
    assert_close(layer.rotation, dwe.rotation)
    assert layer.correction.any()


def test_neighbours_depend_on_the_area(model):
    bird, city = (model.rotation.detach()[:, model.areas()[name][0]] for name in ("bird", "city"))
    table = WordTable(["turkey", "goose", "ankara"], torch.stack([bird + city, bird - city, city - bird]))
    index = AreaIndex(model, table)
    assert index.neighbors("Turkey", "bird", 1) == [("goose", pytest.approx(1))]
    assert [word for word, _ in index.neighbors("turkey", "city")] == ["ankara", "goose"]
    with pytest.raises(ValueError, match="no vector for 'emu'"):
        index.neighbors("emu", "bird")


def test_wordnet_labels_a_word_by_any_of_its_senses(wordnet_folder):
    attributes = wordnet_attributes(WordNet(wordnet_folder), ["animal", "noun.food", "noun.group", "adjective"])
    assert attributes.words_of == {
        "animal": {"mouse"},
        "noun.food": {"ice_cream"},
        "noun.group": {"bank", "depository"},
        "adjective": {"tall", "own"},
    }
    with pytest.raises(ValueError, match="no attribute 'colour'"):
        wordnet_attributes(WordNet(wordnet_folder), ["colour"])


@pytest.fixture
def files(words, tmp_path):
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        pairs = [(words.words[row], ATTRIBUTES[a]) for row, a in words.labels.nonzero().tolist()]
        csv.writer(file).writerows([("Word", "Attribute"), *pairs, ("w1", " Rare")])
    return write_text_vectors(tmp_path / "vectors.txt", words.words, words.vectors), tmp_path / "labels.csv"


@pytest.mark.slow
def test_disentangle_fits_probes_and_exports_for_gensim(semgen, words, files, tmp_path):
    vectors, labels = files
    options = ["--labels", labels, "--attributes", *ATTRIBUTES, "--steps", 100, "--json"]
    status, output, _ = semgen("disentangle", vectors, "--output", tmp_path / "all", *options)
    report, model = json.loads(output), AutoModel.from_pretrained(tmp_path / "all")
    z = model(words.vectors).last_hidden_state
    exported = KeyedVectors.load_word2vec_format(tmp_path / "all/vectors.bin", binary=True)
    assert status == 0 and exported.index_to_key == words.words
    assert_close(torch.tensor(exported.vectors), z)
    assert report["words"]["held_out"] == len(words.split()[1].words) and report["probe_means"]["own"] > 90
    assert len(AreaIndex(tmp_path / "all").neighbors("w3", "bird")) == 10

    _, text, _ = semgen(
        "disentangle", vectors, "--model", tmp_path / "all", "--output", tmp_path / "b", "--areas", "tool"
    )
    tool = KeyedVectors.load_word2vec_format(tmp_path / "b/vectors.bin", binary=True)
    assert_close(torch.tensor(tool.vectors), z[:, model.areas()["tool"]])
    assert f"2500 vectors of {report['areas']['tool']} dimensions" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "1 words with the attribute 'rare'"),
        (["--attributes", *ATTRIBUTES, "--unseen-size", 20], "3 areas need 6 dimensions"),
        (["--attributes", "bird", "--areas", "tool"], "no area 'tool'"),
    ],
)
def test_impossible_requests_are_refused_before_anything_is_written(semgen, files, tmp_path, options, message):
    status, _, error = semgen("disentangle", files[0], "--labels", files[1], "--output", tmp_path / "out", *options)
    assert status == 2 and message in error and not (tmp_path / "out").exists()


def test_a_label_row_without_an_attribute_is_named(tmp_path):
    (tmp_path / "labels.csv").write_text("word,attribute\nowl,bird\nelk,\n")
    with pytest.raises(ValueError, match="line 3"):
        read_attributes(tmp_path / "labels.csv")


def plain_model(**config):
    """One attribute, two free dimensions, no rotation, and no loss but those asked for."""
    weights = {"reconstruction_weight": 0.0, "sparsity_weight": 0.0, "assignment_weight": 0.0, "erase_leakage": False}
    model = DWEModel(DWEConfig(attributes=["a"], hidden_size=3, unseen_size=1, **weights | config)).eval()
    model.basis.data, model.classifier_weight.data = torch.eye(3), torch.tensor([[1.0, -2.0]])
    model.log_alpha.data.fill_(-30)
    return model


SIGNS, HAS = torch.tensor([[1.0, -1, 1], [1, 1, -1], [-1, 1, 1], [-1, -1, -1]]), torch.tensor([[1.0], [0], [0], [0]])


def test_eq_1_is_balanced_cross_entropy_and_the_reconstruction_of_the_words_with_the_attribute():
    # The logits are 3, -1, -3 and 1. The one positive word weighs as much as the three others together.
    entropy = (math.log1p(math.exp(-3)) + sum(math.log1p(math.exp(logit)) for logit in (-1, -3, 1)) / 3) / 2
    assert plain_model().prepare(SIGNS, HAS)(SIGNS, HAS).loss.item() == pytest.approx(entropy)

    model = plain_model(reconstruction_weight=1.0).prepare(SIGNS, HAS)
    model.decoders[0].weight.data = torch.eye(3)[:, :2]  # It misses the third dimension, by 1.
    assert model(SIGNS, HAS).loss.item() == pytest.approx(entropy + 1 / 3 / 2)


@pytest.mark.parametrize("log_alpha", [-3.0, -1.0, 0.0, 2.0])
def test_the_kl_term_is_the_divergence_of_the_noise_from_the_log_uniform_prior(log_alpha):
    def loss(value):
        model = plain_model(sparsity_weight=1.0).prepare(SIGNS, HAS)
        model.log_alpha.data.fill_(value)
        model.classifier_weight.data.zero_()
        return model(SIGNS, HAS).loss.item()

    def divergence(value):  # Up to a constant, by Molchanov et al. 2017, eq. 13
        quantiles = torch.distributions.Normal(1, math.exp(value / 2)).icdf((torch.arange(200_000) + 0.5) / 200_000)
        return quantiles.abs().log().mean().item() - value / 2

    assert loss(log_alpha) - loss(8.0) == pytest.approx(divergence(log_alpha) - divergence(8.0), abs=0.02)


@pytest.mark.parametrize(("scale_noise", "scale"), [(False, 1), (True, 0.2)])
def test_the_noise_is_the_papers_unless_it_is_scaled_by_the_keep_rate(scale_noise, scale):
    model = plain_model(scale_noise=scale_noise).train()
    model.log_alpha.data.fill_(math.log(4))
    torch.manual_seed(0)
    noise = model(torch.tensor([1.0, 0, 0]).expand(20_000, 3)).logits.detach()
    assert (noise.mean().item(), noise.std().item()) == pytest.approx((scale, 2 * scale), rel=0.05)


@pytest.mark.parametrize("auto", [AutoModel, AutoModelForMaskedLM])
@pytest.mark.parametrize("as_weight", [False, True])
def test_in_another_models_embedding_it_keeps_the_outputs_and_is_saved(encoder, tmp_path, auto, as_weight):
    bert, ids = auto.from_pretrained(encoder), torch.tensor([[2, 6, 7, 3]])
    layer = DWELayer({"bird": [0, 1], "unseen": range(2, 12)}, random_rotation(12))
    embedding = bert.get_input_embeddings()
    before, table = bert(ids)[0], embedding.weight.detach().clone()
    bert.set_input_embeddings(layer.embedding(embedding.weight if as_weight else embedding, tune="bird"))
    assert_close(bert(ids)[0], before, atol=1e-4, rtol=1e-4)

    bert(ids)[0][..., 6].sum().backward()
    torch.optim.Adam(bert.get_input_embeddings().parameters(), lr=0.1).step()
    bert.save_pretrained(tmp_path)
    loaded = auto.from_pretrained(tmp_path)
    assert_close(loaded(ids)[0], bert(ids)[0], atol=1e-4, rtol=1e-4)
    moved = layer(loaded.get_input_embeddings().weight - table).abs().amax(0) > 1e-4
    assert moved.nonzero().flatten().tolist() == [0, 1]
    bert.load_state_dict(loaded.state_dict())  # As a Trainer does when it resumes
    assert_close(bert(ids)[0], loaded(ids)[0], atol=1e-4, rtol=1e-4)


def test_an_embedding_of_another_size_is_refused(layer_of):
    with pytest.raises(ValueError, match="takes 8 dimensions and the embedding has 12"):
        layer_of().embedding(torch.nn.Embedding(3, 12))


def test_disentangle_takes_a_device(semgen, files, tmp_path):
    options = ["--labels", files[1], "--attributes", "bird", "--output", tmp_path / "out", "--steps", 1]
    assert semgen("disentangle", files[0], *options, "--device", "cpu")[0] == 0
    assert "finds no device cuda:99" in semgen("disentangle", files[0], *options, "--device", "cuda:99")[2]
