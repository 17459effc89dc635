import pytest
import torch

from semgen_hf.modeling.word_table import WordTable
from semgen_hf.paper.dwe import benchmarks as read
from semgen_hf.paper.dwe.downstream import SentimentTask, tagging_score
from semgen_hf.paper.dwe.figures import plot_areas, plot_probes
from semgen_hf.paper.dwe.intrinsic import analogy_score, qvec_cca, similarity_score
from semgen_hf.paper.dwe.rotations import random_rotation

WORDS = ["man", "woman", "king", "queen", "fish"]
TABLE = WordTable(WORDS, torch.tensor([[1.0, 0, 0], [0, 1, 0], [1, 0, 1], [0, 1, 1], [-1, -1, 0]]))
BLANK = WordTable(WORDS, torch.ones(5, 3))


def test_similarity_is_a_rank_correlation_over_known_pairs(tmp_path):
    (tmp_path / "pairs").write_text("word1 word2 score\nman king 9\nman queen 4\nman fish 3\nman elk 10\n")
    assert similarity_score(TABLE, read.read_similarities(tmp_path / "pairs", 2)) == pytest.approx(1)


def test_analogies_accept_any_listed_answer(tmp_path):
    (tmp_path / "gender").mkdir()
    (tmp_path / "gender/a.txt").write_text("man\twoman\nking\tregina/queen\n")
    (tmp_path / "google").write_text(": section\nMan Woman King Queen\nman woman king fish\n")
    assert analogy_score(TABLE, read.read_bats(tmp_path)) == 100
    assert analogy_score(TABLE, read.read_google_analogies(tmp_path / "google")) == 50


def test_qvec_is_one_for_a_rotation_of_the_oracle_and_low_for_noise():
    torch.manual_seed(0)
    properties, words = torch.rand(300, 4), [f"w{i}" for i in range(300)]
    oracle = {word: dict(zip("abcd", row, strict=True)) for word, row in zip(words, properties.tolist(), strict=True)}
    assert qvec_cca(WordTable(words, properties @ random_rotation(4)), oracle) == pytest.approx(1)
    assert qvec_cca(WordTable(words, torch.rand(300, 4)), oracle) < 0.2


def test_tagging_learns_from_the_vectors(tmp_path):
    text = "-DOCSTART- -X- O O\n\n" + "King N O PER\nfish N O O\n\nfish N O O\nQueen N O PER\n\n" * 1000
    (tmp_path / "conll").write_text(text)
    sentences = read.read_conll(tmp_path / "conll")
    assert len(sentences) == 2000
    assert tagging_score(TABLE, sentences, sentences[:4], column=3) == 100
    assert tagging_score(BLANK, sentences, sentences[:4], column=3) <= 50


def test_tuning_learns_sentiment_that_the_frozen_vectors_lack():
    reviews = [([mood, other], label) for mood, label in (("king", 1), ("fish", 0)) for other in ("man", "woman")]
    task = SentimentTask(TABLE, reviews * 8000, reviews)
    vectors = torch.tensor([[float(WORDS[row] == "man")] for row in task.rows])
    assert task.accuracy(vectors) == 50
    assert task.accuracy(vectors, tuned=[0]) == 100


def test_the_pictures_are_drawn_even_with_a_missing_probe(tmp_path):
    plot_areas({"bird": [0, 1], "unseen": [2]}, tmp_path / "areas.svg")
    plot_probes({"DWE": {"bird": {"bird": 91.0}, "unseen": {"bird": None}}}, tmp_path / "probes.svg")
    assert "bird" in (tmp_path / "areas.svg").read_text()
    assert "<!-- 91 -->" in (tmp_path / "probes.svg").read_text()
