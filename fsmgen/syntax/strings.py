"""String tokens to `ast` nodes.

The fields of an f-string are parsed by our own grammar, so they have exact positions
and the same subset as any expression. The rules for quotes and backslashes in them
are Python 3.11's, on every version.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from fsmgen.syntax import limits, literals
from fsmgen.syntax.brackets import pair_brackets
from fsmgen.syntax.expressions import at, joined
from fsmgen.syntax.faults import Fault
from fsmgen.syntax.scanner import line_break_after, scan
from fsmgen.syntax.tokens import CLOSERS, OPENERS, Token, span_within

ReadValue = Callable[[list[Token]], ast.expr]

_TEXT = re.compile(r"(?:\\N\{[^{}]*\}|\\[^{}]|[^{}])*+")
_RAW_TEXT = re.compile(r"[^{}]*")
_FIELD_TAIL = re.compile(r"(?P<echo>=\s*)?(?:!(?P<conversion>[rsa]))?")


def read_string(token: Token, read_value: ReadValue) -> ast.Constant | ast.JoinedStr:
    prefix, quote, body = literals.split_string(token.text)
    if "f" in prefix:
        return _FString(token, read_value).parts(depth=0)
    value = literals.string(prefix, quote, body, token.span)
    return at(ast.Constant(value), token.span)


class _FString:
    def __init__(self, token: Token, read_value: ReadValue) -> None:
        prefix, self.quote, _ = literals.split_string(token.text)
        self.prefix = prefix.replace("f", "")
        self.token = token
        self.read_value = read_value
        self.text = token.text[: -len(self.quote)]
        self.index = len(prefix) + len(self.quote)

    def parts(self, depth: int) -> ast.JoinedStr:
        """The whole string, or with a depth, the format after a field's colon."""
        pattern = _RAW_TEXT if self.prefix else _TEXT
        parts: list[ast.expr] = []
        while True:
            start = self.index
            if found := pattern.match(self.text, start):
                self.index = found.end()
            body = self.text[start : self.index]
            value = literals.string(self.prefix, self.quote, body, self.token.span)
            parts.append(self._constant(value))
            ahead = self.text[self.index : self.index + 2]
            if not ahead or (depth and ahead[0] == "}"):
                return joined(parts, self.token.span)
            if not depth and ahead in ("{{", "}}"):
                parts.append(self._constant(ahead[0]))
                self.index += 2
            elif ahead[0] == "}":
                raise self._fault("this `}` closes nothing", "write `}}` for a brace")
            else:
                parts += self._field(depth)

    def _field(self, depth: int) -> list[ast.expr]:
        if depth > 1:
            raise self._fault(
                "the formats of this f-string are nested too deeply",
                limits.USE_A_FUNCTION,
            )
        start = self.index
        value = self.read_value(self._expression_tokens())
        tail = _FIELD_TAIL.match(self.text, self.index)
        assert tail
        self.index = tail.end()
        layout = None
        if self.text.startswith(":", self.index):
            self.index += 1
            layout = self.parts(depth + 1)
        if not self.text.startswith("}", self.index):
            raise self._fault(
                "expected `}` to end this field of the f-string",
                "a field is `{value}`, `{value!r}` or `{value:format}`",
            )
        self.index += 1
        conversion = tail["conversion"] or ("r" if tail["echo"] and not layout else "")
        field = ast.FormattedValue(value, ord(conversion) if conversion else -1, layout)
        echo = self.text[start + 1 : tail.end("echo")] if tail["echo"] else ""
        span = span_within(self.token, start, self.index)
        return [self._constant(echo), at(field, span)]

    def _expression_tokens(self) -> list[Token]:
        """Those of the field that opens at `index`, which moves to their end."""
        brace = span_within(self.token, self.index, self.index + 1)
        tokens: list[Token] = []
        depth = 0
        for token in scan(self.text, self.index + 1, brace.line, brace.end_column):
            if not depth and token.text in ("}", "!", ":", "="):
                if not tokens:
                    raise self._fault(
                        "this field of the f-string is empty", "write `{{}}` for braces"
                    )
                self.index = token.offset
                pair_brackets(tokens)
                return [*tokens, line_break_after(tokens[-1])]
            if token.type == "NEWLINE":
                continue
            if (
                "\\" in token.text
                or "#" == token.text[0]
                or not token.text.isprintable()
            ):
                raise Fault(
                    token.span,
                    "a field of an f-string cannot hold an escape or a comment",
                    "name the text with `const`, and use that name here",
                )
            depth += (token.text in OPENERS) - (token.text in CLOSERS)
            tokens.append(token)
        raise self._fault(
            "this `{` of the f-string is never closed",
            "write `{{` for a brace; inside a field, use the other kind of quotes",
        )

    def _constant(self, value: str | bytes) -> ast.Constant:
        return at(ast.Constant(value), self.token.span)

    def _fault(self, message: str, hint: str) -> Fault:
        return Fault(span_within(self.token, self.index, self.index + 1), message, hint)
