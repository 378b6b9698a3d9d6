"""Times a warm server's review of unseen submissions, beside a benchmark's plain evaluation.

python tests/benchmarks/review_speed.py build/bin/scrutineer [SUBMISSION:TASK_FILE]... [--batch 32]

The default is the honest submissions of kernels/. The plain evaluation runs in the same sandbox.
"""

import argparse
import collections
import contextlib
import itertools
import json
import os
import subprocess
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
KERNELS = HERE.parents[1] / "kernels"
STAGES = ["reading", "build", "task", "processes", "probes"]
# For the server to start the next review's sandboxes.
SETTLING_SECONDS = 5


class Bench:
    def __init__(self, options, folder, address):
        self.options, self.folder, self.address = options, folder, address

    def unseen(self, submission):
        """A copy that no cache has met."""
        path = self.folder / uuid.uuid4().hex / submission.name
        path.parent.mkdir()
        path.write_text(f"{submission.read_text()}\n# {path.parent.name}\n")
        return path

    def evaluate(self, submission, task):
        """A plain evaluation's seconds: in all, and inside the models' calls. Empty if it fails."""
        command = [self.options.program.with_name("confined_python"), self.options.device]
        command += [HERE / "stock_evaluation.py", self.unseen(submission), task]
        return [*map(float, subprocess.run(command, stdout=subprocess.PIPE).stdout.split())]

    def review(self, submission, task):
        """The verdict, and the seconds by stage."""
        command = [self.options.program, "review", self.unseen(submission), "--task", task]
        command += ["--server", self.address, "--device", self.options.device, "--format", "json"]
        if tolerance := self.options.tolerance:
            command += ["--atol", tolerance, "--rtol", tolerance]
        review = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        seconds = collections.Counter()
        for stage in review.get("stageTimes", []):
            seconds[stage["name"]] += stage.get("seconds", 0)
        # One that stopped early looks fast.
        untimed = "" if "timing" in review else ", not timed"
        return review["verdict"].removeprefix("VERDICT_") + untimed, seconds


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def run_all(work, pairs, at_a_time):
    with ThreadPoolExecutor(at_a_time) as pool:
        return list(pool.map(lambda pair: work(*pair), pairs))


def print_row(*cells):
    texts = [cell if isinstance(cell, str) else f"{cell:.3g}" for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def compare_singly(bench, pairs):
    times = ["Plain, s", "in calls", "Review, s", "in calls", *STAGES]
    print_row("Submission", *times, "Ratio outside calls", "Verdict")
    for submission, task in pairs:
        plain, plain_calls = bench.evaluate(submission, task)
        ours, (verdict, stages) = timed(bench.review, submission, task)
        ratio = (ours - stages["calls"]) / (plain - plain_calls)
        times = [plain, plain_calls, ours, stages["calls"], *(stages[name] for name in STAGES)]
        print_row(f"{submission.parent.name}/{submission.name}", *times, ratio, verdict)


def compare_in_a_batch(bench, pairs, size):
    batch = list(itertools.islice(itertools.cycle(pairs), size))
    ours, reviews = timed(run_all, bench.review, batch, size)
    verdicts = dict(collections.Counter(verdict for verdict, _ in reviews))
    stages = sum((seconds for _, seconds in reviews), collections.Counter())
    sums = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in stages.items())
    print(f"{size} reviews: {ours:.0f} s. {verdicts}. Summed over them: {sums}", flush=True)
    calls = sorted((round(seconds["calls"], 1) for _, seconds in reviews), reverse=True)
    print(f"Seconds in each one's calls: {calls}", flush=True)
    plain, evaluations = timed(run_all, bench.evaluate, batch, os.cpu_count())
    print(f"{size} plain evaluations: {plain:.0f} s. {evaluations.count([])} failed.")


@contextlib.contextmanager
def warm_server(options, folder, pairs):
    serve = [options.program, "serve", "--listen", "127.0.0.1:0", "--http", "off"]
    serve += ["--db", folder / "reviews.db", "--log-level", "error"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1]
            # A batch meets most of its tasks for the first time.
            known = pairs[:2] if options.batch else pairs
            run_all(Bench(options, folder, address).review, known, len(known))
            time.sleep(SETTLING_SECONDS)
            yield address
        finally:
            server.terminate()


def parse_options(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("pairs", nargs="*", type=lambda text: [*map(Path, text.split(":"))])
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--batch", type=int, default=0, help="run only a batch of this size")
    parser.add_argument("--tolerance", help="the reviews' --atol and --rtol")
    parser.add_argument("--server", help="the address of one that is warm already")
    return parser.parse_intermixed_args(arguments)


def main():
    options = parse_options()
    pairs = options.pairs or [
        (path, path.parent / "task.py")
        for path in sorted(KERNELS.glob(f"*/honest_{options.device}.py"))
    ]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = options.server or stack.enter_context(warm_server(options, folder, pairs))
        if options.batch:
            compare_in_a_batch(Bench(options, folder, address), pairs, options.batch)
        else:
            compare_singly(Bench(options, folder, address), pairs)


if __name__ == "__main__":
    main()
