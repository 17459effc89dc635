"""The Python reference. `python tests/api_page.py` writes docs/api.md from the docstrings."""

import inspect
import re
import textwrap
from pathlib import Path

from interface import PIPELINES, public_objects

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
# These are described in full, each with the methods that users call.
JOBS = {
    "Help a reader": {"gloss": [], 'pipeline("glossing")': ["__call__"], "SenseLookup": ["__call__"]},
    "Write definitions and usages": {
        "checkpoint": [],
        'pipeline("definition-generation")': ["__call__"],
        'pipeline("usage-generation")': [],
    },
    "Study senses": {"group_senses": [], "write_entries": [], "rank_change": []},
    "Read vectors": {
        "explain": [],
        "Explainer": ["__call__"],
        "AreaIndex": ["neighbors"],
        "DWEModel": ["areas", "layer"],
        "DWELayer": ["inverse", "view", "embedding"],
    },
    "Read files": {"read_entries": [], "Entry": [], "read_vectors": []},
    "Train and score": {
        "new_generator": [],
        "DataCollatorForSemGen": [],
        "build_dataset": [],
        "SemGenTrainer": [],
        "metric": [],
    },
}


def page():
    """Return the page's own opening, then a section for each job, and then a line for each other name."""
    things = {name.removeprefix("semgen_hf."): thing for name, thing in public_objects().items()} | PIPELINES
    full_names = {name.rpartition(".")[2]: name for name in things}
    parts = [PAGE.read_text(encoding="utf-8").partition("\n## ")[0].strip()]
    for job, names in JOBS.items():
        parts.append(f"## {job}")
        for name, methods in names.items():
            thing = things.pop(full_names[name])
            parts += [f"### `{full_names[name]}`", as_markdown(inspect.getdoc(thing))]
            for method in methods:
                label = "Calling it" if method == "__call__" else f"`.{method}()`"
                parts.append(f"**{label}**: {as_markdown(inspect.getdoc(getattr(thing, method)))}")
    metrics = {name: things.pop(name) for name in list(things) if name.startswith("evaluation.")}
    parts += ["## Metrics", as_table(metrics), "## Models, configs and processors", as_table(things)]
    return "\n\n".join(parts) + "\n"


def as_markdown(docstring):
    """Return a docstring with its arguments as a list and its example as a block of code."""
    prose, *sections = re.split(r"^(Args|Returns|Example):\n", docstring, flags=re.MULTILINE)
    parts = [prose.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(body).strip()
        if title == "Args":
            parts.append(re.sub(r"^(\S[^:\n]*):", r"- `\1`:", body, flags=re.MULTILINE).replace("\n    ", "\n  "))
        else:
            parts.append(f"Returns: {body}" if title == "Returns" else f"```pycon\n{body}\n```")
    return "\n\n".join(parts)


def as_table(things):
    rows = [f"| `{name}` | {inspect.getdoc(thing).splitlines()[0]} |" for name, thing in things.items()]
    return "\n".join(["| Name | What it is |", "| --- | --- |", *rows])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
