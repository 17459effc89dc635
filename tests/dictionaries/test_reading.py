"""Each format of dictionary, read into a store."""

import gzip
import json
import struct
import tarfile
import zipfile

import pytest
from conftest import write_jsonl

from semgen_hf.dictionaries.installed import open_stores
from semgen_hf.dictionaries.reading import store_from
from semgen_hf.lookup.dictionary import Dictionary

BIRD = "a wading bird"


def found(source, word):
    return [(s.word, s.pos, s.labels, s.definition) for s in Dictionary([store_from(source)]).senses(word)]


def page(word, *senses, pos="noun", **more):
    return {"word": word, "pos": pos, "lang_code": "en", "senses": list(senses)} | more


def test_wiktionary_keeps_labels_examples_order_forms_and_sound_and_only_english(tmp_path):
    examples = [{"text": "A heron stood there."}, {"text": "An old heroun.", "ref": "1400, a book"}]
    senses = [
        {"glosses": ["A bird.", "A wading bird."], "examples": examples},
        {"glosses": ["A lord."], "tags": ["dated"]},
    ]
    forms = [{"form": "heronen", "tags": ["plural"]}, {"form": "strong", "tags": ["table-tags"]}]
    pages = [
        {"title": "Heron", "redirect": "heron", "pos": "hard-redirect"},
        page("heron", *senses, forms=forms, sounds=[{"audio": "a.ogg"}, {"ipa": "/heren/"}]),
        page("heron", {"glosses": ["A hero."]}, lang_code="eo", translations=[{"lang_code": "en"}]),
        page("on ice", {"glosses": ["( informal ) Put off."]}, {"glosses": ["Used other than figuratively: see ice."]}),
    ]
    file = write_jsonl(tmp_path / "raw.jsonl", pages)
    bird, lord = Dictionary([store_from(file)]).senses("heronen")
    assert (bird.definition, bird.examples, bird.pronunciation) == (
        "A wading bird.",
        ("A heron stood there.",),
        "/heren/",
    )
    assert (lord.labels, lord.rank, lord.id, lord.source) == (("dated",), 2, "heron.2", "Wiktionary")
    assert found(file, "on ice") == [("on ice", "noun", ("informal",), "Put off.")] and not found(file, "strong")


@pytest.mark.parametrize(
    ("pointer", "labels"),
    [
        ({"glosses": ["plural of heron"]}, ()),
        ({"glosses": ["simple past tense and past participle of heron"]}, ()),
        ({"glosses": ["many a heron"], "form_of": [{"word": "heron"}], "tags": ["form-of", "plural"]}, ()),
        ({"glosses": ['Dated spelling of heron ("a bird").']}, ("dated",)),
        ({"glosses": ["Another heron"], "alt_of": [{"word": "heron"}], "tags": ["alt-of", "UK"]}, ("UK",)),
    ],
)
def test_a_pointer_is_followed_to_the_meaning(tmp_path, pointer, labels):
    file = write_jsonl(tmp_path / "a.jsonl", [page("heron", {"glosses": [BIRD]}), page("hernz", pointer)])
    (array := tmp_path / "a.json").write_text(
        json.dumps(list(map(json.loads, file.read_text().splitlines())), indent=1)
    )
    assert found(file, "hernz") == found(array, "hernz") == [("heron", "noun", labels, BIRD)]


@pytest.mark.parametrize(
    "gloss", ["A form of dance.", "The spelling of words.", "Abbreviation of kilometre.", "Past of all care or hope."]
)
def test_a_definition_that_only_looks_like_a_pointer_stays(tmp_path, gloss):
    assert found(write_jsonl(tmp_path / "a.jsonl", [page("jig", {"glosses": [gloss]})]), "jig")[0][3] == gloss


@pytest.mark.parametrize(
    "content",
    [
        f"##name\tMarsh\nheron|hern\t{BIRD}\nword\ta unit of language\n",
        "word\tdefinition\nheron|hern\t<b>heron</b><br>a wading\\nbird\n",
        f"Term,Meaning\nheron|hern,{BIRD}\negret,a white\theron\n",
        f"#separator:tab\n#html:true\nheron|hern\t<i>{BIRD}</i>\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tabfiles_tables_and_ankis_notes_give_the_same_sense(tmp_path, content, encoding):
    (file := tmp_path / "words.txt").write_text(content, encoding=encoding)
    assert found(file, "herons") == found(file, "hern") == [("heron", None, (), BIRD)]
    assert not found(file, "##name")


def test_a_row_without_a_definition_is_reported(tmp_path):
    (file := tmp_path / "words.csv").write_text(f"word,definition\nheron,{BIRD}\negret,\n")
    with pytest.warns(UserWarning, match="1 in all, the first in .*line 3"):
        store_from(file)


def write_stardict(folder, article, settings="sametypesequence=h", layout=">II"):
    folder.mkdir()
    (folder / "marsh.ifo").write_text(
        f"StarDict's dict ifo file\nbookname=Marsh\nwordcount=1\nsynwordcount=1\n{settings}"
    )
    (folder / "marsh.idx").write_bytes(b"heron\0" + struct.pack(layout, 2, len(article)))
    (folder / "marsh.syn").write_bytes(b"hern\0" + struct.pack(">I", 0))
    (folder / "marsh.dict.dz").write_bytes(gzip.compress(b".." + article))
    return folder


def test_stardict_is_read_from_any_of_its_files_its_folder_or_an_archive(tmp_path):
    article = f"<i>noun</i><br><ol><li>{BIRD}</li><li>(dated) a tall &amp; thin man</li></ol>".encode()
    folder = write_stardict(tmp_path / "marsh", article)
    with tarfile.open(tmp_path / "marsh.tar.gz", "w:gz") as archive:
        archive.add(folder, "marsh")
    expected = [("heron", "noun", (), BIRD), ("heron", "noun", ("dated",), "a tall & thin man")]
    for source in (folder / "marsh.ifo", folder / "marsh.dict.dz", folder, tmp_path / "marsh.tar.gz"):
        assert found(source, "hern") == expected


@pytest.mark.parametrize(
    ("article", "settings", "layout"),
    [
        (b"W\0\0\0\2\0\1theren\0m" + BIRD.encode() + b"\0", "", ">II"),
        (b"heren\0" + BIRD.encode(), "sametypesequence=tm\nidxoffsetbits=64", ">QI"),
        (f"<k>heron</k><tr>heren</tr>\n{BIRD}<ex>a heron</ex>".encode(), "sametypesequence=x", ">II"),
    ],
)
def test_stardicts_types_of_field_and_offsets(tmp_path, article, settings, layout):
    assert found(write_stardict(tmp_path / "marsh", article, settings, layout), "heron")[0][3] == BIRD


def test_a_stardict_that_is_incomplete_is_refused(tmp_path):
    folder = write_stardict(tmp_path / "marsh", BIRD.encode())
    (folder / "marsh.dict.dz").write_bytes(gzip.compress(b"..a wad"))
    with pytest.raises(ValueError, match="cut short"):
        store_from(folder)
    (folder / "marsh.idx").unlink()
    with pytest.raises(FileNotFoundError, match=r"needs marsh\.idx beside it"):
        store_from(folder)


def test_dictd_gives_numbered_senses_without_their_comments(tmp_path):
    title, article = (
        "Marsh\n",
        f"Heron /heren/ <n>\n1. {BIRD}\n   of the {{marsh}}\n\n   A comment.\n2. a man\n see: x\n",
    )
    (tmp_path / "marsh.dict").write_text(title + article.ljust(130))
    (tmp_path / "marsh.index").write_text("00databaseshort\tA\tG\n \nheron\tG\tCC \n")
    store = store_from(tmp_path / "marsh.index")
    assert [(s.source, s.pos, s.pronunciation, s.definition) for s in store.senses("heron")] == [
        ("Marsh", "n", "/heren/", f"{BIRD} of the marsh"),
        ("Marsh", "n", "/heren/", "a man"),
    ]


def test_yomitan_gives_plain_and_structured_senses_and_forms(tmp_path):
    example = {"tag": "div", "data": {"content": "example-sentence"}, "content": "A heron."}
    items = [{"tag": "li", "content": ["a tall man", example]}, {"tag": "li", "content": "a <boat>"}]
    terms = [
        ["heron", "", "n rare", "", 0, [BIRD, "an egret"], 1, ""],
        ["heron", "", None, "", 0, [{"type": "structured-content", "content": {"tag": "ol", "content": items}}], 2, ""],
        ["hernz", "", "non-lemma", "", 0, [["heron", ["plural"]]], 3, ""],
    ]
    with zipfile.ZipFile(tmp_path / "marsh.zip", "w") as archive:
        archive.writestr("index.json", json.dumps({"title": " Marsh", "format": 3}))
        archive.writestr("term_bank_1.json", json.dumps(terms))
    senses = found(tmp_path / "marsh.zip", "hernz")
    assert store_from(tmp_path / "marsh.zip").about.title == "Marsh"
    assert senses[0] == ("heron", "n", ("rare",), f"{BIRD}; an egret")
    assert [sense[3] for sense in senses[1:]] == ["a tall man", "a <boat>"]


def test_wordnets_usage_pointers_become_labels_of_the_words_that_they_name(wordnet_folder, tmp_path):
    for file in wordnet_folder.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    lines = [
        "00000000 10 n 01 obscenity 0 000 | a rude word",
        "00000001 18 n 02 oaf 0 dolt 0 001 ;u 00000000 n 0201 | a fool",
    ]
    (tmp_path / "data.noun").write_text("\n".join(lines))
    [store] = open_stores("wordnet", tmp_path)
    assert [store.senses(word)[0].labels for word in ("oaf", "dolt")] == [(), ("vulgar",)]


@pytest.mark.parametrize(
    ("headword", "word"),
    [
        ("to kick the bucket", "kicked the bucket"),
        ("bite your tongue", "bit my tongue"),
        ("To deploy", "deployed"),
        ("bug / defect", "defect"),
        ("repo, repository", "repo"),
        ("Service Level Agreement (SLA)", "SLA"),
        ("(be) over the moon", "over the moon"),
    ],
)
def test_a_headword_is_found_however_people_write_it(tmp_path, headword, word):
    file = write_jsonl(tmp_path / "mine.jsonl", [{"word": headword, "definition": BIRD}])
    assert found(file, word) == [(headword, None, (), BIRD)]


def test_a_tabfiles_line_is_split_at_its_numbers(tmp_path):
    (file := tmp_path / "a.txt").write_text("bank\t1. a shore 2. (finance) a firm\nwicket\tstumps<br>a gate\n")
    assert [sense[2:] for sense in found(file, "bank")] == [((), "a shore"), (("finance",), "a firm")]
    assert found(file, "wicket")[0][3] == "stumps; a gate"
