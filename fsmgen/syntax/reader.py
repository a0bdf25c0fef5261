"""Feeds tokens to lark's parser: tells keywords from names, and recovers from errors.

After an error it skips to the next `{`, `}` or end of an item, and drops what it had
read of the broken item until the rest can end there. So `state A(x: ) { ... }` still
gives a state with its members, and errors further on are found in the same run.
"""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Any, NamedTuple

from lark import UnexpectedToken

from fsmgen.diagnostics import Span
from fsmgen.syntax import limits
from fsmgen.syntax.faults import Fault, Refusal
from fsmgen.syntax.grammar import grammar
from fsmgen.syntax.messages import Situation, explain, unclosed_block
from fsmgen.syntax.strings import read_string
from fsmgen.syntax.tokens import CLOSERS, OPENERS, Token


class _Open(NamedTuple):
    """A bracket that the parser is inside, and the height of its stack just after."""

    token: Token
    height: int
    # How many brackets of the same kind it is inside, counting itself.
    depth: int
    kind: str


class Reader:
    def __init__(self, tokens: list[Token], rule: str) -> None:
        self.faults: list[Fault] = []
        self._tokens = tokens
        self._index = 0
        self._grammar = grammar()
        self._parser: Any = self._grammar.start(rule)
        self._stack: list[int] = self._parser.state_stack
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
            if self._index == len(self._tokens) and self._open:
                self._close_blocks()
        items: list[Any] = self._finish()
        return items

    def read_value(self) -> ast.expr:
        self._read_until(len(self._tokens) - 1)
        try:
            value: ast.expr = self._finish().value
        except UnexpectedToken:
            raise explain(self._situation()) from None
        return value

    def _finish(self) -> Any:
        return self._parser.feed_token(_END, True)

    def _read_until(self, end: int) -> None:
        tokens, keywords = self._tokens, self._grammar.keywords
        feed = self._parser.feed_token
        while self._index < end:
            token = tokens[self._index]
            kind, text = token.type, token.text
            if kind == "NAME":
                if text in keywords and self._is_keyword(keywords[text]):
                    token.type = keywords[text]
            elif kind == "NEWLINE":
                if self._line_continues():
                    self._index += 1
                    continue
            elif kind == "STRING":
                token.literal = read_string(token, _read_value)
            try:
                feed(token)
            except UnexpectedToken:
                raise explain(self._situation()) from None
            self._index += 1
            if text in OPENERS:
                self._enter(token)
            elif text in CLOSERS:
                self._open.pop()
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
        if self._open and self._open[-1].kind == "expression":
            return self._open[-1].token.partner is not None
        if self._index + 1 == len(self._tokens):
            return False
        previous = self._tokens[self._index - 1]
        following = self._tokens[self._index + 1]
        if following.text in ("else", "elif"):
            return previous.text == "}" and self._tokens[self._index + 2].text != "="
        if following.text == "{":
            return self._takes_block(self._stack)
        return following.text == "->" or previous.text == ","

    def _takes_block(self, stack: list[int]) -> bool:
        inside = self._grammar.after(stack, "LBRACE")
        return inside is not None and self._grammar.holds_lines(inside)

    def _enter(self, token: Token) -> None:
        choices = self._grammar.table[self._stack[-1]]
        token.opens_block = self._grammar.holds_lines(self._stack)
        kind = next((each for each in _BLOCKS if each in choices), "expression")
        outer = self._open[-1] if self._open else None
        depth = outer.depth + 1 if outer and outer.kind == kind else 1
        limits.check_brackets(token, kind, depth)
        self._open.append(_Open(token, len(self._stack), depth, kind))
        if token.opens_block:
            self._item_start = self._index

    def _situation(self) -> Situation:
        terminals = self._grammar.table[self._stack[-1]]
        blocks = [each.kind for each in self._open if each.token.opens_block]
        return Situation(
            self._tokens,
            self._index,
            self._item_start,
            {
                kind
                for kind in terminals
                if kind.isupper() and self._grammar.after(self._stack, kind)
            },
            blocks[-1] if blocks else "items",
            [each.token for each in self._open if not each.token.opens_block],
        )

    def _record(self, fault: Fault) -> None:
        # A second error on one line is usually an echo of the first.
        if self.faults and self.faults[-1].span.line == fault.span.line:
            return
        if len(self.faults) == limits.ERRORS:
            raise Refusal(fault.span, f"reading stops after {limits.ERRORS} errors")
        self.faults.append(fault)

    def _recover(self, fault: Fault) -> None:
        if self._mend(fault):
            return
        while self._open and not self._open[-1].token.opens_block:
            self._skip_past(self._open.pop().token.partner)
        while not self._resume_at(self._tokens[self._index]):
            token = self._tokens[self._index]
            self._skip_past(token.partner if token.text in OPENERS else None)
            if self._tokens[self._index] is token:
                self._index += 1

    def _mend(self, fault: Fault) -> bool:
        """Go on as if the fault's one-word replacement had been written."""
        token = self._tokens[self._index]
        kind = self._grammar.types.get(fault.replacement or "")
        if not kind or fault.span != token.span or token.text in (*OPENERS, *CLOSERS):
            return False
        if not self._grammar.after(self._stack, kind):
            return False
        self._tokens[self._index] = replace(
            token, type=kind, text=fault.replacement or ""
        )
        return True

    def _skip_past(self, closer: Token | None) -> None:
        while closer and self._tokens[self._index].offset <= closer.offset:
            self._index += 1

    def _resume_at(self, token: Token) -> bool:
        """Unwind the parser, within the current block, until it can take the token."""
        if token.text not in ("\n", ";", "{", "}"):
            return False
        floor = self._open[-1].height if self._open else 1
        for height in range(len(self._stack), floor - 1, -1):
            stack = self._stack[:height]
            taken = self._grammar.after(stack, token.type)
            if taken is None or (token.text == "{" and not self._takes_block(stack)):
                continue
            # A `}` must close the block, not a set that is being dropped.
            if token.text == "}" and len(taken) > floor + 3:
                continue
            del self._stack[height:]
            del self._parser.value_stack[height - 1 :]
            return True
        return False

    def _close_blocks(self) -> None:
        last = self._tokens[-1]
        if not self.faults:
            self._record(unclosed_block(self._tokens, self._open[-1].token))
        closer = replace(last, type="RBRACE", text="}")
        self._tokens += [closer, last] * len(self._open)
        self._read_until(len(self._tokens))


_BLOCKS = ("members", "statements", "enum_members")
_END = Token("$END", "", Span(1, 0, 1, 0), 0)


def _read_value(tokens: list[Token]) -> ast.expr:
    return Reader(tokens, "value").read_value()
