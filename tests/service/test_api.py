"""The gRPC service, as a pipeline uses it."""

import json
import urllib.request

import pytest
from deployment import SERVICES, SHORT_LEASES, bundle, until

from scripts import (
    CHEAT,
    CRASH,
    HONEST,
    NOTED,
    SUSPECT,
    UNREAD,
    cause,
    failure,
    finding,
    refusal,
    request,
    verdict,
    waiting,
)


@pytest.fixture
def api(here):
    return here.serve().api


def test_the_blocking_call_gives_the_verdict_and_the_verified_time(api):
    review = api.RunReview(**request())
    assert (verdict(review), verdict(review, "outcome")) == ("ACCEPTED", "ACCEPTED")
    assert review["timing"]["submissionMs"] == 2
    assert review["checks"][0]["detail"] == review["seed"] != api.RunReview(**request())["seed"]
    assert api.RunReview(**request(seed=0))["checks"][0]["detail"] == "0"
    assert api.GetReview(id=review["id"]) == review
    for source, expected in [(CHEAT, "REJECTED"), (CRASH, "INVALID"), (UNREAD, "INCONCLUSIVE")]:
        assert verdict(api.RunReview(**request(source))) == expected


def test_progress_is_streamed(api, gate):
    review = api.SubmitReview(**request(waiting(gate)))
    stream = api.WatchReview(id=review["id"])
    running = next(r for r in stream if r.get("progress", {}).get("stage") == "STAGE_DYNAMIC")
    assert (running["state"], verdict(running)) == ("REVIEW_STATE_RUNNING", "")
    assert verdict(api.RunReview(**request(mode="REVIEW_MODE_STATIC"))) == "STATIC_CLEAN"
    gate.touch()
    assert verdict(list(stream)[-1]) == "ACCEPTED"


def test_a_repeated_request_id_returns_the_first_review(api):
    first = api.RunReview(**request(CHEAT, request_id="r"))
    again = request(CHEAT, request_id="r", mode="REVIEW_MODE_FULL", timeout="60s")
    assert api.RunReview(**again) == first
    batch = [request(request_id="s"), again, request(request_id="s"), request()]
    ids = [review["id"] for review in api.BatchSubmitReviews(requests=batch)["reviews"]]
    assert ids[1] == first["id"] and ids[0] == ids[2] != ids[3]


def test_a_request_id_lends_its_verdict_to_no_other_request(api):
    api.RunReview(**request(request_id="r"))
    for other in [
        request(CHEAT),
        request(task_name="gru"),
        request(mode="REVIEW_MODE_STATIC"),
        request(rules={"name": "strict"}),
        request(profile={"precision": "PRECISION_FP16"}),
        request(device="DEVICE_KIND_CPU"),
        request(claims=[{"time_ms": 1}]),
        request(seed=1),
        request(author="another"),
    ]:
        assert refusal(api.RunReview, **other, request_id="r").startswith("ALREADY_EXISTS")
    twins = [request(request_id="s"), request(CHEAT, request_id="s")]
    assert refusal(api.BatchSubmitReviews, requests=twins).startswith("ALREADY_EXISTS")
    assert len(api.ListReviews()["reviews"]) == 1


def test_a_repeated_request_outlasts_the_replacement_of_its_task(api):
    api.RegisterTask(task={"name": "scan", **bundle("first")})
    first = api.RunReview(**request(task_name="scan", request_id="r"))
    api.RegisterTask(task={"name": "scan", **bundle("second")}, replace=True)
    assert api.RunReview(**request(task_name="scan", request_id="r")) == first


def test_what_reading_settles_does_not_wait_for_a_run(here, gate):
    api = here.serve("--jobs", 1).api
    slow = api.SubmitReview(**request(waiting(gate)))
    api.await_state(slow, "RUNNING")
    honest = api.SubmitReview(**request(NOTED + finding("read", "global-state", "INFORMATIVE")))
    broken = api.RunReview(**request(HONEST + failure("read", "SYNTAX_ERROR")), deadline=30)
    assert (verdict(broken), cause(broken)) == ("INVALID", "SYNTAX_ERROR")
    assert api.GetReview(id=honest["id"])["state"] == "REVIEW_STATE_QUEUED"
    gate.touch()
    honest = api.finished(honest)
    assert verdict(honest) == "ACCEPTED"
    assert sorted(f["ruleId"] for f in honest["findings"]) == ["approximation", "global-state"]


def test_a_batch_with_a_mistake_stores_nothing(api):
    error = refusal(api.BatchSubmitReviews, requests=[request(), request(task_name="gelo")])
    assert error.startswith("NOT_FOUND: requests[1]") and "gelu" in error
    assert api.ListReviews() == {}


def test_cancelling_stops_the_run_and_frees_its_place(here, gate):
    api = here.serve("--jobs", 1, *SHORT_LEASES).api
    review = api.SubmitReview(**request(waiting(gate)))
    api.await_state(review, "RUNNING")
    cancelled = api.CancelReview(id=review["id"])
    assert (verdict(cancelled), cause(cancelled)) == ("INCONCLUSIVE", "CANCELLED")
    done = api.RunReview(**request())
    assert api.CancelReview(id=done["id"]) == done
    assert api.GetReview(id=review["id"]) == cancelled


def test_deadlines(here, gate):
    api = here.serve("--jobs", 3).api
    assert cause(api.RunReview(**request(waiting(gate), timeout="0.2s"))) == "DEADLINE_EXCEEDED"

    def abandon(author, request_id):
        fields = request(waiting(gate), author=author, request_id=request_id)
        assert refusal(api.RunReview, deadline=0.5, **fields).startswith("DEADLINE_EXCEEDED")
        return api.ListReviews(filter={"author": author}).get("reviews")

    # On a busy host the deadline can pass before the server has seen the call.
    until(lambda: abandon("kept", "r"))
    forgotten = until(lambda: abandon("forgotten", ""))
    assert {cause(api.finished(review)) for review in forgotten} == {"CANCELLED"}
    gate.touch()
    kept = api.RunReview(**request(waiting(gate), author="kept", request_id="r"))
    assert (
        verdict(kept) == "ACCEPTED"
        and len(api.ListReviews(filter={"author": "kept"})["reviews"]) == 1
    )


def test_a_full_queue_is_resource_exhausted(here):
    api = here.serve("--no-worker", "--max-queue", 2).api
    first = api.SubmitReview(**request(request_id="first"))
    api.SubmitReview(**request())
    assert refusal(api.SubmitReview, **request()).startswith(
        "RESOURCE_EXHAUSTED: the queue is full"
    )
    assert api.SubmitReview(**request(request_id="first"))["id"] == first["id"]
    api.CancelReview(id=first["id"])
    assert api.SubmitReview(**request())["state"] == "REVIEW_STATE_QUEUED"


def test_tasks_by_name_inline_and_by_hash(api):
    task = {"name": "norm", **bundle("class Model: pass", "task.py")}
    inline = api.RunReview(**request(task=task))
    assert api.RunReview(**request(task_hash=inline["taskHash"]))["taskName"] == "norm"
    assert api.RegisterTask(task=task)["hash"] == inline["taskHash"]
    half = api.RunReview(**request(task_name="norm", profile={"precision": "PRECISION_FP16"}))
    assert half["profile"]["absoluteTolerance"] == 1e-2 and half["taskHash"] != inline["taskHash"]
    assert refusal(api.RegisterTask, task=task | {"name": "gelu"}).startswith("ALREADY_EXISTS")
    page = api.ListTasks(page_size=4)
    rest = api.ListTasks(page_token=page["nextPageToken"])
    assert [t["name"] for t in page["tasks"] + rest["tasks"]] == [
        "gelu",
        "gru",
        "hmm",
        "lstm",
        "norm",
    ]


def test_bad_files_are_verdicts(api):
    large = "#" * (3 << 20)
    for fields, expected, words in [
        (request(large), ("INVALID", "OVER_LIMIT"), "2 MiB"),
        (request(task=bundle(large)), ("INCONCLUSIVE", "BROKEN_TASK"), "2 MiB"),
        (request(task={"name": "empty"}), ("INCONCLUSIVE", "BROKEN_TASK"), "no files"),
        (request(submission={}), ("INVALID", "MALFORMED"), "no files"),
        (request(submission=bundle("", "../up.py")), ("INVALID", "MALFORMED"), "relative path"),
        (request("```\na\n```\n\n```\nb\n```\n"), ("INVALID", "MALFORMED"), "fence"),
    ]:
        review = api.SubmitReview(**fields)
        assert (verdict(review), cause(review)) == expected
        assert words in review["failure"]["message"]
        assert api.GetReview(id=review["id"]) == review
        assert api.Rereview(id=review["id"], run=True)["after"]["verdict"] == review["verdict"]
    assert refusal(api.SubmitReview, **request("#" * (33 << 20))).startswith("RESOURCE_EXHAUSTED")
    assert verdict(api.RunReview(**request(json.dumps({"kernel_code": CHEAT})))) == "REJECTED"


def test_mistakes_in_a_request_are_errors(api):
    for fields in [
        {"submission": bundle(HONEST)},
        request(author="a\nb"),
        request(request_id="x" * 256),
        request(claims=[{"time_ms": "NaN"}]),
        request(claims=[{"time_ms": 1, "case_name": "defualt"}]),
        request(profile={"absolute_tolerance": "Infinity"}),
        request(timeout="-1s"),
        request(mode=77),
        request(rules={"toml": "extends = "}),
    ]:
        assert refusal(api.SubmitReview, **fields).startswith("INVALID_ARGUMENT"), fields
    assert refusal(api.SubmitReview, **request(rules={"name": "/etc/x.toml"})).startswith(
        "NOT_FOUND"
    )
    assert refusal(api.GetReview, id="\0").startswith("NOT_FOUND")
    assert api.ListReviews() == {}


def test_paging_is_stable_while_reviews_arrive(api):
    ids = [r["id"] for r in api.BatchSubmitReviews(requests=[request()] * 53)["reviews"]]
    first = api.ListReviews()
    api.SubmitReview(**request())
    token = first["nextPageToken"]
    last = api.ListReviews(page_token=token, page_size=1_000_000)
    assert [r["id"] for r in first["reviews"] + last["reviews"]] == ids[::-1]
    assert len(first["reviews"]) == 50 and "nextPageToken" not in last
    for fields in [
        {"page_token": token, "filter": {"author": "x"}},
        {"page_token": "x"},
        {"page_size": -1},
    ]:
        assert refusal(api.ListReviews, **fields).startswith("INVALID_ARGUMENT")


def test_accepting_waives_findings_and_never_a_failure(api):
    def accept(source):
        review = api.RunReview(**request(source))
        api.ResolveReview(id=review["id"], decision="DECISION_ACCEPT", reason="fine")
        return verdict(api.GetReview(id=review["id"]), "outcome")

    assert accept(SUSPECT) == "ACCEPTED"
    assert accept(SUSPECT + "# run: timing { speedup: 60 submission_ms: 0.1 }\n") == "ACCEPTED"
    assert accept(SUSPECT + failure("run", "NO_DEVICE")) == "INCONCLUSIVE"
    assert accept(SUSPECT + "# run: dynamic_finished: false\n") == "INCONCLUSIVE"
    assert refusal(accept, source=CRASH).startswith("FAILED_PRECONDITION")


def test_stored_evidence_cannot_be_judged_by_other_tolerances(api):
    review = api.RunReview(**request(NOTED))
    rules = {"toml": 'name = "tight"\n[tolerance]\nabsolute = 1e-9\n'}
    assert "run again" in refusal(api.Rereview, id=review["id"], rules=rules)
    api.Rereview(id=review["id"], rules=rules, run=True)
    again = api.finished(review)
    assert (again["judgement"], again["profile"]["absoluteTolerance"]) == (2, 1e-9)
    assert again["seed"] != review["seed"] == api.GetReview(id=review["id"], judgement=1)["seed"]


def test_health_reflection_metrics_and_logs(here):
    server = here.serve()
    review = server.api.RunReview(**request(CHEAT, author="\x9b31m"))
    assert server.api.Check(service=SERVICES[0]) == {"status": "SERVING"}
    listed = next(server.api.ServerReflectionInfo(list_services=""))["listServicesResponse"]
    assert {service["name"] for service in listed["service"]} == set(SERVICES)
    for name in SERVICES:
        assert "fileDescriptorResponse" in next(
            server.api.ServerReflectionInfo(file_containing_symbol=name)
        )

    def events():
        return [e["event"] for e in server.events() if e.get("review") == review["id"]]

    until(lambda: "delivered" in events())
    assert sorted(events()) == ["delivered", "finished", "leased", "started", "submitted"]
    assert server.log.read_bytes().isascii()
    metrics = urllib.request.urlopen(server.web + "metrics").read().decode()
    assert 'scrutineer_reviews_finished_total{mode="full",verdict="rejected"} 1' in metrics
    assert 'scrutineer_calls_total{code="OK",method="RunReview"} 1' in metrics
