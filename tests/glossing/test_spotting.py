"""Which words and phrases of a text are considered for a gloss. No model runs here."""

import re

import pytest
from conftest import stores_of

from semgen_hf.data.documents.reading import paragraphs_of
from semgen_hf.dictionaries.sense import Sense
from semgen_hf.glossing.spotting import Spotter
from semgen_hf.glossing.vocabulary import Vocabulary
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.language.language import Language
from semgen_hf.lookup.dictionary import Dictionary

HEADWORDS = """heron,wren,bramble,estuary,dwindle,frugal,diffident,parsimonious,toxic,derelict,noncommittal,Lugubrious
know-it-all,ne'er-do-well,baker's dozen,Pyrrhic victory,kick the bucket,apart,catch-22,café au lait,QALY,grind,trudge
give up,put on,pull someone's leg,make up one's mind,take someone to task,pull oneself together,spill the beans
one's cup of tea,bird of passage,heirloom"""
ENGLISH = Language(bundled_inflections())
DICTIONARY = Dictionary(stores_of([Sense(word, "", "test") for word in re.split("[\n,]", HEADWORDS)]), ENGLISH)


def spotted(text, format="text", known=(), level=4.0):
    spotter = Spotter(paragraphs_of(text, format), Vocabulary(DICTIONARY, level, known))
    return [spot for _, spots in spotter for spot in spots]


def words(*arguments, **options):
    return [spot.query.context[slice(*spot.query.span)] for spot in spotted(*arguments, **options)]


@pytest.mark.parametrize(
    ("typeset", "word"),
    [
        ("parsimo-\nnious", "parsimonious"),
        ("parsimo-\r\n  nious", "parsimonious"),
        ("parsimo-\n\n\fnious", "parsimonious"),
        ("parsimo- nious", "parsimonious"),
        ("parsimo\u00ad\nnious", "parsimonious"),
        ("parsi\u200bmo\u2060nio\u200dus", "parsimonious"),
        ("dif\ufb01dent", "diffident"),
        ("\u029c\u1d07\u0280\u1d0f\u0274", "heron"),
        ("know-it-\nall", "know-it-all"),
    ],
)
def test_a_word_is_whole_however_it_was_typeset(typeset, word):
    [spot] = spotted(text := f"He is a {typeset} man.")
    assert (spot.query.word, spot.query.context, text[slice(*spot.span)]) == (word, f"He is a {word} man.", typeset)


def test_a_hyphen_that_belongs_to_the_text_stays():
    [spot] = spotted("A well-\nknown heron of the pre-\nand post-war years could under-\nstand.")
    assert spot.query.context.split() == "A well-known heron of the pre- and post-war years could understand.".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a non-committal answer", ["non-committal"]),
        ("a ne\u2019er-do-well", ["ne'er-do-well"]),
        ("an un-frugal man", ["un-frugal"]),
        ("a heron-free lake", ["heron-free"]),
        ("a non-binding vote", []),
        ("a half-derelict house", ["derelict"]),
        ("he was safe--frugal too", ["frugal"]),
    ],
)
def test_no_half_of_a_compound_is_glossed_that_means_something_else_alone(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    "form", ["baker\u2019s dozen", "Pyrrhic victories", "kicked the bucket", "catch-22", "cafe au lait", "QALY"]
)
def test_what_the_dictionary_finds_is_found_in_a_text(form):
    assert DICTIONARY.senses(form) and words(f"It was a {form} for us.")[0] == form.replace("\u2019", "'")


def test_words_that_only_spell_a_headword_together_are_no_phrase():
    assert words("It is a part of it.", level=8) == ["part"]


@pytest.mark.parametrize(
    ("text", "format", "expected"),
    [
        ("THE HERON STOOD in the water.", "text", ["HERON"]),
        ("Lugubrious days followed.", "text", ["Lugubrious"]),
        ("The sun went down,\nFrugal and slow.", "text", ["Frugal"]),
        ("We went to ask\nBramble, who was\nat home.", "text", []),
        ("WREN: Be frugal.\nBramble: Why?\nBramble: Well?", "text", ["frugal"]),
        ("I met MR. BRAMBLE today.", "text", []),
        ("WREN. Be frugal.\nHERON. Why?\nWREN. So.\nHERON. Well.", "text", ["frugal"]),
        ("<p>As he wrote, <q>Frugal people save.</q>", "html", ["Frugal"]),
        (
            "00:00:01,000 --> 00:00:02,000\nI know it well\nFrugal men save\nHerons eat fish",
            "srt",
            ["Frugal", "Herons"],
        ),
        ("00:00:01,000 --> 00:00:02,000\nFrugal: that is what he is.", "srt", ["Frugal"]),
        ("Heron: a bird.", "text", ["Heron"]),
        ("00:00:01,000 --> 00:00:02,000\n>> Wren: Did you ask\nBramble?\n[Heron] No.", "srt", []),
        ("<p>It is frugal<sup>a</sup> and derelict<a href=#n>12</a>.", "html", ["frugal", "derelict"]),
        ("It is frugal<sup>1</sup>.", "markdown", ["frugal"]),
    ],
)
def test_names_are_told_from_other_words_with_capitals(text, format, expected):
    assert words(text, format) == expected


def test_a_speakers_label_and_dash_are_no_part_of_the_sentence():
    spots = spotted("1\n00:00:01,000 --> 00:00:02,000\n- MAN 2: A heron\n- Be frugal.", "srt")
    assert [spot.query.context for spot in spots] == ["A heron", "Be frugal."]


TEXT = "Two herons trudged by the estuary, and our savings dwindled."


@pytest.mark.parametrize(
    "content",
    [
        "herons\n2. estuary\nto dwindle\ntrudge (v)\n",
        "- heron (2)\n* An estuary = Mündung\ndwindled - schwand\ntrudge: stapfen\n",
        "heron, estuary, dwindle, trudge",
        "heron, estuary\ndwindle, trudge\n",
        "heron, frugal\nestuary, dwindle, trudge\n",
        "".join(f"English,German,{word},übersetzt\n" for word in ("heron", "estuary", "dwindle", "trudge")),
        "#separator:tab\nThe {{c1::heron}} {{c2::trudged}}.\t\nestuary\tx\nThey {{c1::dwindle::verb}}.\t\n",
        "heron\tReiher\nestuary\tMündung\ndwindle\tschwinden\ntrudge\tstapfen\n",
        "1;heron;Reiher\n2;estuary;Mündung\n3;dwindle;schwinden\n4;trudge;stapfen\n",
        "term,parent,translation\nherons,,Reiher\nestuary,,\ndwindled,dwindle,\ntrudge,,\n",
        "Morph-Lemma,Morph-Inflection\nheron,herons\nestuary,estuary\ndwindle,dwindles\ntrudge,trudge\n",
        "#separator:tab\n#html:true\n<b>heron</b>\tx\n\tx\nestuary\tx\ndwindle&nbsp;\tx\ntrudge [sound:t.mp3]\tx\n",
        '["heron", "estuary", "dwindle", "trudge"]',
    ],
)
@pytest.mark.filterwarnings("error")
def test_known_words_are_skipped_as_people_list_them(tmp_path, content):
    (tmp_path / "known.txt").write_text(content, encoding="utf-8")
    assert len(words(TEXT)) == 4 and words(TEXT, known=tmp_path / "known.txt") == []


def test_a_known_word_that_matches_nothing_is_named():
    with pytest.warns(UserWarning, match="1 in all, such as 'heron Reiher'"):
        assert words("A heron was frugal.", known=["heron Reiher", "frugal"]) == ["heron"]


def test_a_known_word_does_not_stand_for_another_that_it_looks_like_a_form_of():
    assert words("We grind it.", known=["ground"], level=5) == ["grind"]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("She [gave it up] in May.", "give up"),
        ("She [gives the old job up].", "give up"),
        ("He [put it on] yesterday.", "put on"),
        ("Stop [pulling my leg]!", "pull someone's leg"),
        ("They [pulled the new boy\u2019s leg].", "pull someone's leg"),
        ("They [made up their own minds].", "make up one's mind"),
        ("We [took Wren to task].", "take someone to task"),
        ("[Pull yourselves together].", "pull oneself together"),
        ("He [spilled the political beans].", "spill the beans"),
        ("It is not [her cup of tea].", "one's cup of tea"),
        ("They are [birds of passage].", "bird of passage"),
        ("He put the book on the table.", None),
        ("He put his hat on top.", None),
        ("What they gave was up.", None),
        ("Give, up to a point.", None),
        ("Stop pulling the leg.", None),
    ],
)
def test_a_phrase_is_found_inflected_split_and_with_its_blanks_filled(text, phrase):
    found = [(spot.query.word, spot.span) for spot in spotted(re.sub(r"[][]", "", text)) if spot.is_phrase]
    assert found == ([(phrase, (text.index("["), text.index("]") - 1))] if phrase else [])


def test_a_hard_word_within_a_split_verb_keeps_its_own_place():
    text = "She gave the heirloom up."
    assert [text[slice(*spot.span)] for spot in spotted(text)] == ["gave", "heirloom"]
