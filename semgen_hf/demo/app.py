"""Reading, define, use, explain, layers, senses and change as a Gradio app."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI
from torch.types import Device

from semgen_hf.concordance.change import find_changes, ranking_rows
from semgen_hf.concordance.entry_files import labelled_rows
from semgen_hf.concordance.lines import Concordance, check_english_lines, read_concordance
from semgen_hf.concordance.senses import find_senses
from semgen_hf.data.tables.writing import write_table
from semgen_hf.data.vectors.one_vector import query_from
from semgen_hf.explaining.explainer import Explainer
from semgen_hf.inference.sense_vectors import SenseEncoder
from semgen_hf.inference.writer import Writer
from semgen_hf.lookup.answerer import Answerer
from semgen_hf.lookup.loading import answerer_with
from semgen_hf.lookup.rows import answer_cells
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.definer import Definer
from semgen_hf.modeling.portable import Settings
from semgen_hf.reports import pages

from .answers import Answer, answer, for_visitors
from .reading import reading_tab

MAX_UPLOAD, MAX_LINES, MAX_WORDS, MAX_WEIGHT = "10mb", 2000, 10, 3
LAYERS_MODEL, MAX_GRID_WORDS = "HuggingFaceTB/SmolLM2-135M-Instruct", 12
# On a phone, the padding shrinks so that no tab hides in a menu, and the sliders stay at the foot of the screen.
PHONE_STYLE = """@media (max-width: 30rem) {
    .app { padding: .5rem !important; }
    .tab-wrapper { margin: 0 -1rem; }
    .tab-container button { padding: 0 .25rem !important; font-size: .8rem !important; }
    .sliders .form {
        position: fixed; inset: auto 0 0; z-index: 10; display: grid !important; grid-template-columns: repeat(3, 1fr);
    }
    .sliders .form > * { min-width: 0 !important; padding: .3rem .5rem !important; }
    .sliders :is(.tab-like-container, .min_value, .max_value) { display: none !important; }
    .sliders .head { margin: 0 !important; }
    .sliders { padding-bottom: 8rem; }
}"""


def build_demo(
    model: str = "base",
    dwe: str = "dwe",
    device: Device = None,
    load_finder: Callable[[], SenseFinder] = SenseFinder.load,
    plain: bool = False,
    translate_to: str | None = None,
    from_model: str | None = None,
) -> gr.Blocks:
    """Return the app. The dictionaries, and the model whose layers are shown, are not loaded until they are needed."""
    explainer, encoder = Explainer(model, dwe, device=device), SenseEncoder.load(engine="onnx")
    writer = explainer.of_vectors().writer
    answerer = cache(lambda: answerer_with(load_finder(), lambda: writer.definer, None, plain, translate_to))
    with gr.Blocks(title="semgen", analytics_enabled=False, delete_cache=(3600, 3600)) as demo:
        gr.Markdown("# Readable word embeddings\nModels write and choose all the text here, and are often wrong.")
        with gr.Tab("Define"):
            _text_tab("definition", writer.definer, answerer)
        if writer.usage_writer:
            with gr.Tab("Use"):
                _text_tab("example", writer.usage_writer)
        with gr.Tab("Read"):
            reading_tab(demo, answerer)
        with gr.Tab("Explain"):
            _explain_tab(explainer)
        with gr.Tab("Layers"):
            _layers_tab(cache(lambda: Explainer(writer, dwe, device=device, from_model=from_model or LAYERS_MODEL)))
        with gr.Tab("Senses"):
            _senses_tab(writer, cache(lambda: answerer().finder))
        with gr.Tab("Change"):
            _change_tab(writer, encoder)
    return demo


def launch(demo: gr.Blocks, **options: Any) -> tuple[FastAPI, str, str]:
    """Serve the demo. It uses the computer's fonts, so that the page fetches nothing from elsewhere."""
    theme = gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"])
    look: Settings = {"theme": theme, "css": f"{pages.style()}{PHONE_STYLE}", "footer_links": [], "ssr_mode": False}
    return demo.launch(**look | options, max_file_size=MAX_UPLOAD, share=False)


def _text_tab(kind: str, definer: Definer, answerer: Callable[[], Answerer] | None = None) -> None:
    """Fill a tab that writes a definition or an example, as `kind` says, and with an `answerer` also looks up."""
    with gr.Row():
        word = gr.Textbox("glider", label="Word")
        context = gr.Textbox(
            "The glider landed in a field.", label="A sentence that shows the sense", scale=3, min_width=260
        )
    with gr.Row():
        button = gr.Button(f"Write the {kind}", variant="primary")
        look_up_button = gr.Button("Look it up in the dictionaries", visible=answerer is not None)

    def write(word: str, context: str) -> Answer:
        return Answer(pages.generated_html(word, definer({"word": word, "context": context})[0]))

    def look_up(word: str, context: str) -> Answer:
        assert answerer
        finder = answerer().finder
        [found] = answerer().look_up([finder.query({"word": word, "context": context})], [None])
        return Answer(pages.answer_html(word, answer_cells(found, answerer())))

    others = [(look_up_button.click, look_up)] if answerer else []
    answer([button.click, word.submit, context.submit], [word, context], write, others=others)


def _slider(area: str) -> gr.Slider:
    def forgiving(typed: float | None) -> float:
        """Return a weight within the slider's range, since its box may be empty or out of range during typing."""
        return 1 if typed is None else min(max(typed, 0), MAX_WEIGHT)

    slider = gr.Slider(0, MAX_WEIGHT, 1, step=0.1, label=area)
    slider.preprocess = forgiving  # type: ignore[method-assign, assignment]  # Gradio writes files for a subclass.
    return slider


def _explain_tab(explainer: Explainer) -> None:
    areas = list(explainer.of_vectors().layer.areas)
    query = gr.Textbox("turkey", label="A word, a sum such as king - man + woman, or a vector")
    button = gr.Button("Explain the vector", variant="primary")
    with gr.Row():
        result = gr.Column(scale=3)
        with gr.Column(elem_classes="sliders"):
            gr.Markdown(
                "A vector has an area for each attribute, and *unseen* for the rest. Each slider weighs one: "
                f"0 takes it out, 1 leaves it as it is, and up to {MAX_WEIGHT} turns it up."
            )
            sliders = list(map(_slider, areas))

    def explain(query: str, *weights: float) -> Answer:
        explanation = explainer(query_from(query), weights=dict(zip(areas, weights, strict=True)))
        return Answer(pages.explanation_html(explanation))

    with result:
        answer([button.click, query.submit], [query, *sliders], explain, [slider.change for slider in sliders])


def _layers_tab(explainer: Callable[[], Explainer]) -> None:
    sentence = gr.Textbox("We fished from the bank", label="A sentence for a language model to read")
    button = gr.Button("Define each word at each layer", variant="primary")

    def show(sentence: str) -> Answer:
        explainer().of_states.words_of(sentence, MAX_GRID_WORDS)  # This refuses a longer one.
        html = pages.grid_html(sentence, explainer().grid(sentence), explainer().of_states.layer(None))
        return Answer(html, {"layers.html": lambda file, notes: pages.save_page(sentence, html, file, notes)})

    answer([button.click, sentence.submit], [sentence], show)


def _senses_tab(writer: Writer, finder: Callable[[], SenseFinder]) -> None:
    upload = gr.File(label="A table with the columns word and context, and perhaps date or cluster", height=140)

    def group(path: str) -> Answer:
        concordance = _concordance(path, finder().encoder)
        senses = find_senses(concordance, writer, finder())
        html = pages.senses_html(senses, list(map(for_visitors, concordance.failures)), concordance.dates)
        page, rows = partial(pages.save_page, "Senses", html), labelled_rows(concordance, senses)
        return Answer(html, {"senses.html": page, "senses.csv": lambda file, _: write_table(rows, file)})

    answer([upload.upload], [upload], group, outdated_by=[upload.clear])


def _change_tab(writer: Writer, encoder: SenseEncoder) -> None:
    upload = gr.File(label="A table with the columns word, context, and date or period", height=140)

    def rank(path: str) -> Answer:
        concordance = _concordance(path, encoder)
        ranking = find_changes(concordance.lines, None, encoder, writer)
        ranking = ranking._replace(left_out=list(map(for_visitors, ranking.left_out)))
        failures = list(map(for_visitors, concordance.failures))
        html = pages.change_html(ranking, failures, concordance.dates)

        def write_ranking(file: Path, notes: list[str]) -> None:
            write_table(ranking_rows(ranking, failures + notes), file)

        return Answer(
            html, {"change.html": partial(pages.save_page, "Change in use", html), "change.csv": write_ranking}
        )

    answer([upload.upload], [upload], rank, outdated_by=[upload.clear])


def _concordance(path: str, encoder: SenseEncoder) -> Concordance:
    """Read an uploaded table's lines, and refuse a table that is too large for the demo."""
    concordance = read_concordance(Path(path), encoder.language, {}, keeps_senses=True)
    check_english_lines(concordance, None)
    lines, words = len(concordance.lines), len({line.word for line in concordance.lines})
    if lines > MAX_LINES or words > MAX_WORDS:
        raise ValueError(f"The demo takes {MAX_LINES:,} lines of {MAX_WORDS} words, and this has {lines:,} of {words}.")
    return concordance
