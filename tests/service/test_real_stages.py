"""The program as it ships, from end to end."""

import pytest
from deployment import CLOCK_PROOF, REAL, Deployment, bundle
from samples import HONEST, IGNORES_WEIGHTS, PATCHES_CLOCK, TASK

from scripts import cause, verdict


@pytest.fixture
def here(tmp_path):
    with Deployment(tmp_path, REAL) as deployment:
        yield deployment


def blocking(review):
    return {f["ruleId"] for f in review["findings"] if f["action"] != "ACTION_NOTE"}


def test_a_worker_reviews_for_a_server_that_outlasts_bad_input(here):
    server = here.serve("--no-worker", "--rules", CLOCK_PROOF)
    here.worker(server.address)

    def review(source, mode="FULL"):
        terms = {"task": bundle(TASK, "task.py"), "device": "DEVICE_KIND_CPU", "deadline": 600}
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
    assert here.json("show", honest["id"]) == [honest]


def test_task_check_names_a_blind_spot(here):
    task = here.save("flat.py", TASK.replace("torch.tanh(x) * self.gain", "x * 0 + self.gain"))
    done = here.run("task", "check", task, "--device", "cpu")
    assert done.returncode == 0 and "[weak-task]" in done.stdout


def test_doctor_names_what_fails(here):
    done = here.run("doctor", "--db", here.save("notes.txt", "not a database\n" * 100))
    assert done.returncode == 1
    states = {words[1]: words[0] for words in map(str.split, done.stdout.splitlines()) if words[1:]}
    assert (states["store"], states["lint"]) == ("FAILED", "ok") and "SCRUTINEER_DB" in done.stdout
