"""What all lessons share, the editor, and the teacher's pages."""

import json
import re
import subprocess

import pytest
from conftest import LESSON, MRSIM, QUEUE, only, server
from playwright.sync_api import expect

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


@pytest.mark.parametrize(("width", "large"), [(360, False), (1024, True)])
def test_nothing_overflows(lab, width, large):
    lab.page.set_viewport_size({"width": width, "height": 768})
    lab.open()
    if large:
        lab.press("Large text")
        assert lab.page.evaluate("parseFloat(getComputedStyle(document.body).fontSize)") >= 20
    expect(lab.page.locator("nav a").first).to_be_attached()
    for link in lab.page.locator("nav a").all():
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        if link.get_attribute("title"):
            lab.page.locator(".choices input").first.check()
            lab.press("Commit to it")
        expect(lab.page.locator(".results table").first).to_be_visible()
        assert lab.page.evaluate("document.documentElement.scrollWidth") <= width
        assert lab.page.locator(".numbers").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")


def test_a_phone_shows_each_plot_with_the_knobs(lab):
    lab.page.set_viewport_size({"width": 390, "height": 700})
    lab.open(lesson="08-spares-and-crews")
    lab.predict("Any of them")
    expect(lab.page.locator(".results table").first).to_be_visible()
    knob, plot = lab.page.get_by_role("slider").first, lab.page.locator(".plot .chart")
    assert 0 < plot.first.bounding_box()["y"] - knob.bounding_box()["y"] < 200
    for chart in plot.all():
        chart.evaluate("chart => chart.scrollIntoView({ block: 'center' })")
        expect(chart).to_be_in_viewport(ratio=0.99)
        expect(knob).to_be_in_viewport(ratio=0.99)


def test_a_beginner_is_told_each_word_and_mark(lab):
    lab.open(lesson="01-saturation")
    lab.predict("About 6 s")
    lab.press("Show the explanation")
    lab.press("Step")
    expect(lab.page.locator(".news")).to_contain_text("task 0 starts")
    for place, words in [
        ("figure:has(.chain)", "A Markov chain is a model"),
        ("figure:has(.chain)", "largest gap between a bar and its line"),
        (".switches", "The seed picks the random numbers"),
        (".switches", "Erlang k means"),
        (".story", "The first M says"),
        (".results", "the grey stripe shows"),
        (".results", "A coloured band is a 95% interval"),
    ]:
        expect(lab.page.locator(place)).to_contain_text(words)
    assert not re.search(r"\b(map|reduce|PI)\b", lab.page.locator("main").inner_text())
    lab.visit("Steering")
    expect(lab.page.locator(".story")).to_contain_text("proportional–integral")
    expect(lab.page.locator(".live")).to_contain_text("map tasks run first")


def test_a_press_fails_a_node_though_its_task_ends_meanwhile(lab):
    lab.open(scenario=QUEUE.replace("Exp(mean: 1)", "1").replace("Poisson(rate: 0.5)", "Clients(count: 1)"))
    lab.page.get_by_label("Speed").select_option("20")
    task = lab.page.locator(".node .task b")
    expect(lab.page.locator(".node")).to_be_visible()
    lab.press("Step")
    task.hover()
    lab.page.mouse.down()
    pressed = task.inner_text()
    # The pointer stays down, so the keyboard's way of pressing a button is used.
    lab.page.get_by_role("button", name="Step").dispatch_event("click")
    expect(task).not_to_have_text(pressed)
    lab.page.mouse.up()
    expect(lab.page.locator(".node")).to_contain_text("in repair")


def test_the_line_of_nodes_up_shows_outages_at_the_highest_speed(lab):
    lab.open(lesson="08-spares-and-crews")
    lab.predict("Any of them")
    lab.page.get_by_label("Speed").select_option("2000")
    lab.press("Play")
    expect(lab.page.locator(".clock")).to_have_text(re.compile(r"\d h$"))
    lab.press("Pause")
    line = lab.page.locator(".below .line.thin")
    expect(line).to_have_attribute("d", re.compile(r"(L[^L]*){200}"))
    assert len(set(re.findall(r" ([\d.]+)", line.get_attribute("d")))) == 5


def test_a_link_restores_a_lesson_and_the_hand_in_records_it(lab):
    lab.open(lesson="08-spares-and-crews")
    lab.predict("Twice the nodes")
    lab.turn("Nodes", "2")
    lab.page.get_by_label("Two crews").check()
    # Typed, because Firefox does not count a field that was filled in as changed.
    lab.page.get_by_label("Seed").select_text()
    lab.page.get_by_label("Seed").press_sequentially("42")
    lab.page.get_by_label("Seed").press("Enter")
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


@only("server")
def test_a_stale_request_is_aborted(lab):
    lab.open(scenario=QUEUE.replace("5000", "1e12"))
    expect(lab.page.locator(".status")).to_have_text("Simulating")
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
    # WebAssembly has logarithms of its own, which may differ in the last digit.
    downloaded = json.loads(lab.download("Download results"))["metrics"]["response_time"]
    assert downloaded == pytest.approx(run["metrics"]["response_time"], rel=1e-9)


def test_the_editor_tells_of_fewer_replications_and_gives_each_class(lab):
    jobs = '(name: "short", map: (tasks: 1, work: 1)), (name: "long", map: (tasks: 1, work: 3))'
    run = "run: (until: Jobs(40), warmup: Off, replications: 1000)"
    lab.open(scenario=f"(workload: (arrivals: Poisson(rate: 0.1), jobs: [{jobs}]), cluster: (nodes: 9), {run})")
    lab.settle()
    expect(lab.page.locator(".warnings")).to_contain_text("only the first 256 of the 1,000 replications")
    # No job is seen to wait, so these may be bounds.
    assert [lab.row("response_time", table)[0] for table in (1, 2)] == pytest.approx([1, 3], rel=0.01)
    results = json.loads(lab.download("Download results (partial)"))
    assert (results["partial"], results["replications"], results["classes"][1]["name"]) == (True, 256, "long")


def test_a_lesson_opens_in_the_editor(lab):
    lab.open(lesson="04-pooling", case=1)
    lab.predict("Still 10 s")
    lab.press("Open in the editor")
    expect(lab.page.get_by_label("Scenario")).to_have_value(re.compile(r"params: \(teams: 16, load: 90\)"))


def test_a_key_that_is_printed_early_says_what_it_lacks(lab, host, tmp_path):
    for name, jobs in [("a", "500"), ("b", "1e12")]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "scenario.ron").write_text(QUEUE.replace("5000)", f"{jobs}), warmup: Off"))
        (tmp_path / name / "lesson.ron").write_text(LESSON)
    with host(tmp_path) as lab.url:
        lab.open(key="")
        expect(lab.page.locator(".missing")).to_have_text("This key is incomplete. The plots are missing for lesson 2.")
        expect(lab.page.locator("article .problem")).to_have_text(["", re.compile("plots of this lesson are missing")])
        # Only what is among the controls is left off the paper.
        expect(lab.page.locator(".controls .problem")).to_have_count(0)
        lab.page.goto("about:blank")


@only("server")
def test_what_the_runs_do_not_support_is_shown_as_no_estimate(lab, tmp_path):
    doubts = [
        ({"mean": 777, "low": 130, "high": None, "doubtful": True}, "at least 130\u00a0s"),
        ({"mean": 777, "low": None, "high": 5, "doubtful": True}, "at most 5.00\u00a0s"),
        ({"mean": 777, "low": 700, "high": 800, "doubtful": True}, "unknown"),
        ({"absent": "infinite"}, "infinite"),
        ({"absent": "no steady state"}, "no steady state"),
    ]
    # Which runs end in doubt is the engine's matter, so here its answers are replaced.
    points = json.dumps([[[{**point, "theory": None}] for point, _ in doubts]])
    lab.page.add_init_script(f"""const ask = fetch;
        fetch = (url, request) => request?.body?.includes("curves") ? Response.json({{ points: {points} }}) : ask(url, request)""")
    (tmp_path / "scenario.ron").write_text(QUEUE)
    (tmp_path / "lesson.ron").write_text(LESSON.replace("50, 75", "10, 20, 30, 40, 50"))
    with server(tmp_path) as lab.url:
        lab.open(lesson=tmp_path.name)
        lab.predict("Long")
        for step, (_, words) in reversed(list(enumerate(doubts))):
            lab.page.get_by_role("slider").fill(str(step))
            expect(lab.page.locator(".results td").first).to_have_text(words)
        expect(lab.page.locator(".plot figure .bound")).to_have_count(2)
        expect(lab.page.locator(".plot figure .mark")).to_have_count(0)
        lab.settle()
        result = lab.hand_in()["lessons"][0]["experiment"]["results"][0]
        assert (result["doubtful"], result["low"], result["high"]) == (True, 130, None)
        expect(lab.page.locator(".hand-in td").first).to_have_text(doubts[0][1])


def test_a_teachers_lesson_stays_text_and_has_a_key(lab, host, tmp_path):
    text = json.dumps(MARKUP)
    (tmp_path / "scenario.ron").write_text(QUEUE.replace("(map:", f"(name: {text}, map:"))
    (tmp_path / "lesson.ron").write_text(f"""Lesson(
        format: 1, title: {text}, question: {text}, experiment: {text}, explanation: {text},
        choices: [{text}, "No"], answer: 2,
        knobs: [(name: "load", label: {text}, values: [0.5, 0.75], asked: 0.75)],
        cases: [(name: {text}, set: ["workload.arrivals.rate={{load}}"])],
        plots: [Curve(title: {text}, metric: response_time)],
    )""")
    with host(tmp_path) as lab.url:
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
