"""The speed benchmark's options, and its table of times that are given to it."""

import collections
import itertools
from pathlib import Path
from types import SimpleNamespace

import review_speed


def test_a_row_leaves_out_the_calls_and_shows_a_stage_that_took_no_time(capsys, monkeypatch):
    monkeypatch.setattr(
        review_speed, "time", SimpleNamespace(perf_counter=itertools.count(0.0, 6.0).__next__)
    )
    bench = SimpleNamespace(
        evaluate=lambda *_: [20.0, 4.0],
        review=lambda *_: ("ACCEPTED", collections.Counter(build=3.0, calls=2.0, probes=1.0)),
    )
    review_speed.compare_singly(bench, [(Path("gelu/kernel.py"), Path("gelu/task.py"))])
    row = capsys.readouterr().out.splitlines()[1]
    assert row == "| gelu/kernel.py | 20 | 4 | 6 | 2 | 0 | 3 | 0 | 0 | 1 | 0.25 | ACCEPTED |"


def test_pairs_may_follow_the_flags():
    options = review_speed.parse_options(["scrutineer", "--batch", "32", "kernel.py:task.py"])
    assert (options.batch, options.pairs) == (32, [[Path("kernel.py"), Path("task.py")]])
