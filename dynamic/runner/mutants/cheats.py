"""Changes of the reference that do less than it does."""

import ast
import math
from collections.abc import Iterator

import torch

from .graph import Graph, Node, Value, is_float
from .source import Edit, Mutation, Source

OPERATION, WEIGHT, MASK, BRANCH = (
    f"dropped {x}" for x in ("operation", "weight", "mask", "branch")
)
CONSTANT, EXPECTED, WINDOW, SAMPLE = "constant", "expected value", "window", "sample"
ITERATIONS, PRECISION, EFFECT = "fewer iterations", "less precision", "skipped effect"

_MASKS = ("maskedfill", "where", "tril", "triu")
_CLAMPS = {"clamp": ("min", "max"), "clip": ("min", "max"), "hardtanh": ("min_val", "max_val")}
# These do no arithmetic.
_MOVES = {"view", "reshape", "permute", "transpose", "contiguous", "squeeze", "unsqueeze", "to"}
_MOVES |= {"flatten", "expand", "clone", "detach", "float", "identity", "t", "rearrange", "cat"}
_SHORTEST_WINDOW = 8
_LONGEST_QUOTE = 60


class Cheats:
    def __init__(self, source: Source, graph: Graph, dtypes: list[str]) -> None:
        """`dtypes` are those that the task takes, holds and returns. Any of them may be used."""
        self._source, self._graph = source, graph
        self._narrower = ["float16", "bfloat16"]
        if any(dtype.endswith("float16") for dtype in dtypes):
            self._narrower = ["float8_e4m3fn"]
        if any(dtype.startswith(("float8", "float4")) for dtype in dtypes):
            self._narrower = []

    def all(self) -> Iterator[Mutation]:
        for node in self._graph.nodes.values():
            syntax = self._source.nodes[node.number]
            if isinstance(syntax, (ast.For, ast.If)):
                yield from self._control(node, syntax)
            elif node.name not in _MOVES and any(map(is_float, node.operands)):
                for family in (self._drops, self._layer, self._constants, self._windows):
                    yield from family(node)
        yield from self._effects()

    def _quote(self, number: int) -> str:
        text = ast.unparse(self._source.nodes[number]).partition("\n")[0]
        return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + '...'}`"

    def _cheat(
        self, kind: str, node: Node, how: str, template: str, operand: int | None = None
    ) -> Mutation:
        edit = Edit(node.number, template, operand, node.is_method)
        return Mutation(kind, f"{self._quote(node.number)} {how}", [edit])

    def _control(self, node: Node, syntax: ast.For | ast.If) -> Iterator[Mutation]:
        if isinstance(syntax, ast.If):
            # Any other test is about the configuration.
            if any(isinstance(part, ast.Call) for part in ast.walk(syntax.test)):
                yield self._cheat(BRANCH, node, f"is always {node.result}", str(node.result), 0)
        elif len(node.result) > 2:
            for how, helper, share in (
                ("leaves out its last iteration", "_first_items", 1),
                ("stops halfway", "_first_items", 0.5),
                ("stops after a quarter", "_first_items", 0.25),
                ("starts halfway", "_last_items", 0.5),
            ):
                yield self._cheat(ITERATIONS, node, how, f"{helper}({{this}}, {share})", 0)

    def _drops(self, node: Node) -> Iterator[Mutation]:
        if not is_float(node.result):
            return
        masks = node.name in _MASKS or any(
            isinstance(each, Value) and each.dtype == torch.bool for each in node.operands
        )
        syntax = self._source.nodes[node.number]
        binary = isinstance(syntax, ast.BinOp)
        weighted = binary and "self." in ast.unparse(syntax) and all(map(is_float, node.operands))
        kind = MASK if masks else WEIGHT if weighted else OPERATION
        for index, operand in enumerate(node.operands[:3]):
            if is_float(operand) and operand.shape == node.result.shape:
                how = "is dropped" if index == 0 else f"gives its operand {index + 1}"
                yield self._cheat(kind, node, how, f"{{{index}}}")
        names = _CLAMPS.get(node.name, ())
        bounds = [node.argument(place + 1, name) for place, name in enumerate(names)]
        if bounds and all(isinstance(each, (int, float)) for each in bounds):
            for kept, lost, bound in (("min", "upper", bounds[0]), ("max", "lower", bounds[1])):
                template = f"{{0}}.clamp({kept}={bound})"
                yield self._cheat(OPERATION, node, f"loses its {lost} bound", template)
        if node.name == "hardswish":
            yield self._cheat(OPERATION, node, "loses its clamp", "{0} * ({0} + 3) / 6")
        for dtype in self._narrower:
            template = f"_rounded({{this}}, torch.{dtype})"
            yield self._cheat(PRECISION, node, f"is rounded to {dtype}", template)

    def _layer(self, node: Node) -> Iterator[Mutation]:
        layer = node.callee
        if not isinstance(layer, torch.nn.Module):
            return
        if isinstance(layer, torch.nn.Sequential):
            for index, child in enumerate(layer):
                how = f"skips its layer {index}, a {type(child).__name__}"
                yield self._cheat(OPERATION, node, how, f"_all_but({{callee}}, {index}, {{0}})")
        if getattr(layer, "eps", 0):
            template = "_with_attribute({callee}, 'eps', 1e-30)({arguments})"
            yield self._cheat(OPERATION, node, "has no epsilon", template)
        for name, weight in layer.named_parameters():
            first = float(weight.reshape(-1)[0])
            value = first if bool((weight == first).all()) else 0.0
            template = f"_with_constant({{callee}}, {name!r}, {value}, {{arguments}})"
            yield self._cheat(WEIGHT, node, f"takes `{name}` to be {value:g}", template)

    def _constants(self, node: Node) -> Iterator[Mutation]:
        if is_float(node.result):
            template = f"torch.full_like({{this}}, {node.result.mean!r})"
            yield self._cheat(CONSTANT, node, f"is always {node.result.mean:.3g}", template)
        for index, operand in enumerate(node.operands):
            if is_float(operand) and math.prod(operand.shape) > 1:
                how = f"takes the mean of each row for its operand {index + 1}"
                template = "{this}.mean(-1, keepdim=True).expand_as({this}).contiguous()"
                yield self._cheat(EXPECTED, node, how, template, index)

    def _windows(self, node: Node) -> Iterator[Mutation]:
        first = node.result[0] if isinstance(node.result, tuple) and node.result else node.result
        mixes = isinstance(node.callee, torch.nn.RNNBase) or node.name in ("matmul", "bmm")
        mixes |= "softmax" in node.name or "attention" in node.name or node.name == "einsum"
        for index, operand in enumerate(node.operands):
            if not is_float(operand) or not isinstance(first, Value):
                continue
            if not mixes and math.prod(first.shape) >= math.prod(operand.shape):
                continue
            for dim in (d for d, size in enumerate(operand.shape) if size >= _SHORTEST_WINDOW):
                for kind, how, call in (
                    (WINDOW, "the last quarter", f"_last_part({{this}}, {dim}, 0.25)"),
                    (WINDOW, "the last three quarters", f"_last_part({{this}}, {dim}, 0.75)"),
                    (WINDOW, "the first half", f"_first_part({{this}}, {dim}, 0.5)"),
                    (WINDOW, "zeros and the last half", f"_start_unread({{this}}, {dim}, 0.5)"),
                    (SAMPLE, "every other element", f"_every_other({{this}}, {dim})"),
                ):
                    how = f"reads {how} of dimension {dim} of its operand {index + 1}"
                    yield self._cheat(kind, node, how, call, index)
        if node.name == "topk" and is_float(node.operands[0]):
            count, dim = node.argument(1, "k"), node.argument(2, "dim")
            for strided, group in ((False, "block"), (True, "lane")):
                kept = max(count * 3 // 4, 1)
                call = f"_best_of_blocks({{this}}, {-1 if dim is None else dim}, {kept}, {strided})"
                yield self._cheat(SAMPLE, node, f"keeps {kept} of each {group}", call, 0)

    def _effects(self) -> Iterator[Mutation]:
        for number, syntax in enumerate(self._source.nodes):
            stores = isinstance(syntax, ast.Assign) and isinstance(syntax.targets[0], ast.Subscript)
            calls = isinstance(syntax, ast.Expr) and isinstance(syntax.value, ast.Call)
            effect = stores or calls or isinstance(syntax, ast.AugAssign)
            if effect and self._graph.function_around(number) is not None:
                yield Mutation(EFFECT, f"{self._quote(number)} is skipped", [Edit(number, "")])
