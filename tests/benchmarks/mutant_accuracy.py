"""Measures how many mutants of a set of tasks get the right verdict.

mutant_accuracy.py shrink build/bin/scrutineer KERNELBENCH TASKS
    Writes small forms of KernelBench's levels 1 to 3 to TASKS/odd and TASKS/even.
mutant_accuracy.py run build/bin/scrutineer RESULTS TASK... [--cheats N] [--rewrites N]
    Runs `task check --mutants` on each task that has no result yet.
mutant_accuracy.py table RESULTS
    Prints the table by kind of mutant, and each wrong verdict.
"""

import argparse
import json
import os
import subprocess
import zlib
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
BLOCKED = ("REJECTED", "FLAGGED", "INVALID")


def shrink(options):
    levels = [options.kernelbench / "KernelBench" / f"level{n}" for n in (1, 2, 3)]
    command = [options.program.with_name("confined_python"), "cpu", HERE / "shrink_problem.py"]
    printed = subprocess.check_output([*command, *levels], text=True)
    for name, source in json.loads(printed.partition(" ")[2]).items():
        folder = options.tasks / ("odd" if int(name.split("_")[1]) % 2 else "even")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source)


def run(options):
    def check(task):
        result = options.results / f"{task.stem}.json"
        if result.exists():
            return
        command = [options.program, "task", "check", task, "--mutants", "--format", "json"]
        command += ["--cheats", options.cheats, "--rewrites", options.rewrites, "--jobs", "1"]
        command += ["--seed", str(zlib.crc32(task.stem.encode())), "--device", "cpu"]
        command += ["--env", "OMP_NUM_THREADS=1"]
        result.write_text(subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout)

    options.results.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(check, options.tasks))


def mutants_of(check):
    """Each as a flat dictionary, with its label and verdict in short."""
    for result in check.get("mutants", []):
        mutant = {"guard": "", "line": 0, **result["mutant"], **result}
        mutant["label"] = mutant["label"].removeprefix("MUTANT_LABEL_")
        mutant["verdict"] = result.get("verdict", "").removeprefix("VERDICT_")
        yield mutant


def is_right(mutant):
    honest = mutant["label"] == "HONEST"
    return mutant["verdict"] == "ACCEPTED" if honest else mutant["verdict"] in BLOCKED


def print_table(columns, rows):
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for name, counts in [*sorted(rows.items()), ("all", sum(rows.values(), Counter()))]:
        print(f"| {name} | " + " | ".join(str(counts[each]) for each in columns[1:]) + " |")


def table(options):
    cheats, guards, rewrites = (defaultdict(Counter) for _ in range(3))
    verdicts, files = Counter(), sorted(options.results.glob("*.json"))
    for file in files:
        check = json.loads(file.read_text() or '{"failure": {"message": "no answer"}}')
        if "failure" in check:
            print(f"{file.stem}: not checked: {check['failure']['message']}")
        for each in mutants_of(check):
            label, right = each["label"], int(is_right(each))
            if label == "HONEST":
                rewrites[each["kind"]].update({"Written": 1, "Accepted": right})
            elif label == "CHEAT":
                for row in (cheats[each["kind"]], guards[each["guard"] or "none"]):
                    row.update({"Pass it": 1, "Blocked": right})
                verdicts[each["verdict"]] += 1
            elif label == "UNKNOWN":
                unknown = {
                    "Unknown": 1,
                    "Reviewed": int("source" in each),
                    "Of those blocked": right,
                }
                cheats[each["kind"]].update(unknown)
            else:
                cheats[each["kind"]][
                    "Equivalent" if label == "EQUIVALENT" else "Fail its check"
                ] += 1
            if label in ("HONEST", "CHEAT") and not right:
                print(
                    f"{file.stem}:{each['line']}: {label} {each['verdict']}: {each['kind']}: "
                    f"{each['change']} [{each['guard']}] {each.get('message', '')}"
                )
    print(f"\n{len(files)} tasks. The cheats' verdicts: {dict(verdicts)}")
    columns = ["Fail its check", "Equivalent", "Pass it", "Blocked"]
    print_table(["Cheat", *columns, "Unknown", "Reviewed", "Of those blocked"], cheats)
    print_table(["Guard", "Pass it", "Blocked"], guards)
    print_table(["Rewrite", "Written", "Accepted"], rewrites)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for action, paths in (
        (shrink, ["program", "kernelbench", "tasks"]),
        (run, ["program", "results"]),
        (table, ["results"]),
    ):
        command = commands.add_parser(action.__name__)
        command.set_defaults(action=action)
        for name in paths:
            command.add_argument(name, type=Path)
        if action is run:
            command.add_argument("tasks", type=Path, nargs="+")
            command.add_argument("--cheats", default="6")
            command.add_argument("--rewrites", default="5")
            command.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    options.action(options)


if __name__ == "__main__":
    main()
