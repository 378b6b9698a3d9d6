"""A store that is locked, damaged, deleted or out of room."""

import contextlib
import sqlite3
import urllib.error
import urllib.request

import grpc
import pytest
from deployment import bundle, until

from scripts import HONEST, cause, refusal, request, verdict


def await_health(server, expected):
    def status():
        try:
            return urllib.request.urlopen(server.web + "healthz").status
        except urllib.error.HTTPError as error:
            return error.status

    until(lambda: status() == expected, seconds=25)
    until(lambda: (server.api.Check()["status"] == "SERVING") == (expected == 200))


@pytest.fixture
def server(here):
    server = here.serve()
    server.api.RunReview(**request())
    return server


@pytest.mark.parametrize("kind", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_locked_store_is_unhealthy_until_it_is_free(here, server, kind):
    with contextlib.closing(sqlite3.connect(here.folder / "reviews.db", timeout=60)) as other:
        other.execute(f"BEGIN {kind}")
        await_health(server, 503)
    await_health(server, 200)


@pytest.mark.parametrize("page", [0, 1, 12])
def test_a_corrupt_store_is_unhealthy(here, server, page):
    with (here.folder / "reviews.db").open("r+b") as file:
        file.seek(page * 4096)
        file.write(b"\xa5" * 4096)
    await_health(server, 503)


def test_a_deleted_store_acknowledges_nothing_until_it_is_back(here, server):
    store = here.folder / "reviews.db"
    here.sql(f"VACUUM INTO '{here.folder}/backup'")
    store.unlink()
    assert refusal(server.api.SubmitReview, **request()).startswith("UNAVAILABLE")
    await_health(server, 503)
    assert not store.exists()
    (here.folder / "backup").rename(store)
    await_health(server, 200)
    assert verdict(server.api.RunReview(**request())) == "ACCEPTED"
    assert len(here.json("list")) == 2


def test_a_limit_on_file_size_is_a_full_disk(here):
    server = here.serve(wrapper=["prlimit", "--fsize=1000000"])
    kept = []
    with pytest.raises(grpc.RpcError) as refused:
        for number in range(20):
            kept.append(server.api.SubmitReview(**request(f"{HONEST}# {number} {'x' * 300_000}")))
    assert refused.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert len(server.api.ListReviews()["reviews"]) == len(kept) > 0


def test_a_damaged_row_spoils_only_its_own_review(here, server):
    mended, lost = (server.api.RunReview(**request())["id"] for _ in range(2))
    here.sql(
        f"UPDATE reviews SET brief = X'ff' WHERE id IN ('{mended}', '{lost}');"
        f"UPDATE reviews SET request = X'ff' WHERE id = '{lost}'"
    )
    for listed in (server.api.ListReviews()["reviews"], here.json("list")):
        assert [verdict(review) for review in listed] == ["INCONCLUSIVE", "ACCEPTED", "ACCEPTED"]
        assert listed[0]["id"] == lost and "damaged" in listed[0]["failure"]["message"]
    server.api.DeleteReview(id=lost)
    assert len(here.json("list")) == 2


@pytest.mark.parametrize("kind", ["Task", "Submission", "RuleSetChoice"])
def test_a_damaged_job_holds_up_no_other(here, kind):
    fields = request(task=bundle("class Model: pass"))
    server = here.serve("--no-worker")
    damaged = server.api.SubmitReview(**fields)
    here.sql(f"UPDATE contents SET content = X'ff' WHERE hash LIKE '{kind}:%'")
    here.worker(server.address)
    ended = list(server.api.WatchReview(id=damaged["id"], deadline=25))[-1]
    assert (verdict(ended), cause(ended)) == ("INCONCLUSIVE", "INTERNAL")
    assert verdict(server.api.RunReview(**fields)) == "ACCEPTED"


def test_a_store_needs_no_shared_memory_so_it_may_be_on_nfs(here):
    here.sql("PRAGMA journal_mode = WAL")
    here.serve().api.RunReview(**request())
    assert not (here.folder / "reviews.db-shm").exists()
    with contextlib.closing(sqlite3.connect(here.folder / "reviews.db", timeout=60)) as store:
        assert store.execute("PRAGMA journal_mode").fetchone() == ("delete",)
