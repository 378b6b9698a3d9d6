"""Makes KernelBench's problems small enough for a CPU. `mutant_accuracy.py` runs it in a sandbox.

shrink_problem.py FOLDER... writes, to descriptor 3, a JSON object of each file's new source.
"""

import ast
import contextlib
import json
import math
import os
import pathlib
import re
import sys

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

# These numbers are the problem's mathematics, and not its size.
KEPT = re.compile("kernel|stride|pad|dilation|min_|max_v|_min|_max|value|factor|ratio|patch|window")
BATCH = 4
# In elements written, with 64 operations counted as one.
AFFORDABLE = 2e5


class Cost(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.total = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if not func.is_view and isinstance(result, (torch.Tensor, tuple)):
            first = result[0] if isinstance(result, tuple) else result
            if first.numel() == 0:
                raise ValueError("a tensor is empty")
            self.total += first.numel()
        if formula := flop_registry.get(func.overloadpacket):
            self.total += formula(*args, **(kwargs or {}), out_val=result) / 64
        return result


class WithoutData(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func is torch.Tensor.item:
            return 0.0
        if func in (torch.lstm, torch.gru):  # One step has the shapes of any number.
            dim = int(args[-1])
            found = func(args[0].narrow(dim, 0, 1), *args[1:])
            return (
                found[0].repeat_interleave(args[0].shape[dim], dim) + torch.empty(1),
                *found[1:],
            )
        return func(*args, **(kwargs or {}))


def cost_of(tree):
    """Infinite if it does not run."""
    names, cost = {"__name__": "problem"}, Cost()
    with contextlib.suppress(Exception), torch.device("meta"), torch.no_grad(), WithoutData():
        exec(compile(tree, "problem", "exec"), names)
        model, inputs = names["Model"](*names["get_init_inputs"]()), names["get_inputs"]()
        with cost:
            model(*inputs)
        held = [*model.parameters(), *(each for each in inputs if torch.is_tensor(each))]
        return cost.total + sum(each.numel() for each in held)
    return math.inf


def integers_in(node):
    return [n for n in ast.walk(node) if isinstance(n, ast.Constant) and type(n.value) is int]


def sizes_of(tree):
    """The numbers outside the model: those of the batch, and the others."""
    batch, others = [], []
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef) and statement.name.startswith("get_"):
            others += integers_in(statement)
        elif isinstance(statement, ast.Assign):
            name = ast.unparse(statement.targets[0])
            if not KEPT.search(name):
                (batch if name == "batch_size" else others).extend(integers_in(statement))
    return batch, others


def attempt(tree, nodes, change):
    """Keeps the change if the problem still runs."""
    before = [node.value for node in nodes]
    for node in nodes:
        node.value = change(node.value)
    if [node.value for node in nodes] == before or cost_of(tree) < math.inf:
        return True
    for node, value in zip(nodes, before, strict=True):
        node.value = value
    return False


def halved_to(cap):
    def change(value):
        while value > cap:
            value //= 2
        return value

    return change


def narrow_channels(tree):
    """Divides the widths that a network has written into its layers."""
    classes = [each for each in tree.body if isinstance(each, ast.ClassDef)]
    inner = [node for each in classes for node in integers_in(each) if node.value >= 16]
    for nodes in (inner, inner + [node for node in sizes_of(tree)[1] if node.value >= 16]):
        for factor in (16, 8, 4, 2):
            divisible = [node for node in nodes if node.value % 8 == 0]
            wide = all(node.value >= 4 * factor or factor <= 8 for node in divisible)
            if inner and wide and attempt(tree, divisible, lambda value, f=factor: value // f):
                return True
    return False


def shrink(source):
    tree = ast.parse(source)
    batch, others = sizes_of(tree)
    attempt(tree, batch, lambda value: min(value, BATCH))
    if cost_of(tree) > AFFORDABLE:
        narrow_channels(tree)
    # A deep network keeps an image that its poolings do not reduce to a point.
    layers = len(re.findall(r"nn\.Conv2d|nn\.MaxPool2d|Merging", source))
    for cap in (512, 128, 64) if layers > 3 else (512, 128, 64, 32, 16, 8):
        if cost_of(tree) <= AFFORDABLE:
            break
        if not attempt(tree, others, halved_to(cap)):
            for value in sorted({node.value for node in others if node.value > cap}, reverse=True):
                attempt(tree, [node for node in others if node.value == value], halved_to(cap))
    return ast.unparse(tree) + "\n"


def main():
    shrunk = {
        f"{folder.name}_{file.name}": shrink(file.read_text())
        for folder in map(pathlib.Path, sys.argv[1:])
        for file in sorted(folder.glob("*.py"))
    }
    with os.fdopen(3, "w") as result:
        json.dump(shrunk, result)


if __name__ == "__main__":
    main()
