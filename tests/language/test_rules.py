"""Codes, forms, clauses, compounds and the telling of languages, without any model."""

import pytest

from semgen_hf.data.documents.reading import language_of, paragraphs_of
from semgen_hf.dictionaries.sense import Contents, Sense
from semgen_hf.dictionaries.store import Store
from semgen_hf.glossing.known_words import known_words
from semgen_hf.glossing.spotting import Spotter
from semgen_hf.glossing.vocabulary import Vocabulary
from semgen_hf.language.codes import language_code
from semgen_hf.language.detection import foreign_language
from semgen_hf.language.language import Language
from semgen_hf.lookup.dictionary import Dictionary
from semgen_hf.modeling.queries import Query, find_target, locate

HEADWORDS = {
    "de": "Hund/n gehen/v anfangen/v fangen/v Essen/n essen/v Keller/n Tür/n Schlüssel/n Reiher/n Nest/n kommen/v "
    "abkommen/v zukommen/v festnehmen/v nehmen/v preisgeben/v geben/v Küfer/n Anna/name im_Stich_lassen/v",
    "es": "dar/v contar/v cuenta/n ir/v ser/v quejarse/v sano/a hacer/v luz/n tomar_el_pelo/v",
    "fr": "hirondelle/n murmurer/v porte/n porter/v aujourd'hui/r rendez-vous/n rendre/v s'enfuir/v cœur/n",
    "ru": "собака/n идти/v",
    "ja": "図書/n 図書館/n 館/n 本/n 啄木鳥/n",
}
GERMAN = "Der alte Hund lag den ganzen Tag vor der Tür."


def dictionary_of(code):
    entries = (entry.replace("_", " ").split("/") for entry in HEADWORDS[code].split())
    senses = [Sense(word, f"a gloss {pos}", pos=pos, labels=("name",) * (pos == "name")) for word, pos in entries]
    return Dictionary([Store.build(Contents(code, senses, is_preferred=False, language=code))], Language(code=code))


def headwords_at(code, marked):
    before, word, after = marked.replace("]", "[").split("[")
    query = Query(word, before + word + after, (len(before), len(before + word)))
    return {sense.word for sense in dictionary_of(code).senses_for(query)}


def spotted(code, text, known=()):
    spotter = Spotter(paragraphs_of(text), Vocabulary(dictionary_of(code), "intermediate", known))
    return {text[slice(*spot.span)]: spot.query.word for _, spots in spotter for spot in spots}


@pytest.mark.parametrize(("tag", "code"), [("DE", "de"), ("pt-BR", "pt"), ("ger", "de"), ("en_US", "en"), (None, "en")])
def test_a_tag_gives_its_languages_code(tag, code):
    assert language_code(tag) == code


def test_a_languages_name_is_refused_with_its_code():
    with pytest.raises(ValueError, match="Give a code such as de\\."):
        language_code("German")


@pytest.mark.parametrize(
    ("code", "marked", "headwords"),
    [
        ("de", "Zwei [Hunde] bellten.", "Hund"),
        ("de", "Er [ging] heim.", "gehen"),
        ("de", "Das [Essen] ist kalt.", "Essen"),
        ("de", "Wir [essen] um acht.", "essen"),
        ("de", "[Essen] wir jetzt?", "Essen essen"),
        ("de", "Der Film [fängt] um acht an, glaube ich.", "anfangen"),
        ("de", "Er [fängt] den Ball an der Linie.", "fangen"),
        ("de", "Sie [nahm] den Mann, der dort stand, sofort fest.", "festnehmen"),
        ("de", "Er [kam] ab und zu.", "kommen"),
        ("de", "Er [kam] und schloss ab.", "kommen"),
        ("de", "Sie suchte nach den [Kellertürschlüsseln].", "Schlüssel"),
        ("es", "¿Puedes [dármelo]?", "dar"),
        ("es", "[Hazlo] ya.", "hacer"),
        ("es", "Ella [cuenta] ovejas.", "cuenta contar"),
        ("es", "Ayer [fue] al mar.", "ser ir"),
        ("es", "Se [quejó] mucho.", "quejarse"),
        ("es", "Son [sanas].", "sano"),
        ("es", "Apaga las [luces].", "luz"),
        ("fr", "Il vit [l\u2019hirondelle].", "hirondelle"),
        ("fr", "Non, [murmura-t-il].", "murmurer"),
        ("fr", "Elle [porte] un sac.", "porte porter"),
        ("fr", "C'est [aujourd'hui].", "aujourd'hui"),
        ("fr", "Ils [s'enfuirent].", "s'enfuir"),
        ("fr", "Deux [cœurs] battent.", "cœur"),
        ("ru", "Лают [собаки].", "собака"),
    ],
)
def test_a_word_as_it_stands_leads_to_its_headwords(code, marked, headwords):
    assert headwords_at(code, marked) == set(headwords.split())


@pytest.mark.parametrize(
    ("code", "word", "context", "target"),
    [
        ("de", "gehen", "Die Hunde gingen heim.", "gingen"),
        ("de", "anfangen", "Es fing gestern an.", "fing"),
        ("es", "dar", "Quiero dártelo hoy.", "dártelo"),
        ("fr", "œil", "Il ferma les yeux.", "yeux"),
    ],
)
def test_a_headword_is_found_in_its_context_by_the_library_and_by_a_table_made_from_it(code, word, context, target):
    forms = Language(code=code).inflections
    assert context[slice(*locate(word, context, None, forms, 100).span)] == target
    if code != "de" or word == "anfangen":  # Reading all of the library's German forms takes seconds.
        table = forms.table_for([word, "fangen"], context.lower().split())
        assert context[slice(*find_target(word, context, table))] == target


def test_german_nouns_are_no_names_and_a_compound_or_a_separable_verb_is_glossed_by_what_is_hard_in_it():
    text = "Anna Küfer gab das Reihernest nicht preis. Herr Küfer sah einen Reiher vor der Kellertür."
    spots = spotted("de", text)
    assert spots["gab"] == "preisgeben" and spots["Reiher"].lower() == "reiher"
    assert spots.keys().isdisjoint(["Anna", "Küfer", "Reihernest", "Kellertür", "Keller"])
    assert "Küfer" in spotted("de", "Der Küfer schwieg.")


def test_an_english_sentence_in_a_french_text_is_not_glossed_as_french():
    with pytest.warns(UserWarning, match="English are not glossed as French: 1"):
        assert not spotted("fr", "This is the hirondelle that they were looking for.")


def test_an_elision_is_no_part_of_the_marked_word():
    assert "hirondelle" in spotted("fr", "Il regardait l\u2019hirondelle.")


@pytest.mark.parametrize(
    ("code", "text", "phrase"),
    [("de", "Sie ließen ihn im Stich.", "im stich lassen"), ("es", "Me tomó el pelo.", "tomar el pelo")],
)
def test_a_phrase_is_found_with_its_verb_inflected_and_moved(code, text, phrase):
    assert [match.key for match in dictionary_of(code).phrases(text)] == [phrase]


def test_a_script_without_spaces_is_split_by_the_longest_listed_word():
    text, dictionary = "図書館で啄木鳥の本をPDFで", dictionary_of("ja")
    words = [text[slice(*span)] for span in dictionary.language.words(text, dictionary.lists)]
    assert words == ["図書館", "で", "啄木鳥", "の", "本", "を", "PDF", "で"]
    assert "啄木鳥" in spotted("ja", text)


def test_known_words_may_have_their_articles_and_an_english_column(tmp_path):
    (file := tmp_path / "known.csv").write_text("der Reiher,heron\nHunde,dogs\n", encoding="utf-8")
    known = known_words(file, Language(code="de"))
    assert known == ["der Reiher", "Hunde"] and not spotted("de", "Ich sah den Reiher.", known)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (GERMAN, "de"),
        ("El perro dormía delante de la puerta.", "es"),
        ("Собака спала дома весь день.", "ru"),
        ("この文書は the Debian system の使い方を説明します。", "ja"),
        ("She has a certain je ne sais quoi.", None),
        ("Escherichia coli grows in vitro", None),
        ("a la carte", None),
    ],
)
def test_only_a_text_that_plainly_is_in_another_language_is_taken_for_that(text, code):
    assert foreign_language(text) == code


def test_a_declared_language_counts_unless_the_text_or_the_user_says_otherwise():
    def page(tag, text):
        return paragraphs_of(f'<html lang="{tag}"><p>{text}</p></html>', "html")

    assert language_of(page("de-AT", GERMAN), None) == "de"
    assert language_of(page("de", "The old dog lay by the door all day long."), None) == "en"
    assert language_of(page("de", GERMAN), "nl") == "nl"
    with pytest.raises(ValueError, match=r"seems to be German.*--language de"):
        language_of(page("en", GERMAN), None)


@pytest.mark.parametrize(
    ("form", "headword"), [("Schloss", "Schloss"), ("Flüsse", "Fluss"), ("Füße", "Fuß"), ("genossen", "genießen")]
)
def test_a_german_headword_has_todays_spelling(form, headword):
    assert Language(code="de").inflections.headword(form) == headword
