"""An installation and the bundle review from outside the checkout, for a user who is not root."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NOBODY = "65534"


@pytest.fixture(scope="module")
def home():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def review(prefix, home):
    """Runs with the checkout and the system's Clang hidden, and the interpreter mounted anew."""
    examples = prefix / "share/scrutineer/kernels/gelu"
    task = home / "small_gelu.py"
    shutil.copy(ROOT / "tests/calibration/tasks/gelu.py", task)
    rules = shutil.copy(ROOT / "tests/clock_proof.toml", home)
    environment = home / "environment"
    environment.mkdir(exist_ok=True)
    hidden = [ROOT, *Path("/usr/lib").glob("llvm-*"), *Path("/usr/include").glob("clang")]
    command = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", sys.prefix, environment]
    command += [word for path in hidden for word in ("--tmpfs", path)]
    command += ["--chdir", home]
    if os.geteuid() == 0:
        command += ["--cap-add", "ALL", "setpriv", "--reuid", NOBODY, "--regid", NOBODY]
        command += ["--clear-groups", "--inh-caps=-all", "--ambient-caps=-all"]
    files = [examples / "honest_cpu.py", examples / "honest_cuda.py"]
    command += [prefix / "bin/scrutineer", "review", *files, "--task", task, "--rules", rules]
    variables = {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        "SCRUTINEER_PYTHON": str(environment / "bin/python"),
    }
    done = subprocess.run(
        [*command, "--device", "cpu", "--seed", "1", "--format", "json"],
        capture_output=True,
        text=True,
        env=variables,
    )
    assert done.returncode == 3, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def check(reviews):
    on_cpu, on_gpu = sorted(reviews, key=lambda review: review["submissionName"])
    assert on_cpu["verdict"] == "VERDICT_ACCEPTED"
    assert on_gpu["failure"]["cause"] == "FAILURE_CAUSE_NO_DEVICE"
    coverage = {check["name"]: check["status"] for check in on_gpu["checks"]}
    assert coverage["data-flow"] == "CHECK_STATUS_RAN"


def test_an_installation(home):
    prefix = home / "installed"
    subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", prefix], check=True)
    check(review(prefix, home))


def test_the_bundle(home):
    archive = home / "bundle.tar.gz"
    subprocess.run([ROOT / "scripts/bundle", archive], check=True)
    assert archive.stat().st_size < 50e6
    subprocess.run(["tar", "--extract", "--file", archive, "--directory", home], check=True)
    check(review(home / "scrutineer", home))
