"""Goes through every lesson, and judges the numbers on the page by formulas worked here."""

import math
import re

import pytest
from conftest import HOSTS
from playwright.sync_api import expect


@pytest.fixture
def lessons():
    """Those that are built in, as they are."""


@pytest.fixture
def host(browser):
    """These tests simulate every lesson to its end, so each host is tried in one browser."""
    return HOSTS["site" if browser.browser_type.name == "chromium" else "server"]


def begin(lab, lesson, choice):
    lab.open(lesson=lesson)
    expect(lab.page.locator(".node").first).to_be_visible()
    expect(lab.page.get_by_role("slider")).to_have_count(0)
    expect(lab.page.locator(".figures")).to_be_hidden()
    lab.predict(choice)


def finish(lab, verdict):
    expect(lab.page.locator(".verdict")).to_have_count(0)
    lab.press("Show the explanation")
    expect(lab.page.locator(".verdict")).to_contain_text(verdict)


def check(lab, case, exact, table=0, has_theory=True, width=0.25):
    lab.settle()
    mean, low, high, *theory = lab.row(case, table)
    assert theory == ([pytest.approx(exact, rel=0.005)] if has_theory else [])
    assert low <= mean <= high <= low + width * exact
    assert abs(mean - exact) <= high - low + 0.005 * exact


def erlang_b(servers, traffic):
    terms = [traffic**count / math.factorial(count) for count in range(servers + 1)]
    return terms[-1] / sum(terms)


def test_saturation(lab):
    begin(lab, "01-saturation", "About 6 s")
    check(lab, "This cluster", 5)
    lab.turn("Load", "95%")
    check(lab, "This cluster", 20)
    lab.turn("Evenness of the work (Erlang k)", "4")
    check(lab, "This cluster", 1 + 19 * (1 + 1 / 4) / 2)
    expect(lab.page.locator(".plot figure .mark")).to_have_count(10)
    expect(lab.page.locator(".plot .band")).to_have_count(1)
    finish(lab, "The answer is: About 20 s")


def test_littles_law(lab):
    begin(lab, "02-littles-law", "Exactly 10 s")
    lab.settle()
    assert lab.row("Shortest first") == pytest.approx([0.5, 10, 5, 5], rel=0.04)
    for case in ["First come, first served", "No failures"]:
        rate, response, product, jobs = lab.row(case)
        assert [rate * response, product] == pytest.approx([jobs, jobs], rel=0.01)
    finish(lab, "You were right")


def test_variability(lab):
    begin(lab, "03-variability", "One at a time, the shortest first")
    short, long = 10 / 109, 1000 / 109
    residual = 0.8 * (0.9 * short**2 + 0.1 * long**2)
    check(lab, "FIFO", 1 + residual / 0.2)
    check(lab, "Short class first", 1 + residual / (1 - 0.72 * short) * (0.9 + 0.1 / 0.2))
    check(lab, "Sharing", 5)
    check(lab, "Sharing", long / 0.2, table=1, has_theory=False)

    # Phipps's formula, by the midpoint rule.
    load, wait, step = 0, 0, 0.002
    for size in (step * (index + 0.5) for index in range(100_000)):
        share = step * (0.9 * math.exp(-size / short) / short + 0.1 * math.exp(-size / long) / long)
        load += 0.8 * size * share
        wait += share * residual / (1 - load) ** 2
    check(lab, "Shortest first", 1 + wait)
    finish(lab, "The answer is: Sharing")


def test_pooling(lab):
    begin(lab, "04-pooling", "Still 10 s")
    loss = erlang_b(16, 14.4)
    check(lab, "A queue each", 10)
    check(lab, "One shared queue", 1 + loss / (1 - 0.9 * (1 - loss)) / 1.6)
    lab.page.get_by_label("One shared queue").check()
    expect(lab.page.locator(".node")).to_have_count(16)
    finish(lab, "The answer is: About 1.4 s")


def test_open_and_closed(lab):
    begin(lab, "05-open-and-closed", "About 30 s")
    lab.turn("Extra work", "20%")
    throughput = (1 - erlang_b(10, 9.7 / 1.2)) / 1.2
    check(lab, "Load test (closed)", 10 / throughput - 9.7)
    check(lab, "Load test (closed)", throughput, table=1)
    check(lab, "The public (open)", 30)
    finish(lab, "You were right")


def test_rejecting(lab):
    begin(lab, "06-rejecting", "About half")
    lab.turn("Most jobs inside", "20")
    weights = [0.95**jobs for jobs in range(21)]
    check(lab, "With a limit", sum(jobs * weight for jobs, weight in enumerate(weights)) / sum(weights[1:]))
    check(lab, "With a limit", 100 * weights[20] / sum(weights), table=1)
    check(lab, "Everyone waits", 20)
    lab.turn("Load", "120%")
    expect(lab.page.locator(".results table").first).to_contain_text("no steady state")
    finish(lab, "The answer is: About 3%")


def test_slowest_task(lab):
    begin(lab, "07-slowest-task", "About 20 s")
    lab.turn("Tasks, and nodes", "64")
    harmonic = sum(1 / count for count in range(1, 65))
    check(lab, "Exponential", 10 * harmonic)
    check(lab, "Exponential", 100 / harmonic, table=1)
    check(lab, "9 s, but 1 in 100 takes 109 s", 109 - 100 * 0.99**64, has_theory=False)
    expect(lab.page.locator(".node")).to_have_count(64)
    finish(lab, "The answer is: About 47 s")


def test_spares_and_crews(lab):
    begin(lab, "08-spares-and-crews", "Any of them")
    check(lab, "One crew", 100 / sum(3**up / math.factorial(up) for up in range(5)))
    check(lab, "Two crews", 100 / 88)
    lab.page.locator(".node").nth(0).click()
    lab.page.locator(".node").nth(1).click()
    expect(lab.page.locator(".node")).to_contain_text(["in repair", "no crew", "node 2", "node 3"])
    expect(lab.page.locator(".chain .current text")).to_have_text("2")
    lab.turn("Nodes", "12")
    check(lab, "One crew", 100 * math.exp(-3))
    finish(lab, "The answer is: A second crew")


def test_control(lab):
    begin(lab, "09-control", "Nothing much, since the average is the same")
    lab.settle()
    quick = lab.row("PI")
    lab.turn("Sensor window", "10")
    assert lab.row("PI")[1] > 3 * quick[2]

    lab.page.get_by_label("You", exact=True).check()
    for _ in range(5):
        lab.press("+ node")
    expect(lab.page.locator(".node.booting")).to_have_count(5)
    lab.page.get_by_label("Speed").select_option("2000")
    lab.press("Play")
    expect(lab.page.locator(".clock")).to_have_text("90.0 min")
    # Thirteen nodes serve 30 clients in 30 * 21 / 13 - 2 = 46 s, and cost 13 * 1.5 node-hours.
    expect(lab.page.locator(".scores tbody tr").first.locator("td")).to_have_text([re.compile(r"^0\smin"), "19.5"])
    finish(lab, "The answer is: The size swings")
    steering = lab.hand_in()["lessons"][8]["steering"]
    assert steering["student"] == {"slo_violation_time": 0, "node_hours": 19.5}
    assert steering["law"]["slo_violation_time"] > 600


def test_one_run(lab):
    begin(lab, "10-one-run", "About 95")
    lab.settle()
    hits, runs = lab.row("Intervals that hold the mean")
    assert runs == 100 and 1 <= hits <= 18
    expect(lab.page.locator(".plot figure .mark.s0")).to_have_count(hits)
    mean, low, high = lab.row("All runs together")
    assert lab.row("True mean, by theory") == [10] and abs(mean - 10) < high - low < 1
    finish(lab, "The answer is: About 10")


def test_nines(lab):
    begin(lab, "11-nines", "About ten")
    lab.turn("Nodes", "2")
    # A thousand outages give an interval 19% wide on average, and up to half as much again by chance.
    check(lab, "This cluster", 1, width=0.3)
    # Two nodes are both down 0.1² × 2 times a minute.
    outages = lab.page.locator(".outages b")
    assert int(outages.inner_text().replace(",", "")) == pytest.approx(36 * 1440 * 0.02, rel=0.2)
    # Four days at seven nodes have an outage one time in 250.
    lab.turn("Nodes", "7")
    lab.turn("Time watched", "4")
    lab.settle()
    expect(lab.page.locator(".results td").first).to_have_text("No outage seen")
    expect(outages).to_have_text("0")
    plot = lab.page.locator(".plot figure")
    expect(plot).to_contain_text("no outage seen")
    theory = plot.locator(".line.s0:not(.guide, .bound)").bounding_box()
    assert plot.locator(".mark").last.bounding_box()["y"] > theory["y"] + theory["height"] + 20
    expect(lab.page.locator(".below figcaption")).to_have_text("Nodes up, in this run")
    for node in lab.page.locator(".node").all():
        node.click()
    expect(lab.page.locator(".figures div").first).to_have_text("Outages1")
    finish(lab, "The answer is: Probably none")


def test_retries(lab):
    begin(lab, "12-retries", "Not until someone steps in")
    check(lab, "No outage", 0.8, has_theory=False)
    assert lab.row("After an outage")[2] < 0.3
    speed = re.search(r"picture at (\d+)×", lab.page.locator(".story").inner_text())[1]
    lab.page.get_by_label("Speed").select_option(speed)
    lab.page.get_by_label("Speed").select_option("2000")
    lab.press("Play")
    expect(lab.page.locator(".clock")).to_have_text("60.0 min")
    picture = lab.page.locator(".picture").inner_text().replace(",", "")
    arrived, retries, timed_out, done, waiting = (
        int(re.search(pattern, picture)[1])
        for pattern in [r"(\d+) arrived", r"(\d+) as retries", r"(\d+) timed out", r"(\d+) done", r"Waiting: (\d+)"]
    )
    assert arrived == timed_out + done + waiting + lab.page.locator(".node .map").count()
    # First attempts come at 0.8 a second.
    assert arrived - retries == pytest.approx(0.8 * 3600, rel=0.1)
    expect(lab.page.locator(".queue .retry").first).to_be_visible()
    expect(lab.page.locator(".refused .timed-out")).to_have_count(4)
    lab.turn("Retries", "0")
    check(lab, "After an outage", 0.8, has_theory=False)
    finish(lab, "You were right")
