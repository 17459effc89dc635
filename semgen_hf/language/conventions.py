"""What a language's spelling does that no library tells. A language without an entry has none of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conventions:
    """One language's conventions. Each field but the first has words or endings in lower case, between spaces."""

    capitalises_nouns: bool = False
    titles: str = ""  # A name follows these.
    articles: str = ""
    elisions: str = ""  # An apostrophe joins these to the next word: l'eau.
    hyphenated_clitics: str = ""  # A hyphen joins these to a verb or a noun: dit-il.
    attached_clitics: str = ""  # These are written as part of a verb: dámelo.
    shortened_verbs: str = ""  # Endings that lose a letter before a clitic, each before its whole form: vámonos
    reflexive_pronouns: str = ""
    reflexive_headwords: str = ""  # How dictionaries list a reflexive verb, with _ for a space
    before_verbs: str = ""  # Pronouns and negations that a verb follows
    # simplemma gives one lemma for a form, so it has "cuenta" only as a noun. The next fields lead to the others. In
    # each pair, the first ending is swapped for the second.
    sibling_endings: str = ""  # They give a form that only the verb has: "cuentan".
    verb_endings: str = ""  # These and the next two give a lemma, which counts if a dictionary lists it so.
    noun_endings: str = ""
    adjective_endings: str = ""
    irregular_verbs: str = ""  # Pairs of whole words
    participle_prefix: str = ""
    clause_ends: str = ""  # Where verbs are separable, the particle stands before punctuation or before one of these.
    comparisons: str = ""  # It may also stand before one of these.
    fixed_pairs: str = ""  # Adverbs that only look like particles, with _ for a space
    compound_links: str = ""  # Where compounds are written as one word, these may stand between the parts.


_CONVENTIONS = {
    "de": Conventions(
        capitalises_nouns=True,
        titles="herr herrn frau fräulein dr prof professor doktor onkel tante sankt st familie",
        articles="der die das den dem des ein eine einen einem einer eines im am zum zur vom beim ins",
        reflexive_pronouns="sich mich dich uns euch mir dir",
        reflexive_headwords="sich_{}",
        before_verbs="ich du er sie es wir ihr man zu",
        sibling_endings=":en e:est en:est t:est te:test ten:test end:en e: en: er: es: em:",
        verb_endings="e:en t:en st:en te:en ten:en",
        noun_endings="s: es: n: e: en:",
        adjective_endings="e: en: er: es: em: ere: eren: erer: eres: ste: sten: ster: stes: este: esten:",
        participle_prefix="ge",
        clause_ends="und oder sondern",
        comparisons="als wie",
        fixed_pairs="ab_und_zu ab_und_an auf_und_ab hin_und_her hin_und_wieder nach_und_nach nach_wie_vor",
        compound_links="s es n en e er ens",
    ),
    "es": Conventions(
        titles="señor señora señorita sr sra don doña dr dra san santa",
        articles="el la los las un una unos unas del al su sus mi mis tu tus",
        attached_clitics="me te se nos os lo la le los las les",
        shortened_verbs="mo:mos a:ad e:ed i:id",
        reflexive_pronouns="se me te nos os",
        reflexive_headwords="{}se",
        before_verbs="yo tú él ella usted nosotros ellos ellas no me te se nos os le les lo he has ha hemos han había",
        sibling_endings="a:an as:an e:en es:en o:an o:en o:ieron e:eron",
        verb_endings="a:ar as:ar an:ar o:ar e:ar es:ar en:ar ado:ar ada:ar ados:ar adas:ar o:er e:er o:ir e:ir "
        "ido:er ida:er idos:er idas:er ido:ir ida:ir idos:ir idas:ir",
        noun_endings="s: es: ces:z ones:ón anes:án eses:és",
        adjective_endings="s: es: ces:z a:o as:o ora:or oras:or ona:ón esa:és ísimo:o ísima:o",
        irregular_verbs="fui:ir fuiste:ir fue:ir fuimos:ir fueron:ir fuera:ir fueran:ir ve:ir haz:hacer sal:salir "
        "ven:venir di:decir di:dar pon:poner ten:tener sé:ser sé:saber muerto:morir muerta:morir hecho:hacer "
        "dicho:decir puesto:poner visto:ver vuelto:volver abierto:abrir cubierto:cubrir roto:romper escrito:escribir",
    ),
    "fr": Conventions(
        titles="monsieur madame mademoiselle m mme mlle dr docteur maître saint sainte",
        articles="le la les l un une des du au aux son sa ses mon ma mes ce cet cette ces leur leurs",
        elisions="l d j m t s n c qu jusqu lorsqu puisqu quoiqu",
        hyphenated_clitics="je tu il elle on nous vous ils elles ce t moi toi le la les lui leur en y ci là m l",
        reflexive_pronouns="se s me m te t nous vous toi",
        reflexive_headwords="se_{} s'{}",
        before_verbs="je j tu il elle on nous vous ils elles ne n me m te t se s qui ai as a avons avez ont avait",
        sibling_endings="e:ent es:ent s:t t:s t:ez t:sez s:vez ent:ait",
        verb_endings="e:er es:er ent:er ez:er ons:er ions:ier ant:er é:er ée:er és:er ées:er i:ir is:ir it:ir ie:ir "
        "ies:ir u:re ue:re us:re u:ir t:re te:re ts:re ignent:indre",
        noun_endings="s: x: aux:al",
        adjective_endings="s: x: aux:al e: es: ère:er ères:er ive:if ives:if euse:eux euses:eux lle:l lles:l nne:n "
        "nnes:n sse:s sses:s che:c ches:c ète:et èche:ec gue:g olle:ou elle:eau",
        irregular_verbs="suis:suivre vit:voir vis:voir vit:vivre lit:lire fait:faire mort:mourir pris:prendre",
    ),
    "it": Conventions(
        titles="signor signore signora signorina sig don dott san santa",
        articles="il lo la i gli le l un uno una del della nel nella al alla",
        elisions="l un d dell all dall nell sull quest quell c m t s v",
        attached_clitics="mi ti si ci vi lo la li le gli ne me te se ce ve glie",
        shortened_verbs="r:re",
        reflexive_pronouns="si mi ti ci vi",
        sibling_endings="a:ano o:ano i:ano e:ono o:ono",
    ),
    "nl": Conventions(
        titles="meneer mevrouw heer dr",
        articles="de het een",
        reflexive_pronouns="zich me je ons",
        reflexive_headwords="zich_{}",
        clause_ends="en of maar want",
        compound_links="s en e",
    ),
    "pt": Conventions(
        titles="senhor senhora sr sra dom dona dr são santa",
        articles="o a os as um uma do da dos das no na ao",
        hyphenated_clitics="me te se nos vos o a os as lhe lhes",
        reflexive_pronouns="se me te nos",
        sibling_endings="a:am as:am o:am e:em o:em",
    ),
}


def conventions_of(code: str) -> Conventions:
    return _CONVENTIONS.get(code) or Conventions()
