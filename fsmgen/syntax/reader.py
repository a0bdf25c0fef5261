"""Feeds tokens to the parser: tells keywords from names, and recovers from errors.

After an error it skips to the next `{`, `}` or end of an item, and drops what it had
read of the broken item until the rest can end there. So `state A(x: ) { ... }` still
gives a state with its members, and errors further on are found in the same run.
"""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Any, NamedTuple

from fsmgen.diagnostics import Span
from fsmgen.syntax import limits
from fsmgen.syntax.faults import Fault, Refusal
from fsmgen.syntax.grammar import grammar
from fsmgen.syntax.messages import Situation, explain
from fsmgen.syntax.strings import read_string
from fsmgen.syntax.tokens import CLOSERS, OPENERS, Token


class _Open(NamedTuple):
    """A bracket that the parser is inside, and the height of its stack just after."""

    token: Token
    height: int
    # How many brackets of the same kind it is inside, counting itself.
    depth: int
    kind: str
    item_start: int


class Reader:
    def __init__(self, tokens: list[Token], rule: str) -> None:
        self.faults: list[Fault] = []
        self._tokens = tokens
        self._index = 0
        self._grammar = grammar()
        self._stack = [self._grammar.starts[rule]]
        self._values: list[Any] = []
        self._end = self._grammar.ends[rule]
        self._open: list[_Open] = []
        self._item_start = 0

    def read_items(self) -> list[Any]:
        while self._index < len(self._tokens):
            try:
                self._read_until(len(self._tokens))
            except Refusal:
                raise
            except Fault as fault:
                self._record(fault)
                self._recover(fault)
        items: list[Any] = self._finish()
        return items

    def read_value(self) -> ast.expr:
        self._read_until(len(self._tokens) - 1)
        value: ast.expr = self._finish().value
        return value

    def _finish(self) -> Any:
        state = self._stack[-1]
        self._grammar.feed(self._stack, self._values, _END)
        if self._stack[-1] != self._end:
            raise explain(self._situation(state))
        return self._values[-1]

    def _read_until(self, end: int) -> None:
        tokens, keywords = self._tokens, self._grammar.keywords
        feed, stack, values = self._grammar.feed, self._stack, self._values
        while self._index < end:
            token = tokens[self._index]
            kind, text = token.type, token.text
            if kind == "NAME":
                if text in keywords and self._is_keyword(keywords[text]):
                    token.type = keywords[text]
            elif kind == "NEWLINE":
                if self._line_continues():
                    token.type = "CONTINUATION"
                    self._index += 1
                    continue
            elif kind == "STRING":
                token.literal = read_string(token, _read_value)
            state = stack[-1]
            if not feed(stack, values, token):
                raise explain(self._situation(state))
            self._index += 1
            if len(stack) > limits.PARSER_STACK:
                raise limits.too_deep(token.span)
            if text in OPENERS:
                self._enter(token)
            elif text in CLOSERS:
                self._item_start = self._open.pop().item_start
            elif text == "\n" or text == ";":
                self._item_start = self._index

    def _is_keyword(self, keyword: str) -> bool:
        choices = self._grammar.table[self._stack[-1]]
        if keyword not in choices:
            return False
        if "NAME" not in choices:
            return True
        as_keyword = self._grammar.after(self._stack, keyword)
        as_name = self._grammar.after(self._stack, "NAME")
        if as_keyword is None or as_name is None:
            return as_keyword is not None
        following = self._tokens[self._index + 1]
        return self._can_take(as_keyword, following) or not self._can_take(
            as_name, following
        )

    def _can_take(self, stack: list[int], token: Token) -> bool:
        kinds = (token.type, self._grammar.keywords.get(token.text, ""))
        return any(self._grammar.after(stack, kind) for kind in kinds)

    def _line_continues(self) -> bool:
        in_brackets = self._open and not self._open[-1].token.block
        if in_brackets and self._open[-1].token.partner:
            return True
        if self._index + 1 == len(self._tokens):
            return False
        previous = self._tokens[self._index - 1]
        following = self._tokens[self._index + 1]
        if in_brackets:
            # The bracket is never closed; it reaches as far as the indented lines.
            return following.span.column > self._tokens[self._item_start].span.column
        if following.text in ("else", "elif") and previous.text == "}":
            # A field or an action may have that name too.
            behind = self._tokens[self._index + 2].text
            return not behind.endswith("=") and (following.text, behind) != (
                "else",
                "(",
            )
        if following.text == "{":
            return self._takes_block(self._stack)
        return following.text == "->" or previous.text == ","

    def _takes_block(self, stack: list[int]) -> bool:
        inside = self._grammar.after(stack, "LBRACE")
        return inside is not None and self._grammar.holds_lines(inside)

    def _enter(self, token: Token) -> None:
        choices = self._grammar.table[self._stack[-1]]
        token.block = next((each for each in _BLOCKS if each in choices), None)
        kind = token.block or "expression"
        outer = self._open[-1] if self._open else None
        depth = outer.depth + 1 if outer and outer.kind == kind else 1
        limits.check_brackets(token, kind, depth)
        self._open.append(_Open(token, len(self._stack), depth, kind, self._item_start))
        if token.block:
            self._item_start = self._index

    def _situation(self, state: int) -> Situation:
        """`state` is the parser's before the token, which may have ended some rules."""
        choices = self._grammar.table[state]
        blocks = [each.token.block for each in self._open if each.token.block]
        item = self._tokens[self._item_start : self._index]
        token, *following = self._tokens[self._index : self._index + 2]
        return Situation(
            token,
            following[0] if following else token,
            [each for each in item if each.text != "\n"],
            [each.token for each in self._open if not each.token.block],
            {
                self._grammar.spellings.get(kind, kind)
                for kind in self._grammar.table[self._stack[-1]]
                if kind.isupper() and self._grammar.after(self._stack, kind)
            },
            blocks[-1] if blocks else "items",
            after_value=self._grammar.types["**"] in choices
            and "NUMBER" not in choices,
        )

    def _record(self, fault: Fault) -> None:
        # A second error on one line is usually an echo of the first.
        if self.faults and self.faults[-1].span.line == fault.span.line:
            return
        if len(self.faults) == limits.ERRORS:
            raise Refusal(
                fault.span,
                f"reading stops after {limits.ERRORS} errors",
                "mend those above, or check that this file is a spec",
            )
        self.faults.append(fault)

    def _recover(self, fault: Fault) -> None:
        if self._mend(fault):
            return
        while self._open and not self._open[-1].token.block:
            bracket = self._open.pop()
            self._unwind(bracket.height - 1)
            self._skip_past(bracket.token)
        may_open_block = True
        while True:
            token = self._tokens[self._index]
            ends_item = token.text in ("\n", ";") or (token.text == "}" and self._open)
            if ends_item or (token.text == "{" and may_open_block):
                if self._resume_at(token):
                    if ends_item:
                        self._item_start = self._index
                    return
                may_open_block = False
            self._index += 1
            if token.text in OPENERS:
                self._skip_past(token)

    def _mend(self, fault: Fault) -> bool:
        """Go on as if the keyword or symbol that the fault suggests had been written."""
        token = self._tokens[self._index]
        text = (fault.replacement or "").strip()
        kind = self._grammar.types.get(text)
        if kind and fault.span == token.span and self._grammar.after(self._stack, kind):
            self._tokens[self._index] = replace(token, type=kind, text=text)
            return True
        return False

    def _skip_past(self, opener: Token) -> None:
        if opener.partner:
            self._index = self._tokens.index(opener.partner, self._index) + 1

    def _resume_at(self, token: Token) -> bool:
        """Unwind the parser, within the current block, until it can take the token."""
        floor = self._open[-1].height if self._open else 1
        for height in range(len(self._stack), floor - 1, -1):
            stack = self._stack[:height]
            if (
                self._takes_block(stack)
                if token.text == "{"
                else self._grammar.after(stack, token.type)
            ):
                self._unwind(height)
                return True
        return False

    def _unwind(self, height: int) -> None:
        del self._stack[height:]
        del self._values[height - 1 :]


_BLOCKS = ("members", "statements", "enum_members")
_END = Token("$END", "", Span(1, 0, 1, 0), 0)


def _read_value(tokens: list[Token]) -> ast.expr:
    return Reader(tokens, "value").read_value()
