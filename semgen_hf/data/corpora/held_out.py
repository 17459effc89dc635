"""The test and validation texts that training keeps clear of."""

from semgen_hf.data.entry import Entry, text_key
from semgen_hf.modeling.inflections import tokens_of


class HeldOut:
    """A set of definitions and sentences that training must not see.

    A sentence that contains a held-out one counts too, since many WordNet examples are excerpts of SemCor.
    """

    # Sentences are indexed by this many first tokens. A shorter one is a common phrase, so it must match whole.
    OPENING = 4

    def __init__(self) -> None:
        self._definitions: set[str] = set()
        self._by_opening: dict[tuple[str, ...], list[list[str]]] = {}

    def add_definition(self, definition: str) -> None:
        self._definitions.add(_definition_key(definition))

    def has_definition(self, definition: str) -> bool:
        return _definition_key(definition) in self._definitions

    def add_sentence(self, sentence: str) -> None:
        tokens = tokens_of(sentence)
        self._by_opening.setdefault(tuple(tokens[: self.OPENING]), []).append(tokens)

    def has(self, entry: Entry) -> bool:
        """Return whether the entry has a held-out definition or sentence."""
        sentences = filter(None, (entry.context, entry.usage))
        return self.has_definition(entry.definition or "") or any(map(self.is_in, sentences))

    def is_in(self, sentence: str) -> bool:
        """Return whether the sentence is or contains a held-out one."""
        tokens = tokens_of(sentence)
        return any(
            tokens[start : start + len(held)] == held
            for start in range(max(1, len(tokens) - self.OPENING + 1))
            for held in self._by_opening.get(tuple(tokens[start : start + self.OPENING]), ())
        )


def _definition_key(definition: str) -> str:
    """Return the key by which definitions are compared, without the "to" that only some dictionaries give a verb."""
    return text_key(definition).removeprefix("to ")
