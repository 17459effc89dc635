"""The paper's Figures 3 to 7, for the systems that have been run. They need the `paper` extra."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semgen_hf.data.bootstrap import Score
from semgen_hf.modeling.inflections import tokens_of
from semgen_hf.reports.tables import metric_title

from .comparison import Comparison, binned
from .systems import FIGURE_4, FIGURE_5, FIGURE_7, title_of
from .token_weights import TokenWeights

SENSE_BINS = (1, 2, 3, 5, 9)
LENGTH_BINS = (1, 10, 15, 20, 30)


def save_figures(comparison: Comparison) -> None:
    """Save each figure for which at least two systems have been run into the comparison's folder."""
    plans = {
        3: (_curves, ("semgen", "semgen_pretrained")),
        4: (_dots, FIGURE_4),
        5: (_dots, FIGURE_5),
        6: (_token_weights, FIGURE_4),
        7: (_by_word_and_context, FIGURE_7),
    }
    for number, (draw, wanted) in plans.items():
        if len(systems := comparison.having("definition", wanted)) > 1:
            draw(comparison, systems).savefig(comparison.folder / f"figure-{number}.png", dpi=100)


def _panels(rows: int, columns: int, width: float, height: float, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, height), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, sharey=sharey).flatten().tolist()
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _with_errors(scores: Sequence[Score]) -> tuple[list[float], list[list[float]]]:
    """Return the scores' values, and their distances to both ends of their intervals, as `errorbar` takes them."""
    errors = [
        [abs(score["value"] - score["low"]) for score in scores],
        [abs(score["high"] - score["value"]) for score in scores],
    ]
    return [score["value"] for score in scores], errors


def _curves(comparison: Comparison, systems: list[str]) -> Figure:
    """Draw Figure 3: each system's validation perplexity during training."""
    figure, [axes] = _panels(1, 1, 6, 3.2)
    for system in systems:
        axes.plot(*zip(*comparison.records[system].curve, strict=True), marker="o", label=title_of(system))
    axes.set(xlabel="training step", ylabel="validation perplexity")
    axes.legend(frameon=False)
    return figure


def _dots(comparison: Comparison, systems: list[str]) -> Figure:
    """Draw Figure 4 or 5: each system's scores as dots with their intervals."""
    metrics = [m for m in ("bleu", "rouge_l", "meaning") if m in comparison.records[systems[0]].scores["definition"]]
    figure, panels = _panels(1, len(metrics), 9, 0.9 + 0.4 * len(systems), sharey=True)
    for axes, metric in zip(panels, metrics, strict=True):
        values, errors = _with_errors([comparison.score(system, metric) for system in systems])
        axes.errorbar(values, list(map(title_of, systems)), xerr=errors, fmt="o", capsize=3)
        axes.set(xlabel=metric_title(metric), ylim=(len(systems) - 0.5, -0.5))
    return figure


def _token_weights(comparison: Comparison, systems: list[str]) -> Figure:
    """Draw Figure 6: the weight of each token in one definition."""
    figure, panels = _panels(len(systems), 1, 9, 2 * len(systems))
    for axes, system in zip(panels, systems, strict=True):
        weights = comparison.records[system].token_weights or TokenWeights(word="", tokens=[], content=0, function=0)
        places = range(len(weights["tokens"]))
        axes.bar(places, [weight for _, weight in weights["tokens"]])
        axes.set_xticks(places, [token for token, _ in weights["tokens"]], parse_math=False)
        axes.set_title(f"{title_of(system)}: {weights['word']}", loc="left", fontsize=10, parse_math=False)
        axes.set_ylabel("mean |input|")
    return figure


def _by_word_and_context(comparison: Comparison, systems: list[str]) -> Figure:
    """Draw Figure 7: BLEU by the word's number of senses, and by the length of its context."""
    subsets = comparison.subsets("definition")
    lengths = [len(tokens_of(entry.context or entry.word)) for entry in comparison.rows("definition")]
    views = [
        ("senses of the word", comparison.sense_counts(), SENSE_BINS, subsets["full"]),
        ("words of context", lengths, LENGTH_BINS, subsets["full"]),
    ]
    if "new definitions" in subsets:
        views.append(("words of context, new definitions only", lengths, LENGTH_BINS, subsets["new definitions"]))
    figure, panels = _panels(1, len(views), 3.6 * len(views), 3.2, sharey=True)
    for axes, (label, values, starts, rows) in zip(panels, views, strict=True):
        bins = {name: members for name, members in binned(rows, values, starts).items() if members}
        for system in systems:
            means, errors = _with_errors([comparison.score(system, "bleu", rows=members) for members in bins.values()])
            axes.errorbar(list(bins), means, errors, marker="o", capsize=3, label=title_of(system))
        axes.set_xlabel(label)
    panels[0].set_ylabel("BLEU")
    panels[-1].legend(frameon=False)
    return figure
