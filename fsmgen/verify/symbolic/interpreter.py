"""Evaluates the spec's expressions, on concrete values and on terms alike."""

from __future__ import annotations

import ast
import builtins
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from inspect import isroutine
from typing import Any

from fsmgen.model.code import ActiveRef, EventRef, FieldRef, GlobalRef
from fsmgen.model.machine import Field, Global, Record, State
from fsmgen.verify.symbolic import kinds, purity, terms
from fsmgen.verify.symbolic.branching import Branch
from fsmgen.verify.symbolic.terms import Operation, Term

Scope = Mapping[Field | State, object]

_OPERATIONS: dict[type, Operation] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
}
_NEGATED: dict[type, type] = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}
_MIRRORED: dict[type, type] = {
    ast.Lt: ast.Gt,
    ast.LtE: ast.GtE,
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
}
_CONVERSIONS: dict[int, Operation] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}
_BUILTIN_RESULTS = {all: bool, any: bool, isinstance: bool, sorted: list, repr: str}
_SIZED = (list, tuple, str, bytes, dict, set, frozenset)
_MOST_ALTERNATIVES = 32
_LARGEST_EXPONENT = 10_000


class Raised(Exception):
    """The expression raises, as opposed to the verifier."""


class Interpreter:
    """Each evaluation belongs to `branch`, which decides whatever is not known."""

    branch: Branch

    def __init__(self, lookup: Callable[[Global], object]) -> None:
        self._lookup = lookup
        self._scope: Scope = {}

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        self._scope = scope
        return self._value(node)

    def truth(self, value: Any) -> bool:
        value = self.branch.narrowed(value)
        if not isinstance(value, Term):
            return bool(self._apply(bool, value))
        if value.kind in (int, str):
            return not self.truth(self._compare(ast.Eq, value, value.kind()))
        if is_sized(value.kind):
            return self.truth(self._compare(ast.Gt, self.length(value), 0))
        return self.branch.decide(value)

    def attribute(self, value: Any, name: str) -> Any:
        value = self.branch.narrowed(value)
        kind = kinds.attributes(kinds.class_of(_kind(value))).get(name, object)
        return self._known(self._apply(getattr, value, name, kind=kind))

    def length(self, value: Any) -> Any:
        value = self.branch.narrowed(value)
        if isinstance(value, Term):
            if value.operation in (terms.list_of, terms.tuple_of):
                return len(value.arguments)
            if value.operation is operator.add and is_sized(value.kind):
                sizes = map(self.length, value.arguments)
                return self._apply(operator.add, *sizes, kind=int)
            if value.operation is operator.getitem and is_sized(value.kind):
                whole, part = value.arguments
                if isinstance(part, slice) and part.step is None:
                    return self._slice_length(self.length(whole), part)
        return self._known(self._apply(len, value, kind=int))

    def _slice_length(self, size: Any, part: slice) -> Any:
        def place(bound: int | None, default: Any) -> Any:
            if bound is None:
                return default
            if bound >= 0:
                return self._extreme(ast.Lt, [bound, size])
            return self._extreme(
                ast.Gt, [0, self._apply(operator.add, size, bound, kind=int)]
            )

        ends = place(part.stop, size), place(part.start, 0)
        return self._extreme(ast.Gt, [0, self._apply(operator.sub, *ends, kind=int)])

    def _extreme(self, relation: type, numbers: list[Any]) -> Any:
        best = numbers[0]
        for each in numbers[1:]:
            if self.truth(self._compare(relation, each, best)):
                best = each
        return best

    def _known(self, value: Any) -> Any:
        return self.branch.known.get(value, value) if isinstance(value, Term) else value

    def _apply(
        self, operation: Operation, *arguments: Any, kind: kinds.Kind = object
    ) -> Any:
        if any(isinstance(each, Term) for each in arguments):
            # Working the term out would use an iterator up.
            spent = ["an iterator" for each in arguments if isinstance(each, Iterator)]
            return self.branch.terms.make(
                operation, *arguments, kind=kind, opaque=spent
            )
        try:
            return operation(*arguments)
        except Exception as error:
            raise Raised from error

    def _narrowed(self, node: ast.expr) -> Any:
        return self.branch.narrowed(self._value(node))

    def _value(self, node: ast.expr | None) -> Any:
        value = self._unveiled(node)
        if not (callable(value) and isroutine(value)) or purity.is_transparent(value):
            return value
        # Whatever is given an imported function, as `map` is, may return anything too.
        self.branch.calls += 1
        parts: tuple[object, ...] = terms.itself, (value,), {}, self.branch.calls
        return self.branch.terms.make(terms.call, *parts, opaque=[value.__name__])

    def _unveiled(self, node: ast.expr | None) -> Any:
        match node:
            case None:
                return None
            case FieldRef() | EventRef():
                return self._scope[node.field]
            case ast.Constant():
                return node.value
            case ast.Compare():
                return self._chain(node)
            case ActiveRef():
                return self._scope[node.state]
            case GlobalRef():
                return self._lookup(node.symbol)
            case ast.Name():
                return getattr(builtins, node.id)
            case ast.Attribute():
                return self.attribute(self._value(node.value), node.attr)
            case ast.BoolOp():
                for each in node.values[:-1]:
                    value = self._value(each)
                    if self.truth(value) == isinstance(node.op, ast.Or):
                        return value
                return self._value(node.values[-1])
            case ast.IfExp():
                holds = self.truth(self._value(node.test))
                return self._value(node.body if holds else node.orelse)
            case ast.UnaryOp(op=ast.Not()):
                return not self.truth(self._value(node.operand))
            case ast.UnaryOp():
                return self._arithmetic(node, self._narrowed(node.operand))
            case ast.BinOp():
                left, right = self._narrowed(node.left), self._narrowed(node.right)
                return self._arithmetic(node, left, right)
            case ast.Subscript():
                return self._subscript(node)
            case ast.Call():
                return self._call(node)
        return self._display(node)

    def _display(self, node: ast.expr) -> Any:
        match node:
            case ast.Slice():
                bounds = map(self._value, (node.lower, node.upper, node.step))
                return self._apply(slice, *bounds, kind=slice)
            case ast.Tuple():
                return self._items(node.elts, tuple)
            case ast.List():
                return self._items(node.elts, list)
            case ast.Set():
                return self._apply(set, self._items(node.elts, list), kind=set)
            case ast.Dict():
                merged: Any = {}
                for key, value in zip(node.keys, node.values, strict=True):
                    merged = self._with(merged, self._value(key), value, key is None)
                return merged
            case ast.JoinedStr():
                return self._apply(_joined, *map(self._narrowed, node.values), kind=str)
            case ast.FormattedValue():
                shown = self._narrowed(node.value)
                if node.conversion in _CONVERSIONS:
                    shown = self._apply(_CONVERSIONS[node.conversion], shown, kind=str)
                layout = self._value(node.format_spec) or ""
                return self._apply(format, shown, layout, kind=str)
        raise TypeError(f"the grammar has no {type(node).__name__}")

    def _with(self, merged: Any, key: Any, node: ast.expr, spread: bool) -> Any:
        value = self._value(node)
        more = value if spread else self._apply(_entry, key, value, kind=dict)
        return self._apply(_merged, merged, more, kind=dict)

    def _items(self, nodes: Sequence[ast.expr], kind: type) -> Any:
        build = terms.list_of if kind is list else terms.tuple_of
        if not any(isinstance(each, ast.Starred) for each in nodes):
            return self._apply(build, *map(self._value, nodes), kind=kind)
        whole = kind()
        for node in nodes:
            if isinstance(node, ast.Starred):
                part = self._narrowed(node.value)
                if kinds.class_of(_kind(part)) is not kind:
                    part = self._apply(kind, part, kind=kind)
            else:
                part = self._items([node], kind)
            whole = self._apply(operator.add, whole, part, kind=kind)
        return whole

    def _arithmetic(self, node: ast.BinOp | ast.UnaryOp, *operands: Any) -> Any:
        classes = {kinds.class_of(_kind(each)) for each in operands}
        kind: kinds.Kind = object
        if classes <= {int, bool} and not isinstance(node.op, ast.Div):
            exponent = operands[-1] if isinstance(node.op, ast.Pow) else 0
            kind = object if isinstance(exponent, Term) or exponent < 0 else int
        elif classes <= {int, bool, float} and not isinstance(node.op, ast.Pow):
            kind = float
        elif classes <= {int, bool, Decimal}:
            kind = Decimal
        elif isinstance(node.op, ast.Add) and len(classes) == 1:
            kind = next((each for each in classes if each in _SIZED), object)
        if isinstance(node.op, ast.Pow | ast.LShift) and type(operands[1]) is int:
            if operands[1] > _LARGEST_EXPONENT:
                raise terms.TooComplex
        result = self._apply(_OPERATIONS[type(node.op)], *operands, kind=kind)
        if kind is int and isinstance(node.op, ast.FloorDiv | ast.Mod):
            if self.truth(self._compare(ast.Eq, operands[1], 0)):
                raise Raised
            return result
        return self._risked(node, result)

    def _risked(self, node: ast.expr, result: Any) -> Any:
        if isinstance(result, Term) and purity.can_raise(node):
            if self.branch.decide(self._apply(terms.raises, result, kind=bool)):
                raise Raised
        return result

    def _subscript(self, node: ast.Subscript) -> Any:
        whole, index = self._narrowed(node.value), self._narrowed(node.slice)
        kind = kinds.item_of(_kind(whole), index)
        if isinstance(node.slice, ast.Slice):
            container = kinds.class_of(_kind(whole))
            kind = container if container in _SIZED else object
        elif _kind(index) is slice:
            kind = object
        if kinds.class_of(_kind(whole)) not in (list, tuple) or _kind(index) is not int:
            item = self._apply(operator.getitem, whole, index, kind=kind)
            return self._risked(node, item)
        size = self.length(whole)
        lowest = self._apply(operator.neg, size, kind=int)
        negative = self.truth(self._compare(ast.Lt, index, 0))
        bound = (ast.GtE, index, lowest) if negative else (ast.Lt, index, size)
        if not self.truth(self._compare(*bound)):
            raise Raised
        index = self.branch.narrowed(index)
        return self._apply(operator.getitem, whole, index, kind=kind)

    def _chain(self, node: ast.Compare) -> Any:
        left, result = self._value(node.left), True
        for relation, operand in zip(node.ops, node.comparators, strict=True):
            if not self.truth(result):
                return False
            right = self._value(operand)
            result, left = self._compare(type(relation), left, right), right
        return result

    def _compare(self, relation: type, left: Any, right: Any) -> Any:
        if relation in _NEGATED:
            return not self.truth(self._compare(_NEGATED[relation], left, right))
        left, right = self.branch.narrowed(left), self.branch.narrowed(right)
        if relation is ast.In:
            return self._contains(right, left)
        if isinstance(right, Term) and not isinstance(left, Term):
            relation, left, right = _MIRRORED.get(relation, relation), right, left
        if isinstance(left, Term):
            if relation is ast.Is and right is None and kinds.excludes_none(left.kind):
                return False
            if left.kind in (int, str) and relation is ast.Eq:
                if right is None or right is left:
                    return right is left
        return self._apply(_OPERATIONS[relation], left, right, kind=bool)

    def _contains(self, whole: Any, item: Any) -> Any:
        options: Any = None
        if isinstance(whole, Term):
            if whole.operation in (terms.list_of, terms.tuple_of):
                options = whole.arguments
        elif isinstance(item, Term) and isinstance(whole, range) and whole.step == 1:
            if item.kind is int:
                low = self.truth(self._compare(ast.GtE, item, whole.start))
                return low and self._compare(ast.Lt, item, whole.stop)
        elif isinstance(item, Term) and type(whole) in (list, tuple, dict):
            options = whole
        elif isinstance(item, Term) and type(whole) in (set, frozenset):
            options = sorted(whole, key=repr)
        plain = _kind(item) in (int, str)
        if options is not None and plain and len(options) <= _MOST_ALTERNATIVES:
            return any(self.truth(self._compare(ast.Eq, item, e)) for e in options)
        return self._apply(operator.contains, whole, item, kind=bool)

    def _call(self, node: ast.Call) -> Any:
        callee = self._unveiled(node.func)
        spread = any(isinstance(each, ast.Starred) for each in node.args)
        symbol = getattr(node.func, "symbol", None)
        if isinstance(symbol, Record) and not spread:
            return self._record(callee, symbol, node)
        if spread:
            arguments = self._items(node.args, tuple)
        else:
            given = [self._narrowed(each) for each in node.args]
            if not node.keywords and (exact := self._builtin(callee, given)):
                return exact[0]
            arguments = self._apply(terms.tuple_of, *given, kind=tuple)
        keywords: Any = {}
        for each in node.keywords:
            keywords = self._with(keywords, each.arg, each.value, False)
        parts = callee, arguments, keywords
        if isinstance(callee, Term) or not purity.is_transparent(callee):
            return self._risked(node, self._opaque(*parts))
        kind = _BUILTIN_RESULTS.get(callee) or kinds.result_of(callee)
        return self._risked(node, self._apply(terms.call, *parts, kind=kind))

    def _opaque(self, callee: Any, arguments: Any, keywords: Any) -> Any:
        """Any value of the declared type, and not always the same one."""
        function, name = callee, getattr(callee, "__name__", "a function")
        if isinstance(callee, Term) and callee.operation is getattr:
            owner, name = callee.arguments
            function = getattr(kinds.class_of(owner.kind), name, None)
            if function and purity.is_transparent(function):
                return self._apply(terms.call, callee, arguments, keywords)
        self.branch.calls += 1
        parts = callee, arguments, keywords, self.branch.calls
        kind = kinds.result_of(function)
        return self.branch.terms.make(terms.call, *parts, kind=kind, opaque=[name])

    def _builtin(self, callee: object, given: list[Any]) -> tuple[Any] | None:
        """The calls whose meaning on terms is kept exactly."""
        if len(given) == 1 and callee is len:
            return (self.length(given[0]),)
        if len(given) == 1 and callee is bool:
            return (self.truth(given[0]),)
        if not given or any(_kind(each) is not int for each in given):
            return None
        best = given[0]
        if len(given) == 1 and callee in (abs, int):
            flip = callee is abs and self.truth(self._compare(ast.Lt, best, 0))
            return (self._apply(operator.neg, best, kind=int) if flip else best,)
        if len(given) == 1 or callee not in (min, max):
            return None
        return (self._extreme(ast.Lt if callee is min else ast.Gt, given),)

    def _record(self, kind: Any, record: Record, node: ast.Call) -> Any:
        names = [each.attribute for each in record.fields]
        given = dict(zip(names, map(self._value, node.args), strict=False))
        given |= {str(each.arg): self._value(each.value) for each in node.keywords}
        values = [
            given[name] if name in given else self._value(each.default)
            for name, each in zip(names, record.fields, strict=True)
        ]
        built = self._apply(kind, *values, kind=kind)
        if isinstance(built, Term):
            for name, value in zip(names, values, strict=True):
                hint = kinds.attributes(kind).get(name, object)
                self.branch.known[self._apply(getattr, built, name, kind=hint)] = value
            narrowed = list(map(self.branch.narrowed, values))
            if not any(isinstance(each, Term) for each in narrowed):
                return kind(*narrowed)
        return built


def is_sized(kind: kinds.Kind) -> bool:
    return kinds.class_of(kind) in _SIZED


def _kind(value: object) -> kinds.Kind:
    return value.kind if isinstance(value, Term) else type(value)


def _joined(*parts: str) -> str:
    return "".join(parts)


def _entry(key: object, value: object) -> dict[object, object]:
    return {key: value}


def _merged(first: Any, second: Any) -> dict[object, object]:
    return {**first, **second}
