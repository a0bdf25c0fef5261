"""Whether all that one type has stored loads, with the same meaning, as another."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fsmgen.compatibility.record import Shape

_SEQUENCES = {"list", "List", "Sequence", "tuple..."}
_SETS = {"set", "Set", "frozenset", "FrozenSet"}
_MAPPINGS = {"dict", "Dict", "Mapping"}


class Widening:
    """Records and enums are stored without their names, so any two can stand for each
    other. `pairs` collects those that do, for the caller to compare.
    """

    def __init__(self, old: Shape, new: Shape) -> None:
        self._old, self._new = old, new
        self.pairs: list[tuple[str, str]] = []

    def allows(self, old: str, new: str) -> bool:
        return self._fits(*(ast.parse(each, mode="eval").body for each in (old, new)))

    def _fits(self, old: ast.expr, new: ast.expr) -> bool:
        wider = list(_members(new))
        return all(any(self._member_fits(e, w) for w in wider) for e in _members(old))

    def _member_fits(self, old: ast.expr, new: ast.expr) -> bool:
        before, after = _kind(old, self._old), _kind(new, self._new)
        olds, news = _arguments(old), _arguments(new)
        if before == after and before in ("<record>", "<enum>"):
            if (pair := (ast.unparse(old), ast.unparse(new))) not in self.pairs:
                self.pairs.append(pair)
            return True
        if after == "Annotated":
            # Any constraint that is new may refuse a stored value.
            known = set(map(ast.unparse, olds[1:])) if before == after else set()
            inner = olds[0] if before == after else old
            is_looser = set(map(ast.unparse, news[1:])) <= known
            return is_looser and self._fits(inner, news[0])
        if before == "Annotated":
            return self._fits(olds[0], new)
        if before == "Literal":
            (value,) = olds
            if after == "Literal":
                return ast.unparse(value) == ast.unparse(news[0])
            return type(getattr(value, "value", None)).__name__ == after
        if (before, after) in (("int", "float"), ("<enum>", "str")):
            return True
        is_alike = (
            before == after
            or {before, after} <= _MAPPINGS
            or (before in _SEQUENCES | _SETS and after in _SEQUENCES)
            or {before, after} <= _SETS
        )
        return is_alike and len(olds) == len(news) and all(map(self._fits, olds, news))


def _members(node: ast.expr) -> Iterator[ast.expr]:
    """A union's members, with a `Literal` for each value."""
    name, parts = _name(node), _arguments(node)
    if isinstance(node, ast.BinOp):
        yield from _members(node.left)
        yield from _members(node.right)
    elif name in ("Optional", "Union") and parts:
        yield from (member for each in parts for member in _members(each))
        if name == "Optional":
            yield ast.Constant(None)
    elif name == "Literal" and isinstance(node, ast.Subscript):
        yield from (ast.Subscript(node.value, each) for each in parts)
    else:
        yield node


def _kind(node: ast.expr, shape: Shape) -> str:
    if isinstance(node, ast.Name) and node.id in shape.records:
        return "<record>"
    if isinstance(node, ast.Name) and node.id in shape.enums:
        return "<enum>"
    name = _name(node)
    if name in ("Annotated", "Literal") and not _arguments(node):
        return ast.unparse(node)
    is_open = name in ("tuple", "Tuple") and ast.unparse(node).endswith(", ...]")
    return "tuple..." if is_open else name


def _name(node: ast.expr) -> str:
    """Without its module, because moving a class changes nothing that is stored."""
    base = node.value if isinstance(node, ast.Subscript) else node
    return base.attr if isinstance(base, ast.Attribute) else ast.unparse(base)


def _arguments(node: ast.expr) -> list[ast.expr]:
    if not isinstance(node, ast.Subscript):
        return []
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    return [each for each in parts if getattr(each, "value", None) is not Ellipsis]
