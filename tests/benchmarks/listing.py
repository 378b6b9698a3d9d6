"""Times filtered pages through gRPC, on a small store and on one ten times its size, by turns."""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.service.deployment import REAL, ROOT, Deployment
from tests.service.postgres import Postgres

FLAGGED = {"verdict": "VERDICT_FLAGGED"}
FILTERS = {
    "none": {},
    "flagged and open": FLAGGED | {"resolved": False},
    "rule": {"rule_id": "result-caching"},
    "task": {"task_name": "task-7"},
    "author": {"author": "author-7"},
    "verdict and rule": FLAGGED | {"rule_id": "result-caching"},
    "task and verdict": {"task_name": "task-7", "verdict": "VERDICT_ACCEPTED"},
    "author, open, oldest half": {"author": "author-7", "resolved": False, "until": "middle"},
    "no match: resolved": {"resolved": True},
    "no match: author and verdict": {"author": "author-7", "verdict": "VERDICT_INCONCLUSIVE"},
    "no match: task, author, resolved": {
        "task_name": "task-7",
        "author": "author-7",
        "resolved": True,
    },
}


def walk(server):
    """Pages through every review, and gives their times."""
    times, page = [], {"nextPageToken": ""}
    while "nextPageToken" in page:
        page = server.api.ListReviews(page_size=1000, page_token=page["nextPageToken"])
        times += [review["createTime"] for review in page["reviews"]]
    return times


def measure(servers, middles, rounds):
    met = True
    for name, fields in FILTERS.items():
        samples = [[], []]
        for _ in range(rounds):
            rows = []
            for server, middle, times in zip(servers, middles, samples, strict=True):
                query = fields | ({"until": middle} if "until" in fields else {})
                start = time.perf_counter()
                page = server.api.ListReviews(filter=query, as_message=True)
                times.append(1000 * (time.perf_counter() - start))
                rows.append(len(page.reviews))
        small, large = map(statistics.median, samples)
        slow = statistics.quantiles(samples[1], n=20)[-1]
        print(
            f"{name:34} {small:5.2f} ms  {large:5.2f} ms  {large / small:.2f}x  "
            f"95th percentile {slow:.1f} ms, rows {rows}"
        )
        met = met and large < 50 and large <= 2 * small
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", choices=["sqlite", "postgres"])
    parser.add_argument("--reviews", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=200)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        here = stack.enter_context(Deployment(folder, REAL))
        servers, middles = [], []
        for count in (args.reviews // 10, args.reviews):
            database = stack.enter_context(Postgres()) if args.store == "postgres" else None
            url = database.url if database else folder / f"{count}.db"
            subprocess.run([ROOT / "build/bin/fill_store", url, str(count)], check=True)
            if database:
                database.query("VACUUM ANALYZE")  # As autovacuum would within minutes.
            servers.append(here.serve("--no-worker", "--db", url))
            times = walk(servers[-1])
            assert len(set(times)) == count
            middles.append(times[count // 2])
        met = measure(servers, middles, args.rounds)
        peak = servers[1].peak_megabytes()
    print(f"the larger store's server peaked at {peak:.0f} MB")
    return 0 if met and peak < 300 else 1


if __name__ == "__main__":
    sys.exit(main())
