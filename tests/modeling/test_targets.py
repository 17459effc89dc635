"""Finding the target however it is inflected, spelled or marked up, with the bundled inflections."""

import warnings

import pytest
from transformers import AutoProcessor

import semgen_hf
from semgen_hf.data import Entry
from semgen_hf.data.entry import queries_for
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.modeling.inflections import Inflections
from semgen_hf.modeling.queries import TargetNotFoundWarning, locate

INFLECTIONS = bundled_inflections()


def seen(word, context, span=None):
    query = locate(word, context, span, INFLECTIONS, 150)
    start, end = query.span
    return query.word, f"{query.context[:start]}[{query.context[start:end]}]{query.context[end:]}"


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("woman", "Both [women] left."),
        ("fireman", "The [firemen] came."),
        ("person", "Few [people] know."),
        ("die", "Roll the [dice]."),
        ("abrogate", "It was [abrogated]."),
        ("geese", "A [goose] honked."),
        ("find", "She [found] it."),
        ("hand in", "He [handed the essay in] late."),
        ("took off", "She [takes her friend's coat off]."),
        ("put off", "Put it down, and [put off] the rest."),
        ("IT", "Give it to [IT]."),
        ("it", "IT has [it]."),
        ("March", "We march in [March]."),
        ("win", "I won't [win]."),
        ("win", "It won\u2019t be [won]."),
        ("do", "I [don't] know."),
        ("resume", "Send a [résumé]."),
        ("résumé", "Resume your [résumé]."),
        ("fiancée", "Two [fiancees]."),
        ("email", "Three [e-mails] came."),
        ("co-operate", "They [cooperated]."),
        ("penalize", "They [penalise] us."),
        ("analyse", "She is [analyzing] it."),
        ("color", "The [colours] ran."),
        ("centre", "Both [centers] closed."),
        ("defense", "A weak [defence]."),
        ("oeuvre", "Her [œuvre]."),
        ("银行", "我去了[银行]。"),
        ("bank", "我去了[bank]里。"),
        ("猫", "[猫]が好きです"),
        ("은행", "[은행]에 갔다"),
        ("पानी", "पान और [पानी]"),
    ],
)
def test_the_target_is_found(word, expected):
    assert seen(word, expected.replace("[", "").replace("]", "")) == (word, expected.replace("\u2019", "'"))


@pytest.mark.parametrize(
    ("word", "context"),
    [
        ("win", "I won't go."),
        ("give up", "Give it to her, then look up."),
        ("for", "All four left."),
        ("prize", "Prise it open."),
        ("पान", "पानी"),
        ("ice age", "ice of an age"),
    ],
)
def test_a_lookalike_is_no_target(word, context):
    with pytest.warns(TargetNotFoundWarning):
        assert seen(word, context) == (word, f"[{word}]")


@pytest.mark.parametrize(
    ("selection", "word"),
    [
        *(
            (text, "otter")
            for text in ("otter,", "\u201cotter", "(otter).", "otter\u2019s", "<b>otter</b>&nbsp;", "otter\u2026")
        ),
        ("\ufb02ask", "flask"),
        *((text, text) for text in ("U.S.", "C++", "C#", "-ing", "it's", "pass (away)", "?")),
    ],
)
def test_a_selection_loses_what_is_stuck_to_it(selection, word):
    assert seen(selection, None)[0] == word


@pytest.mark.parametrize(
    ("word", "context", "span", "expected"),
    [
        ("seal", "A <i>seal</i> broke the <b>seal</b>.", None, "A seal broke the [seal]."),
        ("seal", "A seal broke the {{c2::seal::wax}}.", None, "A seal broke the [seal]."),
        ("seal", "A seal broke the **seal**.", None, "A seal broke the [seal]."),
        ("seal", "<b>Note:</b><br>a seal<strong> sealed </strong>it", None, "Note: a seal [sealed] it"),
        ("seal", "<b>Note:</b> a seal", None, "Note: a [seal]"),
        ("be", "Thou <b>art</b> late.", None, "Thou [art] late."),
        ("seal", "<div style=\"a: 'b>'\">Salt&nbsp;&amp; seal</div>[sound:a.mp3]", None, "Salt & [seal]"),
        ("seal", "<p>A seal</p><p>a seal</p>", (18, 22), "A seal a [seal]"),
        ("seal", "If a<b and c>d, R&D seal List<T>", None, "If a<b and c>d, R&D [seal] List<T>"),
        ("office", "The \ufb01rst o\ufb03ce", None, "The first [office]"),
        (None, "A {{c1::seal}} barked.", None, "A [seal] barked."),
        (None, "A seal, barking", (2, 7), "A [seal], barking"),
    ],
)
def test_markup_does_not_reach_the_model_and_bold_marks_the_target(word, context, span, expected):
    assert seen(word, context, span) == (word or "seal", expected)


def test_accents_and_hyphens_do_not_cost_a_word_its_vector(table):
    assert table.find("Rivér") == table.find("ri-ver") == table.find("river") != table.find("ri ver")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("word", "context", "count"),
    [
        ("Hund", "Der Hund läuft schnell über die Straße.", 1),
        ("banque", "Je suis allé à la banque ce matin.", 1),
        ("banco", "Me senté en el banco del parque.", 1),
        ("банк", "Я пошёл в банк.", 1),
        ("银行", None, 1),
        ("café", None, 0),
        ("gapper", "Bob's gapper cleared the bags.", 0),
        ("gig", "He landed a pro mentorship gig.", 0),
        ("sift", "sift flour oats sugar and salt in a bowl", 0),
        ("broth", "pour chicken broth into a large pot dutch oven or stockpot", 0),
        ("node", "sinoatrial block; sinoatrial node", 0),
        ("septarian", "septarian concretions; septarian nodules", 0),
        ("bank", "The sign over the bank said 银行.", 0),
    ],
)
def test_text_that_is_plainly_not_english_gets_one_warning(word, context, count):
    processor = AutoProcessor.from_pretrained(semgen_hf.checkpoint("small"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        queries_for([Entry(word, context)] * 3, processor.query)
    assert ["reads English" in str(warning.message) for warning in caught] == [True] * count


@pytest.mark.parametrize(
    ("word", "definition", "restates"),
    [
        ("gave up", "to give up hope", True),
        ("disengagement", "the act of disengaging", True),
        ("happily", "in a happy manner", True),
        ("runner", "someone who runs", True),
        ("payment", "something that is paid", True),
        ("disengagement", "the act of disengaging from a fight", False),
        ("saw", "a tool that you see in a workshop", False),
        ("parent", "a part", False),
        ("deed", "an act", False),
    ],
)
def test_a_lemma_or_a_bare_derivation_restates_the_word(word, definition, restates):
    inflections = Inflections({"give": ["gave"], "pay": ["paid"], "see": ["saw"], "saw": ["saws"]})
    assert inflections.restates(word, definition) == restates
