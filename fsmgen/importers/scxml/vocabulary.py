"""Which elements and attributes translate, and where. The others are named."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from fsmgen.diagnostics import Report, closest
from fsmgen.importers.scxml.document import NAMESPACE, Element

STATES = ("state", "parallel", "final")
STATEMENTS = ("raise", "send", "cancel", "assign", "log", "if")
BLOCKS = ("onentry", "onexit", "transition")

_IN_A_STATE = ("state", "parallel", "history", "datamodel", *BLOCKS)
_CHILDREN = {
    "scxml": (*STATES, "datamodel", "transition", "initial"),
    "state": (*_IN_A_STATE, "final", "initial"),
    "parallel": _IN_A_STATE,
    "final": ("onentry", "onexit", "datamodel", "donedata"),
    "initial": ("transition",),
    "history": ("transition",),
    "datamodel": ("data",),
    "send": ("param", "content"),
    "donedata": ("param", "content"),
    "if": (*STATEMENTS, "elseif", "else"),
    **dict.fromkeys(BLOCKS, STATEMENTS),
}
_ATTRIBUTES = {
    "scxml": "initial name version datamodel binding profile",
    "state": "id initial",
    "parallel": "id",
    "final": "id",
    "initial": "id",
    "history": "id type",
    "transition": "event cond target type",
    "data": "id expr",
    "raise": "event",
    "send": "event eventexpr target targetexpr type typeexpr id delay delayexpr namelist",
    "cancel": "sendid sendidexpr",
    "assign": "location expr",
    "log": "label expr",
    "if": "cond",
    "elseif": "cond",
    "param": "name expr location",
    "content": "expr",
}
_REQUIRED = {
    "data": "id",
    "raise": "event",
    "assign": "location",
    "if": "cond",
    "elseif": "cond",
    "param": "name",
}
_CHOICES = {
    ("scxml", "datamodel"): ("ecmascript", "python", "null"),
    ("scxml", "binding"): ("early", "late"),
    ("history", "type"): ("shallow", "deep"),
    ("transition", "type"): ("external", "internal"),
}
# What to do instead, for each part of the standard that a spec has no match for.
_NO_TRANSLATION = {
    "script": "remove it, then write its logic as an action or an imported function",
    "invoke": "remove it, then declare a `task` in the spec and start it with `run`",
    "foreach": "remove it, then write the loop as an imported function",
    "src": "put the value in `expr`; nothing outside the file is read",
    "idlocation": "give the send a fixed `id`",
}


class Untranslatable(Exception):
    """Why a part of an element has no exact translation."""

    def __init__(self, reason: str, hint: str | None = None) -> None:
        super().__init__(reason)
        self.hint = hint


@contextmanager
def translating(element: Element, report: Report) -> Iterator[None]:
    """Report, at the element, what cannot be translated, and go on after the block."""
    try:
        yield
    except Untranslatable as problem:
        message = f"cannot translate this `<{element.tag}>`: {problem}"
        report.error(element.span, "untranslatable", message, problem.hint)


def prune(root: Element, report: Report) -> bool:
    """Report and remove what does not translate. False if this is no SCXML at all."""
    if root.tag != "scxml":
        hint = f'it starts with `<scxml xmlns="{NAMESPACE}">`'
        message = f"the root element is `<{root.tag}>`, so this is not SCXML"
        report.error(root.span, "invalid-scxml", message, hint)
        return False
    for element in root.walk():
        _check_attributes(element, report)
        element.children = [
            child for child in element.children if _is_kept(child, element, report)
        ]
    return True


def _is_kept(child: Element, parent: Element, report: Report) -> bool:
    allowed = _CHILDREN.get(parent.tag, ())
    if child.tag in allowed:
        required = _REQUIRED.get(child.tag)
        if not required or child.get(required):
            return True
        message = f"`<{child.tag}>` needs the attribute `{required}`"
        report.error(child.span, "invalid-scxml", message)
    elif child.tag in _NO_TRANSLATION:
        message = f"cannot translate `<{child.tag}>`"
        report.error(child.span, "untranslatable", message, _NO_TRANSLATION[child.tag])
    elif parent.tag in ("data", "assign", "content"):
        message = f"cannot translate XML as the value of `<{parent.tag}>`"
        report.error(parent.span, "untranslatable", message)
    elif not child.tag.startswith("{"):
        match = closest(child.tag, allowed)
        message = f"`<{child.tag}>` cannot stand in `<{parent.tag}>`"
        hint = match and f"did you mean `<{match}>`?"
        report.error(child.span, "invalid-scxml", message, hint)
    # Elsewhere, another namespace's elements are an editor's notes, and do nothing.
    elif "raise" in allowed and not child.tag.endswith(("}editorinfo", "}metadata")):
        message = f"cannot translate the custom action `<{child.tag}>`"
        hint = "remove it, then declare an `action` in the spec"
        report.error(child.span, "untranslatable", message, hint)
    return False


def _check_attributes(element: Element, report: Report) -> None:
    hint: str | None
    known = _ATTRIBUTES.get(element.tag, "").split()
    for name in element.attributes:
        value, choices = element.get(name), _CHOICES.get((element.tag, name))
        if choices and value not in choices:
            message = f'cannot translate `{name}="{value}"`'
            hint = "it may be " + " or ".join(f"`{each}`" for each in choices)
            report.error(element.span, "untranslatable", message, hint)
        elif name in ("src", "idlocation"):
            message = f"cannot translate `{name}` of `<{element.tag}>`"
            report.error(element.span, "untranslatable", message, _NO_TRANSLATION[name])
        elif name not in known:
            match = closest(name, known)
            message = f"`<{element.tag}>` has no attribute `{name}`, so it is ignored"
            hint = match and f"did you mean `{match}`?"
            report.warning(element.span, "ignored", message, hint)
