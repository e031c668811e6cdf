"""A student's work outlasts reloads, links, other tabs and a server that stops."""

import re

from conftest import QUEUE, only, server
from playwright.sync_api import expect


def test_a_lesson_opens_as_it_was_left_and_the_first_page_shows_the_hand_in(lab):
    lab.open(lesson="01-saturation")
    lab.predict("About 6 s")
    lab.turn("Load", "95%")
    # The student leaves before the plot is sharp.
    lab.open()
    sheet = lab.page.get_by_role("region", name="What you will hand in")
    expect(sheet).to_contain_text(re.compile(r"About 6 s.*Load: 95%.*Runs: 4\..*20\.0\ss"))
    lab.visit("Delay near")
    assert lab.shown("Load") == "95%"
    experiment = lab.hand_in()["lessons"][0]["experiment"]
    assert (experiment["knobs"]["load"], experiment["replications"], experiment["partial"]) == (95, 4, False)


def test_a_link_replaces_no_experiment_until_the_student_says_so(lab):
    lab.open(lesson="07-slowest-task", **{"knob.tasks": 8})
    lab.predict("About 20 s")
    for is_adopted in (False, True):
        lab.open(lesson="07-slowest-task", **{"knob.tasks": 2})
        lab.settle()
        expect(lab.page.locator(".saved")).to_contain_text("another setting. Tasks, and nodes: 8.")
        if is_adopted:
            lab.press("Hand in this one instead")
        assert lab.hand_in()["lessons"][6]["experiment"]["knobs"] == {"tasks": 2 if is_adopted else 8}


def run_to_the_end(lab):
    lab.page.get_by_label("Speed").select_option("2000")
    lab.press("Play")
    expect(lab.page.locator(".clock")).to_have_text("90.0 min")


def test_a_steered_run_waits_names_the_winner_and_keeps_its_score(lab):
    lab.open(lesson="09-control", **{"knob.window": 10})
    lab.predict("Nothing much, since the average is the same")
    lab.page.get_by_label("Speed").select_option("100")
    lab.press("Play")
    lab.page.get_by_label("You", exact=True).check()
    expect(lab.page.locator(".live")).to_contain_text("The run waits for you")
    expect(lab.page.locator(".play")).to_have_text("Play")
    expect(lab.page.get_by_label("Speed")).to_have_value("1")
    for _ in range(5):
        lab.press("+ node")
    expect(lab.page.locator(".clock")).to_have_text("0.0 s")
    run_to_the_end(lab)
    # Thirteen nodes never break the SLO, and cost more than the law that does.
    score = re.compile(r"Neither won: you kept the SLO better.*0\smin19\.5.*Sensor window: 10")
    expect(lab.page.locator(".score")).to_contain_text(score)
    lab.page.reload()
    lab.turn("Sensor window", "2")
    run_to_the_end(lab)
    expect(lab.page.locator(".live")).to_contain_text("this run is not scored")
    expect(lab.page.locator(".score")).to_contain_text(score)
    assert lab.hand_in()["lessons"][8]["steering"]["student"] == {"slo_violation_time": 0, "node_hours": 19.5}


def test_the_editor_keeps_its_text_over_a_reload_and_an_example(lab):
    text = lab.page.get_by_label("Scenario")
    lab.open(scenario="")
    text.fill(QUEUE)
    lab.visit("Delay near")
    lab.page.reload()
    lab.visit("Editor")
    expect(text).to_have_value(QUEUE)
    lab.page.get_by_label("Start from").select_option("mm1")
    lab.press("Load")
    expect(text).to_have_value(re.compile("rate: 0.9"))
    text.press("End")
    text.press("Space")
    lab.page.reload()
    lab.page.get_by_label("Start from").select_option("My earlier text 1")
    lab.press("Load")
    expect(text).to_have_value(QUEUE)


def test_a_link_is_followed_though_the_editor_keeps_its_text_in_that_moment(lab):
    lab.open(scenario="")
    lab.page.evaluate("""() => {
        location.hash = "format=1&lesson=01-saturation";
        document.querySelector("textarea").dispatchEvent(new Event("input"));
    }""")
    expect(lab.page.locator("h1")).to_contain_text("Delay near saturation")


def test_the_first_prediction_stands_in_a_second_tab(lab):
    second = lab.other_tab()
    second.open(lesson="07-slowest-task")
    lab.page.bring_to_front()
    lab.open(lesson="07-slowest-task")
    lab.predict("About 20 s")
    second.page.bring_to_front()
    second.page.wait_for_function("() => localStorage.length > 0")
    second.predict("About 47 s")
    expect(second.page.locator(".predicted")).to_contain_text("About 20 s")
    expect(second.page.locator(".story")).to_contain_text("in another tab, and it stands")
    assert second.hand_in()["lessons"][6]["prediction"]["text"] == "About 20 s"


def test_large_text_outlasts_a_reload(lab):
    lab.open()
    lab.press("Large text")
    lab.page.reload()
    expect(lab.page.get_by_role("button", name="Large text")).to_have_attribute("aria-pressed", "true")
    assert lab.page.evaluate("parseFloat(getComputedStyle(document.body).fontSize)") >= 20


def test_a_browser_that_stores_nothing_says_so_and_still_hands_in(lab):
    lab.page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    lab.open(lesson="07-slowest-task")
    lab.predict("About 20 s")
    expect(lab.page.locator(".notices")).to_contain_text("does not let the lab save")
    assert lab.hand_in()["lessons"][6]["prediction"]["choice"] == 2


@only("server")
def test_the_page_recovers_when_the_server_is_back_and_plays_no_other_tabs_run(lab, lessons):
    lab.may_fail_requests = True
    with server(lessons) as lab.url:
        lab.open(lesson="01-saturation")
        lab.predict("About 6 s")
        lab.settle()
        idle = lab.other_tab()
        idle.open(lesson="04-pooling")
        expect(idle.page.locator(".node")).to_have_count(1)
    lab.page.bring_to_front()
    lab.turn("Evenness of the work (Erlang k)", "4")
    expect(lab.page.locator(".notices")).to_contain_text("The lab does not answer")
    with server(lessons, lab.port):
        lab.settle()
        assert lab.row("This cluster")[3] == 3.5
        expect(lab.page.locator(".notices")).to_have_text("")
        lab.visit("The slowest")
        expect(lab.page.locator(".node")).to_have_count(4)
        idle.page.bring_to_front()
        idle.press("Step")
        expect(idle.page.locator(".live")).to_contain_text("it has started again")
        expect(idle.page.locator(".node")).to_have_count(1)
