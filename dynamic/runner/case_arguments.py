"""Gives a problem file's module-level names the values of one case."""

import ast
import pathlib
from collections.abc import Iterator
from typing import Any

from .errors import UnusableTask

# The module has the case's values under this name.
VALUES = "__case_arguments__"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)


def _bound(node: ast.AST) -> Iterator[str]:
    """The names that a statement binds in the module."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, ast.alias):
        yield node.asname or node.name
    elif isinstance(node, (ast.FunctionDef, ast.ClassDef)):
        yield node.name
    elif not isinstance(node, _SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from _bound(child)


def _read(node: ast.AST) -> set[str]:
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Load)}


def _names_in_use(tree: ast.Module, roots: set[str]) -> set[str]:
    """What the roots read, and what that is made from."""
    statements = [(set(_bound(s)), _read(s)) for s in tree.body if not isinstance(s, ast.Assert)]
    used, before = set(roots), 0
    while len(used) > before:
        before = len(used)
        for bound, read in statements:
            # One that binds nothing is there for its effect, as `SIZES.append(ROWS)` is.
            if not bound or bound & used:
                used |= read
    return used


def check(path: str, as_written: dict[str, Any], names: set[str], roots: set[str]) -> None:
    """Refuses an argument that would have no effect, or only part of one."""
    entry = pathlib.Path(path)
    tree = ast.parse(entry.read_bytes())
    used = _names_in_use(tree, roots)
    assigned = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id in _bound(n)}
    for name in sorted(names):
        if name not in as_written:
            known = ", ".join(sorted(n for n in assigned & used if n in as_written)) or "none"
            raise UnusableTask(f"a case sets `{name}`, which it does not define; it has: {known}")
        if name not in used:
            raise UnusableTask(f"a case sets `{name}`, which neither its inputs nor its model use")
        for other in entry.parent.rglob("*.py") if name not in assigned else ():
            if other != entry and name in _read(ast.parse(other.read_bytes())):
                raise UnusableTask(
                    f"a case sets `{name}`, which {other.name} would go on using as it is; "
                    f"assign it in {entry.name}"
                )


class _Reassigner(ast.NodeTransformer):
    def __init__(self, names: set[str]) -> None:
        self._names = names

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, _SCOPES):
            return node
        if not isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.ImportFrom)):
            return self.generic_visit(node)
        bound = set(_bound(node))
        statements: list[ast.AST] = [node]
        for name in sorted(self._names if "*" in bound else self._names & bound):
            again = ast.parse(f"{name} = {VALUES}[{name!r}]").body[0]
            statements.append(ast.increment_lineno(again, node.lineno - 1))
        return statements


def reassign(tree: ast.Module, names: set[str]) -> ast.Module:
    """Sets each name again as soon as it is assigned, so that what is derived from it follows."""
    rewritten: ast.Module = _Reassigner(names).visit(tree)
    return rewritten
