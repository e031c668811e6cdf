"""The samples in `format-1` and `release-3` are what people keep. Later releases must read them, and write no less."""

import json
from pathlib import Path

import pytest
from conftest import only
from playwright.sync_api import expect

SAMPLES = Path(__file__).parent / "format-1"
LESSON, SCENARIO, STEERING = (SAMPLES / "links.txt").read_text().split()
# These change with the release or its random numbers, so only their type is held.
UNSETTLED = {"version", "mean", "low", "high", "throughput", "response_time", "covering"}


def assert_has(new, sample, key=None):
    if isinstance(sample, dict):
        for name, value in sample.items():
            assert_has(new[name], value, name)
    elif isinstance(sample, list):
        for pair in zip(new, sample, strict=True):
            assert_has(*pair)
    elif key in UNSETTLED:
        assert isinstance(new, str if key == "version" else int | float), key
    else:
        assert new == pytest.approx(sample), key


def test_a_stored_lesson_and_link_give_the_stored_hand_in(lab, host):
    with host(SAMPLES / "course") as lab.url:
        lab.page.goto(lab.url)
        lab.page.get_by_label("Your name").fill("A student")
        lab.page.goto(lab.url + LESSON)
        lab.predict("No")
        lab.settle()
        assert lab.page.url.endswith(LESSON)
        assert lab.row("True mean, by theory", table=3) == pytest.approx([0.5 / (1 - 0.8)])
        assert_has(lab.hand_in(), json.loads((SAMPLES / "hand-in.json").read_text()))


def test_stored_links_open_the_editor_and_the_steering(lab):
    lab.page.goto(lab.url + SCENARIO)
    lab.settle()
    assert lab.row("response_time")[0] == 4
    lab.page.goto(lab.url + STEERING)
    expect(lab.page.get_by_role("button", name="+ node")).to_be_visible()
    assert lab.page.url.endswith(STEERING)


def test_a_notebook_of_the_first_release_is_kept(lab, host):
    stored = json.loads((SAMPLES / "hand-in.json").read_text())["lessons"][0]["experiment"]
    book = {"name": "A student", "lessons": {"two-nodes: Two nodes": {"choice": 2, "experiment": stored}}}
    with host(SAMPLES / "course") as lab.url:
        lab.open()
        lab.page.evaluate("book => localStorage.setItem('mrsim-lab-1', book)", json.dumps(book))
        lab.open(lesson="two-nodes")
        lab.settle()
        assert "knob.load=80&knob.jobs=2000" in lab.page.url
        assert lab.hand_in()["lessons"][0]["experiment"] == {**stored, "partial": False}


@only("server")
def test_a_notebook_of_the_third_release_gives_its_hand_in(lab, host):
    samples = SAMPLES.with_name("release-3")
    book, stored = ((samples / name).read_text(encoding="utf-8") for name in ["notebook.json", "hand-in.json"])
    with host(samples / "course") as lab.url:
        lab.open()
        lab.page.evaluate("book => localStorage.setItem('mrsim-lab-1', book)", book)
        lab.open()
        work, stored = lab.hand_in(), json.loads(stored)
        # Another release marks the results as from an earlier version.
        for lesson in stored["lessons"] + work["lessons"] + stored["gone"] + work["gone"]:
            assert set(lesson.pop("outdated")) <= {"experiment"}
        assert_has(work, stored)
        lab.open(lesson="one-node")
        lab.settle()
        assert "knob.load=75" in lab.page.url


def test_a_link_from_a_later_release_says_so(lab):
    lab.open(format=2, lesson="01-saturation")
    expect(lab.page.locator("main > .problem")).to_contain_text("a newer mrsim")
