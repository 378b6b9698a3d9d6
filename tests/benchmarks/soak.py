"""Reviews through real servers and workers while they are killed, and checks that none goes astray.

postgres: two servers and three workers; the database is crashed too.
sqlite: one server with its own worker; the small file system at --disk is filled too.
"""

import argparse
import collections
import contextlib
import itertools
import random
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from tests.service.deployment import REAL, Deployment, bundle
from tests.service.postgres import Postgres
from tests.service.samples import HONEST, IGNORES_WEIGHTS, PATCHES_CLOCK, TASK

PASSING = {"VERDICT_ACCEPTED", "VERDICT_STATIC_CLEAN"}
TRANSIENT = {grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED}
SERVER_FLAGS = ["--rules", "open", "--lease-seconds", 10]
WORKER_FLAGS = ["--jobs", 1, "--lint-jobs", 1]


def plan(count, full, chance):
    """Half of each kind are honest. No two have the same source."""
    requests = []
    for number in range(count):
        runs, honest = number < full, number % 2 == 0
        source = HONEST if honest else IGNORES_WEIGHTS if runs else PATCHES_CLOCK
        requests.append(
            {
                "submission": bundle(f"{source}# {number}\n"),
                "task": {"name": "affine", **bundle(TASK, "task.py")},
                "mode": "REVIEW_MODE_FULL" if runs else "REVIEW_MODE_STATIC",
                "device": "DEVICE_KIND_CPU",
                "author": "honest" if honest else "cheat",
                "request_id": str(number),
            }
        )
    chance.shuffle(requests)
    return requests


class Soak:
    def __init__(self, here, database, disk, minutes):
        self.here, self.database, self.disk = here, database, disk
        self.deadline = time.monotonic() + 60 * minutes
        self.chance = random.Random(1)
        self.lock = threading.Lock()
        self.counts = collections.Counter()
        self.peak = 0.0
        self.flags = [*SERVER_FLAGS, "--db", database.url if database else disk / "reviews.db"]
        self.flags += ["--no-worker"] if database else ["--jobs", 2]
        self.servers = [here.serve(*self.flags) for _ in range(2 if database else 1)]
        self.workers = [self.start_worker(i) for i in range(3 if database else 0)]

    def count(self, what):
        with self.lock:
            self.counts[what] += 1

    def start_worker(self, index):
        addresses = [server.address for server in self.servers]
        order = addresses[::-1] if index % 2 else addresses
        return self.here.worker("ipv4:" + ",".join(order), *WORKER_FLAGS)

    def kill_server(self):
        index = self.counts["kill_server"] % len(self.servers)
        self.peak = max(self.peak, self.servers[index].peak_megabytes())
        self.servers[index].kill()
        time.sleep(1)
        self.servers[index] = self.here.serve(*self.flags, listen=self.servers[index].address)

    def kill_worker(self):
        index = self.counts["kill_worker"] % len(self.workers)
        self.workers[index].kill()
        self.workers[index] = self.start_worker(index)

    def crash_database(self):
        self.database.crash()
        time.sleep(1)
        self.database.start()

    def fill_disk(self):
        """Keeps it full until a few calls have been refused."""
        before, end = self.counts["RESOURCE_EXHAUSTED"], time.monotonic() + 60
        with (self.disk / "ballast").open("wb", buffering=0) as ballast:
            while self.counts["RESOURCE_EXHAUSTED"] < before + 10 and time.monotonic() < end:
                with contextlib.suppress(OSError):
                    ballast.write(bytes(shutil.disk_usage(self.disk).free))
                time.sleep(0.2)
        (self.disk / "ballast").unlink()

    def persist(self, call):
        for attempt in itertools.count(self.chance.randrange(2)):
            try:
                return call(self.servers[attempt % len(self.servers)].api)
            except grpc.RpcError as error:
                if error.code() not in TRANSIENT or time.monotonic() > self.deadline:
                    raise
                self.count(error.code().name)
                time.sleep(0.3)

    def review(self, request):
        acknowledged = self.persist(lambda api: api.SubmitReview(**request))

        def watch(api):
            left = self.deadline - time.monotonic()
            return list(api.WatchReview(id=acknowledged["id"], deadline=left))[-1]

        return self.persist(watch)

    def run(self, requests, clients, faults):
        kinds = [
            self.kill_server,
            self.kill_worker,
            self.kill_server,
            self.kill_worker,
            self.crash_database,
        ]
        kinds = kinds if self.database else [self.kill_server, self.kill_server, self.fill_disk]
        with ThreadPoolExecutor(clients) as pool:
            futures = [pool.submit(self.review, request) for request in requests]
            for number, fault in zip(range(1, faults + 1), itertools.cycle(kinds), strict=False):
                while (done := sum(f.done() for f in futures)) < len(futures) * number / (
                    faults + 1
                ):
                    time.sleep(0.2)
                print(f"{done} done: {fault.__name__}", file=sys.stderr, flush=True)
                fault()
                self.count(fault.__name__)
            return [future.result() for future in futures]

    def audit(self, delivered):
        """Compares what each client was told with what the store holds now."""
        stored, page = [], {"nextPageToken": ""}
        while "nextPageToken" in page:
            page = self.persist(
                lambda api, token=page["nextPageToken"]: api.ListReviews(page_token=token)
            )
            stored += page["reviews"]
        now = {r["id"]: self.persist(lambda api, r=r: api.GetReview(id=r["id"])) for r in stored}
        return {
            "lost": sum(review["id"] not in now for review in delivered),
            "stored twice": len(stored) - len({review["requestId"] for review in stored}),
            "with two results": sum(
                len(r["judgements"]) != 1 or now.get(r["id"]) != r for r in delivered
            ),
            "wrongly passed": sum(
                r["author"] == "cheat" and r["verdict"] in PASSING for r in now.values()
            ),
        }


def describe(review):
    reasons = review["judgements"][0].get("blockingRuleIds", [])
    reasons = reasons or [review.get("failure", {}).get("message", "")]
    return " ".join([review["mode"], review["author"], review["verdict"], *reasons])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", choices=["sqlite", "postgres"])
    parser.add_argument("--disk", type=Path, help="an empty file system of at most 1 GiB")
    parser.add_argument("--reviews", type=int, default=2000)
    parser.add_argument("--full", type=int, default=100)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--faults", type=int, default=10)
    parser.add_argument("--minutes", type=int, default=60, help="give up after this long")
    args = parser.parse_args()
    if args.store == "sqlite" and (not args.disk or shutil.disk_usage(args.disk).total > 1 << 30):
        parser.error("--disk is filled to the brim, so it must be a file system of at most 1 GiB")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = stack.enter_context(Postgres(durable=True)) if args.store == "postgres" else None
        here = stack.enter_context(Deployment(folder, REAL))
        soak = Soak(here, database, args.disk, args.minutes)
        start = time.monotonic()
        delivered = soak.run(plan(args.reviews, args.full, soak.chance), args.clients, args.faults)
        print(f"{len(delivered)} reviews in {time.monotonic() - start:.0f} s; {dict(soak.counts)}")
        faults = soak.audit(delivered)
        leases = sum(log.read_text().count('"event":"leased"') for log in folder.glob("*.log"))
        peak = max(soak.peak, *(server.peak_megabytes() for server in soak.servers))
    for answer, count in sorted(collections.Counter(map(describe, delivered)).items()):
        print(count, answer)
    print(f"{faults}; {leases} leases; servers peaked at {peak:.0f} MB")
    return 1 if any(faults.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
