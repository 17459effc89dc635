"""Scoring look-up, grouping and change, and the recipes that print those scores."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from conftest import CRANES, bundled_judge, verdict_on, write_semcor
from safetensors.torch import save_file
from torch.nn import functional as F

from semgen_hf import SenseEncoderModel, checkpoint
from semgen_hf.data.corpora.tagged_words import TaggedWord, read_all_words
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.evaluation.disambiguation import Choice, fits_scores, lookup_scores, without_counts_of
from semgen_hf.evaluation.encoder_files import load_space
from semgen_hf.evaluation.grouping import OURS, Uses, grouping_scores
from semgen_hf.evaluation.idioms import idiom_scores, read_magpie
from semgen_hf.evaluation.sense_choice import sense_choice_scores
from semgen_hf.evaluation.weight_fitting import Example, fitted
from semgen_hf.glossing.glosser import Glosser
from semgen_hf.lookup.loading import load_answerer
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.contextual_encoder import ContextualEncoder
from semgen_hf.modeling.queries import Query
from semgen_hf.recipes import calibrate_encoder, dwug_scores, sense_space
from semgen_hf.recipes import lookup_scores as lookup_recipe

RIVER, FIRM = "bank%1:17:00::", "bank%1:14:00::"
SENSES = [Sense("bank", key, "test", id=key, lexicographer_file=key) for key in (RIVER, FIRM)]
ALL_WORDS = """<corpus><text id="{name}.d0"><sentence>
<wf>{before}</wf><instance id="{name}.t0">banks</instance><wf>.</wf></sentence></text></corpus>"""
SENTENCES = [f"{number} boats on the muddy river {RIVER}" for number in range(4)]
SENTENCES += [f"{number} loans and mortgages from the {FIRM}" for number in range(5)]


def choice(key, *cosines):
    verdict = verdict_on("bank", SENSES[: len(cosines)], *cosines, example_cosine=0.0)
    return Choice(TaggedWord("", "a bank", (2, 6), (key,)), verdict)


@pytest.fixture
def semcor(tmp_path):
    return str(write_semcor(tmp_path, {"train": SENTENCES[3:5], "validation": SENTENCES}))


@pytest.fixture
def all_words(tmp_path):
    (tmp_path / "a.data.xml").write_text(ALL_WORDS.format(name="a", before="Loans_from"))
    (tmp_path / "a.gold.key.txt").write_text(f"a.t0 {FIRM} other%1:14:00::\n\n")
    return tmp_path / "a.data.xml"


def test_the_all_words_test_is_read_as_text(all_words):
    assert read_all_words(all_words) == [TaggedWord("a.d0", "Loans from banks.", (11, 16), (FIRM, "other%1:14:00::"))]
    all_words.write_text(ALL_WORDS.format(name="b", before="The"))
    with pytest.raises(ValueError, match="does not match"):
        read_all_words(all_words)


def test_the_scores_of_known_choices():
    three_to_one = math.log(3) / bundled_judge().calibration.ranking["text cosine"]
    choices = [choice(RIVER, 1.0), choice(RIVER, 0.9, 0.9 - three_to_one), choice(FIRM, 0.9 - 2 * three_to_one, 0.9)]
    choices += [choice(FIRM, 0.9, 0.9 - three_to_one), choice(FIRM)]
    scores = {name: score["value"] for name, score in lookup_scores(choices).items()}
    expected = {"F1": 60, "First sense": 40, "Encoder alone": 60, "Calibration error": (0.1 + 0.5) / 5 * 100}
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=0.01)
    assert lookup_scores([*choices[:1], *choices[2:]])["Surest half"]["value"] == 100


def test_fits_is_scored_with_the_right_sense_and_without():
    scores = fits_scores([choice(RIVER, 0.9, 0.0), choice(RIVER, 0.95, 0.9)], bundled_judge())
    assert [score["value"] for score in scores.values()] == [0, 50]


def test_the_fitted_weights_are_those_behind_the_answers():
    choices = [choice(RIVER, 0.6, 0.5)] * 600 + [choice(FIRM, 0.6, 0.5)] * 200 + [choice("other", 0.6, 0.5)] * 200
    examples = [Example(each.verdict.candidates, each.verdict.evidence, each.is_right, "test") for each in choices]
    calibration = fitted(examples, bundled_judge().calibration)
    [verdict] = replace(bundled_judge(), calibration=calibration)([examples[0].use])
    assert calibration.ranking["text cosine"] == pytest.approx(math.log(3) / 0.1, abs=0.3)
    assert [verdict.listed, *verdict.confidences] == pytest.approx([0.8, 0.6, 0.2], abs=0.02)


def test_only_a_listed_answer_counts_as_right():
    answers = [("a", "WordNet", 0.95), ("b", "WordNet", 0.95), ("c", "generated", 0.99), (None, None, None)]
    cells = [dict(zip(("definition", "source", "confidence"), answer, strict=True)) for answer in answers]
    scores = sense_choice_scores([{"word": str(number), "right": ["a"]} for number in range(4)], cells)
    assert [score["value"] for score in scores.values()] == pytest.approx([25, 25, 25, 50, 50, 45])


def test_an_idiom_counts_as_glossed_where_a_phrase_covers_it(tmp_path):
    (tmp_path / "idioms.csv").write_text("word,definition\nkick the bucket,to die\n")
    rows = [
        "The sick old man kicked the bucket .\t0 0 0 0 1 1 1 0\tx\tfigurative",
        "Kick a ball .\t1 1 1 0\tx\tliteral",
    ]
    (file := tmp_path / "magpie.tsv").write_text("\n".join(["sentence\tmask\tidiom\tlabel", *rows]))
    glosser = Glosser(load_answerer(SenseFinder.load(tmp_path / "idioms.csv", judge="none"), "small"))
    scores = idiom_scores(glosser, read_magpie(file, "test") + read_magpie(file, "validation"))
    assert [score["value"] for score in scores.values()] == [100, 0]


def test_held_out_documents_leave_wordnets_counts():
    senses = [Sense("bank", "", "", id=key, count=3) for key in (RIVER, FIRM)]
    assert [sense.count for sense in without_counts_of([choice(FIRM).word] * 2, senses)] == [3, 1]


def test_held_out_documents_leave_wordnets_order_too():
    def ranks(*keys):
        senses = [Sense("bank", "", "", id=key, count=int(key == keys[0]), rank=n) for n, key in enumerate(keys, 1)]
        return {sense.id: sense.rank for sense in without_counts_of([choice(keys[0]).word], senses)}

    assert ranks(RIVER, FIRM) == ranks(FIRM, RIVER) and sorted(ranks(RIVER, FIRM).values()) == [1, 2]


def test_a_use_without_a_sense_is_grouped_but_not_scored():
    noise = 0.05 * torch.randn(12, 8, generator=torch.Generator().manual_seed(0))
    embeds = F.normalize(torch.eye(8)[torch.arange(12) % 2] + noise)
    scores = grouping_scores([Uses("word", embeds, [*"ababababab", None, None], [])])
    assert [scores[name]["ARI (1 words)"]["value"] for name in (OURS, "One cluster")] == [1, 0]


def test_the_lookup_recipe_scores(all_words, wordnet_folder, capsys):
    lookup_recipe.main([str(all_words), "--wordnet", str(wordnet_folder), "--judge", "none"])
    first = capsys.readouterr().out.splitlines()[2]
    assert "(1 words)" in first and "100.0" in first.split("|")[2]


@pytest.mark.slow
def test_the_dwug_recipe_scores_groups_and_change(tmp_path, capsys):
    periods = {"moved_nn": "111222", "leaning_nn": "112122", "mixed_nn": "121212"}
    (tmp_path / "clusters/opt").mkdir(parents=True)
    for name, groupings in periods.items():
        (tmp_path / "data" / name).mkdir(parents=True)
        rows = [f"crane\t{i}\t{groupings[i % 6]}\t{line['context']} {i}" for i, line in enumerate(CRANES * 2)]
        (tmp_path / "data" / name / "uses.csv").write_text("\n".join(["lemma\tidentifier\tgrouping\tcontext", *rows]))
        clusters = [f"{i}\t{i % 6 // 3 if i else -1}" for i in range(12)]
        (tmp_path / f"clusters/opt/{name}.csv").write_text("\n".join(["identifier\tcluster", *clusters]))
    (tmp_path / "gold.tsv").write_text("lemma\tchange_graded\nmoved_nn\t0.9\nleaning_nn\t0.1\nmixed_nn\t0.1")
    dwug_scores.main([str(tmp_path), "--graded", str(tmp_path / "gold.tsv")])
    output = capsys.readouterr().out
    assert "1.000 ±0.000" in output.splitlines()[2]
    assert next(line for line in output.splitlines() if "(ours)" in line).split("|")[2].strip() == "0.866"


def test_calibrating_an_encoder_saves_the_fitted_values_in_its_folder(semcor, wordnet_folder, tmp_path, capsys):
    folder = shutil.copytree(checkpoint("senses"), tmp_path / "mine")
    calibrate_encoder.main([str(folder), "--semcor", semcor, "--wordnet", str(wordnet_folder)])
    saved = json.loads(Path(folder, "config.json").read_bytes())["calibration"]
    assert saved == json.loads(capsys.readouterr().out)
    assert saved["ranking"] != bundled_judge().calibration.ranking and saved["ranking"]["text cosine"] > 0


def test_an_encoder_is_scored_by_its_name_or_as_a_single_file(semcor, encoder, wordnet_folder, tmp_path, capsys):
    file, options = str(tmp_path / "space.safetensors"), ["--score", "validation", "--wordnet", str(wordnet_folder)]
    save_file(SenseEncoderModel.from_encoder(str(encoder)).state_dict(), file, {"sense_encoder": str(encoder)})
    assert load_space(file)([Query("bank", "a bank", (2, 6))]).norm() == pytest.approx(1)
    for name in (file, "senses"):
        sense_space.main([semcor, name, "--lookup", *options])
        scores = json.loads(capsys.readouterr().out)["semcor"]
        assert (scores["rows"], scores["chance"]) == (9, 50)
    assert scores["matcher"] == 100
    sense_space.main([semcor, "senses", *options])
    assert "1.000" in capsys.readouterr().out.splitlines()[2]


@pytest.mark.slow
def test_linear_heads_of_format_1_are_still_scored(semcor, wordnet_folder, tmp_path, capsys):
    name, file = "sentence-transformers/all-MiniLM-L6-v2", str(tmp_path / "head.safetensors")
    bias = F.one_hot(torch.tensor(384 + 14), 384 + 46)  # It always expects noun.group.
    head = {"head.weight": torch.zeros(384 + 46, 1536).half(), "head.bias": bias.half()}
    counts = {"sense_ids": torch.zeros(1, dtype=torch.uint32), "sense_counts": torch.ones(1).short()}
    save_file(head | counts, file, {"encoder": json.dumps([name, None, 384])})
    sense_space.main([semcor, file, "--lookup", "--score", "validation", "--wordnet", str(wordnet_folder)])
    assert json.loads(capsys.readouterr().out)["semcor"]["matcher"] == 55.6

    save_file({"projection": torch.eye(1536)[:, -384:].half()}, file, {"encoder": json.dumps([name, None])})
    query = Query("bank", "a muddy bank", (8, 12))
    torch.testing.assert_close(load_space(file)([query]), ContextualEncoder(name).sentences([query.context]))
