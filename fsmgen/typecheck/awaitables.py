"""A step never waits, so no expression may give a coroutine: it would count as true."""

from __future__ import annotations

from collections.abc import Iterator

from mypy import types
from mypy.nodes import CallExpr, Expression

from fsmgen.diagnostics import Report
from fsmgen.typecheck.typed_draft import TypedDraft

_HINT = (
    "a step cannot wait: declare the work as a `task`, start it with `run`,"
    " and use `event.result` in its `.done` handler"
)


def check_awaitables(typed: TypedDraft, report: Report) -> None:
    for what, expression in _asynchronous(typed):
        code = typed.span_of(expression)
        if typed.is_written(code) and (span := typed.subject.draft.origin_of(code)):
            message = f"this {what} is async: it gives an awaitable, not its result"
            report.error(span, "awaitable", message, _HINT)


def _asynchronous(typed: TypedDraft) -> Iterator[tuple[str, Expression]]:
    for expression in typed.calls_and_attributes():
        if _is_awaitable(typed.type_of(expression)):
            yield (
                "call" if isinstance(expression, CallExpr) else "attribute"
            ), expression
        # `filter(function, items)` makes calls that the spec does not spell out.
        for argument in expression.args if isinstance(expression, CallExpr) else ():
            passed = typed.type_of(argument)
            if isinstance(passed, types.CallableType) and _is_awaitable(
                passed.ret_type
            ):
                yield "function", argument


def _is_awaitable(found: types.Type | None) -> bool:
    match proper := types.get_proper_type(found):
        case types.UnionType():
            return any(map(_is_awaitable, proper.items))
        case types.Instance(type=info):
            return bool(info.get("__await__") or info.get("__anext__"))
    return False
