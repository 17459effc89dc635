"""The reports and the demo in Chromium, which must be on the PATH. They use the bundled `small`."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import CRANES, write_jsonl
from playwright.sync_api import expect, sync_playwright

from semgen_hf.demo.app import build_demo, launch

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARKUP = [
    {"word": "sum", "context": "=2+2 is a sum", "year": "<b>then</b>"},
    {"word": "tag", "context": "<script>document.title = 'run'</script> is a <img src=x> tag", "year": '"><i>now'},
]
expect.set_options(timeout=60_000)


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
def address():
    demo = build_demo("small")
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


def test_the_demo_defines_uses_and_shows_errors(page, address):
    page.goto(address)
    page.get_by_role("button", name="Write the definition").click()
    expect(page.get_by_role("textbox", name="Definition")).to_have_value(re.compile(r"\w+ \w+"))
    page.get_by_role("tab", name="Use").click()
    page.get_by_role("button", name="Write the example").click()
    expect(page.get_by_role("textbox", name="Example")).to_have_value(re.compile("glider"))
    page.get_by_role("tab", name="Explain").click()
    page.get_by_role("textbox", name="A word, a sum").fill("<b>qqq</b>")
    page.get_by_role("button", name="Explain the vector").click()
    expect(page.get_by_text("There is no vector for '<b>qqq</b>'")).to_be_visible()


def test_the_demos_slider_edits_its_area(page, address):
    page.goto(address)
    page.get_by_role("tab", name="Explain").click()
    page.get_by_role("button", name="Explain the vector").click()
    location = page.get_by_role("heading", name="location 0")
    expect(location).to_contain_text("0.9")
    page.get_by_role("slider", name="location").click(position={"x": 1, "y": 2})
    expect(location).to_contain_text("0.00")


def test_the_demo_groups_an_upload(page, address, tmp_path):
    page.goto(address)
    page.get_by_role("tab", name="Senses").click()
    page.locator("input[type=file]").set_input_files(write_jsonl(tmp_path / "lines.jsonl", CRANES + MARKUP))
    expect(page.get_by_role("heading", name="crane 2 senses")).to_be_visible()
    assert MARKUP[1]["context"] in page.inner_text(".semgen") and page.locator(".semgen img").count() == 0


def test_the_command_serves_this_computer_alone(semgen, monkeypatch):
    launched = {}
    monkeypatch.setenv("GRADIO_SERVER_NAME", "0.0.0.0")
    monkeypatch.setattr("gradio.Blocks.launch", lambda demo, **options: launched.update(options))
    assert semgen("demo", "--model", "small")[0] == 0
    assert launched["server_name"] == "127.0.0.1" and launched["share"] is False


def test_a_space_runs_on_its_own_copy_of_the_package(semgen, tmp_path):
    assert semgen("demo", "--model", "small", "--space", tmp_path)[0] == 0
    assert semgen("demo", "--space", tmp_path)[0] == 2
    script = (
        "import gradio; gradio.Blocks.launch = lambda demo, **options: print(len(demo.fns), 'actions')\n"
        "import app, semgen_hf.modeling; print(semgen_hf.modeling.__file__)"
    )
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert process.stdout.splitlines() == ["4 actions", f"{tmp_path}/semgen_hf/modeling/__init__.py"], process.stderr
    assert "transformers" in (tmp_path / "requirements.txt").read_text()
