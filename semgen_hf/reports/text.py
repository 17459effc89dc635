"""Tables in Markdown, which read well in a terminal and paste into a document."""

from collections.abc import Sequence
from typing import Any

_TITLES = {
    "bleu": "BLEU",
    "sacrebleu": "sacreBLEU",
    "rouge_l": "ROUGE-L",
    "circular": "Circular %",
    "contains_headword": "Headword %",
    "copies_context": "Copies %",
    "loops": "Loops %",
    "length": "Words",
    "distinct_bigrams": "Distinct-2 %",
    "fluency_perplexity": "LM perplexity",
}
_WITH_INTERVAL = ("bleu", "rouge_l", "meaning")


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    cells = [[str(cell).replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def evaluation_report(report: dict[str, Any]) -> str:
    """The model on each subset, then the controls on all rows."""
    systems = report["systems"]
    lines = [(f"model, {subset}", subset, scores) for subset, scores in systems["model"].items()]
    lines += [(name, "full", scores["full"]) for name, scores in systems.items() if name != "model"]
    metrics = list(systems["model"]["full"])
    table = markdown_table(
        ["System", "Rows", *(_TITLES.get(name, name.replace("meaning", "Meaning")) for name in metrics)],
        [
            [label, report["rows"][subset], *(_score(name, scores.get(name)) for name in metrics)]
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


def _score(name: str, score: dict[str, float] | None) -> str:
    if score is None:
        return ""
    digits = 3 if name.startswith("meaning") else 1
    interval = f" ±{(score['high'] - score['low']) / 2:.{digits}f}" if name.startswith(_WITH_INTERVAL) else ""
    return f"{score['value']:.{digits}f}{interval}"
