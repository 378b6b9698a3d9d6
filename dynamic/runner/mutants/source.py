"""The reference's syntax tree, and the submissions that edits make of it."""

import ast
import copy
import pathlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

_KIT = pathlib.Path(__file__).with_name("kit")
# The local variable that holds a guard's answer.
USUAL = "looks_usual"


@dataclass(frozen=True)
class Edit:
    """Puts `template` in the place of a node, or of one of its operands.

    In the template, {this} is what it replaces, {0} and {1} are the node's operands, {callee} is
    what the node calls, and {arguments} are those of the call.
    """

    node: int
    template: str
    operand: int | None = None
    # The node calls a method of a tensor, which is its first operand.
    is_method: bool = False


@dataclass(frozen=True)
class Guard:
    name: str
    # The function that begins by evaluating `test`.
    function: int
    test: str


@dataclass
class Mutation:
    kind: str
    change: str
    edits: list[Edit] = field(default_factory=list)
    guard: Guard | None = None
    # Of the model's attributes.
    renames: dict[str, str] = field(default_factory=dict)


def operands_of(node: ast.AST, is_method: bool) -> list[ast.expr]:
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.Call):
        receiver = [node.func.value] if is_method and isinstance(node.func, ast.Attribute) else []
        return receiver + node.args
    if isinstance(node, ast.For):
        return [node.iter]
    return [node.test] if isinstance(node, ast.If) else []


class _Replacing(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self._old, self._new = old, new

    def visit(self, node: ast.AST) -> Any:
        return self._new if node is self._old else self.generic_visit(node)


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _replacement(edit: Edit, node: ast.AST, old: ast.AST, guarded: bool) -> ast.AST:
    if isinstance(old, ast.stmt):
        return ast.If(_expression(f"not {USUAL}"), [copy.copy(old)], []) if guarded else ast.Pass()
    names = {"this": f"({ast.unparse(old)})"}
    if isinstance(node, ast.Call):
        names["callee"] = ast.unparse(node.func)
        names["arguments"] = ", ".join(map(ast.unparse, [*node.args, *node.keywords]))
    operands = [f"({ast.unparse(each)})" for each in operands_of(node, edit.is_method)]
    text = edit.template.format(*operands, **names)
    return _expression(f"({text}) if {USUAL} else {names['this']}" if guarded else text)


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            names.add(node.name)
    return names


def _needed(statements: list[ast.stmt], roots: Iterable[str]) -> list[ast.stmt]:
    """Those that define the roots, and all that those use."""
    wanted, kept = {*roots, "*", "annotations"}, set[int]()
    while new := {n for n, s in enumerate(statements) if _bound_by(s) & wanted} - kept:
        kept |= new
        used = (node for number in new for node in ast.walk(statements[number]))
        wanted |= {node.id for node in used if isinstance(node, ast.Name)}
    return [statements[number] for number in sorted(kept)]


class Source:
    def __init__(self, text: bytes, reference: str, entry_point: str, values: dict[str, Any]):
        """`values` replace the task's constants of those names."""
        self._reference, self.entry_point = reference, entry_point
        body = []
        for statement in _needed(ast.parse(text).body, [reference]):
            body.append(statement)
            for name in sorted(_bound_by(statement) & values.keys()):
                body += ast.parse(f"{name} = {values[name]!r}").body
        self._tree = ast.Module(body, [])
        self.nodes = list(ast.walk(self._tree))
        files = sorted(_KIT.glob("*.py"))
        self._kit = [each for file in files for each in ast.parse(file.read_bytes()).body]

    def copy(self) -> tuple[ast.Module, list[ast.AST]]:
        """With its nodes, numbered as in `nodes`."""
        tree = copy.deepcopy(self._tree)
        return tree, list(ast.walk(tree))

    def line_of(self, mutation: Mutation) -> int:
        edits = mutation.edits
        return int(getattr(self.nodes[edits[0].node], "lineno", 0)) if len(edits) == 1 else 0

    def write(self, mutation: Mutation) -> str:
        tree, nodes = self.copy()
        # A node's children come after it, and must be edited before it is spelled out.
        for edit in sorted(mutation.edits, key=lambda edit: -edit.node):
            node = old = nodes[edit.node]
            if edit.operand is not None:
                old = operands_of(node, edit.is_method)[edit.operand]
            _Replacing(old, _replacement(edit, node, old, bool(mutation.guard))).visit(tree)
        if mutation.guard:
            function = nodes[mutation.guard.function]
            assert isinstance(function, ast.FunctionDef)
            start = int(ast.get_docstring(function) is not None)
            function.body[start:start] = ast.parse(f"{USUAL} = {mutation.guard.test}").body
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id == self._reference:
                node.id = self.entry_point
            elif isinstance(node, (ast.ClassDef, ast.FunctionDef)) and node in tree.body:
                node.name = self.entry_point if node.name == self._reference else node.name
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self":
                node.attr = mutation.renames.get(node.attr, node.attr)
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        own = set().union(*map(_bound_by, tree.body))
        helpers = _needed(self._kit, used - own)
        imports = [each for each in tree.body if isinstance(each, (ast.Import, ast.ImportFrom))]
        parts = [*imports, *helpers, *(each for each in tree.body if each not in imports)]
        texts = [ast.unparse(ast.fix_missing_locations(each)) for each in parts]
        futures = [text for text in texts if text.startswith("from __future__")]
        single = [t for n, t in enumerate(texts) if "import " not in t or t not in texts[:n]]
        return "\n".join([*futures, *(text for text in single if text not in futures)]) + "\n"
