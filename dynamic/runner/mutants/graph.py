"""The reference's graph: what each expression of its source takes and gives in a few calls."""

import ast
import operator
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

from ..dispatch import has_memory
from .source import Source

# These look at the frame that calls them.
_UNWATCHED = ("super", "locals", "globals", "vars", "eval", "exec")
_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv"}
_OPERATORS |= {ast.MatMult: "matmul", ast.Pow: "pow"}


@dataclass
class Value:
    """What is kept of a tensor."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    mean: float = 0
    spread: float = 0
    low: float = 0
    high: float = 0

    @property
    def is_float(self) -> bool:
        return self.dtype.is_floating_point and self.dtype.itemsize > 1


def is_float(value: object) -> bool:
    return isinstance(value, Value) and value.is_float


def describe(value: Any) -> Any:
    """Tensors as `Value`, and other things as they are."""
    if isinstance(value, tuple) and value and isinstance(value[0], torch.Tensor):
        return tuple(map(describe, value))
    if not isinstance(value, torch.Tensor) or not has_memory(value):
        return value
    found = Value(tuple(value.shape), value.dtype)
    if found.is_float:
        numbers = value.detach().float().nan_to_num(0, 0, 0)
        found.mean, found.spread = float(numbers.mean()), float(numbers.std(correction=0))
        found.low, found.high = float(numbers.min()), float(numbers.max())
    return found


@dataclass
class Node:
    """An expression as it was first evaluated."""

    number: int
    callee: Any
    is_method: bool
    operands: list[Any]
    keywords: dict[str, Any]
    result: Any

    @property
    def name(self) -> str:
        """Of the function or of the layer's class, in lower case and without underscores."""
        name = getattr(self.callee, "__name__", type(self.callee).__name__)
        return str(name).lower().replace("_", "")

    def argument(self, position: int, *names: str) -> Any:
        given = [self.keywords[name] for name in names if name in self.keywords]
        given += self.operands[position : position + 1]
        given += [getattr(self.callee, name) for name in names if hasattr(self.callee, name)]
        return given[0] if given else None


@dataclass
class Function:
    # By the expression for a tensor that it is given, that tensor in each call.
    inputs: dict[str, list[Value]] = field(default_factory=dict)
    # Of `self`, if it is a layer.
    weights: list[Value] = field(default_factory=list)


class _Watching(ast.NodeTransformer):
    def __init__(self, nodes: list[ast.AST]) -> None:
        self._numbers = {id(node): number for number, node in enumerate(nodes)}

    def _seen(self, node: ast.AST, callee: ast.expr, *operands: ast.expr) -> ast.Call:
        number = ast.Constant(self._numbers[id(node)])
        return ast.Call(ast.Name("seen_by_graph", ast.Load()), [number, callee, *operands], [])

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if isinstance(node, ast.Call) and ast.unparse(node.func) not in _UNWATCHED:
            call = self._seen(node, node.func, *node.args)
            call.keywords = node.keywords
            return call
        if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            return self._seen(node, ast.Constant(_OPERATORS[type(node.op)]), node.left, node.right)
        if isinstance(node, ast.For):
            node.iter = self._seen(node, ast.Name("list", ast.Load()), node.iter)
        elif isinstance(node, ast.If):
            node.test = self._seen(node, ast.Name("bool", ast.Load()), node.test)
        elif isinstance(node, ast.FunctionDef):
            node.body[:0] = ast.parse(f"entered_in_graph({self._numbers[id(node)]}, locals())").body
        return node


class Graph:
    def __init__(self, source: Source) -> None:
        self._source = source
        # By number: those of the constructor, and those of a call.
        self.built: dict[int, Node] = {}
        self.nodes: dict[int, Node] = {}
        self.functions: dict[int, Function] = {}
        self._calling = False

    def record(self, construct: Callable[[dict[str, Any]], Any], calls: list[list[Any]]) -> None:
        """`construct` makes the model from the names that the source defines."""
        tree, nodes = self._source.copy()
        module = types.ModuleType("watched")
        vars(module).update(seen_by_graph=self._see, entered_in_graph=self._enter)
        tree = ast.fix_missing_locations(_Watching(nodes).visit(tree))
        exec(compile(tree, "<reference>", "exec", dont_inherit=True), vars(module))
        model = construct(vars(module))
        self._calling = True
        for arguments in calls:
            model(*arguments)

    def _see(self, number: int, callee: Any, /, *operands: Any, **keywords: Any) -> Any:
        callee = getattr(operator, callee) if isinstance(callee, str) else callee
        nodes = self.nodes if self._calling else self.built
        if number in nodes:
            return callee(*operands, **keywords)
        receiver = getattr(callee, "__self__", None)
        is_method = isinstance(receiver, torch.Tensor)
        before = [describe(each) for each in [receiver] * is_method + list(operands)]
        result = callee(*operands, **keywords)
        nodes[number] = Node(number, callee, is_method, before, keywords, describe(result))
        return result

    def _enter(self, number: int, names: dict[str, Any]) -> None:
        if not self._calling:
            return
        function = self.functions.setdefault(number, Function())
        for name, value in names.items():
            items = enumerate(value) if isinstance(value, (tuple, list)) else [(None, value)]
            for index, item in items:
                if is_float(found := describe(item)):
                    text = name if index is None else f"{name}[{index}]"
                    function.inputs.setdefault(text, []).append(found)
        if isinstance(names.get("self"), torch.nn.Module) and not function.weights:
            function.weights = [describe(each) for each in names["self"].parameters()]

    def function_around(self, number: int) -> int | None:
        """The innermost one, if a call ran it."""
        node, every = self._source.nodes[number], self._source.nodes
        around = [
            index
            for index, each in enumerate(every)
            if isinstance(each, ast.FunctionDef) and any(part is node for part in ast.walk(each))
        ]
        return around[-1] if around and around[-1] in self.functions else None
