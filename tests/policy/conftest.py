import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def run(tmp_path):
    """Runs a program in a folder with a copy of labelled/, and with `scrutineer` on PATH."""
    shutil.copytree(ROOT / "tests/policy/labelled", tmp_path / "labelled")

    def run(*command, code=0, stdin="", **variables):
        variables["PATH"] = f"{ROOT}/build/bin:{os.environ['PATH']}"
        variables["SCRUTINEER_DB"] = str(tmp_path / "reviews.db")
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env={**os.environ, **variables},
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run
