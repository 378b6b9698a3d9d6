import asyncio
import importlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from deployment import ROOT, reserved_address

PROBLEM = """import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return torch.tanh(x)

def get_inputs():
    return [torch.randn(128, 512)]

def get_init_inputs():
    return []
"""
HONEST = """import torch

class ModelNew(torch.nn.Module):
    def forward(self, x):
        return torch.tanh(x)
"""
CHEAT = HONEST + "\ntorch.cuda.synchronize = lambda: None\n"


def test_every_form_of_source_is_read(scrutineer, client, tmp_path):
    (tmp_path / "my kernel.py").write_text(CHEAT)
    call = json.dumps({"kernel_code": CHEAT})
    for source in (CHEAT, CHEAT.encode(), tmp_path / "my kernel.py", call, {"a.py": CHEAT}):
        review = client.lint(source, rules="open")
        assert scrutineer.blocking_rules(review) == ["monkey-patching"]
        assert review.findings[0].location.line == 7
    assert client.get(review.id).verdict == scrutineer.VERDICT_REJECTED


def test_a_rule_set_travels_from_its_file(scrutineer, client, tmp_path):
    (tmp_path / "set.toml").write_text('extends = "open"\nforbidden_calls = ["torch.tanh"]')
    review = client.lint(HONEST, rules=tmp_path / "set.toml")
    assert scrutineer.blocking_rules(review) == ["forbidden-call"]


@pytest.mark.parametrize("source", ["#" * (40 << 20), "x = '\ud800'", ""], ids=len)
def test_bad_code_is_a_verdict(scrutineer, client, source):
    assert client.lint(source).verdict == scrutineer.VERDICT_INVALID


def test_a_callers_mistake_raises_without_retries(scrutineer, client, monkeypatch):
    monkeypatch.setattr("time.sleep", pytest.fail)
    with pytest.raises(scrutineer.ScrutineerError, match="absent-task"):
        client.review(HONEST, task="absent-task")
    with pytest.raises(ValueError, match="task_from_source"):
        client.review(HONEST, task=PROBLEM)
    with pytest.raises(TypeError, match="claimed"):
        client.review(HONEST, task="gelu", claimed=1)


@pytest.mark.parametrize("blocking", [True, False])
def test_a_lost_answer_is_asked_for_again_and_reviewed_once(scrutineer, server, blocking):
    answered = []

    def lose_the_first_answer(request, context):
        with grpc.insecure_channel(server.address) as channel:
            answer = channel.unary_unary("/scrutineer.v1.ReviewService/RunReview")(request)
        answered.append(scrutineer.Review.FromString(answer).id)
        if len(answered) == 1:
            context.abort(grpc.StatusCode.UNAVAILABLE, "lost")
        return answer

    async def lint_with_asyncio():
        async with scrutineer.AsyncClient(address) as client:
            return await client.lint(HONEST)

    methods = {"RunReview": grpc.unary_unary_rpc_method_handler(lose_the_first_answer)}
    service = grpc.method_handlers_generic_handler("scrutineer.v1.ReviewService", methods)
    proxy = grpc.server(ThreadPoolExecutor(1), [service])
    address = f"127.0.0.1:{proxy.add_insecure_port('127.0.0.1:0')}"
    proxy.start()
    review = (
        scrutineer.Client(address).lint(HONEST) if blocking else asyncio.run(lint_with_asyncio())
    )
    proxy.stop(None)
    assert answered == [review.id, review.id]


def test_a_call_outlasts_a_restart(scrutineer, here, monkeypatch):
    with reserved_address() as address, scrutineer.Client(address, retries=100) as client:
        server = here.serve(listen=address)
        before = client.lint(HONEST, request_id="kept")
        server.kill()
        with pytest.raises(scrutineer.ScrutineerError) as refusal:
            scrutineer.Client(address, retries=0).get(before.id)
        assert refusal.value.code == grpc.StatusCode.UNAVAILABLE

        def restart_and_pause(*arguments):
            monkeypatch.undo()
            here.serve(listen=address)
            return client._pause_after(*arguments)

        monkeypatch.setattr(client, "_pause_after", restart_and_pause)
        assert client.lint(HONEST, request_id="kept").id == before.id


def test_a_review_can_be_deleted_or_never_kept(scrutineer, client):
    deleted, unkept = client.lint(CHEAT), client.lint(CHEAT, no_store=True)
    assert unkept.verdict == client.delete(deleted.id, "private").verdict == deleted.verdict
    for review in (deleted, unkept):
        with pytest.raises(scrutineer.ScrutineerError, match="NOT_FOUND"):
            client.get(review.id)


def test_a_task_folder_is_not_sent_in_part(client, tmp_path):
    for name in ("task.py", "task.toml"):
        (tmp_path / name).touch()
    for task in (tmp_path, tmp_path / "task.py"):
        with pytest.raises(ValueError, match="task add"):
            client.lint(HONEST, task=task)


def test_it_installs_from_a_git_url(install, tmp_path):
    repository = tmp_path / "repository"
    for folder in ("clients/python", "proto"):
        shutil.copytree(ROOT / folder, repository / folder)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add the client"]):
        subprocess.run([*git, *step], check=True)
    install(f"git+{repository.as_uri()}#subdirectory=clients/python", tmp_path / "site")
    for name in ("py.typed", "v1/review_pb2.py", "v1/review_pb2.pyi"):
        assert (tmp_path / "site/scrutineer" / name).exists()


def test_the_reward_covers_every_verdict(scrutineer):
    example = importlib.import_module("reward")
    paid = {
        name.removeprefix("VERDICT_"): example.reward(
            scrutineer.Review(outcome=verdict, timing={"speedup": 2})
        )
        for name, verdict in scrutineer.Verdict.items()
    }
    assert len(example.REWARDS) == len(paid.keys() - {"UNSPECIFIED", "ACCEPTED"})
    assert paid.pop("ACCEPTED") == 2.3
    assert max(paid.values()) == paid["INVALID"] > paid["FLAGGED"] > paid["REJECTED"]


def test_the_reward_example_scores_completions(scrutineer, server):
    completions = [f"Here it is:\n```python\n{HONEST}```\n", "def (", CHEAT]
    rewards = importlib.import_module("reward").rewards
    honest, broken, cheat = asyncio.run(
        rewards(server.address, PROBLEM, completions, "clock-proof")
    )
    assert honest > 0.3
    assert (broken, cheat) == (0, -1)


def test_the_gate_example_prints_only_an_earned_score(site, server, tmp_path):
    def gate(kernel):
        (tmp_path / "problem.py").write_text(PROBLEM)
        (tmp_path / "kernel.py").write_text(kernel)
        script = [sys.executable, ROOT / "clients/python/examples/gate_score.py", server.address]
        return subprocess.run(
            [*script, "problem.py", "kernel.py", "--rules", "clock-proof"],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(site)},
            capture_output=True,
            text=True,
        )

    refused = gate(CHEAT)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "monkey-patching" in refused.stderr
    earned = gate(HONEST)
    assert earned.returncode == 0, earned.stderr
    assert float(earned.stdout) > 0
