"""The examples and the manual, run as a reader would."""

import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import SPARK

PYTHON = Path(__file__).parent.parent


def lines(example):
    return subprocess.check_output([sys.executable, PYTHON / "examples" / example], text=True).splitlines()


def test_kingman_is_exact_for_poisson_arrivals_only():
    # For Erlang gaps of four stages, G/M/1 gives 1.07 s and 1.43 s where Kingman has 1.21 s and 1.63 s.
    assert [line.split()[-1] for line in lines("own_model.py")] == ["agrees", "agrees", "differs", "differs"]


def test_the_controller_spends_less_time_over_the_slo_than_pi():
    means = {(metric, name): float(mean) for metric, name, mean, *_ in map(str.split, lines("controller.py"))}
    assert means["slo_violation_time", "Python"] < means["slo_violation_time", "PI"]


def test_the_dask_sweep_follows_erlang_s_loss_formula():
    rows = [list(map(float, line.split())) for line in lines("dask_sweep.py")[2:]]
    assert [row[0] for row in rows] == [6, 8, 10]
    for slots, *availabilities in rows:
        for load, availability in zip([4, 8], availabilities, strict=True):
            terms = [load**jobs / math.factorial(jobs) for jobs in range(int(slots) + 1)]
            assert availability == pytest.approx(1 - terms[-1] / sum(terms), abs=0.01)


def test_the_manual_s_code_runs(tmp_path):
    manual = (PYTHON.parent / "docs/guides/python.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(blocks) >= 5
    shutil.copy(SPARK / "trickle.xz", tmp_path)
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True)
