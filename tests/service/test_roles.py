"""TLS, tokens, and what each role may do and see."""

import json
import ssl
import urllib.request

import pytest
from deployment import Api, bundle, methods

from scripts import CHEAT, CRASH, HONEST, NOTED, refusal, request, verdict, waiting

ROLES = ["pipeline", "submitter", "reviewer", "worker", "admin"]
READERS = {"pipeline", "submitter", "reviewer"}
ALLOWED = {
    **dict.fromkeys(["RunReview", "SubmitReview", "BatchSubmitReviews"], {"pipeline", "submitter"}),
    **dict.fromkeys(["WatchReview", "GetReview", "GetSubmission", "CancelReview"], READERS),
    **dict.fromkeys(["ListReviews", "ListTasks"], READERS),
    **dict.fromkeys(["ResolveReview", "Rereview"], {"reviewer"}),
    **dict.fromkeys(["LeaseJob", "RenewLease", "CompleteJob", "ReleaseJob"], {"worker"}),
    **dict.fromkeys(["RegisterTask", "DeleteReview"], {"pipeline"}),
    **dict.fromkeys(["GetTask", "ListDeletions"], {"pipeline", "reviewer"}),
}


def start(here, *flags):
    tokens = {role: here.token(role, role) for role in ROLES}
    tokens["rival"] = here.token("rival", "submitter")
    server = here.serve("--tokens", here.tokens, *flags)
    return {name: Api(server.address, token) for name, token in tokens.items()} | {
        "nobody": server.api
    }


def test_every_call_checks_its_callers_role(here):
    apis = start(here)
    ours = {name for name, m in methods().items() if m.full_name.startswith("scrutineer")}
    assert ours == set(ALLOWED)
    for method, roles in ALLOWED.items():
        # Each request is mistaken, so a caller that gets past the check is refused for that.
        mistakes = {"LeaseJob": {"worker": "\n"}, "BatchSubmitReviews": {"requests": [{}]}}
        fields = mistakes.get(method, {"page_size": -1} if "List" in method else {})
        for role in [*ROLES, "nobody"]:
            call = getattr(apis[role], method)
            code = refusal(lambda: list(call(**fields))).split(":")[0]  # noqa: B023
            if role == "nobody":
                assert code == "UNAUTHENTICATED", method
            else:
                assert (code != "PERMISSION_DENIED") == (role in roles | {"admin"}), (method, role)
    assert apis["nobody"].Check() == {"status": "SERVING"}


def test_a_submitter_cannot_choose_its_terms(here):
    apis = start(here)
    known = apis["pipeline"].RunReview(**request())["taskHash"]
    for fields in [
        request(rules={"name": "open"}),
        request(rules={"toml": 'name = "mine"'}),
        request(seed=0),
        request(device="DEVICE_KIND_CPU"),
        request(no_store=True),
        request(task=bundle("class Model: pass")),
        request(task_hash=known),
        request(profile={"absolute_tolerance": 1}),
        request(author="rival"),
        request(mode="REVIEW_MODE_DYNAMIC"),
        request(intake_failure={"cause": "FAILURE_CAUSE_INTERNAL"}),
    ]:
        assert refusal(apis["submitter"].SubmitReview, **fields).startswith("PERMISSION_DENIED")
        assert apis["pipeline"].SubmitReview(**fields)["id"]
    assert (
        verdict(apis["submitter"].RunReview(**request(NOTED, rules={"name": "strict"})))
        == "FLAGGED"
    )


@pytest.mark.parametrize(
    "flags, allowed, refused", [([], "CUDA", "CPU"), (["--device", "cpu"], "CPU", "CUDA")]
)
def test_a_submitter_may_name_only_the_operators_device(here, flags, allowed, refused):
    submit = start(here, *flags)["submitter"].SubmitReview
    assert submit(**request(device=f"DEVICE_KIND_{allowed}"))["id"]
    assert refusal(submit, **request(device=f"DEVICE_KIND_{refused}")).startswith("PERMISSION")


def test_a_pipeline_deletes_only_what_it_submitted(here):
    apis = start(here)
    own, other = (apis[name].RunReview(**request())["id"] for name in ("pipeline", "submitter"))
    assert apis["pipeline"].DeleteReview(id=own)["deleter"] == "pipeline"
    assert refusal(apis["pipeline"].DeleteReview, id=other).startswith("PERMISSION_DENIED")
    apis["admin"].DeleteReview(id=other, reason="a secret")
    assert "a secret" in refusal(apis["reviewer"].GetReview, id=other)
    assert "a secret" not in refusal(apis["rival"].GetReview, id=other)


def test_the_operators_own_set_cannot_be_swapped_for_a_built_in_one(here):
    rules = here.folder / here.save("ours.toml", 'name = "ours"\n')
    submitter = start(here, "--rules", rules)["submitter"]
    assert submitter.RunReview(**request())["ruleSetName"] == "ours"
    assert refusal(submitter.RunReview, **request(rules={"name": "strict"})).startswith(
        "PERMISSION"
    )


def test_a_submitter_sees_its_own_verdicts_and_rules_and_no_more(here, gate):
    apis = start(here)
    mine, rival = apis["submitter"], apis["rival"]
    for number, source in enumerate([HONEST, CRASH, CHEAT + waiting(gate)]):
        review = mine.SubmitReview(**request(source, request_id=str(number)))
        if "wait" in source:
            next(r for r in apis["pipeline"].WatchReview(id=review["id"]) if "secret" in str(r))
            assert "secret" not in json.dumps([mine.GetReview(id=review["id"]), mine.ListReviews()])
            gate.touch()
        seen = [review, *mine.WatchReview(id=review["id"]), mine.ListReviews()]
        seed = apis["pipeline"].GetReview(id=review["id"])["seed"]
        assert "secret" not in json.dumps(seen) and seed not in json.dumps(seen)
    assert [f["ruleId"] for f in mine.GetReview(id=review["id"])["findings"]] == ["result-caching"]
    assert mine.GetSubmission(id=review["id"])["files"]
    for call in (rival.GetReview, rival.GetSubmission, rival.CancelReview):
        assert refusal(call, id=review["id"]).startswith("NOT_FOUND")
    assert rival.ListReviews() == {}
    assert refusal(rival.ListReviews, filter={"author": "submitter"}).startswith("PERMISSION")
    assert rival.SubmitReview(**request(request_id=review["requestId"]))["id"] != review["id"]


def test_a_submitter_cannot_fill_the_queue_or_cancel_a_pipelines_review(here):
    apis = start(here, "--no-worker", "--max-queue-per-submitter", 1)
    apis["submitter"].SubmitReview(**request())
    assert refusal(apis["submitter"].SubmitReview, **request()).startswith("RESOURCE_EXHAUSTED")
    review = apis["pipeline"].SubmitReview(**request(author="submitter"))
    assert refusal(apis["submitter"].CancelReview, id=review["id"]).startswith("PERMISSION_DENIED")


@pytest.fixture
def tls(here):
    certificate, key = here.certificate()
    return ["--tls-cert", certificate, "--tls-key", key]


def test_any_other_address_needs_tls_and_tokens(here, tls):
    here.token("ci", "pipeline")
    # With a store that cannot be opened, nothing would listen even if the check failed.
    nowhere = ["--db", "none://"]
    for address in (["--listen", "0.0.0.0:0"], ["--listen", "0", "--http", "[::]:0"]):
        for half in ([], tls, ["--tokens", here.tokens]):
            refused = here.run("serve", *nowhere, *address, *half)
            assert refused.returncode == 2 and "needs TLS and tokens" in refused.stderr
    tls[3].chmod(0o644)
    assert "chmod 600" in here.run("serve", *nowhere, *tls).stderr


def test_commands_workers_and_the_page_over_tls(here, tls):
    token, workers = here.token("ci", "pipeline"), here.token("gpu", "worker")
    assert here.tokens.stat().st_mode & 0o777 == 0o600
    server = here.serve("--no-worker", "--tokens", here.tokens, *tls)
    trust = ["--tls-ca", tls[1]]
    assert here.worker(server.address, *trust, SCRUTINEER_TOKEN=token).process.wait(120) == 2
    here.worker(server.address, *trust, SCRUTINEER_TOKEN=workers)
    review = ["review", here.save("k.py", HONEST), "--task", "gelu", "--server", server.address]
    assert here.json(*review, *trust, SCRUTINEER_TOKEN=token + "\n")[0]["author"] == "ci"
    for flags in ([], ["--tls"]):
        assert here.run(*review, *flags, SCRUTINEER_TOKEN=token).returncode == 2
    assert "SCRUTINEER_TOKEN" in here.run(*review, *trust).stderr
    metrics = urllib.request.Request(
        server.web + "metrics", headers={"Authorization": f"Bearer {token}"}
    )
    context = ssl.create_default_context(cafile=tls[1])
    assert b"scrutineer_store_up 1" in urllib.request.urlopen(metrics, context=context).read()
    here.tokens.write_text("")
    assert "not known" in here.run(*review, *trust, SCRUTINEER_TOKEN=token).stderr
