"""Text to tree."""

from __future__ import annotations

from dataclasses import dataclass

from fsmgen.diagnostics import Note, Report, Span
from fsmgen.syntax import limits, tree
from fsmgen.syntax.brackets import balance
from fsmgen.syntax.faults import Fault, Refusal
from fsmgen.syntax.reader import Reader
from fsmgen.syntax.scanner import normalise, scan, scan_file
from fsmgen.syntax.tokens import Token

_START = Span(1, 0, 1, 0)
_LONG = 200_000
_NO_HEADER = "a spec starts with its header"
_ADD_HEADER = "write `machine Name` first"


@dataclass
class Reading:
    """All that was read of a file. It is `sound` if it had no syntax error."""

    spec: tree.Spec
    tokens: list[Token]
    comments: list[Token]
    sound: bool


def parse(text: str, report: Report) -> tree.Spec | None:
    """The tree, or None once the syntax errors are reported."""
    reading = read(text, report)
    return reading.spec if reading and reading.sound else None


def parse_partial(text: str, report: Report) -> tree.Spec | None:
    """Like `parse`, but keeps what could be read. None only past a limit."""
    reading = read(text, report)
    return reading.spec if reading else None


def read(text: str, report: Report) -> Reading | None:
    faults: list[Fault] = []
    try:
        if len(text) > limits.FILE_CHARACTERS:
            raise limits.too_long(_START, f"{limits.FILE_CHARACTERS:,} characters")
        text = normalise(text)
        if len(text) > _LONG:
            _refuse_another_format(text)
        tokens, comments = scan_file(text)
        tokens, unclosed = balance(tokens)
        reader = Reader(tokens, "spec")
        faults = reader.faults
        found = reader.read_items()
        # An error on the same line, such as an open string, explains an open brace.
        explained = {fault.span.line for fault in faults}
        faults += [fault for fault in unclosed if fault.span.line not in explained]
        header = _header(found, tokens, faults)
        items = [item for item in found if not isinstance(item, tree.Header)]
        return Reading(tree.Spec(text, header, items), tokens, comments, not faults)
    except Refusal as refusal:
        faults.append(refusal)
        return None
    finally:
        for fault in faults[: limits.ERRORS + 1]:
            fault.add_to(report)


def _refuse_another_format(text: str) -> None:
    """Listing the errors of a long log or table would be slow, and help nobody."""
    code = (token for token in scan(text) if token.type not in ("COMMENT", "NEWLINE"))
    first = next(code, None)
    if first and first.text != "machine":
        raise Refusal(first.span, _NO_HEADER, _ADD_HEADER)


def _header(
    items: list[tree.Node], tokens: list[Token], faults: list[Fault]
) -> tree.Header:
    headers = [item for item in items if isinstance(item, tree.Header)]
    if not headers:
        start = tokens[0].span if tokens else _START
        if not any(fault.span.line == start.line for fault in faults):
            message = _NO_HEADER if tokens else "this spec is empty"
            faults.append(Fault(start, message, _ADD_HEADER))
        return tree.Header(_START, tree.Name(_START, "Machine"), None, None)
    first, *others = headers
    if first is not items[0]:
        faults.append(
            Fault(first.span, "the header must come first", "move this line to the top")
        )
    for other in others:
        faults.append(
            Fault(
                other.span,
                "a file holds only one machine",
                f"move `{other.name.text}` to a file of its own",
                Note(first.span, "the first machine starts here"),
            )
        )
    return first
