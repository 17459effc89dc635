"""The paper's tables in Markdown, for the systems that have been run."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from semgen_hf.reports.tables import markdown_table, metric_title, score_text

from .comparison import Comparison, binned
from .systems import CLAIMS, CONTROLS, FIGURE_4, TABLE_3, TABLE_5, TABLE_7, TITLES, title_of

# Loops and length are there because both move BLEU and ROUGE-L, whatever the text means.
SHOWN = ("bleu", "rouge", "meaning", "contains_headword", "loops", "length")
OUTPUT_LENGTH_BINS = (0, 7, 10, 14, 20)
NOTE = (
    "± is half the width of the 95% bootstrap interval over test rows. It leaves out the variation between training "
    "seeds. The paper's ROUGE-L is that of the `rouge` package."
)


def paper_tables(comparison: Comparison) -> str:
    """Return the Markdown of every table for which the comparison has systems."""
    table_3 = dict.fromkeys(CONTROLS, "") | TABLE_3 | {name: "" for name in comparison.records if name not in TITLES}
    sections = {
        "Table 3: all test rows": _scores(comparison, table_3),
        "Table 3: by subset, as BLEU / ROUGE-L": _by_subset(comparison, list(table_3)),
    }
    if comparison.having("definition", list(TABLE_5)[1:]):
        sections["Table 5: additional embeddings"] = _scores(comparison, TABLE_5)
        sections["Table 5: by subset, as BLEU / ROUGE-L"] = _by_subset(comparison, list(TABLE_5))
    if comparison.having("usage", list(TABLE_7["usage"])):
        sections |= {f"Table 7: {task}s": _scores(comparison, paper, task) for task, paper in TABLE_7.items()}
    sections["Loops % by the words of the definition, with the number of rows"] = _loops_by_length(comparison)
    sections["Figure 6: mean token weights"] = _token_weights(comparison)
    sections["Paired differences that should be positive"] = _differences(comparison)
    return "\n\n".join([*(f"### {title}\n\n{table}" for title, table in sections.items() if table), NOTE]) + "\n"


def _metrics(comparison: Comparison, system: str, task: str) -> list[str]:
    """Return the names of the system's metrics that the tables show, in the order of `SHOWN`."""
    return [name for kind in SHOWN for name in comparison.records[system].scores[task] if name.startswith(kind)]


def _table(header: Sequence[str], rows: list[list[str]]) -> str:
    return markdown_table(header, rows) if rows else ""


def _scores(comparison: Comparison, paper: Mapping[str, str], task: str = "definition") -> str:
    """Return a table of the systems in `paper`, with our scores beside the figures that the paper prints."""
    metrics, rows = [], []
    for system in comparison.having(task, list(paper)):
        record, metrics = comparison.records[system], _metrics(comparison, system, task)
        trained = [f"{record.steps}", f"{record.perplexity[task]:.1f}"] if record.perplexity else ["", ""]
        scores = [score_text(metric, comparison.score(system, metric, task)) for metric in metrics]
        rows.append([title_of(system), *trained, *scores, paper[system]])
    return _table(["System", "Steps", "Perplexity", *map(metric_title, metrics), "Paper"], rows)


def _by_subset(comparison: Comparison, systems: Sequence[str]) -> str:
    """Return a table of each system's BLEU and ROUGE-L on each subset of the test rows."""
    subsets = {name: rows for name, rows in comparison.subsets("definition").items() if name != "full"}

    def cell(system: str, rows: list[int]) -> str:
        return " / ".join(
            score_text(metric, comparison.score(system, metric, rows=rows)) for metric in ("bleu", "rouge_l")
        )

    return _table(
        ["System", *(f"{name.capitalize()} ({len(rows):,} rows)" for name, rows in subsets.items())],
        [
            [title_of(system), *(cell(system, rows) for rows in subsets.values())]
            for system in comparison.having("definition", systems)
        ],
    )


def _loops_by_length(comparison: Comparison) -> str:
    """Return a table of how often each system's definitions loop, by their length.

    A longer text has more room to loop, so systems compare fairly only at one length.
    """
    bins, rows = {}, []
    for system in comparison.having("definition", [name for name in comparison.records if name not in CONTROLS]):
        scores = comparison.records[system].scores["definition"]
        bins = binned(range(len(scores["length"])), scores["length"], OUTPUT_LENGTH_BINS)
        loops = [[scores["loops"][row] for row in members] for members in bins.values()]
        rows.append(
            [title_of(system), *(f"{fmean(values):.1f} ({len(values):,})" if values else "" for values in loops)]
        )
    return _table(["System", *bins], rows)


def _token_weights(comparison: Comparison) -> str:
    """Return a table of the mean weight of content and function words, or "" if fewer than two systems have them."""
    weights = {system: comparison.records[system].token_weights for system in comparison.having("definition", FIGURE_4)}
    rows = [
        [title_of(system), f"{means['content']:.3f}", f"{means['function']:.3f}"]
        for system, means in weights.items()
        if means
    ]
    return _table(["System", "Content words", "Function words"], rows if len(rows) > 1 else [])


def _differences(comparison: Comparison) -> str:
    """Return a table of the paired difference in scores for each of the `CLAIMS` whose systems were both run."""
    rows = []
    for better, other, task in CLAIMS:
        if len(comparison.having(task, [better, other])) == 2:
            metrics = [name for name in ("bleu", "rouge_l", "meaning") if name in _metrics(comparison, better, task)]
            cells = [score_text(name, comparison.score(better, name, task, minus=other), "+") for name in metrics]
            rows.append([title_of(better), title_of(other), task, *cells, ""][:6])
    return _table(["System", "Less", "Task", "BLEU", "ROUGE-L", "Meaning"], rows)
