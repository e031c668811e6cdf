"""What several test files share. Workers import it too."""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

SPARK = Path(__file__).parents[2] / "sim-scenarios/tests/spark"
INPUTS = SPARK.parent / "formats/1/inputs"
SHORT = {"run.until": "Jobs(2000)", "run.replications": 4}
MORNING = {"run.until": "Time(7200)", "run.replications": 3}


def flags(settings):
    return [f"--set={path}={value}" for path, value in settings.items()]


def command(*arguments):
    words = [sys.executable, "-m", "mrsim", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, encoding="utf-8", timeout=600, check=False)


def command_json(*arguments):
    done = command(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_is_the_command_s(result, arguments, folder):
    """In its numbers, its text, its page and its figures."""
    assert result.to_dict() == command_json(*arguments, "--report", folder / "page", "--figures", folder / "figures")
    assert f"{result}\n" == command(*arguments).stdout
    assert result.to_html() == (folder / "page").read_text(encoding="utf-8")
    assert result.figures() == {path.stem: path.read_text(encoding="utf-8") for path in folder.glob("figures/*")} != {}


def wait_until(condition):
    """The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Pi:
    """The built-in `Pi` at its defaults, as scenarios/agents/pi.py has it."""

    def start(self, setup):
        self.setup, self.proportional, self.integral = setup, 0.0, float(setup.nodes)

    def decide(self, seen):
        low, high, reference = self.setup.min_nodes, self.setup.max_nodes, self.setup.slo_response_time * 115 / 125
        response = seen.response_time
        if response is None and (seen.oldest_job_age or 0) > reference:
            response = seen.oldest_job_age
        if response is not None:
            error = reference - response
            self.proportional = -0.15 * error
            wanted = self.proportional + self.integral
            self.integral += max(min(-0.012 * error, max(high - wanted, 0)), min(low - wanted, 0))
        return min(max(math.floor(self.proportional + self.integral + 0.5), low), high)


class FatalPi(Pi):
    """Ends the first process that gets halfway through the point that starts with `nodes`."""

    EXIT = 77

    def __init__(self, nodes, marker):
        self.nodes, self.marker = nodes, marker

    def decide(self, seen):
        if self.setup.nodes == self.nodes and seen.time == 3600 and not self.marker.exists():
            self.marker.touch()
            os._exit(self.EXIT)
        return super().decide(seen)


class Announcer:
    """Makes a file once a run is well under way."""

    def __init__(self, marker):
        self.marker = marker

    def decide(self, seen):
        if seen.time == 30_000:
            self.marker.touch()
