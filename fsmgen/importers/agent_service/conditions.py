"""The conditions of `next_node`, as guards."""

from __future__ import annotations

from fsmgen.importers.agent_service.document import Item, Unsupported, unknown
from fsmgen.importers.agent_service.expressions import Kind, Value, constant, literal
from fsmgen.importers.agent_service.workflow import Workflow

_JOINED_BY = {"ALL": " and ", "ANY": " or ", "NOT": " or "}
_ALONE = {"has_duplicates": "has_duplicates({})", "is_null": "{} is None", "bool": "{}"}
_ORDERS = {"greater_than": ">", "less_than": "<"}
_OPERATORS = ["equals", "contains", "is_in", *_ORDERS, *_ALONE]
_NUMBERS = {Kind.INTEGER, Kind.NUMBER}


def guard(item: Item, workflow: Workflow, *, nested: bool = False) -> str:
    if not item.entries().keys() & {"conditions", "logical_operator"}:
        return _unary(item, workflow)
    given = item.fields("conditions", "logical_operator input_names")
    logic = given.get("logical_operator", Item(item.span, "ALL"))
    if (name := logic.text().upper()) not in _JOINED_BY:
        raise unknown(logic.span, "unsupported logical operator", name, _JOINED_BY)
    parts = [guard(each, workflow, nested=True) for each in given["conditions"].items()]
    if not parts:
        raise Unsupported(given["conditions"].key, "`conditions` is empty")
    joined = _JOINED_BY[name].join(parts)
    if name == "NOT":
        return f"not ({joined})"
    return f"({joined})" if nested and len(parts) > 1 else joined


def _unary(item: Item, workflow: Workflow) -> str:
    given = item.fields("condition_input_var operator", "reference_var")
    subject = workflow.source(given["condition_input_var"])
    operator = given["operator"].text()
    if subject.is_one_text and not (subject.is_answer and operator == "has_duplicates"):
        subject = Value(subject.text, Kind.TEXT)
    if operator not in _OPERATORS:
        raise unknown(
            given["operator"].span, "unsupported operator", operator, _OPERATORS
        )
    if (subject.kind, operator) == (Kind.DATA, "bool"):
        return f"content_of({subject.code})"
    if operator in _ALONE:
        return _ALONE[operator].format(subject.code)
    if "reference_var" not in given:
        hint = "`is_null` tests for null"
        raise Unsupported(item.span, f"`{operator}` needs a `reference_var`", hint)
    written = given["reference_var"]
    if operator in _ORDERS:
        reference = constant(written.data())
        if {subject.kind, reference.kind} <= _NUMBERS:
            return f"{subject.code} {_ORDERS[operator]} {reference.code}"
        return f"{operator}({subject.code}, {reference.code})"
    if subject.kind is Kind.DATA and (test := _untyped(subject, operator, written)):
        return test
    reference = _reference(written, subject, among=operator == "is_in")
    if operator == "equals":
        kinds = {subject.kind, reference.kind}
        is_open = subject.kind is Kind.DATA or kinds == {Kind.MESSAGES, Kind.DATA}
        if len(kinds) > 1 and not is_open and not kinds <= _NUMBERS:
            message = f"a value of type `{subject.kind}` never equals this"
            raise Unsupported(written.span, message)
        return f"{subject.data} == {reference.code}"
    if operator == "is_in":
        if subject.kind is Kind.TEXT:
            return f"{subject.code} in {reference.code}"
        return f"contains({reference.code}, {subject.data})"
    if subject.kind in (Kind.TEXT, Kind.MESSAGES):
        return f"{literal(written.text())} in {subject.text}"
    return f"contains({subject.code}, {reference.code})"


def _untyped(subject: Value, operator: str, written: Item) -> str | None:
    """The subject may turn out to be text or a message, so `yes` is also "yes"."""
    content = f"content_of({subject.code})"
    if operator == "is_in" and isinstance(written.content, list):
        choices = [each for item in written.content for each in _readings(item)]
        return f"{content} in {literal(choices)}"
    if not isinstance(written.content, str):
        return None
    readings = _readings(written)
    if operator == "equals":
        if len(readings) == 1:
            return f"{content} == {literal(readings[0])}"
        return f"{content} in {literal(readings)}"
    if operator == "is_in":
        return f"contains({literal(written.content)}, {content})"
    tests = [f"contains({content}, {literal(each)})" for each in readings]
    return tests[0] if len(tests) == 1 else f"({' or '.join(tests)})"


def _readings(item: Item) -> list[object]:
    is_spelled = item.tag in ("int", "float", "bool")
    return [item.data(), item.content] if is_spelled else [item.data()]


def _reference(item: Item, subject: Value, *, among: bool) -> Value:
    """Beside text, a reference is text as typed: YAML would read `yes` as true."""
    if among and isinstance(item.content, list):
        choices = [each for each in item.content if not each.is_null]
        if subject.kind is Kind.TEXT:
            return constant([each.text() for each in choices])
        return constant([each.unquoted().data() for each in choices])
    if subject.kind is not Kind.TEXT:
        return constant((item if among else item.unquoted()).data())
    return constant(item.text())
