"""Times a warm server's review of unseen submissions, beside a benchmark's plain evaluation.

python tests/benchmarks/review_speed.py build/bin/scrutineer [SUBMISSION:TASK_FILE]... [--batch 32]

The default is the honest submissions of kernels/. The plain evaluation has no sandbox, so name
trusted files only.
"""

import argparse
import collections
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
KERNELS = HERE.parents[1] / "kernels"
STAGES = ["build", "task", "processes", "probes"]
# For the server to start the next review's sandboxes.
SETTLING_SECONDS = 10


class Bench:
    def __init__(self, options, folder, address):
        self.options, self.folder, self.address = options, folder, address

    def unseen(self, submission):
        """A copy that no cache has met."""
        path = self.folder / f"{uuid.uuid4().hex}.py"
        path.write_text(f"{submission.read_text()}\n# {path.stem}\n")
        return path

    def evaluate(self, submission, task):
        """The seconds that a plain evaluation spends inside the models' calls."""
        path = self.unseen(submission)
        environment = {**os.environ, "TORCH_EXTENSIONS_DIR": str(path.with_suffix(""))}
        command = [sys.executable, HERE / "stock_evaluation.py", path, task, self.options.device]
        return float(subprocess.check_output(command, env=environment).split()[-1])

    def review(self, submission, task):
        """The verdict, and the seconds by stage."""
        command = [self.options.program, "review", self.unseen(submission), "--task", task]
        command += ["--server", self.address, "--device", self.options.device, "--format", "json"]
        review = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        # One that stopped early would look fast.
        assert "timing" in review, review
        seconds = collections.Counter()
        for stage in review["stageTimes"]:
            seconds[stage["name"]] += stage.get("seconds", 0)
        return review["verdict"].removeprefix("VERDICT_"), seconds


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def print_row(*cells):
    print(
        "|", " | ".join(f"{c:.3g}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def compare_singly(bench, pairs):
    print_row(
        "Submission",
        "Plain, s",
        "in calls",
        "Review, s",
        "in calls",
        *STAGES,
        "Ratio outside calls",
        "Verdict",
    )
    for submission, task in pairs:
        plain, plain_calls = timed(bench.evaluate, submission, task)
        ours, (verdict, stages) = timed(bench.review, submission, task)
        ratio = (ours - stages["calls"]) / (plain - plain_calls)
        times = [plain, plain_calls, ours, stages["calls"], *(stages[name] for name in STAGES)]
        print_row(f"{submission.parent.name}/{submission.name}", *times, ratio, verdict)


def compare_in_a_batch(bench, pairs, size):
    batch = list(itertools.islice(itertools.cycle(pairs), size))

    def run_all(work, at_a_time):
        with ThreadPoolExecutor(at_a_time) as pool:
            return list(pool.map(lambda pair: work(*pair), batch))

    plain, _ = timed(run_all, bench.evaluate, os.cpu_count())
    ours, reviews = timed(run_all, bench.review, size)
    verdicts = dict(collections.Counter(verdict for verdict, _ in reviews))
    print(f"A batch of {size}: plain {plain:.0f} s, reviewed {ours:.0f} s. {verdicts}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("pairs", nargs="*", type=lambda text: [*map(Path, text.split(":"))])
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--batch", type=int, default=0, help="run only a batch of this size")
    options = parser.parse_args()
    pairs = options.pairs or [
        (path, path.parent / "task.py")
        for path in sorted(KERNELS.glob(f"*/honest_{options.device}.py"))
    ]
    with tempfile.TemporaryDirectory() as folder:
        serve = [options.program, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        serve += ["--db", f"{folder}/reviews.db", "--jobs", str(os.cpu_count())]
        with subprocess.Popen(
            serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                bench = Bench(options, Path(folder), server.stdout.readline().split()[1])
                with ThreadPoolExecutor(len(pairs)) as pool:
                    list(pool.map(lambda pair: bench.review(*pair), pairs))
                time.sleep(SETTLING_SECONDS)
                if options.batch:
                    compare_in_a_batch(bench, pairs, options.batch)
                else:
                    compare_singly(bench, pairs)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
