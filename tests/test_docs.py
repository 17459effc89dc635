"""The examples in the README, the docs and the model cards, on the bundled models.

A line of an example may end in `# Gives` and a pattern of its value, in which `...` stands for anything.
"""

import ast
import doctest
import os
import re
import shlex
from pathlib import Path

import pytest
from conftest import nearest_senses

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES += sorted(ROOT.glob("model_cards/*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_give_what_they_say(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, names, checked = "\n".join(blocks(page, "python")), {}, 0
    for statement in ast.parse(source).body:
        shown = source.splitlines()[statement.end_lineno - 1].partition("  # Gives ")[2]
        if shown:
            value = repr(eval(ast.unparse(statement), names))
            assert doctest.OutputChecker().check_output(shown, value, doctest.ELLIPSIS), value
            checked += 1
        else:
            exec(ast.unparse(statement), names)
    assert checked


def test_the_readmes_commands_print_what_it_shows_in_some_words(semgen):
    examples = re.findall(r"^\$ semgen (.*)\n([^$\n].*)", "".join(blocks(PAGES[0], "console")), re.MULTILINE)
    runs = [semgen(*shlex.split(command)) for command, _ in examples]
    if "apt install wordnet-base" in runs[-1][2] and not os.environ.get("CI"):
        pytest.skip("WordNet is not installed, and cannot be fetched.")
    assert len(runs) > 1 and all((status, error) == (0, "") for status, _, error in runs)
    assert nearest_senses([output for _, output, _ in runs], [shown for _, shown in examples]) == list(range(len(runs)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
