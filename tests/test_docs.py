"""The examples in the README, the docs and the model cards, on the bundled models.

A page's examples run in their order, in a copy of docs/examples. A line of Python may end in `# Gives` and a pattern of
its value. In such a pattern, and in a command's output, `...` stands for anything.
"""

import ast
import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest
from conftest import nearest_senses, sentence_encoder
from fake_hub import FakeHub, run_against

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES += sorted(ROOT.glob("model_cards/*.md"))
MAIN = "import sys; from semgen_hf.cli import main; sys.exit(main(sys.argv[1:]))"
MIN_COSINE = 0.45  # A generator words its texts differently on each processor, and two wordings are this near.
RIVAL_SENSES = {
    "mouse": ["a small rodent", "a device that moves a computer's pointer", "a timid person", "a bruised eye"],
}


def examples(page):
    """Yield the page's blocks of Python, and each `semgen` command that is run with the lines that it is to print."""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
        if language == "python":
            yield "python", block
        for command, shown in re.findall(r"^\$ semgen (.*[^\\])\n((?:[^$].*\n|\n)*)", block, re.M):
            if page.name.startswith("tutorial") or (shown and page.name != "publishing.md"):
                yield command, shown


def run_python(source, names):
    checked = 0
    for statement in ast.parse(source).body:
        if shown := source.splitlines()[statement.end_lineno - 1].partition("  # Gives ")[2]:
            value = repr(eval(ast.unparse(statement), names))
            assert doctest.OutputChecker().check_output(shown, value, doctest.ELLIPSIS), value
            checked += 1
        else:
            exec(ast.unparse(statement), names)
    return checked


def run_command(command, semgen):
    command, _, file = command.partition(" > ")
    if command.startswith("push"):
        with FakeHub() as hub:
            run_against(hub, Path.cwd(), MAIN, *shlex.split(command))
            hub.shutdown()
        [files] = hub.repos.values()
        assert {"model.safetensors", "README.md"} <= set(files)
        return ""
    status, output, errors = semgen(*shlex.split(command))
    assert status == 0, errors
    if file:
        Path(file).write_text(output, encoding="utf-8")
    return output


def missing_lines(shown, output):
    """Return the shown lines that were not printed, not even with other numbers or in other words."""

    def shape(line):
        return re.sub(r"-?\d+(\.\d+)?(e-\d+)?|[#.]{10}", "0", " ".join(line.split()))

    printed = [line for line in output.splitlines() if line.strip()]
    missing = []
    for line in (line for line in shown.splitlines() if line.strip(" .")):
        pattern = ".*".join(map(re.escape, shape(line).split("...")))
        if not any(re.fullmatch(pattern, shape(other)) for other in printed):
            vectors = sentence_encoder().sentences([line, *printed])
            missing += [line] * (not printed or float((vectors[1:] @ vectors[0]).max()) < MIN_COSINE)
    return missing


@pytest.mark.slow
@pytest.mark.usefixtures("real_wordnet")
@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_give_what_they_show(page, semgen, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "docs/examples", tmp_path / "examples"))
    names, checked = {}, 0
    for command, text in examples(page):
        if command == "python":
            checked += run_python(text, names)
        else:
            output = run_command(command, semgen)
            assert not missing_lines(text, output), f"semgen {command}\n{output}"
            checked += bool(text)
    assert checked


@pytest.mark.slow
def test_other_wording_passes_for_a_shown_line_but_another_meaning_does_not():
    output = "a small furry rodent\nscore: 0.52"
    assert missing_lines("any of various small rodents\n...\nscore: 0.4\nsco...", output) == []
    assert missing_lines("a republic in Europe", output) == ["a republic in Europe"]


@pytest.mark.slow
def test_the_readmes_definitions_have_the_shown_sense_among_those_of_their_word(semgen):
    shown = {command: text for command, text in examples(PAGES[0]) if command.startswith("define")}
    assert shown
    for command, text in shown.items():
        meant, printed = nearest_senses([text, run_command(command, semgen)], RIVAL_SENSES[command.split()[1]])
        assert printed == meant


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
