"""Documents that are given back as themselves, with their glosses."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin

from semgen_hf.data.documents.marks import without_glosses
from semgen_hf.data.documents.reading import read_document
from semgen_hf.data.documents.subtitles import cues_of
from semgen_hf.glossing.glossed_files import write_glossed
from semgen_hf.glossing.glosser import Glosser
from semgen_hf.glossing.glosses import Placed
from semgen_hf.glossing.notes import short_gloss

EPUBCHECK = Path("/usr/share/java/epubcheck.jar")
MARKUP = 'a <b>bird</b> & "more" {\\an8} --> [x](y) \u0142'
PAGE = """<?xml version="1.0" encoding="utf-8"?>{doctype}
<html xmlns="http://www.w3.org/1999/xhtml"><head><title>Birds</title>
<link rel="stylesheet" type="text/css" href="style.css"/></head>\r\n<body>{body}</body></html>"""
CHAPTERS = {
    "one.xhtml": '<h1>One</h1><p>A <a href="two.xhtml">heron</a>, a <em>he</em>ron and a heron.</p>'
    '<p><img src="bird.svg" alt="A heron"/></p>',
    "two.xhtml": "<h1>Two</h1><ul><li>The caf&#233;'s heron</li></ul>",
    "three.xhtml": "<h1>Three</h1><p>It flew.</p>",
}
DOCTYPES = {
    2: '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.1//EN" "http://www.w3.org/TR/xhtml11/DTD/xhtml11.dtd">',
    3: "<!DOCTYPE html>",
}
NCX = """<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/" version="2005-1">
<head><meta name="dtb:uid" content="birds"/></head><docTitle><text>Birds</text></docTitle><navMap>
<navPoint id="a" playOrder="1"><navLabel><text>One</text></navLabel><content src="one.xhtml"/></navPoint>
</navMap></ncx>"""
NAV = """<nav xmlns:epub="http://www.idpf.org/2007/ops" epub:type="toc">
<ol><li><a href="one.xhtml">One</a></li></ol></nav>"""
SUBTITLES = {
    "srt": "1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>A heron\r\nflew</i>\r\n\r\n"
    "2\r\n00:00:03,000 --> 00:00:04,000\r\nby.",
    "vtt": "WEBVTT\n\nNOTE heron\n\nfirst\n00:01.000 --> 00:02.000 line:0\n<v Ann>A heron\nflew\n\n"
    "00:03.000 --> 00:04.000\nby.\n",
    "ass": "[Script Info]\n\n[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,Main,,0,0,0,,{\\i1}A heron\\Nflew\n"
    "Dialogue: 0,0:00:03.00,0:00:04.00,Main,,0,0,0,,by.\n",
}


def write_book(path, version=3):
    items = [(name, "application/xhtml+xml", "") for name in CHAPTERS]
    items += [("style.css", "text/css", ""), ("bird.svg", "image/svg+xml", "")]
    items += [("toc.ncx", "application/x-dtbncx+xml", "")]
    items += [("nav.xhtml", "application/xhtml+xml", 'properties="nav"')] * (version == 3)
    manifest = "".join(f'<item id="{name}" href="{name}" media-type="{kind}" {more}/>' for name, kind, more in items)
    modified = '<meta property="dcterms:modified">2020-01-01T00:00:00Z</meta>' * (version == 3)
    pages = CHAPTERS | ({"nav.xhtml": NAV} if version == 3 else {})
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
        '<rootfiles><rootfile full-path="all.opf" media-type="application/oebps-package+xml"/></rootfiles></container>',
        "all.opf": f'<package xmlns="http://www.idpf.org/2007/opf" version="{version}.0" unique-identifier="id">'
        '<metadata xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>Birds</dc:title><dc:language>en</dc:language>'
        f'<dc:identifier id="id">birds</dc:identifier>{modified}</metadata><manifest>{manifest}</manifest>'
        '<spine toc="toc.ncx">' + "".join(f'<itemref idref="{name}"/>' for name in CHAPTERS) + "</spine></package>",
        "toc.ncx": NCX,
        "style.css": "p { color: navy }",
        "bird.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>',
        **{name: PAGE.format(doctype=DOCTYPES[version], body=body) for name, body in pages.items()},
    }
    with zipfile.ZipFile(path, "w") as book:
        for name, content in members.items():
            book.writestr(name, content)
    return path


def members_of(path):
    with zipfile.ZipFile(path) as book:
        return {name: book.read(name).decode() for name in book.namelist()}


def glossed(file, name, definition=MARKUP, **options):
    """Gloss each heron of a file, and return the new file."""
    gloss = {"word": "heron", "lemma": "heron", "definition": definition, "source": "<birds>", "confidence": 0.9}
    gloss |= {"pos": "NOUN", "labels": [], "pronunciation": "/\u02c8h\u025br\u0259n/", "alternatives": []}
    document = read_document(file)
    placed = [
        Placed(gloss, number, word.span())
        for number, paragraph in enumerate(document.paragraphs)
        for word in re.finditer("heron", paragraph.text)
    ]
    write_glossed(document, placed, file.with_name(name), **options)
    return file.with_name(name)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("hints", [False, True])
def test_a_book_keeps_all_but_its_marks_and_a_second_glossing_doubles_nothing(tmp_path, version, hints):
    before = members_of(book := write_book(tmp_path / "a.epub", version))
    after = members_of(once := glossed(book, "b.epub", hints=hints))
    assert [name for name in before if before[name] != after[name]] == ["one.xhtml", "two.xhtml"]
    assert {name: without_glosses(text, "html") for name, text in after.items()} == before
    assert members_of(glossed(once, "c.epub", hints=hints)) == after
    page = ElementTree.fromstring(after["one.xhtml"])
    assert MARKUP in "".join(page.itertext()) and page.find(".//{*}b") is None
    assert [after[name].count("semgen-hint-text") for name in CHAPTERS] == [0, hints, 0]  # A tag splits the first.


def test_a_sense_is_marked_once_in_each_chapter_unless_every_use_is_asked_for(tmp_path):
    book = write_book(tmp_path / "a.epub")
    for every_use, counts in ((False, [1, 1, 0]), (True, [2, 1, 0])):
        after = members_of(glossed(book, "b.epub", every_use=every_use))
        for kind in ("noteref", "footnote"):
            assert [after[name].count(f'epub:type="{kind}"') for name in CHAPTERS] == counts


@pytest.mark.slow
@pytest.mark.parametrize("version", [2, 3])
def test_a_valid_book_stays_valid(tmp_path, version):
    if not EPUBCHECK.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("EPUBCheck is not installed.")
    book = glossed(write_book(tmp_path / "a.epub", version), "b.epub", hints=True, every_use=True)
    check = subprocess.run(["java", "-jar", EPUBCHECK, "--failonwarnings", book], capture_output=True, text=True)
    assert check.returncode == 0, check.stderr


@pytest.mark.parametrize("format", SUBTITLES)
def test_subtitles_keep_each_cue_and_its_timing_and_gain_one_line(tmp_path, format):
    (film := tmp_path / f"a.{format}").write_bytes((source := SUBTITLES[format]).encode())
    text = (once := glossed(film, f"b.{format}", "a <i>bird</i> {\\an8} --> it")).read_bytes().decode()
    cues, old = cues_of(text, format), cues_of(source, format)
    assert [cue[:2] for cue in cues] == [cue[:2] for cue in old]
    *own, added = (line.text for line in cues[0].lines)
    assert own == ["A heron", "flew"] and re.fullmatch(r"heron = .i.bird./i. ..an8. --. it", added)
    assert without_glosses(text, format) == source and text.count("-->") == source.count("-->")
    assert glossed(once, f"c.{format}", "a <i>bird</i> {\\an8} --> it").read_bytes() == once.read_bytes()


def test_subtitles_in_a_code_page_become_unicode_that_a_player_can_tell(tmp_path):
    (film := tmp_path / "a.srt").write_bytes(SUBTITLES["srt"].replace("by", "café").encode("cp1252"))
    written = glossed(film, "b.srt", "\u0142").read_bytes().decode()
    assert written.startswith("\ufeff") and "café" in written and "\u0142" in written


def test_markdown_gets_footnotes_and_keeps_its_links_and_headings(tmp_path):
    source = "# A heron\n\nA [heron](a.html), and a *heron*.  \n"
    (file := tmp_path / "a.md").write_text(source)
    text = glossed(file, "b.md").read_text(encoding="utf-8")
    assert text.startswith("# A heron\n\nA [heron](a.html), and a *heron[^semgen-1]*.  \n")
    page = MarkdownIt().use(footnote_plugin).render(text)
    assert "a &lt;b&gt;bird&lt;/b&gt; &amp; &quot;more&quot; {\\an8} --&gt; [x](y)" in page and "footnote-item" in page
    assert without_glosses(text, "markdown") == source


def test_a_word_that_only_a_link_has_is_reported(tmp_path):
    (file := tmp_path / "a.html").write_text("<p>A <a href=x>heron</a>")
    with pytest.warns(UserWarning, match="where no note can go.*heron"):
        assert glossed(file, "b.html").read_text() == file.read_text()


@pytest.mark.parametrize(
    ("definition", "confidence", "short"),
    [
        ("any of various wading birds with long legs and a long neck", 0.9, "wading birds with long legs"),
        ("(nautical) to turn over; capsize", 0.9, "turn over"),
        ("High, tall, having great height or stature or rank", 0.9, "High, tall"),
        ("behavior that is considered to be unacceptable by all", 0.9, "behavior that is considered to be\u2026"),
        ("a tall machine", 0.3, "tall machine?"),
    ],
)
def test_a_short_gloss_ends_where_it_still_makes_sense(definition, confidence, short):
    assert short_gloss({"definition": definition, "confidence": confidence}, 5) == short


@pytest.fixture
def gloss(semgen, tmp_path):
    (tmp_path / "birds.csv").write_text("word,definition\nheron,a wading bird")
    options = "--dictionary", tmp_path / "birds.csv", "--judge", "none", "--model", "small", "--level", "3.3"
    return lambda *words: semgen("gloss", *words, *options)


def test_chapters_are_listed_and_chosen_and_the_others_keep_their_glosses(gloss, tmp_path):
    book = write_book(tmp_path / "a.epub")
    assert re.findall(r"(\d)\D.*?(One|Two|Three)", gloss(book, "--chapters", "list")[1]) == [
        ("1", "One"),
        ("2", "Two"),
        ("3", "Three"),
    ]
    assert gloss(book, "--chapters", "2", "--output", tmp_path / "b.epub")[0] == 0
    assert gloss(tmp_path / "b.epub", "--chapters", "1", "--output", tmp_path / "c.epub")[0] == 0
    for name, counts in (("b.epub", [0, 1, 0]), ("c.epub", [1, 1, 0])):
        assert [members_of(tmp_path / name)[page].count("a wading bird") for page in CHAPTERS] == counts
    status, _, errors = gloss(book, "--chapters", "3-4")
    assert status == 2 and "from 1 to 3" in errors


@pytest.mark.parametrize(
    ("output", "message"), [("a.epub", "input"), ("b.srt", "End the name with .epub"), ("b.md", "nothing is converted")]
)
def test_no_output_replaces_its_input_or_has_another_format(gloss, tmp_path, output, message):
    before = (book := write_book(tmp_path / "a.epub")).read_bytes()
    status, _, errors = gloss(book, "--output", tmp_path / output)
    assert status == 2 and message in errors and book.read_bytes() == before


def test_an_interrupted_book_goes_on_where_it_stopped(gloss, tmp_path, monkeypatch):
    book, by_paragraph, firsts = write_book(tmp_path / "a.epub"), Glosser.by_paragraph, []
    whole = gloss(book, "--json", "--output", tmp_path / "whole.epub")[1]

    def stopping_once(glosser, paragraphs, level, known, first):
        firsts.append(first)
        for number, placed in enumerate(by_paragraph(glosser, paragraphs, level, known, first)):
            if number == 3 and not first:
                raise KeyboardInterrupt
            yield placed

    monkeypatch.setattr(Glosser, "by_paragraph", stopping_once)
    assert gloss(book, "--json", "--output", tmp_path / "b.epub")[0] and not (tmp_path / "b.epub").exists()
    _, resumed, errors = gloss(book, "--json", "--output", tmp_path / "b.epub")
    assert firsts == [0, 3] and "continuing" in errors and not list(tmp_path.glob(".*"))
    assert [each["span"] for each in json.loads(resumed)] == [each["span"] for each in json.loads(whole)]
    assert members_of(tmp_path / "b.epub") == members_of(tmp_path / "whole.epub")


def test_stats_count_the_known_words_and_rank_the_others_by_their_uses(gloss, tmp_path):
    text = "We saw Quennell with a heron, two herons and one egret."
    stats = json.loads(gloss("--text", text, "--stats", "--json")[1])
    assert (stats["words"], stats["known"]) == (11, pytest.approx(800 / 11))
    assert [(word["lemma"], word["uses"]) for word in stats["to_learn"]] == [("heron", 2), ("egret", 1)]
    (tmp_path / "known.txt").write_text("heron")
    assert "90.9%" in gloss("--text", text, "--stats", "--known", tmp_path / "known.txt")[1]
