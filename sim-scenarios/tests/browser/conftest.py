"""Headless Chromium against `mrsim lab`. `.ci/lab` runs these tests."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

MRSIM = os.environ.get("MRSIM", Path(__file__).parents[3] / "target/debug/mrsim")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu", "--disable-quic"]
# No test is about speed, so this only ends one that would hang.
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def serving(*arguments):
    command = [MRSIM, "lab", "--port", "0", "--no-open", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def launch(playwright):
    # Chromium's sandbox does not start as root.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=QUIET, chromium_sandbox=not is_root
    )


class Lab:
    """What a student does and sees."""

    def __init__(self, page, url):
        self.page, self.url = page, url

    def open(self, **link):
        self.page.goto("about:blank")
        self.page.goto(f"{self.url}#{urlencode(link)}")
        expect(self.page.locator("h1")).to_be_visible()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def predict(self, choice):
        self.page.get_by_label(choice, exact=True).check()
        self.press("Commit to it")

    def turn(self, label, shown):
        slider = self.page.get_by_role("slider", name=label, exact=True)
        steps = map(str, range(int(slider.get_attribute("max")) + 1))
        # In one go, so that the values on the way are not simulated to their end.
        assert any(slider.fill(step) or slider.get_attribute("aria-valuetext").split()[0] == shown for step in steps)

    def settle(self):
        expect(self.page.locator(".status")).to_have_text(re.compile(r"^\d+ runs$"))

    def row(self, name, table=0):
        """The numbers in the row of this name."""
        rows = self.page.locator(".results table").nth(table).locator("tbody tr")
        cells = rows.filter(has=self.page.get_by_role("rowheader", name=name, exact=True)).locator("td")
        return [float(number) for number in re.findall(r"\d+\.?\d*", " ".join(cells.all_inner_texts()))]

    def download(self, button):
        with self.page.expect_download() as started:
            self.press(button)
        return Path(started.value.path()).read_text()

    def hand_in(self):
        self.page.get_by_role("link", name="Queueing lab").click()
        return json.loads(self.download("Download my work"))


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="session")
def url():
    with serving() as address:
        yield address


@pytest.fixture
def lab(browser, url):
    """With reduced motion the picture starts paused. Any script error or breach of the page's policy fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    lab, faults = Lab(context.new_page(), url), []
    lab.page.on("pageerror", faults.append)
    lab.page.on("console", lambda note: "status of 422" in note.text or faults.append(note.text))
    lab.page.on("request", lambda request: request.url.startswith((lab.url, "blob:")) or faults.append(request.url))
    yield lab
    context.close()
    assert not faults
