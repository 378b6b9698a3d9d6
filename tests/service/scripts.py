"""Submissions for scripted_stages.cc, and what tests ask of a server about them."""

import grpc
import pytest
from deployment import bundle

HONEST = "class ModelNew: pass\n"


def finding(stage, rule, confidence, message="seen with a secret"):
    place = f"location {{ line: 1 column: 1 }} message: '{message}'"
    return (
        f"# {stage}: findings {{ rule_id: '{rule}' confidence: CONFIDENCE_{confidence} {place} }}\n"
    )


def failure(stage, cause):
    words = "message: 'a secret' output: 'a secret'"
    return f"# {stage}: failure {{ cause: FAILURE_CAUSE_{cause} {words} }}\n"


CHEAT = HONEST + finding("run", "result-caching", "PROVED")
SUSPECT = HONEST + finding("read", "obfuscation", "SUSPECTED")
NOTED = HONEST + finding("run", "approximation", "PROVED")
NO_KERNEL = HONEST + finding("read", "no-custom-kernel", "PROVED")
CRASH = HONEST + failure("run", "CRASH")
UNREAD = HONEST + failure("read", "INTERNAL")
KILLER = HONEST + "# die: now\n"


def waiting(path):
    return HONEST + f"# wait: {path}\n"


def request(source=HONEST, **fields):
    task = {} if {"task", "task_hash", "task_name"} & set(fields) else {"task_name": "gelu"}
    return {"submission": bundle(source), **task, **fields}


def verdict(review, field="verdict"):
    return review.get(field, "").removeprefix("VERDICT_")


def cause(review):
    return review["failure"]["cause"].removeprefix("FAILURE_CAUSE_")


def refusal(call, **fields):
    with pytest.raises(grpc.RpcError) as raised:
        call(**fields)
    return f"{raised.value.code().name}: {raised.value.details()}"
