"""A step never waits, so no expression may give a coroutine: it would count as true."""

from __future__ import annotations

from mypy import types
from mypy.nodes import CallExpr

from fsmgen.diagnostics import Report
from fsmgen.typecheck.typed_draft import TypedDraft

_HINT = (
    "a step cannot wait: declare the work as a `task`, start it with `run`,"
    " and use `event.result` in its `.done` handler"
)


def check_awaitables(typed: TypedDraft, report: Report) -> None:
    reported: list[tuple[int, int]] = []
    for expression in typed.calls_and_attributes():
        found = typed.type_of(expression)
        if not _is_awaitable(found) and not _maps_to_awaitables(found):
            continue
        code = typed.span_of(expression)
        span = typed.subject.draft.origin_of(code)
        if span and typed.is_written(code) and span[:2] not in reported:
            reported.append(span[:2])
            what = "call" if isinstance(expression, CallExpr) else "attribute"
            message = f"this {what} is async: it gives an awaitable, not its result"
            report.error(span, "awaitable", message, _HINT)


def _is_awaitable(found: types.Type | None) -> bool:
    match proper := types.get_proper_type(found):
        case types.UnionType():
            return any(map(_is_awaitable, proper.items))
        case types.Instance(type=info):
            return bool(info.get("__await__") or info.get("__anext__"))
    return False


def _maps_to_awaitables(found: types.ProperType | None) -> bool:
    """`map(function, items)` makes calls that the spec does not spell out."""
    return (
        isinstance(found, types.Instance)
        and found.type.fullname == "builtins.map"
        and _is_awaitable(found.args[0])
    )
