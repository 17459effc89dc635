"""WordNet's sense keys and order, and its download, from a server on this machine."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import nltk
import pytest
from nltk.downloader import Downloader

from semgen_hf.data.corpora.wordnet import WordNet
from semgen_hf.dictionaries.wordnet import wordnet_senses

ADJECTIVES = """00000001 00 a 01 big(a) 1 001 & 00000002 s 0000 | large
00000002 00 s 03 Great 0 great 1 big a 001 & 00000001 a 0000 | important
"""


def test_a_sense_has_its_key_count_and_rank(wordnet_folder, tmp_path):
    shutil.copytree(wordnet_folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "data.adj").write_text(ADJECTIVES)
    (tmp_path / "index.adj").write_text("big a 2 1 & 2 1 00000002 00000001\n")
    (tmp_path / "cntlist.rev").write_text("big%5:00:10:big(a):01 1 7\n")
    senses = [(s.word, s.id, s.count, s.rank) for s in wordnet_senses(WordNet(tmp_path)) if s.pos == "ADJ"]
    assert senses == [
        ("big", "big%3:00:01::", 0, 2),
        ("Great", "great%5:00:00:big:01", 0, 1),
        ("big", "big%5:00:10:big:01", 7, 1),
    ]


@pytest.fixture
def server(wordnet_folder, tmp_path, monkeypatch):
    """NLTK's index and package, on a machine without WordNet. It gives the folder that it serves."""
    served, home = tmp_path / "served", tmp_path / "nltk_data"
    shutil.copytree(wordnet_folder, tmp_path / "unpacked/wordnet")
    shutil.make_archive(served / "wordnet", "zip", tmp_path / "unpacked")
    home.mkdir(mode=0o700)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as http:
        url, content = f"http://127.0.0.1:{http.server_port}", (served / "wordnet.zip").read_bytes()
        size = sum(file.stat().st_size for file in wordnet_folder.iterdir())
        package = f'id="wordnet" subdir="corpora" url="{url}/wordnet.zip" unzip="0" unzipped_size="{size}"'
        package += f' size="{len(content)}" checksum="{hashlib.md5(content).hexdigest()}"'
        package += f' sha256_checksum="{hashlib.sha256(content).hexdigest()}"'
        (served / "index.xml").write_text(f"<nltk_data><packages><package {package}/></packages></nltk_data>")

        monkeypatch.setattr(Downloader, "DEFAULT_URL", f"{url}/index.xml")
        monkeypatch.setattr(nltk.data, "path", [str(home)])
        monkeypatch.setattr("nltk.pathsec.ENFORCE", False)  # NLTK's setting that allows a local server
        monkeypatch.setattr("semgen_hf.data.corpora.wordnet.SYSTEM_FOLDERS", ())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("WNSEARCHDIR", "WNHOME"):
            monkeypatch.delenv(name, raising=False)
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield served
        http.shutdown()


@pytest.mark.filterwarnings("ignore:Security Violation")
def test_it_is_downloaded_on_first_use_and_only_then(server, wordnet_folder, capsys):
    assert WordNet().synsets == WordNet(wordnet_folder).synsets
    assert "Downloading WordNet" in capsys.readouterr().err
    shutil.rmtree(server)
    assert WordNet().synsets and not capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:Security Violation")
@pytest.mark.parametrize("missing", ["index.xml", "wordnet.zip"])
def test_a_failed_download_says_what_to_do(server, missing):
    (server / missing).unlink()
    with pytest.raises(FileNotFoundError, match=r"(?s)download failed.*404.*--wordnet"):
        WordNet()
