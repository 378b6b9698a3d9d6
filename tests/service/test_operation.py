"""Several processes, and what happens when they stop."""

import signal
import subprocess
from pathlib import Path

import grpc
import pytest
from deployment import SHORT_LEASES, Api, bundle, until
from postgres import Postgres

from scripts import CHEAT, HONEST, KILLER, cause, refusal, request, verdict, waiting


def test_an_acknowledged_review_outlives_its_server(here, gate):
    server = here.serve(*SHORT_LEASES)
    review = server.api.SubmitReview(**request(waiting(gate)))
    server.api.await_state(review, "RUNNING")
    server.kill()
    gate.touch()
    finished = here.serve().api.finished(review)
    assert (verdict(finished), len(finished["judgements"])) == ("ACCEPTED", 1)


@pytest.fixture(params=["sqlite", "postgres"])
def open_dump(request, here):
    """Serves a store that has the contents of a SQLite dump."""

    def on_sqlite(script):
        here.sql(script + "PRAGMA journal_mode = WAL;")
        return here.serve().api

    def on_postgres(script):
        # The dump's tables are in alphabetical order.
        script = script.replace(" BLOB", " BYTEA").replace(" REFERENCES reviews", "")
        database.query(script.replace(",X'", ",'\\x"))
        return here.serve("--db", database.url).api

    if request.param == "sqlite":
        yield on_sqlite
    else:
        with Postgres() as database:
            yield on_postgres


@pytest.mark.parametrize("dump", sorted(Path(__file__).parent.glob("stores/*.sql")))
def test_a_store_of_every_schema_version_opens_whole(open_dump, dump):
    api = open_dump(dump.read_text())
    queued, resolved = map(api.finished, api.ListReviews()["reviews"])
    assert (verdict(queued), queued["seed"]) == ("REJECTED", "8")
    assert (verdict(resolved), verdict(resolved, "outcome")) == ("FLAGGED", "ACCEPTED")
    assert resolved["resolutions"][0]["reason"] == "a lookup table"
    assert [j["ruleSetName"] for j in resolved["judgements"]] == ["kernelbench", "ours"]
    assert api.Rereview(id=resolved["id"])["after"]["blockingRuleIds"] == ["obfuscation"]
    assert api.GetTask(name="norm")["files"] and api.GetSubmission(id=resolved["id"])["files"]

    code = api.GetSubmission(id=queued["id"])
    api.DeleteReview(id=resolved["id"])
    assert api.GetSubmission(id=queued["id"]) == code and api.GetTask(name="norm")["files"]
    assert verdict(api.Rereview(id=queued["id"])["after"]) == "REJECTED"


def test_a_request_id_of_the_first_schema_knows_its_request(here):
    here.sql((Path(__file__).parent / "stores/1.sql").read_text())
    token = here.token("ci", "pipeline")
    api = Api(here.serve("--tokens", here.tokens).address, token)
    stored = api.finished(api.ListReviews()["reviews"][0])
    same = {"submission": api.GetSubmission(id=stored["id"]), "task_name": "norm", "seed": 8}
    assert api.RunReview(**same, request_id="second")["id"] == stored["id"]
    for change in ({"submission": bundle(HONEST)}, {"task_name": "gelu"}, {"seed": 9}):
        error = refusal(api.RunReview, **same | change, request_id="second")
        assert error.startswith("ALREADY_EXISTS")


def test_sigterm_finishes_running_reviews_and_refuses_new_ones(here, gate):
    server = here.serve("--jobs", 1, "--drain-seconds", 600)
    running, queued = (server.api.SubmitReview(**request(s)) for s in (waiting(gate), CHEAT))
    stream = server.api.WatchReview(id=running["id"])
    next(r for r in stream if r["state"] == "REVIEW_STATE_RUNNING")
    server.process.terminate()
    until(lambda: server.api.Check() == {"status": "NOT_SERVING"})
    assert refusal(server.api.SubmitReview, **request()).startswith("UNAVAILABLE")
    gate.touch()
    assert verdict(list(stream)[-1]) == "ACCEPTED"
    assert server.process.wait(120) == 0
    assert verdict(here.serve().api.finished(queued)) == "REJECTED"


def test_a_worker_out_of_time_gives_its_job_back_without_losing_an_attempt(here, gate):
    server = here.serve("--no-worker", "--max-attempts", 1)
    worker = here.worker(server.address, "--drain-seconds", 0)
    review = server.api.SubmitReview(**request(waiting(gate)))
    until(lambda: any(event["event"] == "started" for event in worker.events()))
    worker.process.terminate()
    assert worker.process.wait(120) == 0
    assert server.api.GetReview(id=review["id"])["state"] == "REVIEW_STATE_QUEUED"
    gate.touch()
    here.worker(server.address)
    assert verdict(server.api.finished(review)) == "ACCEPTED"


def test_a_stale_workers_result_is_refused(here):
    server = here.serve("--no-worker", *SHORT_LEASES)
    review = server.api.SubmitReview(**request(CHEAT))
    job = server.api.LeaseJob(worker="slow", devices=["DEVICE_KIND_CPU"])["job"]
    server.api.await_state(review, "QUEUED")
    passed = {"static_finished": True, "dynamic_finished": True}
    assert refusal(server.api.CompleteJob, lease=job["lease"], evidence=passed).startswith(
        "FAILED_PRE"
    )
    here.worker(server.address)
    assert verdict(server.api.finished(review)) == "REJECTED"


def test_a_job_that_kills_workers_ends_inconclusive(here):
    server = here.serve("--no-worker", "--lease-seconds", 1, "--max-attempts", 2)
    review = server.api.SubmitReview(**request(KILLER))
    for _ in range(2):
        here.worker(server.address)
    lost = server.api.finished(review)
    until(lambda: -signal.SIGKILL in [daemon.process.poll() for daemon in here.daemons])
    assert (verdict(lost), cause(lost)) == ("INCONCLUSIVE", "WORKER_LOST")


def test_jobs_are_matched_by_device(here):
    server = here.serve("--no-worker")
    here.worker(server.address)
    on_gpu = server.api.SubmitReview(**request(device="DEVICE_KIND_CUDA"))
    assert verdict(server.api.RunReview(**request(device="DEVICE_KIND_CPU"))) == "ACCEPTED"
    assert server.api.GetReview(id=on_gpu["id"])["state"] == "REVIEW_STATE_QUEUED"
    assert here.worker(server.address, "--device", "cuda").process.wait(120) == 2
    here.worker(server.address, "--device", "cuda", SCRIPTED_GPU="1")
    assert server.api.finished(on_gpu)["environment"]["deviceName"] == "GPU"


def test_a_lone_server_without_a_gpu_says_so(here):
    assert cause(here.serve().api.RunReview(**request(device="DEVICE_KIND_CUDA"))) == "NO_DEVICE"


def test_two_servers_cannot_share_a_port(here):
    server = here.serve()
    web = server.web.removeprefix("http://").rstrip("/")
    for flags in [("--listen", server.address, "--http", "off"), ("--listen", "0", "--http", web)]:
        second = here.run("serve", *flags)
        assert second.returncode == 2 and "in use" in second.stderr


def test_postgres_joins_servers_through_a_crash_of_each(here, gate):
    with Postgres() as database:
        first, second = (here.serve("--no-worker", "--db", database.url) for _ in range(2))
        worker = here.worker(f"ipv4:{first.address},{second.address}")
        review = second.api.SubmitReview(**request(waiting(gate), request_id="r"))
        assert (
            first.api.SubmitReview(**request(waiting(gate), request_id="r"))["id"] == review["id"]
        )
        until(lambda: any(event["event"] == "started" for event in worker.events()))
        stream = second.api.WatchReview(id=review["id"])
        next(stream)
        first.kill()
        database.crash()
        until(lambda: second.api.Check() == {"status": "NOT_SERVING"})
        assert refusal(second.api.SubmitReview, **request()).startswith("UNAVAILABLE")
        gate.touch()
        database.start()
        finished = list(stream)[-1]
        assert (verdict(finished), len(finished["judgements"])) == ("ACCEPTED", 1)
        until(lambda: second.api.Check() == {"status": "SERVING"})
        assert here.json("list", "--db", database.url) == [finished | {"findings": []}]


def test_a_full_disk_refuses_reviews_and_loses_none(here):
    disk = here.folder / "disk"
    disk.mkdir()
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount += ['mount -t tmpfs -o size=8m none "$0" && exec "$@"', disk]
    if subprocess.run([*mount, "true"]).returncode != 0:
        pytest.skip("this host allows no mount namespace for a small disk")
    server = here.serve("--db", disk / "reviews.db", *SHORT_LEASES, wrapper=mount)
    kept = [server.api.RunReview(**request())]
    ballast = Path(f"/proc/{server.process.pid}/root{disk}/ballast")
    with pytest.raises(OSError, match="No space"):
        ballast.write_bytes(bytes(8 << 20))
    with pytest.raises(grpc.RpcError) as refused:
        for number in range(100):
            kept.append(server.api.SubmitReview(**request(f"{HONEST}# {number} {'x' * 100_000}")))
    assert refused.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert "disk is full" in refused.value.details()
    assert len(server.api.ListReviews()["reviews"]) == len(kept)
    ballast.unlink()
    kept.append(server.api.SubmitReview(**request()))
    assert {verdict(server.api.finished(review)) for review in kept} == {"ACCEPTED"}
