"""The words in a diagram: `trigger [guard] / statements`, as the spec writes them."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from fsmgen.diagnostics import Span, harmless
from fsmgen.model.code import StartTask, Statement, flatten
from fsmgen.model.machine import Event, History, State, Transition
from fsmgen.syntax.scanner import scan
from fsmgen.syntax.tokens import OPENERS

# In characters. Mermaid breaks a wider label on an arrow a second time.
_ON_ARROW = 28
_IN_STATE = 40
# No line ends in an operator, or starts with a closing brace.
_NO_BREAK = re.compile(r"(?<!\S)([-+*/%<>=!]+|and|or|not|in|is|if) | (?=})")


class Reaction(NamedTuple):
    """All that a transition does, apart from its trigger."""

    condition: str
    statements: tuple[str, ...]
    targets: tuple[State | History, ...]
    local: bool


class Captions:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")

    def title(self, state: State) -> str:
        fields = ", ".join(each.name for each in state.fields)
        title = f"{state.name}({fields})" if fields else state.name
        return harmless(title) + " (parallel)" * state.parallel

    def activities(self, state: State) -> Iterator[str]:
        """What a state does by itself."""
        if state.entry:
            yield from _caption(["entry"], self._statements(state.entry))
        for start in state.starts:
            if isinstance(start, StartTask):
                yield from _wrap(self._excerpt(start.span))
        if state.deferred:
            yield from _wrap("defer " + ", ".join(e.name for e in state.deferred))
        if state.exit:
            yield from _caption(["exit"], self._statements(state.exit))

    def default(self, transition: Transition) -> list[str]:
        return _caption([], self._statements(transition.body), _ON_ARROW)

    def transitions(self, state: State) -> Iterator[tuple[Reaction, list[str]]]:
        """Triggers with the same reaction share a caption."""
        conditions = _conditions(state.transitions)
        triggers: defaultdict[Reaction, list[str]] = defaultdict(list)
        for each in state.transitions:
            targets = tuple(target.node for target in each.targets)
            body = self._statements(each.body)
            reaction = Reaction(conditions[each], body, targets, each.local)
            triggers[reaction].append(_compact(each.label))
        for reaction, names in triggers.items():
            head = [", ".join(names) + " (local)" * reaction.local, reaction.condition]
            width = _ON_ARROW if reaction.targets else _IN_STATE
            yield reaction, _caption(head, reaction.statements, width)

    def _statements(self, block: Sequence[Statement]) -> tuple[str, ...]:
        return tuple(
            self._excerpt(each.span, {inner.span[:2] for inner in flatten([each])})
            for each in block
        )

    def _excerpt(self, span: Span, starts: Collection[tuple[int, ...]] = ()) -> str:
        lines = self._lines[span.line - 1 : span.end_line]
        lines[-1] = lines[-1][: span.end_column]
        if len(lines) == 1:
            return harmless(lines[0][span.column :])
        lines[0] = " " * span.column + lines[0][span.column :]
        return _compact("\n".join(lines), span.line, starts)


def _conditions(transitions: Sequence[Transition]) -> dict[Transition, str]:
    """Arrows have no order, so the guards of one event say in which they are tried."""
    rivals: defaultdict[Event | None, list[Transition]] = defaultdict(list)
    for each in transitions:
        rivals[each.event].append(each)
    conditions = {}
    for group in rivals.values():
        numbered = sum(each.guard_text is not None for each in group) > 1
        for rank, each in enumerate(group, 1):
            if each.guard_text is None:
                conditions[each] = "[else]" if rank > 1 else ""
            else:
                conditions[each] = (
                    f"[{f'{rank}: ' * numbered}{harmless(each.guard_text)}]"
                )
    return conditions


def _compact(code: str, line: int = 1, starts: Collection[tuple[int, ...]] = ()) -> str:
    """`code` with no comments, and a line break only between the branches of an `if`.

    `starts` are the positions at which its statements begin.
    """
    if "\n" not in code:
        return harmless(code)
    tokens = [t for t in scan(code, line=line) if t.type not in ("COMMENT", "NEWLINE")]
    text = harmless(tokens[0].text)
    for before, token in zip(tokens, tokens[1:], strict=False):
        if before.text == "}" and token.text in ("elif", "else"):
            text += "\n"
        elif before.span.end_line == token.span.line:
            text += " " * (before.span.end_column < token.span.column)
        elif token.span[:2] in starts:
            text += " " if before.text in ("{", ";") else "; "
        elif token.text not in (")", "]") and before.text not in OPENERS:
            text += " "
        elif before.text == ",":
            text = text[:-1]
        text += harmless(token.text)
    return text


def _caption(
    head: list[str], statements: Sequence[str], width: int = _IN_STATE
) -> list[str]:
    """One line if that fits. Else the statements, and then the guard, get their own."""
    start = " ".join(head).strip()
    whole = f"{start} / {'; '.join(statements)}".lstrip() if statements else start
    if len(whole) <= width:
        return whole.splitlines()
    parts = [start] if len(start) <= width else head
    parts = [*parts, *(f"/ {each}" for each in statements)]
    return [line for part in parts for line in _wrap(part, width)]


def _wrap(text: str, width: int = _IN_STATE) -> list[str]:
    if len(text) <= width:
        return text.splitlines()
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    parts = _NO_BREAK.sub("\\1\0", text).splitlines()
    return [line.replace("\0", " ") for part in parts for line in wrapper.wrap(part)]
