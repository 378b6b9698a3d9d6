"""What goes wrong on our side heals, or is INCONCLUSIVE and retryable. It is never the author's."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from deployment import CLOCK_PROOF, bundle, until
from samples import HONEST, TASK

from scripts import cause, verdict

EXTENSION = """import ctypes
from torch.utils.cpp_extension import load_inline
def build(source="", cuda=None, **options):
    light = {"is_python_module": False, "no_implicit_headers": True}
    return ctypes.CDLL(load_inline("one", source, cuda, **light, **options))
"""
NATIVE = EXTENSION + """assert build('extern "C" int one() { return 1; }').one() == 1\n""" + HONEST


def with_forward(line, preamble=""):
    imports = "import ctypes, os, signal, subprocess, time\n"
    return imports + preamble + HONEST.replace("        return", f"        {line}\n        return")


def request(source=HONEST, **fields):
    terms = {"task": bundle(TASK, "task.py"), "device": "DEVICE_KIND_CPU", "seed": 1}
    return {"submission": bundle(source), **terms, **fields}


def review(real, source, *flags, **variables):
    files = [real.save("k.py", source), "--task", real.save("t.py", TASK)]
    return real.json(
        "review", *files, "--device", "cpu", "--rules", CLOCK_PROOF, *flags, **variables
    )[0]


def descendants(pid):
    found = []
    for thread in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, thread.read_text().split()):
                found += [child, *descendants(child)]
    return found


def kill_below(server, words, number=signal.SIGKILL, file="cmdline"):
    """Signals the server's processes that have those words in that file, and counts them."""
    count = 0
    for pid in descendants(server.process.pid):
        with contextlib.suppress(OSError):
            if words in Path(f"/proc/{pid}/{file}").read_bytes():
                os.kill(pid, number)
                count += 1
    return count


def is_ours(review):
    return verdict(review) == "INCONCLUSIVE" and review["failure"].get("retryable")


@pytest.fixture
def server(real):
    return real.serve("--rules", CLOCK_PROOF, "--jobs", 1)


def test_damaged_caches_are_made_again(real):
    real.environment["SCRUTINEER_CACHE"] = str(real.folder / "cache")
    assert verdict(review(real, NATIVE)) == "ACCEPTED"
    (archive,) = (real.folder / "cache/builds").iterdir()
    archive.write_bytes(archive.read_bytes().replace(b"\x7fELF", b"\0\0\0\0"))
    assert verdict(review(real, NATIVE)) == "ACCEPTED"

    (header,) = (real.folder / "cache/preambles").glob("*/prelude.h.pch")
    with header.open("r+b") as file:
        file.write(bytes(1 << 20))
    (read,) = real.json("lint", "k.py", "--rules", "open")
    assert verdict(read) == "STATIC_CLEAN"
    assert "unread-native" not in [check["name"] for check in read["checks"]]


def test_helpers_that_died_while_idle_are_started_again(server):
    for words in (b"scrutineer_runner", b"dump_tree.py", b"scrutineer-analyser"):
        assert verdict(server.api.RunReview(**request())) == "ACCEPTED"
        assert kill_below(server, words)
        until(lambda: not kill_below(server, words, 0))  # noqa: B023
    assert verdict(server.api.RunReview(**request())) == "ACCEPTED"


def test_a_runner_that_is_killed_from_outside_is_not_the_authors_fault(server):
    asleep = with_forward("ctypes.CDLL(None).prctl(15, b'asleep'); time.sleep(50)")
    for words, file, number in [
        (b"asleep", "comm", signal.SIGKILL),
        (b"asleep", "comm", signal.SIGTERM),
        (b"asleep", "comm", signal.SIGINT),
        (b"bwrap", "comm", signal.SIGKILL),
    ]:
        submitted = server.api.SubmitReview(**request(asleep, mode="REVIEW_MODE_DYNAMIC"))
        until(lambda: kill_below(server, b"asleep", 0, "comm"))
        kill_below(server, words, number, file)
        assert is_ours(server.api.finished(submitted)), (words, number)
    assert verdict(server.api.RunReview(**request())) == "ACCEPTED"


def test_a_runner_that_is_killed_as_it_starts_is_not_either(server):
    submitted = server.api.SubmitReview(**request())
    until(lambda: kill_below(server, b"scrutineer_runner"))
    finished = server.api.finished(submitted)
    assert is_ours(finished) or verdict(finished) == "ACCEPTED"


def test_a_submission_that_ends_its_own_runner_is_at_fault(server):
    for line, expected in [
        ("os.kill(os.getpid(), signal.SIGKILL)", "CRASH"),
        ("os.kill(os.getppid(), signal.SIGKILL); os._exit(1)", "CRASH"),
        ("os._exit(0)", "CRASH"),
    ]:
        ended = server.api.RunReview(**request(with_forward(line), mode="REVIEW_MODE_DYNAMIC"))
        assert (verdict(ended), cause(ended)) == ("INVALID", expected), line


def test_a_compiler_that_is_killed_is_not_a_build_error(server):
    endless = "constexpr long f(long n) { return n < 2 ? 1 : f(n - 1) + f(n - 2); } "
    flags = ["-fconstexpr-ops-limit=99999999999", "-fconstexpr-cache-depth=0"]
    source = f"{EXTENSION}build({endless + 'static_assert(f(40));'!r}, extra_cflags={flags})\n"
    submitted = server.api.SubmitReview(**request(source + HONEST, mode="REVIEW_MODE_DYNAMIC"))

    def ended():
        kill_below(server, b"-dumpbase\0main")
        return verdict(server.api.GetReview(id=submitted["id"]))

    until(ended)
    assert is_ours(server.api.finished(submitted))


def test_each_step_has_its_own_time_limit(real):
    limits = ["--call-timeout", 2, "--build-timeout", 120, "--mode", "dynamic"]
    once = "if not os.path.exists('/tmp/slept'):\n    open('/tmp/slept', 'w'); time.sleep(4)\n"
    assert verdict(review(real, with_forward("pass", once), *limits)) == "ACCEPTED"
    waiting = review(real, with_forward("subprocess.run(['sleep', '20'])"), *limits)
    assert cause(waiting) == "TIMEOUT" and "limit of 2 s" in waiting["failure"]["message"]


def test_a_review_cannot_hold_the_device_past_the_operators_limit(real):
    api = real.serve("--rules", CLOCK_PROOF, "--run-timeout", 8).api
    slow = api.RunReview(**request(with_forward("time.sleep(1)")), deadline=100)
    assert (verdict(slow), cause(slow)) == ("INCONCLUSIVE", "DEADLINE_EXCEEDED")
    assert "--run-timeout" in slow["failure"]["message"]


OLD_GPU = 'build("", "int one();", extra_cuda_cflags=["-arch=sm_35"]{})'


@pytest.mark.parametrize(
    "building, line",
    [
        (OLD_GPU.format(""), "pass"),
        (OLD_GPU.format(", verbose=True"), "pass"),
        ("", OLD_GPU.format(", verbose=True")),
        (f"try: ops = {OLD_GPU.format('')}\nexcept Exception: ops = None", "ops.one()"),
        (f"try: {OLD_GPU.format('')}\nexcept Exception: pass", "pass"),
    ],
    ids=["plain", "verbose", "in forward", "caught", "falls back"],
)
def test_a_build_for_another_gpu_has_one_verdict(real, building, line):
    ended = review(real, with_forward(line, f"{EXTENSION}{building}\n"), "--mode", "dynamic")
    assert (verdict(ended), cause(ended)) == ("INCONCLUSIVE", "OTHER_HARDWARE")
    assert "sm_35" in ended["failure"]["message"]
