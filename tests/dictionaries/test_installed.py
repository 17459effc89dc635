"""`semgen dictionary`: the stores on disk, a download from a local server, and the Hub."""

import gzip
import json
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fake_hub import FakeHub, run_against

from semgen_hf.dictionaries import installed
from semgen_hf.dictionaries.installed import FOLDER_VARIABLE, open_stores

PAGES = [
    {"word": f"word{n}", "pos": "noun", "lang_code": "en", "senses": [{"glosses": [f"Thing {n}."]}]} for n in range(999)
]
EXTRACT = gzip.compress("".join(json.dumps(page) + "\n" for page in PAGES).encode())
PUSH_AND_ADD = """
from semgen_hf.cli import main
assert main(["dictionary", "push", "birds", "tester/birds"]) == 2
assert main(["dictionary", "push", "birds", "tester/birds", "--license", "cc-by-4.0"]) == 0
assert main(["dictionary", "add", "tester/birds", "--name", "shared"]) == 0
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "dictionaries"))
    return tmp_path / "dictionaries"


@pytest.fixture
def birds(tmp_path):
    (file := tmp_path / "Birds.csv").write_text("word,definition,level\nheron,a wading bird,B2\n")
    return file


class Extract(BaseHTTPRequestHandler):
    """A server of one file, which breaks off after `server.limit` bytes."""

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        is_same = self.headers["If-Range"] == self.server.version
        start = int(self.headers["Range"].strip("bytes=-")) if is_same else 0
        self.server.starts.append(start)
        self.send_response(206 if is_same else 200)
        self.send_header("Content-Length", len(EXTRACT) - start)
        self.send_header("ETag", self.server.version)
        self.end_headers()
        self.wfile.write(EXTRACT[start : self.server.limit])


@pytest.fixture
def kaikki(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Extract) as server:
        server.version, server.limit, server.starts = '"one"', 2000, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(
            "semgen_hf.dictionaries.wiktionary.URL", f"http://127.0.0.1:{server.server_port}/raw.jsonl.gz"
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def names(semgen):
    return [row["name"] for row in json.loads(semgen("dictionary", "list", "--json")[1])]


def test_an_added_dictionary_is_a_default_until_it_is_removed(semgen, birds, wordnet_folder):
    def sources():
        options = ["--wordnet", wordnet_folder, "--judge", "none", "--model", "small", "--json"]
        rows = [json.loads(semgen("lookup", word, *options)[1]) for word in ("Heron", "mouse")]
        return [row["source"] for row in rows]

    assert semgen("dictionary", "add", birds)[0] == 0 and names(semgen) == ["birds", "wordnet"]
    birds.unlink()
    assert sources() == ["Birds.csv", "WordNet 3.0"]
    assert semgen("dictionary", "remove", "birds")[0] == 0 and names(semgen) == ["wordnet"]
    assert sources()[0] != "Birds.csv" and semgen("dictionary", "remove", "birds")[0] == 2


def test_with_only_wordnet_the_hint_is_given_once(semgen, wordnet_folder):
    errors = [semgen("lookup", "mouse", "--wordnet", wordnet_folder, "--judge", "none")[2] for _ in range(2)]
    assert ["semgen dictionary add wiktionary" in text for text in errors] == [True, False]


def test_a_dictionary_is_replaced_only_on_request_and_only_by_a_whole_one(semgen, birds, monkeypatch):
    semgen("dictionary", "add", birds)
    birds.write_text("word,definition\nheron,a tall bird\n")
    assert "--replace" in semgen("dictionary", "add", birds)[2]

    def killed(file):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(installed.os, "fsync", killed)
        assert semgen("dictionary", "add", birds, "--replace")[0] == 130
    assert open_stores("birds")[0].senses("heron")[0].definition == "a wading bird" and len(names(semgen)) == 2
    assert semgen("dictionary", "add", birds, "--replace")[0] == 0
    assert open_stores("birds")[0].senses("heron")[0].definition == "a tall bird"


@pytest.mark.parametrize("name", ["../birds", "wordnet", ".hidden"])
def test_a_name_that_cannot_serve_is_refused(semgen, birds, name):
    assert semgen("dictionary", "add", birds, "--name", name)[0] == 2 and names(semgen) == ["wordnet"]


@pytest.mark.parametrize(("version", "start"), [('"one"', 1999), ('"two"', 0)])
def test_a_broken_download_continues_unless_the_file_has_changed(semgen, kaikki, folder, version, start):
    status, _, errors = semgen("dictionary", "add", "wiktionary")
    assert status == 2 and f"{len(EXTRACT) / 1000:.2f}kB" in errors and "continues" in errors
    assert names(semgen) == ["wordnet"]
    kaikki.version, kaikki.limit = version, None
    assert "999 senses" in semgen("dictionary", "add", "wiktionary")[1] and kaikki.starts == [0, start]
    assert [file.name for file in folder.rglob("*") if file.stat().st_size] == ["wiktionary.sqlite"]


def test_a_damaged_or_later_store_names_its_remedy(semgen, birds, folder):
    semgen("dictionary", "add", birds)
    with closing(sqlite3.connect(folder / "birds.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "Upgrade semgen-hf" in semgen("lookup", "heron", "--dictionary", "birds")[2]
    (folder / "birds.sqlite").write_bytes(b"oops" * 999)
    assert "add it again" in semgen("lookup", "heron", "--dictionary", "birds")[2]
    assert "damaged" in semgen("dictionary", "list")[1] and semgen("dictionary", "remove", "birds")[0] == 0


@pytest.mark.slow
def test_a_store_goes_through_the_hub_with_its_licence(semgen, birds, tmp_path):
    semgen("dictionary", "add", birds)
    with FakeHub() as hub:
        run_against(hub, tmp_path, PUSH_AND_ADD)
        hub.shutdown()
    assert b"license: cc-by-4.0" in hub.repos["tester/birds"]["README.md"]
    ours, shared = open_stores(["birds", "shared"])
    assert shared.senses("heron") == ours.senses("heron") and shared.about.licence == "cc-by-4.0"
