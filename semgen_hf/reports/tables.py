"""Tables in Markdown, which read well in a terminal and paste into a document."""

from collections.abc import Mapping, Sequence

from tabulate import tabulate

from semgen_hf.data.bootstrap import Score, Scores
from semgen_hf.evaluation.probes import ProbeTable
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
    "bertscore": "BERTScore",
    "same_sense": "Same sense %",
    "loops": "Loops %",
    "length": "Words",
    "distinct_bigrams": "Distinct-2 %",
    "fluency_perplexity": "LM perplexity",
}
_WITH_INTERVAL = ("bleu", "rouge", "meaning", "rating", "bertscore", "same_sense")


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
    digits = 3 if name.startswith(("meaning", "bertscore")) else 2 if name == "rating" else 1
    return _number(score if name.startswith(_WITH_INTERVAL) else {"value": score["value"]}, digits, sign)


def _number(score: Score, digits: int, sign: str = "") -> str:
    interval = f" ±{(score['high'] - score['low']) / 2:.{digits}f}" if "low" in score else ""
    return f"{score['value']:{sign}.{digits}f}{interval}"


def probe_report(probes: ProbeTable, sizes: dict[str, int], intervals: Mapping | None = None) -> str:
    """Return a table of the probes' accuracy, with a row for each area and a column for each attribute."""

    def cell(area: str, attribute: str) -> str:
        if (value := probes[area][attribute]) is None:
            return "n/a"
        return f"{value:.1f}" + (" ({:.0f}-{:.0f})".format(*intervals[area][attribute]) if intervals else "")

    attributes = list(next(iter(probes.values()), {}))
    cells = {area: [cell(area, attribute) for attribute in attributes] for area in probes}
    return markdown_table(
        ["Area", "Dimensions", *attributes],
        [[area, size, *cells.get(area, [])] for area, size in sizes.items()],
    )


def disentanglement_report(fit: Fit | None, export: Export) -> str:
    lines = [probe_report(fit["probes"] if fit else {}, export["areas"], fit["probe_intervals"] if fit else None), ""]
    if fit:
        means = ", ".join(f"{name} {mean:.1f}" for name, mean in fit["probe_means"].items())
        counts = ", ".join(f"{name} {count:,}" for name, count in fit["probe_words"].items())
        lines.append(f"Probe accuracy on held-out words, with its 95% interval; chance is 50. Means: {means}.")
        lines.append(f"Probed words with each attribute, beside as many without it: {counts}.")
        if fit["probe_folds"] > 1:
            lines.append(
                f"Labels are few, so this pools {fit['probe_folds']} fits, each probed on the words it left out."
            )
        lines += fit["doubts"]
    if "export" in export:
        lines.append("Wrote {words} vectors of {dimensions} dimensions to {file}.".format(**export["export"]))
    return "\n".join(lines)
