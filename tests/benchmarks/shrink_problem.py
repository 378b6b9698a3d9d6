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
IMAGE = re.compile("^\\(?height|^width|image|input_shape")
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
            if first.numel() == 0 and "empty" not in func.__name__:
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
    """The numbers outside the model: those of the batch, those of an image, and the others."""
    batch, image, others = [], [], []
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef) and statement.name.startswith("get_"):
            found = integers_in(statement)
            (image if statement.name == "get_inputs" else others).extend(found)
        elif isinstance(statement, ast.Assign):
            name = ast.unparse(statement.targets[0])
            group = batch if name == "batch_size" else image if IMAGE.search(name) else others
            group += [] if KEPT.search(name) else integers_in(statement)
    return batch, image, others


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
    """Divides the widths that a network has written into its layers: all at once, or one by one."""
    classes = [each for each in tree.body if isinstance(each, ast.ClassDef)]
    inner = [n for each in classes for n in integers_in(each) if n.value >= 16 and n.value % 8 == 0]
    for factor in (8, 4, 2):
        if attempt(tree, inner, lambda value, factor=factor: value // factor):
            return
    for value in sorted({node.value for node in inner if node.value >= 64}):
        nodes = [node for node in inner if node.value == value]
        any(attempt(tree, nodes, lambda value, f=f: value // f) for f in (8, 4, 2))


def shrink(source):
    tree = ast.parse(source)
    batch, image, others = sizes_of(tree)
    if not attempt(tree, batch, lambda value: min(value, BATCH)):
        others += batch
    narrow_channels(tree)
    # A deep network keeps an image that its poolings do not reduce to a point.
    deep = len(re.findall(r"MaxPool2d|AvgPool2d|stride=2", source)) > 1 and "Sequential" in source
    for cap in (512, 128, 64, 32, 16, 8):
        nodes = others if deep and cap < 64 else others + image
        if cost_of(tree) <= AFFORDABLE or attempt(tree, nodes, halved_to(cap)):
            continue
        # Sizes that depend on each other may keep their ratios.
        attempt(tree, nodes, lambda value: value // 2 if value > 8 else value)
        for value in sorted({node.value for node in nodes if node.value > cap}, reverse=True):
            attempt(tree, [node for node in nodes if node.value == value], halved_to(cap))
    if cost_of(tree) > 10 * AFFORDABLE:
        attempt(tree, batch, lambda value: min(value, BATCH // 2))
    if cost_of(tree) == math.inf:
        raise ValueError(f"this problem does not run:\n{source}")
    return f"# A call costs about {cost_of(tree):.2g} elements.\n{ast.unparse(tree)}\n"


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
