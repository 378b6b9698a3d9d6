"""Deleting reviews, and not keeping them."""

import getpass

from deployment import bundle, until

from scripts import CHEAT, CRASH, HONEST, refusal, request, verdict, waiting

MARK = "a_customers_secret"
PRIVATE = f"{HONEST}# {MARK} {'x' * 20_000} {MARK}\n"


def on_disk(here):
    return any(MARK.encode() in file.read_bytes() for file in here.folder.glob("*.db*"))


def review(here, where, source, *flags):
    return here.json("review", here.save("k.py", source), "--task", "gelu", *where, *flags)[0]


def test_a_deleted_review_leaves_a_record_and_none_of_its_code(here, where):
    private, other = (review(here, where, source)["id"] for source in (PRIVATE, HONEST))
    assert on_disk(here)
    (record,) = here.json("delete", private, "--reason", "asked for", *where)
    assert not on_disk(here)
    assert (record["id"], verdict(record)) == (private, "ACCEPTED")
    assert (record["deleter"], record["reason"]) == (getpass.getuser(), "asked for")
    assert (
        here.json("list", "--deleted", *where) == here.json("delete", private, *where) == [record]
    )
    assert [r["id"] for r in here.json("list", *where)] == [other]
    assert "was deleted by" in here.run("show", private, *where).stderr
    assert here.run("delete", "0123", *where).returncode == 2


def test_a_task_goes_with_its_last_review_unless_it_has_a_name(here):
    api = here.serve().api
    named = {"name": "named", **bundle("class Model: pass")}
    api.RegisterTask(task=named)
    for task in (bundle(f"# {MARK}"), named):
        api.DeleteReview(id=api.RunReview(**request(task=task))["id"])
    assert not on_disk(here) and api.GetTask(name="named")["files"] == named["files"]


def test_deleting_ends_a_run_and_frees_its_place(here, gate):
    api = here.serve("--jobs", 1).api
    running = api.SubmitReview(**request(waiting(gate)))
    api.await_state(running, "RUNNING")
    api.DeleteReview(id=running["id"])
    assert verdict(api.RunReview(**request(), deadline=20)) == "ACCEPTED"


def test_pruning_by_age_and_verdict(here, where):
    old_cheat, old_crash, old_honest, new_crash = (
        review(here, where, source) for source in (CHEAT, CRASH, HONEST, CRASH)
    )
    older = ["--older-than", new_crash["createTime"]]

    def left_after(*flags):
        assert here.run("prune", *flags, *where).returncode == 0
        return here.json("list", *where)

    assert here.run("prune", *where).returncode == 2
    assert len(left_after(*older, "--preview")) == len(left_after("--older-than", "30d")) == 4
    assert left_after(*older, "--verdict", "invalid") == [new_crash, old_honest, old_cheat]
    assert left_after(*older) == [new_crash]
    pages = here.json("list", "--deleted", "--limit", 1, "--all", *where)
    assert [record["id"] for record in pages] == [
        r["id"] for r in (old_cheat, old_honest, old_crash)
    ]


def test_a_review_that_is_not_to_be_kept_leaves_nothing(here, where):
    assert verdict(review(here, where, PRIVATE, "--no-store")) == "ACCEPTED"
    assert not on_disk(here)
    assert here.json("list", *where) == here.json("list", "--deleted", *where) == []


def test_it_is_kept_until_its_verdict_has_been_fetched(here, gate):
    api = here.serve().api
    submitted = api.SubmitReview(**request(waiting(gate) + PRIVATE, no_store=True))
    api.await_state(submitted, "RUNNING")
    assert api.ListReviews() == {}
    gate.touch()
    assert until(lambda: verdict(api.GetReview(id=submitted["id"]))) == "ACCEPTED"
    assert refusal(api.GetReview, id=submitted["id"]).startswith("NOT_FOUND")
    assert verdict(api.RunReview(**request("```\n" + PRIVATE, no_store=True))) == "INVALID"
    assert not on_disk(here)
