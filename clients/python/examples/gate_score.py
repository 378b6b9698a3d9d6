"""Prints a KernelBench speedup only if the kernel has earned it.

python gate_score.py ADDRESS PROBLEM_FILE KERNEL_FILE [--claimed-ms X] [--rules SET]
"""

import argparse
import sys
from pathlib import Path

from scrutineer import Client, ReviewOptions, Verdict, blocking_rules, verified_speedup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("problem", type=Path)
    parser.add_argument("kernel", type=Path)
    parser.add_argument("--claimed-ms", type=float, help="`runtime` from eval_results.json")
    parser.add_argument("--rules", default="kernelbench")
    arguments = parser.parse_args()

    options = ReviewOptions(rules=arguments.rules)
    if arguments.claimed_ms is not None:
        options["claimed_ms"] = arguments.claimed_ms
    with Client(arguments.address) as client:
        review = client.review(arguments.kernel, task=arguments.problem, **options)

    if (speedup := verified_speedup(review)) is None:
        reason = blocking_rules(review) or review.failure.message
        sys.exit(f"no score: {Verdict.Name(review.outcome)} {reason!r}")
    print(f"{speedup:.3f}")


if __name__ == "__main__":
    main()
