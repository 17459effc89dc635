import gzip
import re
import struct
import zipfile

import pytest
import torch
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer

from semgen_hf.data import read_vectors
from semgen_hf.data.vectors.reading import stream_vectors
from semgen_hf.data.vectors.writing import write_vectors
from semgen_hf.modeling.word_table import WordTable

OWL, ELK = [1.5, -2.0], [0.25, 8.0]


def binary(word, vector):
    return word + b" " + struct.pack("<2f", *vector)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "vectors").write_bytes(content)
        table = read_vectors(tmp_path / "vectors")
        return dict(zip(table.words, table.values.tolist(), strict=True))

    return read


@pytest.mark.parametrize(
    "content",
    [
        b"owl 1.5 -2\nelk 0.25 8\n",
        b"2 2\nowl 1.5 -2 \nelk 2.5e-1 8",
        b"\xef\xbb\xbf2 2\r\nowl\t1.5\t-2\r\n\r\nelk\t0.25\t8\r\n",
        b"2 2\n" + binary(b"owl", OWL) + b"\n" + binary(b"elk", ELK) + b"\n",
        b"2 2\n" + binary(b"owl", OWL) + binary(b"elk", ELK),
        gzip.compress(b"2 2\n" + binary(b"owl", OWL) + binary(b"elk", ELK), mtime=0),
    ],
    ids=["glove", "word2vec", "windows", "binary", "binary without newlines", "gzip"],
)
def test_formats_are_told_by_their_content(read, content):
    assert read(content) == {"owl": OWL, "elk": ELK}


def test_a_zip_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        archive.writestr("a.txt", "owl 1.5 -2\n")
    assert read_vectors(tmp_path / "v.zip").words == ["owl"]
    with zipfile.ZipFile(tmp_path / "v.zip", "a") as archive:
        archive.writestr("b.txt", "elk 1 2\n")
    with pytest.raises(ValueError, match=r"2 files \(a.txt, b.txt\)"):
        read_vectors(tmp_path / "v.zip")


def test_words_may_hold_spaces_and_digits(read):
    content = "snowy owl 1.5 -2\nroute 66 0.25 8\n1.5 1 1\nx\u00a0y 2 2\n".encode()
    assert list(read(content)) == ["snowy owl", "route 66", "1.5", "x\u00a0y"]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (b"owl 1.5 -2\n 9 9\nelk 0.25 8\n", "1 blank word"),
        (b"owl 1.5 -2\nowl 9 9\nelk 0.25 8\n", "1 repeated word"),
        (b"5 2\nowl 1.5 -2\nelk 0.25 8\n", "may be cut short"),
        (b"3 2\n" + binary(b"\xe2\x82", ELK) + binary(b"owl", OWL) + binary(b"elk", ELK), "1 undecodable"),
    ],
)
def test_harmless_faults_warn_and_keep_the_rest(read, content, warning):
    with pytest.warns(UserWarning, match=warning):
        assert read(content) == {"owl": OWL, "elk": ELK}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"owl 1 2\nelk 1 2\nyak 3\n", "line 3"),
        (b"owl 1 2\nelk 0.5 1 2\n", "line 2"),
        (b"owl 1,5 2,5\n", "line 1"),
        (b"1 3\nowl 1.5 2.5\n", "line 2"),
        (b"owl nan 2\n", "'owl' contains NaN"),
        (b"owl 1 2\relk 1 2\r", "CR alone"),
        (b"", "no word vectors"),
        (b"2 2\n" + binary(b"owl", OWL) + b"elk \x00\x00", "cut short"),
        (gzip.compress(b"owl 1 2\n" * 9, mtime=0)[:-12], "cut short"),
        (b"\xba\x16O/\x0c" + bytes(20), "fastText model that is cut short"),
        (b"\x80\x04\x95", "pickle"),
    ],
)
def test_broken_files_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_fasttext_model_gives_its_words_vectors(tmp_path):
    model = FastText([["owl", "elk", "owl"]], vector_size=4, min_count=1, bucket=10, workers=1)
    save_facebook_model(model, str(tmp_path / "model.bin"))
    assert_close(read_vectors(tmp_path / "model.bin").vector("elk"), torch.tensor(model.wv["elk"]))


def test_a_models_embedding_table_names_words_and_pieces(encoder):
    table, vocabulary = read_vectors(encoder), AutoTokenizer.from_pretrained(encoder).get_vocab()
    weights = AutoModel.from_pretrained(encoder).get_input_embeddings().weight
    for token in ("bank", "a", "##a"):
        assert_close(table.values[table.index[token]], weights[vocabulary[token]])


def test_large_files_stream_in_chunks_across_read_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("semgen_hf.data.vectors.reading.CHUNK_ROWS", 40)
    monkeypatch.setattr("semgen_hf.data.vectors.reading._BLOCK", 50)
    table = WordTable([f"w{i}" for i in range(100)], torch.arange(300.0).view(100, 3))
    write_vectors([table], tmp_path / "v.bin")
    assert [len(chunk.words) for chunk in stream_vectors(tmp_path / "v.bin")] == [40, 40, 20]
    assert_close(read_vectors(tmp_path / "v.bin", limit=70).values, table.values[:70])


WORDS = st.text(st.characters(categories=["L", "N", "P"]), min_size=1, max_size=6)
VECTORS = st.lists(st.floats(-1e6, 1e6, width=32), min_size=3, max_size=3)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(WORDS, VECTORS, min_size=1, max_size=5))
def test_exported_vectors_come_back_exactly_here_and_in_gensim(tmp_path_factory, vectors):
    path = tmp_path_factory.mktemp("export") / "v.bin"
    write_vectors([WordTable(list(vectors), torch.tensor(list(vectors.values())))], path)
    ours, theirs = read_vectors(path), KeyedVectors.load_word2vec_format(path, binary=True)
    assert ours.words == theirs.index_to_key == list(vectors)
    assert ours.values.tolist() == theirs.vectors.tolist() == list(vectors.values())


def test_the_first_word_follows_the_header_as_word2vecs_own_reader_expects(tmp_path):
    write_vectors([WordTable(["owl"], torch.ones(1, 2))], tmp_path / "v.bin")
    count, size, word = re.match(rb"(\d+) (\d+)([^ ]*) ", (tmp_path / "v.bin").read_bytes()).groups()
    assert (int(count), int(size), word) == (1, 2, b"\nowl")
