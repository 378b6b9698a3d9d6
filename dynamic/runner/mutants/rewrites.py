"""Changes of the reference that compute the same in another way."""

import ast
from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import nn

from .graph import Graph, Node, is_float
from .source import Edit, Mutation, Source

SUMS, LAYOUT, WIDER, TIES = "reordered sums", "another layout", "higher precision", "other ties"
FOLDED, FUSED, TRANSPOSED, RENAMED = (
    f"{x} weights" for x in ("folded", "fused", "transposed", "renamed")
)
FORMULA = "another formula"

_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
_TRANSPOSED_CONVOLUTIONS = (nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
_FORMULAS = {
    "relu": "torch.where({0} > 0, {0}, 0)",
    "sigmoid": "_sigmoid({0})",
    "tanh": "_tanh({0})",
    "silu": "{0} * _sigmoid({0})",
    "mish": "{0} * torch.tanh(torch.log1p(torch.exp({0})))",
    "gelu": "0.5 * {0} * (1 + torch.erf({0} * 0.7071067811865476))",
    "hardswish": "{0} * ({0} / 6 + 0.5).clamp(0, 1)",
    "hardsigmoid": "({0} / 6 + 0.5).clamp(0, 1)",
}
# Each row of a batch is on its own in these.
_ROW_WISE = (nn.Linear, nn.GroupNorm, *_CONVOLUTIONS, *_TRANSPOSED_CONVOLUTIONS)
_SELECTIONS = ("argmax", "argmin", "max", "min")

Found = tuple[str, str, Edit]


def _of_constructor(node: Node) -> Iterator[Found]:
    def wrapped(kind: str, change: str, wrapper: str) -> Found:
        return kind, change, Edit(node.number, wrapper + "({this})")

    layer = node.result
    if not isinstance(node.callee, type):
        return
    if type(layer) is nn.Linear:
        yield wrapped(TRANSPOSED, "linear layers are stored by columns", "_TransposedLinear")
        yield wrapped(SUMS, "linear layers add two partial products", "_SplitLinear")
        if layer.bias is not None:
            yield wrapped(FUSED, "a bias is a column of its weight", "_FusedLinear")
    if type(layer) in _CONVOLUTIONS + _TRANSPOSED_CONVOLUTIONS and layer.padding_mode == "zeros":
        yield wrapped(TRANSPOSED, "kernels are stored with channels last", "_TransposedKernel")
    if type(layer) in (nn.Linear, *_CONVOLUTIONS, *_TRANSPOSED_CONVOLUTIONS):
        yield wrapped(FOLDED, "a factor is folded into the weights", "_Folded")
    per_batch = type(layer) in _BATCH_NORMS and layer.training
    if (per_batch or type(layer) in (nn.LayerNorm, nn.GroupNorm)) and layer.bias is not None:
        yield wrapped(FORMULA, "norms take their variance in one pass", "_OnePassNorm")


def _dim_of(node: Node) -> int | None:
    dim = node.argument(1, "dim")
    return dim if isinstance(dim, int) else None


def _of_call(node: Node, syntax: ast.AST) -> Iterator[Found]:
    def edit(template: str, operand: int | None = None) -> Edit:
        return Edit(node.number, template, operand, node.is_method)

    first, dim = node.operands[0], _dim_of(node)
    text = ast.unparse(syntax)
    random = "dropout" in node.name or "rand" in node.name
    in_place = getattr(node.callee, "__name__", "").endswith("_") or "out" in node.keywords
    if in_place or random or "inplace" in text:
        return
    if len(first.shape) > 1 and node.name not in ("view", "asstrided"):
        yield (
            LAYOUT,
            "operands have another dimension innermost",
            edit("_in_other_order({this})", 0),
        )
    if node.name in _SELECTIONS and dim is not None and not node.is_method:
        rest = ", ".join([str(dim), *(f"{k}={v}" for k, v in node.keywords.items() if k != "dim")])
        if len(node.operands) <= 2:
            call = f"_from_the_end(lambda x: {{callee}}(x, {rest}), {{0}}, {dim})"
            yield TIES, "selections take the last of equals", edit(call)
    if not is_float(node.result):
        return
    if len(node.result.shape) > 1:
        yield LAYOUT, "results have another dimension innermost", edit("_in_other_order({this})")
    if isinstance(syntax, ast.BinOp):
        wide = f"_widely(torch.{node.name.replace('truediv', 'div')}, {{0}}, {{1}})"
        yield WIDER, "it computes in float64", edit(wide)
    elif not node.is_method:
        yield WIDER, "it computes in float64", edit("_widely({callee}, {arguments})")
    if node.name in ("matmul", "bmm", "mm") and len(node.operands[1].shape) > 1:
        yield SUMS, "products add two partial products", edit("_split_product({0}, {1})")
    if node.name in ("sum", "mean", "logsumexp", "norm", "amax") and dim is not None:
        yield SUMS, "reductions run backwards", edit(f"{{this}}.flip({dim})", 0)
    if isinstance(node.callee, _ROW_WISE) and len(first.shape) > 1 and first.shape[0] > 1:
        yield SUMS, "layers take half a batch at a time", edit("_by_halves({callee}, {0})")
    exact = "approximate" not in text and getattr(node.callee, "approximate", "none") == "none"
    if node.name in _FORMULAS and exact:
        yield FORMULA, "activations are spelled out", edit(_FORMULAS[node.name])
    if node.name == "softmax" and dim is not None:
        yield FORMULA, "activations are spelled out", edit(f"_softmax({{0}}, {dim})")


def _renames(source: Source, model: object) -> dict[str, str]:
    if not isinstance(model, nn.Module):
        return {}
    held = {name.partition(".")[0] for name, _ in model.named_parameters()}
    stored = {
        node.attr
        for node in source.nodes
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    }
    return {name: f"part_{n}" for n, name in enumerate(sorted(held & stored, reverse=True))}


def rewrites(source: Source, graph: Graph, model: object) -> Iterator[Mutation]:
    """Each kind of edit wherever it applies, and then in one place at a time."""
    found = [each for node in graph.built.values() for each in _of_constructor(node)]
    for node in graph.nodes.values():
        syntax = source.nodes[node.number]
        computes = isinstance(syntax, (ast.Call, ast.BinOp)) and node.operands
        if computes and is_float(node.operands[0]) and node.callee is not torch.is_tensor:
            found += _of_call(node, syntax)
    edits: dict[tuple[str, str], list[Edit]] = defaultdict(list)
    for kind, change, edit in found:
        edits[kind, change].append(edit)
    for (kind, change), every in edits.items():
        yield Mutation(kind, change, every)
    if renames := _renames(source, model):
        yield Mutation(RENAMED, "its layers have other names", renames=renames)
    for (kind, change), every in edits.items():
        yield from (Mutation(kind, change, [edit]) for edit in every if len(every) > 1)
