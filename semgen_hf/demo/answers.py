"""How a tab answers: every request replaces the last result, with a new one or with what went wrong."""

import logging
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import gradio as gr
from gradio.components import Component
from gradio.utils import get_upload_folder
from markupsafe import Markup

from semgen_hf.data.notes import collected_notes
from semgen_hf.modeling.portable import Settings
from semgen_hf.reports.pages import notes_html

# This matches a message's advice that a visitor cannot follow: an option, a command, Python, a span or a vector.
_ADVICE = re.compile(r"(?<=[.?] )[^.]*(?:(?<!\S)--[a-z]|`semgen |\bIn Python|[Aa] span\b)[^.]*\.? ?")
_SCROLL = "() => document.querySelectorAll('.result').forEach(box => box.scrollIntoView({block: 'nearest'}))"


@dataclass
class Answer:
    """What a tab shows for a request: its HTML, and any files to download.

    `files` maps each download's name to a function that writes it, given a path and the request's warnings.
    """

    html: Markup
    files: Mapping[str, Callable[[Path, list[str]], None]] = field(default_factory=dict)


def answer(
    requests: Sequence[Callable],
    inputs: Sequence[Component],
    function: Callable[..., Answer],
    adjustments: Sequence[Callable] = (),
    others: Sequence[tuple[Callable, Callable[..., Answer]]] = (),
    outdated_by: Sequence[Callable] = (),
) -> None:
    """Add a tab's result area, which shows what `function` returns for the values of `inputs`.

    An event in `requests` also scrolls the result into view. One in `adjustments`, such as a slider's, does not.
    `others` are further events, each with a function of its own. An event in `outdated_by` takes the result away.
    """
    result, files = (
        gr.HTML(padding=True, min_height=80, elem_classes="result"),
        gr.File(label="Download", visible=False, interactive=False),
    )

    def run(function: Callable[..., Answer], *values: object) -> tuple[str, gr.File]:
        with tempfile.TemporaryDirectory() as folder:
            reply, notes = _outcome(function, values, Path(folder))
            # Gradio clears its cache hourly.
            paths = [str(files.move_resource_to_block_cache(Path(folder, name))) for name in reply.files]
        return str(notes_html(notes) + reply.html), gr.File(paths or None, visible=bool(paths))

    # The last request always runs, and after any other, since all tabs share one model.
    queued: Settings = {"trigger_mode": "always_last", "concurrency_id": "model", "api_visibility": "private"}
    for events, respond in [(requests, function), *(([event], other) for event, other in others)]:
        gr.on(events, partial(run, respond), inputs, [result, files], **queued).then(None, js=_SCROLL)
    if adjustments:
        gr.on(adjustments, partial(run, function), inputs, [result, files], show_progress="minimal", **queued)
    if outdated_by:  # It waits in the queue too, so that it also takes away a result that is still being made.
        gr.on(outdated_by, lambda: ("", gr.File(None, visible=False)), None, [result, files], **queued)


def _outcome(function: Callable[..., Answer], values: Sequence[object], folder: Path) -> tuple[Answer, list[str]]:
    """Write the answer's files into the folder. Return the answer, and the messages of any error and warnings."""
    notes: list[str] = []
    with collected_notes(notes):
        try:
            reply, failure = function(*values), []
            for name, write in reply.files.items():
                write(folder / name, list(map(for_visitors, notes)))
        except ValueError as error:
            reply, failure = Answer(Markup()), [str(error)]
        except Exception:  # Its message is for whoever runs the demo.
            logging.getLogger(__name__).exception("A request failed.")
            reply, failure = Answer(Markup()), ["The demo could not do that. Its log says why."]
    return reply, list(map(for_visitors, failure + notes))


def for_visitors(message: str) -> str:
    """Return a message without its advice on options, and without the folder in which an upload is kept."""
    message = re.sub(rf"{re.escape(get_upload_folder())}[/\\]\w+[/\\]", "", message)
    return _ADVICE.sub("", message).strip()
