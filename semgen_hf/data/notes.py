"""The warnings of one request or one run, as notes for its answer or its report."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class Note(str):
    """A warning's message with its topic.

    Of the notes on one topic, such as a foreign sentence, the first is enough.
    """

    topic: str


@contextmanager
def collected_notes(notes: list[str], also_show: bool = False) -> Iterator[None]:
    """Add the block's warnings for users to `notes`, once for each topic.

    A warning is added even if an earlier request has had the same one. With `also_show`, it is shown as usual too.
    """
    topics, show = {getattr(note, "topic", note) for note in notes}, warnings.showwarning

    def add(message: Warning | str, category: type[Warning], *details: object) -> None:
        note = Note(message)
        note.topic = getattr(message, "topic", str(message))
        if issubclass(category, UserWarning) and note.topic not in topics:
            topics.add(note.topic)
            notes.append(note)
        if also_show:
            show(message, category, *details)  # type: ignore[arg-type]

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = add  # type: ignore[assignment]
        yield
