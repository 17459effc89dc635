"""Define, use, explain and senses as a Gradio app."""

import warnings
from collections.abc import Callable
from functools import wraps
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI
from torch.types import Device

from semgen_hf.data.vectors.one_vector import query_from
from semgen_hf.explaining.explainer import Explainer
from semgen_hf.hub.bundled import bundled_inflections
from semgen_hf.inference.sense_encoder import SenseEncoder
from semgen_hf.modeling.portable import Settings
from semgen_hf.reports.pages import explanation_html, senses_html, style
from semgen_hf.senses.concordance import read_concordance
from semgen_hf.senses.grouping import find_senses

MAX_UPLOAD, MAX_LINES, MAX_WORDS = "10mb", 2000, 10
# One request at a time, since all tabs share one model.
SHARED: Settings = {"concurrency_id": "model", "concurrency_limit": 1}


def build_demo(model: str = "base", dwe: str = "dwe", device: Device = None) -> gr.Blocks:
    explainer = Explainer(model, dwe, device=device)
    with gr.Blocks(title="semgen", analytics_enabled=False, delete_cache=(3600, 3600)) as demo:
        gr.Markdown("# Readable word embeddings\nA model writes all the text here, and is often wrong.")
        with gr.Tab("Define"):
            _text_tab("Definition", explainer.writer.definitions)
        with gr.Tab("Use", visible=explainer.writer.user is not None):
            _text_tab("Example", explainer.writer.usages)
        with gr.Tab("Explain"):
            _explain_tab(explainer)
        with gr.Tab("Senses"):
            _senses_tab(explainer)
    return demo


def launch(demo: gr.Blocks, **options: Any) -> tuple[FastAPI, str, str]:
    """With the computer's own fonts, so that the page fetches nothing from elsewhere."""
    theme = gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"])
    look: Settings = {"theme": theme, "css": style(), "footer_links": [], "ssr_mode": False}
    return demo.launch(**look | options, max_file_size=MAX_UPLOAD, share=False)


def _showing_errors(function: Callable) -> Callable:
    """Gradio hides the cause of any error but its own, and takes its messages for HTML."""

    @wraps(function)
    def run(*args: str | float) -> str:
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                result = function(*args)
        except (ValueError, OSError) as error:
            raise gr.Error(escape(str(error)), print_exception=False) from None
        for message in dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, UserWarning)):
            gr.Warning(escape(message))
        return result

    return run


def _text_tab(label: str, write: Callable) -> None:
    with gr.Row():
        word = gr.Textbox("glider", label="Word")
        context = gr.Textbox("The glider landed in a field.", label="A sentence that shows the sense", scale=3)
    button = gr.Button(f"Write the {label.lower()}", variant="primary")
    output = gr.Textbox(label=label, interactive=False)

    @gr.on([button.click, word.submit, context.submit], inputs=[word, context], outputs=output, **SHARED)
    @_showing_errors
    def generate(word: str, context: str) -> str:
        return write([{"word": word, "context": context}])[0]


def _explain_tab(explainer: Explainer) -> None:
    areas = list(explainer.layer.areas)
    with gr.Row():
        with gr.Column():
            query = gr.Textbox("turkey", label="A word, a sum such as king - man + woman, or a vector")
            button = gr.Button("Explain the vector", variant="primary")
            sliders = [gr.Slider(0, 3, 1, step=0.1, label=area) for area in areas]
        with gr.Column(scale=3):
            output = gr.HTML()
    triggers = [button.click, query.submit, *(slider.release for slider in sliders)]

    @gr.on(triggers, inputs=[query, *sliders], outputs=output, trigger_mode="always_last", **SHARED)
    @_showing_errors
    def explain(query: str, *weights: float) -> str:
        return str(explanation_html(explainer(query_from(query), weights=dict(zip(areas, weights, strict=True)))))


def _senses_tab(explainer: Explainer) -> None:
    upload = gr.File(label="A table with the columns word and context, and perhaps date or cluster", height=140)
    output = gr.HTML(padding=True)

    @upload.upload(inputs=upload, outputs=output, **SHARED)
    @_showing_errors
    def senses(path: str) -> str:
        folder = f"{Path(path).parent}/"  # Where the upload is kept is no concern of the visitor's.
        try:
            concordance = read_concordance(Path(path), bundled_inflections(), {})
        except ValueError as error:
            raise ValueError(str(error).replace(folder, "")) from None
        if len(concordance.lines) > MAX_LINES or len({line.word for line in concordance.lines}) > MAX_WORDS:
            raise ValueError(f"The demo takes up to {MAX_LINES} lines of {MAX_WORDS} words. Use `semgen senses`.")
        failures = [failure.replace(folder, "") for failure in concordance.failures]
        return str(senses_html(find_senses(concordance.lines, explainer.writer, SenseEncoder.load()), failures))
