"""What all lessons share, the editor, and the teacher's pages."""

import json
import re
import subprocess

import pytest
from conftest import MRSIM, serving
from playwright.sync_api import expect

QUEUE = """(
    workload: (arrivals: Poisson(rate: 0.5), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]),
    cluster: (nodes: 1), run: (until: Jobs(5000)),
)"""
MARKUP = "<img src=x onerror=alert(1)>"


def test_step_shows_a_job_through_its_stages(lab):
    jobs = "(at: 1, map: [4], shuffle: [2], reduce: [6]), (at: 2, map: [1]), (at: 8, map: [1])"
    lab.open(scenario=f"(workload: (arrivals: Listed([{jobs}])), cluster: (nodes: 1), admission: (max_jobs: 2))")
    expect(lab.page.locator(".node")).to_be_visible()
    for time, shown in [(1, ".node .map"), (2, ".queue .job"), (5, ".node .shuffle"), (8, ".node .reduce")]:
        lab.press("Step")
        expect(lab.page.locator(".clock")).to_have_text(f"{time}.0 s")
        expect(lab.page.locator(shown)).to_be_visible()
    expect(lab.page.locator(".news")).to_have_text("job 2 is turned away")
    lab.press("Restart")
    expect(lab.page.locator(".clock")).to_have_text("0.0 s")


def test_the_shares_close_in_on_the_chain(lab):
    lab.open(scenario=QUEUE)
    lab.page.get_by_label("Speed").select_option("2000")
    lab.press("Play")
    expect(lab.page.locator(".clock")).to_have_text(re.compile(r"^[2-9]\d\d\.\d min|h$"))
    lab.press("Pause")
    titles = lab.page.locator(".chain title").all_text_contents()
    for jobs, title in enumerate(titles[:4]):
        seen, exact = map(float, re.findall(r"[\d.]+", title))
        assert exact == pytest.approx(50 / 2**jobs, abs=0.06) and seen == pytest.approx(exact, abs=3)
    assert len(titles) == 13


def test_a_lesson_by_keyboard_alone(lab):
    def tab_to(selector):
        for _ in range(40):
            lab.page.keyboard.press("Tab")
            if lab.page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    keys = lab.page.keyboard
    lab.open()
    tab_to('nav a[title^="Spares"]')
    keys.press("Enter")
    tab_to(".choices input")
    keys.press("ArrowDown")
    tab_to("button.primary")
    keys.press("Enter")
    expect(lab.page.locator(".predicted")).to_contain_text("Twice the nodes")
    tab_to("button.primary")
    keys.press("Enter")
    expect(lab.page.get_by_role("heading", name="Why")).to_be_focused()
    tab_to("[type=range]")
    keys.press("ArrowRight")
    expect(lab.page.locator(".node")).to_have_count(5)
    tab_to(".node")
    keys.press("ArrowRight")
    keys.press("Space")
    expect(lab.page.locator(".node:focus")).to_have_accessible_name("Node 1, in repair. Fail it")


@pytest.mark.parametrize(("width", "large"), [(360, False), (1024, True), (1920, True)])
def test_nothing_overflows(lab, width, large):
    lab.page.set_viewport_size({"width": width, "height": 768})
    lab.open()
    if large:
        lab.press("Large text")
        assert lab.page.evaluate("parseFloat(getComputedStyle(document.body).fontSize)") >= 20
    for index, link in enumerate(lab.page.locator("nav a").all()):
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        if index < 10:
            lab.page.locator(".choices input").first.check()
            lab.press("Commit to it")
        expect(lab.page.locator(".results table").first).to_be_visible()
        assert lab.page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_link_restores_a_lesson_and_the_hand_in_records_it(lab):
    lab.open(lesson="08-spares-and-crews")
    lab.predict("Twice the nodes")
    lab.turn("Nodes", "2")
    lab.page.get_by_label("Two crews").check()
    lab.page.get_by_label("Seed").fill("42")
    lab.page.get_by_label("Seed").blur()
    lab.settle()
    shown = lab.row("Two crews")
    lab.page.reload()
    lab.settle()
    assert lab.row("Two crews") == shown
    expect(lab.page.get_by_label("Two crews")).to_be_checked()

    lab.open()
    lab.page.get_by_label("Your name").fill("A student")
    work = lab.hand_in()
    lesson = work["lessons"][7]
    assert (work["format"], work["name"], work["lessons"][0]["prediction"]) == (1, "A student", None)
    assert lesson["prediction"] == {"choice": 2, "text": "Twice the nodes", "correct": False}
    assert (lesson["experiment"]["seed"], lesson["experiment"]["knobs"]) == (42, {"nodes": 2, "repair": 1})
    result = lesson["experiment"]["results"][1]
    assert [100 * result["mean"], result["theory"]] == pytest.approx([shown[0], 1 / 16], rel=0.005)


def test_a_damaged_link_still_opens(lab):
    lab.open(**{"lesson": "04-pooling", "knob.load": "banana", "case": "-3", "seed": "1e99"})
    assert lab.page.url.endswith("knob.load=90&case=0&seed=1")
    lab.open(lesson=MARKUP)
    expect(lab.page.locator("main > .problem")).to_contain_text(MARKUP)


def test_a_stale_request_is_aborted(lab):
    with lab.page.expect_request(lambda request: "measure" in (request.post_data or "")):
        lab.open(scenario=QUEUE.replace("5000", "1e12"))
    with lab.page.expect_event("requestfailed"):
        lab.page.get_by_label("Scenario").fill(QUEUE)
    lab.settle()
    assert lab.row("response_time")[3] == 2


def test_the_editor_marks_errors_and_its_downloads_repeat_in_a_terminal(lab, tmp_path):
    lab.open(scenario=QUEUE.replace("nodes", "nods"))
    expect(lab.page.locator(".editor mark")).to_have_text("nods")
    expect(lab.page.locator("#problem")).to_have_text(re.compile("Line 3: .*did you mean `nodes`"))
    lab.page.get_by_label("Scenario").fill(QUEUE)
    lab.settle()
    expect(lab.page.locator("#problem")).to_be_empty()
    lab.page.reload()
    lab.settle()
    (tmp_path / "mine.ron").write_text(lab.download("Download scenario"))
    run = json.loads(subprocess.check_output([MRSIM, "run", tmp_path / "mine.ron", "--json"]))
    assert json.loads(lab.download("Download results"))["metrics"]["response_time"] == run["metrics"]["response_time"]


def test_the_editor_keeps_its_text_over_a_visit_to_a_lesson(lab):
    lab.open(scenario="")
    lab.page.get_by_label("Scenario").fill(QUEUE)
    lab.page.locator("nav a").first.click()
    expect(lab.page.locator("h1")).to_contain_text("saturation")
    lab.page.get_by_role("link", name="Editor").click()
    expect(lab.page.get_by_label("Scenario")).to_have_value(QUEUE)


def test_a_lesson_opens_in_the_editor(lab):
    lab.open(lesson="04-pooling", case=1)
    lab.predict("Still 10 s")
    lab.press("Open in the editor")
    expect(lab.page.get_by_label("Scenario")).to_have_value(re.compile(r"rate: 14\.4\).*nodes: 16", re.DOTALL))


def test_a_teachers_lesson_stays_text_and_has_a_key(lab, tmp_path):
    text = json.dumps(MARKUP)
    (tmp_path / "scenario.ron").write_text(QUEUE.replace("(map:", f"(name: {text}, map:"))
    (tmp_path / "lesson.ron").write_text(f"""Lesson(
        format: 1, title: {text}, question: {text}, experiment: {text}, explanation: {text},
        choices: [{text}, "No"], answer: 2,
        knobs: [(name: "load", label: {text}, values: [0.5, 0.75], asked: 0.75)],
        cases: [(name: {text}, set: ["workload.arrivals.rate={{load}}"])],
        plots: [Curve(title: {text}, metric: response_time)],
    )""")
    with serving("--lessons", tmp_path) as lab.url:
        lab.open(lesson=tmp_path.name)
        lab.predict("No")
        lab.press("Show the explanation")
        lab.settle()
        assert lab.row(MARKUP)[3] == 2
        assert lab.page.locator(".story").inner_text().count(MARKUP) == 4 and not lab.page.locator("img").count()
        lab.open(key="")
        expect(lab.page.get_by_role("button", name="Print")).to_be_enabled()
        expect(lab.page.locator("article li b")).to_have_text("No ✓")
        expect(lab.page.locator("article td").last).to_have_text(re.compile(r"^4\.00\ss"))
