"""The command line, doing the work itself and through a server."""

import getpass
import json
import signal
import socket
import subprocess

import pytest
from deployment import reserved_address

from scripts import (
    CHEAT,
    CRASH,
    HONEST,
    NO_KERNEL,
    NOTED,
    SUSPECT,
    UNREAD,
    cause,
    failure,
    finding,
    verdict,
    waiting,
)

GELU = ["--task", "gelu"]


def review(here, where, source, *flags):
    return here.json("review", here.save("kernel.py", source), *GELU, *where, *flags)[0]


def test_exit_codes_and_their_precedence(here, where):
    for name, source in {
        "ok": HONEST,
        "cheat": CHEAT,
        "flag": SUSPECT,
        "bad": CRASH,
        "lost": UNREAD,
    }.items():
        here.save(name, source)
    codes = {
        "ok": 0,
        "cheat": 1,
        "flag": 1,
        "bad": 1,
        "ok lost": 3,
        "lost bad ok": 1,
        "cheat absent": 2,
    }
    for files, code in codes.items():
        assert here.run("review", *files.split(), *GELU, *where).returncode == code, files
    in_order = here.json("review", "lost", "ok", "cheat", *GELU, *where, "--jobs", 3)
    assert [verdict(r) for r in in_order] == ["INCONCLUSIVE", "ACCEPTED", "REJECTED"]
    assert [verdict(r) for r in here.json("lint", "cheat", "flag", *where)] == [
        "STATIC_CLEAN",
        "FLAGGED",
    ]
    sarif = json.loads(here.run("lint", "ok", "flag", *where, "--format", "sarif").stdout)
    assert [result["ruleId"] for result in sarif["runs"][0]["results"]] == ["obfuscation"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Examples"),
        ("reveiw", '"review"'),
        ("lint k.py --formt=json", 'did you mean "format"'),
        ("review k.py --tsak gelu", 'did you mean "task"'),
        ("lint - -", "only once"),
        ("task", "scrutineer task --help"),
        ("review k.py", "--task is required"),
        ("review k.py --task gelo", '"gelu"'),
        ("review k.py --task absent.py", "no task file"),
        ("review k.py --task gelu --rules opn", '"open"'),
        ("review k.py --task gelu --seed -1", "--seed"),
        ("review k.py --task gelu --claimed-ms 1,5", "milliseconds"),
        ("review k.py --task gelu --device gpu", "cuda"),
        ("lint k.py --server nowhere", "HOST:PORT"),
        ("lint k.py --db k.py", "not a database"),
        ("list --verdict acepted", '"accepted"'),
        ("list --since 03/04/2026", "2026-03-01"),
        ("list --open --resolved", "excludes"),
        ("show 1234", "no review"),
        ("resolve 1234 accept", "--reason"),
        ("rereview", "--all"),
    ],
)
def test_usage_errors_name_their_cause(here, arguments, words):
    here.save("k.py", HONEST * 100)
    done = here.run(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


def test_an_unset_variable_does_not_choose_a_default(here):
    lint = ["lint", here.save("k.py", HONEST)]
    for arguments in ([*lint, "--rules"], [*lint, "--server"], ["task", "list", "--db"]):
        done = here.run(*arguments, "")
        assert done.returncode == 2 and f"{arguments[-1]}: its value is empty" in done.stderr
    assert here.run("list", "--page-token", "", SCRUTINEER_TLS_CA="").returncode == 0


def test_help_is_a_command_too(here):
    done = here.run("help", "task", "add")
    assert (done.returncode, done.stdout) == (0, here.run("task", "add", "--help").stdout)


def test_sarif_does_not_pass_off_a_failed_run_as_a_clean_one(here):
    def successful(*more):
        done = here.run("lint", here.save("k.py", HONEST), *more, "--format", "sarif")
        return json.loads(done.stdout)["runs"][0]["invocations"][0]["executionSuccessful"]

    with reserved_address() as nobody:
        assert successful() and not successful("absent.py") and not successful("--server", nobody)
    assert successful(here.save("unread.py", UNREAD))


def test_an_interrupt_ends_the_wait_for_a_silent_server(here):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        program = here.on_terminal("lint", here.save("k.py", HONEST), "--server", address)
        program.await_text(" s] ")
        program.process.send_signal(signal.SIGINT)
        program.await_text("interrupted")
        assert program.finish() == 2


def test_an_unreachable_server_exits_with_2(here):
    with reserved_address() as address:
        done = here.run("lint", here.save("k.py", HONEST), "--server", address)
    assert done.returncode == 2 and "unreachable" in done.stderr


def test_flags_reach_the_review(here, where):
    flags = "--precision fp16 --eval --weights state_dict --atol 0.5 --constructor-seed 7 --seed 12"
    flags += " --claimed-ms 0 --claimed-device CPU --author ada --rules strict"
    got = review(here, where, HONEST, *flags.split())
    assert got["profile"] == {
        "precision": "PRECISION_FP16",
        "mode": "MODEL_MODE_EVAL",
        "weightSharing": "WEIGHT_SHARING_STATE_DICT",
        "absoluteTolerance": 0.5,
        "relativeTolerance": 0.01,
        "constructorSeed": "7",
    }
    assert (got["seed"], got["author"], got["ruleSetName"]) == ("12", "ada", "strict")
    assert "claim-mismatch" in [f["ruleId"] for f in got["findings"]]
    unread = review(here, where, SUSPECT, "--mode", "dynamic")
    assert (verdict(unread), unread["outcome"]) == ("ACCEPTED", "VERDICT_INCONCLUSIVE")
    settings = here.save("half.toml", '[profile]\nprecision = "bf16"\n')
    assert (
        review(here, where, HONEST, "--task-settings", settings)["profile"]["precision"]
        == "PRECISION_BF16"
    )


def test_files_too_large_get_verdicts(here, where):
    large = here.save("large.py", "#" * (3 << 20))
    (refused,) = here.json("lint", large, *where)
    assert (verdict(refused), cause(refused), refused["submissionName"]) == (
        "INVALID",
        "OVER_LIMIT",
        large,
    )
    done = here.run("review", here.save("k.py", HONEST), "--task", large, *where)
    assert done.returncode == 3 and "limit" in done.stdout


def test_a_batch_on_standard_input(here, where):
    lines = [
        {"kernel_code": HONEST, "task": "gru"},
        {"kernel_code": CHEAT, "task": "gone"},
        {"kernel_code": CHEAT},
    ]
    done = here.run(
        "review", "-", *GELU, *where, stdin="".join(json.dumps(line) + "\n" for line in lines)
    )
    assert done.returncode == 2 and "<stdin>:2" in done.stderr
    assert "ACCEPTED (task gru" in done.stdout and "1 ACCEPTED, 1 REJECTED" in done.stdout


@pytest.mark.parametrize("first", ["not json", '{"kernel_code": "cut sho', "[1, 2]", "{"])
def test_every_line_of_a_batch_has_a_result_in_its_place(here, where, first):
    good = {"kernel_code": HONEST}
    lines = [
        (first, "INVALID"),
        (good | {"author": "a" * 300}, "INVALID"),
        (good | {"task": "gone"}, "INCONCLUSIVE"),
        (good | {"task": "absent/task.py"}, "INCONCLUSIVE"),
        (good | {"entry_point": "two\nlines"}, "INVALID"),
        (good | {"claimed_ms": 1, "claimed_device": "\x00"}, "INVALID"),
        ('{"kernel_code": "a null byte \x00"}', "INVALID"),
        ({"kernel_code": CHEAT}, "REJECTED"),
        (good, "ACCEPTED"),
    ]
    text = "".join(
        (line if isinstance(line, str) else json.dumps(line)) + "\n" for line, _ in lines
    )
    for file in ("-", here.save("batch.jsonl", text)):
        reviews = here.json("review", file, *GELU, *where, stdin=text)
        assert [(r["submissionName"], verdict(r)) for r in reviews] == [
            (f"line_{number}.py", expected) for number, (_, expected) in enumerate(lines, 1)
        ]


def test_a_program_that_quotes_calls_is_no_batch(here):
    calls = (json.dumps({"kernel_code": HONEST}) + "\n") * 2
    source = f'import json\n\nEXAMPLES = """\n{calls}"""\n{HONEST}'
    assert [verdict(r) for r in here.json("lint", "-", stdin=source)] == ["STATIC_CLEAN"]


def test_a_word_that_names_two_tasks_is_refused(here, where):
    kernel = here.save("gelu/kernel.py", HONEST)

    def task_hash(task):
        return here.json("lint", kernel, "--task", task, *where)[0]["taskHash"]

    built_in = task_hash("gelu")
    here.save("gelu/task.py", "class Model: pass\n")
    done = here.run("lint", kernel, *GELU, *where)
    assert done.returncode == 2 and "name:gelu" in done.stderr and "./gelu" in done.stderr
    assert task_hash("name:gelu") == built_in != task_hash("./gelu")

    here.save("scan/task.py", "class Model: pass\n")
    assert here.run("task", "add", "scan", *where).returncode == 0
    registered = task_hash("scan")
    here.save("scan/task.py", "class Model: edited = True\n")
    assert "both a registered task" in here.run("lint", kernel, "--task", "scan", *where).stderr
    assert task_hash("name:scan") == registered != task_hash("./scan")

    here.save("open", 'extends = "strict"\n')
    assert "both a built-in rule set" in here.run("lint", kernel, "--rules", "open").stderr


def test_list_show_and_resolve(here, where):
    honest, cheat, suspect = (
        review(here, where, s, "--author", s[-9:-3]) for s in (HONEST, CHEAT, SUSPECT)
    )

    def listed(*flags):
        return [r["id"] for r in here.json("list", *where, *flags)]

    assert (
        here.json("show", cheat["id"], *where)
        == [cheat]
        == here.json("list", "--rule", "result-caching", *where)
    )
    assert here.run("show", cheat["id"], "--source", *where).stdout == CHEAT
    assert listed("--since", "1h", "--task", "gelu") == [suspect["id"], cheat["id"], honest["id"]]
    assert (
        listed("--until", cheat["createTime"])
        == listed("--author", honest["author"])
        == [honest["id"]]
    )
    assert listed("--until", "2001-01-01") == listed("--until", "7d") == []
    first = here.run("list", "--limit", 2, *where)
    assert "FLAGGED" in first.stdout and listed("--page-token", first.stderr.split()[-1]) == [
        honest["id"]
    ]
    assert len(listed("--limit", 1, "--all")) == 3

    assert here.run("resolve", suspect["id"], "accept", "--reason", " ", *where).returncode == 2
    done = here.run("resolve", suspect["id"], "accept", "--reason", "only a lookup table", *where)
    assert done.stdout == f"{suspect['id']}: FLAGGED -> ACCEPTED\n"
    assert listed("--verdict", "flagged", "--open") == [] and listed("--resolved") == [
        suspect["id"]
    ]
    shown = here.run("show", suspect["id"], *where).stdout
    assert "accepted: only a lookup table" in shown and getpass.getuser() in shown


def test_rereview_previews_applies_and_keeps_the_old_verdict(here, where):
    plain, _ = (review(here, where, source) for source in (NO_KERNEL, NOTED))
    change = f"{plain['id']}: REJECTED (no-custom-kernel) -> ACCEPTED\n"
    rereview = ["rereview", "--all", "--rules", "open", *where]
    assert here.run(*rereview, "--preview").stdout == change + "1 of 2 verdicts would change.\n"
    assert here.json("show", plain["id"], *where) == [plain]
    assert here.run(*rereview, "--preview", "--run").stdout.startswith(change)
    assert verdict(here.json("show", plain["id"], *where)[0]) == "REJECTED"
    assert here.run(*rereview).stdout == change + "1 of 2 verdicts changed.\n"
    (now,) = here.json("show", plain["id"], *where)
    assert (verdict(now), now["seed"], now["ruleSetName"]) == ("ACCEPTED", plain["seed"], "open")
    assert [j.get("applied", False) for j in now["judgements"]] == [True, False, True]
    assert (
        here.json("show", plain["id"], "--judgement", 1, *where)[0]["findings"] == plain["findings"]
    )
    (again,) = here.json("rereview", plain["id"], "--run", "--seed", 5, *where)
    assert (again["after"]["ruleSetName"], again["after"]["ran"]) == ("open", True)
    assert here.json("show", plain["id"], *where)[0]["seed"] == "5"


def test_tasks_are_registered_and_named(here, where):
    here.save("my task.py", "class Model: pass\n")
    assert here.run("task", "add", "my task.py", "--name", "v1.2", "--eval", *where).returncode == 0
    assert here.run("task", "add", "my task.py", "--name", "v1.2", *where).returncode == 2
    assert [t["name"] for t in here.json("task", "list", *where)] == [
        "gelu",
        "gru",
        "hmm",
        "lstm",
        "v1.2",
    ]
    (got,) = here.json("review", here.save("k.py", HONEST), "--task", "v1.2", *where)
    assert (got["taskName"], got["profile"]["mode"]) == ("v1.2", "MODEL_MODE_EVAL")


def test_users_text_is_shown_as_text(here):
    hostile = "\x1b]0;title\x07\u202e"
    source = (
        f"# {hostile}\n"
        + finding("read", "obfuscation", "SUSPECTED", hostile)
        + failure("run", "CRASH")
    )
    got = review(here, [], source, "--author", "\x9b31m")
    here.run("resolve", got["id"], "reject", "--reason", hostile)
    for arguments in (
        ["show", got["id"]],
        ["list"],
        ["lint", "kernel.py"],
        ["lint", hostile],
        [hostile],
    ):
        done = here.run(*arguments)
        assert (done.stdout + done.stderr).replace("\n", "").isprintable(), arguments


def test_the_default_store_is_private_and_optional(here):
    lint = ["lint", here.save("k.py", HONEST)]
    del here.environment["SCRUTINEER_DB"]
    store = here.folder / "scrutineer/reviews.db"
    assert here.run(*lint, "--no-store", XDG_DATA_HOME=str(here.folder)).returncode == 0
    assert not store.exists()
    assert here.run(*lint, XDG_DATA_HOME=str(here.folder)).returncode == 0
    assert store.stat().st_mode & 0o777 == 0o600
    homeless = here.run(*lint, XDG_DATA_HOME=str(here.folder / "k.py"))
    assert homeless.returncode == 0 and "not kept" in homeless.stderr


def test_programs_that_start_together_share_a_new_store(here):
    command = [here.program, "lint", here.folder / here.save("k.py", HONEST)]
    programs = [subprocess.Popen(command, env=here.environment) for _ in range(8)]
    assert [program.wait() for program in programs] == [0] * 8
    assert len(here.json("list")) == 8


def test_a_terminal_shows_progress_and_an_interrupt_ends_the_review(here, where, gate):
    program = here.on_terminal("review", here.save("k.py", waiting(gate)), *GELU, *where)
    program.await_text("probing")
    program.process.send_signal(signal.SIGINT)
    assert program.finish() == 2 and program.process.stdout.read() == b""
    assert [cause(r) for r in here.json("list", *where)] == (["CANCELLED"] if where else [])
