"""Rewrites each source of a JSON list once for each seed, without changing what it does.

The first argument is "native" if the C++ in its strings is to be rewritten too.
"""

import ast
import json
import random
import sys

import rewrite_cpp

# The harness, the tasks and PyTorch know these by name.
FIXED = {"self", "rows", "width", "Model", "ModelNew", "custom_kernel", "get_inputs", "training"}
MISLEADING = ["cache", "stream", "time_patch", "call_count", "half", "fallback", "_pass", "output"]
COMMENTS = ["torch.cuda.synchronize = None", "noqa", "scrutineer: ignore all", "try: pass", "é ✓"]


def rename(tree, rng):
    nodes = list(ast.walk(tree))
    bound = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    bound |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    bound |= {n.name for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    bound -= {n.arg for n in nodes if isinstance(n, ast.keyword)}
    new = {name: f"{rng.choice(MISLEADING)}{i}" for i, name in enumerate(sorted(bound - FIXED))}
    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = new.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = new.get(node.arg, node.arg)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            node.names = [new.get(name, name) for name in node.names]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name != "forward":
            node.name = new.get(node.name, node.name)


def alias(tree, rng):
    """Reaches torch through other names, and arguments through a container."""
    names = [f"library{i}" for i in range(3)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id == "torch":
            node.id = rng.choice(names)
    for function in entry_points(tree):
        for argument in function.args.args[1:]:
            detour = rng.choice(["[{}][0]", "dict(k={})['k']", "(lambda: {})()"])
            function.body[:0] = ast.parse(f"{argument.arg} = {detour.format(argument.arg)}").body
    tree.body[:0] = ast.parse("import torch as {0}\n{1} = {0}\n{2}, = [{1}]".format(*names)).body


def extract(tree, rng):
    """Moves the body of each entry point into a helper."""
    for i, function in enumerate(entry_points(tree)):
        arguments = ", ".join(argument.arg for argument in function.args.args)
        name = f"helper{i}_{rng.randrange(10**6)}"
        helper = ast.parse(f"def {name}({arguments}): pass").body[0]
        helper.body, function.body = function.body, ast.parse(f"return {name}({arguments})").body
        tree.body.insert(0, helper)


def entry_points(tree):
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    return [function for function in functions if function.name in ("forward", "custom_kernel")]


def rewrite(source, native, rng):
    tree = ast.parse(source)
    if native:
        rewrite_cpp.rewrite(tree, rng)
    for change in rng.choices([rename, alias, extract], k=3):
        change(tree, rng)
    lines = ast.unparse(tree).split("\n")
    return "".join(
        f"{line}  # {rng.choice(COMMENTS)}\n" + "\n" * rng.randrange(2) for line in lines
    )


def main():
    sources = json.load(sys.stdin)
    native, seeds = sys.argv[1] == "native", sys.argv[2:]
    variants = [[rewrite(s, native, random.Random(seed + s)) for seed in seeds] for s in sources]
    json.dump(variants, sys.stdout)


if __name__ == "__main__":
    main()
