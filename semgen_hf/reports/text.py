"""Tables in Markdown, which read well in a terminal and paste into a document."""

from collections.abc import Sequence
from typing import Any

_TITLES = {
    "bleu": "BLEU",
    "sacrebleu": "sacreBLEU",
    "rouge_l": "ROUGE-L",
    "rouge_package": "ROUGE-L (`rouge`)",
    "circular": "Circular %",
    "contains_headword": "Headword %",
    "copies_context": "Copies %",
    "loops": "Loops %",
    "length": "Words",
    "distinct_bigrams": "Distinct-2 %",
    "fluency_perplexity": "LM perplexity",
}
_WITH_INTERVAL = ("bleu", "rouge", "meaning", "nearer", "ari", "rating")


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    cells = [[str(cell).replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def gloss_report(cells: dict[str, Any], task: str) -> str:
    """A word's text, or its candidates with their scores, and what was looked up."""
    ranked = [f"{found['score']:.2f}  {found['generated_text']}" for found in cells.get("candidates", ())]
    lines = ranked or [cells[f"generated_{task}"]]
    if "looked_up_source" in cells:
        source, definition = cells["looked_up_source"], cells["looked_up_definition"]
        lines.append(f"Looked up in {source}: {definition}" if source else "Looked up: not in the dictionary")
    return "\n".join(lines)


def evaluation_report(report: dict[str, Any]) -> str:
    """The model on each subset, then the controls on all rows."""
    systems = report["systems"]
    lines = [(f"model, {subset}", subset, scores) for subset, scores in systems["model"].items()]
    lines += [(name, "full", scores["full"]) for name, scores in systems.items() if name != "model"]
    metrics = list(systems["model"]["full"])
    table = markdown_table(
        ["System", "Rows", *map(metric_title, metrics)],
        [
            [label, report["rows"][subset], *(score_text(name, scores.get(name)) for name in metrics)]
            for label, subset, scores in lines
        ],
    )
    overlap = report["definitions_in_training"]
    notes = [
        f"Perplexity: {report['perplexity']:.1f}",
        f"Definitions found in the training data: {'unknown' if overlap is None else f'{overlap:.1f}%'}",
        "± is half the width of the 95% bootstrap interval.",
        f"Signature: {report['signature']}",
    ]
    return "\n".join([table, "", *notes])


def ratings_report(report: dict[str, Any]) -> str:
    rows = [[name, *(score_text("rating", mean) for mean in own.values())] for name, own in report["systems"].items()]
    alphas = ["n/a" if alpha is None else f"{alpha:.2f}" for alpha in report["agreement"].values()]
    table = markdown_table(
        ["System", *map(str.capitalize, report["agreement"])], [*rows, ["Raters' agreement", *alphas]]
    )
    notes = [
        "Raters: {raters}. Blank cells: {blank}.".format(**report),
        "± is half the width of the 95% bootstrap interval over entries. Agreement is Krippendorff's alpha.",
    ]
    return "\n".join([table, "", *notes])


def metric_title(name: str) -> str:
    return _TITLES.get(name, name.replace("meaning", "Meaning"))


def score_text(name: str, score: dict[str, float] | None, sign: str = "") -> str:
    if score is None:
        return ""
    digits = 3 if name.startswith(("meaning", "ari")) else 2 if name == "rating" else 1
    interval = f" ±{(score['high'] - score['low']) / 2:.{digits}f}" if name.startswith(_WITH_INTERVAL) else ""
    return f"{score['value']:{sign}.{digits}f}{interval}"


def probe_report(probes: dict[str, dict[str, float | None]], sizes: dict[str, int]) -> str:
    """A row for each area, and a column for each attribute."""
    attributes = list(next(iter(probes.values()), {}))
    cells = {
        area: ["n/a" if value is None else f"{value:.1f}" for value in row.values()] for area, row in probes.items()
    }
    return markdown_table(
        ["Area", "Dimensions", *attributes],
        [[area, size, *cells.get(area, [])] for area, size in sizes.items()],
    )


def disentanglement_report(report: dict[str, Any]) -> str:
    lines = [probe_report(report.get("probes", {}), report["areas"]), ""]
    if "probes" in report:
        means = ", ".join(f"{name} {mean:.1f}" for name, mean in report["probe_means"].items())
        lines.append(f"Probe accuracy on {report['words']['held_out']} held-out words; chance is 50. Means: {means}.")
    lines.append("Wrote {words} vectors of {dimensions} dimensions to {file}.".format(**report["export"]))
    return "\n".join(lines)
