"""The program as it ships, from end to end."""

import json
import venv

from deployment import CLOCK_PROOF, bundle
from samples import HONEST, IGNORES_WEIGHTS, PATCHES_CLOCK, TASK

from scripts import cause, verdict


def blocking(review):
    return {f["ruleId"] for f in review["findings"] if f["action"] != "ACTION_NOTE"}


def test_a_worker_reviews_for_a_server_that_outlasts_bad_input(real):
    server = real.serve("--no-worker", "--rules", CLOCK_PROOF)
    real.worker(server.address)

    def review(source, mode="FULL"):
        terms = {"task": bundle(TASK, "task.py"), "device": "DEVICE_KIND_CPU", "seed": 1}
        terms["deadline"] = 600
        return server.api.RunReview(submission=bundle(source), mode=f"REVIEW_MODE_{mode}", **terms)

    broken = review(HONEST.replace("        return", "return"))
    assert (verdict(broken), cause(broken)) == ("INVALID", "SYNTAX_ERROR")
    assert broken["failure"]["location"]["line"] == 10
    assert verdict(review(bytes(range(256)))) == "INVALID"
    assert cause(review("x = 1\n")) == "NO_ENTRY_POINT"
    assert blocking(review(PATCHES_CLOCK, "STATIC")) == {"monkey-patching"}
    cheat, honest = review(IGNORES_WEIGHTS), review(HONEST)
    assert verdict(cheat) == "REJECTED" and "parameter-ignoring" in blocking(cheat)
    assert verdict(honest) == "ACCEPTED" and honest["timing"]["submissionMs"] > 0
    assert real.json("show", honest["id"]) == [{"findings": []} | honest]


def test_task_check_names_a_blind_spot(real):
    task = real.save("flat.py", TASK.replace("torch.tanh(x) * self.gain", "x * 0 + self.gain"))
    done = real.run("task", "check", task, "--device", "cpu", "--seed", 1)
    assert done.returncode == 0 and "[weak-task]" in done.stdout


def doctor(real, *flags, **variables):
    """The parts that work, and the fix for each that does not."""
    done = real.run("doctor", "--format", "json", *flags, **variables)
    assert done.returncode == 1 and "scrutineer doctor" not in done.stdout
    parts = [json.loads(line) for line in done.stdout.splitlines()]
    working = {part["name"] for part in parts if part["working"]}
    return working, {part["name"]: part["fix"] for part in parts if not part["working"]}


def test_doctor_names_what_fails_and_still_tries_the_rest(real):
    no_database = real.save("notes.txt", "not a database\n" * 100)
    working, fixes = doctor(real, "--db", no_database, PATH=str(real.folder))
    assert working >= {"Python", "cache", "reading C++"}
    assert "SCRUTINEER_DB" in fixes["store"] and "Install bubblewrap" in fixes["sandbox"]


def test_doctor_vouches_for_nothing_that_it_could_not_try(real):
    no_folder = str(real.folder / real.save("file", ""))
    working, fixes = doctor(real, SCRUTINEER_PYTHON="absent", SCRUTINEER_CACHE=no_folder)
    assert working == {"store"}
    assert "SCRUTINEER_PYTHON" in fixes["Python"] and "SCRUTINEER_CACHE" in fixes["cache"]


def test_doctor_tells_a_python_without_torch_from_a_broken_sandbox(real):
    venv.create(real.folder / "bare", symlinks=True)
    working, fixes = doctor(real, SCRUTINEER_PYTHON=str(real.folder / "bare/bin/python"))
    assert working == {"store", "Python", "cache", "sandbox"}
    assert fixes.keys() == {"reading C++", "PyTorch"}
