"""Tables in Markdown, which read well in a terminal and paste into a document."""

from collections.abc import Mapping, Sequence

from tabulate import tabulate

from semgen_hf.data.bootstrap import Score, Scores
from semgen_hf.evaluation.protocol import Evaluation
from semgen_hf.training.dwe import Export, Fit

_TITLES = {
    "bleu": "BLEU",
    "sacrebleu": "sacreBLEU",
    "rouge_l": "ROUGE-L",
    "rouge_package": "ROUGE-L (`rouge`)",
    "circular": "Circular %",
    "restates": "Restates %",
    "contains_headword": "Headword %",
    "copies_context": "Copies %",
    "loops": "Loops %",
    "length": "Words",
    "distinct_bigrams": "Distinct-2 %",
    "fluency_perplexity": "LM perplexity",
}
_WITH_INTERVAL = ("bleu", "rouge", "meaning", "rating")


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str | float]]) -> str:
    titles, *cells = ([str(cell).replace("|", "\\|") for cell in row] for row in (header, *rows))
    return tabulate(cells, titles, "github", disable_numparse=True)


def score_table(title: str, scores: Mapping[str, Scores]) -> str:
    """Return a table with a row for each system.

    A column whose values all lie within ±1, such as cosines or indices, gets three decimals. Any other gets one.
    """
    columns = dict.fromkeys(column for row in scores.values() for column in row)
    digits = {
        column: 1 if any(abs(row[column]["value"]) > 1 for row in scores.values() if column in row) else 3
        for column in columns
    }
    rows = [
        [name, *(_number(row[column], digits[column]) if column in row else "" for column in columns)]
        for name, row in scores.items()
    ]
    return markdown_table([title, *columns], rows)


def evaluation_report(report: Evaluation) -> str:
    """Return a table of the model's scores on each subset and the controls' on all rows, with notes below it."""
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
        *([] if report["perplexity"] is None else [f"Perplexity: {report['perplexity']:.1f}"]),
        *(
            [f"Failed requests, whose texts count as empty: {failed}"]
            if (failed := report.get("failed_requests"))
            else []
        ),
        f"Definitions found in the training data: {'unknown' if overlap is None else f'{overlap:.1f}%'}",
        "± is half the width of the 95% bootstrap interval.",
        f"Signature: {report['signature']}",
    ]
    return "\n".join([table, "", *notes])


def metric_title(name: str) -> str:
    return _TITLES.get(name, name.replace("meaning", "Meaning"))


def score_text(name: str, score: Score | None, sign: str = "") -> str:
    """Return a metric's score as a table's cell, with its interval if that metric shows one."""
    if score is None:
        return ""
    digits = 3 if name.startswith("meaning") else 2 if name == "rating" else 1
    return _number(score if name.startswith(_WITH_INTERVAL) else {"value": score["value"]}, digits, sign)


def _number(score: Score, digits: int, sign: str = "") -> str:
    interval = f" ±{(score['high'] - score['low']) / 2:.{digits}f}" if "low" in score else ""
    return f"{score['value']:{sign}.{digits}f}{interval}"


def probe_report(probes: dict[str, dict[str, float | None]], sizes: dict[str, int]) -> str:
    """Return a table of the probes' accuracy, with a row for each area and a column for each attribute."""
    attributes = list(next(iter(probes.values()), {}))
    cells = {
        area: ["n/a" if value is None else f"{value:.1f}" for value in row.values()] for area, row in probes.items()
    }
    return markdown_table(
        ["Area", "Dimensions", *attributes],
        [[area, size, *cells.get(area, [])] for area, size in sizes.items()],
    )


def disentanglement_report(fit: Fit | None, export: Export) -> str:
    lines = [probe_report(fit["probes"] if fit else {}, export["areas"]), ""]
    if fit:
        means = ", ".join(f"{name} {mean:.1f}" for name, mean in fit["probe_means"].items())
        lines.append(f"Probe accuracy on {fit['words']['held_out']} held-out words; chance is 50. Means: {means}.")
    if "export" in export:
        lines.append("Wrote {words} vectors of {dimensions} dimensions to {file}.".format(**export["export"]))
    return "\n".join(lines)
