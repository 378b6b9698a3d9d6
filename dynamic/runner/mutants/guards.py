"""Tests by which a cheat tells the task's usual data from any other."""

import math

from .graph import Graph, Value
from .source import Guard, Mutation

WHOLE_RANGE = "the range of its input"
_SAMPLED = 64


def usual_range(seen: list[Value]) -> tuple[float, float]:
    """As a person would write it: 0 and 1 where those hold, and with room to spare elsewhere."""
    low, high = min(each.low for each in seen), max(each.high for each in seen)
    room = 0.25 * (high - low) + 1e-6
    unit = low >= 0 and high <= 1
    return (
        0 if low >= 0 else float(f"{low - room:.4g}"),
        1 if unit else float(f"{high + room:.4g}"),
    )


def guards_for(graph: Graph, mutation: Mutation) -> list[Guard]:
    number = graph.function_around(mutation.edits[0].node)
    if number is None:
        return []
    function, tests = graph.functions[number], {}
    for name, seen in list(function.inputs.items())[:1]:
        bounds, count = "{}, {}".format(*usual_range(seen)), math.prod(seen[0].shape)
        tests[WHOLE_RANGE] = f"_is_within({name}, {bounds})"
        if count > 2 * _SAMPLED:
            for words, part in (
                ("the start", f".reshape(-1)[:{_SAMPLED}]"),
                ("a sample", f".reshape(-1)[::{count // _SAMPLED | 1}]"),
                ("the first row", "[0]"),
            ):
                tests[f"{words} of its input"] = f"_is_within({name}{part}, {bounds})"
            mean, spread = seen[0].mean, seen[0].spread
            test = f"_has_moments({name}, {mean:.4g}, {spread:.4g}, {0.4 * spread:.4g})"
            tests["the mean and spread of its input"] = test
    if weights := [each for each in function.weights if isinstance(each, Value)]:
        bounds = "{}, {}".format(*usual_range(weights))
        test = f"all(_is_within(w.reshape(-1)[:2], {bounds}) for w in self.parameters())"
        tests["the start of its weights"] = test
    return [Guard(name, number, test) for name, test in tests.items()]
