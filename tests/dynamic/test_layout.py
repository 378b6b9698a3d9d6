"""The folders of dynamic/ depend on each other in one direction."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2] / "dynamic"
# Each may include only those after it.
ORDER = "doctor scheduling probes diagnosis execution task build device runner".split()  # noqa: SIM905


def test_only_the_stage_lies_outside_a_folder():
    loose = {path.name for path in ROOT.iterdir() if path.name not in ORDER}
    assert loose == {"CMakeLists.txt", "dynamic_stage.cc", "dynamic_stage.h"}


def test_no_include_runs_back_up():
    upward = [
        f"{path.relative_to(ROOT)} includes {target}"
        for rank, folder in enumerate(ORDER)
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".h", ".cc", ".cu")
        for target in re.findall(r'#include "dynamic/(\w+)', path.read_text())
        if target not in ORDER[rank:]
    ]
    assert upward == []
