"""Texts to read, in each format."""

import gzip
import io
import re
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semgen_hf.data.documents.reading import FORMATS, paragraphs_of, read_document

SOURCES = {
    "a.txt": "The marsh\n\nA heron stood by the café.\n \nIt flew.\n",
    "a.md": "# The marsh\n\nA *heron* [stood](http://by.org/the) by the\ncaf&eacute;.\n\n> ![flew](It.png)It **flew**.",
    "a.html": "<title>heron</title><h1>The marsh</h1><script>a<b</script>\n<p class=heron>A <em>he</em>ron stood by\n"
    "the caf&eacute;.<!-- It --><p>It flew.",
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\nThe marsh.\n\n2\n00:00:03,000 --> 00:00:04,000\nA <i>heron</i> stood\n"
    "\n3\n00:00:05,000 --> 00:00:06,000\nby the café.\n\n4\n00:00:07,000 --> 00:00:08,000\nIt flew.\n",
}
SEEN = [["The", "marsh"], ["A", "heron", "stood", "by", "the", "café"], ["It", "flew"]]
PACKAGE = """<?xml version="1.0"?><package xmlns="http://www.idpf.org/2007/opf" version="3.0" unique-identifier="id">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>Birds</dc:title></metadata><manifest>
<item id="b" href="a.xhtml" media-type="application/xhtml+xml"/>
<item id="a" href="text/first%20part.xhtml" media-type="application/xhtml+xml"/>
</manifest><spine><itemref idref="a"/><itemref idref="b"/></spine></package>"""
BOOK = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
    '<rootfiles><rootfile full-path="book/all.opf" media-type="application/oebps-package+xml"/></rootfiles>'
    "</container>",
    "book/all.opf": PACKAGE,
    "book/a.xhtml": "<html><head><title/></head><body><p>It flew.</p></body></html>",
    "book/text/first part.xhtml": "<h1>The marsh</h1><p>A heron stood by the café.</p>",
}


def read(path):
    return read_document(path).paragraphs


def words(paragraphs):
    return [re.findall(r"\w+", paragraph.text) for paragraph in paragraphs]


def spans(paragraphs):
    return {
        word[0]: paragraph.in_source(*word.span())
        for paragraph in paragraphs
        for word in re.finditer(r"\w+", paragraph.text)
    }


def write_book(path, **changes):
    with zipfile.ZipFile(path, "w") as book:
        for name, content in (BOOK | changes).items():
            book.writestr(name, content)
    return path


@pytest.mark.parametrize("name", SOURCES)
def test_each_format_gives_the_same_words_and_their_places_in_the_file(name, tmp_path):
    (file := tmp_path / name).write_text(source := SOURCES[name], encoding="utf-8")
    paragraphs = read(file)
    assert words(paragraphs) == SEEN and paragraphs[0].is_heading == name.endswith(("md", "html"))
    for word, (start, end) in spans(paragraphs).items():
        assert source[start:end].replace("</em>", "").replace("&eacute;", "é") == word
    assert spans(paragraphs)["flew"][0] == source.rindex("flew") and spans(paragraphs)["It"][0] == source.rindex("It")
    for saved in (source.replace("\n", "\r\n").encode("utf-8-sig"), source.encode("utf-16")):
        file.write_bytes(gzip.compress(saved))
        assert read(file) == paragraphs


@pytest.mark.parametrize("source", [SOURCES["a.srt"], "<!DOCTYPE html>" + SOURCES["a.html"], SOURCES["a.txt"]])
def test_standard_input_shows_its_format_by_its_opening(source, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(source.encode())))
    assert words(read("-")) == SEEN


@pytest.mark.parametrize(
    ("format", "source"), [("markdown", "Run `grep`.\n\n    awk\n"), ("html", "Run <code>grep</code><pre><code>awk")]
)
def test_code_is_kept_but_is_no_prose(format, source):
    assert spans(paragraphs_of(source, format)) == {"Run": (0, 3), "grep": None, "awk": None}


def test_wrapped_lines_are_joined_and_a_poems_are_not():
    assert [paragraph.text.count("\n") for paragraph in paragraphs_of("word " * 14 + "\nend\n\nshort\nlines")] == [0, 1]


def test_a_book_is_read_in_the_order_of_its_spine(tmp_path):
    paragraphs = read(write_book(tmp_path / "a.epub"))
    text = "\n\n".join(paragraph.text for paragraph in paragraphs)
    assert words(paragraphs) == SEEN and all(text[slice(*span)] == word for word, span in spans(paragraphs).items())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"META-INF/encryption.xml": '<CipherReference URI="book/a.xhtml"/>'}, "locked with DRM"),
        ({"book/all.opf": PACKAGE.replace("a.xhtml", "lost.xhtml")}, "no whole EPUB .*lost.xhtml"),
        ({"book/all.opf": "<package"}, "no whole EPUB"),
        ({"book/a.xhtml": "word " * 500}, "over the limit of 2,000"),
    ],
)
def test_a_book_that_cannot_be_read_says_why(tmp_path, changes, message, monkeypatch):
    monkeypatch.setattr("semgen_hf.data.documents.reading.MAX_LENGTH", 2000)
    with pytest.raises(ValueError, match=message):
        read_document(write_book(tmp_path / "a.epub", **changes))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "%PDF-1.4", "no whole PDF"),
        ("a.txt", "{\\rtf1 Hello}", "is not text, Markdown"),
        ("a.srt", "No cue.", "no text when it is read as srt"),
        ("a.epub", "x", "damaged"),
    ],
)
def test_a_file_of_another_kind_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        read_document(tmp_path / name)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([" owl ", *"*_[]()<>`|&#\\\n", "\n\n", "<p>", "</b>", "&amp;", "- "])).map("".join))
def test_a_words_place_in_the_source_holds_that_word(source):
    for paragraphs_in in FORMATS.values():
        for paragraph in paragraphs_in(source):
            places = (paragraph.in_source(*word.span()) for word in re.finditer("owl", paragraph.text))
            assert {source[slice(*place)] for place in places if place} <= {"owl"}


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ('"Where is it?"\n"Here," she said.\nHe took it.', 3),
        ("WREN: where is it\nPIKE: here", 2),
        ("It was a long day and the road went on and on before them.\nThey walked\non.", 1),
    ],
)
def test_a_speech_in_a_line_of_its_own_is_a_paragraph(text, count):
    assert len(paragraphs_of(text)) == count


def test_rolling_captions_are_read_once_and_a_later_repeat_is_read_again():
    cues = ["01.000 --> 00:02.000\n \nwe<00:01.500><c> saw</c>", "02.000 --> 00:03.000\nwe saw\na heron"]
    cues += ["03.000 --> 00:04.000\na heron\n ", "09.000 --> 00:10.000\na heron"]
    [paragraph] = paragraphs_of("WEBVTT" + "".join(f"\n\n00:{cue}" for cue in cues), "srt")
    assert paragraph.text == "we saw a heron a heron"


def test_a_pictured_initial_is_part_of_its_word_and_any_other_picture_is_not():
    assert words(paragraphs_of('<p><img alt="W"/>inter <img alt="A map"/>came.', "html")) == [["Winter", "came"]]


def test_a_book_may_be_a_folder_and_reads_no_file_outside_it(tmp_path):
    zipfile.ZipFile(write_book(tmp_path / "a.zip")).extractall(folder := tmp_path / "a.epub")
    assert words(read(folder)) == SEEN
    (tmp_path / "private.xhtml").write_text("<p>Private.")
    (folder / "book/all.opf").write_text(PACKAGE.replace("a.xhtml", "../../private.xhtml"))
    with pytest.raises(ValueError, match="no whole EPUB"):
        read_document(folder)


def test_a_pages_name_may_lack_the_flag_for_utf8(tmp_path):
    changes = {"book/all.opf": PACKAGE.replace("a.xhtml", "caf%C3%A9.xhtml"), "book/cafXX.xhtml": "<p>It flew."}
    file = write_book(tmp_path / "a.epub", **changes)
    file.write_bytes(file.read_bytes().replace(b"cafXX", "café".encode()))
    assert words(read(file)) == SEEN


def test_a_page_in_a_foreign_format_is_read_from_its_fallback_or_is_reported(tmp_path):
    foreign = PACKAGE.replace(
        "</manifest>", '<item id="x" href="x.xml" media-type="text/xml" fallback="b"/></manifest>'
    )
    foreign = foreign.replace('idref="b"', 'idref="x"')
    assert words(read(write_book(tmp_path / "a.epub", **{"book/all.opf": foreign}))) == SEEN
    with pytest.warns(UserWarning, match="1 pages hold no text that can be read, such as x.xml"):
        read_document(write_book(tmp_path / "a.epub", **{"book/all.opf": foreign.replace(' fallback="b"', "")}))


def test_a_link_in_the_spine_may_name_a_place_in_its_page(tmp_path):
    package = PACKAGE.replace("a.xhtml", "a.xhtml#end")
    assert words(read(write_book(tmp_path / "a.epub", **{"book/all.opf": package}))) == SEEN
