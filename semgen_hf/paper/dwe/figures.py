"""Pictures of a DWE model. They need the `plots` extra."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from semgen_hf.evaluation.probes import ProbeTable
from semgen_hf.modeling.configuration_dwe import UNSEEN


def plot_areas(areas: Mapping[str, Sequence[int]], path: str | os.PathLike) -> None:
    """Save the strip of the paper's Figure 2, in which each area's width is its number of dimensions."""
    figure = Figure(figsize=(11, 1.1), layout="constrained")
    axes, left = figure.subplots(), 0
    for i, (name, dimensions) in enumerate(areas.items()):
        color = "0.85" if name == UNSEEN else f"C{i}"
        bar = axes.barh(0, len(dimensions), left=left, color=color, alpha=0.55, edgecolor="white", linewidth=2)
        axes.bar_label(bar, [f"{name}\n{len(dimensions)}"], label_type="center", parse_math=False)
        left += len(dimensions)
    axes.set_xlim(0, left)
    axes.set_axis_off()
    figure.savefig(path, dpi=110)


def plot_probes(tables: Mapping[str, ProbeTable], path: str | os.PathLike) -> None:
    """Save a heat map of each method's probes. A perfect one is dark on its diagonal and white elsewhere."""
    figure = Figure(figsize=(3.9 * len(tables), 3.7), layout="constrained")
    panels = figure.subplots(1, len(tables), sharey=True, squeeze=False)[0]
    for axes, (method, table) in zip(panels, tables.items(), strict=True):
        values = np.array([list(row.values()) for row in table.values()], dtype=float)
        axes.imshow(values, cmap="Blues", vmin=50, vmax=100, aspect="auto")
        for (row, column), value in np.ndenumerate(values):
            axes.text(
                column,
                row,
                f"{value:.0f}",
                ha="center",
                va="center",
                color="white" if value > 78 else "black",
            )
        axes.set_xticks(range(values.shape[1]), next(iter(table.values())), fontsize=9)
        axes.set_yticks(range(len(table)), table)
        axes.set(title=method, xlabel="attribute probed")
    panels[0].set_ylabel("area read")
    figure.savefig(path, dpi=110)
