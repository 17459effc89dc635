import shutil
import zipfile

import pytest
from conftest import write_jsonl

from semgen_hf.data import Entry
from semgen_hf.data.corpora.open_data import OpenData, split_of
from semgen_hf.data.corpora.semcor import read_semcor
from semgen_hf.data.corpora.wordnet import LEXICOGRAPHER_FILES, WordNet

RIVER, BILL = "the side of a river", "the bill for a meal"
KEYS = {"bank": "1:17:00::", "check": "1:21:00::"}


@pytest.fixture(scope="module")
def wordnet(wordnet_folder):
    return WordNet(wordnet_folder)


def write_semcor(path, documents):
    def element(token):
        return f'<wf lemma="{token}" lexsn="{KEYS[token]}">{token}</wf>' if token in KEYS else f"<wf>{token}</wf>"

    with zipfile.ZipFile(path, "w") as archive:
        for name, sentences in documents.items():
            body = "".join(f"<s>{''.join(map(element, sentence.split()))}</s>" for sentence in sentences)
            archive.writestr(f"semcor/brown1/tagfiles/{name}.xml", f"<contextfile>{body}</contextfile>")
    return path


def sentences_in(entries):
    return {text for entry in entries for text in (entry.context, entry.usage) if text}


def test_the_split_is_pinned():
    assert [split_of(text) for text in (BILL, "a tool to catch that meal", RIVER)] == ["test", "validation", "train"]
    assert len(LEXICOGRAPHER_FILES) == 45 and LEXICOGRAPHER_FILES.index("noun.location") == 15


def test_benchmark_rows_are_single_words_with_an_example_that_shows_them(wordnet):
    data = OpenData(wordnet)
    first, second = "we paid the check and left", "he asked for the check"
    assert data.benchmark("test") == [Entry("check", first, BILL, second), Entry("check", second, BILL, first)]
    train = data.benchmark("train")
    assert Entry("mouse", "two mice ate the cheese", "a small furry animal") in train
    assert "a fine day" not in sentences_in(train)
    assert {"ice cream", "depository", "check", "net"}.isdisjoint(entry.word for entry in train)


def test_inflections_are_real_forms_only(wordnet):
    forms = wordnet.inflections(["hops", "hoping", "mouses", "seeds"]).forms
    assert forms("go") == ["go", "goes", "went"]
    assert forms("go out") == ["go out", "goes out", "went out"]
    assert forms("hop") == ["hop", "hopped"]
    assert forms("see") == ["see", "saw", "sees"]
    assert forms("field mouse") == ["field mouse", "field mice"]
    assert forms("seed") == ["seed", "seeds"]
    assert (forms("tall"), forms("own")) == (["tall", "taller", "tallest"], ["own"])


def test_training_rows_keep_clear_of_the_benchmark(wordnet, tmp_path):
    assert (split_of("br-a01"), split_of("br-a07")) == ("train", "test")
    documents = {
        "br-a01": [
            "The bank was muddy .",
            "A bank , he said .",
            "By the bank he asked for the check .",
            "The check came",
        ],
        "br-a07": ["A bank he said", "The far bank was green ."],
    }
    senses = [
        {"glosses": ["The Bill, for a meal."]},
        {"glosses": ["A slip."], "examples": [{"text": "Net"}, {"text": "A tab!"}]},
    ]
    wiktionary = write_jsonl(tmp_path / "en.jsonl", [{"word": "tab", "senses": senses}])
    entries = OpenData(wordnet, write_semcor(tmp_path / "semcor.zip", documents), wiktionary).training(10)

    assert {entry.definition for entry in entries if "meal" in entry.definition} == set()
    assert sentences_in(entry for entry in entries if entry.word in ("bank", "check", "bill", "tab")) == {
        *("we fished from the bank", "both banks were steep", "the bank lent us money", "the bill came"),
        *("The bank was muddy.", "A tab!"),
    }


def test_rows_are_capped_and_a_usage_is_another_sentence_of_the_sense(wordnet, tmp_path):
    sentences = [f"Bank number {n} is a steep bank ." for n in range(9)] + ["Then we fished from the bank again"]
    data = OpenData(
        wordnet, write_semcor(tmp_path / "semcor.zip", {"br-a01": [s.replace("Bank ", "") for s in sentences]})
    )
    for cap in (3, 20):
        rows = [entry for entry in data.training(cap) if entry.definition == RIVER]
        assert len(rows) == min(cap, 13)
        assert all("bank" in row.usage and row.usage not in (row.context or "") for row in rows)


def test_a_word_alone_needs_a_vector(wordnet):
    entries = OpenData(wordnet).training(has_vector=lambda word: word == "mouse")
    alone = [entry for entry in entries if entry.context is None]
    assert alone == [Entry("mouse", None, "a small furry animal", "two mice ate the cheese")]


def test_semcor_is_joined_into_running_text(tmp_path):
    [sentence] = read_semcor(write_semcor(tmp_path / "s.zip", {"br-a01": ["`` New_York 's bank ( east ) is n't . ''"]}))
    assert sentence.text == "New York's bank (east) isn't."
    assert sentence.senses == [("bank%1:17:00::", (11, 15))]


def test_wiktionary_keeps_real_definitions_and_plain_examples(wordnet, tmp_path):
    examples = [{"text": "A wug sang."}, {"text": "Ye olde wug.", "ref": "1600"}, {"text": "No such word."}]
    senses = [
        {"glosses": ["A bird.", "A small blue bird."], "examples": examples},
        {"glosses": ["A form of bird that sings at night."]},
        {"glosses": ["plural of wu"]},
        {"glosses": ["Archaic form of wog."]},
        {"glosses": ["A fool."], "raw_glosses": ["(slang, vulgar) A fool."]},
        {"glosses": ["A cloak."], "tags": ["obsolete"]},
        {"glosses": ["{{rfdef}}"]},
        {},
    ]
    pages = [{"word": "wug", "senses": senses}, {"word": "wug", "lang_code": "de", "senses": [{"glosses": ["Ein"]}]}]
    entries = OpenData(wordnet, wiktionary=write_jsonl(tmp_path / "en.jsonl", pages)).training()
    assert [entry for entry in entries if entry.word == "wug"] == [
        Entry("wug", "A wug sang.", "a small blue bird"),
        Entry("wug", None, "a small blue bird", "A wug sang."),
        Entry("wug", None, "a form of bird that sings at night"),
    ]


def test_wordnet_is_found_in_nltks_zip(wordnet, wordnet_folder, tmp_path, monkeypatch):
    shutil.copytree(wordnet_folder, tmp_path / "source/wordnet")
    archive = shutil.make_archive(tmp_path / "corpora/wordnet", "zip", tmp_path / "source")
    assert WordNet(archive).synsets == wordnet.synsets
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    monkeypatch.setattr("semgen_hf.data.corpora.wordnet.SYSTEM_FOLDERS", ())
    assert WordNet().synsets == wordnet.synsets
