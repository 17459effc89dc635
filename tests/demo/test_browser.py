"""The reports and the demo in Chromium, which must be on the PATH. They use the bundled `small`."""

import csv
import os
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
from conftest import CRANES, write_jsonl
from playwright.sync_api import expect, sync_playwright

from semgen_hf.demo.app import build_demo, launch
from semgen_hf.lookup.sense_finder import SenseFinder
from semgen_hf.modeling.search import Search

pytestmark = pytest.mark.slow

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARKUP = [
    {"word": "sum", "context": "=2+2 is a sum", "year": "<b>then</b>"},
    {"word": "tag", "context": "<script>document.title = 'run'</script> is a <img src=x> tag", "year": '"><i>now'},
]
PHONE = {"width": 390, "height": 660}
expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A page whose requests to any other computer are stopped, and fail the test."""
    page, outside = browser.new_page(), []
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda r: outside.append(r.request.url) or r.abort())
    yield page
    page.close()
    assert outside == []


@pytest.fixture(scope="module")
def glossary(tmp_path_factory):
    file = tmp_path_factory.mktemp("glossary") / "glossary.csv"
    file.write_text("word,definition\nheron,a wading bird with long legs")
    return file


@pytest.fixture(scope="module")
def address(glossary, make_backbone):
    load_finder = partial(SenseFinder.load, glossary, judge="none")
    demo = build_demo("small", load_finder=load_finder, from_model=make_backbone("llama"))
    yield launch(demo, server_name="127.0.0.1", prevent_thread_lock=True)[1]
    demo.close()


def share(bar):
    return bar.evaluate("bar => bar.offsetWidth / bar.parentElement.offsetWidth")


def test_an_explanations_bars_are_as_long_as_its_strengths(page, semgen, tmp_path):
    _, output, _ = semgen("explain", "turkey", "--model", "small", "--html", tmp_path / "turkey.html")
    page.goto((tmp_path / "turkey.html").as_uri())
    strengths = [float(number) for number in re.findall(r"[#.]{10} (\S+)", output)]
    assert len(strengths) == 6
    assert list(map(share, page.locator(".track span").all())) == pytest.approx(strengths, abs=0.02)


def test_senses_show_over_time_and_markup_stays_text(page, semgen, tmp_path):
    file = write_jsonl(tmp_path / "lines.jsonl", CRANES + MARKUP)
    assert semgen("senses", file, "--model", "small", "--html", tmp_path / "senses.html")[0] == 0
    page.goto((tmp_path / "senses.html").as_uri())
    later = page.get_by_label("share of period 1990").first.locator("span")
    assert list(map(share, later.all())) == pytest.approx([0.25, 0.75], abs=0.02)
    assert all(row[name] in page.inner_text("body") for row in MARKUP for name in ("context", "year"))
    assert page.locator("script, img, b, i").count() == 0


def open_tab(page, address, name):
    page.goto(address)
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel").locator("visible=true")


def upload(page, address, name, file):
    tab = open_tab(page, address, name)
    tab.locator("input[type=file]").first.set_input_files(file)
    return tab


def downloaded(page, name):
    with page.expect_download() as download:
        page.locator(f"a[download='{name}']").click()
    return Path(download.value.path()).read_text(encoding="utf-8")


def test_a_gloss_opens_on_hover_keyboard_and_tap_and_markup_stays_text(
    browser, semgen, glossary, tmp_path, monkeypatch
):
    monkeypatch.setattr("semgen_hf.lookup.answerer.LOW_CONFIDENCE", 0)  # Then even a doubtful text is given.
    text = "A <img src=x> heron, & an egret."
    options = "--dictionary", glossary, "--judge", "none", "--model", "small", "--html", tmp_path / "text.html"
    assert semgen("gloss", "--text", text, *options)[0] == 0
    page = browser.new_page(viewport=PHONE, has_touch=True)
    page.goto((tmp_path / "text.html").as_uri())
    shown = page.get_by_role("tooltip")
    assert page.inner_text(".text") == text and page.locator("script, img").count() == shown.count() == 0
    page.get_by_text("heron", exact=True).first.hover()
    expect(shown).to_contain_text("a wading bird")
    page.mouse.move(0, 0)
    page.locator(".gloss .mark").nth(-2).focus()
    page.keyboard.press("Tab")
    expect(shown).to_contain_text("generated, confidence 0.")
    page.get_by_text("heron", exact=True).first.tap(force=True)
    expect(shown).to_contain_text("a wading bird")
    expect(shown).to_be_in_viewport(ratio=1)
    page.close()


def test_the_readers_page_has_contents_lists_and_tables_and_a_gloss_at_its_foot_opens_and_closes(
    browser, semgen, glossary, tmp_path
):
    filler = "It was a day like any other day.\n\n" * 30
    text = f"# One\n\n- a\n  1. b\n\n| c | d |\n|-|-|\n| | e |\n\n{filler}# Two\n\n{filler}A heron flew by.\n\n{filler}"
    options = "--dictionary", glossary, "--judge", "none", "--model", "small", "--html", tmp_path / "text.html"
    assert semgen("gloss", "--text", text, "--format", "markdown", *options)[0] == 0
    page = browser.new_page(viewport=PHONE, has_touch=True)
    page.goto((tmp_path / "text.html").as_uri())
    assert page.locator("ul ol li").all_inner_texts() == ["b"] and page.locator("td").all_inner_texts() == ["", "e"]
    page.get_by_role("navigation").get_by_text("Two").tap()
    expect(page.get_by_role("heading", name="Two")).to_be_in_viewport()
    word, shown = page.get_by_role("button", name="heron"), page.get_by_role("tooltip")
    word.evaluate("word => word.scrollIntoView({block: 'end'})")
    for close in (word.tap, lambda: page.keyboard.press("Escape")):
        word.tap()
        expect(shown).to_be_in_viewport(ratio=1)
        close()
        expect(shown).to_have_count(0)
    page.close()


def test_the_demo_shows_its_confidence_and_doubts_an_invented_word(page, address):
    tab = open_tab(page, address, "Define")
    tab.get_by_role("textbox", name="Word").fill("blorptang")
    tab.get_by_role("button", name="Write the definition").click()
    expect(tab).to_contain_text(re.compile(r"Confidence 0\.[0-4]\d: this may well be wrong"), use_inner_text=True)
    expect(tab.get_by_role("alert")).to_contain_text("is not in its context")
    page.get_by_role("tab", name="Use").click()
    page.get_by_role("button", name="Write the example").click()
    expect(page.locator(".definition:visible")).to_contain_text("glider")


def test_the_demo_looks_a_word_up_or_says_that_it_does_not_know(page, address):
    tab = open_tab(page, address, "Define")
    for word, answer in {"heron": "long legs glossary.csv, confidence", "blorptang": "We don't know"}.items():
        tab.get_by_role("textbox", name="Word").fill(word)
        tab.get_by_role("textbox", name="A sentence").fill(f"A {word} flew by.")
        tab.get_by_role("button", name="Look it up").click()
        expect(tab).to_contain_text(answer, use_inner_text=True)


def test_the_last_request_is_answered_and_an_error_replaces_the_old_result(page, address, monkeypatch):
    running, asked_again, search = threading.Event(), threading.Event(), Search.__init__

    def slow(*args, **kwargs):
        running.set()
        asked_again.wait(30)
        search(*args, **kwargs)

    monkeypatch.setattr(Search, "__init__", slow)
    tab = open_tab(page, address, "Define")
    word, button = tab.get_by_role("textbox", name="Word"), tab.get_by_role("button", name="Write the definition")
    button.click()
    while not running.is_set():
        page.wait_for_timeout(20)
    word.fill("field")
    button.click()
    asked_again.set()
    expect(tab.get_by_role("heading")).to_have_text("field")
    word.fill("")
    button.click()
    expect(tab.get_by_role("alert")).to_contain_text("The word is empty")
    expect(tab.locator(".definition")).to_have_count(0)


def test_the_demo_glosses_a_pasted_text(page, address):
    tab = open_tab(page, address, "Read")
    tab.get_by_role("textbox").first.fill("Two herons flew by.")
    tab.get_by_role("button", name="Gloss the hard words").click()
    tab.locator(".gloss .mark").hover()
    expect(tab.get_by_role("tooltip")).to_contain_text("a wading bird")
    assert "heron\ta wading bird" in downloaded(page, "anki-cards.tsv")
    tab.get_by_role("radio", name="advanced").check()
    expect(tab.locator(".reader, a[download]")).to_have_count(0)
    tab = open_tab(page, address, "Read")  # The page is loaded anew, as after a dropped connection.
    expect(tab.get_by_role("textbox").first).to_have_value("Two herons flew by.")


def test_the_demo_gives_an_uploaded_file_back_glossed(page, address, tmp_path):
    (tmp_path / "film.srt").write_text(cue := "1\n00:00:01,000 --> 00:00:02,000\nTwo herons flew by.")
    tab = open_tab(page, address, "Read")
    tab.get_by_role("button", name="Or a book").click()
    tab.locator("input[type=file]").first.set_input_files(tmp_path / "film.srt")
    tab.get_by_role("button", name="Gloss the file").click()
    glossed = downloaded(page, "film-glossed.srt")
    assert glossed.startswith(cue) and "heron = wading bird with long legs" in glossed
    tab.get_by_role("button", name="Clear").click()
    expect(tab.locator(".reader, a[download]")).to_have_count(0)


def test_a_result_goes_with_its_upload(page, address, tmp_path):
    tab = upload(page, address, "Change", write_jsonl(tmp_path / "lines.jsonl", CRANES))
    expect(tab.locator(".result .semgen").first).to_be_visible()
    tab.get_by_role("button", name="Clear").click()
    expect(tab.locator(".result .semgen, a[download]")).to_have_count(0)


def test_the_demos_sliders_follow_the_keyboard_and_forgive_any_value(page, address):
    tab = open_tab(page, address, "Explain")
    expect(tab).to_contain_text("0 takes it out")
    tab.get_by_role("slider", name="location").press("Home")
    expect(tab.get_by_role("heading", name="location 0")).to_contain_text("0.00")
    for typed, title in (("", "turkey"), ("99", "turkey, location x 3")):
        tab.get_by_role("spinbutton", name="location").fill(typed)
        expect(tab.get_by_role("heading", level=1)).to_have_text(title)


def test_a_cell_of_the_grid_of_layers_opens_its_definition(page, address):
    tab = open_tab(page, address, "Layers")
    tab.get_by_role("button", name="Define each word").click()
    expect(tab.locator(".grid td")).to_have_count(5 * 3)
    tab.locator(".grid td").nth(5 + 1).click()
    expect(tab.get_by_role("tooltip")).to_contain_text("fished, layer 1:")
    expect(tab.get_by_role("tooltip")).to_be_in_viewport(ratio=1)
    for row, choice in ((2, "the last layer"), (1, "where words read well")):
        tab.get_by_role("radio", name=choice).check()
        expect(tab.locator(".grid td").nth(5 * row + 4)).to_have_text("100", use_inner_text=True)
    tab.get_by_role("textbox").fill("word " * 13)
    tab.get_by_role("button", name="Define each word").click()
    expect(tab.get_by_role("alert")).to_contain_text("1 to 12 words")


def test_on_a_phone_every_tab_shows_and_the_result_comes_into_view(page, address):
    page.set_viewport_size(PHONE)
    tab = open_tab(page, address, "Explain")
    expect(page.get_by_role("tab", name="Change")).to_be_in_viewport(ratio=1)
    tab.get_by_role("textbox").fill("king \u2013 man + woman")
    tab.get_by_role("button", name="Explain the vector").click()
    expect(tab.get_by_role("heading", level=1)).to_be_in_viewport()
    for slider in tab.get_by_role("slider").all():
        expect(slider).to_be_in_viewport(ratio=1)
    tab.get_by_role("textbox").fill("<b>qqq")
    tab.get_by_role("button", name="Explain the vector").click()
    expect(tab.get_by_text("There is no vector for '<b>qqq'")).to_be_in_viewport()


def test_the_demo_groups_an_upload_says_what_it_leaves_out_and_gives_the_result(page, address, tmp_path):
    rows = [row | {"cluster": i // 3, "grouping": 1 + (row["year"] > 1900)} for i, row in enumerate(CRANES)]
    rows += [MARKUP[1] | {"cluster": 0, "year": None}, CRANES[0], {"word": "crane", "context": "No.", "cluster": 0}]
    tab = upload(page, address, "Senses", write_jsonl(tmp_path / "lines.jsonl", rows))
    expect(tab.get_by_role("heading", name="crane 2 senses")).to_be_visible()
    text = tab.text_content()
    assert "no cluster, and are skipped: 1 in all. The first is lines.jsonl, line 8." in text
    assert "no period, and count in none: 1 in all. The first is lines.jsonl, line 7." in text
    assert "Period 1 (1850)" in text and "lines.jsonl, line 9: There is no context" in text and "gradio" not in text
    expect(tab.get_by_role("listitem").filter(has_text="waded")).to_contain_text("lines.jsonl, line 1")
    assert MARKUP[1]["context"] in text and page.locator(".semgen img").count() == 0
    assert len(downloaded(page, "senses.csv").splitlines()) == 1 + len(rows)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("word,notes\nbank,steep", "The table has no column named context. It has: word, notes."),
        ("x,y\n1,2", "lines.csv has no header with a column named word. Add one."),
    ],
)
def test_the_demos_messages_name_the_column_and_no_option_or_folder(page, address, tmp_path, table, message):
    (tmp_path / "lines.csv").write_text(table)
    tab = upload(page, address, "Senses", tmp_path / "lines.csv")
    expect(tab.get_by_role("alert").first).to_have_text(message)
    assert "--" not in tab.inner_text()


def test_the_demo_ranks_change_and_counts_a_word_once_in_any_case(page, address, tmp_path, monkeypatch):
    monkeypatch.setattr("semgen_hf.demo.app.MAX_WORDS", 1)
    rows = [row | {"word": ("crane", "Crane")[i % 2], "year": 1850 if i < 3 else 1990} for i, row in enumerate(CRANES)]
    tab = upload(page, address, "Change", write_jsonl(tmp_path / "lines.jsonl", rows))
    expect(tab.get_by_role("heading", name="Change in use 1 word")).to_be_visible()
    crane, note = csv.DictReader(downloaded(page, "change.csv").splitlines())
    assert (crane["word"], crane["earlier"]) == ("crane", "1850") and crane["gained"] and "3 lines" in note["note"]


def test_the_command_serves_this_computer_alone(semgen, monkeypatch):
    launched = {}
    monkeypatch.setenv("GRADIO_SERVER_NAME", "0.0.0.0")
    monkeypatch.setattr("gradio.Blocks.launch", lambda demo, **options: launched.update(options))
    assert semgen("demo", "--model", "small")[0] == 0
    assert launched["server_name"] == "127.0.0.1" and launched["share"] is False


def test_a_space_runs_on_its_own_copy_of_the_package(semgen, tmp_path):
    status, output, _ = semgen("demo", "--model", "small", "--space", tmp_path)
    assert status == 0 and all("--private" in line for line in output.splitlines() if "USER/NAME" in line)
    assert "SUBTLEX" in (tmp_path / "NOTICE").read_text() and (tmp_path / "LICENSE").exists()
    assert semgen("demo", "--space", tmp_path)[0] == 2
    script = (
        "import gradio; gradio.Blocks.launch = lambda demo, **options: print(len(demo.fns), 'actions')\n"
        "import app, semgen_hf.modeling; print(semgen_hf.modeling.__file__)"
    )
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert process.stdout.splitlines() == ["23 actions", f"{tmp_path}/semgen_hf/modeling/__init__.py"], process.stderr
    assert "transformers" in (tmp_path / "requirements.txt").read_text()
