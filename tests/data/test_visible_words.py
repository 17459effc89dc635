"""In every format, each word that a reader sees is read, at its place in the source, and no other word is.

A document is drawn as a template, in which SEEN stands for a visible word and HID for one that is not. Then each gets
a word of its own. Within a word, ~ stands for markup that a reader does not see.
"""

import io
import re
import zipfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_documents import BOOK

from semgen_hf.data.documents.epub import read_book
from semgen_hf.data.documents.reading import _book, paragraphs_of
from semgen_hf.data.documents.sentences import prose_of, sentences_in
from semgen_hf.language.language import Language

ANYWHERE = ["SEEN", "SEEN.", "SEEN, SEEN!", '"SEEN?"', "SE~EN", "\U0001f989 SEEN"]
HTML = [
    *(
        "<i>SEEN</i>",
        "<x-y>SEEN</x-y>",
        "<b><i>SEEN</b></i>",
        "<a href='/HID' title=\"a>HID\">SEEN</a>",
        "SEEN<br>SEEN",
    ),
    *("<ruby>SEEN<rt>HID</ruby>", "<ruby>SEEN<rp>(<rt>HID<rp>)</ruby>", "<!-- HID -->", "<![HID x]>", "SEEN\nSEEN"),
    *(
        "<script>a<b; HID</script>",
        "<span hidden>HID</span>",
        "<span style='visibility: hidden'>HID</span>",
        "<q>SEEN</q>",
        "SEEN<span class='footnote-ref'>1</span>",
        "&amp; SEEN &lt; SEEN",
        "< SEEN",
        "<title/>",
        "<code>HID</code>",
    ),
]
HTML_BLOCKS = [
    "<p>{}",
    "<p>{}</p>",
    "<ul><li>{}<li>SEEN</ul>",
    "<table> SEEN <tr><td>{}<td>SEEN</table>",
    "<h2>{}</h2>",
    "<dialog>HID</dialog><p>{}",
]
CUE = ["<i>SEEN</i>", "SEEN\nSEEN", "SEEN\n- SEEN", "&amp; SEEN", '<font color="HID">SEEN</font>', "a < SEEN"]
# The inline parts, the blocks around them, and the markup within a word
FORMATS = {
    "text": (["SEEN\nSEEN", "SEEN.\nSEEN", "<SEEN>"], ["{}\n", "{}\n\n", "  {}\n \n"], ["\u00ad", "\u200b", "\u2060"]),
    "html": (HTML, HTML_BLOCKS, ["<b></b>", "<wbr>", "&shy;", "<!--HID-->", "<span class=pagenum>[Pg 12]</span>"]),
    "markdown": (
        [
            "*SEEN*",
            "[SEEN](/HID 'HID')",
            "![HID](HID.png)",
            "`HID`",
            "$\\HID + x$",
            "SEEN[^HID]",
            "\\* SEEN &amp;",
            "<b title=HID>SEEN</b>",
            "\\| SEEN",
        ],
        [
            *("{}\n\n", "# {}\n", "> {}\nSEEN\n\n", "1. {}\n\tSEEN\n\n", "- " * 30 + "{}\n\n", "```\nHID\n```\n{}\n\n"),
            *(
                "[^HID]: {}\n\n    SEEN\n\n",
                "!!! note\n\n    {}\n\n",
                '!!! tip "SEEN"\n    {}\n\n',
                ":::tip\n{}\n:::\n\n",
            ),
            "## {} {#HID}\n\n",
            *("SEEN | SEEN\n-|-\n{} | SEEN\n\n", "> <div>SEEN\n> SEEN</div>\n\n{}\n\n", "[HID]: /HID\n\n{}\n\n"),
        ],
        ["<b></b>", "&shy;"],
    ),
    "srt": (
        [*CUE, "{\\an8}SEEN", "a < b SEEN > SEEN"],
        [
            "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n",
            "2\n00:00:03 --> 00:00:04\n{}\n",
            "0:00:05.0 -> 0:00:06.0\n{}\n \n",
        ],
        ["<i></i>", "{\\b1}"],
    ),
    "vtt": (
        [*CUE, "<v HID>SEEN", "<c.HID>SEEN</c>", "<ruby>SEEN<rt>HID</ruby>", "<00:01.500>SEEN", "&lrm;SEEN"],
        [
            *("00:01.000 --> 00:02.000 align:start\n{}\n\n", "HID\n00:03.000 --> 00:04.000\n{}\n\n"),
            *(
                "NOTE HID\nHID\n\n00:05.000 --> 00:06.000\n \n{}\n\n",
                "00:07.000 --> 00:08.000\n{}\n00:09.000 --> 00:10.000\n\n",
            ),
        ],
        ["<i></i>", "<00:01.200>"],
    ),
    "ass": (
        ["{\\i1}SEEN{\\i0}", "SEEN\\NSEEN", "SEEN\\hSEEN", "{HID}", "{\\p1}m 0 0 HID{\\p0}", "\\N- SEEN"],
        [
            "Dialogue: 0,0:00:01.00,0:00:02.00,HID,HID,0,0,0,,{}\n",
            "Comment: 0,0,0,,,0,0,0,,HID\nDialogue: 0,3,4,,,0,0,0,,{}\n",
        ],
        ["{\\b1}"],
    ),
}
HEADS = {
    "markdown": "---\nHID: HID\n---\n",
    "vtt": "WEBVTT HID\nKind: HID\n\n",
    "ass": "[Script Info]\nTitle: HID\n[Events]\n",
}


@st.composite
def documents(draw, format):
    """Return a source, and each visible word with its span there."""
    inline, blocks, within = FORMATS[format]
    lines = st.lists(st.sampled_from(ANYWHERE + inline), max_size=6).map(lambda parts: " ".join(["SEEN", *parts]))
    drawn = draw(st.lists(st.tuples(st.sampled_from(blocks), lines), min_size=1, max_size=6))
    template = HEADS.get(format, "") + "".join(block.replace("{}", line) for block, line in drawn)
    template = template.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    source, visible, numbers = "", {}, count()
    for part in re.split("(SE~?EN)", template):
        if part in ("SEEN", "SE~EN"):
            word = "seen" + "".join(chr(ord("a") + int(digit)) for digit in str(next(numbers)))
            part = word if part == "SEEN" else word[:2] + draw(st.sampled_from(within)) + word[2:]
            visible[word] = (len(source), len(source) + len(part))
        source += part
    return source, visible


def read_words(paragraphs):
    return [
        (word[0], paragraph.in_source(*place))
        for paragraph in paragraphs
        for sentence in sentences_in(prose_of(paragraph, Language()), Language())
        for word in re.finditer(r"[A-Za-z]{2,}", sentence.text)
        if (place := sentence.place_of(*word.span()))
    ]


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.filterwarnings("error")
@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.data())
def test_each_visible_word_is_read_once_at_its_place(format, data):
    source, visible = data.draw(documents(format))
    assert sorted(read_words(paragraphs_of(source, format))) == sorted(visible.items())


@settings(max_examples=50, derandomize=True, deadline=None)
@given(documents("html"))
def test_each_visible_word_of_a_book_is_read_once_at_its_place(document):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as book:
        for name, content in (BOOK | {"book/text/first part.xhtml": document[0], "book/a.xhtml": "<p>"}).items():
            book.writestr(name, content)
    paragraphs = _book(read_book(stream, "a.epub", 10**6), "a.epub", Path("a.epub")).paragraphs
    text, words = "\n\n".join(paragraph.text for paragraph in paragraphs), read_words(paragraphs)
    assert sorted(word for word, _ in words) == sorted(document[1])
    assert all(re.sub(r"\u00ad|\[Pg 12\]", "", text[slice(*span)]) == word for word, span in words)


@pytest.mark.parametrize(
    ("format", "source"),
    [
        ("srt", "1\n00:00:01 to 00:00:02\nlost\n\n2\n00:00:03,000 --> 00:00:04,000\nseen"),
        ("vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nseen\n\nlost"),
        ("ass", "Dialogue: lost\nDialogue: 0,1,2,,,0,0,0,,seen"),
    ],
)
def test_text_outside_any_cue_is_reported(format, source):
    with pytest.warns(UserWarning, match="belong to no cue.* The first is line"):
        assert [word for word, _ in read_words(paragraphs_of(source, format))] == ["seen"]


def test_markdown_that_is_nested_past_the_limit_is_refused():
    assert paragraphs_of("- " * 59 + "deep\n\nafter", "markdown")[0].text == "deep"
    with pytest.raises(ValueError, match="Line 1 is nested over 59"):
        paragraphs_of("- " * 60 + "deep\n\nafter", "markdown")


def test_a_long_paragraph_has_the_sentences_that_its_parts_have(monkeypatch):
    sentences = [f"Dr. Wren saw bird number {number} there." for number in range(40)]
    monkeypatch.setattr("semgen_hf.language.language.SPLIT_AT_ONCE", 150)
    [paragraph] = paragraphs_of(" ".join(sentences))
    assert [sentence.text for sentence in sentences_in(prose_of(paragraph, Language()), Language())] == sentences
