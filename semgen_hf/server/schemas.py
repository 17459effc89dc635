"""What the routes take and give. No request names a path or a model."""

from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

MAX_TEXT = 20_000  # In characters

Result = TypeVar("Result")
Text = Annotated[str, Field(max_length=MAX_TEXT)]


LanguageCode = Annotated[
    str | None, Field(max_length=35, description="Such as de. By default the server's", examples=[None])
]


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Word(Asked):
    word: Text | None = Field(None, examples=["check"])
    context: Text | None = Field(None, examples=["We paid the check and left."])
    span: tuple[int, int] | None = Field(None, description="The target's offsets in the context", examples=[None])
    language: LanguageCode = None


class Define(Word):
    vector: list[FiniteFloat] | None = Field(None, description="In the space of the model's words", examples=[None])


class Use(Define):
    definition: Text | None = Field(None, description="The sense, where there is no context", examples=[None])


class LookUp(Word):
    pos: Text | None = Field(None, description="A Universal or WordNet tag", examples=["NOUN"])
    generate: bool = Field(
        False, description="Where no listed sense fits, give a generated one if it is probably right"
    )


class Read(Asked):
    text: Text = Field(examples=["Their savings dwindled."])
    level: Literal["beginner", "intermediate", "advanced", "A2", "B1", "B2", "C1", "C2"] | FiniteFloat = "intermediate"
    known: list[Text] = Field([], description="Words to skip")
    format: Literal["text", "markdown", "html", "srt", "vtt", "ass"] = "text"
    language: LanguageCode = None


class Explain(Asked):
    query: Text | list[FiniteFloat] = Field(description="A word, a sum or a vector", examples=["turkey"])
    drop: list[Text] = Field([], description="Areas to take out")
    boost: list[Text] = Field([], description="Areas to turn up")
    neighbors: int = Field(8, ge=1, le=100)


class Generated(BaseModel):
    generated_text: str
    score: float
    confidence: float | None = Field(None, description="The probability that a definition is right")
    unknown_word: bool = Field(False, description="The model has never met the word, so the text is only a guess")


class Listed(BaseModel):
    """A sense that a dictionary lists. The other columns of a user's dictionary are further keys."""

    model_config = ConfigDict(extra="allow")
    definition: str
    source: str
    confidence: float = Field(description="The chance that this is right")
    probability: float = Field(description="Its share among the listed senses")
    lemma: str
    pos: str | None
    id: str | None
    labels: list[str]
    pronunciation: str | None


class Reworded(BaseModel):
    """The keys of an answer that only a chat model or a bilingual dictionary fills."""

    listed_definition: str | None = Field(None, description="The dictionary's wording, where the definition is another")
    listed_source: str | None = Field(None, description="That dictionary")
    error: str | None = Field(None, description="A chat model gave no reply, so this is the answer without it")


class Found(Listed, Reworded):
    fits: bool
    is_close: bool = Field(description="The first alternative is nearly as likely")
    alternatives: list[Listed]
    in_phrase: Listed | None = Field(None, description="The sense of a phrase that the word is part of here")


class Gloss(Reworded):
    span: tuple[int, int] = Field(description="Offsets into the text, in Unicode code points")
    word: str
    lemma: str
    definition: str
    source: str = Field(description='The dictionary, or "generated"')
    confidence: float
    pos: str | None
    id: str | None
    labels: list[str]
    pronunciation: str | None
    alternatives: list[Listed] = Field(description="Another meaning that is nearly as likely, if there is one")
    relative: Listed | None = Field(None, description="The sense of a hard word of the same stem in the definition")
    reason: Literal["rare word", "rare sense", "phrase"]
    context: str
    context_span: tuple[int, int] = Field(description="The word's offsets in the context")


class Reading(BaseModel):
    neighbors: list[str]
    definition: str | None
    usage: str | None


class Area(Reading):
    strength: float


class Explanation(Reading):
    query: str | None
    weights: dict[str, float]
    areas: dict[str, Area]
    alignment: dict[str, bool | float] | None = Field(None, description="Only for a DWE of another space")


class Answer(BaseModel, Generic[Result]):
    result: Result
    warnings: list[str]


class Refusal(BaseModel):
    detail: str
