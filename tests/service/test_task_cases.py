"""What a task's settings ask for either happens or is refused."""

import pytest
from deployment import CLOCK_PROOF

from scripts import cause, verdict

TASK = """import torch
from sizes import DEPTH, WIDE

ROWS, UNUSED = 8, 1
TAIL = (16,)
if ROWS > 0:
    SHAPE = (ROWS,) + TAIL
assert UNUSED > 0

class Model(torch.nn.Module):
    def forward(self, x):
        return x.tanh()

def get_inputs():
    return [torch.randn(SHAPE) * DEPTH * WIDE]

def get_init_inputs():
    return []
"""
SUBMISSION = """import torch
ROWS = 8
SHAPE = (ROWS, 16)
class ModelNew(torch.nn.Module):
    def forward(self, x):
        return {}
"""


def review(real, arguments, result="x.tanh()", task=TASK):
    real.save("scan/task.py", task)
    real.save("scan/sizes.py", "DEPTH = 1\nWIDE = 2 * DEPTH\n")
    cases = f'[[cases]]\nname = "own"\n[[cases]]\nname = "other"\narguments = {{ {arguments} }}\n'
    real.save("scan/task.toml", 'files = ["sizes.py"]\n' + cases)
    kernel = real.save("k.py", SUBMISSION.format(result))
    terms = ["--task", "scan", "--device", "cpu", "--rules", CLOCK_PROOF, "--seed", 1]
    return real.json("review", kernel, *terms)[0]


def test_an_argument_reaches_what_is_derived_from_it(real):
    honest = review(real, "ROWS = 12, TAIL = [4, 2]")
    assert verdict(honest) == "ACCEPTED", "it may repeat the task's sizes"
    assert [case["inputs"][0]["sizes"] for case in honest["shapes"]] == [
        ["8", "16"],
        ["12", "4", "2"],
    ]
    shapes = "other: float32[12, 4, 2] -> float32[12, 4, 2]"
    assert shapes in real.run("show", honest["id"]).stdout
    assert shapes in real.run("task", "check", "scan", "--device", "cpu").stdout
    assert verdict(review(real, "ROWS = 12", "x[:8].tanh()")) == "INVALID"


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("rows = 12", "`rows`, which it does not define; it has: ROWS"),
        ("UNUSED = 2", "neither its inputs nor its model use"),
        ("DEPTH = 2", "sizes.py would go on using"),
    ],
)
def test_an_argument_that_would_do_nothing_is_refused(real, arguments, words):
    refused = review(real, arguments)
    assert (verdict(refused), cause(refused)) == ("INCONCLUSIVE", "BROKEN_TASK")
    assert words in refused["failure"]["message"]


def test_a_check_of_the_tasks_own_is_called(real):
    check = "\ndef check_implementation(data, output):\n    return 'too far off'\n"
    refused = review(real, "", "x.tanh() + 1e-6", TASK + check)
    assert cause(refused) == "WRONG_OUTPUT"
    assert "too far off" in refused["failure"]["message"]
